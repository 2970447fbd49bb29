//! Values that are the same throughout a loop or a block, and moving their computation out of it.

use kopt_analysis::accesses::is_speculatable;
use kopt_dialects::ir::{Block, Builder, Op, Value};
use kopt_program::edit::is_defined_in;

/// Whether `value` could be computed before `op`, which it is defined in or before.
pub fn is_invariant<'c>(value: Value<'c>, op: Op<'c>) -> bool {
    follows_from_outside(value, &|value| is_defined_in(value, op), &mut 256)
}

/// The same, for the start of a block.
pub fn is_invariant_in<'c>(value: Value<'c>, block: Block<'c>) -> bool {
    let is_inside = |value: Value<'c>| {
        let holder = value.block().parent();
        let mut around = value.defining_op().into_iter().chain([holder]).chain(holder.ancestors());
        around.any(|op| op.parent().is_some() && op.block() == block)
    };
    follows_from_outside(value, &is_inside, &mut 256)
}

fn follows_from_outside<'c>(
    value: Value<'c>,
    is_inside: &dyn Fn(Value<'c>) -> bool,
    budget: &mut usize,
) -> bool {
    *budget = budget.saturating_sub(1);
    let is_movable = |inner: Op<'c>| {
        *budget > 0
            && is_speculatable(inner)
            && inner.operands().all(|operand| follows_from_outside(operand, is_inside, budget))
    };
    !is_inside(value) || value.defining_op().is_some_and(is_movable)
}

/// Moves the computation of an [invariant](is_invariant) value to before `op`.
pub fn hoist<'c>(value: Value<'c>, op: Op<'c>) -> Value<'c> {
    if let Some(inner) = value.defining_op().filter(|_| is_defined_in(value, op)) {
        inner.operands().for_each(|operand| _ = hoist(operand, op));
        Builder::before(op).take(inner);
    }
    value
}
