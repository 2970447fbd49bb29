//! The functions of integers, and of the bits of floats.

use half::f16;

pub fn find(name: &str) -> Option<*const ()> {
    functions! { name;
        "abs" (x: i32) -> i32 = x.wrapping_abs();
        "llabs" (x: i64) -> i64 = x.wrapping_abs();
        "brev" (x: u32) -> u32 = x.reverse_bits();
        "brevll" (x: u64) -> u64 = x.reverse_bits();
        "clz" (x: u32) -> u32 = x.leading_zeros();
        "clzll" (x: u64) -> u32 = x.leading_zeros();
        "ffs" (x: u32) -> u32 = (x.trailing_zeros() + 1) % 33;
        "ffsll" (x: u64) -> u32 = (x.trailing_zeros() + 1) % 65;
        "popc" (x: u32) -> u32 = x.count_ones();
        "popcll" (x: u64) -> u32 = x.count_ones();
        "max" (x: i32, y: i32) -> i32 = x.max(y);
        "min" (x: i32, y: i32) -> i32 = x.min(y);
        "umax" (x: u32, y: u32) -> u32 = x.max(y);
        "umin" (x: u32, y: u32) -> u32 = x.min(y);
        "llmax" (x: i64, y: i64) -> i64 = x.max(y);
        "llmin" (x: i64, y: i64) -> i64 = x.min(y);
        "ullmax" (x: u64, y: u64) -> u64 = x.max(y);
        "ullmin" (x: u64, y: u64) -> u64 = x.min(y);
        "hadd" (x: i32, y: i32) -> i32 = (x & y) + ((x ^ y) >> 1);
        "uhadd" (x: u32, y: u32) -> u32 = (x & y) + ((x ^ y) >> 1);
        "rhadd" (x: i32, y: i32) -> i32 = (x | y) - ((x ^ y) >> 1);
        "urhadd" (x: u32, y: u32) -> u32 = (x | y) - ((x ^ y) >> 1);
        "mul24" (x: i32, y: i32) -> i32 = (x << 8 >> 8).wrapping_mul(y << 8 >> 8);
        "umul24" (x: u32, y: u32) -> u32 = (x << 8 >> 8).wrapping_mul(y << 8 >> 8);
        "mulhi" (x: i32, y: i32) -> i32 = ((i64::from(x) * i64::from(y)) >> 32) as i32;
        "umulhi" (x: u32, y: u32) -> u32 = ((u64::from(x) * u64::from(y)) >> 32) as u32;
        "mul64hi" (x: i64, y: i64) -> i64 = ((i128::from(x) * i128::from(y)) >> 64) as i64;
        "umul64hi" (x: u64, y: u64) -> u64 = ((u128::from(x) * u128::from(y)) >> 64) as u64;
        "sad" (x: i32, y: i32, z: u32) -> u32 = x.abs_diff(y).wrapping_add(z);
        "usad" (x: u32, y: u32, z: u32) -> u32 = x.abs_diff(y).wrapping_add(z);
        "byte_perm" (x: u32, y: u32, selectors: u32) -> u32 = {
            let bytes = join(y, x).to_le_bytes();
            u32::from_le_bytes([0, 4, 8, 12].map(|shift| bytes[(selectors >> shift & 7) as usize]))
        };

        "float_as_int" | "float_as_uint" (x: f32) -> u32 = x.to_bits();
        "int_as_float" | "uint_as_float" (x: u32) -> f32 = f32::from_bits(x);
        "double_as_longlong" (x: f64) -> u64 = x.to_bits();
        "longlong_as_double" (x: u64) -> f64 = f64::from_bits(x);
        "double2hiint" (x: f64) -> u32 = (x.to_bits() >> 32) as u32;
        "double2loint" (x: f64) -> u32 = x.to_bits() as u32;
        "hiloint2double" (high: u32, low: u32) -> f64 = f64::from_bits(join(high, low));
        "float2half_rn" (x: f32) -> u16 = f16::from_f32(x).to_bits();
        // A `u16` would assume that the caller has cleared the rest of the register.
        "half2float" (x: u32) -> f32 = f16::from_bits(x as u16).to_f32();

        "finitef" (x: f32) -> i32 = x.is_finite().into();
        "isfinited" (x: f64) -> i32 = x.is_finite().into();
        "isinff" (x: f32) -> i32 = x.is_infinite().into();
        "isinfd" (x: f64) -> i32 = x.is_infinite().into();
        "isnanf" (x: f32) -> i32 = x.is_nan().into();
        "isnand" (x: f64) -> i32 = x.is_nan().into();
        "signbitf" (x: f32) -> i32 = x.is_sign_negative().into();
        "signbitd" (x: f64) -> i32 = x.is_sign_negative().into();
    }
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
