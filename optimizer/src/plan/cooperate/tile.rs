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

use std::ops::Range;

use kopt_analysis::accesses::{Access, is_speculatable};
use kopt_dialects::ir::{Attr, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, copy, for_loop, index, is_defined_in, is_number, plus, times};
use rustc_hash::FxHashSet;

use super::super::axes::Axis;
use super::super::cost::{ARITHMETIC_LATENCY, BARRIER_LATENCY, BlockCost, CACHE_LATENCY, MEMORY_LATENCY};
use super::super::remarks::name;
use super::super::shape::{Axes, Plan, Split};
use super::super::work::{Instructions, along};
use super::bounds::{End, Guards, TileBounds};
use super::lift::lift;
use super::nest_analysis::{Candidate, NestAnalysis};
use super::operand::{Fetch, Operand, is_storable, stays_with_user, widest, words};
use super::placement::Pool;
use super::recipes::clamp;
use super::{Proposal, Site, Strategies, Strategy};
use crate::remark;

/// The threads along the two axes, the iterations that each takes along one, and the iterations of a chunk.
const LANES: [[u16; 2]; 6] = [[16, 16], [16, 8], [8, 16], [8, 8], [32, 8], [8, 32]];
const COPIES: [u8; 4] = [1, 2, 4, 8];
const DEPTHS: [i64; 4] = [4, 8, 16, 32];
const MAX_OPERANDS: usize = 20;
/// The instructions that a chunk's iterations are unrolled to.
const UNROLLED: f64 = 1200.0;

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
pub fn strategies<'c>(
    analysis: &NestAnalysis<'_, 'c>,
    candidates: &[Candidate<'c>],
    ignores_cost: bool,
) -> Strategies<'c> {
    let is_harmless = |op: Op<'c>| match Access::of(op) {
        Some(load) => !load.writes() && analysis.recipes.of(load.value()).is_some(),
        None => op.dialect() == "scf" || is_speculatable(op),
    };
    let is_fit = |it: &&Candidate<'c>| {
        it.op.descendants().into_iter().all(is_harmless)
            && it.op.results().all(|result| is_number(result.ty()))
    };
    let candidates = Vec::from_iter(candidates.iter().filter(is_fit));
    let count = analysis.axes.len();
    let pairs = (0..count).flat_map(|first| (first + 1..count).map(move |second| [first, second]));
    let tiling = |axes: [usize; 2]| {
        let both = 1 << axes[0] | 1 << axes[1];
        let loops =
            Vec::from_iter(candidates.iter().filter_map(|it| Tiled::of(analysis, **it, both, ignores_cost)));
        (!loops.is_empty()).then(|| Box::new(Tiling { axes, loops }) as _)
    };
    pairs.filter_map(tiling).collect()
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

    fn block_cost(&self, axes: &[Axis], plan: &Plan, depth: i64, visits: &[f64]) -> BlockCost {
        let tiles = |tiled: &Tiled<'c>| {
            let length = |it: &Operand<'c>| 2 * depth * it.sharing(plan, plan.threads(), depth).pitch;
            tiled.operands.iter().map(|it| (it.value.ty(), length(it))).collect()
        };
        let shared_bytes = Pool::bytes(self.loops.iter().map(tiles));
        let mut cost = BlockCost { threads: plan.threads() as f64, shared_bytes, ..BlockCost::default() };
        self.loops
            .iter()
            .zip(visits)
            .for_each(|(tiled, visits)| tiled.add_cost(plan, depth, *visits, &mut cost));
        // Clamps take registers too. The assembler gets some slack, unless that would cost a block of 256 threads.
        let is_ragged = self.axes.iter().any(|&axis| axes[axis].multiple % plan.splits[axis].tile() != 0);
        let registers = cost.registers + if is_ragged { 8.0 } else { 0.0 };
        BlockCost { registers: (registers + 16.0).min(registers.max(128.0)), ..cost }
    }
}

