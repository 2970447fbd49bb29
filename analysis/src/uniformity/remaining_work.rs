//! What a thread may still do after each op: nothing, some work, or a wait for other threads.
//!
//! A barrier does not wait for threads that have returned, so skipping one is harmless if the thread does nothing more:
//!
//! ```text
//! if i >= n: return; barrier       the threads that skip the barrier only return: no warning
//! if t < 16: { barrier }; work     they go on to work: a warning
//! ```

use kopt_dialects::Function;
use kopt_dialects::ir::{Block, Op, Region};
use kopt_dialects::ops::{cf, kernel, scf, ub};
use kopt_program::Program;
use rustc_hash::FxHashSet;

use super::role::{Role, Wait, role};
use crate::dataflow::Dataflow;

pub(super) struct RemainingWork<'c>(Dataflow<Span<'c>, Activity, Activity>);

/// The most that a thread may do. As an edge, the least that is passed on.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    #[default]
    Nothing,
    Work,
    Wait,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Span<'c> {
    /// An op, with its regions and its callee.
    During(Op<'c>),
    /// From the end of an op to the end of the thread.
    After(Op<'c>),
}

impl<'c> RemainingWork<'c> {
    pub fn new(program: &Program<'c>) -> Self {
        use Span::{After, During};
        let mut dataflow = Dataflow::new();
        for op in program.functions().into_iter().flat_map(|function| function.descendants()) {
            let parent = op.block().parent();
            dataflow.connect(During(op), During(parent), Activity::Work);
            if op.is::<Wait>() {
                dataflow.raise(During(op), Activity::Wait);
            } else if let Role::Call(callee) = role(program, op) {
                dataflow.connect(During(*callee), During(op), Activity::Work);
                // A return from a device function is an early return too, unless the caller goes on to wait.
                dataflow.connect(After(op), After(*callee), Activity::Wait);
            } else if op.next().is_some() && op.regions().next().is_none() && !op.is_memory_effect_free() {
                dataflow.raise(During(op), Activity::Work);
            }
            if ends_thread(op) {
                continue;
            }
            let next = Vec::from_iter(op.next().into_iter().chain(op.successors().filter_map(Block::first)));
            let mut spans = Vec::from_iter(next.iter().flat_map(|next| [During(*next), After(*next)]));
            if next.is_empty() {
                spans.push(After(parent));
                spans.extend(may_repeat(parent).then_some(During(parent)));
            }
            spans.into_iter().for_each(|span| dataflow.connect(span, After(op), Activity::Work));
        }
        dataflow.solve(|least, activity| if activity >= least { activity } else { Activity::Nothing });
        Self(dataflow)
    }

    /// Whether the threads that skip the waiting part of `op`, which has regions, only return after it.
    pub fn is_last_guard(&self, op: Op<'c>) -> bool {
        let waits =
            |region: &Region<'c>| region.entry().is_some_and(|entry| self.from(entry) == Activity::Wait);
        self.0.level(Span::After(op)) == Activity::Nothing
            && (may_repeat(op) || op.regions().filter(waits).count() < 2)
    }

    /// Those of a region's blocks that lead to a wait, or to work that is shared with threads that have waited.
    pub fn without_early_returns(&self, blocks: &[Block<'c>]) -> Vec<Block<'c>> {
        let mut kept = FxHashSet::default();
        for &block in blocks.iter().filter(|block| self.from(**block) == Activity::Wait) {
            kept.insert(block);
            if let [next] = block.successors()[..] {
                kept.extend((self.from(next) == Activity::Work).then_some(next));
            }
        }
        for block in blocks.iter().rev() {
            if block.successors().iter().any(|next| kept.contains(next)) {
                kept.insert(*block);
            }
        }
        blocks.iter().copied().filter(|block| kept.contains(block)).collect()
    }

    fn from(&self, block: Block<'c>) -> Activity {
        let from = |op| self.0.level(Span::During(op)).max(self.0.level(Span::After(op)));
        block.first().map_or(Activity::Nothing, from)
    }
}

fn ends_thread(op: Op) -> bool {
    let asserts = op.is::<kernel::AssertOp>() || op.is::<cf::AssertOp>();
    op.is::<ub::UnreachableOp>() || asserts && op.operand(0).as_constant() == Some(0)
}

fn may_repeat(op: Op) -> bool {
    let runs_once = op.is::<Function>() || op.is::<scf::ExecuteRegionOp>() || op.is::<scf::IndexSwitchOp>();
    op.is::<scf::WhileOp>() || op.regions().count() == 1 && !runs_once
}
