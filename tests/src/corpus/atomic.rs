//! Atomics under contention, with the values that they return.

use crate::harness::{Element, Module, random, tabulate};

pub fn module() -> Module {
    let mut module = Module::new("atomic", include_str!("atomic.mlir"));
    tickets(&mut module, |n| n as i32);
    tickets(&mut module, |n| (n as i64) << 31);
    tickets(&mut module, |n| n as f32 / 4.0);
    tickets(&mut module, |n| n as f64 / 4.0);
    module.case("histogram_through_shared_memory", |case| {
        let x = random::<u8>(6 * 256);
        let counts = tabulate(256, |bin| x.iter().filter(|&&x| usize::from(x) == bin).count() as i32);
        case.grid([6]).block([256]).input(&x).inout(&[0i32; 256], &counts)
    });
    module.case("add_in_a_view", |case| {
        // Thread (x, y) of five blocks adds 1 at [y, x] of rows 3 and 1, columns 1, 3 and 5.
        let touched = [19, 21, 23, 7, 9, 11];
        let after = tabulate(24, |i| if touched.contains(&i) { 5i32 } else { 0 });
        case.grid([5]).block([3, 2]).inout(&[0; 24], &after).view(19, [2, 3], [-12, 2])
    });
    module
}

/// Every thread adds `multiple(1)` to one cell, so each must see a different multiple there.
fn tickets<T: Element>(module: &mut Module, multiple: fn(usize) -> T) {
    const THREADS: usize = 8 * 200;
    let t = T::MLIR;
    module.define(format!(
        "kernel.func @add_{t}(%step: {t}, %cell: memref<1x{t}>, %seen: memref<?x{t}>) {{
           %c0 = arith.constant 0 : index
           %i = kernel.global_id x
           %old = kernel.atomic add %step, %cell[%c0] : memref<1x{t}>
           memref.store %old, %seen[%i] : memref<?x{t}>
           kernel.return
         }}"
    ));
    module.case(format!("add_{t}"), move |case| {
        let case = case.grid([8]).block([200]).scalar(multiple(1));
        case.inout(&[multiple(0)], &[multiple(THREADS)]).output(&tabulate(THREADS, multiple)).in_any_order()
    });
}
