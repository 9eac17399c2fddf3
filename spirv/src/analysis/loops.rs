//! An order of the blocks in which every loop is in one piece, and only edges to a loop's first block go back.

use std::ops::Range;

use crate::Result;
use crate::ir::graph::{Flood, Graph};
use crate::ir::{BlockId, Function};
use crate::limits::{self, Budget};

/// Where a loop's blocks are in the order.
pub type Loop = Range<usize>;

struct Search {
    backward: Graph,
    flood: Flood,
    /// For each block, the part of the graph that it is still to be placed in.
    parts: Vec<usize>,
    part_count: usize,
    order: Vec<BlockId>,
    loops: Vec<Loop>,
}

/// The order, and the loops, each after those within it. A cycle with several ways in counts as a loop too.
///
/// The function's blocks are in reverse postorder.
pub fn loop_order(function: &Function, budget: &mut Budget) -> Result<(Vec<BlockId>, Vec<Loop>)> {
    let (backward, blocks) = (Graph::of(function).reversed(), function.blocks.len());
    let flood = Flood::new(&backward);
    let mut search = Search { backward, flood, parts: vec![0; blocks], part_count: 0, order: vec![], loops: vec![] };
    search.place(&(0..blocks).collect::<Vec<_>>(), 0, budget)?;
    Ok((search.order, search.loops))
}

impl Search {
    /// Kosaraju's method: taken in reverse postorder, what reaches a block is its strongly connected component.
    fn place(&mut self, blocks: &[BlockId], depth: usize, budget: &mut Budget) -> Result<()> {
        limits::check_nesting(depth, "loops")?;
        self.part_count += 1;
        let part = self.part_count;
        blocks.iter().for_each(|&block| self.parts[block] = part);
        for &first in blocks {
            if self.parts[first] != part {
                continue;
            }
            let mut component = self.flood.reach(&self.backward, [first], |_, to| self.parts[to] == part, budget)?;
            component.sort_unstable();
            self.parts[first] = 0;
            let start = self.order.len();
            self.order.push(first);
            if component.len() > 1 || self.backward.0[first].contains(&first) {
                self.place(&component[1..], depth + 1, budget)?;
                self.loops.push(start..self.order.len());
            }
        }
        Ok(())
    }
}
