//! Floats and conditions whose operators build ops, so that a formula reads as one.

use std::cell::Cell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use kopt_dialects::ir::{Attr, Builder, Float, Type, Value};
use kopt_dialects::ops::arith::{self, CmpFPredicate};
use kopt_dialects::ops::{math, scf};

/// Where the next op goes, which moves into each branch and loop as it is built.
pub struct Emitter<'c> {
    builder: Cell<Builder<'c>>,
    /// The `fastmath` flags of the arithmetic and the functions.
    flags: Option<Attr<'c>>,
    /// Whether speed counts for more than the last digits.
    approximate: bool,
}

impl<'c> Emitter<'c> {
    pub fn new(builder: Builder<'c>, flags: Option<Attr<'c>>, approximate: bool) -> Self {
        Self { builder: Cell::new(builder), flags, approximate }
    }

    pub fn builder(&self) -> Builder<'c> {
        self.builder.get()
    }

    pub fn within<T>(&self, builder: Builder<'c>, build: impl FnOnce() -> T) -> T {
        let outer = self.builder.replace(builder);
        let result = build();
        self.builder.set(outer);
        result
    }
}

/// What the formulas need to know of f32 or f64.
pub struct Format {
    pub fraction_bits: i32,
    pub max_exponent: i32,
    /// Between this and its reciprocal, a product of three numbers is normal, and so is the error of one of two.
    pub large: f64,
    /// The even power of two that brings any other number to where its square is normal.
    pub rescaling: i32,
    /// The largest integer whose exponential is finite, and that exponential.
    pub largest_exp: (f64, f64),
}

#[derive(Clone, Copy)]
pub struct Real<'c> {
    pub emitter: &'c Emitter<'c>,
    pub value: Value<'c>,
}

#[derive(Clone, Copy)]
pub struct Condition<'c> {
    emitter: &'c Emitter<'c>,
    pub value: Value<'c>,
}

/// A [`Real`], or a constant that takes the type of the one beside it.
pub trait Operand<'c>: Copy {
    fn beside(self, other: Real<'c>) -> Real<'c>;
}

impl<'c> Operand<'c> for Real<'c> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'c> Operand<'c> for f64 {
    fn beside(self, other: Real<'c>) -> Real<'c> {
        other.constant(self)
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Self {
            self.flagged(math::$name(self.builder(), self.value))
        }
    )*};
}

macro_rules! comparisons {
    ($($name:ident $predicate:ident)*) => {$(
        pub fn $name(self, other: impl Operand<'c>) -> Condition<'c> {
            let other = other.beside(self).value;
            let value = arith::cmpf(self.builder(), CmpFPredicate::$predicate, self.value, other);
            Condition { emitter: self.emitter, value }
        }
    )*};
}

impl<'c> Real<'c> {
    functions!(asinh cos cosh exp exp2 expm1 log log1p sin sinh sqrt trunc);

    // Each is false for a NaN, but for the last.
    comparisons!(equals Oeq below Olt above Ogt is_unordered_with Uno);

    pub fn of_integer(emitter: &'c Emitter<'c>, integer: Value<'c>, ty: Type<'c>) -> Self {
        Self { emitter, value: arith::sitofp(emitter.builder(), ty, integer) }
    }

    pub fn builder(self) -> Builder<'c> {
        self.emitter.builder()
    }

    pub fn is_approximate(self) -> bool {
        self.emitter.approximate
    }

    pub fn format(self) -> Format {
        match self.value.ty().as_float() {
            Some(Float::F64) => Format {
                fraction_bits: 52,
                max_exponent: 1023,
                large: 2f64.powi(300),
                rescaling: 700,
                largest_exp: (709.0, 8.218407461554972e307),
            },
            _ => Format {
                fraction_bits: 23,
                max_exponent: 127,
                large: 2f64.powi(36),
                rescaling: 90,
                largest_exp: (88.0, 1.6516362549940018e38),
            },
        }
    }

    pub fn with(self, value: Value<'c>) -> Self {
        Self { value, ..self }
    }

    /// A constant of the same type.
    pub fn constant(self, number: f64) -> Self {
        self.with(self.builder().float_constant(self.value.ty(), number))
    }

    pub fn resize(self, ty: Type<'c>) -> Self {
        self.with(self.builder().resize_float(self.value, ty))
    }

    pub fn abs(self) -> Self {
        self.with(math::absf(self.builder(), self.value))
    }

    /// This magnitude with the sign of `other`. A NaN's sign depends on the device, so it counts as positive.
    pub fn signed_as(self, other: Self) -> Self {
        let sign = other.replace_if(other.is_nan(), 1.0);
        self.with(math::copysign(self.builder(), self.value, sign.value))
    }

    /// `self * factor + term`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'c>, term: impl Operand<'c>) -> Self {
        self.with(math::fma(self.builder(), self.value, factor.beside(self).value, term.beside(self).value))
    }

    pub fn atan2(self, x: Self) -> Self {
        self.flagged(math::atan2(self.builder(), self.value, x.value))
    }

    pub fn pow(self, exponent: Self) -> Self {
        self.flagged(math::powf(self.builder(), self.value, exponent.value))
    }

    pub fn replace_if(self, condition: Condition<'c>, other: impl Operand<'c>) -> Self {
        condition.select(other.beside(self), self)
    }

    /// A NaN stays.
    pub fn at_most(self, bound: impl Operand<'c>) -> Self {
        self.replace_if(self.above(bound), bound)
    }

    /// A NaN stays.
    pub fn at_least(self, bound: impl Operand<'c>) -> Self {
        self.replace_if(self.below(bound), bound)
    }

    pub fn is_nan(self) -> Condition<'c> {
        self.is_unordered_with(self)
    }

    pub fn is_infinite(self) -> Condition<'c> {
        self.abs().equals(f64::INFINITY)
    }

    pub fn is_finite(self) -> Condition<'c> {
        self.abs().below(f64::INFINITY)
    }

    pub fn is_normal(self) -> Condition<'c> {
        Condition { emitter: self.emitter, value: math::isnormal(self.builder(), self.value) }
    }

    pub fn is_large(self) -> Condition<'c> {
        self.abs().above(self.format().large)
    }

    pub fn is_tiny(self) -> Condition<'c> {
        self.abs().below(self.format().large.recip())
    }

    fn flagged(self, value: Value<'c>) -> Self {
        if let Some((op, flags)) = value.defining_op().zip(self.emitter.flags) {
            op.set_attribute("fastmath", flags);
        }
        self.with(value)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident)*) => {$(
        impl<'c, T: Operand<'c>> $trait<T> for Real<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.flagged(arith::$op(self.builder(), self.value, other.beside(self).value))
            }
        }

        impl<'c> $trait<Real<'c>> for f64 {
            type Output = Real<'c>;

            fn $method(self, other: Real<'c>) -> Real<'c> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

operators!(Add add addf Sub sub subf Mul mul mulf Div div divf);

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.with(arith::negf(self.builder(), self.value))
    }
}

