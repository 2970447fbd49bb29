//! Asks NVIDIA's tools not to unroll two kinds of loop of unknown length. The request is a hint, and changes no result.
//!
//! One waits at a barrier on every turn. No access moves across that, so copies of the body save only a branch. For a
//! tiled matrix product on an H100 they save under 1% of the run, and double the assembler's time.
//!
//! The other steps many 64-bit indices. Unrolling gives each copy of each index two registers of its own.

use kopt_dialects::ir::{Attr, Op, Value};
use kopt_dialects::ops::{arith, gpu, scf};
use kopt_dialects::pass::Pass;

use crate::analysis::integers::width;
use crate::optimizer::edit::{body, terminator};

pub static PASS: Pass = Pass {
    name: "kernel-keep-loops-rolled",
    summary: "Mark loops of unknown length, with a barrier or many indices, as not worth unrolling",
    options: &[],
    run: |run| {
        for op in run.root.all::<scf::ForOp>().into_iter().filter(|op| gains_nothing(*op)) {
            op.set_attribute(HINTS, Attr::no_unrolling(op.cx()));
        }
        Ok(())
    },
};

/// Upstream's lowering moves this attribute to the branch that closes the loop.
pub const HINTS: &str = "loop_annotation";

const MANY_INDICES: usize = 4;

fn gains_nothing(op: scf::ForOp) -> bool {
    let is_stepped =
        |next: &Value| width(next.ty()) == Some(64) && next.defined_by::<arith::AddIOp>().is_some();
    let indices = terminator(body(op.region())).operands().filter(is_stepped).count();
    op.attribute(HINTS).is_none()
        && op.upper_bound().as_constant().is_none()
        && (indices >= MANY_INDICES || op.children().into_iter().any(Op::is::<gpu::BarrierOp>))
}
