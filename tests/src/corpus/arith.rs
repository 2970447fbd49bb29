//! The `arith` dialect, op by op and type by type.

use half::f16;

use crate::harness::Module;

pub fn integers() -> Module {
    let mut module = Module::new("arith::integers", "");
    macro_rules! ops {
        ($($S:ty, $U:ty);*) => {$(
            module.op("arith.addi %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_add(b));
            module.op("arith.subi %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_sub(b));
            module.op("arith.muli %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_mul(b));
            module.op("arith.divsi %a, %b : $A", |(a, b): ($S, $S)| a.checked_div(b));
            module.op("arith.divui %a, %b : $A", |(a, b): ($U, $U)| a.checked_div(b));
            module.op("arith.remsi %a, %b : $A", |(a, b): ($S, $S)| a.checked_rem(b));
            module.op("arith.remui %a, %b : $A", |(a, b): ($U, $U)| a.checked_rem(b));
            module.op("arith.floordivsi %a, %b : $A", |(a, b): ($S, $S)| {
                a.checked_div(b).map(|quotient| quotient - <$S>::from(a % b != 0 && (a < 0) != (b < 0)))
            });
            module.op("arith.ceildivui %a, %b : $A", |(a, b): ($U, $U)| (b != 0).then(|| a.div_ceil(b)));
            module.op("arith.andi %a, %b : $A", |(a, b): ($U, $U)| a & b);
            module.op("arith.ori %a, %b : $A", |(a, b): ($U, $U)| a | b);
            module.op("arith.xori %a, %b : $A", |(a, b): ($U, $U)| a ^ b);
            module.op("arith.shli %a, %b : $A", |(a, b): ($U, $U)| a.checked_shl(amount(b)));
            module.op("arith.shrui %a, %b : $A", |(a, b): ($U, $U)| a.checked_shr(amount(b)));
            module.op("arith.shrsi %a, %b : $A", |(a, b): ($S, $U)| a.checked_shr(amount(b)));
            module.op("arith.maxsi %a, %b : $A", |(a, b): ($S, $S)| a.max(b));
            module.op("arith.minsi %a, %b : $A", |(a, b): ($S, $S)| a.min(b));
            module.op("arith.maxui %a, %b : $A", |(a, b): ($U, $U)| a.max(b));
            module.op("arith.minui %a, %b : $A", |(a, b): ($U, $U)| a.min(b));
            module.op("arith.cmpi eq, %a, %b : $A", |(a, b): ($S, $S)| a == b);
            module.op("arith.cmpi slt, %a, %b : $A", |(a, b): ($S, $S)| a < b);
            module.op("arith.cmpi uge, %a, %b : $A", |(a, b): ($U, $U)| a >= b);
            module.op("arith.select %a, %b, %c : $R", |(a, b, c): (bool, $S, $S)| if a { b } else { c });
        )*};
    }
    ops!(i8, u8; i16, u16; i32, u32; i64, u64);
    module
}

/// A shift amount that stays too large if it is.
fn amount(bits: impl TryInto<u32>) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

pub fn floats() -> Module {
    let mut module = Module::new("arith::floats", "");
    macro_rules! ops {
        ($($F:ty),*) => {$(
            module.op("arith.negf %a : $A", |a: $F| -a);
            module.op("arith.addf %a, %b : $A", |(a, b): ($F, $F)| a + b);
            module.op("arith.subf %a, %b : $A", |(a, b): ($F, $F)| a - b);
            module.op("arith.mulf %a, %b : $A", |(a, b): ($F, $F)| a * b);
            module.op("arith.divf %a, %b : $A", |(a, b): ($F, $F)| a / b);
            module.op("arith.remf %a, %b : $A", |(a, b): ($F, $F)| a % b);
            module.op("arith.maximumf %a, %b : $A", |(a, b): ($F, $F)| {
                if a.is_nan() || b.is_nan() { <$F>::NAN } else { std::cmp::max_by(a, b, <$F>::total_cmp) }
            });
            module.op("arith.minimumf %a, %b : $A", |(a, b): ($F, $F)| {
                if a.is_nan() || b.is_nan() { <$F>::NAN } else { std::cmp::min_by(a, b, <$F>::total_cmp) }
            });
            module.op("arith.cmpf oeq, %a, %b : $A", |(a, b): ($F, $F)| a == b);
            module.op("arith.cmpf olt, %a, %b : $A", |(a, b): ($F, $F)| a < b);
            module.op("arith.cmpf une, %a, %b : $A", |(a, b): ($F, $F)| a != b);
            module.op("arith.cmpf uno, %a, %b : $A", |(a, b): ($F, $F)| a.is_nan() || b.is_nan());
        )*};
    }
    ops!(f32, f64);
    module
}

pub fn conversions() -> Module {
    let mut module = Module::new("arith::conversions", "");
    module.op("arith.extui %a : $A to $R", |a: bool| i32::from(a));
    module.op("arith.extsi %a : $A to $R", |a: bool| -i32::from(a));
    module.op("arith.extui %a : $A to $R", |a: u8| u64::from(a));
    module.op("arith.extsi %a : $A to $R", |a: i16| i64::from(a));
    module.op("arith.trunci %a : $A to $R", |a: i64| a as i8);
    module.op("arith.trunci %a : $A to $R", |a: i32| a & 1 == 1);
    module.op("arith.sitofp %a : $A to $R", |a: i64| a as f32);
    module.op("arith.uitofp %a : $A to $R", |a: u32| a as f32);
    module.op("arith.uitofp %a : $A to $R", |a: u64| a as f64);
    module.op("arith.fptosi %a : $A to $R", |a: f32| (a.abs() < 2f32.powi(31)).then_some(a as i32));
    module.op("arith.fptoui %a : $A to $R", |a: f64| (0.0..2f64.powi(64)).contains(&a).then_some(a as u64));
    module.op("arith.extf %a : $A to $R", |a: f16| a.to_f32());
    module.op("arith.extf %a : $A to $R", |a: f32| f64::from(a));
    module.op("arith.truncf %a : $A to $R", |a: f32| f16::from_f32(a));
    module.op("arith.truncf %a : $A to $R", |a: f64| a as f32);
    module.op("arith.bitcast %a : $A to $R", |a: f64| a.to_bits());
    module
}
