//! Control flow that differs between threads: `scf`, `cf` and device functions.

use crate::harness::{Module, tabulate};

const THREADS: usize = 100;

pub fn module() -> Module {
    let mut module = Module::new("control", include_str!("control.mlir"));
    map(&mut module, "collatz_steps", |n| {
        let next = |&n: &i32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(n), next).count() as i32 - 1
    });
    map(&mut module, "nested_loops", |n| (-3..n).step_by(2).flat_map(|i| (0..i).map(move |j| i ^ j)).sum());
    map(&mut module, "index_switch", |n| match n {
        0 => 10,
        7 => 70,
        _ => -n,
    });
    map(&mut module, "wide_switch", |n| match n {
        0 => 10,
        6 => 60,
        _ => n,
    });
    map(&mut module, "branch_switch", |n| match n {
        -2 | 5 => n * n,
        9 => 1,
        _ => n,
    });
    map(&mut module, "swapping_block_arguments", |n| {
        (0..n).fold((0i32, 1i32), |(a, b), _| (b, a.wrapping_add(b))).0
    });
    map(&mut module, "several_results", |n| n / 7 * 100 + n % 7);
    map(&mut module, "recursion", |n| (1..=n % 12).product());
    module
}

/// Has each thread call the device function `name` on its own number, from -10 up.
fn map(module: &mut Module, name: &'static str, function: fn(i32) -> i32) {
    module.define(format!(
        "kernel.func @call_{name}(%x: memref<?xi32>) {{
           %i = kernel.global_id x
           %n = memref.load %x[%i] : memref<?xi32>
           %result = func.call @{name}(%n) : (i32) -> i32
           memref.store %result, %x[%i] : memref<?xi32>
           kernel.return
         }}"
    ));
    module.case(name, move |case| {
        let x = tabulate(THREADS, |i| i as i32 - 10);
        case.kernel(format!("call_{name}")).block([THREADS]).inout(&x, &tabulate(THREADS, |i| function(x[i])))
    });
}
