//! Assertions: what the host is told, which threads end, and that the device stays usable.

use crate::harness::{Case, Module, tabulate};

const SOURCE: &str = include_str!("assert.mlir");

pub fn module() -> Module {
    let mut module = Module::new("assert", SOURCE);
    for (kernel, message) in [
        ("in_the_kernel", "weights are {} not 100% \"negative\""),
        ("upstream", "upstream's means the same"),
        ("in_a_function", "-5 at 70 is below 0"),
        ("under_recursion", "the recursion met -5"),
        ("in_a_loop", "round 2 met -5"),
    ] {
        module.case(kernel, move |case| {
            let failed = mark(case, &[70]).fails(message).fails(format!("assert:{}:", line(kernel)));
            let passed = mark(failed.fails("block (1, 0, 0)").fails("thread (6, 0, 0)").then(kernel), &[]);
            mark(passed.then(kernel), &[3]).fails("thread (3, 0, 0)")
        });
    }
    module.case("many_failures_give_one_error", |case| {
        let failed = mark(case.kernel("in_a_function"), &Vec::from_iter(0..128)).fails("is below 0");
        mark(failed.then("in_a_function"), &[])
    });
    module.case("failed_threads_count_as_returned", |case| {
        let x = tabulate(64, |t| if t % 8 == 3 { -5 } else { 1 });
        let counts = tabulate(64, |t| if x[t] < 0 { 0 } else { 56 + 28 });
        case.block([64]).input(&x).inout(&[0; 64], &counts).fails("is below 0")
    });
    module.case("extreme_values", |case| {
        case.scalar(i64::MIN).scalar(i64::MAX).fails("-9223372036854775808 is not 9223372036854775807 (µs)")
    });
    module
}

/// Each thread sets its flag, unless its number is negative and it has ended.
fn mark(case: Case, failing: &[usize]) -> Case {
    let x = tabulate(128, |i| if failing.contains(&i) { -5 } else { 5 });
    case.grid([2]).block([64]).input(&x).inout(&[false; 128], &tabulate(128, |i| x[i] >= 0))
}

/// The line of the assertion that fails in a kernel, which a comment marks.
fn line(kernel: &str) -> usize {
    1 + SOURCE.lines().position(|line| line.ends_with(&format!("// {kernel}"))).expect("the line is marked")
}
