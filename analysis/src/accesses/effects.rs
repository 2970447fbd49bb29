//! What each op does to memory, and whether it may be moved or repeated.

use kopt_dialects::ir::{Op, TypeKind, Value};
use kopt_dialects::ops::kernel::{self, CacheHint, Order, Scope};
use kopt_dialects::ops::{arith, func, llvm, memref, vector};
use kopt_program::intrinsics::is_pure_intrinsic;
use kopt_program::libdevice;

use super::{Access, Kind};
use crate::waits::is_exchange;

/// What an op does, leaving aside its regions.
pub enum Effect<'c> {
    /// Its results follow from its operands and the thread's position.
    Pure,
    Access(Access<'c>),
    /// It must stay, but neither touches arrays nor orders accesses: a shuffle, or a `printf`.
    NonMemory,
    /// Other threads may see and change memory here, or the thread may end.
    Synchronizes,
    /// It may do anything, to any array.
    Opaque,
}

pub fn effect(op: Op) -> Effect {
    use {kernel::Any as K, memref::Any as M, vector::Any as V};
    let access = |array, indices, kind, value: Value| {
        let is_element = Value::ty(array).as_memref().is_some_and(|ty| ty.element == value.ty());
        let count = match value.ty().kind() {
            TypeKind::Vector(shape, _) if !is_element => shape.iter().product(),
            _ => 1,
        };
        Effect::Access(Access { op, array, indices, kind, count })
    };
    match op.dialect() {
        "arith" | "math" | "complex" | "index" | "scf" => Effect::Pure,
        "kernel" => match K::of(op) {
            Some(K::Atomic(op)) if op.order() == Order::Relaxed && !op.result().is_used() => {
                access(op.array(), op.indices(), Kind::Update, op.value())
            }
            Some(K::ActiveMask(_) | K::Printf(_) | K::LocalArray(_)) => Effect::NonMemory,
            _ if is_exchange(op) => Effect::NonMemory,
            Some(K::DynamicShared(_)) => Effect::Pure,
            Some(K::Atomic(_) | K::AtomicCas(_) | K::AtomicLoad(_) | K::AtomicStore(_)) => Effect::Opaque,
            Some(K::HintedLoad(op)) if op.hint() == CacheHint::Volatile => Effect::Opaque,
            _ if op.is_memory_effect_free() => Effect::Pure,
            _ => Effect::Synchronizes,
        },
        "memref" | "vector" | "ub" => match (M::of(op), V::of(op)) {
            (Some(M::Load(op)), _) => access(op.memref(), op.indices(), Kind::Load, op.result()),
            (Some(M::Store(op)), _) => access(op.memref(), op.indices(), Kind::Store, op.value()),
            (_, Some(V::Load(op))) => access(op.base(), op.indices(), Kind::Load, op.result()),
            (_, Some(V::Store(op))) => access(op.base(), op.indices(), Kind::Store, op.value_to_store()),
            (Some(M::Alloca(_)), _) => Effect::NonMemory,
            _ if op.is_memory_effect_free() => Effect::Pure,
            _ => Effect::Opaque,
        },
        "llvm" => {
            let is_number =
                op.results().next().is_some_and(|it| it.ty().bits().is_some() && !it.ty().is_pointer());
            let reads_parameter = op.is::<llvm::ExtractValueOp>() && op.operand(0).defining_op().is_none();
            if is_number && (reads_parameter || is_pure_intrinsic(op)) {
                Effect::Pure
            } else {
                Effect::Opaque
            }
        }
        _ => {
            let signature = op.cast::<func::CallOp>().and_then(|call| libdevice::signature(call.callee()));
            let is_pure = signature.is_some() && !op.operands().any(|operand| operand.ty().is_pointer());
            if is_pure { Effect::Pure } else { Effect::Opaque }
        }
    }
}

/// Whether the thread may see, after this op, what the host or another kernel has written since the launch began.
pub(super) fn may_acquire(op: Op) -> bool {
    use kernel::Any::*;
    let (order, scope) = match kernel::Any::of(op) {
        Some(Fence(op)) => (Order::Acquire, op.scope()),
        Some(Atomic(op)) => (op.order(), op.scope()),
        Some(AtomicCas(op)) => (op.order(), op.scope()),
        Some(AtomicLoad(op)) => (op.order(), op.scope()),
        Some(HintedLoad(op)) => return op.hint() == CacheHint::Volatile,
        Some(_) => return false,
        None => {
            return matches!(effect(op), Effect::Opaque)
                && !op.is_memory_effect_free()
                && !op.is_convergent();
        }
    };
    matches!(order, Order::Acquire | Order::AcqRel) && scope != Scope::Block
}

pub fn is_local_array(op: Op) -> bool {
    op.is::<kernel::LocalArrayOp>() || op.is::<memref::AllocaOp>()
}

/// Whether an op is a function of its operands, and has no regions.
pub fn is_pure(op: Op) -> bool {
    op.dialect() != "scf" && op.results().next().is_some() && matches!(effect(op), Effect::Pure)
}

/// Whether it is also harmless to run where the source does not. Only a division can fault.
pub fn is_speculatable(op: Op) -> bool {
    use arith::Any::*;
    match arith::Any::of(op) {
        Some(DivSI(_) | DivUI(_) | RemSI(_) | RemUI(_) | FloorDivSI(_) | CeilDivSI(_) | CeilDivUI(_)) => {
            op.operand(1).as_constant().is_some_and(|divisor| divisor > 0)
        }
        // The simulator checks a view where it is made.
        _ => is_pure(op) && !(op.result().ty().is_memref() && op.operand_count() > 0),
    }
}

/// Whether an op is NVIDIA's own or inline PTX, and so may wait for anything.
pub fn is_foreign(op: Op) -> bool {
    let is_nvidias = |call: llvm::CallIntrinsicOp| call.intrin().starts_with("llvm.nvvm.") && !is_pure(op);
    op.dialect() == "nvvm" || op.is::<llvm::InlineAsmOp>() || op.cast().is_some_and(is_nvidias)
}
