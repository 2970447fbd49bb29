//! The `math` dialect: exact ops bit for bit, and the rest within the errors that CUDA documents.

use crate::harness::Module;

/// An op, its reference, and CUDA's largest error in ulps for f32 and for f64.
type Unary = (&'static str, fn(f64) -> f64, u64, u64);
type Binary = (&'static str, fn(f64, f64) -> f64, u64, u64);

const UNARY: [Unary; 9] = [
    ("exp", f64::exp, 2, 1),
    ("exp2", f64::exp2, 2, 1),
    ("expm1", f64::exp_m1, 1, 1),
    ("log", f64::ln, 1, 1),
    ("log2", f64::log2, 1, 1),
    ("sin", f64::sin, 2, 2),
    ("cos", f64::cos, 2, 2),
    ("atan", f64::atan, 2, 2),
    ("rsqrt", |a| 1.0 / a.sqrt(), 2, 1),
];

const BINARY: [Binary; 2] = [("powf", f64::powf, 4, 2), ("atan2", f64::atan2, 3, 2)];

/// The reference's own error, in double precision.
const HOST_ULPS: u64 = 1;

pub fn module() -> Module {
    let mut module = Module::new("math", "");
    macro_rules! float_ops {
        ($($F:ty),*) => {$(
            module.op("math.absf %a : $A", <$F>::abs);
            module.op("math.sqrt %a : $A", <$F>::sqrt);
            module.op("math.floor %a : $A", <$F>::floor);
            module.op("math.ceil %a : $A", <$F>::ceil);
            module.op("math.trunc %a : $A", <$F>::trunc);
            module.op("math.round %a : $A", <$F>::round);
            module.op("math.roundeven %a : $A", <$F>::round_ties_even);
            module.op("math.isnan %a : $A", <$F>::is_nan);
            module.op("math.copysign %a, %b : $A", |(a, b): ($F, $F)| a.copysign(b));
            module.op("math.fma %a, %b, %c : $A", |(a, b, c): ($F, $F, $F)| a.mul_add(b, c));
        )*};
    }
    float_ops!(f32, f64);

    macro_rules! integer_ops {
        ($($S:ty),*) => {$(
            module.op("math.absi %a : $A", <$S>::checked_abs);
            module.op("math.ctpop %a : $A", |a: $S| a.count_ones() as $S);
            module.op("math.ctlz %a : $A", |a: $S| a.leading_zeros() as $S);
            module.op("math.cttz %a : $A", |a: $S| a.trailing_zeros() as $S);
        )*};
    }
    integer_ops!(i8, i16, i32, i64);

    for (name, reference, single, double) in UNARY {
        let op = format!("math.{name} %a : $A");
        module.inexact_op(&op, single, move |a: f32| reference(a.into()) as f32);
        module.inexact_op(&op, double + HOST_ULPS, reference);
    }
    for (name, reference, single, double) in BINARY {
        let op = format!("math.{name} %a, %b : $A");
        module.inexact_op(&op, single, move |(a, b): (f32, f32)| reference(a.into(), b.into()) as f32);
        module.inexact_op(&op, double + HOST_ULPS, move |(a, b)| reference(a, b));
    }
    module
}
