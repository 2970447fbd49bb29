//! Tiles a loop whose loads each ignore one of two axes: the block loads them once, and each thread runs many iterations.
//!
//! ```text
//! for k in range(n):                       for chunk in range(0, n, 16):
//!     t = f(t, a[i, k], b[k, j])     →         the block stores the chunk of a and b that it has loaded; barrier
//!                                              it starts to load the next
//!                                              for k in range(16): t = f(t, a_tile[k, i], b_tile[k, j])
//! ```
//!
//! The tiles have room for two chunks, so one barrier is enough for each. Threads past the edges of the space run the loop
//! too, so it must write nothing and be unable to fault. If its bounds differ within the block, a chunk that is not whole for
//! all threads runs in a slower loop, where each keeps the results of its own iterations alone.

mod build;
mod cost;

use std::ops::Range;

use kopt_analysis::accesses::{Access, is_speculatable};
use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::scf;
use kopt_program::edit::{is_defined_in, is_number};
use rustc_hash::FxHashSet;

use super::bounds::{Guards, TileBounds};
use super::lift::lift;
use super::nest_analysis::{Candidate, NestAnalysis};
use super::operand::Operand;
use super::values::{is_storable, stays_with_user, widest, words};
use super::{Proposal, Site, Strategies, Strategy};
use crate::plan::axes::Axis;
use crate::plan::instructions::Instructions;
use crate::plan::remarks::name;
use crate::plan::shape::{Axes, Plan, Split};
use crate::plan::work::along;
use crate::remark;

/// The threads along the two axes, the iterations that each takes along one, and the iterations of a chunk.
const LANES: [[u16; 2]; 6] = [[16, 16], [16, 8], [8, 16], [8, 8], [32, 8], [8, 32]];
const COPIES: [u8; 4] = [1, 2, 4, 8];
const DEPTHS: [i64; 4] = [4, 8, 16, 32];
const MAX_OPERANDS: usize = 20;

struct Tiling<'c> {
    axes: [usize; 2],
    loops: Vec<Tiled<'c>>,
}

struct Tiled<'c> {
    candidate: Candidate<'c>,
    guards: Guards<'c>,
    bounds: [TileBounds<'c>; 2],
    /// No iteration that passes the guards has a counter outside this, though the rest of its block may.
    range: Range<i64>,
    /// Whether those differ within a block.
    is_ragged: bool,
    operands: Vec<Operand<'c>>,
    /// The loads that stay in the loop.
    loads: Vec<Op<'c>>,
    /// The rest of an iteration, and the registers that it carries, each with the axes along which it differs.
    arithmetic: Vec<(Axes, Instructions)>,
    carried: Vec<(Axes, f64)>,
}

/// One for each pair of axes.
pub fn strategies<'c>(analysis: &NestAnalysis<'_, 'c>, candidates: &[Candidate<'c>]) -> Strategies<'c> {
    let candidates = Vec::from_iter(candidates.iter().filter(|it| obstacle(analysis, it.op).is_none()));
    let count = analysis.axes.len();
    let pairs = (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second]));
    let tiling = |axes: [usize; 2]| {
        let both = 1 << axes[0] | 1 << axes[1];
        let loops = Vec::from_iter(candidates.iter().filter_map(|it| Tiled::of(analysis, **it, both)));
        (!loops.is_empty()).then(|| Box::new(Tiling { axes, loops }) as _)
    };
    pairs.filter_map(tiling).collect()
}

/// What keeps the threads past the edges of the launch from running the loop too.
pub fn obstacle<'c>(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>) -> Option<&'static str> {
    let (accesses, aliases) = (Access::all(*op), analysis.aliases);
    let may_fault = |op: Op| op.dialect() != "scf" && Access::of(op).is_none() && !is_speculatable(op);
    if accesses.iter().any(Access::writes) {
        Some("it writes to memory")
    } else if accesses.iter().any(|load| !aliases.is_read_only(aliases.root(load.array))) {
        Some("it reads an array that the launch may write")
    } else if accesses.iter().any(|load| analysis.recipes.of(load.value()).is_none()) {
        Some("it reads a view, or at an index that other threads cannot compute")
    } else if op.descendants().into_iter().any(may_fault) {
        Some("it has an op that may fault, such as a division")
    } else {
        op.results()
            .any(|result| !is_number(result.ty()))
            .then_some("it carries something other than a number")
    }
}

impl<'c> Strategy<'c> for Tiling<'c> {
    fn replaced(&self) -> Vec<Op<'c>> {
        self.loops.iter().map(|tiled| *tiled.candidate.op).collect()
    }

    fn proposals(&self, axes: &[Axis], visits: &[f64]) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        let all_copies = COPIES.into_iter().flat_map(|first| COPIES.map(|second| [first, second]));
        for (copies, lanes) in all_copies.flat_map(|copies| LANES.map(|lanes| (copies, lanes))) {
            // So few threads would each have too much to fetch.
            if lanes == [8, 8] && copies[0] * copies[1] > 16 {
                continue;
            }
            for order in [self.axes, [self.axes[1], self.axes[0]]] {
                let plan = self.plan(axes.len(), order, lanes, copies);
                let is_filled = |&axis: &usize| {
                    let split = plan.splits[axis];
                    (split.threads, split.copies()) == (8, 1)
                        || (split.tile() as f64) < 2.0 * axes[axis].typical
                };
                for depth in DEPTHS.into_iter().filter(|_| order.iter().all(is_filled)) {
                    proposals.push(Proposal {
                        plan: plan.clone(),
                        depth,
                        cost: self.block_cost(axes, &plan, depth, visits),
                    });
                }
            }
        }
        proposals
    }

    fn build(&self, Proposal { plan, depth, .. }: &Proposal, site: &mut Site<'_, 'c>) {
        let sides = plan
            .in_order()
            .take(2)
            .map(|(axis, split)| format!("{} along {}", split.tile(), name(&site.axes[axis])));
        let (sides, copies) = (Vec::from_iter(sides).join(" by "), plan.instances(Axes::MAX));
        let build = |tiled: &Tiled<'c>| {
            let message = format!(
                "tiled this loop through shared memory: a block takes {sides}, and each thread {copies} of those"
            );
            remark(*tiled.candidate.op, message);
            tiled.build(site, *depth)
        };
        Vec::from_iter(self.loops.iter().map(build)).into_iter().for_each(|op| _ = lift(op, site.top));
    }
}

