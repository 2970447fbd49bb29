//! `memref`'s atomics as the `kernel` dialect's. They name no scope and no order, so they get the defaults.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Float, Mapping, Op, TypeKind, Value};
use kopt_dialects::ops::kernel::{self, AtomicKind, Order, Scope};
use kopt_dialects::ops::memref::AtomicRMWKind as Kind;
use kopt_dialects::ops::{arith, memref};

use crate::transforms::cas_loop::Cell;

pub fn named<'c>(b: Builder<'c>, op: memref::AtomicRMWOp<'c>) -> Result<'c, Value<'c>> {
    let is_half = matches!(op.value().ty().as_float(), Some(Float::F16 | Float::BF16));
    if !(is_half && op.kind() == Kind::Addf) {
        require_word(*op)?;
    }
    let in_loop = |combine: fn(Builder<'c>, Value<'c>, Value<'c>) -> Value<'c>| {
        Ok(cell(op.memref(), op.indices()).update(b, |b, old| combine(b, old, op.value())))
    };
    let kind = match op.kind() {
        Kind::Addf | Kind::Addi => AtomicKind::Add,
        Kind::Andi => AtomicKind::And,
        Kind::Ori => AtomicKind::Or,
        Kind::Xori => AtomicKind::Xor,
        Kind::Assign => AtomicKind::Exch,
        Kind::Maxs => AtomicKind::Smax,
        Kind::Mins => AtomicKind::Smin,
        Kind::Maxu => AtomicKind::Umax,
        Kind::Minu => AtomicKind::Umin,
        Kind::Maxnumf => AtomicKind::Nanmax,
        Kind::Minnumf => AtomicKind::Nanmin,
        Kind::Maximumf => return in_loop(arith::maximumf),
        Kind::Minimumf => return in_loop(arith::minimumf),
        Kind::Mulf => return in_loop(arith::mulf),
        Kind::Muli => return in_loop(arith::muli),
    };
    Ok(kernel::atomic(b, kind, op.value(), op.memref(), &op.indices()))
}

/// Like upstream's lowering, it gives the value that the cell held before.
pub fn generic<'c>(b: Builder<'c>, op: memref::GenericAtomicRMWOp<'c>) -> Result<'c, Value<'c>> {
    require_word(*op)?;
    let body = op.atomic_body().entry().expect("the op has a body");
    let end = body.terminator().expect("the body yields");
    Ok(cell(op.memref(), op.indices()).update(b, |b, old| {
        let mut mapping = Mapping::from_iter([(body.arguments()[0], old)]);
        for op in body.ops().filter(|op| *op != end) {
            b.clone_op(op, &mut mapping);
        }
        mapping.get(&end.operand(0)).copied().unwrap_or(end.operand(0))
    }))
}

fn cell<'c>(array: Value<'c>, indices: Vec<Value<'c>>) -> Cell<'c> {
    Cell { array, indices, scope: Scope::Device, order: Order::Relaxed }
}

fn require_word(op: Op) -> Result {
    let ty = op.result().ty();
    match ty.kind() {
        TypeKind::Integer(32 | 64) | TypeKind::Float(Float::F32 | Float::F64) => Ok(()),
        _ => Err(op.error(format!(
            "'{}' takes i32, i64, f32 or f64, and for addf also f16 or bf16, not {ty}; use a wider array",
            op.name()
        ))),
    }
}
