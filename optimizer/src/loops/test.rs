//! The comparison that keeps a loop going.

use kopt_analysis::integers::{Inequality, parts, width};
use kopt_dialects::ir::Value;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_program::edit::{body, terminator};
use kopt_program::facts::Known;

use crate::invariants::is_invariant;

pub struct Test<'c> {
    /// The comparison's result, and the one for which the loop goes on.
    pub condition: Value<'c>,
    pub goes_on: bool,
    /// What then holds. Its upper side is the same in every iteration.
    pub holds: Inequality<'c>,
    /// Whether the test is `!=`, for which `<` stands. That is right only if the counter meets its bound.
    pub is_equality: bool,
}

impl<'c> Test<'c> {
    pub fn of(op: scf::WhileOp<'c>) -> Option<Self> {
        let whole = terminator(body(op.before())).cast::<scf::ConditionOp>()?.condition();
        let (condition, goes_on) = match parts(whole, true).as_deref() {
            Some(&[negated]) => negated,
            _ => (whole, true),
        };
        let compare = condition.defined_by::<arith::CmpIOp>()?;
        let is_equality = compare.predicate() == if goes_on { CmpIPredicate::Ne } else { CmpIPredicate::Eq };
        let holds = Inequality::of(compare, goes_on).or_else(|| {
            let (x, y) = (compare.lhs(), compare.rhs());
            let (lower, upper) = if is_invariant(y, *op) { (x, y) } else { (y, x) };
            is_equality.then_some(Inequality { lower, upper, slack: -1, is_signed: true })
        })?;
        width(holds.lower.ty()).filter(|_| is_invariant(holds.upper, *op))?;
        Some(Self { condition, goes_on, holds, is_equality })
    }
}

/// Whether steps of that size cover the distance exactly.
pub fn is_whole_steps(distance: Known, step: Known) -> bool {
    distance.is_natural()
        && step.exact().is_some_and(|step| distance.exact().unwrap_or(distance.multiple) % step == 0)
}
