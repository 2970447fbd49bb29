//! The functions whose names end in a rounding mode.
//!
//! The host rounds to nearest. Exact arithmetic then says on which side the true result lies.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use num_bigint::BigInt;

use super::exact;
use crate::harness::{Float, Menu};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Nearest,
    Zero,
    Up,
    Down,
}

pub fn add(menu: &mut Menu) {
    for (suffix, mode) in [("rn", Mode::Nearest), ("rz", Mode::Zero), ("ru", Mode::Up), ("rd", Mode::Down)] {
        macro_rules! arithmetic {
            ($($F:ty: $letter:literal, $fmas:expr;)*) => {$(
                let name = |op| format!("{}{op}_{suffix}", $letter);
                // Rounding down, a sum that cancels is −0.
                let fma = move |(a, b, c): ($F, $F, $F)| {
                    let nearest = if mode == Mode::Down { -(-a).mul_add(b, -c) } else { a.mul_add(b, c) };
                    mode.correct(nearest, &[a, b, c], |r| (scaled(a) * scaled(b) + twice_scaled(c)).cmp(&twice_scaled(r)))
                };
                let divide = move |(a, b): ($F, $F)| match b {
                    0.0 => a / b,
                    _ => mode.correct(a / b, &[a, b], |r| twice_scaled(a * b.signum()).cmp(&(scaled(r) * scaled(b.abs())))),
                };
                exact(menu, &name("add"), move |(a, b): ($F, $F)| fma((a, 1.0, b)));
                exact(menu, &name("sub"), move |(a, b): ($F, $F)| fma((a, 1.0, -b)));
                exact(menu, &name("mul"), move |(a, b): ($F, $F)| fma((a, b, <$F>::copysign(0.0, a * b))));
                exact(menu, &name("div"), divide);
                exact(menu, &name("rcp"), move |a: $F| divide((1.0, a)));
                exact(menu, &name("sqrt"), move |a: $F| {
                    mode.correct(a.sqrt(), &[a], |r| twice_scaled(a).cmp(&scaled(r).pow(2)))
                });
                for name in $fmas {
                    exact(menu, &format!("{name}_{suffix}"), fma);
                }
            )*};
        }
        arithmetic! {
            f32: "f", ["fmaf", "fmaf_ieee"];
            f64: "d", ["fma"];
        }

        macro_rules! to_floats {
            ($($name:literal $I:ty => $F:ty),*) => {$(
                exact(menu, &format!("{}_{suffix}", $name), move |a: $I| {
                    mode.correct(a as $F, &[], |r| i128::from(a).cmp(&(r as i128)))
                });
            )*};
        }
        to_floats!("int2float" i32 => f32, "uint2float" u32 => f32, "ll2float" i64 => f32, "ull2float" u64 => f32);
        to_floats!("ll2double" i64 => f64, "ull2double" u64 => f64);
        exact(menu, &format!("double2float_{suffix}"), move |a: f64| match a.is_finite() {
            true => mode.correct(a as f32, &[], |r| scaled(a).cmp(&scaled(r))),
            false => a as f32,
        });

        macro_rules! to_integers {
            ($($name:literal $F:ty => $I:ty, $for_nan:expr;)*) => {$(
                exact(menu, &format!("{}_{suffix}", $name), move |a: $F| match mode {
                    _ if a.is_nan() => $for_nan,
                    Mode::Nearest => a.round_ties_even() as $I,
                    Mode::Zero => a as $I,
                    Mode::Up => a.ceil() as $I,
                    Mode::Down => a.floor() as $I,
                });
            )*};
        }
        to_integers! {
            "float2int" f32 => i32, 0;
            "float2uint" f32 => u32, 0;
            "float2ll" f32 => i64, i64::MIN;
            "float2ull" f32 => u64, 1 << 63;
            "double2int" f64 => i32, i32::MIN;
            "double2uint" f64 => u32, 1 << 31;
            "double2ll" f64 => i64, i64::MIN;
            "double2ull" f64 => u64, 1 << 63;
        }
    }
    exact(menu, "int2double_rn", |a: i32| f64::from(a));
    exact(menu, "uint2double_rn", |a: u32| f64::from(a));
    exact(menu, "frsqrt_rn", |a: f32| (1.0 / f64::from(a).sqrt()) as f32);
}

impl Mode {
    /// `compare` orders the true result against a finite one. With an infinite operand no result is rounded.
    fn correct<F: Float>(self, nearest: F, operands: &[F], compare: impl Fn(F) -> Ordering) -> F {
        let value = nearest.wide();
        if self == Mode::Nearest || value.is_nan() || operands.iter().any(|&x| !x.wide().is_finite()) {
            return nearest;
        }
        let outwards = if value.is_sign_negative() { Less } else { Greater };
        let truth = if value.is_infinite() { outwards.reverse() } else { compare(nearest) };
        let direction = match self {
            Mode::Up => Greater,
            Mode::Down => Less,
            _ => outwards.reverse(),
        };
        match truth {
            Equal => nearest,
            _ if truth != direction => nearest,
            _ if truth == outwards => F::with_bits(nearest.bits() + 1),
            _ => F::with_bits(nearest.bits() - 1),
        }
    }
}

/// The power of two that makes every f64 an integer.
const SCALE: u64 = 1074;

fn scaled(x: impl Into<f64>) -> BigInt {
    let x = x.into();
    let (exponent, fraction) = (x.abs().to_bits() >> 52, x.to_bits() & ((1 << 52) - 1));
    let magnitude = BigInt::from(fraction | exponent.min(1) << 52) << exponent.saturating_sub(1);
    if x < 0.0 { -magnitude } else { magnitude }
}

/// On the scale of a product.
fn twice_scaled(x: impl Into<f64>) -> BigInt {
    scaled(x) << SCALE
}
