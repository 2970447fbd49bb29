//! With `Options::check`, an access outside its array is a fault on every device, and touches nothing.

use crate::harness::{Case, Module};

/// Ops that reach element `%i` of 10. Each stores 1, or loads into `%r`.
const ACCESSES: [(&str, &str); 16] = [
    ("load", "%r = memref.load %x[%i] : $M"),
    ("store", "memref.store %one, %x[%i] : $M"),
    ("atomic", "%r = kernel.atomic or %one, %x[%i] : $M"),
    ("atomic_cas", "%r = kernel.atomic_cas %zero, %one, %x[%i] : $M"),
    ("atomic_load", "%r = kernel.atomic_load %x[%i] : $M"),
    ("atomic_store", "kernel.atomic_store %one, %x[%i] : $M"),
    ("atomic_rmw", "%r = memref.atomic_rmw ori %one, %x[%i] : (i32, $M) -> i32"),
    ("in_a_function", "func.call @set(%x, %i) : ($M, index) -> ()"),
    (
        "last_lane_of_a_vector",
        "%first = affine.apply affine_map<(i) -> (i - 1)>(%i)
         %pair = vector.broadcast %one : i32 to vector<2xi32>
         vector.store %pair, %x[%first] : $M, vector<2xi32>",
    ),
    ("shared", "%a = kernel.shared_array : memref<10xi32>\nmemref.store %one, %a[%i] : memref<10xi32>"),
    ("dynamic_shared", "%a = kernel.dynamic_shared : memref<?xi32>\nmemref.store %one, %a[%i] : memref<?xi32>"),
    ("local", "%a = kernel.local_array : memref<10xi32>\nmemref.store %one, %a[%i] : memref<10xi32>"),
    ("constant", "%a = kernel.const_array dense<1> : memref<10xi32>\n%r = memref.load %a[%i] : memref<10xi32>"),
    ("variable", "%a = memref.get_global @ten : memref<10xi32>\n%r = memref.load %a[%i] : memref<10xi32>"),
    (
        "column",
        "%a = kernel.local_array : memref<3x10xi32>
         %c1 = arith.constant 1 : index
         memref.store %one, %a[%c1, %i] : memref<3x10xi32>",
    ),
    (
        "subview",
        "%whole = kernel.shared_array : memref<30xi32>
         %a = memref.subview %whole[25] [10] [-2] : memref<30xi32> to memref<10xi32, strided<[-2], offset: 25>>
         memref.store %one, %a[%i] : memref<10xi32, strided<[-2], offset: 25>>",
    ),
];

const PRELUDE: &str = "
memref.global @ten : memref<10xi32> = dense<1>

func.func private @set(%x: $M, %i: index) {
  %one = arith.constant 1 : i32
  memref.store %one, %x[%i] : $M
  return
}";

const KERNEL: &str = "
kernel.func @$name(%i: index, %x: $M, %out: memref<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  $access
  memref.store $result, %out[] : memref<i32>
  kernel.return
}";

pub fn module() -> Module {
    let mut module = Module::new("bounds", "").checked();
    let array = ("$M", "memref<?xi32, strided<[1], offset: ?>>");
    module.instantiate(PRELUDE, &[array]);
    for (name, access) in ACCESSES {
        let result = if access.contains("%r =") { "%r" } else { "%one" };
        module.instantiate(KERNEL, &[("$name", name), ("$access", access), ("$result", result), array]);
        module.case(name, move |case| {
            // The array is the middle of an allocation, so only its own bounds can tell.
            let reach = |case: Case, index: i64, value: i32| {
                case.shared_bytes(40).scalar(index).input(&[value; 14]).view(2, [10], [1])
            };
            let outside = [10, -1, 1 << 32].into_iter().fold(case, |case, index| {
                reach(case, index, 0).input(&[0]).shape([]).fails("out of bounds").fails("bounds:").then(name)
            });
            reach(outside, 9, 1).output(&[1]).shape([])
        });
    }
    module.case("message", |case| {
        let case = case.kernel("load").scalar(12345i64).input(&[0; 678]).input(&[0]).shape([]);
        case.fails("12345").fails("678").fails("block (0, 0, 0)").fails("thread (0, 0, 0)")
    });
    module.case("empty_array", |case| {
        case.kernel("load").scalar(0i64).input::<i32>(&[]).input(&[0]).shape([]).fails("out of bounds")
    });
    module
}
