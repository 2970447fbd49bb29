//! The `kernel.h*` ops, with and without fast-math. The unary ones run on all 65,536 inputs.

use half::{bf16, f16};

use crate::harness::{Choice, Float, Menu, Module, Operands, random};

/// An op, its error in ulps, and its reference.
type Unary = (&'static str, u64, fn(f64) -> f64);
type Binary<R> = (&'static str, fn(f64, f64) -> R);

const UNARY: [Unary; 15] = [
    ("hfloor", 0, f64::floor),
    ("hceil", 0, f64::ceil),
    ("hrint", 0, f64::round_ties_even),
    ("htrunc", 0, f64::trunc),
    ("hsqrt", 0, f64::sqrt),
    ("hrcp", 0, f64::recip),
    ("hrsqrt", 1, |a| a.sqrt().recip()),
    ("hsin", 1, f64::sin),
    ("hcos", 1, f64::cos),
    ("hlog", 1, f64::ln),
    ("hlog2", 1, f64::log2),
    ("hlog10", 1, f64::log10),
    ("hexp", 1, f64::exp),
    ("hexp2", 1, f64::exp2),
    ("hexp10", 1, |a| 10f64.powf(a)),
];

/// f64 has over twice the digits of a half, so rounding these again is as rounding once.
const BINARY: [Binary<f64>; 6] = [
    ("hadd", |a, b| a + b),
    ("hsub", |a, b| a - b),
    ("hmul", |a, b| a * b),
    ("hdiv", |a, b| a / b),
    ("hmax", |a, b| if a == b && a.is_sign_positive() || a > b || b.is_nan() { a } else { b }),
    ("hmin", |a, b| if a == b && a.is_sign_negative() || a < b || b.is_nan() { a } else { b }),
];

const COMPARISONS: [Binary<bool>; 6] = [
    ("eq", |a, b| a == b),
    ("ne", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
    ("lt", |a, b| a < b),
    ("le", |a, b| a <= b),
    ("gt", |a, b| a > b),
    ("ge", |a, b| a >= b),
];

pub fn modules() -> [Module; 2] {
    let mut plain = Menu::new(Module::new("half", ""));
    let mut fast = Menu::new(Module::new("half_fast_math", "").with_fast_math());
    add_type::<f16>(&mut plain, &mut fast);
    add_type::<bf16>(&mut plain, &mut fast);
    keeps_subnormals(&mut fast);
    [plain.finish(), fast.finish()]
}

/// Flushing is for `f32`, so upstream's ops on `f16` keep their subnormals too.
fn keeps_subnormals(menu: &mut Menu) {
    for lanes in [None, Some(2)] {
        let bools = lanes.map_or("i1".to_owned(), |lanes| format!("vector<{lanes}xi1>"));
        let least =
            format!("%x = arith.cmpf olt, %a, %b : $A\n%result = arith.select %x, %a, %b : {bools}, $A");
        for (name, body, reference) in [
            ("addf", "%result = arith.addf %a, %b : $A", (|a, b| a + b) as fn(f64, f64) -> f64),
            ("mulf", "%result = arith.mulf %a, %b : $A", |a, b| a * b),
            ("cmpf", &least, |a, b| if a < b { a } else { b }),
        ] {
            let rounded = move |(a, b): (f16, f16)| f16::nearest(reference(a.wide(), b.wide()));
            menu.add_on(choice::<f16>(name, lanes, body), pairs::<f16>, rounded);
        }
        // Just past a tie between two subnormals, by less than f32 could tell.
        let doubles = lanes.map_or("f64".to_owned(), |lanes| format!("vector<{lanes}xf64>"));
        let unit = 2f64.powi(-25) + 2f64.powi(-60);
        let literal = if lanes.is_some() { format!("dense<{unit:e}>") } else { format!("{unit:e}") };
        let body = format!(
            "%unit = arith.constant {literal} : {doubles}
             %count = arith.uitofp %a : $A to {doubles}
             %wide = arith.mulf %count, %unit : {doubles}
             %result = arith.truncf %wide : {doubles} to $R"
        );
        menu.add(choice::<f16>("truncf", lanes, body), move |a: u16| f16::nearest(f64::from(a) * unit));
        menu.add_on(choice::<f16>("fma", lanes, "%result = math.fma %a, %b, %c : $A"), triples::<f16>, fma);
    }
}

fn add_type<T: Float>(plain: &mut Menu, fast: &mut Menu) {
    unary::<T>(plain, None);
    unary::<T>(fast, Some(2));
    for (menu, lanes) in [(&mut *plain, [None, Some(4)]), (fast, [Some(1), Some(2)])] {
        for lanes in lanes {
            binary::<T>(menu, lanes);
            ternary::<T>(menu, lanes);
        }
    }
    ternary::<T>(plain, Some(8));
    three_lanes::<T>(plain);
}

fn choice<T: Float>(name: &str, lanes: Option<usize>, body: impl Into<String>) -> Choice {
    let shape = lanes.map(|lanes| format!("x{lanes}")).unwrap_or_default();
    Choice::new(format!("{name}_{}{shape}", T::MLIR), body).lanes(lanes)
}

fn unary<T: Float>(menu: &mut Menu, lanes: Option<usize>) {
    for (op, ulps, reference) in UNARY {
        let choice = choice::<T>(op, lanes, format!("%result = kernel.{op} %a : $A")).within_ulps(ulps);
        menu.add(choice, move |a: T| T::nearest(reference(a.wide())));
    }
    // As integers, so that a NaN's bits count.
    for (op, cleared, flipped) in [("hneg", 0, 0x8000), ("habs", 0x8000, 0)] {
        let body = format!("%x = kernel.{op} %a : $A\n%result = arith.bitcast %x : $A to $R");
        menu.add(choice::<T>(op, lanes, body), move |a: T| (a.bits() & !cleared ^ flipped) as u16);
    }
}

fn binary<T: Float>(menu: &mut Menu, lanes: Option<usize>) {
    for (op, reference) in BINARY {
        let choice = choice::<T>(op, lanes, format!("%result = kernel.{op} %a, %b : $A"));
        menu.add_on(choice, pairs::<T>, move |(a, b): (T, T)| T::nearest(reference(a.wide(), b.wide())));
    }
    for (comparison, reference) in COMPARISONS {
        let body = format!("%x = kernel.hcmp {comparison} %a, %b : $A\n%result = arith.extui %x : $B to $R");
        let bools = lanes.map_or("i1".to_owned(), |lanes| format!("vector<{lanes}xi1>"));
        let choice = choice::<T>(&format!("hcmp_{comparison}"), lanes, body.replace("$B", &bools));
        menu.add(choice, move |(a, b): (T, T)| u16::from(reference(a.wide(), b.wide())));
    }
}

fn ternary<T: Float>(menu: &mut Menu, lanes: Option<usize>) {
    menu.add_on(choice::<T>("hfma", lanes, "%result = kernel.hfma %a, %b, %c : $A"), triples::<T>, fma);
    let body = "%x = kernel.hmul %a, %b : $A\n%result = kernel.hadd %x, %c : $A";
    menu.add(choice::<T>("unfused", lanes, body), |(a, b, c): (T, T, T)| {
        T::nearest(T::nearest(a.wide() * b.wide()).wide() + c.wide())
    });
}

/// No array holds a vector of three, which is a pair and a lane on its own.
fn three_lanes<T: Float>(menu: &mut Menu) {
    for lane in 0..3 {
        let body = format!(
            "%v = vector.from_elements %a, %b, %c : vector<3x$A>
             %w = vector.from_elements %b, %c, %a : vector<3x$A>
             %x = kernel.hsub %v, %w : vector<3x$A>
             %result = vector.extract %x[{lane}] : $A from vector<3x$A>"
        );
        menu.add(choice::<T>(&format!("lane_{lane}_of_3"), None, body), move |(a, b, c): (T, T, T)| {
            let lanes = [a, b, c, a].map(T::wide);
            T::nearest(lanes[lane] - lanes[lane + 1])
        });
    }
}

/// The product is exact in f64, and Knuth's two-sum gives the sum's error. An inexact sum is made odd.
fn fma<T: Float>((a, b, c): (T, T, T)) -> T {
    let (product, c) = (a.wide() * b.wide(), c.wide());
    let sum = product + c;
    let error = (product - (sum - (sum - product))) + (c - (sum - product));
    T::nearest(match sum.to_bits() & 1 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    })
}

/// The usual samples, and ties: sums with half a unit, products with 1.5, and halves of subnormals.
fn pairs<T: Float>() -> Vec<(T, T)> {
    let half_unit = |a: T| T::nearest((T::with_bits(a.bits() ^ 1).wide() - a.wide()) / 2.0);
    let ties = random(500).into_iter().flat_map(|a: T| {
        let tiny = T::with_bits(a.bits() & 0x807F);
        [(a, half_unit(a)), (a, T::nearest(1.5)), (tiny, T::nearest(0.5)), (tiny, T::nearest(2.0))]
    });
    <(T, T)>::samples().into_iter().chain(ties).collect()
}

/// The usual samples; products that tie, with the least addend to decide them; and sums that cancel.
fn triples<T: Float>() -> Vec<(T, T, T)> {
    let hard = random(500).into_iter().flat_map(|a: T| {
        let (factor, square) = (T::nearest(1.5), T::nearest(-a.wide() * a.wide()));
        [(a, factor, T::with_bits(1)), (a, factor, T::with_bits(0x8001)), (a, a, square)]
    });
    <(T, T, T)>::samples().into_iter().chain(hard).collect()
}
