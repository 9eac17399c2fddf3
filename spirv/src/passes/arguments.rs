//! Reads a struct where the launch left it, instead of from a private copy that nothing writes to.
//!
//! Its members are then known to be the same for all work-items.

use crate::Result;
use crate::analysis::Origins;
use crate::ir::{Home, Op, Program, Value};
use crate::limits::Budget;

pub fn run(program: &mut Program, budget: &mut Budget) -> Result<()> {
    let (function, variables) = (&mut program.functions[0], &program.variables);
    let origins = Origins::find(function, variables.len(), budget)?;
    let mut writes = vec![0; variables.len()];
    for it in function.instructions().filter(|it| matches!(it.op, Op::Store(_) | Op::Copy(_) | Op::Atomic(..))) {
        origins.variable(it.arguments[0]).inspect(|&variable| writes[variable] += 1);
    }
    // For each copy, the argument that it is of and the offset in that.
    let mut originals = vec![None; variables.len()];
    let original = |originals: &[Option<(usize, i64)>], variable: usize, offset: i64| {
        let (variable, start) = originals[variable].unwrap_or((variable, 0));
        (variable, start.wrapping_add(offset))
    };
    for block in &mut function.blocks {
        block.instructions.retain(|it| {
            let (Op::Copy(_), &[Value::Address(to, 0), Value::Address(from, offset), Value::Constant(_, bytes)]) =
                (&it.op, &it.arguments[..])
            else {
                return true;
            };
            let (from, offset) = original(&originals, from, offset);
            let (copy, argument) = (&variables[to], &variables[from]);
            let is_whole = copy.home == Home::Private && argument.home == Home::Argument && bytes == copy.bytes;
            let is_aligned = (argument.alignment | offset as u64).is_multiple_of(copy.alignment);
            let is_needless = is_whole && is_aligned && writes[to] == 1 && !origins.escaped[to];
            if is_needless {
                originals[to] = Some((from, offset));
            }
            !is_needless
        });
    }
    function.change_values(|value| {
        if let Value::Address(variable, offset) = value {
            (*variable, *offset) = original(&originals, *variable, *offset);
        }
    });
    Ok(())
}
