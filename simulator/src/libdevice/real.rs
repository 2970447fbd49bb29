//! The functions of real numbers. An f32 function is the f64 one, rounded, wherever that is as good.

#![allow(unsafe_code)]

use super::special;

pub fn find(name: &str) -> Option<*const ()> {
    in_one_precision(name).or_else(|| double(name)).or_else(|| {
        let stem = name.strip_suffix('f')?;
        single(stem.strip_prefix("fast_").unwrap_or(stem))
    })
}

fn in_one_precision(name: &str) -> Option<*const ()> {
    functions! { name;
        "saturatef" (x: f32) -> f32 = if x > 0.0 { x.min(1.0) } else { 0.0 };
        "fast_powf" (x: f32, y: f32) -> f32 = libm::exp2(f64::from(y) * libm::log2(x.into())) as f32;
        // The GPU multiplies by the reciprocal, and flushes that.
        "fast_fdividef" (x: f32, y: f32) -> f32 =
            if y.abs() > f32::MIN_POSITIVE.recip() { x * 0f32.copysign(y) } else { x / y };
        "rcp64h" (x: f64) -> f64 = if x.is_nan() { x } else { high_word(high_word(x).recip()) };
    }
}

/// The upper 32 bits, with a subnormal flushed.
fn high_word(x: f64) -> f64 {
    if x.is_subnormal() { 0f64.copysign(x) } else { f64::from_bits(x.to_bits() >> 32 << 32) }
}

