//! Divides a kernel into the regions between its cuts, and decides how each value gets across.

use std::collections::{BTreeMap, BTreeSet};

use super::cut::Cuts;
use crate::Result;
use crate::analysis::{Origins, live_out};
use crate::error::ensure;
use crate::ir::graph::{Flood, Graph};
use crate::ir::{Binary, BlockId, Edge, Function, Home, Instruction, Local, Op, Program, Value, VariableId};
use crate::limits::{self, Budget};

/// The most operations that are repeated to get a value back.
const CHEAP: usize = 24;

/// How a value gets across a cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// It is the same for all work-items.
    Once,
    /// It is cheap to work out again, which also shows the compiler how it changes from one work-item to the next.
    Recompute,
    ForEachItem,
}

/// What a work-item runs from a cut, or from the start, up to its next cut.
pub struct Region {
    pub from: Option<BlockId>,
    pub edge: Edge,
    pub blocks: Vec<BlockId>,
    /// What it needs from before, each after what it is computed from.
    pub restored: Vec<Local>,
}

pub struct Schedule {
    /// Whether all work-items are always at the same cut.
    pub in_step: bool,
    /// The first starts the kernel. The others follow in the order of the cuts, and of the edges that leave each.
    pub regions: Vec<Region>,
    /// For each cut, the values to save on reaching it.
    pub saved: BTreeMap<BlockId, BTreeSet<Local>>,
    pub keep: Vec<Keep>,
    /// The private variables that last across a cut, so that each work-item needs its own.
    pub item_variables: BTreeSet<VariableId>,
    /// What each work-item keeps, in all.
    pub item_bytes: u64,
}

impl Schedule {
    /// Every value that is saved somewhere.
    pub fn all_saved(&self) -> BTreeSet<Local> {
        self.saved.values().flatten().copied().collect()
    }
}

pub fn plan(program: &Program, cuts: Cuts, budget: &mut Budget) -> Result<Schedule> {
    let function = &program.functions[0];
    let (graph, definitions) = (Graph::of(function), function.definitions());
    let mut is_cut = vec![false; function.blocks.len()];
    cuts.blocks.iter().for_each(|&cut| is_cut[cut] = true);
    let keep = choose_ways(program, &definitions, cuts.varying.as_deref());
    let result_of = |cut: BlockId| function.blocks[cut].collective().and_then(|(_, it)| it.results.first().copied());
    // Adds what the values are recomputed from.
    let with_sources = |mut rest: Vec<Local>, budget: &mut Budget| {
        let mut all = BTreeSet::new();
        while let Some(local) = rest.pop() {
            if all.insert(local) && keep[local] == Keep::Recompute {
                rest.extend(definitions[local].iter().flat_map(|it| &it.arguments).filter_map(|value| value.local()));
            }
        }
        all.retain(|&local| local >= function.parameters.len());
        budget.make(all.len()).map(|()| all)
    };

    let mut live = BTreeMap::new();
    for (cut, mut locals) in live_out(function, &is_cut, budget)?.into_iter().enumerate().filter(|it| is_cut[it.0]) {
        locals.retain(|&local| Some(local) != result_of(cut));
        live.insert(cut, with_sources(locals, budget)?);
    }

    let mut saved: BTreeMap<_, _> = cuts.blocks.iter().map(|&cut| (cut, BTreeSet::new())).collect();
    let (mut regions, mut flood) = (Vec::new(), Flood::new(&graph));
    let edges =
        cuts.blocks.iter().flat_map(|&cut| function.blocks[cut].exit.edges().iter().map(move |it| (Some(cut), it)));
    for (from, edge) in [(None, &Edge::to(0))].into_iter().chain(edges) {
        let mut blocks = flood.reach(&graph, [edge.to], |block, _| !is_cut[block], budget)?;
        blocks.sort_unstable();
        let own = blocks.iter().flat_map(|&block| function.blocks[block].locals());
        let defined: BTreeSet<_> = own.chain(from.and_then(result_of)).collect();
        budget.make(defined.len() + blocks.len())?;
        for cut in blocks.iter().filter(|&&block| is_cut[block]) {
            budget.spend(live[cut].len())?;
            let changed = live[cut].intersection(&defined).filter(|&&local| keep[local] != Keep::Recompute);
            saved.entry(*cut).or_default().extend(changed);
        }
        regions.push(Region { from, edge: edge.clone(), blocks, restored: Vec::new() });
    }
    for region in &mut regions {
        let Some(from) = region.from else { continue };
        let read = region.blocks.iter().flat_map(|&block| function.blocks[block].values());
        let read = read.chain(region.edge.arguments.iter().copied()).filter_map(Value::local);
        let saved_again = region.blocks.iter().filter_map(|block| saved.get(block)).flatten().copied();
        let needed: Vec<_> = read.chain(saved_again).collect();
        budget.spend(needed.len())?;
        let needed = needed.into_iter().filter(|local| live[&from].contains(local)).collect();
        region.restored = with_sources(needed, budget)?.into_iter().collect();
    }

    let item_variables = lasting_variables(program, &graph, &cuts.blocks, budget)?;
    let mut schedule =
        Schedule { in_step: cuts.varying.is_some(), regions, saved, keep, item_variables, item_bytes: 0 };
    let values = schedule.all_saved().into_iter().filter(|&local| schedule.keep[local] == Keep::ForEachItem);
    let variables = schedule.item_variables.iter().map(|&variable| program.variables[variable].stride());
    let bytes = values.map(|local| function.types[local].bytes()).chain(variables).sum();
    let most = limits::ITEM_BYTES;
    ensure!(bytes <= most, Limit, "each work-item keeps {bytes} bytes across barriers, and the CPU allows {most}");
    schedule.item_bytes = bytes;
    Ok(schedule)
}

