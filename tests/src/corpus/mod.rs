//! The corpus: kernels, their inputs, and the results that plain Rust gives.

mod arith;
mod atomic;
mod control;
mod examples;
mod half;
mod launch;
mod libdevice;
mod math;
mod position;
mod shared;
mod shuffle;
mod views;

use crate::harness::Module;

pub fn modules() -> Vec<Module> {
    let mut modules = vec![
        arith::integers(),
        arith::floats(),
        arith::conversions(),
        atomic::module(),
        control::module(),
        launch::module(),
        math::module(),
        position::module(),
        shared::module(),
        shuffle::module(),
        views::module(),
    ];
    modules.extend(examples::modules());
    modules.extend(half::modules());
    modules.extend(libdevice::modules());
    modules
}
