//! Kernels that NVIDIA's assembler gets wrong unless their PTX is edited.

use half::{bf16, f16};

use crate::harness::{Float, Module, random, tabulate};

const THREADS: usize = 64;

/// The assembler fuses the two ops into one, which cannot negate.
const EXTREMUM: &str = "
    kernel.func @OP_of_three(%a: memref<?xi32>, %b: memref<?xi32>, %c: memref<?xi32>) {
      %zero = arith.constant 0 : i32
      %i = kernel.thread_id x
      %first = memref.load %a[%i] : memref<?xi32>
      %second = memref.load %b[%i] : memref<?xi32>
      %third = memref.load %c[%i] : memref<?xi32>
      %negated = arith.subi %zero, %second : i32
      %inner = arith.OP %first, %negated : i32
      %outer = arith.OP %inner, %third : i32
      memref.store %outer, %c[%i] : memref<?xi32>
      kernel.return
    }";

/// The assembler loads `%other` over `%x`, and then computes the two sums as a pair.
const SELECTION: &str = "
    kernel.func @selected_TYPE(%a: memref<?xTYPE>, %b: memref<?xTYPE>) {
      %one = arith.constant 1.0 : TYPE
      %c28 = arith.constant 28 : index
      %i = kernel.thread_id x
      %x = memref.load %a[%i] : memref<?xTYPE>
      %other = memref.load %b[%i] : memref<?xTYPE>
      %x1 = arith.addf %x, %one : TYPE
      %is_early = arith.cmpi ult, %i, %c28 : index
      %y = arith.select %is_early, %other, %x : TYPE
      %y1 = arith.addf %y, %one : TYPE
      %x2 = arith.addf %x1, %one : TYPE
      %y2 = arith.addf %y1, %one : TYPE
      %x3 = arith.addf %x2, %one : TYPE
      %y3 = arith.addf %y2, %one : TYPE
      memref.store %x3, %a[%i] : memref<?xTYPE>
      memref.store %y3, %b[%i] : memref<?xTYPE>
      kernel.return
    }";

pub fn module() -> Module {
    let extrema = ["minsi", "maxsi"].map(|op| EXTREMUM.replace("OP", op));
    let selections = ["f16", "bf16"].map(|ty| SELECTION.replace("TYPE", ty));
    let mut module = Module::new("assembler", &[extrema, selections].concat().concat());
    for (op, pick) in [("minsi", i32::min as fn(i32, i32) -> i32), ("maxsi", i32::max)] {
        module.case(format!("{op}_of_three"), move |case| {
            let values = random::<i32>(3 * THREADS);
            let [a, b, c] = [0, 1, 2].map(|part| &values[part * THREADS..][..THREADS]);
            let expected = tabulate(THREADS, |i| pick(pick(a[i], b[i].wrapping_neg()), c[i]));
            case.block([THREADS]).input(a).input(b).inout(c, &expected)
        });
    }
    selected::<f16>(&mut module, "f16");
    selected::<bf16>(&mut module, "bf16");
    module
}

fn selected<T: Float>(module: &mut Module, ty: &str) {
    module.case(format!("selected_{ty}"), |case| {
        let array = |value: fn(usize) -> usize| tabulate(THREADS, |i| T::nearest(value(i) as f64));
        case.block([THREADS])
            .inout(&array(|i| i), &array(|i| i + 3))
            .inout(&array(|_| 100), &array(|i| if i < 28 { 103 } else { i + 3 }))
    });
}
