//! Asynchronous copies and cache hints, as the GPU's instructions or as plain accesses.

use kopt_analysis::accesses::adjacent_dimension;
use kopt_analysis::arrays::{Arrays, Origin};
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::kernel::{self, CacheHint};
use kopt_dialects::ops::{llvm, memref};
use kopt_program::Program;
use kopt_program::edit::{plus, reinterpret, times, zeroed};
use kopt_program::intrinsics::{call, pointer_into, shared_pointer};
use kopt_program::space::Space;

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
                b.if_else(b.compare(valid, CmpIPredicate::Sgt, each), element, load, |b| zeroed(b, element))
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
        CacheHint::LastUse => "lu",
        CacheHint::WriteThrough => "wt",
        CacheHint::Volatile => unreachable!("a volatile load is no plain access"),
    };
    access.set_attribute(HINT, Attr::string(access.cx(), operator));
}

/// Rewrites the accesses that have a hint as inline assembly, since LLVM's own cannot carry one.
pub fn follow_hints(program: &Program) {
    let hinted = Vec::from_iter(program.op.descendants().into_iter().filter_map(Hinted::of));
    if hinted.is_empty() {
        return;
    }
    let arrays = Arrays::new(program);
    for access in hinted {
        let origins = arrays.origins(access.array);
        access.follow(!origins.is_empty() && origins.iter().all(|origin| is_global(*origin)));
    }
}

struct Hinted<'c> {
    op: Op<'c>,
    array: Value<'c>,
    operator: &'c str,
}

impl<'c> Hinted<'c> {
    fn of(op: Op<'c>) -> Option<Self> {
        let operator = op.attribute(HINT)?.as_string()?;
        let array = op.cast().map(memref::LoadOp::memref).or(op.cast().map(memref::StoreOp::memref))?;
        Some(Self { op, array, operator })
    }

    /// Drops the hint of an element that fits no register.
    fn follow(self, is_global: bool) {
        let Self { op, array, operator } = self;
        let (b, ty) = (Builder::before(op), array.ty().as_memref().expect("it is an array").element);
        let is_plain =
            ty == ty.scalar() && ty != b.index() && ty.alignment_in_memory() == ty.size_in_memory();
        // PTX has no register of 8 bits.
        let mut classes = [(8, 16, 'h'), (16, 16, 'h'), (32, 32, 'r'), (64, 64, 'l')].into_iter();
        let Some((bits, register_bits, class)) = classes.find(|it| is_plain && Some(it.0) == ty.bits())
        else {
            return;
        };
        let is_store = op.is::<memref::StoreOp>();
        let indices = Vec::from_iter(op.operands().skip(1 + usize::from(is_store)));
        let (space, pointer) = match is_global {
            true => (".global", pointer_into(b, 1, array, &indices)),
            false => ("", kernel::address_of(b, array, &indices)),
        };
        let (word, register) = (b.int(bits as u32), b.int(register_bits));
        let asm = |result, operands: &[Value<'c>], text: String, constraints: String| {
            llvm::InlineAsmOp::build(b, result, operands, &text, &(constraints + ",~{memory}"))
                .set_has_side_effects()
        };
        if is_store {
            let operands = [pointer, b.resize(reinterpret(b, op.operand(0), word), register)];
            asm(None, &operands, format!("st{space}.{operator}.b{bits} [$0], $1;"), format!("l,{class}"));
            op.erase();
        } else {
            let text = format!("ld{space}.{operator}.b{bits} $0, [$1];");
            let loaded = asm(Some(register), &[pointer], text, format!("={class},l"));
            op.replace(&[reinterpret(b, b.resize(loaded.result(), word), ty)]);
        }
    }
}

fn is_global(origin: Origin) -> bool {
    match origin {
        Origin::Parameter(array) => array.block().parent().cast().is_some_and(Function::is_kernel),
        _ => origin.space() == Some(Space::Global),
    }
}

fn element_bytes(array: Value) -> i64 {
    array.ty().as_memref().expect("it is an array").element.size_in_memory() as i64
}
