//! Decodes one instruction with rspirv's parser.
//!
//! That parser gives up on a whole binary at the first number that its grammar lacks, and DPC++ uses several. Fed
//! one instruction at a time, it costs only the kernels that need that instruction.

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr::{self, Operand};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use crate::Result;
use crate::error::{ensure, error};

pub struct Instruction {
    pub op: Op,
    pub result_type: Option<u32>,
    pub result: Option<u32>,
    pub operands: Vec<Operand>,
}

pub fn opcode(first_word: u32) -> Option<Op> {
    Op::from_u32(first_word & 0xffff)
}

pub fn name(first_word: u32) -> String {
    match opcode(first_word) {
        Some(op) => format!("Op{op:?}"),
        None => format!("the instruction with opcode {}", first_word & 0xffff),
    }
}

struct Last(Option<dr::Instruction>);

impl Consumer for Last {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0 = Some(instruction);
        ParseAction::Continue
    }
}

impl Instruction {
    /// `words` are exactly one instruction. `wide` says that its literals have 64 bits, which their type decides.
    ///
    /// An `OpSpecConstantOp` comes back as the operation that it holds.
    pub fn decode(words: &[u32], wide: bool) -> Result<Self> {
        let op = opcode(words[0]).ok_or_else(|| error!(Unsupported, "{} is not supported", name(words[0])))?;
        if op == Op::SpecConstantOp {
            // rspirv would take only one index of a chain, and panics at some operations.
            let [first, result_type, result, inner, operands @ ..] = words else {
                return Err(error!(Invalid, "OpSpecConstantOp is cut short"));
            };
            ensure!(*inner <= 0xffff && *inner != op as u32, Invalid, "OpSpecConstantOp holds no operation");
            let first = (first & !0xffff) - (1 << 16) + inner;
            return Self::decode(&[&[first, *result_type, *result], operands].concat(), false);
        }
        let mut binary = Vec::with_capacity(words.len() + 9);
        binary.extend([MAGIC_NUMBER, 0x10000, 0, 0, 0]);
        if wide && words.len() > 1 {
            // The parser looks up the width under the first operand: a constant's type, or a switch's selector.
            binary.extend([4 << 16 | Op::TypeInt as u32, words[1], 64, 0]);
        }
        binary.extend(words);
        let mut last = Last(None);
        match (parse_words(&binary, &mut last), last.0) {
            (Ok(()), Some(it)) => {
                Ok(Self { op, result_type: it.result_type, result: it.result_id, operands: it.operands })
            }
            _ => Err(error!(Invalid, "Op{op:?} has operands that are damaged or unknown")),
        }
    }

    pub fn id(&self, index: usize) -> Result<u32> {
        self.operands.get(index).and_then(Operand::id_ref_any).ok_or_else(|| self.missing(index))
    }

    /// The ids from an operand on.
    pub fn ids(&self, first: usize) -> Result<Vec<u32>> {
        (first..self.operands.len()).map(|index| self.id(index)).collect()
    }

    pub fn literal(&self, index: usize) -> Result<u64> {
        match self.operands.get(index) {
            Some(&Operand::LiteralBit32(bits) | &Operand::LiteralExtInstInteger(bits)) => Ok(bits.into()),
            Some(&Operand::LiteralBit64(bits)) => Ok(bits),
            _ => Err(self.missing(index)),
        }
    }

    pub fn literals(&self, first: usize) -> Result<Vec<u64>> {
        (first..self.operands.len()).map(|index| self.literal(index)).collect()
    }

    pub fn missing(&self, index: usize) -> crate::Error {
        error!(Invalid, "operand {index} is missing or of the wrong kind")
    }
}
