//! The `complex` dialect and `kernel.cmath`, on both types.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use num_complex::Complex64 as Z;

use crate::harness::{Case, Float, Module, tabulate};

type Rule = fn(Z, Z) -> Z;

/// The parts of the operands are small multiples of a quarter, so these round nothing.
const EXACT: [(&str, Rule); 5] = [
    ("add %a, %b", |a, b| a + b),
    ("sub %a, %b", |a, b| a - b),
    ("mul %a, %b", |a, b| a * b),
    ("neg %a", |a, _| -a),
    ("conj %a", |a, _| a.conj()),
];

const INEXACT: [(&str, Rule); 13] = [
    ("div %a, %b", |a, b| a / b),
    ("sqrt %a", |a, _| a.sqrt()),
    ("rsqrt %a", |a, _| a.sqrt().inv()),
    ("exp %a", |a, _| a.exp()),
    ("expm1 %a", |a, _| a.exp() - 1.0),
    ("log %a", |a, _| a.ln()),
    ("log1p %a", |a, _| (a + 1.0).ln()),
    ("sin %a", |a, _| a.sin()),
    ("cos %a", |a, _| a.cos()),
    ("tan %a", |a, _| a.tan()),
    ("tanh %a", |a, _| a.tanh()),
    ("sign %a", |a, _| a / a.norm()),
    ("pow %a, %b", Z::powc),
];

const CMATH: [(&str, Rule); 11] = [
    ("acos", |a, _| a.acos()),
    ("acosh", |a, _| a.acosh()),
    ("asin", |a, _| a.asin()),
    ("asinh", |a, _| a.asinh()),
    ("atan", |a, _| a.atan()),
    ("atanh", |a, _| a.atanh()),
    ("cosh", |a, _| a.cosh()),
    ("sinh", |a, _| a.sinh()),
    ("exp2", |a, _| a.exp2()),
    ("log2", |a, _| a.log2()),
    ("log10", |a, _| a.log10()),
];

const INF: f64 = f64::INFINITY;
/// Its square is lost beside 1 in either type.
const SMALL: f64 = 1.0 / (1u64 << 40) as f64;

/// An operand and its result.
type Point = [(f64, f64); 2];

/// Small parts, from the first terms of each series; the sides of cuts; and Annex G's special values.
const POINTS: [(&str, &[Point]); 15] = [
    ("sin", &[[(0.0, SMALL), (0.0, SMALL)], [(-0.0, INF), (-0.0, INF)]]),
    ("cos", &[[(SMALL, SMALL), (1.0, -SMALL * SMALL)], [(0.0, INF), (INF, -0.0)]]),
    ("tan", &[[(SMALL, -SMALL), (SMALL, -SMALL)], [(1.0, 1e4), (0.0, 1.0)]]),
    ("tanh", &[[(SMALL, 0.0), (SMALL, 0.0)], [(-INF, INF), (-1.0, 0.0)]]),
    ("exp", &[[(-INF, INF), (0.0, 0.0)], [(1e4, -0.0), (INF, -0.0)]]),
    ("expm1", &[[(0.0, SMALL), (-SMALL * SMALL / 2.0, SMALL)], [(-INF, 1.0), (-1.0, 0.0)]]),
    ("log", &[[(1.0, SMALL), (SMALL * SMALL / 2.0, SMALL)], [(-0.0, -0.0), (-INF, -PI)]]),
    ("log1p", &[[(0.0, SMALL), (SMALL * SMALL / 2.0, SMALL)], [(-2.0, -0.0), (0.0, -PI)]]),
    (
        "sqrt",
        &[[(-4.0, -0.0), (0.0, -2.0)], [(-4.0, SMALL), (SMALL / 4.0, 2.0)], [(f64::NAN, INF), (INF, INF)]],
    ),
    ("rsqrt", &[[(4.0, SMALL), (0.5, -SMALL / 16.0)], [(0.0, 0.0), (INF, -0.0)], [(-INF, 1.0), (0.0, -0.0)]]),
    ("sign", &[[(-0.0, 0.0), (-0.0, 0.0)], [(INF, -INF), (FRAC_1_SQRT_2, -FRAC_1_SQRT_2)]]),
    ("cosh", &[[(INF, 0.0), (INF, 0.0)]]),
    ("acos", &[[(1.25, 0.0), (0.0, -LN_2)], [(1.25, -0.0), (0.0, LN_2)], [(INF, INF), (FRAC_PI_4, -INF)]]),
    ("atan", &[[(INF, 0.0), (FRAC_PI_2, 0.0)], [(0.0, 1.0), (0.0, INF)]]),
    ("atanh", &[[(1.0, SMALL * SMALL), (40.5 * LN_2, FRAC_PI_4)]]),
];

