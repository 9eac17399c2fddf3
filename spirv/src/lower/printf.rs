//! Rewrites OpenCL's `printf` into the part of C's that every target has.

use super::{Lowered, Lowerer, Typed};
use crate::error::ensure;
use crate::ir::{Builder, Home, Op, Type, Value};
use crate::read::Instruction;

/// CUDA's `printf` takes no more arguments.
const MOST_ARGUMENTS: usize = 32;

/// One conversion of a format, such as `%-8.2v4hlf`.
struct Specifier<'a> {
    /// Flags, width and precision.
    style: &'a [u8],
    /// The type that its length gives an integer.
    integer: Option<Type>,
    letter: u8,
}

impl<'a> Specifier<'a> {
    /// Takes one from the text after a `%`.
    fn take(text: &mut &'a [u8]) -> Option<Self> {
        let mut take = |allowed: &[u8]| text.split_off(..text.iter().take_while(|it| allowed.contains(it)).count());
        let style = take(b"-+ #0123456789.*")?;
        take(b"v0123456789")?;
        let integer = match take(b"hljzt")? {
            b"" => None,
            b"hh" => Some(Type::U8),
            b"h" => Some(Type::U16),
            b"hl" => Some(Type::U32),
            _ => Some(Type::U64),
        };
        Some(Self { style, integer, letter: *text.split_off_first()? })
    }

    /// A value as C's `printf` takes it for this conversion, if it suits it.
    fn promote(&self, b: &mut Builder, value: Value) -> Option<Value> {
        let ty = b.type_of(value);
        match self.letter {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if ty.is_integer() => {
                let extend =
                    if matches!(self.letter, b'd' | b'i') { Builder::convert_signed } else { Builder::convert };
                let value = extend(b, value, self.integer.unwrap_or(Type::U32));
                Some(extend(b, value, Type::U64))
            }
            b'c' if ty.is_integer() => Some(b.convert(value, Type::U32)),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' if ty.is_float() => Some(b.convert(value, Type::F64)),
            b's' | b'p' if ty == Type::Pointer => Some(value),
            _ => None,
        }
    }

    /// The format and the arguments that print the next operands; `None` if they do not suit.
    fn expand(&self, b: &mut Builder, operands: &mut &[Typed]) -> Option<(Vec<u8>, Vec<Value>)> {
        let stars = operands.split_off(..self.style.iter().filter(|&&it| it == b'*').count())?;
        let stars = stars.iter().map(|star| star.scalar().ok().filter(|&star| b.type_of(star) == Type::U32));
        let stars: Vec<_> = stars.collect::<Option<_>>().filter(|stars: &Vec<_>| stars.len() <= 2)?;
        let (mut texts, mut arguments) = (Vec::new(), Vec::new());
        for &part in operands.split_off_first()?.parts.iter().take(16) {
            let value = self.promote(b, part)?;
            let length: &[u8] = if b.type_of(value) == Type::U64 { b"ll" } else { b"" };
            texts.push([b"%", self.style, length, &[self.letter]].concat());
            arguments.extend(stars.iter().chain([&value]));
        }
        Some((texts.join(&b','), arguments))
    }
}

impl Lowerer<'_> {
    pub fn printf(&mut self, it: &Instruction) -> Lowered {
        let (pointer, operands) = (self.scalar(it, 2)?, self.operands(it, 3)?);
        match self.constant_text(pointer) {
            Some(format) => {
                self.budget.make(format.len())?;
                self.print(&format, &operands);
            }
            None => {
                let mut arguments = vec![pointer];
                for operand in &operands {
                    ensure!(operand.parts.len() == 1, Unsupported, "a vector needs a format that is constant");
                    let ty = operand.layout.component()?;
                    let promoted = if ty.is_float() { Type::F64 } else { ty.max(Type::U32) };
                    arguments.push(self.b.convert(operand.parts[0], promoted));
                }
                self.b.effect(Op::Print(None), &arguments);
            }
        }
        self.zero(it).map(Some)
    }

    fn constant_text(&self, pointer: Value) -> Option<Vec<u8>> {
        let Value::Address(variable, offset) = pointer else { return None };
        let Home::Constant(bytes) = &self.program.variables[variable].home else { return None };
        Some(bytes.get(offset as usize..)?.iter().copied().take_while(|&byte| byte != 0).collect())
    }

    /// A conversion that is unknown, or has no argument that suits it, is printed as it is written.
    fn print(&mut self, mut text: &[u8], mut operands: &[Typed]) {
        let (mut format, mut arguments) = (Vec::new(), Vec::new());
        while let Some(&byte) = text.split_off_first() {
            let mut rest = text;
            if byte != b'%' {
                format.push(byte);
            } else if text.first() != Some(&b'%')
                && let Some(specifier) = Specifier::take(&mut rest)
                && let Some((more_format, more)) = specifier.expand(&mut self.b, &mut operands)
            {
                if arguments.len() + more.len() > MOST_ARGUMENTS {
                    self.b.effect(Op::Print(Some(std::mem::take(&mut format).into())), &std::mem::take(&mut arguments));
                }
                format.extend(more_format);
                arguments.extend(more);
                text = rest;
            } else {
                format.extend(b"%%");
                text = text.strip_prefix(b"%").unwrap_or(text);
            }
        }
        self.b.effect(Op::Print(Some(format.into())), &arguments);
    }
}
