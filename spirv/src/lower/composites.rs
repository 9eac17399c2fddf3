//! Vectors, arrays and structs as values, which only rearrange scalars.

use std::ops::Range;

use rspirv::spirv::Op;

use super::{Lowered, Lowerer, Typed};
use crate::error::{ensure, error};
use crate::ir::{Builder, Compare, Value};
use crate::read::Instruction;
use crate::{Result, limits};

/// Where the member that a path of indices leads to is, among a value's scalars.
fn follow(whole: &Typed, path: Vec<u64>) -> Result<Range<usize>> {
    let (mut layout, mut range) = (whole.layout.clone(), 0..whole.parts.len());
    for index in path {
        let member = layout.member(index)?;
        range = range.start + member.parts().start..range.start + member.parts().end;
        layout = member.layout;
    }
    Ok(range)
}

/// The value at an index that is known only when the kernel runs. `values` is not empty.
pub fn choose(b: &mut Builder, values: &[Value], index: Value) -> Value {
    (1..values.len()).fold(values[0], |chosen, at| {
        let is_here = b.compare_with(Compare::Equal, index, at as u64);
        b.select(is_here, values[at], chosen)
    })
}

impl Lowerer<'_> {
    pub fn composite(&mut self, it: &Instruction) -> Lowered {
        Ok(Some(match it.op {
            Op::Undef => self.zero(it)?,
            Op::CompositeConstruct => self.concatenate(it)?,
            Op::CompositeExtract => {
                let whole = self.operand(it, 0)?;
                whole.parts[follow(&whole, it.literals(1)?)?].to_vec()
            }
            Op::CompositeInsert => {
                let (member, whole) = (self.operand(it, 0)?, self.operand(it, 1)?);
                let mut parts = whole.parts.to_vec();
                parts.splice(follow(&whole, it.literals(2)?)?, member.parts.iter().copied());
                parts
            }
            Op::VectorShuffle => {
                let all = [self.operand(it, 0)?.parts, self.operand(it, 1)?.parts].concat();
                let undefined = Value::Constant(self.component_type(it)?, 0);
                let component = |index: u64| match all.get(index as usize) {
                    None if index != u32::MAX.into() => Err(error!(Invalid, "there is no component {index}")),
                    found => Ok(found.copied().unwrap_or(undefined)),
                };
                it.literals(2)?.into_iter().map(component).collect::<Result<_>>()?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(it, 0)?, self.scalar(it, 1)?);
                ensure!(!vector.parts.is_empty(), Invalid, "a vector is needed");
                vec![choose(&mut self.b, &vector.parts, index)]
            }
            Op::VectorInsertDynamic => {
                let (vector, new, index) = (self.operand(it, 0)?, self.scalar(it, 1)?, self.scalar(it, 2)?);
                let component = |(at, &old)| {
                    let is_here = self.b.compare_with(Compare::Equal, index, at);
                    self.b.select(is_here, new, old)
                };
                (0..).zip(&*vector.parts).map(component).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// The scalars of all operands.
    pub fn concatenate(&mut self, it: &Instruction) -> Result<Vec<Value>> {
        let mut parts = Vec::new();
        for id in it.ids(0)? {
            parts.extend(&*self.value(id)?.parts);
            ensure!(parts.len() <= limits::SCALARS, Limit, "a value has over {} scalars", limits::SCALARS);
        }
        Ok(parts)
    }
}
