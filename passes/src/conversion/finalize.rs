//! The last stage in MLIR: the device code, alone, in a plain module.
//!
//! It expects everything to have been lowered, and guarantees it: any op that is not of the `llvm` or the `nvvm`
//! dialect is an error here, at its place in the source.

use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::builtin;
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_nvvm::llvm::DATA_LAYOUT;
use kopt_program::Program;

use crate::transforms::pin_convergent::unpin;

pub static PASS: Pass = Pass {
    name: "kernel-finalize",
    summary: "Keep only the device code, and refuse any op that is not llvm or nvvm",
    options: &[],
    run: |run| finalize(run.root),
};

fn finalize(root: Op) -> Result {
    let program = Program::of(root)?.op;
    if program != root {
        let others = root.children();
        program.children().into_iter().for_each(|op| Builder::before(program).take(op));
        others.into_iter().rev().for_each(Op::erase);
        root.remove_attribute("gpu.container_module");
    }
    root.set_attribute("llvm.data_layout", Attr::string(root.cx(), DATA_LAYOUT.to_bytes()));
    root.set_attribute("llvm.target_triple", Attr::string(root.cx(), "nvptx64-nvidia-cuda"));
    let ops = root.descendants();
    // A cast is left over only beside the op that is really at fault.
    let leftovers = ops.iter().filter(|op| !matches!(op.dialect(), "llvm" | "nvvm"));
    if let Some(op) = leftovers.min_by_key(|op| op.is::<builtin::UnrealizedConversionCastOp>()) {
        let types: Vec<_> = op.operands().chain(op.results()).map(|value| value.ty().to_string()).collect();
        let on = if types.is_empty() { String::new() } else { format!(" on {}", types.join(", ")) };
        return Err(op.error(format!("kopt has no lowering for '{}'{on}", op.name())));
    }
    for op in ops {
        unpin(op);
        op.remove_attribute(Function::GPU_KERNEL);
    }
    Ok(())
}
