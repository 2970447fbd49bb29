//! Barriers and fences as NVVM's and LLVM's. The hardware itself leaves threads that have ended out of a barrier.

use kopt_analysis::uniformity::{Uniformities, Uniformity};
use kopt_dialects::Function;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::gpu;
use kopt_dialects::ops::kernel::{self, Any, Scope};
use kopt_dialects::ops::llvm::{self, AtomicOrdering};
use kopt_dialects::ops::nvvm::{self, BarrierReduction};
use kopt_program::Program;
use kopt_program::attributes::set_scope;

/// Lowers each barrier that some threads of a block may leave behind on their way to a return.
///
/// The usual barrier is `aligned`: PTX takes it that the whole block comes. The assembler may then hold the lanes that
/// leave a loop until the rest do, while the barrier in the loop waits for those to end.
pub fn lower_unaligned_barriers(program: &Program) {
    let intrinsic = |op: Op| match kernel::Any::of(op) {
        Some(Any::BarrierCount(_)) => Some("llvm.nvvm.barrier.cta.red.popc.all"),
        Some(Any::BarrierAll(_)) => Some("llvm.nvvm.barrier.cta.red.and.all"),
        Some(Any::BarrierAny(_)) => Some("llvm.nvvm.barrier.cta.red.or.all"),
        _ => op.is::<gpu::BarrierOp>().then_some("llvm.nvvm.barrier.cta.sync.all"),
    };
    let is_first_block = |op: &Op| {
        op.parent()
            .and_then(Op::cast::<Function>)
            .filter(|function| function.is_kernel())
            .and_then(Function::entry)
            == Some(op.block())
    };
    let ops = program.op.descendants().into_iter();
    let mut barriers =
        Vec::from_iter(ops.filter_map(|op| Some((op, intrinsic(op)?))).filter(|(op, _)| !is_first_block(op)));
    if barriers.is_empty() {
        return;
    }
    let uniformities = Uniformities::new(program);
    barriers.retain(|(op, _)| uniformities.of_control(*op) > Uniformity::Block);
    for (op, name) in barriers {
        let b = Builder::before(op);
        let operands = Vec::from_iter([b.i32(0)].into_iter().chain(op.operands()));
        let call =
            llvm::CallIntrinsicOp::build(b, op.results().next().map(Value::ty), name, &operands, &[], &[]);
        op.replace(&Vec::from_iter(call.results()));
    }
}

/// `op` is a barrier that takes a predicate.
pub fn reducing_barrier<'c>(b: Builder<'c>, op: Op<'c>, reduction: BarrierReduction) -> Value<'c> {
    let predicate = b.resize(op.operand(0), b.int(32));
    let barrier = nvvm::BarrierOp::build(b, Some(b.int(32)), None, None, Some(predicate));
    let result = barrier.set_reduction_op(reduction).result();
    if reduction == BarrierReduction::Popc { result } else { b.compare(result, CmpIPredicate::Ne, 0) }
}

/// CUDA's `__threadfence` is sequentially consistent: it also keeps a store before a later load.
pub fn fence(b: Builder, scope: Scope) {
    set_scope(*llvm::FenceOp::build(b, AtomicOrdering::SeqCst), scope);
}
