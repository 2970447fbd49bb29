//! Warp ops as NVVM's.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::kernel::{self, ShuffleMode};
use kopt_dialects::ops::nvvm::{self, ShflKind};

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
