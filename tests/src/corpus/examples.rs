//! The kernels under `examples/`.

use crate::harness::{Module, tabulate};

pub fn modules() -> [Module; 3] {
    [saxpy(), matmul(), sum()]
}

fn saxpy() -> Module {
    let mut module = Module::new("examples::saxpy", include_str!("../../../examples/saxpy.mlir"));
    for length in [0, 1, 255, 256, 1000] {
        module.case(format!("length_{length}"), move |case| {
            let x = tabulate(length, |i| (i as f32).sin());
            let y = tabulate(length, |i| (i as f32).cos());
            let result = tabulate(length, |i| 0.3f32.mul_add(x[i], y[i]));
            case.kernel("saxpy").grid([4]).block([256]).scalar(0.3f32).input(&x).inout(&y, &result)
        });
    }
    module
}

fn matmul() -> Module {
    let mut module = Module::new("examples::matmul", include_str!("../../../examples/matmul.mlir"));
    module.case("matmul", |case| {
        let (rows, depth, columns) = (32, 80, 48);
        let a = tabulate(rows * depth, |i| (i as f32).sin());
        let b = tabulate(depth * columns, |i| (i as f32).cos());
        let c = tabulate(rows * columns, |i| {
            let (row, column) = (i / columns, i % columns);
            (0..depth).fold(0.0, |sum, k| a[row * depth + k].mul_add(b[k * columns + column], sum))
        });
        let case = case.grid([3, 2]).block([16, 16]);
        case.input(&a)
            .shape([rows, depth])
            .input(&b)
            .shape([depth, columns])
            .output(&c)
            .shape([rows, columns])
    });
    module
}

fn sum() -> Module {
    let mut module = Module::new("examples::sum", include_str!("../../../examples/sum.mlir"));
    module.case("sum", |case| {
        // Small whole numbers, whose sum is exact in any order.
        let x = tabulate(10_007, |i| (i % 97) as f32);
        case.grid([5]).block([96]).input(&x).inout(&[7.0f32], &[7.0 + x.iter().sum::<f32>()])
    });
    module.case("fractions", |case| {
        let x = tabulate(1000, |i| 1.0 / (i + 1) as f32);
        let total = x.iter().copied().map(f64::from).sum::<f64>() as f32;
        case.kernel("sum").grid([2]).block([64]).input(&x).inout(&[0.0], &[total]).within(1e-5)
    });
    module
}
