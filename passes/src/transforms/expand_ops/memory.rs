//! Asynchronous copies and cache hints, as the GPU's instructions or as plain accesses.

use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::kernel::{self, CacheHint};
use kopt_dialects::ops::{llvm, memref};

use crate::analysis::accesses::adjacent_dimension;
use crate::optimizer::edit::{plus, times};
use crate::transforms::intrinsics::{call, pointer_into, shared_pointer};
use crate::transforms::raise_llvm::{reinterpret, zero};

/// On a `memref.load` or a `memref.store`, as PTX's cache operator.
const HINT: &str = "kernel.cache";

pub fn copy_bytes(op: kernel::AsyncCopyOp) -> i64 {
    i64::from(op.count()) * element_bytes(op.source())
}

pub fn start_copy<'c>(b: Builder<'c>, op: kernel::AsyncCopyOp<'c>) {
    let source = pointer_into(b, 1, op.source(), &op.source_indices());
    let mut operands = vec![shared_pointer(b, op.target(), &op.target_indices()), source];
    operands.extend(op.valid().map(|valid| b.resize(times(b, valid, element_bytes(op.source())), b.int(32))));
    // Only the widest copy can pass L1 by.
    let (bytes, sized) = (copy_bytes(op), if op.valid().is_some() { ".s" } else { "" });
    call(
        b,
        &format!("cp.async.{}.shared.global.{bytes}{sized}", if bytes == 16 { "cg" } else { "ca" }),
        &[],
        &operands,
    );
}

pub fn copy_at_once<'c>(b: Builder<'c>, op: kernel::AsyncCopyOp<'c>) {
    let element = op.source().ty().as_memref().expect("it is an array").element;
    for each in 0..op.count().into() {
        let moved = |b, array, mut indices: Vec<Value<'c>>| {
            indices.get_mut(adjacent_dimension(array)).into_iter().for_each(|at| *at = plus(b, *at, each));
            indices
        };
        let load = |b| memref::load(b, op.source(), &moved(b, op.source(), op.source_indices()));
        let value = match op.valid() {
            Some(valid) => {
                b.if_else(b.compare(valid, CmpIPredicate::Sgt, each), element, load, |b| zero(b, element))
            }
            None => load(b),
        };
        memref::StoreOp::build(b, value, op.target(), &moved(b, op.target(), op.target_indices()));
    }
}

/// Leaves a hint on a plain access, which all passes know.
pub fn attach_hint(access: Op, hint: CacheHint) {
    let operator = match hint {
        CacheHint::All if access.is::<memref::LoadOp>() => "ca",
        CacheHint::All => "wb",
        CacheHint::Global => "cg",
        CacheHint::Streaming => "cs",
    };
    access.set_attribute(HINT, Attr::string(access.cx(), operator));
}

/// Rewrites a plain access that has a hint, as LLVM's own cannot carry one.
pub fn follow_hint<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Vec<Value<'c>>> {
    let (operator, is_load) = (op.attribute(HINT)?.as_string()?, op.is::<memref::LoadOp>());
    (is_load || op.is::<memref::StoreOp>()).then_some(())?;
    let operands = Vec::from_iter(op.operands().skip(usize::from(!is_load)));
    let ty = operands[0].ty().as_memref()?.element;
    let is_plain = ty == ty.scalar() && ty != b.index() && ty.alignment_in_memory() == ty.size_in_memory();
    let (bits, class) =
        [(16, 'h'), (32, 'r'), (64, 'l')].into_iter().find(|it| is_plain && Some(it.0) == ty.bits())?;
    let (pointer, word) = (kernel::address_of(b, operands[0], &operands[1..]), b.int(bits as u32));
    let asm = |result, operands: &[Value<'c>], text: String, constraints: String| {
        llvm::InlineAsmOp::build(b, result, operands, &text, &(constraints + ",~{memory}"))
            .set_has_side_effects()
    };
    if is_load {
        let loaded =
            asm(Some(word), &[pointer], format!("ld.{operator}.b{bits} $0, [$1];"), format!("={class},l"));
        return Some(vec![reinterpret(b, loaded.result(), ty)]);
    }
    let operands = [pointer, reinterpret(b, op.operand(0), word)];
    asm(None, &operands, format!("st.{operator}.b{bits} [$0], $1;"), format!("l,{class}"));
    Some(Vec::new())
}

fn element_bytes(array: Value) -> i64 {
    array.ty().as_memref().expect("it is an array").element.size_in_memory() as i64
}
