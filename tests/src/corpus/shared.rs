//! Shared arrays and barriers.

use crate::harness::{Module, random, tabulate};

pub fn module() -> Module {
    let mut module = Module::new("shared", include_str!("shared.mlir"));
    module.case("two_arrays_stay_apart", |case| {
        let (bytes, longs) = (random::<i8>(3 * 67), random::<i64>(3 * 67));
        let mirror = |i: usize| i / 67 * 67 + (66 - i % 67);
        let reversed = (tabulate(3 * 67, |i| bytes[mirror(i)]), tabulate(3 * 67, |i| longs[mirror(i)]));
        case.grid([3]).block([67]).inout(&bytes, &reversed.0).inout(&longs, &reversed.1)
    });
    module.case("transpose", |case| {
        let source = random::<i32>(16 * 24);
        let transposed = tabulate(24 * 16, |i| source[i % 16 * 24 + i / 16]);
        case.grid([3, 2]).block([8, 8]).input(&source).shape([16, 24]).output(&transposed).shape([24, 16])
    });
    module.case("tree_sum", |case| {
        let x = random::<i32>(5 * 256);
        let sums = tabulate(5, |block| x[block * 256..][..256].iter().fold(0, |sum, &x| x.wrapping_add(sum)));
        case.grid([5]).block([256]).input(&x).output(&sums)
    });
    module.case("one_array_for_every_call", |case| {
        let x = random::<i32>(64);
        case.block([64]).input(&x).output(&tabulate(64, |i| x[(i + 33) % 64]))
    });
    module.case("returned_threads_hold_up_no_barrier", |case| {
        let x = random::<i32>(45);
        case.block([128]).inout(&x, &tabulate(45, |i| x[44 - i]))
    });
    module
}

/// More than the 48 KiB that a cubin may declare.
pub fn large() -> Module {
    let mut module = Module::new("shared::large", include_str!("large_shared.mlir"));
    for dynamic in [0, 4, 1000] {
        module.case(format!("beside_{dynamic}_dynamic_bytes"), move |case| {
            let x = random::<i32>(2 * 256);
            let mirror = |i: usize| x[i / 256 * 256 + 255 - i % 256];
            let sums = tabulate(x.len(), |i| mirror(i).wrapping_mul(3).wrapping_add(dynamic as i32 / 4));
            case.kernel("three_arrays").grid([2]).block([256]).shared_bytes(dynamic).inout(&x, &sums)
        });
    }
    module.case("small_neighbour", |case| {
        let x = random::<i32>(256);
        case.block([256]).inout(&x, &tabulate(256, |i| x[255 - i]))
    });
    module
}
