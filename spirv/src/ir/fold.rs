//! Works out integer operations whose result is known. Floating point is left to the compiler.

use super::{Binary, Compare, Conversion, Op, Type, Value};

/// The value of an operation with a result of type `ty`, if that needs no instruction.
pub fn fold(op: &Op, ty: Type, arguments: &[Value], first_type: Option<Type>) -> Option<Value> {
    use Value::{Address, Constant};
    match (op, arguments) {
        (Op::Binary(op) | Op::NoSignedWrap(op), &[a, b]) if !ty.is_float() => match (op, a.bits(), b.bits()) {
            (_, Some(a), Some(b)) => Some(Value::constant(ty, binary(*op, ty, a, b)?)),
            (Binary::Add | Binary::Or, Some(0), _) | (Binary::Multiply, Some(1), _) => Some(b),
            (Binary::Add | Binary::Subtract | Binary::Or | Binary::ShiftLeft | Binary::ShiftRight, _, Some(0)) => {
                Some(a)
            }
            (Binary::Multiply, _, Some(1)) => Some(a),
            (Binary::Multiply, Some(0), _) | (Binary::Multiply, _, Some(0)) => Some(Constant(ty, 0)),
            _ => None,
        },
        (Op::Compare(op), &[Constant(of, a), Constant(_, b)]) if !of.is_float() => {
            Some(Constant(ty, compare(*op, of, a, b).into()))
        }
        (Op::Select, &[Constant(_, condition), a, b]) => Some(if condition != 0 { a } else { b }),
        (Op::Convert(Conversion { saturate: false, .. }) | Op::Bitcast, &[a]) if first_type == Some(ty) => Some(a),
        (Op::Convert(how), &[Constant(from, bits)]) if !how.saturate && !from.is_float() && !ty.is_float() => {
            Some(Value::constant(ty, if how.from_signed { from.signed(bits) as u64 } else { bits }))
        }
        (Op::Bitcast, &[Constant(_, bits)]) => Some(Value::constant(ty, bits)),
        (Op::Offset, &[pointer, Constant(_, bytes)]) => match pointer {
            Address(variable, offset) => Some(Address(variable, offset.wrapping_add(bytes as i64))),
            Constant(_, address) => Some(Constant(ty, address.wrapping_add(bytes))),
            Value::Local(_) => (bytes == 0).then_some(pointer),
        },
        _ => None,
    }
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let count = b % ty.bits();
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b)?,
        Binary::SignedDivide => ty.signed(a).checked_div(ty.signed(b))? as u64,
        Binary::Remainder => a.checked_rem(b)?,
        Binary::SignedRemainder => ty.signed(a).checked_rem(ty.signed(b))? as u64,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => a >> count,
        Binary::SignedShiftRight => (ty.signed(a) >> count) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
    })
}

fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    match op {
        Compare::Equal => a == b,
        Compare::NotEqual => a != b,
        Compare::Less => a < b,
        Compare::LessOrEqual => a <= b,
        Compare::SignedLess => ty.signed(a) < ty.signed(b),
        Compare::SignedLessOrEqual => ty.signed(a) <= ty.signed(b),
    }
}
