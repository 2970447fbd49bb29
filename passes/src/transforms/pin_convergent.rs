//! Keeps upstream's passes from merging two ops that wait on other threads.
//!
//! MLIR has no notion of convergence, and its greedy driver merges blocks that look alike: two arms of a branch
//! that each hold a barrier would become one. An attribute that differs on each such op keeps the blocks apart.

use kopt_dialects::ir::{Attr, Op};
use kopt_dialects::ops::{func, llvm};
use kopt_dialects::pass::Pass;

pub static PASS: Pass = Pass {
    name: "kernel-pin-convergent-ops",
    summary: "Make each op that may wait on other threads differ from all others",
    options: &[],
    run: |run| {
        let ops = run.root.descendants().into_iter().filter(|op| may_be_convergent(*op));
        (0..).zip(ops).for_each(|(number, op)| op.set_attribute(PIN, Attr::i32(op.cx(), number)));
        Ok(())
    },
};

const PIN: &str = "kernel.pin";

/// Takes the pin out, once no more passes will run.
pub fn unpin(op: Op) {
    op.remove_attribute(PIN);
}

fn may_be_convergent(op: Op) -> bool {
    let is_hardware = matches!(op.dialect(), "gpu" | "nvvm") && op.regions().next().is_none();
    op.is_convergent()
        || is_hardware && !op.is_memory_effect_free()
        || op.is::<func::CallOp>()
        || op.is::<func::CallIndirectOp>()
        || op.is::<llvm::CallOp>()
        || op.is::<llvm::InlineAsmOp>()
        || op.cast::<llvm::CallIntrinsicOp>().is_some_and(|call| call.intrin().starts_with("llvm.nvvm."))
}
