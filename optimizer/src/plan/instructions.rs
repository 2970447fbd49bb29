//! How many instructions each op takes, and on which of a multiprocessor's units.

use kopt_dialects::ir::{Op, TypeKind, Value};
use kopt_dialects::ops::{arith, complex, math};

/// Instructions, by the units that they keep busy.
#[derive(Clone, Copy, Default)]
pub struct Instructions {
    pub all: f64,
    pub integer: f64,
    pub f32: f64,
    pub f64: f64,
    /// Conversions and transcendental functions.
    pub special: f64,
}

impl Instructions {
    pub fn add(&mut self, other: Self, times: f64) {
        self.all += other.all * times;
        self.integer += other.integer * times;
        self.f32 += other.f32 * times;
        self.f64 += other.f64 * times;
        self.special += other.special * times;
    }

    /// So many that work out an address or a condition.
    pub fn integer(count: f64) -> Self {
        Self { all: count, integer: count, ..Self::default() }
    }

    pub fn of(op: Op) -> Self {
        use {arith::Any::*, complex::Any as C, math::Any as M};
        let is_double = |value: Value| match value.ty().kind() {
            TypeKind::Complex(part) => part.bits() == Some(64),
            _ => value.ty().as_float().and(value.ty().bits()) == Some(64),
        };
        let is_wide = op.operands().chain(op.results()).any(is_double);
        let integer = Self::integer;
        let float = |all, special| match is_wide {
            true => Self { all, f64: all, special, ..Self::default() },
            false => Self { all, f32: all, special, ..Self::default() },
        };
        let function = float(if is_wide { 30.0 } else { 12.0 }, 1.0);
        // Of two products, a sum takes in only the first.
        let is_fused = || {
            op.result().uses().all(|it| {
                let (sum, has_product) =
                    (it.owner(), it.owner().operand(0).defined_by::<arith::MulFOp>().is_some());
                (sum.is::<arith::AddFOp>() || sum.is::<arith::SubFOp>()) && (it.index() == 0 || !has_product)
            })
        };
        match (arith::Any::of(op), M::of(op)) {
            (
                Some(
                    Constant(_) | IndexCast(_) | IndexCastUI(_) | ExtSI(_) | ExtUI(_) | TruncI(_)
                    | Bitcast(_),
                ),
                _,
            ) => integer(0.0),
            (Some(MulF(_)), _) if is_fused() => integer(0.0),
            (Some(AddF(_) | SubF(_) | MulF(_) | CmpF(_)), _) | (_, Some(M::Fma(_) | M::AbsF(_))) => {
                float(1.0, 0.0)
            }
            (Some(ExtF(_) | TruncF(_)), _) if !is_wide => integer(1.0),
            (Some(ExtF(_) | TruncF(_) | SIToFP(_) | UIToFP(_) | FPToSI(_) | FPToUI(_)), _) => {
                Self { all: 1.0, special: 1.0, ..Self::default() }
            }
            (Some(DivF(_) | RemF(_)), _) | (_, Some(_)) => function,
            (Some(DivSI(_) | DivUI(_) | RemSI(_) | RemUI(_) | FloorDivSI(_)), _) => integer(
                op.operand(1).as_constant().map_or(25.0, |by| if by.count_ones() == 1 { 1.0 } else { 4.0 }),
            ),
            _ => match complex::Any::of(op) {
                Some(C::Create(_) | C::Re(_) | C::Im(_) | C::Conj(_) | C::Constant(_)) => integer(0.0),
                Some(C::Add(_) | C::Sub(_) | C::Mul(_)) => float(2.5, 0.0),
                _ if matches!(op.dialect(), "func" | "complex") => function,
                _ => integer(1.0),
            },
        }
    }
}
