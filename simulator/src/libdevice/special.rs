//! The f64 functions that libm lacks, or computes less exactly than CUDA promises.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2, TAU};

use libm::{erf, erfc, exp, log};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use super::rounded::{double, quad};

/// What rounding to f64 takes from π, and from 1/√2.
const PI_TAIL: f64 = 1.2246467991473532e-16;
const FRAC_1_SQRT_2_TAIL: f64 = -4.833646656726457e-17;

pub fn sinpi(x: f64) -> f64 {
    if x.fract() == 0.0 { 0f64.copysign(x) } else { shifted_sinpi(x, 0) }
}

pub fn cospi(x: f64) -> f64 {
    // Adding zero makes every root positive.
    shifted_sinpi(x, 1) + 0.0
}

/// sin(πx + `quarters`·π/2). The reduction is exact.
fn shifted_sinpi(x: f64, quarters: i32) -> f64 {
    let x = x % 2.0;
    let nearest = (2.0 * x).round();
    let (angle, tail) = product(x - nearest / 2.0, PI, PI_TAIL);
    let (sin, cos) = libm::sincos(angle);
    match (nearest as i32 + quarters) & 3 {
        0 => sin + tail * cos,
        1 => cos - tail * sin,
        2 => -sin - tail * cos,
        _ => tail * sin - cos,
    }
}

pub fn tanh(x: f64) -> f64 {
    let grown = quad(libm::expm1(2.0 * x.abs().clamp(0.0, 20.0)));
    double((grown / (grown + quad(2.0)).value).value).copysign(x)
}

/// exp(x²)·erfc(x).
pub fn erfcx(x: f64) -> f64 {
    if x >= 1.0 {
        // Laplace's continued fraction, whose error after n terms is near exp(−2x√(2n)).
        let terms = 20 + (250.0 / (x * x)) as i32;
        return 0.5 * FRAC_2_SQRT_PI / (1..=terms).rfold(x, |rest, k| x + 0.5 * f64::from(k) / rest);
    }
    let (square, tail) = product(x, x, 0.0);
    let rough = exp(square) * erfc(x);
    if rough.is_finite() { rough.mul_add(tail, rough) } else { rough }
}

/// Enough steps of Newton's method for both inverses, from their first guesses.
const STEPS: usize = 7;

pub fn erfinv(y: f64) -> f64 {
    if y.abs() > 0.5 {
        return erfcinv(1.0 - y.abs()).copysign(y);
    }
    let step = |x: f64, _| x - (erf(x) - y) * exp(x * x) / FRAC_2_SQRT_PI;
    (0..STEPS).fold(y / FRAC_2_SQRT_PI, step)
}

pub fn erfcinv(y: f64) -> f64 {
    // log erfc is concave and nearly a parabola, so the steps descend to the root from √(−log y).
    let excess = |x: f64| if y > 1e-300 { log(erfc(x) / y) } else { log(erfcx(x)) - x.mul_add(x, log(y)) };
    match y {
        0.0 => f64::INFINITY,
        0.0..0.5 => (0..STEPS).fold((-log(y)).sqrt(), |x, _| x + excess(x) * erfcx(x) / FRAC_2_SQRT_PI),
        0.5..=1.5 => erfinv(1.0 - y),
        1.5..=2.0 => -erfcinv(2.0 - y),
        _ => f64::NAN,
    }
}

pub fn normcdf(x: f64) -> f64 {
    // Far from 0, erfc magnifies the rounding of its argument.
    let (z, tail) = product(-x.clamp(-40.0, 40.0), FRAC_1_SQRT_2, FRAC_1_SQRT_2_TAIL);
    0.5 * (erfc(z) - tail * FRAC_2_SQRT_PI * exp(-z * z))
}

pub fn normcdfinv(p: f64) -> f64 {
    0.0 - SQRT_2 * erfcinv(2.0 * p)
}

/// The modified Bessel function of the first kind, of order 0 or 1.
pub fn bessel_i(order: u8, x: f64) -> f64 {
    let (n, size) = (f64::from(order), x.abs().clamp(0.0, 800.0));
    let magnitude = if size < 25.0 {
        let ratio = (quad(size / 2.0) * quad(size / 2.0)).value;
        let series = (1..12 + 2 * size as i32)
            .map(f64::from)
            .rfold(quad(1.0), |rest, k| rest.mul_add((ratio / quad(k * (k + n))).value, quad(1.0)).value);
        double(series) * if order == 0 { 1.0 } else { size / 2.0 }
    } else {
        let ratio = |k: f64| ((2.0 * k - 1.0).powi(2) - 4.0 * n) / (8.0 * k * size);
        let asymptotic = (1..25).map(f64::from).rfold(1.0, |rest, k| 1.0 + rest * ratio(k));
        // exp(size) overflows before the result does.
        let root = exp(size / 2.0);
        root * (asymptotic / (TAU * size).sqrt()) * root
    };
    if order == 0 { magnitude } else { magnitude.copysign(x) }
}

/// The length of a vector. It is infinite if any coordinate is, even beside a NaN.
pub fn norm(coordinates: &[f64]) -> f64 {
    double(length(coordinates))
}

pub fn rnorm(coordinates: &[f64]) -> f64 {
    double((quad(1.0) / length(coordinates)).value)
}

fn length(coordinates: &[f64]) -> Quad {
    if coordinates.iter().any(|x| x.is_infinite()) {
        return Quad::INFINITY;
    }
    let square = coordinates.iter().fold(Quad::ZERO, |sum, &x| quad(x).mul_add(quad(x), sum).value);
    if !square.is_finite_non_zero() {
        return square;
    }
    // A root in f64, then a step of Heron's method.
    let scale = square.ilogb() / 2;
    let root = quad(double(square.scalbn(-2 * scale)).sqrt()).scalbn(scale);
    (root + (square / root).value).value.scalbn(-1)
}

/// `x * (y + y_tail)`, as a rounded product and what remains.
fn product(x: f64, y: f64, y_tail: f64) -> (f64, f64) {
    let rounded = x * y;
    (rounded, x.mul_add(y, -rounded) + x * y_tail)
}
