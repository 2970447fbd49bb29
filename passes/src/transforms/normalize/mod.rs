//! Leaves one way to say each thing, where upstream's dialects have a second.
//!
//! Afterwards arrays are accessed only by `memref.load` and `store`, by `vector.load` and `store` of one dimension,
//! and by the `kernel` dialect's atomics, and indices are computed by `arith`. So the checks, the optimiser and each
//! device know those alone. Every rewrite is the op's definition in upstream's reference, spelled out.

mod atomics;
mod index;
pub(super) mod reductions;
mod vectors;

use kopt_dialects::ir::{Attr, Builder, DYNAMIC, Float, Op, Value};
use kopt_dialects::ops::{arith, cf, gpu, kernel, math, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Result, format, is_half};
use kopt_program::Program;
use kopt_program::edit::lanes;

use super::expand_ops::memory::attach_hint;
use super::matrices;
use crate::transforms::collective::block_reduce;

pub static PASS: Pass = Pass {
    name: "kernel-normalize",
    summary: "Rewrite upstream's asserts, atomics, copies, index ops, and vector accesses and reductions as the few ops that kopt lowers",
    options: &[],
    run: |run| {
        let program = Program::of(run.root)?.op;
        reductions::lower(program);
        // Backwards, so that an op's regions are done before it is erased.
        program.descendants().into_iter().rev().try_for_each(normalize)
    },
};

fn normalize(op: Op) -> Result {
    let b = Builder::before(op);
    vectors::check_transfer(op)?;
    // Only the default mode has passed the check, and to name it would take a constrained intrinsic.
    op.cast().into_iter().for_each(|op: arith::TruncFOp| op.remove_attribute("roundingmode"));
    op.cast().into_iter().for_each(|print| narrow_operands(b, print));
    let results = if let Some(op) = op.cast::<cf::AssertOp>() {
        kernel::AssertOp::build(b, op.arg(), op.msg(), &[]);
        Vec::new()
    } else if let Some(op) = op.cast::<memref::AtomicRMWOp>() {
        vec![atomics::named(b, op)?]
    } else if let Some(op) = op.cast::<memref::GenericAtomicRMWOp>() {
        vec![atomics::generic(b, op)?]
    } else if let Some(op) = op.cast::<memref::CopyOp>() {
        copy(b, op, &[]);
        Vec::new()
    } else if op.is::<gpu::DynamicSharedMemoryOp>() {
        vec![dynamic_shared(b, op)]
    } else if op.is::<gpu::PrintfOp>() && op.operands().count() > format::MAX_VALUES {
        return Err(op.error(format!("the GPU's printf takes at most {} operands", format::MAX_VALUES)));
    } else if let Some(op) = op.cast::<gpu::PrintfOp>().filter(|op| is_portable(*op)) {
        kernel::PrintfOp::build(b, op.format(), &op.args());
        Vec::new()
    } else if op.is::<math::FmaOp>()
        && matches!(op.result().ty().scalar().as_float(), Some(Float::F16 | Float::BF16))
    {
        vec![half_fma(b, op)?]
    } else if let Some(results) = kernel::Any::of(op).and_then(|op| composite(b, op)) {
        results
    } else if let Some(result) = index::to_arith(b, op) {
        vec![result]
    } else if let Some(results) = vectors::scalarize(b, op) {
        results
    } else {
        return Ok(());
    };
    op.replace(&results);
    Ok(())
}

/// The `kernel` ops that are the same few other ops on every device.
fn composite<'c>(b: Builder<'c>, op: kernel::Any<'c>) -> Option<Vec<Value<'c>>> {
    use kernel::Any;
    let hinted = |access: Op<'c>, hint| {
        attach_hint(access, hint);
        access.results().collect()
    };
    Some(match op {
        Any::BlockReduce(op) => vec![block_reduce(b, op)],
        Any::ClusterId(op) => {
            vec![arith::divui(b, kernel::block_id(b, op.axis()), kernel::cluster_dim(b, op.axis()))]
        }
        Any::ClusterBlockId(op) => {
            vec![arith::remui(b, kernel::block_id(b, op.axis()), kernel::cluster_dim(b, op.axis()))]
        }
        // A volatile one stays, as no pass may take it for a plain load.
        Any::HintedLoad(op) if op.hint() != kernel::CacheHint::Volatile => {
            hinted(*memref::LoadOp::build(b, op.array(), &op.indices()), op.hint())
        }
        Any::HintedStore(op) => {
            hinted(*memref::StoreOp::build(b, op.value(), op.array(), &op.indices()), op.hint())
        }
        Any::MatrixLoad(op) => vec![matrices::load(b, op)],
        Any::MatrixStore(op) => {
            matrices::store(b, op);
            Vec::new()
        }
        _ => return None,
    })
}

/// Copies the elements whose indices start with `outer`.
fn copy<'c>(b: Builder<'c>, op: memref::CopyOp<'c>, outer: &[Value<'c>]) {
    if op.source().ty().as_memref().is_none_or(|ty| ty.rank() == outer.len()) {
        memref::StoreOp::build(b, memref::load(b, op.source(), outer), op.target(), outer);
    } else {
        let size = super::size(b, op.source(), outer.len());
        b.for_each(size, |b, index| copy(b, op, &[outer, &[index]].concat()));
    }
}

fn dynamic_shared<'c>(b: Builder<'c>, op: Op<'c>) -> Value<'c> {
    let bytes = kernel::dynamic_shared(b, b.int(8).memref(&[DYNAMIC], Attr::i64(*b, 0)));
    memref::memory_space_cast(b, op.result().ty(), bytes)
}

/// Upstream's programs print an `index` with `%d`, which reads its low half.
fn narrow_operands<'c>(b: Builder<'c>, op: gpu::PrintfOp<'c>) {
    let conversions = format::conversions(op.format()).unwrap_or_default();
    for (position, (conversion, value)) in conversions.iter().zip(op.args()).enumerate() {
        if matches!(conversion.class, format::Class::Integer { bits: 32, .. }) && value.ty() == b.index() {
            op.set_operand(position, b.resize(value, b.int(32)));
        }
    }
}

/// Whether `kernel.printf` takes this format and these operands. Upstream lowers the others as they are.
fn is_portable(op: gpu::PrintfOp) -> bool {
    let values = op.args();
    format::conversions(op.format()).is_ok_and(|conversions| {
        conversions.len() == values.len()
            && conversions
                .iter()
                .zip(&values)
                .all(|(conversion, value)| conversion.accepts(value.ty()).is_ok())
    })
}

/// Through f32 it would round twice.
fn half_fma<'c>(b: Builder<'c>, op: Op<'c>) -> Result<'c, Value<'c>> {
    let (ty, operands) = (op.result().ty(), Vec::from_iter(op.operands()));
    let fma = |x: &[Value<'c>]| Ok(kernel::hfma(b, x[0], x[1], x[2]));
    if is_half(ty) { fma(&operands) } else { lanes::map(b, ty, &operands, fma) }
}