/// Ops with other results or operands, made into complex functions.
const OTHERS: [(&str, &str, Rule); 7] = [
    // The factor keeps the operands off the poles and the cuts.
    (
        "atan2",
        "%c = complex.constant [1.375 : $T, 0.0625 : $T] : $Z\n%d = complex.mul %b, %c : $Z\n%r = complex.atan2 %a, %d : $Z",
        |a, b| {
            let d = b * Z::new(1.375, 0.0625);
            -Z::I * ((d + Z::I * a) / (a * a + d * d).sqrt()).ln()
        },
    ),
    ("parts", "%x = complex.re %a : $Z\n%y = complex.im %b : $Z\n%r = complex.create %y, %x : $Z", |a, b| {
        Z::new(b.im, a.re)
    }),
    (
        "polar",
        "%x = complex.abs %a : $Z\n%y = complex.angle %a : $Z\n%r = complex.create %x, %y : $Z",
        |a, _| Z::new(a.norm(), a.arg()),
    ),
    ("powi", "%n = arith.constant 3 : i32\n%r = complex.powi %a, %n : $Z, i32", |a, _| a * a * a),
    ("powi_negative", "%n = arith.constant -1 : i8\n%r = complex.powi %a, %n : $Z, i8", |a, _| a.inv()),
    (
        "eq",
        "%p = complex.eq %a, %b : $Z\n%c = complex.constant [9.0 : $T, -8.0 : $T] : $Z\n%r = arith.select %p, %c, %b : $Z",
        |a, b| {
            if a == b { Z::new(9.0, -8.0) } else { b }
        },
    ),
    (
        "neq",
        "%p = complex.neq %a, %b : $Z\n%c = complex.neg %a : $Z\n%r = arith.select %p, %b, %c : $Z",
        |a, b| if a != b { b } else { -a },
    ),
];

const PARTS: [f64; 6] = [-1.25, -0.75, -0.25, 0.5, 0.75, 1.0];

pub fn module() -> Module {
    let mut module = Module::new("complex", "");
    ops::<f32>(&mut module, 1e-4);
    ops::<f64>(&mut module, 1e-12);
    module
}

fn ops<F: Float>(module: &mut Module, error: f64) {
    for (ops, error) in [(&EXACT[..], 0.0), (&INEXACT[..], error)] {
        for &(op, rule) in ops {
            let name = op.split(' ').next().unwrap_or(op);
            function::<F>(module, name, &format!("%r = complex.{op} : $Z"), rule, error);
        }
    }
    for (name, ops, rule) in OTHERS {
        function::<F>(module, name, ops, rule, error);
    }
    for (name, rule) in CMATH {
        function::<F>(module, name, &format!("%r = kernel.cmath {name} %a : $Z"), rule, error);
    }
    for (name, points) in POINTS {
        module.case(format!("each_part_of_{name}_{}", F::MLIR), move |case| {
            let column = |i: usize| Vec::from_iter(points.iter().map(|point| Z::new(point[i].0, point[i].1)));
            launch::<F>(case.kernel(format!("{name}_{}", F::MLIR)), &column(0), &column(0), &column(1))
                .within_ulps(8)
        });
    }
    // The squares of these parts overflow, and the results do not.
    let huge = F::edges().into_iter().map(F::wide).filter(|x| x.is_finite()).fold(0.0, f64::max) / 16.0;
    let (a, b) = ([Z::new(3.0 * huge, 4.0 * huge)], [Z::new(4.0 * huge, -3.0 * huge)]);
    module.case(format!("div_does_not_overflow_{}", F::MLIR), move |case| {
        launch::<F>(case.kernel(format!("div_{}", F::MLIR)), &a, &b, &[Z::I]).within(error)
    });
    module.case(format!("abs_does_not_overflow_{}", F::MLIR), move |case| {
        launch::<F>(case.kernel(format!("sign_{}", F::MLIR)), &a, &b, &[Z::new(0.6, 0.8)]).within(error)
    });
}

fn function<F: Float>(module: &mut Module, name: &str, ops: &str, rule: Rule, error: f64) {
    let name = format!("{name}_{}", F::MLIR);
    module.instantiate(
        "kernel.func @$name(%all_a: memref<?x$Z>, %all_b: memref<?x$Z>, %results: memref<?x$Z>) {
           %i = kernel.block_id x
           %a = memref.load %all_a[%i] : memref<?x$Z>
           %b = memref.load %all_b[%i] : memref<?x$Z>
           $ops
           memref.store %r, %results[%i] : memref<?x$Z>
           kernel.return
         }",
        &[("$ops", ops), ("$name", &name), ("$Z", "complex<$T>"), ("$T", F::MLIR)],
    );
    module.case(name, move |case| {
        let number = |i: usize| Z::new(PARTS[i % 6], PARTS[i / 6 % 6]);
        let (a, b) = (tabulate(36 * 36, number), tabulate(36 * 36, |i| number(i / 36)));
        launch::<F>(case, &a, &b, &tabulate(a.len(), |i| rule(a[i], b[i]))).within(error)
    });
}

fn launch<F: Float>(case: Case, a: &[Z], b: &[Z], results: &[Z]) -> Case {
    let parts = |numbers: &[Z]| Vec::from_iter(numbers.iter().flat_map(|z| [z.re, z.im]).map(F::nearest));
    let case = case.grid([a.len()]).input(&parts(a)).complex().input(&parts(b)).complex();
    case.inout(&vec![F::whole(777); 2 * a.len()], &parts(results)).complex()
}
