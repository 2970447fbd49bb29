//! The modulus, and the functions that follow from it by algebra.

use super::exact::Unbounded;
use super::number::Complex;
use super::real::{Condition, Real};

/// A number scaled by an even power of two, so that the square of its modulus is normal.
pub struct Scaled<'c> {
    z: Complex<'c>,
    /// Of the scaled number.
    pub modulus: Real<'c>,
    is_large: Condition<'c>,
    is_tiny: Condition<'c>,
}

impl<'c> Scaled<'c> {
    pub fn of(z: Complex<'c>) -> Self {
        let extent = z.extent();
        let mut scaled = Self { z, modulus: extent, is_large: extent.is_large(), is_tiny: extent.is_tiny() };
        let factor = scaled.by_exponent(|exponent| 2f64.powi(-exponent));
        scaled.z = z.map(|part| part * factor);
        let (x, y) = scaled.z.parts();
        scaled.modulus = x.mul_add(x, y * y).sqrt().replace_if(z.is_infinite(), f64::INFINITY);
        scaled
    }

    /// A constant that depends on `k`, where the number is `2^k` times the scaled one.
    pub fn by_exponent(&self, constant: impl Fn(i32) -> f64) -> Real<'c> {
        let k = self.modulus.format().rescaling;
        let unscaled = self.modulus.constant(constant(0));
        unscaled.replace_if(self.is_large, constant(k)).replace_if(self.is_tiny, constant(-k))
    }

    /// The modulus of the number itself.
    pub fn abs(&self) -> Real<'c> {
        self.modulus * self.by_exponent(|k| 2f64.powi(k))
    }

    /// The larger part of the scaled number's root, in magnitude.
    fn major_root(&self) -> Real<'c> {
        ((self.z.re.abs() + self.modulus) * 0.5).sqrt()
    }
}

pub fn abs(z: Complex) -> Real {
    Scaled::of(z).abs()
}

/// `z / |z|`, and a zero for a zero.
pub fn sign(z: Complex) -> Complex {
    let z = z.is_infinite().select(z.direction(), z);
    let scaled = Scaled::of(z);
    let exponent = scaled.by_exponent(f64::from);
    z.is_zero().select(z, z.map(|part| Unbounded::of(part).over(scaled.modulus, exponent)))
}

/// The root's larger part is `√((|x| + |z|) / 2)`, in which nothing cancels, and the product of its parts is `y / 2`.
pub fn sqrt(z: Complex) -> Complex {
    let scaled = Scaled::of(z);
    let major = scaled.major_root() * scaled.by_exponent(|k| 2f64.powi(k / 2));
    let minor = (z.im.abs() / (2.0 * major)).replace_if(z.is_zero(), 0.0);
    let infinity = z.im.abs();
    root_of(z, z.im.is_infinite().select([infinity; 2], [major, minor]))
}

/// The conjugate of `√z / |z|`.
pub fn rsqrt(z: Complex) -> Complex {
    let scaled = Scaled::of(z);
    let root = scaled.major_root();
    let major = root / scaled.modulus * scaled.by_exponent(|k| 2f64.powi(-k / 2));
    let exponent = scaled.by_exponent(|k| f64::from(3 * k / 2));
    let minor = Unbounded::of(z.im.abs()).over(2.0 * root * scaled.modulus, exponent);
    let zero = major.constant(0.0);
    let parts = z.is_zero().select([major.constant(f64::INFINITY), zero], [major, minor]);
    root_of(z, z.is_infinite().select([zero; 2], parts)).conj()
}

/// Puts the magnitudes of a root's parts where the principal root of `z` has them.
fn root_of<'c>(z: Complex<'c>, [major, minor]: [Real<'c>; 2]) -> Complex<'c> {
    let [re, im] = z.re.below(0.0).select([minor, major], [major, minor]);
    Complex::new(re, im.signed_as(z.im))
}
