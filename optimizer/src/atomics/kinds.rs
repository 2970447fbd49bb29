//! The algebra of each kind of atomic update.

use kopt_dialects::ir::{Builder, Type, Value};
use kopt_dialects::ops::kernel::{AtomicKind, ReduceKind};
use kopt_program::edit::atomic;

pub fn can_combine(kind: AtomicKind, ty: Type) -> bool {
    let is_float_difference = kind == AtomicKind::Sub && ty.as_float().is_some();
    !matches!(kind, AtomicKind::Exch | AtomicKind::Inc | AtomicKind::Dec)
        && ty.bits() >= Some(32)
        && !is_float_difference
}

pub fn identity<'c>(b: Builder<'c>, kind: AtomicKind, ty: Type<'c>) -> Value<'c> {
    use AtomicKind::*;
    let least = i64::MIN >> (64 - 8 * ty.size_in_memory());
    match kind {
        Add if ty.as_float().is_some() => b.float_constant(ty, -0.0),
        Max => b.float_constant(ty, f64::NEG_INFINITY),
        Min => b.float_constant(ty, f64::INFINITY),
        Nanmax | Nanmin => b.float_constant(ty, f64::NAN),
        And | Umin => b.constant(ty, -1),
        Smax => b.constant(ty, least),
        Smin => b.constant(ty, !least),
        _ => b.constant(ty, 0),
    }
}

/// Two updates as one. What is to be subtracted is added up.
pub fn combine<'c>(b: Builder<'c>, kind: AtomicKind, first: Value<'c>, second: Value<'c>) -> Value<'c> {
    atomic::combine(b, if kind == AtomicKind::Sub { AtomicKind::Add } else { kind }, first, second)
}

/// A combined `max` or `min` is never a NaN, so the kinds that skip one serve.
pub fn reduction(kind: AtomicKind) -> ReduceKind {
    match kind {
        AtomicKind::Max => ReduceKind::Nanmax,
        AtomicKind::Min => ReduceKind::Nanmin,
        _ => ReduceKind::ALL
            .iter()
            .copied()
            .find(|same| AtomicKind::from(*same) == kind)
            .unwrap_or(ReduceKind::Add),
    }
}
