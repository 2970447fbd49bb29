//! Division.
//!
//! Smith's method, which Python uses too, divides through by the divisor's larger part. Its result stands wherever it
//! is accurate, so a quotient by a real number is two real quotients. It fails in three ways, and each has a remedy:
//! a numerator cancels, a step leaves the range of normal numbers, or an infinity turns both parts into NaNs.

use super::exact::{self, Unbounded};
use super::number::Complex;
use super::real::Real;

pub fn divide<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let quotient = if z.re.is_approximate() {
        smith(z, w)
    } else {
        let is_extreme = |x: Real<'c>| x.is_large() | (x.is_tiny() & !x.equals(0.0));
        let has_extreme = is_extreme(z.re) | is_extreme(z.im) | is_extreme(w.re) | is_extreme(w.im);
        let is_trivial = z.is_zero() | w.re.equals(0.0) | w.im.equals(0.0);
        (has_extreme & !is_trivial & z.is_finite() & w.is_finite()).branch(|| unbounded(z, w), || smith(z, w))
    };
    (quotient.re.is_nan() & quotient.im.is_nan()).branch(|| limit(z, w), || quotient)
}

fn smith<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let ((a, b), (c, d)) = (z.parts(), w.parts());
    let is_steep = c.abs().below(d.abs());
    let [major, minor] = is_steep.select([d, c], [c, d]);
    let ratio = minor / major;
    // If a device fused the product in only one of the sums, z / z would not be 1.
    let denominator = major + exact::unfused_product(minor, ratio);
    let part = |[u, v]: [Real<'c>; 2]| {
        let term = exact::unfused_product(v, ratio).signed_as(v * ratio);
        let numerator = u + term;
        if u.is_approximate() {
            return numerator / denominator;
        }
        // The same fraction, expanded by |major|. What cancels completely is +0, as it is in the plain sum.
        let exact = exact::dot([u, major.abs()], [v, minor.replace_if(major.below(0.0), -minor)]);
        let cancels = numerator.abs().below(term.abs());
        numerator.replace_if(cancels, exact) / denominator.replace_if(cancels, denominator * major.abs())
    };
    Complex::new(part(is_steep.select([b, a], [a, b])), part(is_steep.select([-a, b], [b, -a])))
}

/// `z * conj(w) / |w|²`, with the exponents kept apart.
fn unbounded<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let [a, b, c, d] = [z.re, z.im, w.re, w.im].map(Unbounded::of);
    let minus_a = Unbounded { fraction: -a.fraction, ..a };
    let norm = Unbounded::dot([c, c], [d, d]);
    let part = |first, second| Unbounded::dot(first, second).over(norm.fraction, norm.exponent);
    Complex::new(part([a, c], [b, d]), part([b, c], [minus_a, d]))
}

/// A quotient by zero and one of an infinity are infinite, and one by an infinity is zero.
fn limit<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let infinity = z.re.constant(f64::INFINITY);
    let by_zero = z.map(|part| part * infinity.signed_as(w.re));
    let of_infinity = (z.direction() * w.conj()).map(|part| part * infinity);
    let by_infinity = (z * w.direction().conj()).map(|part| part.constant(0.0).signed_as(part));
    let result = z.map(|part| part.constant(f64::NAN));
    let result = (z.is_finite() & w.is_infinite()).select(by_infinity, result);
    let result = (z.is_infinite() & w.is_finite()).select(of_infinity, result);
    w.is_zero().select(by_zero, result)
}
