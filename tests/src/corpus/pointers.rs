//! Arrays at pointers.

use crate::harness::{Module, tabulate};

pub fn module() -> Module {
    let mut module = Module::new("pointers", include_str!("pointers.mlir"));
    module.case("aliases_its_source", |case| case.block([64]).output(&[7; 64]).output(&[7; 64]));
    module.case("every_memory", |case| {
        case.block([4]).input(&[1000, 2000, 3000, 4000]).output(&tabulate(4, |i| 1111 * (4 - i as i32)))
    });
    module.case("on_the_heap", |case| case.block([4]).output(&[5; 4]));
    module
}
