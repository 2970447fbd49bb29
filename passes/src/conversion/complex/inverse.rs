//! The inverse circular and hyperbolic functions, of `z = x + iy`.
//!
//! The formulas are from Kahan's "Branch Cuts for Complex Elementary Functions". Each works on `|y|` and restores the
//! sign at the end, so on a cut the sign of a zero picks the side.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use super::logarithm::log_modulus;
use super::modulus::{self, Scaled};
use super::number::Complex;
use super::quotient::divide;
use super::real::Real;

pub fn acos(z: Complex) -> Complex {
    let (angle, depth) = acos_of_upper_half(z).parts();
    Complex::new(angle.replace_if(z.re.equals(0.0), FRAC_PI_2), depth.signed_as(-z.im))
}

pub fn acosh(z: Complex) -> Complex {
    let (angle, depth) = acos_of_upper_half(z).parts();
    Complex::new(depth, angle.signed_as(z.im))
}

/// The conjugate of `acos(x + i|y|)`.
fn acos_of_upper_half(z: Complex) -> Complex {
    let z = Complex::new(z.re, z.im.abs());
    let near = || {
        let (p, q) = roots(z);
        Complex::new(2.0 * p.re.atan2(q.re), depth(p, q))
    };
    z.is_large().branch(|| Complex::new(z.arg(), far_depth(z)), near)
}

/// Its parts are those of `asin(|y| + i|x|)`, exchanged.
pub fn asinh(z: Complex) -> Complex {
    let w = Complex::new(z.im.abs(), z.re.abs());
    let near = || {
        let (p, q) = roots(w);
        [depth(p, q), w.re.atan2(p.re * q.re + p.im * q.im)]
    };
    let [re, im] = w.is_large().branch(|| [far_depth(w), w.re.atan2(w.im)], near);
    Complex::new(re.signed_as(z.re), im.replace_if(z.im.equals(0.0), 0.0).signed_as(z.im))
}

/// `√(1 − conj z)` and `√(1 + z)`. For `y ≥ 0` no part is negative, so sums of their products do not cancel.
fn roots(z: Complex) -> (Complex, Complex) {
    (modulus::sqrt(Complex::new(1.0 - z.re, z.im)), modulus::sqrt(Complex::new(1.0 + z.re, z.im)))
}

/// The magnitude of the imaginary part of both `asin z` and `acos z`, from [`roots`].
fn depth<'c>(p: Complex<'c>, q: Complex<'c>) -> Real<'c> {
    p.re.mul_add(q.im, p.im * q.re).asinh()
}

/// The same for a large `z`: `log 2|z|`.
fn far_depth(z: Complex) -> Real {
    log_modulus(&Scaled::of(z)) + LN_2
}

/// `log1p(4x / |1 − z|²) / 4 + i atan2(2y, 1 − |z|²) / 2` in the first quadrant.
pub fn atanh(z: Complex) -> Complex {
    let (x, y) = (z.re.abs(), z.im.abs());
    let near = || {
        let gap = 1.0 - x;
        // Beside the pole y² underflows.
        let at_pole = || (LN_2 - y.log()) * 0.5;
        let elsewhere = || (4.0 * x / gap.mul_add(gap, y * y)).log1p() * 0.25;
        let re = (gap.equals(0.0) & y.is_tiny()).branch(at_pole, elsewhere);
        [re, (2.0 * y).atan2(gap.mul_add(1.0 + x, -(y * y))) * 0.5]
    };
    let far = || {
        // The real part of 1 / z. Half the modulus cannot overflow.
        let half = modulus::abs(z.map(|part| part * 0.5));
        let re = (x * 0.25 / half / half).replace_if(z.is_infinite(), 0.0);
        [re, re.constant(FRAC_PI_2).replace_if(re.is_nan() | y.is_nan(), f64::NAN)]
    };
    let [re, im] = z.is_large().branch(far, near);
    Complex::new(re.replace_if(x.equals(0.0), 0.0).signed_as(z.re), im.signed_as(z.im))
}

/// `−i log((b + ia) / √(a² + b²))`, which is `atan(a / b)` or half a turn from it.
pub fn atan2<'c>(a: Complex<'c>, b: Complex<'c>) -> Complex<'c> {
    let of_complex = || {
        let (re, im) = atanh(divide(a, b).times_i()).over_i().parts();
        // The definition is inaccurate, but good enough to tell the two apart.
        let extent = a.extent().at_least(b.extent());
        let [a, b] = [a, b].map(|z| z.map(|part| part / extent));
        let rough = (b + a.times_i()).arg() - (a * a + b * b).arg() * 0.5;
        let is_opposite = (rough - re).cos().below(0.0);
        Complex::new(re.replace_if(is_opposite, re - re.constant(PI).signed_as(re)), im)
    };
    let of_real = || Complex::new(a.re.atan2(b.re), a.re.constant(0.0));
    (a.im.equals(0.0) & b.im.equals(0.0)).branch(of_real, of_complex)
}
