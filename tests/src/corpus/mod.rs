//! The corpus: kernels, their inputs, and the results that plain Rust gives.

mod arith;
mod arrays;
mod assembler;
mod assert;
mod atomic;
mod barrier;
mod bounds;
mod complex;
mod control;
mod edges;
mod examples;
mod functions;
mod half;
mod heap;
mod hints;
mod launch;
mod levels;
mod libdevice;
mod lock;
mod lockstep;
mod math;
mod optimizer;
mod pointers;
mod position;
mod printf;
mod reinterpret;
mod shared;
mod shuffle;
mod types;
mod update;
mod vector;
mod views;
mod warp;

pub use self::update::self_tests;
use crate::harness::Module;

pub fn modules() -> Vec<Module> {
    let mut modules = vec![
        assembler::module(),
        assert::module(),
        bounds::module(),
        complex::module(),
        control::module(),
        functions::module(),
        heap::module(),
        hints::module(),
        launch::module(),
        lock::module(),
        optimizer::module(),
        pointers::module(),
        position::module(),
        position::huge_grid(),
        printf::module(),
        reinterpret::module(),
        lockstep::module(),
        shared::module(),
        shared::large(),
        shuffle::module(),
        types::module(),
        views::module(),
    ];
    modules.extend(arith::modules());
    modules.extend(arrays::modules());
    modules.extend(atomic::modules());
    modules.extend(barrier::modules());
    modules.extend(edges::modules());
    modules.extend(examples::modules());
    modules.extend(half::modules());
    modules.extend(levels::modules());
    modules.extend(libdevice::modules());
    modules.extend(math::modules());
    modules.extend(vector::modules());
    modules.extend(warp::modules());
    modules
}
