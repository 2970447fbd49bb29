//! Which ops wait for other threads, and for which group of them.
//!
//! ```text
//! grid_sync → the grid      barrier, block_reduce → the block      sync_warp, shuffle, ballot → the warp
//! ```

use std::fmt;

use kopt_dialects::ir::Op;
use kopt_dialects::ops::gpu;
use kopt_dialects::ops::kernel;
use kopt_dialects::ops::kernel::Any::{self, *};

/// The largest group of threads in which something is the same. A greater one varies more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    #[default]
    Grid,
    Block,
    Warp,
    Thread,
}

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

impl fmt::Display for Uniformity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Grid => "grid",
            Self::Block => "block",
            Self::Warp => "warp",
            Self::Thread => "thread",
        })
    }
}
