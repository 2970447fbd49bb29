//! Arithmetic with which correct kernels make a thread's position the same across a warp or a block.
//!
//! ```text
//! thread / 32      thread < 64      thread - thread % 32      // each is usually the same across a warp
//! ```
//!
//! Each depends on the shape of the block, so it proves nothing. It only suppresses a warning.

use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::arith::{Any as Arith, CmpIPredicate};
use kopt_dialects::ops::{gpu, index, kernel};

use super::Uniformity::{self, Grid, Thread, Warp};

const WARP: i64 = 32;

/// The most divergence that the operands of a pure op are evidence of, in its result.
pub(super) fn bound(op: Op) -> Uniformity {
    match Arith::of(op) {
        Some(
            Arith::DivUI(_)
            | Arith::DivSI(_)
            | Arith::FloorDivSI(_)
            | Arith::CeilDivUI(_)
            | Arith::CeilDivSI(_),
        ) => quotient(op.operand(0), number(op.operand(1))),
        Some(Arith::ShRUI(_) | Arith::ShRSI(_)) => {
            quotient(op.operand(0), number(op.operand(1)).map(|bits| 1 << bits.clamp(0, 32)))
        }
        Some(Arith::AndI(_)) if op.operands().any(whole_warps) => Warp,
        Some(Arith::SubI(op)) => difference(op.lhs(), op.rhs()),
        Some(Arith::CmpI(op)) => comparison(op.predicate(), op.lhs(), op.rhs()),
        Some(_) => Thread,
        // These may be any of the above.
        None if op.dialect() == "affine" => Warp,
        None if op.dialect() == "index" && op.operand_count() == 2 => {
            use index::Any::{CeilDivS, CeilDivU, DivS, DivU, FloorDivS, ShrS, ShrU};
            let divides = matches!(
                index::Any::of(op),
                Some(DivS(_) | DivU(_) | FloorDivS(_) | CeilDivS(_) | CeilDivU(_) | ShrS(_) | ShrU(_))
            );
            if divides || op.operands().any(whole_warps) { Warp } else { Thread }
        }
        None => Thread,
    }
}

/// `thread / 32` numbers the warps, and `global / 256` or `global / block_dim` may number the blocks.
fn quotient(dividend: Value, divisor: Option<i64>) -> Uniformity {
    match divisor {
        Some(divisor) if divisor % WARP != 0 => Thread,
        Some(divisor) if divisor == WARP || is_thread_id(dividend) => Warp,
        _ => Grid,
    }
}

/// `thread - thread % 32` is the first thread of the warp, and `global - thread` that of the block.
fn difference(whole: Value, part: Value) -> Uniformity {
    let Some(part) = uncast(part).defining_op().filter(|_| number(whole).is_none()) else { return Thread };
    match Arith::of(part) {
        Some(Arith::RemUI(_) | Arith::RemSI(_)) => quotient(whole, number(part.operand(1))),
        Some(Arith::AndI(_)) => quotient(whole, number(part.operand(1)).map(|mask| mask.wrapping_add(1))),
        _ if part.is::<kernel::LaneIdOp>() || part.is::<gpu::LaneIdOp>() => Warp,
        _ if is_global_id(whole) && part.results().any(is_thread_id) => Grid,
        _ => Thread,
    }
}

/// `thread < 32` and `thread <= 63` cut a block between its warps.
fn comparison(predicate: CmpIPredicate, lhs: Value, rhs: Value) -> Uniformity {
    use CmpIPredicate::*;
    let (below, from) = match predicate {
        Eq | Ne => return Thread,
        Slt | Ult | Sge | Uge => (lhs, rhs),
        Sle | Ule | Sgt | Ugt => (rhs, lhs),
    };
    // Now the test is `below < from`, or its negation.
    if number(from) == Some(0) && (is_thread_id(below) || is_global_id(below)) {
        // A floor division tests the sign, and no position is negative.
        return Grid;
    }
    let ends_warp = number(below).is_some_and(|last| last.rem_euclid(WARP) == WARP - 1);
    if whole_warps(from) || ends_warp { Warp } else { Thread }
}

/// Whether the value is a positive or negative multiple of 32.
fn whole_warps(value: Value) -> bool {
    let is_multiple = |value| number(value).is_some_and(|number| number != 0 && number % WARP == 0);
    match uncast(value).defining_op().and_then(Arith::of) {
        Some(Arith::MulI(op)) => op.operands().any(is_multiple),
        Some(Arith::ShLI(op)) => number(op.rhs()).is_some_and(|bits| bits >= WARP.ilog2().into()),
        _ => is_multiple(value),
    }
}

fn number(value: Value) -> Option<i64> {
    let op = uncast(value).defining_op()?;
    match op.is::<kernel::WarpSizeOp>() {
        true => Some(WARP),
        false if matches!(op.dialect(), "arith" | "index") => op.attribute("value")?.as_i64(),
        false => None,
    }
}

fn is_thread_id(value: Value) -> bool {
    uncast(value).defining_op().is_some_and(|op| op.is::<kernel::ThreadIdOp>() || op.is::<gpu::ThreadIdOp>())
}

fn is_global_id(value: Value) -> bool {
    uncast(value).defining_op().is_some_and(|op| op.is::<kernel::GlobalIdOp>() || op.is::<gpu::GlobalIdOp>())
}

/// The integer that a value is a cast of. Frontends put no more than a few casts in a row.
fn uncast(value: Value) -> Value {
    let source = |value: &Value<'_>| {
        use Arith::{ExtSI, ExtUI, IndexCast, IndexCastUI, TruncI};
        let op = value.defining_op().and_then(Arith::of);
        matches!(op, Some(IndexCast(_) | IndexCastUI(_) | ExtSI(_) | ExtUI(_) | TruncI(_)))
    };
    (0..4).fold(value, |value, _| {
        value.defining_op().filter(|_| source(&value)).map_or(value, |op| op.operand(0))
    })
}
