//! Finds the partial collectives that a whole sub-group is sure to reach together.
//!
//! A GPU then waits for all its lanes, where it would otherwise take those that happen to run at that moment.

use crate::Result;
use crate::analysis::{Among, Joins, Uniformity};
use crate::ir::{Collective, Op, Program};
use crate::limits::Budget;

pub fn run(program: &mut Program, budget: &mut Budget) -> Result<()> {
    if !program.functions[0].instructions().any(|it| matches!(it.op, Op::Collective(Collective { partial: true, .. })))
    {
        return Ok(());
    }
    let mut joins = Joins::find(&program.functions[0], budget)?;
    let uniformity = Uniformity::find(program, Among::SubGroup, &mut joins, budget)?;
    for (block, divergent) in program.functions[0].blocks.iter_mut().zip(uniformity.divergent) {
        for it in &mut block.instructions {
            if let Op::Collective(collective) = &mut it.op {
                collective.partial &= divergent;
            }
        }
    }
    Ok(())
}
