//! The functions of real numbers, against Rust's in f64, or where it has none as good against `values.txt`.

use super::{call, exact, import, inexact};
use crate::harness::{Choice, Element, Float, Menu, Operands};

/// A function, CUDA's largest errors in ulps for f32 and for f64, and its reference.
type Unary = (&'static str, [u64; 2], fn(f64) -> f64);
type Binary = (&'static str, [u64; 2], fn(f64, f64) -> f64);

const UNARY: [Unary; 29] = [
    ("ceil", [0, 0], f64::ceil),
    ("fabs", [0, 0], f64::abs),
    ("floor", [0, 0], f64::floor),
    ("logb", [0, 0], logb),
    ("nearbyint", [0, 0], f64::round_ties_even),
    ("rint", [0, 0], f64::round_ties_even),
    ("round", [0, 0], f64::round),
    ("sqrt", [0, 0], f64::sqrt),
    ("trunc", [0, 0], f64::trunc),
    ("acos", [2, 2], f64::acos),
    ("asin", [2, 2], f64::asin),
    ("atan", [2, 2], f64::atan),
    ("cbrt", [1, 1], f64::cbrt),
    ("cos", [2, 2], f64::cos),
    ("cosh", [2, 1], f64::cosh),
    ("exp", [2, 1], f64::exp),
    ("exp10", [2, 1], |a| 10f64.powf(a)),
    ("exp2", [2, 1], f64::exp2),
    ("expm1", [1, 1], f64::exp_m1),
    ("log", [1, 1], f64::ln),
    ("log10", [2, 1], f64::log10),
    ("log1p", [1, 1], f64::ln_1p),
    ("log2", [1, 1], f64::log2),
    ("rcbrt", [1, 1], |a| a.cbrt().recip()),
    ("rsqrt", [2, 1], |a| a.sqrt().recip()),
    ("sin", [2, 2], f64::sin),
    ("sinh", [3, 2], f64::sinh),
    ("tan", [4, 2], f64::tan),
    ("tanh", [2, 1], f64::tanh),
];

const BINARY: [Binary; 9] = [
    ("copysign", [0, 0], f64::copysign),
    ("fdim", [0, 0], |a, b| if a <= b { 0.0 } else { a - b }),
    ("fmax", [0, 0], |a, b| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_gt() { a } else { b }),
    ("fmin", [0, 0], |a, b| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b }),
    ("fmod", [0, 0], |a, b| a % b),
    ("remainder", [0, 0], remainder),
    ("atan2", [3, 2], f64::atan2),
    ("hypot", [3, 2], f64::hypot),
    ("pow", [4, 2], f64::powf),
];

/// What the tests of the two precisions differ in.
trait Real: Float {
    const SUFFIX: &str = if Self::TYPE.size == 4 { "f" } else { "" };

    fn name(stem: &str) -> String {
        format!("{stem}{}", Self::SUFFIX)
    }

    /// Against an exact result.
    fn documented<E>([single, double]: [E; 2]) -> E {
        if Self::TYPE.size == 4 { single } else { double }
    }

    /// Against Rust's f64, whose own inexact functions err by an ulp.
    fn ulps([single, double]: [u64; 2]) -> u64 {
        Self::documented([single, double + double.min(1)])
    }
}

impl<F: Float> Real for F {}

pub fn add_single(menu: &mut Menu) {
    add::<f32>(menu);
    exact(menu, "fmaf", |(a, b, c): (f32, f32, f32)| a.mul_add(b, c));
    exact(menu, "saturatef", |a: f32| (a != 0.0).then(|| if a.is_nan() { 0.0 } else { a.clamp(0.0, 1.0) }));
}

pub fn add_double(menu: &mut Menu) {
    add::<f64>(menu);
    exact(menu, "fma", |(a, b, c): (f64, f64, f64)| a.mul_add(b, c));
    let choice = call::<f64, f64>(menu, "rcp64h").within(4e-6);
    menu.add(choice, |a: f64| (1.0..10.0).contains(&a.abs()).then(|| a.recip()));
}

fn add<F: Real>(menu: &mut Menu) {
    for (name, ulps, reference) in UNARY {
        inexact(menu, &F::name(name), F::ulps(ulps), move |a: F| F::nearest(reference(a.wide())));
    }
    for (name, ulps, reference) in BINARY {
        // An error of one ulp may take the largest number to infinity.
        let reference = move |(a, b): (F, F)| {
            Some(reference(a.wide(), b.wide())).filter(|exact| exact.abs() != f64::MAX).map(F::nearest)
        };
        inexact(menu, &F::name(name), F::ulps(ulps), reference);
    }
    tabulated::<F>(menu);
    norms::<F>(menu);
    with_integers::<F>(menu);
    with_pointers::<F>(menu);
    exact(menu, &F::name("nextafter"), |(a, b): (F, F)| match (a.wide(), b.wide()) {
        (x, y) if x.is_nan() || y.is_nan() => F::nearest(f64::NAN),
        (x, y) if x == y => b,
        (0.0, y) => F::with_bits(F::nearest(0f64.copysign(y)).bits() + 1),
        (x, y) => F::with_bits(if (x < y) == (x > 0.0) { a.bits() + 1 } else { a.bits() - 1 }),
    });
}

fn tabulated<F: Real>(menu: &mut Menu) {
    for line in include_str!("values.txt").lines().filter(|line| !line.starts_with('#')) {
        let words = Vec::from_iter(line.split(' '));
        let (name, t) = (F::name(words[0]), F::MLIR);
        let choice = if matches!(words[0], "jn" | "yn") {
            let call = import(menu, &name, "%order, %a", &format!("(i32, {t}) -> {t}"));
            let body = format!("%order = arith.constant 3 : i32\n%result = {call}");
            Choice::new(name, body).within(F::documented([2.2e-6, 5e-12]))
        } else {
            call::<F, F>(menu, &name).within_ulps(F::documented([words[1], words[2]]).parse().unwrap())
        };
        check_table::<F>(menu, choice, words[0]);
    }
}

/// Checks `choice` against the line for `function`.
fn check_table<F: Real>(menu: &mut Menu, choice: Choice, function: &str) {
    let mut lines = include_str!("values.txt").lines().map(|line| Vec::from_iter(line.split(' ')));
    let words = lines.find(|words| words[0] == function).expect("the function is in the table");
    let row = |pair: &[&str]| (pair[0].parse::<f32>().unwrap().into(), pair[1].parse().unwrap());
    let rows: Vec<(f64, f64)> = words[3..].chunks(2).map(row).collect();
    let arguments = Vec::from_iter(rows.iter().map(|row| F::nearest(row.0)));
    let reference = move |a: F| rows.iter().find(|row| row.0 == a.wide()).map(|row| F::nearest(row.1));
    menu.add_on(choice, move || arguments.clone(), reference);
}

fn norms<F: Real>(menu: &mut Menu) {
    let t = F::MLIR;
    for (name, count, ulps) in [
        ("rhypot", 2, [2, 1]),
        ("norm3d", 3, [3, 2]),
        ("rnorm3d", 3, [2, 1]),
        ("norm4d", 4, [3, 2]),
        ("rnorm4d", 4, [2, 1]),
    ] {
        let operands = ["%a", "%b", "%c", "%d"][..count].join(", ");
        let call =
            import(menu, &F::name(name), &operands, &format!("({}) -> {t}", vec![t; count].join(", ")));
        let choice = Choice::new(F::name(name), format!("%d = arith.constant 0.75 : {t}\n%result = {call}"));
        // The reference rounds up to four times.
        menu.add(choice.within_ulps(F::ulps(ulps) + F::documented([0, 2])), move |(a, b, c): (F, F, F)| {
            let norm =
                [a.wide(), b.wide(), c.wide(), 0.75][..count].iter().fold(0f64, |norm, x| norm.hypot(*x));
            let result = F::nearest(if name.starts_with('r') { norm.recip() } else { norm });
            (norm.is_nan() || (1e-30..1e30).contains(&norm)).then_some(result)
        });
    }
}

fn with_integers<F: Real>(menu: &mut Menu) {
    let exponents = || Vec::from_iter(<(F, i32)>::samples().into_iter().map(|(a, n)| (a, n % 400)));
    for name in ["ldexp", "scalbn"] {
        let choice = call::<(F, i32), F>(menu, &F::name(name));
        menu.add_on(choice, exponents, |(a, n): (F, i32)| F::nearest(a.wide() * 2f64.powi(n)));
    }
    // Each of the squarings doubles the error so far.
    inexact(menu, &F::name("powi"), 16, |(a, n): (F, i32)| {
        let in_range = (0.01..100.0).contains(&a.wide().abs()) && (-8..8).contains(&n);
        in_range.then(|| F::nearest(a.wide().powf(n.into())))
    });
    exact(menu, &F::name("ilogb"), |a: F| if a.wide().is_nan() { i32::MIN } else { logb(a.wide()) as i32 });
    let fitting = |x: f64| (x.abs() < 9e18).then_some(x as i64);
    exact(menu, &F::name("llrint"), move |a: F| fitting(a.wide().round_ties_even()));
    exact(menu, &F::name("llround"), move |a: F| fitting(a.wide().round()));
}

fn with_pointers<F: Real>(menu: &mut Menu) {
    let (t, finite) = (F::MLIR, |a: F| Some(a.wide()).filter(|a| a.is_finite()));
    let exponent = |a: f64| if a == 0.0 { 0 } else { logb(a) as i32 + 1 };
    let [fraction, power] =
        outputs(menu, &F::name("frexp"), "%a, %p", &format!("({t}, !llvm.ptr) -> {t}"), "i32");
    menu.add(power, move |a: F| finite(a).map(exponent));
    menu.add(fraction, move |a: F| {
        let (a, n) = finite(a).map(|a| (a, exponent(a)))?;
        Some(F::nearest(a / 2f64.powi(n / 2) / 2f64.powi(n - n / 2)))
    });

    let [fraction, whole] = outputs(menu, &F::name("modf"), "%a, %p", &format!("({t}, !llvm.ptr) -> {t}"), t);
    menu.add(fraction, move |a: F| finite(a).map(|a| F::nearest(a.fract().copysign(a))));
    menu.add(whole, |a: F| F::nearest(a.wide().trunc()));

    let ty = format!("({t}, {t}, !llvm.ptr) -> {t}");
    let [rest, quotient] = outputs(menu, &F::name("remquo"), "%a, %b, %p", &ty, "i32");
    menu.add(rest, |(a, b): (F, F)| F::nearest(remainder(a.wide(), b.wide())));
    menu.add(quotient, move |(a, b): (F, F)| {
        let (a, b) = (finite(a)?, finite(b)?);
        let quotient = ((a - remainder(a, b)) / b).round();
        (quotient.abs() < 1e9).then_some(quotient as i32 % 8)
    });

    let [sin, cos] =
        sine_and_cosine(menu, &F::name("sincos"), t).map(|choice| choice.within_ulps(F::ulps([2, 2])));
    menu.add(sin, |a: F| F::nearest(a.wide().sin()));
    menu.add(cos, |a: F| F::nearest(a.wide().cos()));
    for (choice, function) in
        sine_and_cosine(menu, &F::name("sincospi"), t).into_iter().zip(["sinpi", "cospi"])
    {
        check_table::<F>(menu, choice.within_ulps(F::documented([1, 2])), function);
    }

    let call = import(menu, &F::name("nan"), "%tag", &format!("(!llvm.ptr) -> {t}"));
    let body = format!("%tag = llvm.mlir.zero : !llvm.ptr\n%result = {call}");
    menu.add(Choice::new(F::name("nan"), body), |_: F| F::nearest(f64::NAN));
}

/// The fast functions, where CUDA bounds their errors.
pub fn add_fast(menu: &mut Menu) {
    let on = |range: std::ops::Range<f64>, reference: fn(f64) -> f64| {
        move |a: f32| range.contains(&a.wide()).then(|| reference(a.wide()) as f32)
    };
    // A function, a range, the logarithm of its absolute error there, and its reference.
    let absolute = [
        ("sin", -3.0..3.0, -21.0, f64::sin as fn(f64) -> f64),
        ("cos", -3.0..3.0, -21.0, f64::cos),
        ("tan", -1.0..1.0, -18.0, f64::tan),
        ("tanh", -10.0..10.0, -10.0, f64::tanh),
        ("log", 0.5..2.0, -21.0, f64::ln),
        ("log2", 0.5..2.0, -21.0, f64::log2),
        ("log10", 0.5..2.0, -23.0, f64::log10),
    ];
    for (name, range, log_error, reference) in absolute {
        let choice = call::<f32, f32>(menu, &format!("fast_{name}f")).within(f64::exp2(log_error));
        menu.add(choice, on(range, reference));
    }
    let [sin, cos] =
        sine_and_cosine(menu, "fast_sincosf", "f32").map(|choice| choice.within(f64::exp2(-21.0)));
    menu.add(sin, on(-3.0..3.0, f64::sin));
    menu.add(cos, on(-3.0..3.0, f64::cos));
    inexact(menu, "fast_expf", 13, on(-10.0..10.0, f64::exp));
    inexact(menu, "fast_exp10f", 31, on(-10.0..10.0, |a| 10f64.powf(a)));
    inexact(menu, "fast_powf", 64, |(a, b): (f32, f32)| {
        ((0.25..4.0).contains(&a) && b.abs() < 4.0).then(|| f64::from(a).powf(b.wide()) as f32)
    });
    inexact(menu, "fast_fdividef", 2, |(a, b): (f32, f32)| {
        [a, b].iter().all(|x| (1e-15..1e15).contains(&x.abs())).then_some(a / b)
    });
}

/// Choices for a function's result, and for the `written` value that it leaves at `%p`.
fn outputs(menu: &mut Menu, name: &str, operands: &str, ty: &str, written: &str) -> [Choice; 2] {
    let (call, cell) = (import(menu, name, operands, ty), cell("p", written));
    [
        Choice::new(name, format!("{cell}%result = {call}")),
        Choice::new(format!("{name}_written"), format!("{cell}%returned = {call}\n{}", read("p", written))),
    ]
}

fn sine_and_cosine(menu: &mut Menu, name: &str, t: &str) -> [Choice; 2] {
    let call = import(menu, name, "%a, %sin, %cos", &format!("({t}, !llvm.ptr, !llvm.ptr) -> ()"));
    let cells = cell("sin", t) + &cell("cos", t);
    ["sin", "cos"]
        .map(|part| Choice::new(format!("{name}_{part}"), format!("{cells}{call}\n{}", read(part, t))))
}

fn cell(pointer: &str, t: &str) -> String {
    format!(
        "%{pointer}_cell = kernel.local_array : memref<{t}>
         %{pointer} = kernel.address_of %{pointer}_cell[] : memref<{t}>\n"
    )
}

fn read(pointer: &str, t: &str) -> String {
    format!("%result = memref.load %{pointer}_cell[] : memref<{t}>")
}

fn logb(a: f64) -> f64 {
    match a.abs() {
        size if size.is_subnormal() => logb(size * 2f64.powi(64)) - 64.0,
        size if size.is_normal() => (size.bits() >> 52) as f64 - 1023.0,
        size => size.log2(),
    }
}

/// What is left of `a` after the nearest multiple of `b`, the even one in a tie. Every step is exact.
fn remainder(a: f64, b: f64) -> f64 {
    let (size, step) = (a.abs(), b.abs());
    let (rest, is_odd) = (size % step, size % (2.0 * step) >= step);
    let goes_over = rest > step - rest || rest == step - rest && is_odd;
    (if goes_over { rest - step } else { rest }) * a.signum()
}