/// Defines `$find`, which takes the names of the f64 functions and gives their versions for `$F`.
macro_rules! in_precision {
    ($find:ident, $F:ident, $next_after:path) => {
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "they are needed for f32")]
        fn $find(name: &str) -> Option<*const ()> {
            let others = functions! { name;
                "fma" (x: $F, y: $F, z: $F) -> $F = x.mul_add(y, z);
                "nextafter" (x: $F, y: $F) -> $F = $next_after(x, y);
                "ldexp" | "scalbn" (x: $F, n: i32) -> $F = libm::scalbn(x.into(), n) as $F;
                "jn" (n: i32, x: $F) -> $F = if n < 0 { $F::NAN } else { libm::jn(n, x.into()) as $F };
                "yn" (n: i32, x: $F) -> $F = if n < 0 { $F::NAN } else { libm::yn(n, x.into()) as $F };
                "ilogb" (x: $F) -> i32 = if x.is_nan() { i32::MIN } else { logb(x.into()) as i32 };
                "llrint" (x: $F) -> i64 = if x.is_nan() { i64::MIN } else { x.round_ties_even() as i64 };
                "llround" (x: $F) -> i64 = if x.is_nan() { i64::MIN } else { x.round() as i64 };
                // The tag chooses only the payload.
                "nan" (_tag: *const u8) -> $F = $F::NAN;
                // By squaring, with the GPU's roundings and overflows.
                "powi" (x: $F, n: i32) -> $F = {
                    let (mut power, mut square, mut bits) = (1.0, x, n.unsigned_abs());
                    while bits != 0 {
                        power *= if bits & 1 == 1 { square } else { 1.0 };
                        (square, bits) = (square * square, bits >> 1);
                    }
                    if n < 0 { 1.0 / power } else { power }
                };
                "frexp" (x: $F, exponent: Out<i32>) -> $F = exponent.take(libm::frexp(x.into())) as $F;
                "modf" (x: $F, whole: Out<$F>) -> $F = whole.take((libm::modf(x.into()).0, x.trunc())) as $F;
                // The GPU keeps three bits of the quotient.
                "remquo" (x: $F, y: $F, quotient: Out<i32>) -> $F = {
                    let (remainder, low_bits) = libm::remquo(x.into(), y.into());
                    quotient.take((remainder as $F, low_bits % 8))
                };
                "sincos" (x: $F, sin: Out<$F>, cos: Out<$F>) -> () = {
                    sin.write(libm::sin(x.into()) as $F);
                    cos.write(libm::cos(x.into()) as $F);
                };
                "sincospi" (x: $F, sin: Out<$F>, cos: Out<$F>) -> () = {
                    sin.write(special::sinpi(x.into()) as $F);
                    cos.write(special::cospi(x.into()) as $F);
                };
            };
            others.or(through_f64! { name, $F;
                "acos" (x) = libm::acos(x);
                "acosh" (x) = if x < 1.0 { f64::NAN } else { libm::acosh(x) };
                "asin" (x) = libm::asin(x);
                "asinh" (x) = libm::asinh(x);
                "atan" (x) = libm::atan(x);
                "atan2" (y, x) = libm::atan2(y, x);
                "atanh" (x) = libm::atanh(x);
                "cbrt" (x) = libm::cbrt(x);
                "ceil" (x) = x.ceil();
                "copysign" (x, y) = x.copysign(y);
                "cos" (x) = libm::cos(x);
                "cosh" (x) = libm::cosh(x);
                "cospi" (x) = special::cospi(x);
                "cyl_bessel_i0" (x) = special::bessel_i(0, x);
                "cyl_bessel_i1" (x) = special::bessel_i(1, x);
                "erf" (x) = libm::erf(x);
                "erfc" (x) = libm::erfc(x);
                "erfcinv" (x) = special::erfcinv(x);
                "erfcx" (x) = special::erfcx(x);
                "erfinv" (x) = special::erfinv(x);
                "exp" (x) = libm::exp(x);
                "exp10" (x) = libm::pow(10.0, x);
                "exp2" (x) = libm::exp2(x);
                "expm1" (x) = libm::expm1(x);
                "fabs" (x) = x.abs();
                "fdim" (x, y) = if x <= y { 0.0 } else { x - y };
                "floor" (x) = x.floor();
                "fmax" (x, y) = libm::fmaximum_num(x, y);
                "fmin" (x, y) = libm::fminimum_num(x, y);
                "fmod" (x, y) = libm::fmod(x, y);
                "hypot" (x, y) = libm::hypot(x, y);
                "j0" (x) = libm::j0(x);
                "j1" (x) = libm::j1(x);
                "lgamma" (x) = libm::lgamma(x);
                "log" (x) = libm::log(x);
                "log10" (x) = libm::log10(x);
                "log1p" (x) = libm::log1p(x);
                "log2" (x) = libm::log2(x);
                "logb" (x) = logb(x);
                "nearbyint" (x) = x.round_ties_even();
                "norm3d" (x, y, z) = special::norm(&[x, y, z]);
                "norm4d" (x, y, z, w) = special::norm(&[x, y, z, w]);
                "normcdf" (x) = special::normcdf(x);
                "normcdfinv" (x) = special::normcdfinv(x);
                "pow" (x, y) = libm::pow(x, y);
                "rcbrt" (x) = libm::cbrt(x).recip();
                "remainder" (x, y) = libm::remainder(x, y);
                "rhypot" (x, y) = special::rnorm(&[x, y]);
                "rint" (x) = x.round_ties_even();
                "rnorm3d" (x, y, z) = special::rnorm(&[x, y, z]);
                "rnorm4d" (x, y, z, w) = special::rnorm(&[x, y, z, w]);
                "round" (x) = x.round();
                "rsqrt" (x) = x.sqrt().recip();
                "sin" (x) = libm::sin(x);
                "sinh" (x) = libm::sinh(x);
                "sinpi" (x) = special::sinpi(x);
                "sqrt" (x) = x.sqrt();
                "tan" (x) = libm::tan(x);
                "tanh" (x) = special::tanh(x);
                "tgamma" (x) = libm::tgamma(x);
                "trunc" (x) = x.trunc();
                "y0" (x) = libm::y0(x);
                "y1" (x) = libm::y1(x);
            })
        }
    };
}

/// As `functions!`, for functions of `$F` whose bodies compute in f64.
macro_rules! through_f64 {
    ($name:expr, $F:ty; $($function:literal ($($x:ident),*) = $body:expr;)*) => {
        functions! { $name; $($function ($($x: $F),*) -> $F = { $(let $x = f64::from($x);)* ($body) as $F };)* }
    };
}

in_precision!(single, f32, libm::nextafterf);
in_precision!(double, f64, libm::nextafter);

fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

/// A pointer through which a function gives a further result. Only generated code makes one.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn write(self, value: T) {
        // SAFETY: `host_function` has its caller check that the pointer is valid for a `T`.
        unsafe { self.0.write_unaligned(value) }
    }

    /// Writes the second of a pair, and returns the first.
    fn take<R>(self, (result, value): (R, T)) -> R {
        self.write(value);
        result
    }
}
