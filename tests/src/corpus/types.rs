//! Every element type, through every place that can hold one.

use half::{bf16, f16};

use crate::harness::{Case, Element, Module, random, tabulate};

const THREADS: usize = 64;

pub fn module() -> Module {
    let mut module = Module::new("types", "");
    journey::<bool>(&mut module, "i1", "i1", 1, |case| case);
    journey::<i64>(&mut module, "index", "index", 1, |case| case);
    journey::<f32>(&mut module, "complex_f32", "complex<f32>", 2, Case::complex);
    journey::<f64>(&mut module, "complex_f64", "complex<f64>", 2, Case::complex);
    numbers::<i8>(&mut module, &[1, 2, 4]);
    numbers::<i16>(&mut module, &[2, 4]);
    numbers::<i32>(&mut module, &[2, 4]);
    numbers::<i64>(&mut module, &[2, 4]);
    numbers::<f16>(&mut module, &[1, 2, 4, 8]);
    numbers::<bf16>(&mut module, &[2, 4, 8]);
    numbers::<f32>(&mut module, &[1, 2, 4]);
    numbers::<f64>(&mut module, &[2, 4]);
    journey::<bool>(&mut module, "4xi1", "vector<4xi1>", 4, |case| case.vectors(4));
    module
}

fn numbers<T: Element>(module: &mut Module, lengths: &[usize]) {
    journey::<T>(module, T::MLIR, T::MLIR, 1, |case| case);
    for &lanes in lengths {
        let name = format!("{lanes}x{}", T::MLIR);
        journey::<T>(module, &name, &format!("vector<{name}>"), lanes, move |case| case.vectors(lanes));
    }
}

/// `group` makes a value of type `ty` of every `parts` elements.
fn journey<T: Element>(
    module: &mut Module,
    name: &str,
    ty: &str,
    parts: usize,
    group: impl Fn(Case) -> Case + Send + Sync + 'static,
) {
    module.instantiate(include_str!("types.mlir"), &[("$name", name), ("$T", ty)]);
    module.case(format!("journey_{name}"), move |case| {
        let x = random::<T>(THREADS * parts);
        let moved = tabulate(x.len(), |i| x[((i / parts) ^ 33 ^ 2 ^ 4) * parts + i % parts]);
        group(group(case.block([THREADS]).shared_bytes(size_of_val(&*x)).input(&x)).output(&moved))
    });
}
