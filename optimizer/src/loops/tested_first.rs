//! Loops whose test comes before the body.
//!
//! ```text
//! i = a; while i < n: { …; i += s }    →    for i in range(a, n, s): …
//! ```
//!
//! It knows two shapes: the test in the first region and the body in the second, as a frontend writes a loop; and the
//! body under an `scf.if` on the test, as lifting branches leaves one. The test must be pure, since it now runs once
//! more after the loop to give the results, and the counter must be unable to wrap.

use kopt_analysis::accesses::is_pure;
use kopt_analysis::integers::{Inequality, Integers, LinearExpr, width};
use kopt_dialects::ir::{Block, Builder, Mapping, Op, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::{body, copy, for_loop, mapped, statements, terminator};
use kopt_program::facts::Known;

use super::test::{Test, is_whole_steps};
use super::{MAY_BE_NEGATIVE, MAY_MISS_BOUND, MAY_NOT_RISE, MAY_WRAP, Refusals, remark_counted};
use crate::Kernel;
use crate::invariants::{hoist, is_invariant};
use crate::linear_sum::LinearSum;

/// Returns whether there were any.
pub fn rewrite_outermost<'c>(kernel: &Kernel<'c>, refusals: &mut Refusals<'c>) -> bool {
    let loops = kernel.all();
    if loops.is_empty() {
        return false;
    }
    let integers = kernel.integers();
    let mut counted = Vec::new();
    for op in loops {
        match Counted::of(&integers, op) {
            Some(Ok(found)) => counted.push(found),
            Some(Err(why)) => _ = refusals.insert(*op, why),
            None => {}
        }
    }
    counted.dedup_by(|inner, outer| outer.op.is_ancestor_of(*inner.op));
    let bounds = Vec::from_iter(counted.iter().map(|counted| counted.bounds(&integers)));
    counted.iter().for_each(|counted| remark_counted(*counted.op));
    // A loop may pass on a result of an earlier one, so the later goes first.
    counted.iter().zip(bounds).rev().for_each(|(counted, bounds)| counted.rewrite(bounds));
    !counted.is_empty()
}

struct Counted<'c> {
    op: scf::WhileOp<'c>,
    /// The `scf.if` that holds the body, and whether that is its first arm.
    guard: Option<(scf::IfOp<'c>, bool)>,
    /// Which carried value is the counter.
    position: usize,
    test: Inequality<'c>,
    step: LinearExpr,
}

