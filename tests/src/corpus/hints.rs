//! Loads and stores with hints for the caches.

use crate::harness::{Module, random};

pub fn module() -> Module {
    let mut module = Module::new("hints", include_str!("hints.mlir"));
    module.case("bytes", |case| {
        let values = random::<i8>(64);
        case.block([64]).input(&values).output(&values).output(&values)
    });
    module.case("polls", |case| case.block([64]).inout(&[0], &[7]).output(&[7; 2]));
    module
}
