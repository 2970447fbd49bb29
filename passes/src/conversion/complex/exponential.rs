//! The exponentials and the hyperbolic functions, of `z = x + iy`. The circular ones are these, turned by `i`.

use std::f64::consts::LN_2;

use super::exact;
use super::number::Complex;
use super::real::Real;

/// What `LN_2` lacks of the logarithm of 2.
const LN_2_TAIL: f64 = 2.3190468138462996e-17;

/// A power that may be too large for a float, though its product with a sine is not: `steps[0] * steps[1] * rest`.
#[derive(Clone, Copy)]
struct Power<'c> {
    steps: [Real<'c>; 2],
    rest: Real<'c>,
}

impl<'c> Power<'c> {
    /// `function(x)`, given that `function(limit)` is `step`. Three steps take even a subnormal to infinity.
    fn new(mut x: Real<'c>, (limit, step): (f64, f64), function: fn(Real<'c>) -> Real<'c>) -> Self {
        let steps = [(); 2].map(|()| {
            let is_over = x.above(limit);
            x = x.replace_if(is_over, x - limit);
            x.constant(1.0).replace_if(is_over, step)
        });
        Self { steps, rest: function(x.at_most(limit)) }
    }

    fn of_e(x: Real<'c>) -> Self {
        Self::new(x, x.format().largest_exp, Real::exp)
    }

    fn scaled(self, factor: Real<'c>) -> Self {
        Self { rest: self.rest * factor, ..self }
    }

    fn times(self, factor: Real<'c>) -> Real<'c> {
        factor * self.steps[0] * self.steps[1] * self.rest
    }
}

pub fn exp(z: Complex) -> Complex {
    let power = Power::of_e(z.re);
    with_limits_of_exp(z, Complex::new(power.times(z.im.cos()), power.times(z.im.sin())))
}

pub fn exp2(z: Complex) -> Complex {
    let (x, y) = z.parts();
    let limit = x.format().max_exponent;
    let power = Power::new(x, (limit.into(), 2f64.powi(limit)), Real::exp2);
    // The angle is y ln 2, in twice the precision.
    let ln_2 = y.constant(LN_2);
    let [angle, error] = exact::product(y, ln_2);
    let error = y.mul_add(LN_2_TAIL, error);
    let turn = Complex::new(angle.cos(), angle.sin()) * Complex::new(error.cos(), error.sin());
    let im = y.is_tiny().select(power.scaled(ln_2).times(y), power.times(turn.im));
    with_limits_of_exp(z, Complex::new(power.times(turn.re), im))
}

/// The special values that the product of a power and a sine leaves as NaNs.
fn with_limits_of_exp<'c>(z: Complex<'c>, result: Complex<'c>) -> Complex<'c> {
    let (x, y) = z.parts();
    let has_no_angle = !y.is_finite();
    let re = result.re.replace_if(x.equals(f64::INFINITY) & has_no_angle, x);
    let result = Complex::new(re, result.im.replace_if(y.equals(0.0), y));
    (x.equals(f64::NEG_INFINITY) & has_no_angle).select(z.constant(0.0), result)
}

/// Near `x = 0` the real part is `expm1(x) cos y − 2 sin²(y/2)`, which cancels only where `e^x cos y` is near 1.
pub fn expm1(z: Complex) -> Complex {
    let (x, y) = z.parts();
    let power = exp(z);
    let near_zero = || {
        let sine = (y * 0.5).sin();
        exact::dot([x.expm1(), y.cos()], [-2.0 * sine, sine])
    };
    let re = x.abs().below(1.0).branch(near_zero, || power.re - 1.0);
    Complex::new(re.replace_if(z.is_zero(), x), power.im)
}

pub fn cosh(z: Complex) -> Complex {
    let (x, y) = z.parts();
    let (cosh, sinh) = cosh_and_sinh(x);
    let re = cosh.times(y.cos()).replace_if(x.is_infinite() & !y.is_finite(), f64::INFINITY);
    let im = sinh.times(y.sin());
    Complex::new(re, im.replace_if(im.is_nan() & (x.equals(0.0) | y.equals(0.0)), 0.0))
}

pub fn sinh(z: Complex) -> Complex {
    let (x, y) = z.parts();
    let (cosh, sinh) = cosh_and_sinh(x);
    let re = sinh.times(y.cos()).replace_if(!y.is_finite() & (x.is_infinite() | x.equals(0.0)), x.abs());
    Complex::new(re, cosh.times(y.sin()).replace_if(y.equals(0.0), y))
}

/// Where they would overflow, both are `e^|x| / 2` in magnitude.
fn cosh_and_sinh(x: Real) -> (Power, Power) {
    let far = || {
        let Power { steps: [first, second], rest } = Power::of_e(x.abs());
        let half = rest * 0.5;
        [first, second, half, half.signed_as(x)]
    };
    let near = || [x.constant(1.0), x.constant(1.0), x.cosh(), x.sinh()];
    let [first, second, cosh, sinh] = x.abs().above(x.format().largest_exp.0).branch(far, near);
    (Power { steps: [first, second], rest: cosh }, Power { steps: [first, second], rest: sinh })
}

/// `(sinh x cosh x + i sin y cos y) / (sinh² x + cos² y)`, whose denominator does not cancel at the poles.
pub fn tanh(z: Complex) -> Complex {
    let (x, y) = z.parts();
    let (sin, cos) = (y.sin(), y.cos());
    let near = || {
        // Expanded by 4 e^2|x|, the fraction needs only this one function of x.
        let m = (2.0 * x.abs()).expm1();
        let weighted_cos = m.mul_add(4.0, 4.0) * cos;
        let denominator = m.mul_add(m, weighted_cos * cos);
        Complex::new(m.mul_add(m, 2.0 * m) / denominator, weighted_cos * sin / denominator)
    };
    let far = || {
        let im = 4.0 * sin * cos * (-2.0 * x.abs()).exp();
        let limit = Complex::new(x.constant(1.0), im.replace_if(!y.is_finite(), 0.0));
        (y.is_finite() | x.is_infinite()).select(limit, Complex::new(im, im))
    };
    // From here on e^−2|x| is lost beside 1.
    let saturation = f64::from(x.format().fraction_bits + 4) * LN_2 / 2.0;
    let result = x.abs().above(saturation).branch(far, near);
    Complex::new(result.re.signed_as(x), result.im.replace_if(y.equals(0.0), y))
}
