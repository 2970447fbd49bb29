//! The arithmetic of a trial run. It covers what indices are made of; any other result is unknown.

use kopt_dialects::ir::{Op, Type, TypeKind};
use kopt_dialects::ops::arith::{self, CmpFPredicate, CmpIPredicate};
use kopt_dialects::ops::{gpu, kernel, math};

use super::{Datum, Thread};

impl<'c> Datum<'c> {
    /// The number wrapped to an integer type.
    pub(super) fn integer(ty: Type, number: i64) -> Self {
        match ty.kind() {
            TypeKind::Integer(bits @ 1..=64) => Self::Integer(number << (64 - bits) >> (64 - bits)),
            TypeKind::Index => Self::Integer(number),
            _ => Self::Unknown,
        }
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { None }
    }
}

impl<'c> Thread<'_, 'c> {
    /// The answer to a question about the thread's place in a grid of one block.
    pub(super) fn position(&mut self, op: Op<'c>) -> Option<Datum<'c>> {
        use {gpu::Any as G, kernel::Any as K};
        let mut along = |axis: usize| {
            self.trace.axes[axis] = true;
            self.id[axis]
        };
        Some(Datum::Integer(match (K::of(op), G::of(op)) {
            (Some(K::ThreadId(op)), _) => along(op.axis() as usize),
            (Some(K::GlobalId(op)), _) => along(op.axis() as usize),
            (_, Some(G::ThreadId(op))) => along(op.dimension() as usize),
            (_, Some(G::GlobalId(op))) => along(op.dimension() as usize),
            (Some(K::LaneId(_)), _) | (_, Some(G::LaneId(_))) => (along(0) + self.id[1] * self.block[0]) % 32,
            (Some(K::BlockId(_)), _) | (_, Some(G::BlockId(_))) => 0,
            (Some(K::BlockDim(op)), _) => self.block[op.axis() as usize],
            (Some(K::GridSize(op)), _) => self.block[op.axis() as usize],
            (_, Some(G::BlockDim(op))) => self.block[op.dimension() as usize],
            (Some(K::GridDim(_)), _) | (_, Some(G::GridDim(_))) => 1,
            (Some(K::WarpSize(_)), _) => 32,
            _ => return None,
        }))
    }
}

