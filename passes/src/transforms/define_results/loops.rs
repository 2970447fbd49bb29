//! Ends an `scf.for` at its bound, even where one more step would wrap the counter.
//!
//! ```text
//! for i = a to b step s { … }    →    if a < b { do { …; more = i < b - s; i += s } while more }
//! ```
//!
//! Upstream's lowering steps first and compares afterwards, so `0 to 127 step 100` over i8 would never end. Comparing
//! first costs the same for each iteration. The step is read as unsigned.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{gpu, scf};
use kopt_program::attributes::NO_WRAP;
use kopt_program::edit::{body, branch, splice};

/// How many ops deep [`largest`] looks.
const DEPTH: usize = 6;

pub fn stop_at_bound(op: scf::ForOp) {
    if !may_wrap(op) {
        return;
    }
    let b = Builder::before(*op);
    let (lower, upper, step) = (op.lower_bound(), op.upper_bound(), op.step());
    let below = if op.unsigned_cmp() { CmpIPredicate::Ult } else { CmpIPredicate::Slt };
    let guard = branch(b, arith::cmpi(b, below, lower, upper), |b, runs| {
        if !runs {
            return op.init_args();
        }
        let repeats = arith::cmpi(b, CmpIPredicate::Ugt, arith::subi(b, upper, lower), step);
        let limit = arith::select(b, repeats, arith::subi(b, upper, step), lower);
        repeat(b, op, |b, counter| arith::cmpi(b, below, counter, limit))
    });
    op.replace(&Vec::from_iter(guard.results()));
}

/// Moves the loop's body into one that runs again while `has_next` holds of the counter. Returns what it carries.
fn repeat<'c>(
    b: Builder<'c>,
    op: scf::ForOp<'c>,
    has_next: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>,
) -> Vec<Value<'c>> {
    let initial = [vec![op.lower_bound()], op.init_args()].concat();
    let types = Value::types(&initial);
    let new = scf::WhileOp::build(b, &types, &initial);
    op.copy_discardable_attributes(*new);
    let [first, second] = [new.before(), new.after()].map(|region| region.add_block(&types, b.location));

    let (inner, state) = (Builder::at_end(first, b.location), first.arguments());
    let old = body(op.region());
    old.arguments().into_iter().zip(&state).for_each(|(from, to)| from.replace_uses(*to));
    let carried = splice(inner, old);
    scf::ConditionOp::build(inner, has_next(inner, state[0]), &[vec![state[0]], carried].concat());
    // Upstream keeps a loop's hints only on a branch back that has no condition, which stepping here makes.
    let (latch, mut next) = (Builder::at_end(second, b.location), second.arguments());
    next[0] = arith::addi(latch, next[0], op.step());
    scf::YieldOp::build(latch, &next);
    Op::results(*new).skip(1).collect()
}

fn may_wrap(op: scf::ForOp) -> bool {
    if op.step().as_constant() == Some(1) || op.attribute(NO_WRAP).is_some() {
        return false;
    }
    let [upper, step] = [op.upper_bound(), op.step()].map(|value| largest(value, DEPTH));
    op.unsigned_cmp() || upper.saturating_add(step) > magnitudes(op.step())
}

/// How many values of an integer's type are not negative.
fn magnitudes(value: Value) -> u128 {
    1 << (value.ty().bits().unwrap_or(64).clamp(1, 128) - 1)
}

/// A bound on a signed integer's magnitude, from how it is made.
fn largest(value: Value, depth: usize) -> u128 {
    use {arith::Any as A, gpu::Any as G};
    let any = magnitudes(value);
    let Some(op) = value.defining_op().filter(|_| depth > 0) else { return any };
    let operand = |index| largest(op.operand(index), depth - 1);
    any.min(match (A::of(op), G::of(op)) {
        (Some(A::Constant(_)), _) => value.as_constant().map_or(any, |number| number.unsigned_abs().into()),
        (Some(A::ExtSI(_) | A::TruncI(_) | A::IndexCast(_)), _) => operand(0),
        (Some(A::ExtUI(_) | A::IndexCastUI(_)), _) => magnitudes(op.operand(0)).saturating_mul(2),
        (Some(A::AddI(_) | A::SubI(_)), _) => operand(0).saturating_add(operand(1)),
        (Some(A::MulI(_)), _) => operand(0).saturating_mul(operand(1)),
        (_, Some(G::ThreadId(_) | G::BlockDim(_))) => 1024,
        (_, Some(G::BlockId(_) | G::GridDim(_))) => i32::MAX as u128,
        _ => any,
    })
}
