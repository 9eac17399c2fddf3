//! Chooses the cuts of a kernel for the CPU: the blocks at whose end a work-item waits for the others.
//!
//! Every collective ends a block, which is a cut. Beyond that there are two cases.
//!
//! 1. The work-items run **in step** if all are sure to meet the same cuts. Then each branch that leads to
//!    different cuts is a cut too, and is taken once for the whole group.
//! 2. Otherwise each has its own place, and those at the earliest cut go on first. A loop's blocks are together in
//!    that order, and its way back is a cut at their end, so nobody starts a new round or leaves the loop behind
//!    while others are within a round. All that can reach a collective are thus there when it runs.

use crate::Result;
use crate::analysis::{Among, Joins, Loop, Uniformity, loop_order};
use crate::ir::{Block, BlockId, Edge, Exit, Function, Op, Program, Value};
use crate::limits::Budget;

pub struct Cuts {
    /// From the earliest to the latest.
    pub blocks: Vec<BlockId>,
    /// If the work-items run in step, whether each local may differ between them.
    pub varying: Option<Vec<bool>>,
}

pub fn run(program: &mut Program, budget: &mut Budget) -> Result<Cuts> {
    end_blocks_at_collectives(&mut program.functions[0]);
    let function = &program.functions[0];
    let is_cut: Vec<_> = function.blocks.iter().map(|block| block.collective().is_some()).collect();
    if !is_cut.contains(&true) {
        return Ok(Cuts { blocks: Vec::new(), varying: Some(vec![true; function.types.len()]) });
    }
    let mut joins = Joins::find(function, budget)?;
    let Uniformity { varying, divergent } = Uniformity::find(program, Among::Group, &mut joins, budget)?;
    if is_cut.iter().zip(&divergent).any(|(&is_cut, &is_divergent)| is_cut && is_divergent) {
        return Ok(Cuts { blocks: cut_loops(&mut program.functions[0], &is_cut, budget)?, varying: None });
    }
    let mut blocks = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        let is_branch = block.exit.condition().is_some() && !divergent[id];
        if is_cut[id] || is_branch && joins.arms(id, budget)?.into_iter().any(|arm| is_cut[arm]) {
            blocks.push(id);
        }
    }
    Ok(Cuts { blocks, varying: Some(varying) })
}

fn end_blocks_at_collectives(function: &mut Function) {
    for id in 0..function.blocks.len() {
        let blocks = &mut function.blocks;
        while let Some(at) = blocks[id].instructions.iter().rposition(|it| matches!(it.op, Op::Collective(_))) {
            // The collective goes into a block of its own, with what follows it in another.
            let (own, rest) = (blocks.len(), blocks.len() + 1);
            let after = blocks[id].instructions.split_off(at + 1);
            let collective = blocks[id].instructions.split_off(at);
            let exit = std::mem::replace(&mut blocks[id].exit, Exit::Jump(Edge::to(own)));
            blocks.push(Block { instructions: collective, exit: Exit::Jump(Edge::to(rest)), ..Block::default() });
            blocks.push(Block { instructions: after, exit, ..Block::default() });
        }
    }
    function.sort_blocks();
}

/// Adds a cut on the way back of each loop that holds one, and returns all cuts in order.
fn cut_loops(function: &mut Function, is_cut: &[bool], budget: &mut Budget) -> Result<Vec<BlockId>> {
    let (order, loops) = loop_order(function, budget)?;
    let mut cuts: Vec<_> = order.iter().copied().enumerate().filter(|&(_, block)| is_cut[block]).collect();
    for Loop { start, end } in loops {
        let (blocks, first) = (&order[start..end], order[start]);
        if !blocks.iter().any(|&block| is_cut[block]) {
            continue;
        }
        let back = function.blocks.len();
        for &block in blocks {
            let edges = function.blocks[block].exit.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == first).for_each(|edge| edge.to = back);
        }
        let types: Vec<_> = function.blocks[first].parameters.iter().map(|&local| function.types[local]).collect();
        let parameters: Vec<_> = types.into_iter().map(|ty| function.add_local(ty)).collect();
        let arguments = parameters.iter().copied().map(Value::Local).collect();
        function.blocks.push(Block { parameters, exit: Exit::Jump(Edge { to: first, arguments }), ..Block::default() });
        cuts.push((end - 1, back));
    }
    cuts.sort_unstable();
    Ok(cuts.into_iter().map(|(_, block)| block).collect())
}
