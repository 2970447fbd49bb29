//! What an atomic update computes, as plain arithmetic.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::arith::{self, CmpFPredicate};
use kopt_dialects::ops::kernel::AtomicKind;

/// What a cell that holds `old` becomes, under a kind of update whose order does not matter.
pub fn combine<'c>(b: Builder<'c>, kind: AtomicKind, old: Value<'c>, value: Value<'c>) -> Value<'c> {
    use AtomicKind::*;
    match kind {
        Add if old.ty().as_float().is_some() => arith::addf(b, old, value),
        Add => arith::addi(b, old, value),
        And => arith::andi(b, old, value),
        Or => arith::ori(b, old, value),
        Xor => arith::xori(b, old, value),
        Smax => arith::maxsi(b, old, value),
        Smin => arith::minsi(b, old, value),
        Umax => arith::maxui(b, old, value),
        Umin => arith::minui(b, old, value),
        Max | Min | Nanmax | Nanmin => arith::select(b, replaces(b, kind, old, value), value, old),
        Sub | Exch | Inc | Dec => unreachable!("the operands of {kind} do not commute"),
    }
}

/// Whether `value` takes the place of `old`, under one of the four kinds of float extremum.
pub fn replaces<'c>(b: Builder<'c>, kind: AtomicKind, old: Value<'c>, value: Value<'c>) -> Value<'c> {
    let compare = |predicate| arith::cmpf(b, predicate, old, value);
    let is_number = || arith::cmpf(b, CmpFPredicate::Ord, value, value);
    match kind {
        AtomicKind::Max => compare(CmpFPredicate::Olt),
        AtomicKind::Min => compare(CmpFPredicate::Ogt),
        AtomicKind::Nanmax => arith::andi(b, compare(CmpFPredicate::Ult), is_number()),
        AtomicKind::Nanmin => arith::andi(b, compare(CmpFPredicate::Ugt), is_number()),
        _ => unreachable!("{kind} is no float extremum"),
    }
}