/// The first result of an `arith` or a `math` op.
pub(super) fn evaluate<'c>(op: Op<'c>, operands: &[Datum<'c>]) -> Option<Datum<'c>> {
    let ty = op.result().ty();
    match arith::Any::of(op) {
        Some(arith::Any::Select(_)) => {
            Some(operands[if operands[0].as_integer()? != 0 { 1 } else { 2 }].clone())
        }
        _ if ty.as_float().is_some() => float(op, operands).map(Datum::Float),
        _ => integer(op, operands).map(|number| Datum::integer(ty, number)),
    }
}

fn integer(op: Op, operands: &[Datum]) -> Option<i64> {
    use arith::Any::*;
    let signed = |index: usize| operands[index].as_integer();
    let unsigned =
        |index: usize| Some(signed(index)? as u64 & u64::MAX >> (64 - op.operand(index).ty().bits()?));
    let count = || u32::try_from(signed(1)?).ok();
    let Some(view) = arith::Any::of(op) else {
        return match math::Any::of(op)? {
            math::Any::IPowI(_) => signed(0)?.checked_pow(count()?),
            math::Any::AbsI(_) => signed(0)?.checked_abs(),
            _ => None,
        };
    };
    Some(match view {
        Constant(_) => op.result().as_constant()?,
        ExtSI(_) | TruncI(_) | IndexCast(_) => signed(0)?,
        ExtUI(_) | IndexCastUI(_) => unsigned(0)? as i64,
        FPToSI(_) | FPToUI(_) => operands[0].as_float()? as i64,
        AddI(_) => signed(0)?.wrapping_add(signed(1)?),
        SubI(_) => signed(0)?.wrapping_sub(signed(1)?),
        MulI(_) => signed(0)?.wrapping_mul(signed(1)?),
        DivSI(_) => signed(0)?.checked_div(signed(1)?)?,
        RemSI(_) => signed(0)?.checked_rem(signed(1)?)?,
        DivUI(_) => unsigned(0)?.checked_div(unsigned(1)?)? as i64,
        RemUI(_) => unsigned(0)?.checked_rem(unsigned(1)?)? as i64,
        FloorDivSI(_) => signed(0)?.div_euclid(signed(1).filter(|&divisor| divisor > 0)?),
        CeilDivSI(_) | CeilDivUI(_) => {
            unsigned(0)?.div_ceil(unsigned(1).filter(|&divisor| divisor > 0)?) as i64
        }
        // One side may decide a test whose other side is unknown.
        AndI(_) if signed(0) == Some(0) || signed(1) == Some(0) => 0,
        OrI(_) if signed(0) == Some(-1) || signed(1) == Some(-1) => -1,
        AndI(_) => signed(0)? & signed(1)?,
        OrI(_) => signed(0)? | signed(1)?,
        XOrI(_) => signed(0)? ^ signed(1)?,
        ShLI(_) => signed(0)?.checked_shl(count()?)?,
        ShRSI(_) => signed(0)?.checked_shr(count()?)?,
        ShRUI(_) => unsigned(0)?.checked_shr(count()?)? as i64,
        MinSI(_) => signed(0)?.min(signed(1)?),
        MaxSI(_) => signed(0)?.max(signed(1)?),
        MinUI(_) => unsigned(0)?.min(unsigned(1)?) as i64,
        MaxUI(_) => unsigned(0)?.max(unsigned(1)?) as i64,
        CmpI(compare) => i64::from(match compare.predicate() {
            CmpIPredicate::Eq => signed(0)? == signed(1)?,
            CmpIPredicate::Ne => signed(0)? != signed(1)?,
            CmpIPredicate::Slt => signed(0)? < signed(1)?,
            CmpIPredicate::Sle => signed(0)? <= signed(1)?,
            CmpIPredicate::Sgt => signed(0)? > signed(1)?,
            CmpIPredicate::Sge => signed(0)? >= signed(1)?,
            CmpIPredicate::Ult => unsigned(0)? < unsigned(1)?,
            CmpIPredicate::Ule => unsigned(0)? <= unsigned(1)?,
            CmpIPredicate::Ugt => unsigned(0)? > unsigned(1)?,
            CmpIPredicate::Uge => unsigned(0)? >= unsigned(1)?,
        }),
        CmpF(compare) => {
            compare_floats(compare.predicate(), operands[0].as_float()?, operands[1].as_float()?)?.into()
        }
        _ => return None,
    })
}

/// Python halves an offset with `int(offset / 2)` as readily as with a shift.
fn float(op: Op, operands: &[Datum]) -> Option<f64> {
    use {arith::Any as A, math::Any as M};
    let x = |index: usize| operands[index].as_float();
    Some(match (A::of(op), M::of(op)) {
        (Some(A::Constant(constant)), _) => constant.value().as_f64()?,
        (Some(A::SIToFP(_) | A::UIToFP(_)), _) => operands[0].as_integer()? as f64,
        (Some(A::ExtF(_) | A::TruncF(_)), _) => x(0)?,
        (Some(A::AddF(_)), _) => x(0)? + x(1)?,
        (Some(A::SubF(_)), _) => x(0)? - x(1)?,
        (Some(A::MulF(_)), _) => x(0)? * x(1)?,
        (Some(A::DivF(_)), _) => x(0)? / x(1)?,
        (_, Some(M::Floor(_))) => x(0)?.floor(),
        (_, Some(M::Ceil(_))) => x(0)?.ceil(),
        (_, Some(M::Log2(_))) => x(0)?.log2(),
        (_, Some(M::PowF(_))) => x(0)?.powf(x(1)?),
        (_, Some(M::FPowI(_))) => x(0)?.powf(operands[1].as_integer()? as f64),
        _ => return None,
    })
}

fn compare_floats(predicate: CmpFPredicate, x: f64, y: f64) -> Option<bool> {
    use CmpFPredicate::*;
    let order = x.partial_cmp(&y)?;
    Some(match predicate {
        Oeq | Ueq => order.is_eq(),
        One | Une => order.is_ne(),
        Olt | Ult => order.is_lt(),
        Ole | Ule => order.is_le(),
        Ogt | Ugt => order.is_gt(),
        Oge | Uge => order.is_ge(),
        _ => return None,
    })
}
