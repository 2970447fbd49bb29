//! Steps that lose nothing: rounding errors kept as numbers of their own, and scaling by powers of two.

use kopt_dialects::ops::arith;

use super::real::Real;

/// `x * y` as the rounded product and its error.
pub fn product<'c>(x: Real<'c>, y: Real<'c>) -> [Real<'c>; 2] {
    let rounded = unfused_product(x, y);
    [rounded, x.mul_add(y, -rounded)]
}

/// `x * y`, which no device fuses into a later sum. Where the product is −0, this is +0.
pub fn unfused_product<'c>(x: Real<'c>, y: Real<'c>) -> Real<'c> {
    x.mul_add(y, 0.0)
}

/// `a * b + c * d` within 2 ulps, however much cancels. The method is Kahan's.
pub fn dot<'c>([a, b]: [Real<'c>; 2], [c, d]: [Real<'c>; 2]) -> Real<'c> {
    let [rounded, error] = product(c, d);
    a.mul_add(b, rounded) + error
}

/// The sum, as if in three times the precision. The method is Ogita, Rump and Oishi's.
pub fn sum<const N: usize>(mut terms: [Real; N]) -> Real {
    for _ in 0..2 {
        for i in 1..N {
            [terms[i], terms[i - 1]] = two_sum(terms[i], terms[i - 1]);
        }
    }
    terms.into_iter().reduce(|total, term| total + term).expect("a sum has terms")
}

/// `x + y` as the rounded sum and its error.
fn two_sum<'c>(x: Real<'c>, y: Real<'c>) -> [Real<'c>; 2] {
    let rounded = x + y;
    let y_part = rounded - x;
    [rounded, (x - (rounded - y_part)) + (y - y_part)]
}

/// `fraction * 2^exponent`, which neither overflows nor underflows. The exponent is a whole number.
#[derive(Clone, Copy)]
pub struct Unbounded<'c> {
    pub fraction: Real<'c>,
    pub exponent: Real<'c>,
}

impl<'c> Unbounded<'c> {
    /// The fraction is from 1 to 2 in magnitude. That of a zero, an infinity or a NaN is the number itself, and a
    /// zero's exponent is far below any other.
    pub fn of(x: Real<'c>) -> Self {
        const LIFT: i32 = 64;
        let (b, format, ty) = (x.builder(), x.format(), x.value.ty());
        let integer = |number: i64| b.constant(b.int(width(x)), number);
        let is_tiny = x.is_tiny();
        let normal = x.replace_if(is_tiny, x * 2f64.powi(LIFT));
        let bits = b.bitcast(normal.abs().value, b.int(width(x)));
        let field = arith::shrui(b, bits, integer(format.fraction_bits.into()));
        let exponent = Real::of_integer(x.emitter, field, ty) - f64::from(format.max_exponent);

        let digits = arith::andi(b, bits, integer((1 << format.fraction_bits) - 1));
        let one = integer(i64::from(format.max_exponent) << format.fraction_bits);
        let fraction = x.with(b.bitcast(arith::ori(b, digits, one), ty)).signed_as(x);
        Self {
            fraction: fraction.replace_if(!normal.is_normal(), x),
            exponent: exponent
                .replace_if(is_tiny, exponent - f64::from(LIFT))
                .replace_if(x.equals(0.0), -1e4),
        }
    }

    /// The nearest float to `self / (divisor * 2^exponent)`.
    pub fn over(self, divisor: Real<'c>, exponent: Real<'c>) -> Real<'c> {
        // Three normal factors take any fraction to either end of the range.
        let reach = f64::from(3 * (divisor.format().max_exponent - 4));
        let exponent = (self.exponent - exponent).at_least(-reach).at_most(reach);
        let third = (exponent * 3f64.recip()).trunc();
        let step = power_of_two(third);
        self.fraction / divisor * step * step * power_of_two(exponent - 2.0 * third)
    }

    /// `a * b + c * d`, as [`dot`] gives it.
    pub fn dot([a, b]: [Self; 2], [c, d]: [Self; 2]) -> Self {
        let (first, second) = (a.exponent + b.exponent, c.exponent + d.exponent);
        let exponent = first.at_least(second);
        let negligible = f64::from(1 - exponent.format().max_exponent);
        let aligned =
            |x: Self, own: Real<'c>| x.fraction * power_of_two((own - exponent).at_least(negligible));
        Self { fraction: dot([aligned(a, first), b.fraction], [aligned(c, second), d.fraction]), exponent }
    }
}

/// For the exponent of a normal number.
fn power_of_two(exponent: Real) -> Real {
    let (b, format) = (exponent.builder(), exponent.format());
    let integer = b.int(width(exponent));
    let field = arith::fptosi(b, integer, (exponent + f64::from(format.max_exponent)).value);
    let bits = arith::shli(b, field, b.constant(integer, format.fraction_bits.into()));
    exponent.with(b.bitcast(bits, exponent.value.ty()))
}

fn width(x: Real) -> u32 {
    x.value.ty().bits().expect("a float has a width") as u32
}
