//! The `arith` dialect, op by op and type by type.

use half::{bf16, f16};

use super::edges::to_integer;
use crate::harness::{Float, Menu, Module};

pub fn modules() -> [Module; 4] {
    [integers(), booleans_and_indices(), floats(), conversions()]
}

fn integers() -> Module {
    let mut menu = Menu::new(Module::new("arith::integers", ""));
    macro_rules! ops {
        ($($S:ty, $U:ty);*) => {$(
            menu.op("arith.ceildivsi %a, %b : $A", |(a, b): ($S, $S)| {
                a.checked_div(b).map(|quotient| quotient + <$S>::from(a % b != 0 && (a < 0) == (b < 0)))
            });
            menu.ops("carry $A", "%_, %result = arith.addui_extended %a, %b : $A, i1", |(a, b): ($U, $U)| {
                a.overflowing_add(b).1
            });
            menu.ops("mulsi_high $A", "%_, %result = arith.mulsi_extended %a, %b : $A", |(a, b): ($S, $S)| {
                ((i128::from(a) * i128::from(b)) >> <$S>::BITS) as $S
            });
            menu.ops("mului_high $A", "%_, %result = arith.mului_extended %a, %b : $A", |(a, b): ($U, $U)| {
                ((u128::from(a) * u128::from(b)) >> <$U>::BITS) as $U
            });
            menu.ops("cmpi $A", &comparisons("cmpi", "eq ne slt sle sgt sge ult ule ugt uge"), |(a, b): ($S, $S)| {
                let (c, d) = (a as $U, b as $U);
                pack(&[a == b, a != b, a < b, a <= b, a > b, a >= b, c < d, c <= d, c > d, c >= d])
            });
            menu.op("arith.addi %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_add(b));
            menu.op("arith.subi %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_sub(b));
            menu.op("arith.muli %a, %b : $A", |(a, b): ($S, $S)| a.wrapping_mul(b));
            menu.op("arith.divsi %a, %b : $A", |(a, b): ($S, $S)| a.checked_div(b));
            menu.op("arith.divui %a, %b : $A", |(a, b): ($U, $U)| a.checked_div(b));
            menu.op("arith.remsi %a, %b : $A", |(a, b): ($S, $S)| a.checked_rem(b));
            menu.op("arith.remui %a, %b : $A", |(a, b): ($U, $U)| a.checked_rem(b));
            menu.op("arith.floordivsi %a, %b : $A", |(a, b): ($S, $S)| {
                a.checked_div(b).map(|quotient| quotient - <$S>::from(a % b != 0 && (a < 0) != (b < 0)))
            });
            menu.op("arith.ceildivui %a, %b : $A", |(a, b): ($U, $U)| (b != 0).then(|| a.div_ceil(b)));
            menu.op("arith.andi %a, %b : $A", |(a, b): ($U, $U)| a & b);
            menu.op("arith.ori %a, %b : $A", |(a, b): ($U, $U)| a | b);
            menu.op("arith.xori %a, %b : $A", |(a, b): ($U, $U)| a ^ b);
            menu.op("arith.shli %a, %b : $A", |(a, b): ($U, $U)| a.unbounded_shl(amount(b)));
            menu.op("arith.shrui %a, %b : $A", |(a, b): ($U, $U)| a.unbounded_shr(amount(b)));
            menu.op("arith.shrsi %a, %b : $A", |(a, b): ($S, $U)| a.unbounded_shr(amount(b)));
            menu.op("arith.maxsi %a, %b : $A", |(a, b): ($S, $S)| a.max(b));
            menu.op("arith.minsi %a, %b : $A", |(a, b): ($S, $S)| a.min(b));
            menu.op("arith.maxui %a, %b : $A", |(a, b): ($U, $U)| a.max(b));
            menu.op("arith.minui %a, %b : $A", |(a, b): ($U, $U)| a.min(b));

            menu.op("arith.select %a, %b, %c : $R", |(a, b, c): (bool, $S, $S)| if a { b } else { c });
        )*};
    }
    ops!(i8, u8; i16, u16; i32, u32; i64, u64);
    // NVIDIA's assembler has forgotten to wrap these.
    let widen = "\n%result = arith.extsi %narrow : $A to $R";
    let negate = "%zero = arith.constant 0 : $A\n%narrow = arith.subi %zero, %a : $A";
    menu.ops("widened_negation $A", &format!("{negate}{widen}"), |a: i16| i64::from(a.wrapping_neg()));
    menu.ops("widened_abs $A", &format!("%narrow = math.absi %a : $A{widen}"), |a: i16| {
        i32::from(a.wrapping_abs())
    });
    menu.ops(
        "widened_difference $A",
        &format!("%narrow = arith.subi %a, %b : $A{widen}"),
        |(a, b): (i16, i16)| i32::from(a.wrapping_sub(b)),
    );
    menu.finish()
}

/// A shift amount that stays too large if it is.
fn amount(bits: impl TryInto<u32>) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

/// Ops that compare `%a` and `%b` by each predicate, and [`pack`] the answers.
fn comparisons(op: &str, predicates: &str) -> String {
    let mut ops = String::from("%sum0 = arith.constant 0 : i32\n");
    let predicates = Vec::from_iter(predicates.split(' '));
    for (bit, predicate) in predicates.iter().enumerate() {
        let sum = if bit + 1 == predicates.len() { "%result".into() } else { format!("%sum{}", bit + 1) };
        ops += &format!(
            "%holds{bit} = arith.{op} {predicate}, %a, %b : $A
             %bit{bit} = arith.extui %holds{bit} : i1 to i32
             %twice{bit} = arith.addi %sum{bit}, %sum{bit} : i32
             {sum} = arith.ori %twice{bit}, %bit{bit} : i32\n"
        );
    }
    ops
}

fn pack(bits: &[bool]) -> u32 {
    bits.iter().fold(0, |sum, &bit| sum << 1 | u32::from(bit))
}

/// As a signed number, `true` is −1.
fn booleans_and_indices() -> Module {
    let mut menu = Menu::new(Module::new("arith::booleans_and_indices", ""));
    menu.op("arith.addi %a, %b : $A", |(a, b): (bool, bool)| a ^ b);
    menu.op("arith.subi %a, %b : $A", |(a, b): (bool, bool)| a ^ b);
    menu.op("arith.muli %a, %b : $A", |(a, b): (bool, bool)| a & b);
    menu.op("arith.divui %a, %b : $A", |(a, b): (bool, bool)| b.then_some(a));
    menu.op("arith.remui %a, %b : $A", |(_, b): (bool, bool)| b.then_some(false));
    menu.op("arith.ori %a, %b : $A", |(a, b): (bool, bool)| a | b);
    menu.op("arith.maxsi %a, %b : $A", |(a, b): (bool, bool)| a & b);
    menu.op("arith.maxui %a, %b : $A", |(a, b): (bool, bool)| a | b);
    menu.op("arith.select %a, %b, %c : $R", |(a, b, c): (bool, bool, bool)| if a { b } else { c });
    menu.ops("cmpi $A", &comparisons("cmpi", "eq slt sge ult uge"), |(a, b): (bool, bool)| {
        pack(&[a == b, a & !b, !a | b, !a & b, a | !b])
    });

    type Rule = fn(i64, i64) -> Option<i64>;
    let rules: [(&str, Rule); 8] = [
        ("arith.muli %x, %y : index", |a, b| Some(a.wrapping_mul(b))),
        ("arith.divsi %x, %y : index", i64::checked_div),
        ("index.add %x, %y", |a, b| Some(a.wrapping_add(b))),
        ("index.rems %x, %y", i64::checked_rem),
        ("index.maxu %x, %y", |a, b| Some((a as u64).max(b as u64) as i64)),
        ("index.floordivs %x, %y", |a, b| (b > 0).then(|| a.div_euclid(b))),
        ("affine.apply affine_map<(x)[y] -> (x mod y)>(%x)[%y]", |a, b| (b > 0).then(|| a.rem_euclid(b))),
        ("affine.min affine_map<(x, y) -> (x, y)>(%x, %y)", |a, b| Some(a.min(b))),
    ];
    for (op, rule) in rules {
        let body = format!(
            "%x = arith.index_cast %a : i64 to index
             %y = index.casts %b : i64 to index
             %z = {op}
             %result = arith.index_cast %z : index to i64"
        );
        menu.ops(op, &body, move |(a, b)| rule(a, b));
    }
    let through =
        |cast| format!("%x = arith.{cast} %a : $A to index\n%result = arith.{cast} %x : index to $R");
    menu.ops("index_cast $A", &through("index_cast"), |a: i32| i64::from(a));
    menu.ops("index_castui $A", &through("index_castui"), |a: u32| u64::from(a));
    menu.ops("index_castui $A", &through("index_castui"), |a: u8| u64::from(a));
    menu.finish()
}

fn floats() -> Module {
    let mut menu = Menu::new(Module::new("arith::floats", ""));
    let predicates = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno";
    macro_rules! ops {
        ($($F:ty),*) => {$(
            menu.op("arith.negf %a : $A", |a: $F| -a);
            menu.op("arith.addf %a, %b : $A", |(a, b): ($F, $F)| a + b);
            menu.op("arith.subf %a, %b : $A", |(a, b): ($F, $F)| a - b);
            menu.op("arith.mulf %a, %b : $A", |(a, b): ($F, $F)| a * b);
            menu.op("arith.divf %a, %b : $A", |(a, b): ($F, $F)| a / b);
            menu.op("arith.remf %a, %b : $A", |(a, b): ($F, $F)| a % b);
            menu.op("arith.maximumf %a, %b : $A", |(a, b)| maximum::<$F>(a, b));
            menu.op("arith.minimumf %a, %b : $A", |(a, b)| minimum::<$F>(a, b));
            menu.op("arith.maxnumf %a, %b : $A", |(a, b)| max_number::<$F>(a, b));
            menu.op("arith.minnumf %a, %b : $A", |(a, b)| min_number::<$F>(a, b));
            menu.op("arith.select %a, %b, %c : $R", |(a, b, c): (bool, $F, $F)| if a { b } else { c });
            menu.ops("cmpf $A", &comparisons("cmpf", predicates), |(a, b): ($F, $F)| {
                let unordered = a.is_nan() || b.is_nan();
                let ordered = [a == b, a != b && !unordered, a < b, a <= b, a > b, a >= b];
                pack(&[&ordered[..], &[!unordered], &ordered.map(|holds| holds || unordered), &[unordered]].concat())
            });
            let unfused = "%product = arith.mulf %a, %b : $A\n%result = arith.addf %product, %c : $A";
            menu.ops("unfused $A", unfused, |(a, b, c): ($F, $F, $F)| a * b + c);
        )*};
    }
    ops!(f16, bf16, f32, f64);
    menu.finish()
}

/// A NaN wins, and −0 is below +0.
pub fn maximum<F: Float>(a: F, b: F) -> F {
    let (x, y) = (a.wide(), b.wide());
    if x.is_nan() || !y.is_nan() && x.total_cmp(&y).is_ge() { a } else { b }
}

pub fn minimum<F: Float>(a: F, b: F) -> F {
    F::nearest(-maximum(-a.wide(), -b.wide()))
}

/// A NaN loses, and either zero may win.
pub fn max_number<F: Float>(a: F, b: F) -> Option<F> {
    (a != b || a.bits() == b.bits()).then_some(if a > b || b.wide().is_nan() { a } else { b })
}

pub fn min_number<F: Float>(a: F, b: F) -> Option<F> {
    max_number(-a.wide(), -b.wide()).map(|negated| F::nearest(-negated))
}

fn conversions() -> Module {
    let mut menu = Menu::new(Module::new("arith::conversions", ""));
    menu.op("arith.extui %a : $A to $R", |a: bool| i32::from(a));
    menu.op("arith.extsi %a : $A to $R", |a: bool| -i32::from(a));
    menu.op("arith.extui %a : $A to $R", |a: u8| u64::from(a));
    menu.op("arith.extsi %a : $A to $R", |a: i8| i16::from(a));
    menu.op("arith.extsi %a : $A to $R", |a: i16| i64::from(a));
    menu.op("arith.extui %a : $A to $R", |a: u32| u64::from(a));
    menu.op("arith.trunci %a : $A to $R", |a: i64| a as i8);
    menu.op("arith.trunci %a : $A to $R", |a: i32| a & 1 == 1);
    macro_rules! with_integers {
        ($F:ty: $($S:ty, $U:ty);*) => {$(
            menu.op("arith.sitofp %a : $A to $R", |a: $S| from_integer::<$F>(a.into()));
            menu.op("arith.uitofp %a : $A to $R", |a: $U| from_integer::<$F>(a.into()));
            menu.op("arith.fptosi %a : $A to $R", |a: $F| to_integer(a, <$S>::BITS, true) as $S);
            menu.op("arith.fptoui %a : $A to $R", |a: $F| to_integer(a, <$U>::BITS, false) as $U);
        )*};
    }
    macro_rules! floats {
        ($($F:ty),*) => {$(
            with_integers!($F: i8, u8; i16, u16; i32, u32; i64, u64);
            menu.op("arith.sitofp %a : $A to $R", |a: bool| from_integer::<$F>(-i128::from(a)));
            menu.op("arith.uitofp %a : $A to $R", |a: bool| from_integer::<$F>(a.into()));
            menu.op("arith.bitcast %a : $A to $R", <$F>::to_bits);
        )*};
    }
    floats!(f16, bf16, f32, f64);
    macro_rules! widths {
        ($($Narrow:ty, $Wide:ty);*) => {$(
            menu.op("arith.extf %a : $A to $R", |a: $Narrow| <$Wide>::from(a));
            menu.op("arith.truncf %a : $A to $R", |a: $Wide| <$Narrow>::nearest(a.into()));
        )*};
    }
    widths!(f16, f32; f16, f64; bf16, f32; bf16, f64; f32, f64);

    // Every 16-bit number plus 2⁻⁴⁰, which f32 would lose. Some are just past a tie.
    let past_a_tie = "%tiny = arith.constant 0x3D70000000000000 : f64
                      %whole = arith.uitofp %a : i16 to f64
                      %sum = arith.addf %whole, %tiny : f64
                      %result = arith.truncf %sum : f64 to $R";
    menu.ops("rounds_once $R", past_a_tie, |a: u16| f16::nearest(f64::from(a) + 2f64.powi(-40)));
    menu.ops("rounds_once $R", past_a_tie, |a: u16| bf16::nearest(f64::from(a) + 2f64.powi(-40)));
    menu.finish()
}

fn from_integer<F: Float>(number: i128) -> F {
    // The last of 53 bits stands for all below it, so that narrowing the f64 is the only rounding.
    let lost = if F::MLIR == "f64" { 0 } else { 75u32.saturating_sub(number.abs().leading_zeros()) };
    let kept = number.abs() >> lost | i128::from(number.abs().trailing_zeros() < lost);
    F::nearest(((kept << lost) * number.signum()) as f64)
}
