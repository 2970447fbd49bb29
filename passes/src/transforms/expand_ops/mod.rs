//! Rewrites the `kernel` ops that a device has no instruction for, in terms of those that it has.
//!
//! It expects normalised code. Afterwards:
//! - shuffles are of i32, and matches of i32 or i64;
//! - a `warp_reduce` is of i32, and is left only for hardware with `redux`;
//! - no `atomic` is a `max`, `min`, `nanmax` or `nanmin`;
//! - matrix products, asynchronous copies, cache hints and clusters are NVVM's intrinsics, if the target has any;
//! - there is no `brev` and no `ffs`;
//! - each operand of a `printf` is what C reads for its conversion: an i32, an i64, an f64 or a pointer.
//!
//! Each expansion follows the op's description, so the GPU and the simulator agree by sharing it.

pub mod memory;
mod multiply;
pub mod warp;

use kopt_dialects::format::{self, Class};
use kopt_dialects::ir::{Builder, Float, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Any, AtomicKind};
use kopt_dialects::ops::{gpu, llvm, math};
use kopt_dialects::pass::Pass;
use kopt_program::edit::atomic::replaces;
use kopt_program::edit::bits;
use kopt_program::intrinsics::call;
use kopt_program::{Arch, Program};

use super::cas_loop::Cell;

pub static PASS: Pass = Pass {
    name: "kernel-expand-ops",
    summary: "Rewrite the kernel ops that the target has no instruction for",
    options: &[Arch::OPTION],
    run: |run| {
        let arch = run.option("arch")?.unwrap_or(Arch::OLDEST);
        expand_ops(&Program::of(run.root)?, Hardware { arch: Some(arch) });
        Ok(())
    },
};

/// The device. The simulator has no architecture.
#[derive(Clone, Copy, Default)]
pub struct Hardware {
    pub arch: Option<Arch>,
}

pub fn expand_ops(program: &Program, hardware: Hardware) {
    if hardware.arch.is_some() {
        memory::follow_hints(program);
    }
    for op in program.op.descendants() {
        if let Some(value) = expand(op, hardware) {
            op.replace(&[value]);
        } else if let Some(results) = hardware.arch.and_then(|arch| expand_for(arch, op)) {
            op.replace(&results);
        }
    }
}

/// What the simulator does in its own way.
fn expand_for(arch: Arch, op: Op) -> Option<Vec<Value>> {
    let b = Builder::before(op);
    match Any::of(op)? {
        Any::AsyncCopy(op) if arch.has_async_copies() => memory::start_copy(b, op),
        Any::AsyncCopy(op) => memory::copy_at_once(b, op),
        Any::AsyncCommit(_) | Any::AsyncWait(_) if !arch.has_async_copies() => {}
        Any::AsyncCommit(_) => _ = call(b, "cp.async.commit.group", &[], &[]),
        Any::AsyncWait(op) => _ = call(b, "cp.async.wait.group", &[], &[b.i32(op.pending())]),
        Any::ClusterBarrier(_) if arch.has_clusters() => {
            ["arrive", "wait"]
                .into_iter()
                .for_each(|half| _ = call(b, &format!("barrier.cluster.{half}"), &[], &[]));
        }
        Any::ClusterBarrier(_) => _ = gpu::BarrierOp::build(b),
        Any::ClusterDim(op) if arch.has_clusters() => {
            let blocks = call(b, &format!("read.ptx.sreg.cluster.nctaid.{}", op.axis()), &[b.int(32)], &[]);
            return Some(vec![b.resize(blocks[0], b.index())]);
        }
        Any::ClusterDim(_) => return Some(vec![b.constant(b.index(), 1)]),
        _ => return None,
    }
    Some(Vec::new())
}

/// The value that replaces `op`, unless it is left or changed in place.
fn expand(op: Op, hardware: Hardware) -> Option<Value> {
    let b = Builder::before(op);
    match Any::of(op)? {
        Any::Shuffle(op) => warp::narrow_shuffle(b, op),
        Any::WarpReduce(op) => warp::reduce(b, op, hardware),
        Any::MatrixMultiply(op) => Some(multiply::expand(b, op, hardware.arch)),
        Any::MatchAny(_) | Any::MatchAll(_) => {
            op.set_operand(1, bits(b, op.operand(1)));
            None
        }
        Any::Atomic(op) => float_extremum(b, op),
        Any::Brev(op) => {
            let value = op.operand();
            Some(
                llvm::CallIntrinsicOp::build(b, Some(value.ty()), "llvm.bitreverse", &[value], &[], &[])
                    .result(),
            )
        }
        Any::Ffs(op) => {
            let value = op.operand();
            let position = arith::addi(b, math::cttz(b, value), b.constant(value.ty(), 1));
            Some(arith::select(b, b.compare(value, CmpIPredicate::Eq, 0), value, position))
        }
        Any::Printf(op) => {
            widen_operands(b, op);
            None
        }
        _ => None,
    }
}

fn float_extremum<'c>(b: Builder<'c>, op: kernel::AtomicOp<'c>) -> Option<Value<'c>> {
    matches!(op.kind(), AtomicKind::Max | AtomicKind::Min | AtomicKind::Nanmax | AtomicKind::Nanmin).then(
        || {
            let cell =
                Cell { array: op.array(), indices: op.indices(), scope: op.scope(), order: op.order() };
            cell.replace_if(b, op.value(), |b, old| replaces(b, op.kind(), old, op.value()))
        },
    )
}

fn widen_operands<'c>(b: Builder<'c>, op: kernel::PrintfOp<'c>) {
    let conversions = format::conversions(op.format()).expect("the verifier has read the format");
    let widen = |(value, conversion): (Value<'c>, format::Conversion)| match conversion.class {
        Class::Integer { bits, signed: true }
            if (2..bits.into()).contains(&value.ty().bits().unwrap_or(0)) =>
        {
            arith::extsi(b, b.int(bits), value)
        }
        Class::Integer { bits, .. } => b.resize(value, b.int(bits)),
        Class::Double => b.resize_float(value, b.float(Float::F64)),
        Class::Pointer => value,
    };
    op.set_operands(&Vec::from_iter(op.values().into_iter().zip(conversions).map(widen)));
}
