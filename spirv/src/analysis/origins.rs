//! What each pointer points into.

use crate::Result;
use crate::ir::{Function, Local, Op, Type, Value, VariableId};
use crate::limits::Budget;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is null, or no pointer.
    Nothing,
    Variable(VariableId),
    Parameter(Local),
    /// It may point into global memory, or into any variable that has escaped.
    Unknown,
}

impl Origin {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, one) | (one, Self::Nothing) => one,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

pub struct Origins {
    locals: Vec<Origin>,
    /// For each variable, whether a pointer of unknown origin may point into it.
    pub escaped: Vec<bool>,
}

impl Origins {
    pub fn find(function: &Function, variables: usize, budget: &mut Budget) -> Result<Self> {
        let mut origins = Self { locals: vec![Origin::Nothing; function.types.len()], escaped: vec![false; variables] };
        for &local in function.parameters.iter().filter(|&&local| function.types[local] == Type::Pointer) {
            origins.locals[local] = Origin::Parameter(local);
        }
        while origins.spread(function) {
            budget.spend(function.types.len())?;
        }
        Ok(origins)
    }

    pub fn of(&self, value: Value) -> Origin {
        match value {
            Value::Local(local) => self.locals[local],
            Value::Address(variable, _) => Origin::Variable(variable),
            Value::Constant(Type::Pointer, 1..) => Origin::Unknown,
            Value::Constant(..) => Origin::Nothing,
        }
    }

    pub fn variable(&self, value: Value) -> Option<VariableId> {
        if let Origin::Variable(variable) = self.of(value) { Some(variable) } else { None }
    }

    /// Goes over the function once, and returns whether anything changed.
    fn spread(&mut self, function: &Function) -> bool {
        let mut changed = false;
        for block in &function.blocks {
            for it in &block.instructions {
                let (passed_on, lost): (&[Value], &[Value]) = match it.op {
                    Op::Offset => (&it.arguments[..1], &[]),
                    Op::Select => (&it.arguments[1..], &[]),
                    Op::Load(_) | Op::Copy(_) | Op::Compare(_) | Op::InSpace(_) => (&[], &[]),
                    Op::Store(_) | Op::Atomic(..) => (&[], &it.arguments[1..]),
                    _ => (&[], &it.arguments),
                };
                lost.iter().for_each(|&value| self.escape(value));
                for &result in it.results.iter().filter(|&&result| function.types[result] == Type::Pointer) {
                    if passed_on.is_empty() {
                        changed |= std::mem::replace(&mut self.locals[result], Origin::Unknown) != Origin::Unknown;
                    }
                    passed_on.iter().for_each(|&value| changed |= self.flow(value, result));
                }
            }
            for edge in block.exit.edges() {
                for (&value, &parameter) in edge.arguments.iter().zip(&function.blocks[edge.to].parameters) {
                    changed |= self.flow(value, parameter);
                }
            }
        }
        changed
    }

    fn flow(&mut self, from: Value, to: Local) -> bool {
        let origin = self.locals[to].or(self.of(from));
        if origin == Origin::Unknown {
            self.escape(from);
        }
        std::mem::replace(&mut self.locals[to], origin) != origin
    }

    fn escape(&mut self, value: Value) {
        if let Some(variable) = self.variable(value) {
            self.escaped[variable] = true;
        }
    }
}
