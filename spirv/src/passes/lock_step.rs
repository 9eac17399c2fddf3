//! Adds a barrier for the CPU where a kernel seems to count on its work-items running in lock step.
//!
//! Some, such as dpnp's histograms, fill local memory together and read it with no barrier between. That is a race,
//! which a warp or a vector unit hides. Work-items that run one after another would read what is not yet written.

use crate::Result;
use crate::analysis::{Among, Joins, Origin, Origins, Uniformity};
use crate::ir::graph::{Flood, Graph};
use crate::ir::{Block, Collective, Exchange, Instruction, Op, Program, Space, Team};
use crate::limits::Budget;

/// The barrier goes where the ways of a divergent branch meet again, if they store and a load may follow.
pub fn run(program: &mut Program, budget: &mut Budget) -> Result<()> {
    let function = &program.functions[0];
    let is_local = |variable: usize| program.variables[variable].space() == Space::Local;
    if !function.variables().into_iter().any(is_local) {
        return Ok(());
    }
    let origins = Origins::find(function, program.variables.len(), budget)?;
    let has_escaped = (0..program.variables.len()).any(|variable| is_local(variable) && origins.escaped[variable]);
    let may_be_local = |it: &Instruction| match origins.of(it.arguments[0]) {
        Origin::Variable(variable) => is_local(variable),
        origin => origin == Origin::Unknown && has_escaped,
    };
    let is_collective = |it: &Instruction| matches!(it.op, Op::Collective(_));
    let stores = |block: &Block| block.instructions.iter().any(|it| matches!(it.op, Op::Store(_)) && may_be_local(it));
    let loads_first = |block: &Block| {
        let mut first = block.instructions.iter().take_while(|it| !is_collective(it));
        first.any(|it| matches!(it.op, Op::Load(_)) && may_be_local(it))
    };

    let (blocks, graph) = (&function.blocks, Graph::of(function));
    let divergent = Uniformity::find(program, Among::Group, &mut Joins::find(function, budget)?, budget)?.divergent;
    let has_collective: Vec<_> = blocks.iter().map(|block| block.instructions.iter().any(is_collective)).collect();
    let mut flood = Flood::new(&graph);
    let loading = (0..blocks.len()).filter(|&block| loads_first(&blocks[block]));
    let mut before_a_load = flood.reach(&graph.reversed(), loading, |_, to| !has_collective[to], budget)?;
    before_a_load.sort_unstable();
    let storing = (0..blocks.len()).filter(|&block| divergent[block] && stores(&blocks[block]));
    for block in flood.reach(&graph, storing, |from, _| divergent[from], budget)? {
        if !divergent[block] && before_a_load.binary_search(&block).is_ok() {
            let op = Op::Collective(Collective { exchange: Exchange::Barrier, team: Team::Group, partial: false });
            let barrier = Instruction { op, arguments: Vec::new(), results: Vec::new() };
            program.functions[0].blocks[block].instructions.insert(0, barrier);
        }
    }
    Ok(())
}
