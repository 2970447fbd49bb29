//! Stages a serial loop: a block's threads do the independent work, and a few of them, the *owners*, run the recurrence.
//!
//! ```text
//! for j in range(n):                     for chunk in range(0, n, 256):
//!     t += exp(x[i, j])          →           all: tile[i, j] = exp(x[i, j]), and start to load the next chunk; barrier
//!                                            owners: for j in range(256): t += tile[i, j]; barrier
//! ```
//!
//! Each owner runs one iteration of the space, and each thread helps one owner. The helpers' accesses coalesce whether the
//! loop walks a row or a column, and a launch that was too small fills the GPU. Helpers run only iterations that their owner
//! has, so the loop may write, and its bounds may be anything.

mod layout;
mod phases;
mod worker;

use kopt_analysis::accesses::Access;
use kopt_dialects::ir::{Op, Value};
use kopt_program::facts::Known;

use self::phases::{Phase, Phases};
use super::lift::lift;
use super::nest_analysis::{Candidate, Direction, NestAnalysis};
use super::placement::Pool;
use super::{Proposal, Site, Strategies, Strategy};
use crate::plan::axes::Axis;
use crate::plan::cost::BlockCost;
use crate::plan::shape::Plan;
use crate::plan::traffic::LINE;
use crate::remark;

/// A block's owners and its threads, and the registers that each thread fills with one chunk.
const OWNERS: [u16; 5] = [2, 4, 8, 16, 32];
const THREADS: [i64; 3] = [64, 128, 256];
const BUDGETS: [i64; 4] = [4, 8, 16, 32];

struct Staging<'c> {
    axis: usize,
    loops: Vec<Staged<'c>>,
}

struct Staged<'c> {
    candidate: Candidate<'c>,
    phases: Phases<'c>,
    trips: Known,
    /// The part of the helpers' context that only its owner knows.
    published: Vec<Value<'c>>,
    /// The helpers' accesses.
    accesses: Vec<HelperAccess<'c>>,
    /// Whether adjacent threads help the same owner, as suits a loop along a row.
    is_along_rows: bool,
    /// The adjacent iterations that a helper takes.
    width: i64,
}

struct HelperAccess<'c> {
    array: Value<'c>,
    is_load: bool,
    bytes: f64,
    /// Its steps along the loop and the axis, and the adjacent iterations that one access serves.
    steps: [f64; 2],
    width: i64,
    is_aligned: bool,
}

/// One for each axis.
pub fn strategies<'c>(analysis: &NestAnalysis<'_, 'c>, candidates: &[Candidate<'c>]) -> Strategies<'c> {
    let staging = |axis: usize| {
        let even = candidates.iter().filter(|candidate| candidate.uneven >> axis & 1 == 0);
        let loops = Vec::from_iter(even.filter_map(|candidate| Staged::of(analysis, *candidate, axis)));
        (!loops.is_empty()).then(|| Box::new(Staging { axis, loops }) as _)
    };
    (0..analysis.axes.len()).filter_map(staging).collect()
}