/// Finding the operands, and what they cost.
impl<'c> Tiled<'c> {
    fn of(
        analysis: &NestAnalysis<'_, 'c>,
        candidate: Candidate<'c>,
        both: Axes,
        ignores_cost: bool,
    ) -> Option<Self> {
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
            guards: Guards::of(analysis, *op, ignores_cost)?,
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

    /// What one iteration takes of a thread with all its copies: instructions, cycles of the L1 cache, and registers.
    fn iteration(&self, plan: &Plan) -> (Instructions, f64, f64) {
        let (mut instructions, mut l1_cycles, mut registers) = (Instructions::default(), 0.0, 0.0);
        self.arithmetic.iter().for_each(|(axes, own)| instructions.add(*own, plan.instances(*axes)));
        for operand in &self.operands {
            let own = plan.instances(operand.axes);
            let loads = (own / widest(operand.value) as f64).ceil();
            instructions.all += loads;
            // Registers take 8 bytes a lane in a cycle, even if all lanes get the same.
            l1_cycles += (own * words(operand.value) / 2.0).max(loads);
            registers += own * words(operand.value);
        }
        // Any other load is taken to touch a few lines.
        l1_cycles += 4.0 * self.loads.len() as f64 * plan.instances(Axes::MAX);
        (instructions, l1_cycles, registers)
    }

    fn unrolling(&self, plan: &Plan, depth: i64) -> i64 {
        depth.min(1 << (UNROLLED / self.iteration(plan).0.all).max(1.0).log2() as u32)
    }

    fn add_cost(&self, plan: &Plan, depth: i64, visits: f64, cost: &mut BlockCost) {
        let (threads, Candidate { trips, .. }) = (plan.threads(), self.candidate);
        let (iteration, mut l1_cycles, loaded) = self.iteration(plan);
        let (mut chunk, mut held) = (Instructions::integer(10.0), 0.0);
        let chunks = visits * (trips / depth as f64).ceil();
        l1_cycles *= depth as f64;
        for operand in &self.operands {
            let effort = operand.effort(&operand.sharing(plan, threads, depth), threads);
            chunk.add(effort.instructions, 1.0);
            (l1_cycles, held) = (l1_cycles + effort.l1_cycles, held + effort.registers);
            cost.cache_bytes += chunks * effort.cache_bytes * threads as f64;
        }
        let unshared = self.loads.iter().map(|load| 4.0 * words(load.result())).sum::<f64>();
        cost.cache_bytes += visits * trips * unshared * plan.instances(Axes::MAX) * threads as f64;
        cost.length += 2.0 * chunk.all + iteration.all * (self.unrolling(plan, depth) + 1) as f64;
        let (filling, warps) = (chunk.all, threads as f64 / 32.0);
        chunk.add(iteration, depth as f64);
        cost.instructions.add(chunk, chunks * warps);
        cost.l1_cycles += chunks * warps * l1_cycles;

        let pace = (ARITHMETIC_LATENCY / plan.instances(Axes::MAX)).max(warps / 4.0).max(1.0);
        let (round_trip, computing) =
            (CACHE_LATENCY + MEMORY_LATENCY / 2.0, pace * iteration.all * depth as f64);
        cost.life +=
            visits * round_trip + chunks * (computing.max(round_trip) + 2.0 * (filling + BARRIER_LATENCY));
        let carried = self.carried.iter().map(|(axes, words)| words * plan.instances(*axes)).sum::<f64>();
        let registers =
            20.0 + carried + 1.5 * loaded.min(32.0) + 2.0 * (loaded - 16.0).clamp(0.0, 16.0) + held;
        cost.registers = cost.registers.max(registers);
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

/// Writing it down.
impl<'c> Tiled<'c> {
    /// Returns the op that takes the loop's place.
    fn build(&self, site: &mut Site<'_, 'c>, depth: i64) -> Op<'c> {
        let (op, Site { recipes, placement, .. }) = (self.candidate.op, &*site);
        let (b, recipes, placement) = (Builder::before(*op), *recipes, *placement);
        let fetch = |operand| Fetch::new(operand, op, recipes, placement, &mut site.pool, [2, depth]);
        let fetches = Vec::from_iter(self.operands.iter().map(fetch));
        site.pool.release();
        let whole = branch(b, self.guards.may_hold(b, recipes, placement), |b, may_hold| match may_hold {
            true => self.chunks(b, site, &fetches, depth),
            false => op.init_args(),
        });
        op.replace(&Vec::from_iter(whole.results()));
        *whole
    }

    fn chunks(
        &self,
        b: Builder<'c>,
        site: &Site<'_, 'c>,
        fetches: &[Fetch<'_, 'c>],
        depth: i64,
    ) -> Vec<Value<'c>> {
        let (Candidate { op, step, .. }, count) = (self.candidate, self.carried.len());
        let [[first, last_start], [first_end, end]] = self
            .bounds
            .each_ref()
            .map(|bound| [End::Low, End::High].map(|end| bound.end(b, site.recipes, site.placement, end)));
        let (first, end) = (
            arith::maxsi(b, first, index(b, self.range.start)),
            arith::minsi(b, end, index(b, self.range.end)),
        );
        let from = |start| {
            move |b: Builder<'c>, number| {
                b.resize_signed(arith::addi(b, start, times(b, number, step)), op.step().ty())
            }
        };
        let (copied, loaded): (Vec<_>, Vec<_>) =
            fetches.iter().partition(|it| site.has_async_copies && it.is_better_copied());
        for load in copied.iter().filter_map(|fetch| fetch.operand.value.defining_op()) {
            remark(load, "copied this load's tile asynchronously");
        }
        let load = |b, start, row| {
            copied.iter().for_each(|fetch| fetch.copy(b, &from(start), row));
            (!copied.is_empty()).then(|| kernel::AsyncCommitOp::build(b));
            Vec::from_iter(loaded.iter().flat_map(|fetch| fetch.start(b, &from(start))))
        };
        let wait_for_all = |b| {
            (!copied.is_empty()).then(|| kernel::AsyncWaitOp::build(b));
            kernel::BarrierOp::build(b);
        };
        let initial = [op.init_args(), load(b, first, index(b, 0))].concat();

        let chunks = for_loop(b, [first, end, index(b, depth * step)], &initial, |b, start, carried| {
            let (state, held) = carried.split_at(count);
            let number = arith::divui(b, arith::subi(b, start, first), index(b, depth * step));
            let (row, mut values) =
                (times(b, arith::andi(b, number, index(b, 1)), depth), held.iter().copied());
            loaded.iter().for_each(|fetch| fetch.finish(b, &from(start), row, &mut values));
            wait_for_all(b);
            let next = plus(b, start, depth * step);
            let has_next = arith::cmpi(b, CmpIPredicate::Slt, next, end);
            let held = branch(b, has_next, |b, has_next| {
                if has_next { load(b, next, arith::subi(b, index(b, depth), row)) } else { held.to_vec() }
            });

            self.read_from(fetches);
            let has_started = arith::cmpi(b, CmpIPredicate::Sle, last_start, start);
            let is_whole = arith::andi(
                b,
                has_started,
                arith::cmpi(b, CmpIPredicate::Slt, plus(b, next, -step), first_end),
            );
            let state = branch(b, is_whole, |b, is_whole| {
                let left = || arith::divui(b, plus(b, arith::subi(b, end, start), step - 1), index(b, step));
                let trips = if is_whole { index(b, depth) } else { arith::minsi(b, left(), index(b, depth)) };
                let iterations = for_loop(b, [index(b, 0), trips, index(b, 1)], state, |b, number, state| {
                    self.build_iteration(
                        b,
                        from(start)(b, number),
                        arith::addi(b, row, number),
                        state,
                        self.is_ragged && !is_whole,
                    )
                });
                let unrolling = if is_whole { self.unrolling(&site.placement.plan, depth) } else { 1 };
                iterations.set_attribute(LOOP_HINTS, Attr::unrolling(*b, unrolling as u32));
                iterations.results().collect()
            });
            state.results().chain(held.results()).collect()
        });
        chunks.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
        wait_for_all(b);
        chunks.results().take(count).collect()
    }

