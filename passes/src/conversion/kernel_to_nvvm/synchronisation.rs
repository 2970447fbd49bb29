//! Barriers and fences as NVVM's and LLVM's. The hardware itself leaves threads that have ended out of a barrier.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::kernel::Scope;
use kopt_dialects::ops::llvm::{self, AtomicOrdering};
use kopt_dialects::ops::nvvm::{self, BarrierReduction};

use crate::conversion::arrays::set_scope;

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
