//! Gives each shared array a symbol.
//!
//! A `kernel.shared_array` stands for one array however often it runs, so a copy of the op would be a second
//! array. Afterwards the op is a `memref.get_global`, which may be inlined and unrolled freely.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::{kernel, memref};
use kopt_dialects::pass::Pass;

use crate::program::Program;
use crate::space::Space;

pub static PASS: Pass = Pass {
    name: "kernel-hoist-arrays",
    summary: "Turn shared and constant arrays into memref.global symbols",
    options: &[],
    run: |run| hoist_arrays(&mut Program::of(run.root)?),
};

pub fn hoist_arrays<'c>(program: &mut Program<'c>) -> Result<'c> {
    for op in program.op.all::<kernel::SharedArrayOp>() {
        let global =
            define(program, *op, "shared_array", Space::Shared).set_initial_value(Attr::unit(op.cx()));
        if let Some(alignment) = op.alignment() {
            global.set_alignment(alignment.into());
        }
        replace_with_global(*op, global);
    }
    Ok(())
}

/// A private global with the shape and the elements of the array that `op` makes.
fn define<'c>(program: &mut Program<'c>, op: Op<'c>, stem: &str, space: Space) -> memref::GlobalOp<'c> {
    let array = op.result().ty().as_memref().expect("the op makes an array");
    let ty = array
        .element
        .memref(&array.static_shape().expect("the verifier wants a static shape"), space.to_attr(op.cx()));
    program.define(op.location(), stem, |b, name| {
        memref::GlobalOp::build(b, name, ty).set_sym_visibility("private")
    })
}

fn replace_with_global<'c>(op: Op<'c>, global: memref::GlobalOp<'c>) {
    let b = Builder::before(op);
    let array = memref::get_global(b, global.r#type(), global.sym_name());
    op.replace(&[memref::memory_space_cast(b, op.result().ty(), array)]);
}
