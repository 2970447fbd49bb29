//! Passing arguments to a kernel, and the launches that are refused.

use half::f16;

use crate::harness::{Element, Module};

pub fn module() -> Module {
    let mut module = Module::new("launch", "");
    scalar(&mut module, true);
    scalar(&mut module, -100i8);
    scalar(&mut module, -30_000i16);
    scalar(&mut module, i32::MIN + 1);
    scalar(&mut module, i64::MIN + 1);
    scalar(&mut module, f16::PI);
    scalar(&mut module, -0.1f32);
    scalar(&mut module, -0.1f64);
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
fn scalar<T: Element + Send + Sync>(module: &mut Module, value: T) {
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
