//! Arrays that kernels allocate. A case that allocates more than the heap's 8 MiB in all shows that they are freed.

use crate::harness::{Module, tabulate};

/// The elements of an array of 64 KiB.
const LARGE: i64 = 8192;

fn fibonacci(n: i64) -> i64 {
    (0..n).fold((0i64, 1i64), |(a, b), _| (b, a.wrapping_add(b))).0
}

pub fn module() -> Module {
    let mut module = Module::new("heap", include_str!("heap.mlir"));
    for kernel in ["carried", "carried_by_branches"] {
        for (name, size, turns, threads) in
            [("long", LARGE, 300i64, 4), ("wide", 3, 9, 96), ("no_turn", 1, 0, 2)]
        {
            module.case(format!("{kernel}_{name}"), move |case| {
                let case = case.kernel(kernel).block([threads]).grid([2]).scalar(size).scalar(turns);
                case.output(&tabulate(2 * threads, |i| fibonacci(turns).wrapping_mul(i as i64)))
            });
        }
    }
    module.case("static_instances", |case| {
        case.block([40]).input(&[1i64]).shape([]).scalar(20i64).output(&[fibonacci(21); 40])
    });
    module.case("kept_by_a_part", |case| case.scalar(100i64).output(&[5i64, 6, 7]));
    module.case("freed_by_hand", |case| case.scalar(LARGE + 2).scalar(300i64).output(&[0i64]));
    module.case("recursive", |case| case.block([4]).scalar(LARGE).output(&[1i64, 2, 4, 8]));
    module.case("own_to_each_thread", |case| {
        case.block([70]).scalar(3i64).output(&tabulate(70, |i| 2 * i as i64))
    });
    module.case("empty", |case| case.kernel("sized").scalar(0i64).scalar(5i64).output(&[5i64]));
    for (name, rows, columns, message) in [
        ("negative", -2, -3, "cannot allocate an array of shape [-2, -3]: a size is negative"),
        ("negative_and_empty", 0, -1, "cannot allocate an array of shape [0, -1]: a size is negative"),
        ("overflowing", 1 << 31, 1 << 31, "shape [2147483648, 2147483648]: it is too large"),
        (
            "full",
            1i64 << 20,
            1i64 << 20,
            "cannot allocate an array of 4398046511104 bytes: the device's heap",
        ),
    ] {
        module.case(name, move |case| {
            case.kernel("sized").scalar(rows).scalar(columns).input(&[9i64]).fails(message)
        });
    }
    // 2 MiB for each launch.
    module.case("nothing_outlasts_a_thread", |case| {
        (0..12).fold(case.kernel("may_fail").block([32]).scalar(LARGE).scalar(0i64), |case, launch| {
            let case = case.then("may_fail").block([32]).scalar(LARGE).scalar(launch % 2i64);
            if launch % 2 == 1 { case.fails("the number is zero") } else { case }
        })
    });
    module
}
