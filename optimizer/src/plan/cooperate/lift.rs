//! Moves an op out of the branches around it, so that all of a block's threads come to it. This is if-distribution.
//!
//! ```text
//! if i < n:                       first = c[i] if i < n else 0
//!     first = c[i]          →     total = loop(first)
//!     total = loop(first)         if i < n:
//!     c[i] = total                    c[i] = total
//! ```
//!
//! The loops around the op move out as well, and their bodies get the guard instead. The op must be safe to run, with
//! any operands, in the threads that used to skip it.

use kopt_analysis::accesses::is_speculatable;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::{body, branch, inputs, is_number, statements, terminator, zero};

/// The branches and loops around an op within `top`, from the inside out, unless it cannot be lifted out of them.
pub fn path<'c>(op: Op<'c>, top: Op<'c>) -> Option<Vec<Op<'c>>> {
    let path = Vec::from_iter(op.ancestors().take_while(|outer| *outer != top));
    let ops = Vec::from_iter(path.iter().chain([&top]).flat_map(|outer| outer.children()));
    let can_pass = ops.into_iter().flat_map(Op::results).all(|value| is_number(value.ty()));
    (can_pass && !path.iter().any(|outer| outer.is::<scf::WhileOp>())).then_some(path)
}

/// Returns whether this thread came to the op before.
pub fn lift<'c>(op: Op<'c>, top: Op<'c>) -> Value<'c> {
    let loops =
        Vec::from_iter(op.ancestors().take_while(|outer| *outer != top).filter_map(Op::cast::<scf::ForOp>));
    for outer in loops.into_iter().rev() {
        if let Some(guard) = out_of_branches(*outer) {
            guard_body(outer, guard);
        }
    }
    out_of_branches(op).unwrap_or_else(|| Builder::before(op).bool(true))
}

fn out_of_branches(op: Op<'_>) -> Option<Value<'_>> {
    let mut guard = None;
    while let Some(outer) = op.parent().and_then(Op::cast::<scf::IfOp>) {
        let (b, block) = (Builder::before(*outer), op.block());
        let holds = if Some(block) == outer.then_region().entry() {
            outer.condition()
        } else {
            b.not(outer.condition())
        };
        let mut held = Vec::new();
        for earlier in Vec::from_iter(block.ops().take_while(|earlier| *earlier != op)) {
            let is_free = inputs(earlier).all(|value| value.block() != block);
            if is_free && is_speculatable(earlier) {
                b.take(earlier);
            } else if is_free && held.is_empty() && is_one_armed(earlier) {
                move_with_guard(b, holds, earlier);
            } else {
                held.push(earlier);
            }
        }
        // The inner guard has a user, so that it is passed on like any other value.
        let both = guard.map(|inner| arith::select(Builder::before(op), holds, inner, b.bool(false)));
        under_guard(b, holds, &held);
        both.and_then(Value::defining_op).into_iter().chain([op]).for_each(|moved| b.take(moved));
        guard = both.or(Some(holds));

        // Two guards in one need only one fast path.
        if let [only] = statements(block)[..]
            && [only, *outer].iter().all(|op| is_one_armed(*op) && op.results().next().is_none())
        {
            move_with_guard(b, holds, only);
            outer.erase();
        }
    }
    guard
}

/// Moves statements into a branch of their own. Where it is not taken, what they compute is 0.
pub fn under_guard<'c>(b: Builder<'c>, condition: Value<'c>, ops: &[Op<'c>]) {
    if ops.is_empty() {
        return;
    }
    let values = Vec::from_iter(ops.iter().flat_map(|op| op.results()));
    let guard = branch(b, condition, |b, holds| match holds {
        true => {
            ops.iter().for_each(|op| b.take(*op));
            values.clone()
        }
        false => values.iter().map(|value| zero(b, value.ty())).collect(),
    });
    for (value, result) in values.iter().zip(guard.results()) {
        let outside = Vec::from_iter(value.uses().filter(|operand| !guard.is_ancestor_of(operand.owner())));
        outside.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), result));
    }
}

fn guard_body<'c>(op: scf::ForOp<'c>, guard: Value<'c>) {
    let block = body(op.region());
    let (work, end) = (statements(block), terminator(block));
    let guarded = branch(Builder::before(end), guard, |b, holds| match holds {
        true => {
            work.iter().for_each(|op| b.take(*op));
            end.operands().collect()
        }
        false => block.arguments().split_off(1),
    });
    end.set_operands(&Vec::from_iter(guarded.results()));
}

fn is_one_armed(op: Op) -> bool {
    op.is::<scf::IfOp>()
        && op.region(1).entry().is_none_or(|arm| statements(arm).into_iter().all(is_speculatable))
}

fn move_with_guard<'c>(b: Builder<'c>, holds: Value<'c>, op: Op<'c>) {
    // The inner condition may be poison where the outer does not hold, so this is no `and`.
    op.set_operand(0, arith::select(b, holds, op.operand(0), b.bool(false)));
    b.take(op);
}
