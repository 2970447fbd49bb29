//! Programs that enter below the `kernel` dialect, or reach below it.

use std::array::from_fn;

use half::f16;

use crate::harness::{Case, Module, tabulate};

pub fn modules() -> [Module; 6] {
    [upstream(), tensor_cores(), clang(), rustc(), numba(), specification()]
}

fn scrambled(length: usize, seed: i32) -> Vec<i32> {
    tabulate(length, |i| (i as i32 + seed).wrapping_mul(0x2545_f491) >> (i % 24))
}

fn upstream() -> Module {
    let mut module = Module::new("upstream", include_str!("upstream.mlir"));
    module.case("reverse", |case| {
        let x = scrambled(64, 1);
        case.block([64]).inout(&x, &tabulate(64, |i| x[63 - i].wrapping_sub(x[i])))
    });
    for (offset, width) in [(1, 32), (5, 12), (0, 1)] {
        module.case(format!("shuffles_{offset}_of_{width}"), move |case| {
            let expected = tabulate(128, |i| {
                let lane = i as i32 / 4;
                let source = [lane ^ offset, lane - offset, lane + offset, offset][i % 4];
                f16::from_f32(if lane < width && (0..width).contains(&source) { source as f32 } else { -1.0 })
            });
            let case = case.kernel("shuffles").block([32]).scalar(offset).scalar(width);
            case.input(&tabulate(32, |i| f16::from_f32(i as f32))).output(&expected).vectors(4)
        });
    }
    for threads in [32, 76] {
        module.case(format!("subgroups_of_{threads}"), move |case| {
            let x = scrambled(threads, 3);
            let rows = (0..threads).flat_map(|i| {
                let (warp, lane) = (x.chunks(32).nth(i / 32).unwrap_or_default(), i % 32);
                let cluster = (0..warp.len()).filter(|other| other & !6 == lane & !6);
                [
                    warp.iter().copied().fold(0, i32::wrapping_add),
                    cluster.map(|other| warp[other]).fold(1, i32::wrapping_mul),
                    x.iter().copied().fold(i32::MAX, i32::min),
                    x.iter().fold(0, |all, one| all ^ one),
                    warp[3],
                    if lane < 8 { warp[(lane + 1) % 8] } else { 3 },
                    i as i32 / 32,
                    threads.next_multiple_of(32) as i32,
                ]
            });
            case.kernel("subgroups")
                .block([threads])
                .input(&x)
                .output(&Vec::from_iter(rows))
                .shape([threads, 8])
        });
    }
    module.case("pointer", |case| case.inout(&[1, 2], &[7, 2]));
    module
}

fn tensor_cores() -> Module {
    let source = include_str!("../../../examples/tensor_cores.mlir");
    let mut module = Module::new("examples::tensor_cores", source).gpu_only().with_oldest_arch(80);
    module.case("matmul", |case| {
        // Small whole numbers, whose sums are exact in any order.
        let (rows, depth, columns) = (32, 48, 24);
        let a = tabulate(rows * depth, |i| f16::from_f32((i * 7 % 13) as f32 - 6.0));
        let b = tabulate(columns * depth, |i| f16::from_f32((i * 5 % 11) as f32 - 4.0));
        let c = tabulate(rows * columns, |i| {
            let term = |k: usize| a[i / columns * depth + k].to_f32() * b[i % columns * depth + k].to_f32();
            (0..depth).map(term).fold(0.0, |sum, term| sum + term)
        });
        let case = case.grid([3, 2]).block([32]).input(&a).shape([rows, depth]);
        case.input(&b).shape([columns, depth]).output(&c).shape([rows, columns])
    });
    module
}

fn specification() -> Module {
    let mut module = Module::new("specification.ll", include_str!("specification.ll"));
    module.case("modes", |case| {
        let or_own = |lane, other| if (0..32).contains(&other) { other } else { lane };
        let row = |lane| [3, or_own(lane, lane - 3), or_own(lane, lane + 3), lane ^ 3, 0, 1, 0b11111, -1];
        case.block([32]).output(&Vec::from_iter((0..32).flat_map(row)))
    });
    module.case("scoped", |case| {
        let halves = [0.0, 64.0].map(f16::from_f32);
        case.block([64]).inout(&[1], &[320]).inout(&halves[..1], &halves[1..]).inout(&[0i64], &[4])
    });
    module.case("long_vector", |case| {
        case.inout(&tabulate(129, |i| i as i32), &tabulate(129, |i| 2 * i as i32))
    });
    module
}

fn rustc() -> Module {
    let mut module = Module::new("rustc.ll", include_str!("rustc.ll"));
    module.case("row_dots", |case| {
        let (a, x) = (tabulate(128 * 37, |i| (i % 11) as f32 * 0.3), tabulate(37, |i| 1.0 / (i + 1) as f32));
        let dot = |row: &[f32]| row.iter().zip(&x).fold(0.0, |sum, (a, x)| sum + a * x);
        let case = case.grid([2]).block([64]).input(&a).input(&x);
        case.output(&Vec::from_iter(a.chunks(37).map(dot))).scalar(37i64)
    });
    module.case("count", |case| {
        case.block([64]).input(&tabulate(64, |i| i as i32 % 3)).inout(&[0; 3], &[22, 21, 21]).scalar(3i64)
    });
    module.case("shift", |case| case.inout(&[0, i32::MAX], &[-1, i32::MAX]));
    module
}

