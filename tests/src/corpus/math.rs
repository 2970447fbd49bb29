//! The `math` dialect: exact ops bit for bit, and the rest within the errors that CUDA documents.

use half::{bf16, f16};

use super::arith::{maximum, minimum};
use crate::harness::{Choice, Float, Menu, Module};

/// Largest errors in ulps: CUDA's for f32, CUDA's for f64, and the reference's own.
type Errors = [u64; 3];
type Unary = (&'static str, fn(f64) -> f64, Errors);
type Binary = (&'static str, fn(f64, f64) -> f64, Errors);

const INEXACT: [Unary; 23] = [
    ("acos", f64::acos, [2, 2, 1]),
    ("acosh", |a| if a < 1.0 { f64::NAN } else { libm::acosh(a) }, [4, 3, 2]),
    ("asin", f64::asin, [2, 2, 1]),
    ("asinh", libm::asinh, [3, 3, 2]),
    ("atan", f64::atan, [2, 2, 1]),
    ("atanh", libm::atanh, [3, 2, 2]),
    ("cbrt", libm::cbrt, [1, 1, 1]),
    ("cos", f64::cos, [2, 2, 1]),
    ("cosh", f64::cosh, [2, 1, 2]),
    ("erf", libm::erf, [2, 2, 1]),
    ("erfc", libm::erfc, [4, 5, 2]),
    ("exp", f64::exp, [2, 1, 1]),
    ("exp2", f64::exp2, [2, 1, 1]),
    ("expm1", f64::exp_m1, [1, 1, 1]),
    ("log", f64::ln, [1, 1, 1]),
    ("log10", f64::log10, [2, 1, 2]),
    ("log1p", f64::ln_1p, [1, 1, 1]),
    ("log2", f64::log2, [1, 1, 1]),
    ("rsqrt", |a| 1.0 / a.sqrt(), [2, 1, 1]),
    ("sin", f64::sin, [2, 2, 1]),
    ("sinh", f64::sinh, [3, 2, 2]),
    ("tan", f64::tan, [4, 2, 1]),
    ("tanh", f64::tanh, [2, 1, 2]),
];

const BINARY: [Binary; 2] = [("powf", f64::powf, [4, 2, 1]), ("atan2", f64::atan2, [3, 2, 1])];

const EXACT: [Unary; 7] = [
    ("absf", f64::abs, [0; 3]),
    ("ceil", f64::ceil, [0; 3]),
    ("floor", f64::floor, [0; 3]),
    ("round", f64::round, [0; 3]),
    ("roundeven", f64::round_ties_even, [0; 3]),
    ("sqrt", f64::sqrt, [0; 3]),
    ("trunc", f64::trunc, [0; 3]),
];

pub fn modules() -> [Module; 5] {
    [
        floats("math::f16", f16::is_normal, narrow_fma),
        floats("math::bf16", bf16::is_normal, narrow_fma),
        floats("math::f32", f32::is_normal, f32::mul_add),
        floats("math::f64", f64::is_normal, f64::mul_add),
        integers(),
    ]
}

fn floats<F: Float>(name: &'static str, is_normal: fn(F) -> bool, fma: fn(F, F, F) -> F) -> Module {
    let mut menu = Menu::new(Module::new(name, ""));
    // A 16-bit float goes through f32, and may round the other way afterwards.
    let ulps = |[single, double, reference]: Errors| match F::MLIR {
        "f64" => double + reference,
        "f32" => single,
        _ => single.min(1),
    };
    for (name, reference, errors) in EXACT.into_iter().chain(INEXACT) {
        menu.inexact_op(&format!("math.{name} %a : $A"), ulps(errors), move |a: F| {
            F::nearest(reference(a.wide()))
        });
    }
    for (name, reference, errors) in BINARY {
        menu.inexact_op(&format!("math.{name} %a, %b : $A"), ulps(errors), move |(a, b): (F, F)| {
            F::nearest(reference(a.wide(), b.wide()))
        });
    }
    let sincos = "%sin, %cos = math.sincos %b : $R\n%result = arith.select %a, %sin, %cos : $R";
    menu.add(Choice::new("sincos", sincos).within_ulps(ulps([2, 2, 1])), |(sine, x): (bool, F)| {
        F::nearest(if sine { x.wide().sin() } else { x.wide().cos() })
    });
    menu.op("math.fma %a, %b, %c : $A", move |(a, b, c)| fma(a, b, c));
    menu.op("math.isnormal %a : $A", is_normal);
    menu.op("math.isnan %a : $A", |a: F| a.wide().is_nan());
    menu.op("math.isinf %a : $A", |a: F| a.wide().is_infinite());
    menu.op("math.isfinite %a : $A", |a: F| a.wide().is_finite());
    let sign = 1 << (8 * size_of::<F>() - 1);
    menu.op("math.copysign %a, %b : $A", move |(a, b): (F, F)| {
        F::with_bits(a.bits() & !sign | b.bits() & sign)
    });
    menu.op("math.clampf %a to [%b, %c] : $A", |(a, b, c): (F, F, F)| {
        (b < c).then(|| maximum(minimum(a, c), b))
    });

    // Each multiplication adds an error, so powers are small unless the base is ±1.
    let power = |base: F, exponent: i64| match base.wide() {
        1.0 | -1.0 => Some(if exponent % 2 == 0 { F::whole(1) } else { base }),
        x => ((-7..=7).contains(&exponent) && (0.01..100.0).contains(&x.abs()))
            .then(|| F::nearest(x.powf(exponent as f64))),
    };
    menu.inexact_op("math.fpowi %a, %b : $A, i8", ulps([8, 8, 1]), move |(a, b): (F, i8)| power(a, b.into()));
    menu.inexact_op("math.fpowi %a, %b : $A, i32", ulps([8, 8, 1]), move |(a, b): (F, i32)| {
        power(a, b.into())
    });
    menu.inexact_op("math.fpowi %a, %b : $A, i64", ulps([8, 8, 1]), move |(a, b): (F, i64)| power(a, b));
    menu.finish()
}

/// The product is exact in f64. An inexact sum moves to its odd neighbour, so that only the narrowing rounds.
fn narrow_fma<F: Float>(a: F, b: F, c: F) -> F {
    let (product, c) = (a.wide() * b.wide(), c.wide());
    let sum = product + c;
    let error = if product.abs() > c.abs() { c - (sum - product) } else { product - (sum - c) };
    F::nearest(match sum.to_bits() & 1 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    })
}

/// With the `kernel` dialect's own bit ops.
fn integers() -> Module {
    let mut menu = Menu::new(Module::new("math::integers", ""));
    macro_rules! ops {
        ($($S:ty),*) => {$(
            menu.op("math.absi %a : $A", <$S>::checked_abs);
            menu.op("math.ctpop %a : $A", |a: $S| a.count_ones() as $S);
            menu.op("math.ctlz %a : $A", |a: $S| a.leading_zeros() as $S);
            menu.op("math.cttz %a : $A", |a: $S| a.trailing_zeros() as $S);
            menu.op("math.ipowi %a, %b : $A", |(a, b): ($S, $S)| match (a, b) {
                (1 | -1, _) => Some(if b % 2 == 0 { 1 } else { a }),
                (_, ..0) => (a != 0).then_some(0),
                _ => u32::try_from(i128::from(b)).ok().map(|b| a.wrapping_pow(b)),
            });
            menu.op("kernel.brev %a : $A", <$S>::reverse_bits);
            menu.op("kernel.ffs %a : $A", |a: $S| if a == 0 { 0 } else { a.trailing_zeros() as $S + 1 });
        )*};
    }
    ops!(i8, i16, i32, i64);
    menu.finish()
}