/// A local is numbered after those that it is computed from, and the function's parameters come first.
fn choose_ways(program: &Program, definitions: &[Option<&Instruction>], varying: Option<&[bool]>) -> Vec<Keep> {
    let function = &program.functions[0];
    let (mut ways, mut costs) = (Vec::new(), Vec::<usize>::new());
    for (local, definition) in definitions.iter().enumerate() {
        let cost_of = |value: &Value| value.local().map_or(0, |source| costs[source]);
        let (way, cost) = match definition {
            _ if local < function.parameters.len() || varying.is_some_and(|varying| !varying[local]) => (Keep::Once, 0),
            Some(it) if is_cheap(program, function, it) => {
                let cost = 1 + it.arguments.iter().map(cost_of).sum::<usize>();
                if cost <= CHEAP { (Keep::Recompute, cost) } else { (Keep::ForEachItem, CHEAP) }
            }
            _ => (Keep::ForEachItem, CHEAP),
        };
        ways.push(way);
        costs.push(cost);
    }
    ways
}

fn is_cheap(program: &Program, function: &Function, it: &Instruction) -> bool {
    match it.op {
        Op::Load(_) => it.arguments[0].variable().is_some_and(|it| program.variables[it].home == Home::Argument),
        Op::Binary(Binary::Divide | Binary::SignedDivide | Binary::Remainder | Binary::SignedRemainder) => {
            it.arguments[1].bits().is_some_and(u64::is_power_of_two) && !function.type_of(it.arguments[0]).is_float()
        }
        // The compiler may fuse floating-point operations in one place and not in another.
        _ => it.op.is_pure() && it.arguments.iter().all(|&argument| !function.type_of(argument).is_float()),
    }
}

/// The private variables that may be used both before and after some cut.
fn lasting_variables(
    program: &Program,
    graph: &Graph,
    cuts: &[BlockId],
    budget: &mut Budget,
) -> Result<BTreeSet<VariableId>> {
    let function = &program.functions[0];
    let origins = Origins::find(function, program.variables.len(), budget)?;
    let mut flood = Flood::new(graph);
    let mut used_in = |graph: &Graph| -> Result<BTreeSet<_>> {
        let blocks = flood.reach(graph, cuts.iter().copied(), |_, _| true, budget)?;
        let values = blocks.into_iter().flat_map(|block| function.blocks[block].values());
        Ok(values.filter_map(|value| origins.variable(value)).collect())
    };
    let (mut before, after) = (used_in(&graph.reversed())?, used_in(graph)?);
    before.retain(|it| program.variables[*it].home == Home::Private && (origins.escaped[*it] || after.contains(it)));
    Ok(before)
}