/// A few reals that a condition chooses together.
pub trait Reals<'c>: Copy {
    fn to_vec(self) -> Vec<Real<'c>>;
    fn from_slice(reals: &[Real<'c>]) -> Self;
}

impl<'c> Reals<'c> for Real<'c> {
    fn to_vec(self) -> Vec<Self> {
        vec![self]
    }

    fn from_slice(reals: &[Self]) -> Self {
        reals[0]
    }
}

impl<'c, const N: usize> Reals<'c> for [Real<'c>; N] {
    fn to_vec(self) -> Vec<Real<'c>> {
        self.into()
    }

    fn from_slice(reals: &[Real<'c>]) -> Self {
        std::array::from_fn(|i| reals[i])
    }
}

impl<'c> Condition<'c> {
    /// One of two results that have both been computed.
    pub fn select<T: Reals<'c>>(self, then: T, otherwise: T) -> T {
        let pairs = then.to_vec().into_iter().zip(otherwise.to_vec());
        let chosen = pairs.map(|(x, y)| x.with(arith::select(x.builder(), self.value, x.value, y.value)));
        T::from_slice(&Vec::from_iter(chosen))
    }

    /// Computes one of two results.
    pub fn branch<T: Reals<'c>>(self, then: impl FnOnce() -> T, otherwise: impl FnOnce() -> T) -> T {
        let (emitter, b) = (self.emitter, self.emitter.builder());
        // An `scf.if` needs its types at the start, so the arms are built in another one and then moved.
        let draft = scf::IfOp::build(b, &[], self.value);
        let [first, second] = [draft.then_region(), draft.else_region()]
            .map(|region| Builder::at_end(region.add_block(&[], b.location), b.location));
        let values = |results: T| Vec::from_iter(results.to_vec().iter().map(|real| real.value));
        let yielded = values(emitter.within(first, then));
        scf::YieldOp::build(first, &yielded);
        scf::YieldOp::build(second, &values(emitter.within(second, otherwise)));

        let op = scf::IfOp::build(b, &Value::types(&yielded), self.value);
        op.then_region().take_body(draft.then_region());
        op.else_region().take_body(draft.else_region());
        draft.erase();
        T::from_slice(&Vec::from_iter(op.results().map(|value| Real { emitter, value })))
    }
}

impl BitAnd for Condition<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { value: arith::andi(self.emitter.builder(), self.value, other.value), ..self }
    }
}

impl BitOr for Condition<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { value: arith::ori(self.emitter.builder(), self.value, other.value), ..self }
    }
}

impl Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self { value: self.emitter.builder().not(self.value), ..self }
    }
}
