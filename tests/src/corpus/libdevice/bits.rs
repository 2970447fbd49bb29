//! The functions of integers, and of the bits of floats.

use half::f16;

use super::exact;
use crate::harness::{Element, Menu};

pub fn add(menu: &mut Menu) {
    exact(menu, "abs", i32::checked_abs);
    exact(menu, "llabs", i64::checked_abs);
    exact(menu, "brev", u32::reverse_bits);
    exact(menu, "brevll", u64::reverse_bits);
    exact(menu, "clz", u32::leading_zeros);
    exact(menu, "clzll", u64::leading_zeros);
    exact(menu, "popc", u32::count_ones);
    exact(menu, "popcll", u64::count_ones);
    let first_set = |a: u64| (1..=64u32).find(|place| a >> (place - 1) & 1 == 1).unwrap_or(0);
    exact(menu, "ffs", move |a: u32| first_set(a.into()));
    exact(menu, "ffsll", first_set);

    macro_rules! in_128_bits {
        ($($name:literal $T:ty: $reference:expr;)*) => {$({
            let reference: fn(i128, i128) -> i128 = $reference;
            exact(menu, $name, move |(a, b): ($T, $T)| reference(a.into(), b.into()) as $T);
        })*};
    }
    in_128_bits! {
        "max" i32: i128::max;
        "min" i32: i128::min;
        "umax" u32: i128::max;
        "umin" u32: i128::min;
        "llmax" i64: i128::max;
        "llmin" i64: i128::min;
        "ullmax" u64: i128::max;
        "ullmin" u64: i128::min;
        "hadd" i32: |a, b| (a + b) >> 1;
        "uhadd" u32: |a, b| (a + b) >> 1;
        "rhadd" i32: |a, b| (a + b + 1) >> 1;
        "urhadd" u32: |a, b| (a + b + 1) >> 1;
        "mul24" i32: |a, b| (a << 104 >> 104) * (b << 104 >> 104);
        "umul24" u32: |a, b| (a & 0xFF_FFFF) * (b & 0xFF_FFFF);
        "mulhi" i32: |a, b| (a * b) >> 32;
        "umulhi" u32: |a, b| (a * b) >> 32;
        "mul64hi" i64: |a, b| (a * b) >> 64;
        "umul64hi" u64: |a, b| a.wrapping_mul(b) >> 64;
    }
    let distance_plus = |a: i64, b: i64, c: u32| ((a - b).abs() + i64::from(c)) as u32;
    exact(menu, "sad", move |(a, b, c): (i32, i32, u32)| distance_plus(a.into(), b.into(), c));
    exact(menu, "usad", move |(a, b, c): (u32, u32, u32)| distance_plus(a.into(), b.into(), c));
    exact(menu, "byte_perm", |(a, b, c): (u32, u32, u32)| {
        let byte = |selector: u32| (if selector & 4 == 0 { a } else { b }) >> (8 * (selector & 3)) & 0xFF;
        (0..4).map(|place| byte(c >> (4 * place)) << (8 * place)).sum::<u32>()
    });

    exact(menu, "float_as_int", f32::to_bits);
    exact(menu, "float_as_uint", f32::to_bits);
    exact(menu, "int_as_float", f32::from_bits);
    exact(menu, "uint_as_float", f32::from_bits);
    exact(menu, "double_as_longlong", f64::to_bits);
    exact(menu, "longlong_as_double", f64::from_bits);
    exact(menu, "double2hiint", |a: f64| (a.bits() >> 32) as u32);
    exact(menu, "double2loint", |a: f64| a.bits() as u32);
    exact(menu, "hiloint2double", |(high, low): (u32, u32)| f64::from_bits(high.bits() << 32 | low.bits()));
    exact(menu, "float2half_rn", |a: f32| (!a.is_nan()).then(|| f16::from_f32(a).to_bits()));
    exact(menu, "half2float", |a: u16| f16::from_bits(a).to_f32());

    exact(menu, "finitef", |a: f32| i32::from(a.is_finite()));
    exact(menu, "isfinited", |a: f64| i32::from(a.is_finite()));
    exact(menu, "isinff", |a: f32| i32::from(a.is_infinite()));
    exact(menu, "isinfd", |a: f64| i32::from(a.is_infinite()));
    exact(menu, "isnanf", |a: f32| i32::from(a.is_nan()));
    exact(menu, "isnand", |a: f64| i32::from(a.is_nan()));
    exact(menu, "signbitf", |a: f32| i32::from(a.is_sign_negative()));
    exact(menu, "signbitd", |a: f64| i32::from(a.is_sign_negative()));
}
