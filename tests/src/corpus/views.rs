//! Strided and reversed views, made by the host and by the kernel.

use crate::harness::{Module, random, tabulate};

/// Views of 3 × 4 elements in an allocation of 100: the first element, and the strides.
const LAYOUTS: [(&str, usize, [isize; 2]); 6] = [
    ("contiguous", 0, [4, 1]),
    ("window", 23, [10, 1]),
    ("transposed", 0, [1, 3]),
    ("sparse", 1, [30, 2]),
    ("reversed_rows", 90, [-10, 1]),
    ("reversed", 99, [-20, -3]),
];

pub fn module() -> Module {
    let mut module = Module::new("views", include_str!("views.mlir"));
    for (name, first, strides) in LAYOUTS {
        let address = move |i: usize| {
            first.wrapping_add_signed(i as isize / 4 * strides[0] + i as isize % 4 * strides[1])
        };
        module.case(format!("load_{name}"), move |case| {
            let source = random::<i32>(100);
            let case = case.kernel("copy").block([4, 3]).input(&source).view(first, [3, 4], strides);
            case.output(&tabulate(12, |i| source[address(i)])).shape([3, 4])
        });
        module.case(format!("call_{name}"), move |case| {
            let source = tabulate(100, |i| (i * i) as i32);
            let case = case.kernel("row_sums").block([3]).input(&source).view(first, [3, 4], strides);
            case.output(&tabulate(3, |row| {
                (0..4).map(|column| source[address(4 * row + column)]).sum::<i32>()
            }))
        });
        module.case(format!("address_of_{name}"), move |case| {
            let marked = tabulate(100, |at| -i32::from((0..12).any(|i| address(i) == at)));
            let case = case.kernel("address_of").block([4, 3]).inout(&[0; 100], &marked).view(
                first,
                [3, 4],
                strides,
            );
            case.output(&tabulate(12, |i| 4 * (address(i) as i64 - first as i64))).shape([3, 4])
        });
        module.case(format!("copy_{name}"), move |case| {
            let source = random::<i32>(100);
            let case = case.kernel("copy_whole").input(&source).view(first, [3, 4], strides);
            case.output(&tabulate(12, |i| source[address(11 - i)])).view(11, [3, 4], [-4, -1])
        });
        module.case(format!("store_{name}"), move |case| {
            let source = random::<i32>(12);
            let mut target = [0; 100];
            (0..12).for_each(|i| target[address(i)] = source[i]);
            let case = case.kernel("copy").block([4, 3]).input(&source).shape([3, 4]);
            case.inout(&[0; 100], &target).view(first, [3, 4], strides)
        });
    }
    module.case("load_broadcast", |case| {
        let case = case.kernel("copy").block([2, 3]).input(&[5i32, 6]).view(0, [3, 2], [0, 1]);
        case.output(&[5i32, 6, 5, 6, 5, 6]).shape([3, 2])
    });
    module.case("column_passed_to_a_function", |case| {
        let x = tabulate(5 * 7, |i| (i * i) as i32);
        let sums = tabulate(7, |column| (1..5).map(|row| x[row * 7 + column]).sum::<i32>());
        case.block([7]).input(&x).shape([5, 7]).output(&sums)
    });
    module.case("reversed_by_the_kernel", |case| {
        let x = random::<i16>(50);
        case.block([50]).input(&x).output(&tabulate(50, |i| x[49 - i]))
    });
    module.case("static_and_dynamic_sizes", |case| {
        let x = random::<i64>(2 * 3 * 5);
        case.block([5, 3, 2]).input(&x).shape([2, 3, 5]).output(&x).shape([2, 3, 5])
    });
    module.case("copy_nothing", |case| {
        case.kernel("copy_whole").input(&[1]).shape([3, 0]).input(&[2]).shape([3, 0])
    });
    module.case("reshaped", |case| {
        let x = random::<i32>(48);
        let case = case.block([4, 6]).input(&x).view(47, [24], [-2]);
        case.output(&tabulate(24, |i| x[47 - 2 * (i % 4 * 6 + i / 4)])).shape([6, 4])
    });
    module.case("rebuilt_from_its_parts", |case| {
        let x = random::<i32>(40);
        case.block([10]).input(&x).view(35, [10], [-3]).output(&tabulate(10, |i| x[8 + 3 * i]))
    });
    module.case("carried_round_a_loop", |case| {
        let case = case.block([6]).input(&[1, 2, 4]).input(&[10, 20, 40]).view(2, [3], [-1]);
        case.output(&[7, 70, 6, 30, 4, 10])
    });
    module.case("overlapping_arguments", |case| {
        case.kernel("accumulate").inout(&[1; 40], &tabulate(40, |i| i as i32 + 1)).shape([39]).alias(0, 1, 39)
    });
    module.case("rank_zero", |case| case.input(&[1.5f64]).shape([]).output(&[1.5f64]).shape([]));
    module
}