impl<'c> Counted<'c> {
    /// `None` for a loop of another shape, or without a counter.
    fn of(integers: &Integers<'_, 'c>, op: scf::WhileOp<'c>) -> Option<Result<Self, &'static str>> {
        let (before, after) = (body(op.before()), body(op.after()));
        let end = terminator(before).cast::<scf::ConditionOp>()?;
        let Test { condition, goes_on, holds: test, is_equality } = Test::of(op)?;
        let guard =
            before.ops().filter_map(Op::cast::<scf::IfOp>).find(|guard| guard.condition() == condition);
        let is_idle = |arm: Option<Block>| arm.is_none_or(|arm| statements(arm).into_iter().all(is_pure));
        let only_tests = |inner: Op<'c>| match guard {
            Some(guard) if *guard == inner => is_idle(guard.region(usize::from(goes_on)).entry()),
            _ => is_pure(inner),
        };
        statements(before).into_iter().all(only_tests).then_some(())?;

        let atom = integers.form(test.lower).as_atom()?;
        let position = before.arguments().iter().position(|argument| *argument == integers.value(atom))?;
        let (counter, bits) = (before.arguments()[position], width(before.arguments()[position].ty())?);

        // Follows the next value of the counter back to where it is computed.
        let from_before = |value: Value<'c>| {
            after.arguments().iter().position(|argument| *argument == value).map(|index| end.args()[index])
        };
        let from_guard = |value: Value<'c>| {
            let index = guard?.results().position(|result| result == value)?;
            Some(terminator(body(guard?.region(usize::from(!goes_on)))).operand(index))
        };
        let next = terminator(after).operand(position);
        let next = from_before(next).map_or(next, |passed| from_guard(passed).unwrap_or(passed));
        let names = after
            .arguments()
            .into_iter()
            .filter(|argument| from_before(*argument) == Some(counter))
            .chain([counter]);
        let is_fixed = |step: &LinearExpr| step.atoms().all(|atom| is_invariant(integers.value(atom), *op));
        // Under `!=` nothing bounds the counter, so the analysis takes a narrow sum to wrap.
        let increment = next.defined_by::<arith::AddIOp>().filter(|_| is_equality);
        let sum = increment
            .map_or(integers.form(next).clone(), |op| integers.form(op.lhs()) + integers.form(op.rhs()));
        let step = names.map(|name| &sum - integers.form(name)).find(is_fixed)?;

        let (first, bound, stride) =
            (integers.known(op.inits()[position]), integers.known(test.upper), integers.known_of(&step));
        let last = Known::spanning(bound.ends().0, bound.ends().1 + i128::from(test.slack) + stride.ends().1);
        let is_ordered = test.is_signed || first.is_natural() && bound.is_natural();
        let meets_bound = || {
            increment.is_some_and(|op| op.promises_no_signed_wrap())
                || integers
                    .difference(test.upper, op.inits()[position])
                    .is_some_and(|it| is_whole_steps(it, stride))
        };
        Some(if stride.min <= 0 {
            // A loop that counts down is of another shape.
            (stride.max > 0).then_some(Err(MAY_NOT_RISE))?
        } else if !is_ordered {
            Err(MAY_BE_NEGATIVE)
        } else if !last.is_some_and(|last| last.is_within(Known::of_width(bits))) {
            Err(MAY_WRAP)
        } else if is_equality && !meets_bound() {
            Err(MAY_MISS_BOUND)
        } else {
            Ok(Self { op, guard: guard.map(|guard| (guard, goes_on)), position, test, step })
        })
    }

    fn bounds(&self, integers: &Integers<'_, 'c>) -> [Value<'c>; 3] {
        let (b, first) = (Builder::before(*self.op), self.op.inits()[self.position]);
        self.step.atoms().for_each(|atom| _ = hoist(integers.value(atom), *self.op));
        let bound = b.resize_signed(hoist(self.test.upper, *self.op), first.ty());
        let end = arith::addi(b, bound, b.constant(first.ty(), self.test.slack + 1));
        let step = LinearSum::of(integers, &self.step).build(b);
        [first, end, b.resize_signed(step, first.ty())]
    }

    fn rewrite(&self, bounds: [Value<'c>; 3]) {
        let b = Builder::before(*self.op);
        let new = for_loop(b, bounds, &self.op.inits(), |b, counter, carried| {
            let mut state = carried.to_vec();
            state[self.position] = counter;
            copy(b, body(self.op.after()), &self.first_region(b, &state, true), &mut Mapping::default())
        });
        self.op.replace(&self.first_region(b, &Vec::from_iter(new.results()), false));
    }

    /// Copies the first region for an iteration that goes on, or for the last, and returns what it passes.
    fn first_region(&self, b: Builder<'c>, state: &[Value<'c>], goes_on: bool) -> Vec<Value<'c>> {
        let block = body(self.op.before());
        let mut mapping = Mapping::from_iter(block.arguments().into_iter().zip(state.iter().copied()));
        for op in statements(block) {
            match self.guard.filter(|(guard, _)| **guard == op) {
                Some((_, is_first)) => {
                    let arm = op.region(usize::from(is_first != goes_on)).entry();
                    let results = arm.map(|arm| copy(b, arm, &[], &mut mapping)).unwrap_or_default();
                    mapping.extend(op.results().zip(results));
                }
                None => drop(b.clone_op(op, &mut mapping)),
            }
        }
        terminator(block).operands().skip(1).map(|value| mapped(&mapping, value)).collect()
    }
}
