//! Builds a staged loop: each thread's part as a helper, and as an owner.

use kopt_analysis::integers::counter;
use kopt_dialects::ir::{Attr, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, ReduceKind};
use kopt_dialects::ops::memref;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, for_loop, index, mapped, plus, terminator, times, zero};

use super::Staged;
use super::layout::Layout;
use super::phases::Phase;
use crate::plan::cooperate::Site;
use crate::plan::cooperate::nest_analysis::Candidate;
use crate::plan::cooperate::operand::Fetch;

/// What a thread needs to do its part of a loop.
struct Worker<'a, 'c> {
    staged: &'a Staged<'c>,
    layout: Layout,
    thread: Value<'c>,
    /// The owner that it helps, its place among that one's helpers, and that one's iterations and context.
    owner: Value<'c>,
    place: Value<'c>,
    trips: Value<'c>,
    context: Mapping<'c>,
    /// The tile of each value that goes to the fold, and that comes from it.
    inward: Vec<(Value<'c>, Value<'c>)>,
    outward: Vec<(Value<'c>, Value<'c>)>,
    fetches: Vec<Fetch<'a, 'c>>,
}

impl<'c> Staged<'c> {
    /// Returns the op that takes the loop's place, and a stand-in for whether this thread came to the loop.
    pub fn build(&self, site: &mut Site<'_, 'c>, axis: usize, layout: Layout) -> (Op<'c>, Value<'c>) {
        let op = self.candidate.op;
        let (b, is_active) = (Builder::before(*op), Builder::before(*op).bool(true));
        let whole = branch(b, b.bool(true), |b, holds| {
            if holds { self.chunks(b, site, axis, layout, is_active) } else { op.init_args() }
        });
        op.replace(&Vec::from_iter(whole.results()));
        site.pool.release();
        (*whole, is_active)
    }

    fn chunks(
        &self,
        b: Builder<'c>,
        site: &mut Site<'_, 'c>,
        axis: usize,
        layout: Layout,
        is_active: Value<'c>,
    ) -> Vec<Value<'c>> {
        let Candidate { op, step, .. } = self.candidate;
        let [lower, upper] =
            [op.lower_bound(), op.upper_bound()].map(|bound| b.resize_signed(bound, b.index()));
        let span = arith::select(
            b,
            is_active,
            arith::maxsi(b, arith::subi(b, upper, lower), index(b, 0)),
            index(b, 0),
        );
        let own_trips = self.bounded(b, arith::divui(b, plus(b, span, step - 1), index(b, step)));
        let (worker, longest) = Worker::new(b, self, site, axis, layout, own_trips);

        // Those that fetch a common operand may not have come to the loop, so they compute its start again.
        let recipes = site.recipes;
        let from = |start| {
            move |b, number| {
                let lower = recipes.evaluate(b, op.lower_bound(), &mut Mapping::default());
                self.counter(b, lower, arith::addi(b, start, number))
            }
        };
        let load = |b, start| {
            let own = worker.load(b, start);
            Vec::from_iter(
                own.into_iter().chain(worker.fetches.iter().flat_map(|fetch| fetch.start(b, &from(start)))),
            )
        };
        let (first, count) = (index(b, 0), op.init_args().len());
        let end = if self.phases.has_fold() { longest } else { worker.trips };
        let initial = [op.init_args(), load(b, first)].concat();
        let chunks = for_loop(b, [first, end, index(b, layout.depth())], &initial, |b, start, carried| {
            let (mut state, mut held) = (carried[..count].to_vec(), carried[count..].iter().copied());
            let mut iterations = worker.prepare(b, start, &mut held);
            worker.fetches.iter().for_each(|fetch| fetch.finish(b, &from(start), first, &mut held));
            let next = load(b, plus(b, start, layout.depth()));
            if self.phases.has_fold() {
                kernel::BarrierOp::build(b);
                state = worker.fold(b, start, own_trips, state);
                kernel::BarrierOp::build(b);
            }
            worker.finish(b, start, &mut iterations);
            [state, next].concat()
        });
        chunks.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
        kernel::BarrierOp::build(b);
        chunks.results().take(count).collect()
    }

    /// The same number of iterations, as an index whose range the analysis can see.
    fn bounded(&self, b: Builder<'c>, trips: Value<'c>) -> Value<'c> {
        let trips = arith::maxsi(b, b.resize_signed(trips, b.index()), index(b, 0));
        arith::minsi(b, trips, index(b, self.trips.max))
    }

    /// The loop's counter in the iteration with this number.
    fn counter(&self, b: Builder<'c>, lower: Value<'c>, number: Value<'c>) -> Value<'c> {
        let counter =
            arith::addi(b, b.resize_signed(lower, b.index()), times(b, number, self.candidate.step));
        b.resize_signed(counter, lower.ty())
    }
}

