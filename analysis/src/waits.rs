//! Which ops wait for other threads, and whether those threads are sure to come.

use kopt_dialects::ir::Op;
use kopt_dialects::ops::kernel;
use kopt_dialects::ops::kernel::Any::{self, *};
use kopt_dialects::ops::{gpu, llvm};
use kopt_program::Program;

use super::accesses::is_pure;
use super::calls;
use super::uniformity::{Uniformities, Uniformity};

/// The threads among which an op waits. A warp op's first operand names the lanes.
pub fn group(op: Op) -> Option<Uniformity> {
    match Any::of(op) {
        Some(GridSync(_)) => Some(Uniformity::Grid),
        Some(Barrier(_) | BlockReduce(_) | BarrierCount(_) | BarrierAll(_) | BarrierAny(_)) => {
            Some(Uniformity::Block)
        }
        Some(SyncWarp(_)) => Some(Uniformity::Warp),
        _ if is_exchange(op) => Some(Uniformity::Warp),
        _ => op.is::<gpu::BarrierOp>().then_some(Uniformity::Block),
    }
}

/// Whether lanes pass values to one another through this op, which orders no memory.
pub fn is_exchange(op: Op) -> bool {
    matches!(Any::of(op), Some(Shuffle(_) | Vote(_) | Ballot(_) | MatchAny(_) | MatchAll(_) | WarpReduce(_)))
}

/// Whether an op may wait for more than a warp, as any `gpu` op with effects is taken to.
pub fn is_barrier(op: Op) -> bool {
    group(op).is_some_and(|group| group != Uniformity::Warp)
        || op.is::<kernel::ClusterBarrierOp>()
        || op.dialect() == "gpu" && !op.is_memory_effect_free()
}

/// Whether an op is NVIDIA's own or inline PTX, and so may wait for anything.
pub fn is_foreign(op: Op) -> bool {
    let is_nvidias = |call: llvm::CallIntrinsicOp| call.intrin().starts_with("llvm.nvvm.") && !is_pure(op);
    op.dialect() == "nvvm" || op.is::<llvm::InlineAsmOp>() || op.cast().is_some_and(is_nvidias)
}

/// An op that waits for threads which may not come, because they are on their way to the kernel's end.
/// `within` is a kernel, or the whole program.
///
/// Such a kernel counts on those threads ending, so they must be given nothing more to wait for.
pub fn divergent_wait<'c>(program: &Program<'c>, within: Op<'c>) -> Option<Op<'c>> {
    let waits =
        Vec::from_iter(within.descendants().into_iter().filter(|op| op.is_convergent() || is_barrier(*op)));
    let uniformities = (!waits.is_empty()).then(|| match within.cast() {
        Some(kernel) => Uniformities::within(
            program,
            &Vec::from_iter(calls::reach(program, kernel).iter().map(|op| **op)),
        ),
        None => Uniformities::new(program),
    })?;
    waits.into_iter().find(|op| {
        uniformities.of_control(*op) > if is_barrier(*op) { Uniformity::Block } else { Uniformity::Warp }
    })
}
