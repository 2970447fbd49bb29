//! A complex number as two [`Real`]s, and the arithmetic that needs no care.

use std::ops::{Add, Mul, Neg, Sub};

use kopt_dialects::ir::{Float, Type, Value};
use kopt_dialects::ops::complex;

use super::real::{Condition, Emitter, Real, Reals};

#[derive(Clone, Copy)]
pub struct Complex<'c> {
    pub re: Real<'c>,
    pub im: Real<'c>,
}

impl<'c> Complex<'c> {
    pub fn new(re: Real<'c>, im: Real<'c>) -> Self {
        Self { re, im }
    }

    pub fn of(emitter: &'c Emitter<'c>, value: Value<'c>) -> Self {
        let b = emitter.builder();
        Self::new(
            Real { emitter, value: complex::re(b, value) },
            Real { emitter, value: complex::im(b, value) },
        )
    }

    /// A real constant of the same type.
    pub fn constant(self, re: f64) -> Self {
        Self::new(self.re.constant(re), self.re.constant(0.0))
    }

    pub fn parts(self) -> (Real<'c>, Real<'c>) {
        (self.re, self.im)
    }

    pub fn map(self, function: impl Fn(Real<'c>) -> Real<'c>) -> Self {
        Self::new(function(self.re), function(self.im))
    }

    pub fn resize(self, part: Type<'c>) -> Self {
        self.map(|x| x.resize(part))
    }

    /// Applies a function that loses digits in its own precision. In f64, an f32 result does not show the loss.
    pub fn in_f64(self, function: impl FnOnce(Self) -> Self) -> Self {
        if self.re.is_approximate() {
            return function(self);
        }
        function(self.resize(self.re.builder().float(Float::F64))).resize(self.re.value.ty())
    }

    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    pub fn times_i(self) -> Self {
        Self::new(-self.im, self.re)
    }

    pub fn over_i(self) -> Self {
        Self::new(self.im, -self.re)
    }

    pub fn arg(self) -> Real<'c> {
        self.im.atan2(self.re)
    }

    /// The larger magnitude of the parts.
    pub fn extent(self) -> Real<'c> {
        self.re.abs().at_least(self.im.abs())
    }

    /// Where an infinity points: ±1 for an infinite part, and ±0 for any other.
    pub fn direction(self) -> Self {
        self.map(|x| x.constant(0.0).replace_if(x.is_infinite(), 1.0).signed_as(x))
    }

    pub fn equals(self, other: Self) -> Condition<'c> {
        self.re.equals(other.re) & self.im.equals(other.im)
    }

    pub fn is_zero(self) -> Condition<'c> {
        self.re.equals(0.0) & self.im.equals(0.0)
    }

    pub fn is_finite(self) -> Condition<'c> {
        self.re.is_finite() & self.im.is_finite()
    }

    /// One infinite part is enough, even beside a NaN.
    pub fn is_infinite(self) -> Condition<'c> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    pub fn is_large(self) -> Condition<'c> {
        self.re.is_large() | self.im.is_large()
    }
}

impl<'c> Reals<'c> for Complex<'c> {
    fn to_vec(self) -> Vec<Real<'c>> {
        vec![self.re, self.im]
    }

    fn from_slice(reals: &[Real<'c>]) -> Self {
        Self::new(reals[0], reals[1])
    }
}

impl Add for Complex<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl Mul for Complex<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.im * other.re + self.re * other.im)
    }
}

impl Neg for Complex<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(Real::neg)
    }
}