    /// Makes the loop's body take its operands from a row of the tiles, which becomes its last argument.
    fn read_from(&self, fetches: &[Fetch<'_, 'c>]) {
        let block = body(self.candidate.op.region());
        let b = Builder::before(block.first().expect("it has a terminator"));
        let row = block.insert_argument(block.arguments().len(), b.index(), b.location);
        fetches.iter().for_each(|fetch| fetch.operand.value.replace_uses(fetch.read(b, row)));
        self.loads.iter().copied().filter_map(Access::of).for_each(|load| clamp(&load));
    }

    fn build_iteration(
        &self,
        b: Builder<'c>,
        counter: Value<'c>,
        row: Value<'c>,
        state: &[Value<'c>],
        is_masked: bool,
    ) -> Vec<Value<'c>> {
        let op = self.candidate.op;
        let next = copy(b, body(op.region()), &[&[counter], state, &[row]].concat(), &mut Mapping::default());
        if !is_masked {
            return next;
        }
        let has_started = arith::cmpi(b, CmpIPredicate::Sle, op.lower_bound(), counter);
        let is_own =
            arith::andi(b, has_started, arith::cmpi(b, CmpIPredicate::Slt, counter, op.upper_bound()));
        next.into_iter().zip(state).map(|(new, old)| arith::select(b, is_own, new, *old)).collect()
    }
}
