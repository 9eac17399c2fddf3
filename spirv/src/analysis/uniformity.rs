//! Which values are the same for all work-items, and which blocks they all pass through together.

use super::Origins;
use crate::Result;
use crate::ir::graph::{Flood, Graph};
use crate::ir::{
    BlockId, Collective, Exchange, Exit, Function, Home, Instruction, Op, Position, Program, Scan, Team, Value,
};
use crate::limits::Budget;

/// Where the ways out of each block meet again.
pub struct Joins {
    graph: Graph,
    /// The immediate post-dominators. A way that never returns does not count.
    joins: Vec<Option<BlockId>>,
    flood: Flood,
}

impl Joins {
    pub fn find(function: &Function, budget: &mut Budget) -> Result<Self> {
        let (graph, end) = (Graph::of(function), function.blocks.len());
        let mut backward = graph.reversed();
        backward.0.push((0..end).filter(|&block| matches!(function.blocks[block].exit, Exit::Return(_))).collect());
        let joins =
            backward.dominators(end, budget)?.into_iter().map(|join| join.filter(|&join| join != end)).collect();
        Ok(Self { flood: Flood::new(&graph), graph, joins })
    }

    /// The blocks that may run between a branch and its join.
    pub fn arms(&mut self, branch: BlockId, budget: &mut Budget) -> Result<Vec<BlockId>> {
        let join = self.joins[branch];
        let starts = self.graph.0[branch].iter().copied().filter(|&to| Some(to) != join);
        self.flood.reach(&self.graph, starts, |_, to| Some(to) != join, budget)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    Group,
    SubGroup,
}

/// It holds of a kernel with no data race.
pub struct Uniformity {
    /// For each local, whether it may differ between work-items.
    pub varying: Vec<bool>,
    /// For each block, whether some work-items may run it while others do not.
    pub divergent: Vec<bool>,
}

struct Search<'a> {
    program: &'a Program,
    origins: Origins,
    among: Among,
    found: Uniformity,
}

impl Uniformity {
    pub fn find(program: &Program, among: Among, joins: &mut Joins, budget: &mut Budget) -> Result<Self> {
        let function = &program.functions[0];
        let found = Self { varying: vec![false; function.types.len()], divergent: vec![false; function.blocks.len()] };
        let origins = Origins::find(function, program.variables.len(), budget)?;
        let mut search = Search { program, origins, among, found };
        let mut has_diverged = vec![false; function.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            budget.spend(function.types.len() + function.blocks.len())?;
            for (id, block) in function.blocks.iter().enumerate() {
                for it in &block.instructions {
                    if search.may_differ(it, id) {
                        changed |= search.mark(&it.results);
                    }
                }
                for edge in block.exit.edges() {
                    for (&value, &parameter) in edge.arguments.iter().zip(&function.blocks[edge.to].parameters) {
                        if search.is_varying(value) {
                            changed |= search.mark(&[parameter]);
                        }
                    }
                }
                // The arms of a branch that is itself in an arm are marked already.
                let is_new = !has_diverged[id] && !search.found.divergent[id];
                if is_new && block.exit.condition().is_some_and(|condition| search.is_varying(condition)) {
                    (has_diverged[id], changed) = (true, true);
                    let arms = joins.arms(id, budget)?;
                    arms.iter().for_each(|&arm| search.found.divergent[arm] = true);
                    for reached in arms.into_iter().chain(joins.joins[id]) {
                        search.mark(&function.blocks[reached].parameters);
                    }
                }
            }
        }
        Ok(search.found)
    }
}

impl Search<'_> {
    /// Returns whether that is news.
    fn mark(&mut self, locals: &[usize]) -> bool {
        locals.iter().fold(false, |changed, &local| !std::mem::replace(&mut self.found.varying[local], true) | changed)
    }

    fn is_varying(&self, value: Value) -> bool {
        match value {
            Value::Local(local) => self.found.varying[local],
            Value::Address(variable, _) => self.program.variables[variable].home == Home::Private,
            Value::Constant(..) => false,
        }
    }

    fn may_differ(&self, it: &Instruction, block: BlockId) -> bool {
        let arguments_differ = || it.arguments.iter().any(|&argument| self.is_varying(argument));
        match it.op {
            Op::Position(Position::LocalId(_) | Position::LocalIndex) => true,
            Op::Position(Position::SubGroupId) => self.among == Among::Group,
            Op::Load(access) => {
                let home =
                    self.origins.variable(it.arguments[0]).map(|variable| &self.program.variables[variable].home);
                let is_fixed = matches!(home, Some(Home::Argument | Home::Constant(_)));
                arguments_differ() || !is_fixed && (access.volatile || self.found.divergent[block])
            }
            Op::Collective(Collective { exchange, team, .. }) => {
                let sub_group = Team::Lanes(self.program.modes.sub_group_size);
                let covers_all = team == Team::Group || team == sub_group && self.among == Among::SubGroup;
                let gives_one_value = match exchange {
                    Exchange::Shuffle => !self.is_varying(it.arguments[1]),
                    _ => !matches!(exchange, Exchange::Combine(Scan::Inclusive | Scan::Exclusive, ..)),
                };
                !covers_all || !gives_one_value || self.found.divergent[block]
            }
            _ => !it.op.is_pure() || arguments_differ(),
        }
    }
}
