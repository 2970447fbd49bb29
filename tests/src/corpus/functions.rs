//! Exports, recursion, and names that PTX cannot spell.

use crate::harness::{Module, random, tabulate};

/// Several would collide under a careless mangling, or with a word of PTX or C.
const NAMES: [&str; 11] = ["k.1", "k_1", "k$1", "k 1", "k_2e1", "1k", "größe", "核", "_", "exit", "WARP_SZ"];

pub fn module() -> Module {
    let mut module = Module::new("functions", include_str!("functions.mlir"));
    module.case("export_of_numbers", |case| {
        let case = case.scalar(true).scalar(-100i8).scalar(60_000u16).scalar(0.5f32).scalar(0.25f64);
        case.output(&[1.0 - 100.0 + 30_000.0 + 0.25f64]).shape([])
    });
    module.case("export_of_pointers_into_every_memory", |case| {
        case.block([3]).inout(&[1, 2, 3], &[103, 206, 309])
    });
    module.case("mutual_recursion", |case| {
        case.block([9]).inout(&tabulate(9, |n| n as i32), &[0, 1, 1, 2, 3, 5, 8, 13, 21])
    });
    module.case("barriers_under_recursion", |case| {
        let x = random::<i32>(64);
        case.block([64]).scalar(32i64).inout(&x, &[x.iter().fold(0, |sum, x| x.wrapping_add(sum)); 64])
    });
    module.case("unused_poison", |case| case.scalar(true).output(&[5]).shape([]));
    for (number, name) in NAMES.into_iter().enumerate() {
        module.define(format!(
            r#"func.func private @"{name}{name}"() -> index {{
                 %number = arith.constant {number} : index
                 return %number : index
               }}
               kernel.func @"{name}"(%out: memref<index>) {{
                 %number = func.call @"{name}{name}"() : () -> index
                 memref.store %number, %out[] : memref<index>
                 kernel.return
               }}"#
        ));
        module
            .case(format!("name_{number}"), move |case| case.kernel(name).output(&[number as i64]).shape([]));
    }
    module
}
