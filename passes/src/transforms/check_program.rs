//! Refuses what is valid MLIR but no program that kopt can compile. It changes nothing.
//!
//! The rules here span several ops, or concern upstream's; those of one `kernel` op are in its verifier.

use kopt_dialects::ir::{Attr, Op};
use kopt_dialects::ops::{builtin, kernel, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, check_array_type};

use crate::program::Program;

pub static PASS: Pass = Pass {
    name: "kernel-check-program",
    summary: "Refuse what is valid MLIR but cannot run on a device",
    options: &[],
    run: |run| Program::of(run.root)?.op.descendants().into_iter().try_for_each(check),
};

const DIALECTS: &[&str] = &[
    "kernel", "affine", "arith", "builtin", "cf", "complex", "func", "gpu", "index", "llvm", "math",
    "memref", "nvvm", "scf", "ub", "vector",
];

fn check(op: Op) -> Result {
    if !DIALECTS.contains(&op.dialect()) {
        return Err(op.error(format!(
            "kopt cannot lower '{}'; it takes the dialects {}",
            op.name(),
            DIALECTS.join(", ")
        )));
    }
    if op.is::<builtin::ModuleOp>() {
        return Err(
            op.error("a program is one module, so this nested one cannot be compiled; move its contents out")
        );
    }
    if op.is::<memref::AllocOp>() || op.is::<memref::ReallocOp>() || op.is::<memref::DeallocOp>() {
        return Err(op.error(format!(
            "'{}' needs a heap, which kernels do not have; use kernel.local_array",
            op.name()
        )));
    }
    if op.dialect() == "kernel" && !op.is::<kernel::FuncOp>() && op.enclosing::<Function>().is_none() {
        return Err(op.error(format!("'{}' must be in a kernel.func or a func.func", op.name())));
    }
    if op
        .attribute("sym_name")
        .and_then(Attr::as_bytes)
        .is_some_and(|name| name.is_empty() || str::from_utf8(name).is_err())
    {
        return Err(op.error("a symbol's name must be UTF-8, and not empty"));
    }
    let arguments = op.regions().flat_map(|region| region.blocks()).flat_map(|block| block.arguments());
    for value in op.results().chain(arguments).filter(|value| value.ty().is_memref()) {
        check_array_type(value.ty()).map_err(|reason| value.location().error(reason))?;
    }
    Ok(())
}
