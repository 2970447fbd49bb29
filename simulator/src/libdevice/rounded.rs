//! The arithmetic and the conversions whose names end in a rounding mode.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, StatusAnd};

pub fn find(name: &str) -> Option<*const ()> {
    match name.rsplit_once('_')? {
        (stem, "rn") => in_mode::<'n'>(stem).or_else(|| only_to_nearest(stem)),
        (stem, "rz") => in_mode::<'z'>(stem),
        (stem, "ru") => in_mode::<'u'>(stem),
        (stem, "rd") => in_mode::<'d'>(stem),
        _ => None,
    }
}

fn only_to_nearest(name: &str) -> Option<*const ()> {
    functions! { name;
        "int2double" (x: i32) -> f64 = x.into();
        "uint2double" (x: u32) -> f64 = x.into();
        // No f32 has a reciprocal root so near a tie that the roundings in f64 could cross it.
        "frsqrt" (x: f32) -> f32 = f64::from(x).sqrt().recip() as f32;
    }
}

fn in_mode<const MODE: char>(name: &str) -> Option<*const ()> {
    /// As `functions!`, with the rounding mode in `$round`.
    macro_rules! rounding {
        ($round:ident; $($($names:literal)|+ ($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {
            match name {
                $($($names)|+ => {
                    extern "C" fn function<const MODE: char>($($parameter: $ty),*) -> $result {
                        let $round = mode(MODE);
                        $body
                    }
                    Some(function::<MODE> as *const ())
                })*
                _ => None,
            }
        };
    }
    rounding! { round;
        "fadd" (x: f32, y: f32) -> f32 = hard(x.soft().add_r(y.soft(), round));
        "dadd" (x: f64, y: f64) -> f64 = hard(x.soft().add_r(y.soft(), round));
        "fsub" (x: f32, y: f32) -> f32 = hard(x.soft().sub_r(y.soft(), round));
        "dsub" (x: f64, y: f64) -> f64 = hard(x.soft().sub_r(y.soft(), round));
        "fmul" (x: f32, y: f32) -> f32 = hard(x.soft().mul_r(y.soft(), round));
        "dmul" (x: f64, y: f64) -> f64 = hard(x.soft().mul_r(y.soft(), round));
        "fdiv" (x: f32, y: f32) -> f32 = hard(x.soft().div_r(y.soft(), round));
        "ddiv" (x: f64, y: f64) -> f64 = hard(x.soft().div_r(y.soft(), round));
        "frcp" (x: f32) -> f32 = hard(1f32.soft().div_r(x.soft(), round));
        "drcp" (x: f64) -> f64 = hard(1f64.soft().div_r(x.soft(), round));
        "fmaf" | "fmaf_ieee" (x: f32, y: f32, z: f32) -> f32 = hard(x.soft().mul_add_r(y.soft(), z.soft(), round));
        "fma" (x: f64, y: f64, z: f64) -> f64 = hard(x.soft().mul_add_r(y.soft(), z.soft(), round));
        "fsqrt" (x: f32) -> f32 = narrow(sqrt(x.into(), round), round);
        "dsqrt" (x: f64) -> f64 = sqrt(x, round);

        "double2float" (x: f64) -> f32 = narrow(x, round);
        "int2float" (x: i32) -> f32 = from_integer(x.into(), round);
        "uint2float" (x: u32) -> f32 = from_integer(x.into(), round);
        "ll2float" (x: i64) -> f32 = from_integer(x.into(), round);
        "ull2float" (x: u64) -> f32 = from_integer(x.into(), round);
        "ll2double" (x: i64) -> f64 = from_integer(x.into(), round);
        "ull2double" (x: u64) -> f64 = from_integer(x.into(), round);

        // These saturate. PTX takes a NaN to 0 if both types have 32 bits, and otherwise to the top bit alone.
        "float2int" (x: f32) -> i32 = integral(x, round).map_or(0, |x| x as i32);
        "float2uint" (x: f32) -> u32 = integral(x, round).map_or(0, |x| x as u32);
        "float2ll" (x: f32) -> i64 = integral(x, round).map_or(i64::MIN, |x| x as i64);
        "float2ull" (x: f32) -> u64 = integral(x, round).map_or(1 << 63, |x| x as u64);
        "double2int" (x: f64) -> i32 = integral(x, round).map_or(i32::MIN, |x| x as i32);
        "double2uint" (x: f64) -> u32 = integral(x, round).map_or(1 << 31, |x| x as u32);
        "double2ll" (x: f64) -> i64 = integral(x, round).map_or(i64::MIN, |x| x as i64);
        "double2ull" (x: f64) -> u64 = integral(x, round).map_or(1 << 63, |x| x as u64);
    }
}

fn mode(letter: char) -> Round {
    match letter {
        'z' => Round::TowardZero,
        'u' => Round::TowardPositive,
        'd' => Round::TowardNegative,
        _ => Round::NearestTiesToEven,
    }
}

fn sqrt(x: f64, round: Round) -> f64 {
    let root = x.sqrt();
    match ((quad(root) * quad(root)).value.partial_cmp(&quad(x)), round) {
        (Some(Ordering::Less), Round::TowardPositive) => root.next_up(),
        (Some(Ordering::Greater), Round::TowardNegative | Round::TowardZero) => root.next_down(),
        _ => root,
    }
}

fn narrow(x: f64, round: Round) -> f32 {
    hard(x.soft().convert_r(round, &mut false))
}

fn from_integer<F: Native>(x: i128, round: Round) -> F {
    hard(F::Soft::from_i128_r(x, round))
}

/// `None` for a NaN.
fn integral(x: impl Into<f64>, round: Round) -> Option<f64> {
    let x = Some(x.into()).filter(|x| !x.is_nan())?;
    Some(match round {
        Round::TowardZero => x.trunc(),
        Round::TowardPositive => x.ceil(),
        Round::TowardNegative => x.floor(),
        _ => x.round_ties_even(),
    })
}

/// With 113 digits, which hold the product of two f64 exactly.
pub fn quad(x: f64) -> Quad {
    x.soft().convert(&mut false).value
}

pub fn double(x: Quad) -> f64 {
    hard(x.convert(&mut false))
}

/// A float of the host, and its counterpart in software, which rounds in any mode.
trait Native {
    type Soft: Float;
    fn soft(self) -> Self::Soft;
    fn of(soft: Self::Soft) -> Self;
}

fn hard<F: Native>(result: StatusAnd<F::Soft>) -> F {
    F::of(result.value)
}

macro_rules! natives {
    ($($F:ty: $Soft:ty),*) => {$(
        impl Native for $F {
            type Soft = $Soft;

            fn soft(self) -> $Soft {
                <$Soft>::from_bits(self.to_bits().into())
            }

            fn of(soft: $Soft) -> Self {
                Self::from_bits(soft.to_bits() as _)
            }
        }
    )*};
}

natives!(f32: Single, f64: Double);
