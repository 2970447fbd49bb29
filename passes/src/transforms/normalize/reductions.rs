//! The reductions, scans and contractions of vectors, which upstream's lowering to LLVM leaves to patterns of a
//! frontend's choice.

use kopt_dialects::ir::{Builder, Op, Type, TypeKind, Value};
use kopt_dialects::ops::arith;
use kopt_dialects::ops::vector::{self, Any, CombiningKind};

pub fn lower(program: Op) {
    let is_compound = |op: &Op| {
        matches!(Any::of(*op), Some(Any::MultiDimReduction(_) | Any::Scan(_) | Any::Contraction(_)))
    };
    if program.contains_dialect("vector") {
        program.all().into_iter().for_each(unmask);
        program.all().into_iter().for_each(extend_factors);
        Op::lower_vector_reductions(&Vec::from_iter(program.descendants().into_iter().filter(is_compound)));
        // A masked contraction may have become masked reductions.
        program.all().into_iter().for_each(unmask);
    }
}

/// Most of upstream's patterns take only factors of the sum's own type.
fn extend_factors(op: vector::ContractionOp) {
    let outer = op.parent().filter(|parent| parent.is::<vector::MaskOp>());
    let (b, sum) = (Builder::before(outer.unwrap_or(*op)), op.result().ty().scalar());
    for (position, factor) in Op::operands(*op).enumerate().take(2) {
        let (own, wide) = (factor.ty().scalar(), factor.ty().with_scalar(sum));
        match [own, sum].map(|ty| matches!(ty.kind(), TypeKind::Integer(_))) {
            _ if own.bits().zip(sum.bits()).is_none_or(|(own, sum)| own >= sum) => {}
            [true, true] => op.set_operand(position, arith::extsi(b, wide, factor)),
            [false, false] => op.set_operand(position, arith::extf(b, wide, factor)),
            _ => {}
        }
    }
}

/// A masked reduction would become an intrinsic that libNVVM lacks. Its absent lanes get the identity instead.
fn unmask(op: vector::MaskOp) {
    let Some(inner) = op.children().first().copied() else { return };
    let kind = match Any::of(inner) {
        Some(Any::Reduction(inner)) => inner.kind(),
        Some(Any::MultiDimReduction(inner)) => inner.kind(),
        _ => return,
    };
    let (b, lanes) = (Builder::before(*op), inner.operand(0));
    let Some(identity) = identity(b, kind, lanes.ty()) else { return };
    inner.set_operand(0, arith::select(b, op.mask(), lanes, identity));
    b.take(inner);
    op.replace(&[inner.result()]);
}

fn identity<'c>(b: Builder<'c>, kind: CombiningKind, ty: Type<'c>) -> Option<Value<'c>> {
    use CombiningKind::*;
    let least = i64::MIN >> 64u64.checked_sub(ty.scalar().bits().filter(|&bits| bits > 0)?)?;
    Some(match (kind, ty.scalar().as_float().is_some()) {
        (Add, true) => b.float_constant(ty, -0.0),
        (Mul, true) => b.float_constant(ty, 1.0),
        (Minnumf | Maxnumf, _) => b.float_constant(ty, f64::NAN),
        (Minimumf, _) => b.float_constant(ty, f64::INFINITY),
        (Maximumf, _) => b.float_constant(ty, f64::NEG_INFINITY),
        (Add | Or | Xor | Maxui, _) => b.constant(ty, 0),
        (Mul, _) => b.constant(ty, 1),
        (And | Minui, _) => b.constant(ty, -1),
        (Maxsi, _) => b.constant(ty, least),
        (Minsi, _) => b.constant(ty, !least),
    })
}
