//! Conversions between numbers, and casts of bits and pointers.

use rspirv::dr::Operand;
use rspirv::spirv::{FPRoundingMode, Op, StorageClass};

use super::{Lowered, Lowerer};
use crate::Result;
use crate::error::{ensure, error};
use crate::ir::{self, Binary, Builder, Conversion, Direction, Space, Type, Value};
use crate::read::Instruction;

/// The direction of a rounding mode; none for rounding to the nearest.
pub fn direction(mode: u32) -> Result<Option<Direction>> {
    Ok(match FPRoundingMode::from_u32(mode).ok_or_else(|| error!(Invalid, "{mode} is no rounding mode"))? {
        FPRoundingMode::RTE => None,
        FPRoundingMode::RTZ => Some(Direction::TowardZero),
        FPRoundingMode::RTP => Some(Direction::Up),
        FPRoundingMode::RTN => Some(Direction::Down),
    })
}

/// Converts to a float.
pub fn to_float(b: &mut Builder, mut x: Value, ty: Type, mut how: Conversion) -> Value {
    let from = b.type_of(x);
    if from.is_float() && from.bytes() <= ty.bytes() {
        how.direction = None;
    }
    if ty == Type::F16 && !from.is_float() {
        // A float holds every integer in the range of a half, so this rounds only once.
        x = b.value(ir::Op::Convert(how), Type::F32, &[x]);
    }
    b.value(ir::Op::Convert(how), ty, &[x])
}

impl Lowerer<'_> {
    pub fn conversion(&mut self, it: &Instruction) -> Lowered {
        let from_signed = matches!(it.op, Op::SConvert | Op::ConvertSToF | Op::SatConvertSToU);
        let to_signed = matches!(it.op, Op::SConvert | Op::ConvertFToS | Op::SatConvertUToS);
        let decorations = self.decorations(it);
        let saturate = decorations.saturated || matches!(it.op, Op::SatConvertSToU | Op::SatConvertUToS);
        let how = Conversion { from_signed, to_signed, saturate, direction: None };
        match it.op {
            Op::UConvert | Op::SConvert | Op::SatConvertSToU | Op::SatConvertUToS => {
                self.map(it, |b, ty, x| b.value(ir::Op::Convert(how), ty, x))
            }
            Op::ConvertFToU | Op::ConvertFToS => {
                let round = decorations.rounding.map(direction).transpose()?.and_then(|direction| match direction {
                    None => Some("rint"),
                    Some(Direction::Up) => Some("ceil"),
                    Some(Direction::Down) => Some("floor"),
                    Some(Direction::TowardZero) => None,
                });
                self.map(it, |b, ty, x| {
                    let wide = b.widen_half(x[0]);
                    let whole = round.map_or(wide, |round| b.call(round, b.type_of(wide), &[wide]));
                    b.value(ir::Op::Convert(how), ty, &[whole])
                })
            }
            Op::ConvertSToF | Op::ConvertUToF | Op::FConvert => {
                let how =
                    Conversion { direction: direction(decorations.rounding.unwrap_or(0))?, saturate: false, ..how };
                self.map(it, |b, ty, x| to_float(b, x[0], ty, how))
            }
            Op::ConvertPtrToU | Op::ConvertUToPtr => self.map(it, |b, ty, x| {
                let from_pointer = it.op == Op::ConvertPtrToU;
                let address = if from_pointer { b.bitcast(x[0], Type::U64) } else { b.convert(x[0], Type::U64) };
                if from_pointer { b.convert(address, ty) } else { b.bitcast(address, ty) }
            }),
            Op::Bitcast => {
                let (value, ty) = (self.operand(it, 0)?, self.component_type(it)?);
                self.reinterpret(&value.parts, ty).map(Some)
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => {
                Ok(Some(self.operand(it, 0)?.parts.to_vec()))
            }
            Op::GenericCastToPtrExplicit => {
                let space = match it.operands.get(1) {
                    Some(Operand::StorageClass(StorageClass::Function)) => Space::Private,
                    Some(Operand::StorageClass(StorageClass::Workgroup)) => Space::Local,
                    _ => Space::Global,
                };
                let pointer = self.scalar(it, 0)?;
                let is_there = self.b.value(ir::Op::InSpace(space), Type::Bool, &[pointer]);
                Ok(Some(vec![self.b.select(is_there, pointer, Value::Constant(Type::Pointer, 0))]))
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.scalar(it, 0)?;
                let is_local = self.b.value(ir::Op::InSpace(Space::Local), Type::Bool, &[pointer]);
                let [local, global] = [0x100, 0x200].map(|bits| Value::Constant(Type::U32, bits));
                Ok(Some(vec![self.b.select(is_local, local, global)]))
            }
            _ => Ok(None),
        }
    }

    /// The same bits, as scalars of another type. Earlier components hold the lower bits.
    pub fn reinterpret(&mut self, parts: &[Value], to: Type) -> Result<Vec<Value>> {
        let b = &mut self.b;
        let from = parts.first().map_or(to, |&first| b.type_of(first));
        let is_whole = (parts.len() as u64 * from.bits()).is_multiple_of(to.bits());
        ensure!(is_whole && (from == Type::Bool) == (to == Type::Bool), Invalid, "the sizes of the types differ");
        if from.bits() == to.bits() {
            return Ok(parts.iter().map(|&part| b.bitcast(part, to)).collect());
        }
        let integers: Vec<_> = parts.iter().map(|&part| b.bitcast(part, from.as_integer())).collect();
        let mut results = Vec::new();
        if from.bits() > to.bits() {
            for (whole, index) in integers.iter().flat_map(|&it| (0..from.bits() / to.bits()).map(move |at| (it, at))) {
                let shifted = b.with(Binary::ShiftRight, whole, index * to.bits());
                results.push(b.convert(shifted, to.as_integer()));
            }
        } else {
            for pieces in integers.chunks((to.bits() / from.bits()) as usize) {
                let mut whole = Value::Constant(to.as_integer(), 0);
                for (index, &piece) in pieces.iter().enumerate() {
                    let wide = b.convert(piece, to.as_integer());
                    let shifted = b.with(Binary::ShiftLeft, wide, index as u64 * from.bits());
                    whole = b.binary(Binary::Or, whole, shifted);
                }
                results.push(whole);
            }
        }
        Ok(results.into_iter().map(|bits| b.bitcast(bits, to)).collect())
    }
}
