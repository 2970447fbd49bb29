//! Passing arguments to a kernel, and the launches that are refused.

use half::{bf16, f16};
use kopt::{Scalar, ScalarType};

use crate::harness::{Element, Module, tabulate};

pub fn module() -> Module {
    let mut module = Module::new("launch", include_str!("launch.mlir"));
    scalar(&mut module, true);
    scalar(&mut module, -100i8);
    scalar(&mut module, -30_000i16);
    scalar(&mut module, i32::MIN + 1);
    scalar(&mut module, i64::MIN + 1);
    scalar(&mut module, f16::PI);
    scalar(&mut module, bf16::PI);
    scalar(&mut module, -0.1f32);
    scalar(&mut module, -0.1f64);
    module.case("compound_scalars", |case| {
        let complex =
            Scalar::from_bytes(ScalarType::Complex128, [1.5f64, -2.5].map(f64::to_le_bytes).as_flattened());
        let case = case.scalar(1i8).scalar([2i16, 3, 4]).scalar(complex.expect("two f64 make one"));
        case.scalar([5f32, 6.0, 7.0, 8.0])
            .output(&[2i16, 3, 4])
            .output(&[1.5f64, -2.5])
            .complex()
            .output(&[5f32, 6.0, 7.0, 8.0])
    });
    for (name, threads) in [("max_threads", 96), ("min_blocks", 96), ("max_registers", 1024)] {
        module.case(name, move |case| case.block([threads]).output(&tabulate(threads, |t| t as i64)));
    }
    module.case("past_max_threads", |case| {
        case.kernel("max_threads")
            .block([7, 7, 2])
            .input(&[0i64; 98])
            .fails("max_threads is 96, but the block has 98")
    });
    module.case("empty_grid_does_nothing", |case| {
        case.kernel("scalar_i32").grid([0]).scalar(1i8).scalar(2i32).input(&[3i8]).input(&[4i32])
    });
    module.case("missing_argument", |case| {
        case.kernel("scalar_i32").scalar(1i8).fails("it takes 4 arguments, not 1")
    });
    module.case("wrong_element_type", |case| {
        let case = case.kernel("scalar_i32").scalar(1i8).scalar(2i32).input(&[3i8]).input(&[4f32]);
        case.fails("argument 3 must hold i32, but holds f32")
    });
    module.case("oversized_block", |case| {
        let case = case.kernel("scalar_i32").block([32, 33]).scalar(1i8).scalar(2i32);
        case.input(&[3i8]).input(&[4i32]).fails("at most 1024 threads, not 1056")
    });
    module
}

/// Passes `value` after a byte, so that padding must come between them.
fn scalar<T: Element>(module: &mut Module, value: T) {
    let t = T::MLIR;
    module.define(format!(
        "kernel.func @scalar_{t}(%byte: i8, %value: {t}, %bytes: memref<1xi8>, %values: memref<1x{t}>) {{
           %c0 = arith.constant 0 : index
           memref.store %byte, %bytes[%c0] : memref<1xi8>
           memref.store %value, %values[%c0] : memref<1x{t}>
           kernel.return
         }}"
    ));
    module.case(format!("scalar_{t}"), move |case| {
        case.scalar(7i8).scalar(value).output(&[7i8]).output(&[value])
    });
}