impl<'c> Tiling<'c> {
    /// A thread's adjacent copies are as many as one load from a tile serves.
    fn plan(&self, count: usize, order: [usize; 2], lanes: [u16; 2], copies: [u8; 2]) -> Plan {
        let mut plan = Plan::along(count, &order);
        for ((axis, lanes), copies) in order.into_iter().zip(lanes).zip(copies) {
            let operands =
                self.loops.iter().flat_map(|tiled| &tiled.operands).filter(|it| it.axes >> axis & 1 == 1);
            let adjacent = copies.min(operands.map(|it| widest(it.value) as u8).min().unwrap_or(4));
            plan.splits[axis] = Split { threads: lanes, adjacent, strided: copies / adjacent };
        }
        plan
    }
}

impl<'c> Tiled<'c> {
    fn of(analysis: &NestAnalysis<'_, 'c>, candidate: Candidate<'c>, both: Axes) -> Option<Self> {
        let Candidate { op, step, uneven, .. } = candidate;
        let bounds = [op.lower_bound(), op.upper_bound()];
        let varies = |bound| Some(analysis.recipes.of_index(bound)?.axes & both != 0);
        let (starts_apart, ends_apart) = (varies(bounds[0])?, varies(bounds[1])?);
        (uneven & both == 0 && (step == 1 || !starts_apart)).then_some(())?;

        let fetched = fetched_ops(analysis, op, both);
        let (mut values, mut loads, mut arithmetic) = (Vec::new(), Vec::new(), Vec::new());
        let axes_of = |value| along(&analysis.steps.of(value), analysis.axes.len());
        let mut live = FxHashSet::default();
        for inner in op.descendants().into_iter().rev() {
            let Some(result) = inner.results().next() else {
                live.insert(inner);
                continue;
            };
            if inner.dialect() != "scf"
                && !inner.results().flat_map(Value::uses).any(|it| live.contains(&it.owner()))
            {
                continue;
            }
            if fetched.contains(&inner) {
                values.insert(0, result);
                continue;
            }
            live.insert(inner);
            loads.extend(Access::of(inner).map(|load| load.op));
            let is_repeated = analysis.recipes.of(result).is_none_or(|inputs| inputs.has_counter(op));
            arithmetic.extend(is_repeated.then(|| (axes_of(result), Instructions::of(inner))));
        }
        // What no axis changes is as quick to load from the L1 cache.
        let has_tile = values.iter().any(|value| axes_of(*value) & both != 0);
        (has_tile && values.len() <= MAX_OPERANDS).then_some(())?;
        let [lower, upper] = bounds.map(|bound| TileBounds::of(analysis, analysis.integers.form(bound)));
        Some(Self {
            candidate,
            guards: Guards::of(analysis, *op)?,
            bounds: [lower?, upper?],
            range: analysis.integers.known(bounds[0]).min..analysis.integers.known(bounds[1]).max,
            is_ragged: starts_apart || ends_apart,
            operands: values
                .into_iter()
                .map(|value| Operand::new(analysis, op, value))
                .collect::<Option<_>>()?,
            loads,
            arithmetic,
            carried: op.results().map(|result| (axes_of(result), words(result))).collect(),
        })
    }
}

/// The ops of a loop that the block computes for all its threads: the loads that ignore an axis, and what follows from them
/// alone, as long as that leaves no more to be stored.
fn fetched_ops<'c>(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>, both: Axes) -> FxHashSet<Op<'c>> {
    let is_fetchable = |value: Value<'c>| {
        let inputs = analysis.recipes.of(value).filter(|_| is_defined_in(value, *op));
        inputs.is_some_and(|it| it.has_loads && it.has_counter(op) && it.axes & both != both)
    };
    let mut fetched = FxHashSet::from_iter(
        op.descendants().into_iter().filter(|op| op.results().count() == 1 && is_fetchable(op.result())),
    );
    for inner in op.descendants().into_iter().rev() {
        let leaves = |value: Value<'c>| value.uses().any(|operand| !fetched.contains(&operand.owner()));
        if fetched.contains(&inner) && leaves(inner.result()) {
            let axes = |value| analysis.recipes.of(value).map(|inputs| inputs.axes & both);
            let inputs = Vec::from_iter(inner.operands().filter(|operand| is_fetchable(*operand)));
            let needs_larger_tile = matches!(inputs[..], [only] if axes(only) != axes(inner.result()));
            let is_better_left = Access::of(inner).is_none()
                && (stays_with_user(inner.result()) || needs_larger_tile || inputs.into_iter().any(leaves));
            if is_better_left || !is_storable(inner.result()) {
                fetched.remove(&inner);
            }
        }
    }
    fetched
}