impl<'a, 'c> Worker<'a, 'c> {
    /// The owners tell their helpers what those cannot work out. Also returns the most iterations that any owner has.
    fn new<'s: 'a>(
        b: Builder<'c>,
        staged: &'a Staged<'c>,
        site: &mut Site<'s, 'c>,
        axis: usize,
        layout: Layout,
        own_trips: Value<'c>,
    ) -> (Self, Value<'c>) {
        let (Site { recipes, placement, pool, .. }, phases) = (site, &staged.phases);
        let (thread, Layout { owners, helpers, .. }) = (placement.thread, layout);
        let digits =
            |base| [arith::remui(b, thread, index(b, base)), arith::divui(b, thread, index(b, base))];
        let ([place_in_row, row], [column, place_in_column]) = (digits(helpers), digits(owners));
        let (owner, place) =
            if staged.is_along_rows { (row, place_in_row) } else { (column, place_in_column) };

        let told =
            [b.resize_signed(own_trips, b.int(32))].into_iter().chain(staged.published.iter().copied());
        let cells = Vec::from_iter(told.map(|value| (value, pool.take(value.ty(), owners))));
        b.if_then(b.compare(thread, CmpIPredicate::Slt, owners), |b| {
            cells.iter().for_each(|(value, array)| _ = memref::StoreOp::build(b, *value, *array, &[thread]));
        });
        kernel::BarrierOp::build(b);
        let longest =
            kernel::warp_reduce(b, ReduceKind::Smax, b.i32(-1), memref::load(b, cells[0].1, &[column]));

        let mut again =
            Mapping::from_iter([(placement.counters[axis], arith::addi(b, placement.starts[axis], owner))]);
        let hear = |value: &Value<'c>| match cells.iter().find(|(told, _)| told == value) {
            Some((_, array)) => (*value, memref::load(b, *array, &[owner])),
            None => (*value, recipes.evaluate(b, *value, &mut again)),
        };
        let context = phases.context.iter().map(hear).collect();
        let mut tile = |value: &Value<'c>| (*value, pool.take(value.ty(), owners * layout.pitch(*value)));
        let [inward, outward] =
            [&phases.inward, &phases.outward].map(|values| values.iter().map(&mut tile).collect());
        let fetch =
            |operand| Fetch::new(operand, staged.candidate.op, recipes, placement, pool, [1, layout.depth()]);
        let (fetches, trips) = (
            phases.common.iter().map(fetch).collect(),
            staged.bounded(b, memref::load(b, cells[0].1, &[owner])),
        );
        (
            Self { staged, layout, thread, owner, place, trips, context, inward, outward, fetches },
            staged.bounded(b, longest),
        )
    }

    fn load(&self, b: Builder<'c>, start: Value<'c>) -> Vec<Value<'c>> {
        let phases = &self.staged.phases;
        let mut iterations = vec![self.context.clone(); self.layout.each as usize];
        self.each(b, start, &mut iterations, &phases.loaded, |b, _, mapping| {
            phases.run(b, Phase::Ahead, mapping)
        });
        iterations.iter().flat_map(|mapping| phases.loaded.iter().map(|value| mapping[value])).collect()
    }

    /// Returns what each of this thread's iterations knows by then.
    fn prepare(
        &self,
        b: Builder<'c>,
        start: Value<'c>,
        held: &mut dyn Iterator<Item = Value<'c>>,
    ) -> Vec<Mapping<'c>> {
        let phases = &self.staged.phases;
        let mut iterations = vec![self.context.clone(); self.layout.each as usize];
        iterations
            .iter_mut()
            .for_each(|mapping| mapping.extend(phases.loaded.iter().copied().zip(&mut *held)));
        self.each(b, start, &mut iterations, &phases.kept, |b, number, mapping| {
            phases.run(b, Phase::Before, mapping);
            self.store(b, &self.inward, self.owner, number, mapping);
        });
        iterations
    }

    fn finish(&self, b: Builder<'c>, start: Value<'c>, iterations: &mut [Mapping<'c>]) {
        self.each(b, start, iterations, &[], |b, number, mapping| {
            self.read(b, &self.outward, self.owner, number, mapping);
            self.staged.phases.run(b, Phase::After, mapping);
        });
    }

    /// Runs `work` for each of this thread's iterations that its owner has, and keeps some of the values that it computes.
    fn each(
        &self,
        b: Builder<'c>,
        start: Value<'c>,
        iterations: &mut [Mapping<'c>],
        kept: &[Value<'c>],
        work: impl Fn(Builder<'c>, Value<'c>, &mut Mapping<'c>),
    ) {
        let (op, Layout { helpers, width, .. }) = (self.staged.candidate.op, self.layout);
        for (piece, adjacent) in (0..).zip(iterations.chunks_mut(width as usize)) {
            let first = times(b, plus(b, self.place, piece * helpers), width);
            let run = |b, (cell, known): (i64, &Mapping<'c>)| {
                let (mut mapping, number) = (known.clone(), plus(b, first, cell));
                mapping.insert(
                    counter(op),
                    self.staged.counter(b, known[&op.lower_bound()], arith::addi(b, start, number)),
                );
                work(b, number, &mut mapping);
                Vec::from_iter(kept.iter().map(|value| mapping[value]))
            };
            let exists = arith::cmpi(b, CmpIPredicate::Slt, arith::addi(b, start, first), self.trips);
            let guard = branch(b, exists, |b, exists| match exists {
                true => (0..).zip(&*adjacent).flat_map(|iteration| run(b, iteration)).collect(),
                false => adjacent.iter().flat_map(|_| kept).map(|value| zero(b, value.ty())).collect(),
            });
            let mut results = guard.results();
            adjacent.iter_mut().for_each(|mapping| mapping.extend(kept.iter().copied().zip(&mut results)));
        }
    }

    /// An owner's part of a chunk, in groups and then one by one. Any other thread has no iterations.
    fn fold(
        &self,
        b: Builder<'c>,
        start: Value<'c>,
        own_trips: Value<'c>,
        state: Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let (staged, group) = (self.staged, self.staged.group(self.layout));
        let left = arith::maxsi(b, arith::subi(b, own_trips, start), index(b, 0));
        let count = arith::minsi(b, left, index(b, self.layout.depth()));
        let whole = times(b, arith::divui(b, count, index(b, group)), group);
        let parts = [(index(b, 0), whole, group), (whole, count, 1)];
        parts.into_iter().take(if staged.trips.multiple % group == 0 { 1 } else { 2 }).fold(
            state,
            |state, (from, to, step)| {
                let iterations = for_loop(b, [from, to, index(b, step)], &state, |b, first, state| {
                    (0..step).fold(state.to_vec(), |state, iteration| {
                        self.fold_one(b, start, plus(b, first, iteration), state)
                    })
                });
                iterations.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
                iterations.results().collect()
            },
        )
    }

    fn fold_one(
        &self,
        b: Builder<'c>,
        start: Value<'c>,
        number: Value<'c>,
        state: Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let Staged { candidate: Candidate { op, .. }, phases, .. } = self.staged;
        let (block, counter) =
            (body(op.region()), self.staged.counter(b, op.lower_bound(), arith::addi(b, start, number)));
        let mut mapping =
            Mapping::from_iter(block.arguments().into_iter().zip([counter].into_iter().chain(state)));
        self.read(b, &self.inward, self.thread, number, &mut mapping);
        mapping.extend(self.fetches.iter().map(|fetch| (fetch.operand.value, fetch.read(b, number))));
        phases.run(b, Phase::Fold, &mut mapping);
        self.store(b, &self.outward, self.thread, number, &mapping);
        terminator(block).operands().map(|value| phases.get(b, value, &mut mapping)).collect()
    }

    fn store(
        &self,
        b: Builder<'c>,
        tiles: &[(Value<'c>, Value<'c>)],
        owner: Value<'c>,
        number: Value<'c>,
        mapping: &Mapping<'c>,
    ) {
        for &(value, tile) in tiles {
            memref::StoreOp::build(b, mapped(mapping, value), tile, &[self.cell(b, value, owner, number)]);
        }
    }

    fn read(
        &self,
        b: Builder<'c>,
        tiles: &[(Value<'c>, Value<'c>)],
        owner: Value<'c>,
        number: Value<'c>,
        mapping: &mut Mapping<'c>,
    ) {
        mapping.extend(
            tiles
                .iter()
                .map(|&(value, tile)| (value, memref::load(b, tile, &[self.cell(b, value, owner, number)]))),
        );
    }

    fn cell(&self, b: Builder<'c>, value: Value<'c>, owner: Value<'c>, number: Value<'c>) -> Value<'c> {
        arith::addi(b, times(b, owner, self.layout.pitch(value)), number)
    }
}
