//! The `kernel` ops that `gpu` cannot say, and all arrays, as `nvvm` and `llvm` ops.
//!
//! It expects the output of `convert-kernel-to-gpu`. Afterwards there is no `kernel` op and no memref.

mod half;
mod memory;
mod warp;

use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::kernel::{self, Any};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};

use super::arrays::lower_arrays;

use crate::Arch;
use crate::program::Program;

pub static PASS: Pass = Pass {
    name: "convert-kernel-to-nvvm",
    summary: "Lower arrays and the remaining kernel ops to the nvvm and llvm dialects",
    options: &[("arch", "the GPU architecture, such as sm_90 (default sm_75)")],
    run: |run| convert(&mut Program::of(run.root)?, run.option("arch")?.unwrap_or(Arch::OLDEST)),
};

fn convert<'c>(program: &mut Program<'c>, arch: Arch) -> Result<'c> {
    if let Some(kernel) = program.op.children().into_iter().find(|op| op.is::<kernel::FuncOp>()) {
        return Err(
            kernel.error("convert-kernel-to-nvvm expects gpu functions; run convert-kernel-to-gpu first")
        );
    }
    lower_arrays(program, &mut memory::GpuMemory::default())?;
    memory::define_variables(program)?;
    program.functions().into_iter().for_each(set_linkage);
    half::lower_all(program, arch)?;
    program.op.descendants().into_iter().try_for_each(convert_op)
}

/// A private device function that is left visible would stay in the PTX after it has been inlined everywhere.
fn set_linkage(function: Function) {
    if !function.is_kernel() && !function.is_export() && function.entry().is_some() {
        function.set_attribute("llvm.linkage", Attr::linkage(function.cx(), false));
    }
}

fn convert_op(op: Op) -> Result {
    let Some(view) = Any::of(op) else { return Ok(()) };
    let b = Builder::before(op);
    let results = match view {
        Any::Shuffle(op) => vec![warp::shuffle(b, op)],
        _ => {
            return Err(
                op.error(format!("'{}' is lowered by convert-kernel-to-gpu; run that first", op.name()))
            );
        }
    };
    op.replace(&results);
    Ok(())
}
