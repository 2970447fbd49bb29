//! Views of an array's bytes as another type.

use crate::harness::{Module, tabulate};

pub fn module() -> Module {
    let mut module = Module::new("reinterpret", include_str!("reinterpret.mlir"));
    module.case("parts", |case| {
        let before = tabulate(80, |i| i as f32);
        let after = tabulate(80, |i| if i % 4 == 2 { -before[i + 1] } else { before[i] });
        let case = case.block([20]).inout(&before, &after).complex().view(39, [20], [-2]);
        case.output(&tabulate(20, |i| before[79 - 4 * i]))
    });
    module.case("aliases_its_source", |case| {
        case.block([64]).output(&[0x000a_0001; 64]).output(&[0x000a_0001; 64])
    });
    module.case("every_memory", |case| case.block([3]).output(&[0x101 + 0x102 + 0x103; 3]));
    module.case("view_of_nothing", |case| case.input(&[1i64]).shape([0]).output(&[0i64]));
    module
}