fn numba() -> Module {
    let mut module = Module::new("numba.ll", include_str!("numba.ll"));
    module.case("row_sums", |case| {
        let a = tabulate(3 * 50, |i| i as f32);
        let sum =
            |row: &[f32]| row.iter().enumerate().filter(|(j, _)| j % 32 < 8).map(|(_, x)| x).sum::<f32>();
        // An array is two pointers of Numba's own, its size, an element's bytes, its data, its shape and its strides.
        let numbers = |case, all: &[i64]| all.iter().copied().fold(case, Case::scalar);
        let case = numbers(case.grid([3]).block([32]), &[0, 0, 150, 4]).input(&a);
        let case = numbers(case, &[3, 50, 200, 4, 0, 0, 3, 4]);
        numbers(case.inout(&[0.0f32; 3], &Vec::from_iter(a.chunks(50).map(sum))), &[3, 4])
    });
    module
}

fn clang() -> Module {
    let mut module = Module::new("clang.ll", include_str!("clang.ll"));
    module.case("integers", |case| {
        let (a, b) = (scrambled(64, 1), scrambled(64, -5));
        let rows = a.iter().zip(&b).flat_map(|(&x, &y)| {
            [
                x.min(y),
                (x as u32).max(y as u32) as i32,
                x.wrapping_abs(),
                x.checked_mul(y).unwrap_or(-1),
                x.rotate_left(y as u32),
                (x.count_ones() + y.leading_zeros()) as i32,
                x.saturating_add(y),
                x.swap_bytes(),
                ((u128::from(x as u64) * u128::from(y as u64)) >> 64) as i32,
                ((i64::from(x) * i64::from(y)) >> 32) as i32,
            ]
        });
        case.block([64]).input(&a).input(&b).output(&Vec::from_iter(rows))
    });
    module.case("floats", |case| {
        let a = tabulate(32, |i| 0.07 + 0.37 * i as f32);
        let rows = a.iter().zip(0..).flat_map(|(&narrow, i)| {
            let (x, power) = (f64::from(narrow), f64::from(1.5 + narrow));
            let exponent = x.log2().floor() + 1.0;
            let parts = x / exponent.exp2() + exponent;
            [x.sin(), x.exp(), x.log2(), x.powf(power), x.tanh(), x * 2f64.powi(i), x.sqrt(), parts]
                .map(|y| y as f32)
        });
        case.block([32]).input(&a).output(&Vec::from_iter(rows)).within_ulps(4)
    });
    module.case("vectors", |case| {
        let a = tabulate(32, |i| i as f32 * 0.3);
        case.block([8]).input(&a).output(&tabulate(32, |i| a[i ^ 3] * 2.0 + a[i]))
    });
    module.case("aggregates", |case| {
        let (slope, intercept, steps) = (2_000_000_000, -9, [10, 200, 3000, 40_000]);
        let expected = tabulate(32, |x| {
            let changed: [i32; 4] = from_fn(|i| steps[i] + if i == x & 3 { x as i32 } else { 0 });
            let narrow = changed[x >> 1 & 3] as i16;
            i64::from(slope) * x as i64 + i64::from(intercept + steps[x & 3]) + i64::from(narrow)
        });
        let line = [slope, intercept].into_iter().chain(steps).flat_map(i32::to_ne_bytes);
        case.block([32]).bytes(line.collect()).output(&expected)
    });
    module.case("copies", |case| {
        let records = tabulate(8 * 40, |i| (i / 40 / 2 * 2 + i % 40) as i32);
        let copy = |i: usize| {
            if i % 40 == i / 40 { (records[i / 40 * 40] as usize == i / 40).into() } else { records[i] }
        };
        case.block([8]).input(&records).output(&tabulate(8 * 40, copy))
    });
    module.case("dispatch", |case| {
        let expected = tabulate(70, |i| match i % 7 {
            0 => [2 * i, i * i][i & 1] as i32,
            1 => [2, 3, 5, 7, 11][i % 5],
            2 => [20, 30, 40][i % 3],
            4 => [6, 3][i & 1],
            5 => b"kernel"[i % 6].into(),
            _ => -1,
        });
        case.block([70]).output(&expected)
    });
    module.case("atomics", |case| {
        let mixed = (1..=64).fold(0, |all, one| all ^ one);
        case.block([64]).inout(&[0; 5], &[64, 63, 128, mixed, 192]).inout(&[1.0f32], &[33.0])
    });
    module.case("cooperate", |case| {
        let x = tabulate(64, |i| (i * i) as i32);
        case.block([64]).input(&x).output(&tabulate(64, |i| x[63 - (i ^ 1)] + i as i32 % 32))
    });
    module
}
