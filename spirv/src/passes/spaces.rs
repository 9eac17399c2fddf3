//! Answers which kind of memory a pointer points into.
//!
//! Where its origin does not tell, a GPU asks its hardware, and the CPU compares it with the variables that escape.

use crate::analysis::{Origin, Origins};
use crate::ir::{Home, Op, Program, Space, Type, Value};
use crate::limits::{Budget, LOCAL_BYTES};
use crate::{Result, Target};

pub fn run(program: &mut Program, target: Target, budget: &mut Budget) -> Result<()> {
    let (function, variables) = (&mut program.functions[0], &program.variables);
    let origins = Origins::find(function, variables.len(), budget)?;
    for it in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        let Op::InSpace(space) = it.op else { continue };
        let known = match origins.of(it.arguments[0]) {
            Origin::Variable(variable) => Some(variables[variable].space()),
            Origin::Parameter(_) | Origin::Nothing => Some(Space::Global),
            Origin::Unknown => None,
        };
        if let Some(known) = known {
            (it.op, it.arguments) = (Op::Bitcast, vec![Value::Constant(Type::Bool, (known == space).into())]);
        } else if target == Target::Cpu {
            // Global memory is whatever is not one of the others.
            it.op = Op::Function(if space == Space::Global { "is_outside" } else { "is_within" });
            budget.make(variables.len())?;
            for (id, variable) in variables.iter().enumerate().filter(|&(id, _)| origins.escaped[id]) {
                if variable.space() != Space::Global && [Space::Global, variable.space()].contains(&space) {
                    let bytes = if variable.home == Home::DynamicLocal { LOCAL_BYTES } else { variable.bytes };
                    it.arguments.extend([Value::Address(id, 0), Value::Constant(Type::U64, bytes)]);
                }
            }
        }
    }
    Ok(())
}
