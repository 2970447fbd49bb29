//! Loops whose test comes after the body.
//!
//! ```text
//! i = a; do { …; i += 4 } while (i != n)    →    for i in range(a, n, 4): …
//! i = a; do { …; i += 4 } while (i < n)     →    for i in range(a, max(n, a + 1), 4): …
//! ```
//!
//! The counter must be unable to wrap, and under `!=` must meet its bound. Either the ranges show both, or the addition
//! promises not to overflow.

use kopt_analysis::accesses::is_speculatable;
use kopt_analysis::integers::{Inequality, Integers, width};
use kopt_dialects::ir::{Builder, Mapping, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::{body, copy, for_loop, is_number, statements, terminator, zero};
use kopt_program::facts::Known;

use super::test::{Test, is_whole_steps};
use super::{MAY_BE_NEGATIVE, MAY_MISS_BOUND, MAY_NOT_RISE, MAY_WRAP, Refusals, remark_counted};
use crate::Kernel;
use crate::invariants::{hoist, is_invariant};

/// Returns whether there were any.
pub fn rewrite_outermost<'c>(kernel: &Kernel<'c>, refusals: &mut Refusals<'c>) -> bool {
    let found = Vec::from_iter(kernel.all().into_iter().filter_map(Rotated::of));
    if found.is_empty() {
        return false;
    }
    // The analysis knows a value as it is where it is defined, so this one shows what the loop's guard says.
    let spans = Vec::from_iter(found.iter().map(Rotated::span));
    let integers = kernel.integers();
    let mut counted = Vec::new();
    for (rotated, span) in found.iter().zip(&spans) {
        match rotated.check(&integers, *span) {
            Ok(()) => counted.push(rotated),
            // A loop that counts down is of another shape.
            Err(_) if integers.known(rotated.step).max <= 0 => {}
            Err(why) => _ = refusals.entry(*rotated.op).or_insert(why),
        }
    }
    counted.dedup_by(|inner, outer| outer.op.is_ancestor_of(*inner.op));
    spans.into_iter().filter_map(Value::defining_op).for_each(|span| span.erase());
    counted.iter().for_each(|counted| remark_counted(*counted.op));
    // A loop's bound may be a result of an earlier one, so the later goes first.
    counted.iter().rev().for_each(|counted| counted.rewrite());
    !counted.is_empty()
}

struct Rotated<'c> {
    op: scf::WhileOp<'c>,
    /// Which carried value is the counter.
    position: usize,
    increment: arith::AddIOp<'c>,
    step: Value<'c>,
    /// The loop goes on while this holds, where `lower` is the counter or its next value.
    test: Inequality<'c>,
    is_equality: bool,
}

impl<'c> Rotated<'c> {
    fn of(op: scf::WhileOp<'c>) -> Option<Self> {
        let (before, after) = (body(op.before()), body(op.after()));
        // The second region runs once more than it did.
        statements(after).into_iter().all(is_speculatable).then_some(())?;
        op.results().all(|result| is_number(result.ty())).then_some(())?;
        let end = terminator(before).cast::<scf::ConditionOp>()?;
        let Test { holds: test, is_equality, .. } = Test::of(op)?;

        let pairs = before.arguments().into_iter().zip(terminator(after).operands());
        let (position, increment, step) = pairs.enumerate().find_map(|(position, (counter, next))| {
            let next = end.args()[after.arguments().iter().position(|argument| *argument == next)?];
            let increment =
                next.defined_by::<arith::AddIOp>().filter(|_| [counter, next].contains(&test.lower))?;
            let orders = [[increment.lhs(), increment.rhs()], [increment.rhs(), increment.lhs()]];
            let [_, step] =
                orders.into_iter().find(|[own, step]| *own == counter && is_invariant(*step, *op))?;
            Some((position, increment, step))
        })?;
        Some(Self { op, position, increment, step, test, is_equality })
    }

    fn first(&self) -> Value<'c> {
        self.op.inits()[self.position]
    }

    fn tests_next(&self) -> bool {
        self.test.lower == self.increment.result()
    }

    fn span(&self) -> Value<'c> {
        arith::subi(Builder::before(*self.op), hoist(self.test.upper, *self.op), self.first())
    }

    /// Whether the loop is sure to count up to its bound, or why not.
    fn check(&self, integers: &Integers<'_, 'c>, span: Value<'c>) -> Result<(), &'static str> {
        let [first, bound, step] =
            [self.first(), self.test.upper, self.step].map(|value| integers.known(value));
        let any = Known::of_width(width(span.ty()).expect("it has been tested"));
        let fits = |known: Option<Known>| known.is_some_and(|known| known.is_within(any));
        let past = |known: Known, more: i128| fits(Known::spanning(known.ends().0, known.ends().1 + more));
        let (most, slack) = (step.ends().1, i128::from(self.test.slack));
        let end = slack + 1 + if self.tests_next() { 0 } else { most };

        let cannot_wrap = past(first, most) && past(bound, end - 1 + most);
        let meets_bound = || {
            let span = integers.known(span);
            fits(integers.difference(self.test.upper, self.first()))
                && span.min >= self.tests_next().into()
                && is_whole_steps(span, step)
        };
        // Only the next value of the counter is sure to be used, and so to keep its promise.
        let is_promised = self.tests_next() && self.increment.promises_no_signed_wrap();
        if step.min <= 0 {
            Err(MAY_NOT_RISE)
        } else if !(self.test.is_signed || first.is_natural() && bound.is_natural()) {
            Err(MAY_BE_NEGATIVE)
        } else if !(past(bound, end) && (is_promised || cannot_wrap)) {
            Err(MAY_WRAP)
        } else if !is_promised && self.is_equality && !meets_bound() {
            Err(MAY_MISS_BOUND)
        } else {
            Ok(())
        }
    }

    fn rewrite(&self) {
        let (b, first, step) = (Builder::before(*self.op), self.first(), hoist(self.step, *self.op));
        let plus = |value, number| arith::addi(b, value, b.constant(first.ty(), number));
        let end = plus(self.test.upper, self.test.slack + 1);
        let end = if self.tests_next() { end } else { arith::addi(b, end, step) };
        let end = if self.is_equality { end } else { arith::maxsi(b, end, plus(first, 1)) };

        // Lifting branches passes on whatever is used after the loop, even if it is carried already or does not change.
        let (before, after) = (body(self.op.before()), body(self.op.after()));
        let passed = Vec::from_iter(terminator(before).operands().skip(1));
        for (result, value) in
            self.op.results().zip(&passed).filter(|(_, value)| is_invariant(**value, *self.op))
        {
            result.replace_uses(hoist(*value, *self.op));
        }
        let (mut carried, mut initial) = (Vec::from_iter(terminator(after).operands()), self.op.inits());
        let places = Vec::from_iter(passed.iter().map(|value| {
            let argument =
                after.arguments()[passed.iter().position(|other| other == value).expect("it is there")];
            carried.iter().position(|value| *value == argument).unwrap_or_else(|| {
                carried.push(argument);
                initial.push(zero(b, argument.ty()));
                carried.len() - 1
            })
        }));
        terminator(after).set_operands(&carried);
        let new = for_loop(b, [first, end, step], &initial, |b, counter, carried| {
            let mut state = carried[..before.arguments().len()].to_vec();
            state[self.position] = counter;
            let passed = copy(b, before, &state, &mut Mapping::default());
            copy(b, after, &passed[1..], &mut Mapping::default())
        });
        let results = Vec::from_iter(new.results());
        self.op.replace(&Vec::from_iter(places.into_iter().map(|place| results[place])));
    }
}
