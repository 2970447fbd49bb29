//! Asks NVIDIA's tools not to unroll two kinds of loop of unknown length. The request is a hint, and changes no result.
//!
//! One waits at a barrier on every iteration. No access moves across that, so copies of the body save only a branch. For a
//! tiled matrix product on an H100 they save under 1% of the run, and double the assembler's time.
//!
//! The other steps many 64-bit indices. Unrolling gives each copy of each index two registers of its own. If the
//! indices wrap round, as Python's do, libNVVM's strength reduction also keeps a base address for each beside the index
//! itself, so they pass through a `mov` that it cannot see into.

use indexmap::IndexSet;
use kopt_analysis::integers::width;
use kopt_dialects::ir::{Attr, Builder, Op, Use};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{gpu, llvm, scf};
use kopt_dialects::pass::Pass;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, terminator};

pub static PASS: Pass = Pass {
    name: "kernel-keep-loops-rolled",
    summary: "Mark loops of unknown length, with a barrier or many indices, as not worth unrolling",
    options: &[],
    run: |run| {
        for op in run.root.all::<scf::ForOp>().into_iter().filter(|op| gains_nothing(*op)) {
            op.set_attribute(LOOP_HINTS, Attr::no_unrolling(op.cx()));
            let indices = stepped_indices(op);
            if indices.len() >= MANY_INDICES && op.children().into_iter().any(tests_sign) {
                indices.into_iter().for_each(hide);
            }
        }
        Ok(())
    },
};

const MANY_INDICES: usize = 4;

fn gains_nothing(op: scf::ForOp) -> bool {
    let has_barrier = || op.children().into_iter().any(Op::is::<gpu::BarrierOp>);
    op.attribute(LOOP_HINTS).is_none()
        && op.upper_bound().as_constant().is_none()
        && (stepped_indices(op).len() >= MANY_INDICES || has_barrier())
}

/// Where the loop yields a 64-bit sum.
fn stepped_indices(op: scf::ForOp) -> Vec<Use> {
    let next = terminator(body(op.region()));
    let sums = next.operands().filter(|value| value.defined_by::<arith::AddIOp>().is_some());
    let wide = IndexSet::<_>::from_iter(sums.filter(|sum| width(sum.ty()) == Some(64)));
    wide.into_iter().flat_map(|sum| sum.uses()).filter(|operand| operand.owner() == next).collect()
}

fn tests_sign(op: Op) -> bool {
    op.cast::<arith::CmpIOp>()
        .is_some_and(|test| test.predicate() == CmpIPredicate::Slt && test.rhs().as_constant() == Some(0))
}

fn hide(operand: Use) {
    let (b, index) = (Builder::before(operand.owner()), operand.value());
    let bits = b.resize_signed(index, b.int(64));
    let moved = llvm::InlineAsmOp::build(b, Some(bits.ty()), &[bits], "mov.b64 $0, $1;", "=l,l");
    operand.owner().set_operand(operand.index(), b.resize_signed(moved.result(), index.ty()));
}
