//! Warp ops as NVVM's.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::kernel::{self, LaneRelation, ReduceKind, ShuffleMode, VoteKind};
use kopt_dialects::ops::llvm;
use kopt_dialects::ops::nvvm::{self, MatchSyncKind, ReduxKind, ShflKind, VoteSyncKind};

pub fn shuffle<'c>(b: Builder<'c>, op: kernel::ShuffleOp<'c>) -> Value<'c> {
    // `shfl.sync` takes the lane bits that select the segment, above the last lane that may be read.
    let (kind, clamp) = match op.mode() {
        ShuffleMode::Idx => (ShflKind::Idx, 31),
        ShuffleMode::Up => (ShflKind::Up, 0),
        ShuffleMode::Down => (ShflKind::Down, 31),
        ShuffleMode::Xor => (ShflKind::Bfly, 31),
    };
    let segments = b.i32((32 - op.width()) << 8 | clamp);
    nvvm::shfl_sync(b, b.int(32), op.mask(), op.value(), op.offset(), segments, kind)
}

pub fn vote<'c>(b: Builder<'c>, op: kernel::VoteOp<'c>) -> Value<'c> {
    let kind = match op.kind() {
        VoteKind::All => VoteSyncKind::All,
        VoteKind::Any => VoteSyncKind::Any,
        VoteKind::Uniform => VoteSyncKind::Uni,
    };
    nvvm::vote_sync(b, b.int(1), op.mask(), op.predicate(), kind)
}

pub fn ballot<'c>(b: Builder<'c>, op: kernel::BallotOp<'c>) -> Value<'c> {
    nvvm::vote_sync(b, b.int(32), op.mask(), op.predicate(), VoteSyncKind::Ballot)
}

pub fn match_any<'c>(b: Builder<'c>, op: kernel::MatchAnyOp<'c>) -> Value<'c> {
    nvvm::match_sync(b, b.int(32), op.mask(), op.value(), MatchSyncKind::Any)
}

pub fn match_all<'c>(b: Builder<'c>, op: kernel::MatchAllOp<'c>) -> Vec<Value<'c>> {
    let pair =
        nvvm::match_sync(b, b.structure(&[b.int(32), b.int(1)]), op.mask(), op.value(), MatchSyncKind::All);
    vec![b.field(pair, 0), b.field(pair, 1)]
}

/// The value is an i32.
pub fn reduce<'c>(b: Builder<'c>, op: kernel::WarpReduceOp<'c>) -> Value<'c> {
    let kind = match op.kind() {
        ReduceKind::Add => ReduxKind::Add,
        ReduceKind::And => ReduxKind::And,
        ReduceKind::Or => ReduxKind::Or,
        ReduceKind::Xor => ReduxKind::Xor,
        ReduceKind::Smax => ReduxKind::Max,
        ReduceKind::Smin => ReduxKind::Min,
        ReduceKind::Umax => ReduxKind::Umax,
        ReduceKind::Umin => ReduxKind::Umin,
        ReduceKind::Nanmax | ReduceKind::Nanmin => unreachable!("the verifier wants a float for these"),
    };
    nvvm::redux_sync(b, b.int(32), op.value(), kind, op.mask())
}

/// The `nvvm` dialect has no op for it.
pub fn active_mask(b: Builder) -> Value {
    llvm::CallIntrinsicOp::build(b, Some(b.int(32)), "llvm.nvvm.activemask", &[], &[], &[]).result()
}

pub fn lane_mask<'c>(b: Builder<'c>, op: kernel::LaneMaskOp<'c>) -> Value<'c> {
    let read = match op.relation() {
        LaneRelation::Lt => nvvm::read_ptx_sreg_lanemask_lt,
        LaneRelation::Le => nvvm::read_ptx_sreg_lanemask_le,
        LaneRelation::Eq => nvvm::read_ptx_sreg_lanemask_eq,
        LaneRelation::Ge => nvvm::read_ptx_sreg_lanemask_ge,
        LaneRelation::Gt => nvvm::read_ptx_sreg_lanemask_gt,
    };
    read(b, b.int(32))
}
