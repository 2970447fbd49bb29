//! Logarithms.
//!
//! Near the unit circle `log |z|` is small, and rounding `|z|` would lose it. There it is `log1p(|z|² − 1) / 2`, with
//! the squares and their sum kept exact.

use std::f64::consts::LN_2;

use super::exact;
use super::modulus::Scaled;
use super::number::Complex;
use super::real::Real;

pub fn log(z: Complex) -> Complex {
    log_with(z, || {
        let ([xx, xx_error], [yy, yy_error]) = (exact::product(z.re, z.re), exact::product(z.im, z.im));
        exact::sum([xx.constant(-1.0), xx, yy, xx_error, yy_error])
    })
}

pub fn log1p(z: Complex) -> Complex {
    log_with(Complex::new(1.0 + z.re, z.im), || {
        let ([xx, xx_error], [yy, yy_error]) = (exact::product(z.re, z.re), exact::product(z.im, z.im));
        exact::sum([2.0 * z.re, xx, yy, xx_error, yy_error])
    })
}

/// `excess` gives `|z|² − 1`.
fn log_with<'c>(z: Complex<'c>, excess: impl FnOnce() -> Real<'c>) -> Complex<'c> {
    let scaled = Scaled::of(z);
    let modulus = scaled.abs();
    let is_near_one = modulus.above(0.5) & modulus.below(2.0);
    Complex::new(is_near_one.branch(|| excess().log1p() * 0.5, || log_modulus(&scaled)), z.arg())
}

/// `log |z|` away from the unit circle, even where `|z|` overflows or is subnormal.
pub fn log_modulus<'c>(z: &Scaled<'c>) -> Real<'c> {
    let modulus = z.abs();
    let rescaled = [z.modulus, z.by_exponent(|k| f64::from(k) * LN_2)];
    let [argument, offset] = modulus.is_normal().select([modulus, modulus.constant(0.0)], rescaled);
    argument.log() + offset
}
