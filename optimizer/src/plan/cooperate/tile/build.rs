//! Builds a tiled loop: the loop over chunks, which fills the tiles, and the loop that reads them.

use kopt_analysis::accesses::Access;
use kopt_dialects::ir::{Attr, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, copy, for_loop, index, plus, times};

use super::Tiled;
use crate::plan::cooperate::Site;
use crate::plan::cooperate::bounds::End;
use crate::plan::cooperate::nest_analysis::Candidate;
use crate::plan::cooperate::operand::Fetch;
use crate::plan::cooperate::recipes::clamp;
use crate::remark;

impl<'c> Tiled<'c> {
    /// Returns the op that takes the loop's place.
    pub(super) fn build(&self, site: &mut Site<'_, 'c>, depth: i64) -> Op<'c> {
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
