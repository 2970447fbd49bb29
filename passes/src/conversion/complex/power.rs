//! Powers.

use super::exponential::exp;
use super::logarithm::log;
use super::modulus;
use super::number::Complex;
use super::quotient::divide;
use super::real::Real;

/// Up to this, a whole exponent means multiplication, as it does in Python. So `(1 + i)²` is exactly `2i`.
const MAX_FACTORS: f64 = 100.0;

/// `z^w`. The exponent may have a wider type.
pub fn pow<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let n = w.re.resize(z.re.value.ty());
    let is_whole = w.im.equals(0.0) & w.re.equals(w.re.trunc()) & !n.abs().above(MAX_FACTORS);
    let product = by_squaring(z, n.abs().replace_if(!is_whole, 0.0));
    let is_reciprocal = n.below(0.0);
    // The reciprocal of a product that has overflowed or underflowed may itself be in range.
    let is_lost = is_reciprocal & !product.extent().is_normal() & z.is_finite() & !z.is_zero();
    (is_whole & !is_lost).branch(
        || is_reciprocal.branch(|| divide(z.constant(1.0), product), || product),
        || z.in_f64(|z| by_logarithm(z, w.resize(z.re.value.ty()))),
    )
}

fn by_squaring<'c>(z: Complex<'c>, n: Real<'c>) -> Complex<'c> {
    let one = z.constant(1.0);
    let initial = [one.re, one.im, z.re, z.im, n].map(|real| real.value);
    let [re, im, ..] = n.builder().do_while(initial, |b, state| {
        n.emitter.within(b, || {
            let [re, im, square_re, square_im, n] = state.map(|value| n.with(value));
            let (product, square) = (Complex::new(re, im), Complex::new(square_re, square_im));
            let half = (n * 0.5).trunc();
            let product = n.above(2.0 * half).select(product * square, product);
            let square = square * square;
            (
                half.above(0.0).value,
                [product.re, product.im, square.re, square.im, half].map(|real| real.value),
            )
        })
    });
    Complex::new(n.with(re), n.with(im))
}

/// `exp(w log z)`.
fn by_logarithm<'c>(z: Complex<'c>, w: Complex<'c>) -> Complex<'c> {
    let ((a, b), (log_modulus, angle)) = (w.parts(), log(z).parts());
    // A zero part of the exponent or of the angle adds nothing, even beside an infinity.
    let times = |x: Real<'c>, y: Real<'c>| {
        let product = x * y;
        product.replace_if(product.is_nan() & !x.is_unordered_with(y), 0.0)
    };
    let damping = -times(b, angle);
    let phase = times(a, angle) + times(b, log_modulus);

    // The exponential magnifies the error of a large logarithm, which a real power does not have.
    let modulus = modulus::abs(z);
    let power = modulus.pow(a);
    let is_direct = log_modulus.abs().above(1.0) & modulus.is_normal() & power.is_normal();
    let is_direct = is_direct & damping.abs().below(a.format().largest_exp.0 / 2.0);
    let [growth, factor] =
        is_direct.select([damping, power], [times(a, log_modulus) + damping, a.constant(1.0)]);
    let result = exp(Complex::new(growth, phase)).map(|part| part * factor);
    (z.is_zero() & a.above(0.0)).select(z.constant(0.0), result)
}
