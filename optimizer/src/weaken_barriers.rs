//! In a block of one warp, a barrier need only bring that warp's lanes together, which costs next to nothing.
//!
//! ```text
//! barrier    →    sync_warp(all lanes)
//! ```
//!
//! Neither op waits for a lane that does not exist or has returned, and both order the memory accesses of those that meet.

use kopt_dialects::ir::Builder;
use kopt_dialects::ops::kernel;
use kopt_dialects::pass::Pass;

use super::{divergent_wait, pass, remark};

pub static PASS: Pass = pass!(
    "kernel-weaken-barriers",
    "Turn barriers into sync_warp when the block is one warp",
    |program, kernel| {
        let barriers = kernel.all::<kernel::BarrierOp>();
        if barriers.is_empty() || kernel.facts.threads() > 32 || divergent_wait(program, **kernel).is_some() {
            return;
        }
        remark(*barriers[0], "the block is one warp, so its barriers only synchronise that");
        for op in barriers {
            let b = Builder::before(*op);
            kernel::SyncWarpOp::build(b, b.i32(-1));
            op.erase();
        }
    }
);