impl<'c> Strategy<'c> for Staging<'c> {
    fn replaced(&self) -> Vec<Op<'c>> {
        self.loops.iter().map(|staged| *staged.candidate.op).collect()
    }

    fn proposals(&self, axes: &[Axis], visits: &[f64]) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for (owners, threads) in
            OWNERS.into_iter().flat_map(|owners| THREADS.map(|threads| (owners, threads)))
        {
            let mut plan = Plan::along(axes.len(), &[self.axis]);
            plan.splits[self.axis].threads = owners;
            let layouts =
                |budget| Vec::from_iter(self.loops.iter().map(|it| it.layout(&plan, threads, budget)));
            let mut budgets = BUDGETS.to_vec();
            budgets.dedup_by_key(|budget| Vec::from_iter(layouts(*budget).iter().map(|layout| layout.each)));
            for depth in budgets {
                let all = || self.loops.iter().zip(layouts(depth));
                let shared_bytes = Pool::bytes(all().map(|(staged, layout)| staged.arrays(layout)));
                let mut cost = BlockCost { threads: threads as f64, shared_bytes, ..BlockCost::default() };
                all().zip(visits).for_each(|((staged, layout), visits)| {
                    staged.add_cost(&plan, layout, *visits, &mut cost)
                });
                (cost.kept_bytes, cost.reread_bytes) = self.passed_on(owners.into());
                proposals.push(Proposal { plan: plan.clone(), depth, cost });
            }
        }
        proposals
    }

    fn build(&self, Proposal { plan, depth, cost }: &Proposal, site: &mut Site<'_, 'c>) {
        let build = |staged: &Staged<'c>| {
            let layout = staged.layout(plan, cost.threads as i64, *depth);
            let what = if staged.phases.has_fold() { "load and prepare" } else { "run" };
            let message = format!(
                "staged this loop: {} threads {what} the iterations of each of yours",
                layout.helpers
            );
            remark(*staged.candidate.op, message);
            staged.build(site, self.axis, layout)
        };
        // A loop's results may be in the context of a later one, so the later goes first.
        for (op, is_active) in Vec::from_iter(self.loops.iter().rev().map(build)).into_iter().rev() {
            is_active.replace_uses(lift(op, site.top));
        }
    }
}

impl Staging<'_> {
    /// The bytes that a block's loops leave for later ones, and that those read again.
    fn passed_on(&self, owners: f64) -> (f64, f64) {
        let (mut earlier, mut most, mut all) = (Vec::new(), 0f64, 0.0);
        for Staged { accesses, candidate, .. } in &self.loops {
            let again =
                accesses.iter().filter(|it| it.is_load && it.steps[1] != 0.0 && earlier.contains(&it.array));
            let bytes = again.map(|access| access.bytes * owners * candidate.trips).sum::<f64>();
            (most, all) = (most.max(bytes), all + bytes);
            earlier.extend(accesses.iter().map(|access| access.array));
        }
        (most, all)
    }
}

impl<'c> Staged<'c> {
    fn of(analysis: &NestAnalysis<'_, 'c>, candidate: Candidate<'c>, axis: usize) -> Option<Self> {
        let (op, phases) = (candidate.op, Phases::of(analysis, candidate.op, axis)?);
        let trips = analysis.integers.trips(op)?;
        let helped = [Phase::Ahead, Phase::Before, Phase::After]
            .into_iter()
            .flat_map(|phase| phases.statements(phase));
        let describe = |access: Access<'c>| {
            let ways = [Direction::Loop, Direction::Axis(axis)];
            let widths = ways.map(|way| analysis.widest(&access, op, way));
            let (bytes, steps) =
                (access.element_bytes() as f64, ways.map(|way| analysis.step(&access, op, way)));
            HelperAccess {
                array: access.array,
                is_load: !access.writes(),
                bytes,
                steps,
                width: widths[0].min(trips.multiple),
                is_aligned: widths != [1, 1],
            }
        };
        let accesses = Vec::from_iter(helped.flat_map(Access::all).map(describe));
        let own = || accesses.iter().filter(|access| access.steps[1] != 0.0);
        let distance = |way: usize| own().map(|access| access.steps[way].min(LINE)).sum::<f64>();
        let is_along_rows = distance(0) <= distance(1);
        // Down a column, adjacent iterations at least join in the tile.
        let width = if is_along_rows {
            own().map(|access| access.width).min().unwrap_or(1)
        } else {
            trips.multiple.min(4)
        };
        let published = phases
            .context
            .iter()
            .copied()
            .filter(|value| analysis.recipes.of_index(*value).is_none())
            .collect();
        let has_work = !accesses.is_empty() || !phases.common.is_empty();
        has_work.then_some(Self { candidate, phases, trips, published, accesses, is_along_rows, width })
    }
}
