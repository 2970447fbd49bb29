//! `memcpy`, `memmove` and `memset` as loads and stores, in the elements of the arrays that they are between.

use kopt_dialects::ir::{Attr, Builder, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::llvm;
use kopt_program::edit::{index, plus, reinterpret};
use kopt_program::intrinsics::intrinsic_name;

use super::functions::argument_attribute;
use super::memory::{WIDEST_ELEMENT, alignment_at, load, store};

/// A copy of more elements is a loop.
const MAX_UNROLLED: i64 = 16;

pub struct Transfer<'c> {
    op: Op<'c>,
    may_overlap: bool,
    /// The largest element that divides the length, and that both pointers are aligned to.
    pub granule: u64,
}

impl<'c> Transfer<'c> {
    pub fn of(op: Op<'c>) -> Option<Self> {
        let name = intrinsic_name(op)?;
        let kind = name.split('.').nth(1).filter(|kind| matches!(*kind, "memcpy" | "memmove" | "memset"))?;
        op.operands().nth(2)?;
        let pointers = op.operands().enumerate().filter(|(_, operand)| operand.ty().is_pointer());
        let alignments =
            pointers.map(|(at, _)| argument_attribute(op, at, "llvm.align").and_then(Attr::as_i64));
        let bits = alignments.fold(multiple(op.operand(2)), |bits, alignment| bits | alignment.unwrap_or(1));
        Some(Self { op, may_overlap: kind == "memmove", granule: alignment_at(WIDEST_ELEMENT, bits) })
    }

    /// The target, and then the source if there is one.
    pub fn pointers(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        self.op.operands().take(2).filter(|operand| operand.ty().is_pointer())
    }

    /// `ty` is no larger than the granule.
    pub fn expand(self, ty: Type<'c>) {
        let (b, size) = (Builder::before(self.op), ty.size_in_memory());
        let (target, source, bytes) = (self.op.operand(0), self.op.operand(1), self.op.operand(2));
        let filler = (!source.ty().is_pointer()).then(|| repeated(b, source, ty));
        let stated = self.op.operands().nth(3).and_then(Value::as_constant);
        let is_volatile =
            stated.or(self.op.attribute("isVolatile").and_then(Attr::as_i64)).is_some_and(|flag| flag != 0);
        let marked = |op: Op<'c>| {
            if is_volatile {
                op.set_attribute("volatile_", Attr::unit(op.cx()));
            }
            op
        };
        let read = |b: Builder<'c>, at| {
            filler.unwrap_or_else(|| marked(load(b, ty, (b.offset(source, ty, at), size))).result())
        };
        let write = |b: Builder<'c>, at, value| _ = marked(store(b, value, (b.offset(target, ty, at), size)));

        match bytes.as_constant().map(|bytes| bytes / size as i64) {
            Some(count @ 0..=MAX_UNROLLED) => {
                let values = Vec::from_iter((0..count).map(|at| (b.i64(at), read(b, b.i64(at)))));
                values.into_iter().for_each(|(at, value)| write(b, at, value));
            }
            _ => {
                let count = arith::divui(b, b.resize(bytes, b.index()), index(b, size as i64));
                let is_backwards = self.may_overlap.then(|| is_above(b, target, source));
                b.for_each(count, |b, step| {
                    let from_the_end = || arith::subi(b, plus(b, count, -1), step);
                    let at = is_backwards.map_or(step, |holds| arith::select(b, holds, from_the_end(), step));
                    write(b, at, read(b, at));
                });
            }
        }
        self.op.erase();
    }
}

/// A number with as many low zeros as `bytes` evidently has.
fn multiple(bytes: Value) -> i64 {
    use arith::Any::*;
    let factor = |op: Op| op.operand(1).as_constant();
    let inner = || match arith::Any::of(bytes.defining_op()?)? {
        MulI(op) => factor(*op),
        ShLI(op) => 1i64.checked_shl(factor(*op)?.try_into().ok()?),
        ExtSI(_) | ExtUI(_) => Some(multiple(bytes.defining_op()?.operand(0))),
        _ => None,
    };
    bytes.as_constant().or_else(inner).unwrap_or(1)
}

/// A value whose every byte is `byte`.
fn repeated<'c>(b: Builder<'c>, byte: Value<'c>, ty: Type<'c>) -> Value<'c> {
    const ONES: i64 = 0x0101_0101_0101_0101;
    let word = b.int(8 * ty.size_in_memory() as u32);
    let ones = ONES >> (64 - 8 * ty.size_in_memory());
    reinterpret(b, arith::muli(b, b.resize(byte, word), b.constant(word, ones)), ty)
}

fn is_above<'c>(b: Builder<'c>, target: Value<'c>, source: Value<'c>) -> Value<'c> {
    let generic = |pointer: Value<'c>| match pointer.ty() == b.pointer() {
        true => pointer,
        false => llvm::addrspacecast(b, b.pointer(), pointer),
    };
    let [target, source] = [target, source].map(|pointer| llvm::ptrtoint(b, b.int(64), generic(pointer)));
    b.compare(arith::subi(b, target, source), CmpIPredicate::Sgt, 0)
}
