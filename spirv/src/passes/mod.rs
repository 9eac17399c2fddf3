//! Rewrites of the typed form. After inlining, most concern only the kernel's own function.

mod arguments;
mod convergence;
mod cut;
mod dead_code;
mod inline;
mod lock_step;
mod schedule;
mod spaces;
mod verify;

use crate::ir::Program;
use crate::limits::Budget;
use crate::{Result, Target};
pub use schedule::{Keep, Region, Schedule};

/// Runs the passes. For the CPU, the result says how one thread runs a work-group.
pub fn run(program: &mut Program, target: Target, budget: &mut Budget) -> Result<Option<Schedule>> {
    verify::run(program, budget)?;
    inline::run(program, budget)?;
    dead_code::run(program);
    arguments::run(program, budget)?;
    spaces::run(program, target, budget)?;
    dead_code::run(program);
    if target != Target::Cpu {
        convergence::run(program, budget)?;
        return Ok(None);
    }
    lock_step::run(program, budget)?;
    let cuts = cut::run(program, budget)?;
    schedule::plan(program, cuts, budget).map(Some)
}
