//! How the result of each op without regions can differ between the threads that run it.

use kopt_dialects::Function;
use kopt_dialects::ir::{Op, Value, View};
use kopt_dialects::ops::kernel::{self, Axis, Order, ShuffleMode};
use kopt_dialects::ops::{func, gpu, memref};
use kopt_program::Program;
use kopt_program::space::Space;

use super::Uniformity::{self, Block, Grid, Thread, Warp};
use crate::waits;

pub(super) enum Role<'c> {
    /// Its results, if it has any, follow from its operands.
    Pure,
    /// Its results follow from its operands, and from what memory holds.
    Read,
    /// Its result varies of itself: at most as far as `proved`, and in most launches as far as `evident`.
    Source { proved: Uniformity, evident: Uniformity },
    /// It gives one result to a group of threads that agree on these operands.
    Collective(Uniformity, Vec<Value<'c>>),
    /// It calls a function of this program.
    Call(Function<'c>),
    /// It may order memory between any two threads, and gives each its own result.
    Exchange { evident: Uniformity },
}

pub(super) fn role<'c>(program: &Program<'c>, op: Op<'c>) -> Role<'c> {
    if let Some(view) = kernel::Any::of(op) {
        return kernel_role(op, view);
    }
    if let Some(call) = op.cast::<func::CallOp>() {
        let passes_memory = op.operands().any(|value| value.ty().is_pointer() || value.ty().is_memref());
        return match program.lookup::<Function>(call.callee()) {
            Some(callee) if callee.entry().is_some() => Role::Call(callee),
            _ if call.callee().starts_with(kopt_program::libdevice::PREFIX) && !passes_memory => Role::Pure,
            _ => OPAQUE,
        };
    }
    use {gpu::Any as G, memref::Any as M};
    match (G::of(op), M::of(op)) {
        (Some(G::ThreadId(op)), _) => along(op.dimension() == gpu::Dimension::X),
        (Some(G::GlobalId(op)), _) => along(op.dimension() == gpu::Dimension::X),
        (Some(G::LaneId(_)), _) => position(Thread),
        (Some(G::BlockId(_)), _) => position(Block),
        (Some(G::BlockDim(_) | G::GridDim(_) | G::Barrier(_) | G::Return(_)), _) => Role::Pure,
        (Some(G::DynamicSharedMemory(_)), _) => unseen(Block),
        (_, Some(M::Alloca(_) | M::Alloc(_) | M::Realloc(_))) => unseen(Thread),
        (_, Some(M::AtomicRMW(_))) => OPAQUE,
        (_, Some(M::GetGlobal(_))) => match op.result().ty().as_memref() {
            Some(array) if array.memory_space.is_none() => Role::Pure,
            array => match array.as_ref().and_then(Space::of) {
                Some(Space::Global | Space::Constant) => Role::Pure,
                Some(Space::Shared) => unseen(Block),
                _ => unseen(Thread),
            },
        },
        _ => match (op.dialect(), op.is_memory_effect_free()) {
            ("arith" | "builtin" | "cf" | "complex" | "index" | "math" | "scf" | "ub", _) => Role::Pure,
            ("affine" | "func" | "memref" | "vector", true) => Role::Pure,
            ("affine" | "memref" | "vector", false) => Role::Read,
            (_, true) => unseen(Thread),
            (_, false) => OPAQUE,
        },
    }
}

fn kernel_role<'c>(op: Op<'c>, view: kernel::Any<'c>) -> Role<'c> {
    use kernel::Any::*;
    match view {
        ThreadId(op) => along(op.axis() == Axis::X),
        GlobalId(op) => along(op.axis() == Axis::X),
        LaneId(_) | LaneMask(_) => position(Thread),
        BlockId(_) | ClusterId(_) | ClusterBlockId(_) => position(Block),
        SharedArray(_) | DynamicShared(_) => unseen(Block),
        BarrierCount(_) | BarrierAll(_) | BarrierAny(_) | BlockReduce(_) => {
            Role::Collective(Block, Vec::new())
        }
        Vote(_) | Ballot(_) | MatchAll(_) | WarpReduce(_) => Role::Collective(Warp, vec![op.operand(0)]),
        Shuffle(op) if op.mode() == ShuffleMode::Idx && op.width() == 32 => {
            Role::Collective(Warp, vec![op.mask(), op.offset()])
        }
        LocalArray(_) | Shuffle(_) | MatchAny(_) | ActiveMask(_) | MatrixLoad(_) | MatrixMultiply(_) => {
            unseen(Thread)
        }
        HintedLoad(op) if op.hint() != kernel::CacheHint::Volatile => Role::Read,
        AsyncCommit(_) | AsyncWait(_) | ClusterDim(_) => Role::Pure,
        Atomic(op) if op.order() == Order::Relaxed && !op.result().is_used() => unseen(Thread),
        // Adding 0 is how a kernel polls a flag.
        Atomic(op) if op.value().as_constant() != Some(0) => Role::Exchange { evident: Thread },
        Barrier(_) | GridSync(_) | Nanosleep(_) | Printf(_) | Assert(_) => Role::Pure,
        BlockDim(_) | GridDim(_) | GridSize(_) | WarpSize(_) | ConstArray(_) | Return(_) => Role::Pure,
        _ if op.is_memory_effect_free() && op.operand_count() > 0 => Role::Pure,
        _ => OPAQUE,
    }
}

const OPAQUE: Role = Role::Exchange { evident: Grid };

fn position<'c>(level: Uniformity) -> Role<'c> {
    Role::Source { proved: level, evident: level }
}

/// A thread's position along an axis. Rows of a block are often whole warps.
fn along<'c>(x: bool) -> Role<'c> {
    Role::Source { proved: Thread, evident: if x { Thread } else { Warp } }
}

/// A result that may vary so far, but need not.
fn unseen<'c>(proved: Uniformity) -> Role<'c> {
    Role::Source { proved, evident: Grid }
}

/// An op that waits for a whole group of threads: a barrier, or a warp op with the full mask.
#[derive(Clone, Copy)]
pub struct Wait<'c> {
    pub op: Op<'c>,
    pub group: Uniformity,
}

impl<'c> View<'c> for Wait<'c> {
    fn of(op: Op<'c>) -> Option<Self> {
        let group = waits::group(op)?;
        (group != Warp || op.operand(0).as_constant() == Some(-1)).then_some(Self { op, group })
    }
}
