//! Which values are still needed at the end of a block.

use crate::Result;
use crate::ir::graph::{Flood, Graph};
use crate::ir::{Function, Local, Value};
use crate::limits::Budget;

/// For each block that `wanted` marks, the locals that its exit or a later block reads, in rising order.
/// The function's parameters are left out.
pub fn live_out(function: &Function, wanted: &[bool], budget: &mut Budget) -> Result<Vec<Vec<Local>>> {
    if !wanted.contains(&true) {
        return Ok(vec![Vec::new(); wanted.len()]);
    }
    let mut homes = vec![None; function.types.len()];
    let mut readers = vec![Vec::new(); function.types.len()];
    let mut live = vec![Vec::new(); function.blocks.len()];
    for (id, block) in function.blocks.iter().enumerate() {
        block.locals().for_each(|local| homes[local] = Some(id));
        block.values().filter_map(Value::local).for_each(|local| readers[local].push(id));
        if wanted[id] {
            live[id].extend(block.exit.values().filter_map(Value::local).filter(|&local| homes[local].is_some()));
        }
    }
    let backward = Graph::of(function).reversed();
    let mut flood = Flood::new(&backward);
    for (local, home) in homes.into_iter().enumerate().filter_map(|(local, home)| Some((local, home?))) {
        let readers = readers[local].iter().filter(|&&reader| reader != home);
        let before = readers.flat_map(|&reader| &backward.0[reader]).copied();
        for block in flood.reach(&backward, before, |from, _| from != home, budget)? {
            if wanted[block] {
                budget.make(1)?;
                live[block].push(local);
            }
        }
    }
    for locals in &mut live {
        locals.sort_unstable();
        locals.dedup();
    }
    Ok(live)
}
