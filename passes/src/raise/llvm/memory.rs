//! One view of LLVM's loads, stores and atomics, and the same ops on an array.

use kopt_dialects::ir::{Attr, Builder, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, AtomicKind, Order, Scope};
use kopt_dialects::ops::llvm::{self, Any, AtomicBinOp, AtomicOrdering};
use kopt_dialects::ops::{memref, vector};
use kopt_program::edit::{is_numeric, reinterpret};

/// The widest element that an array is given.
pub const WIDEST_ELEMENT: u64 = 8;

/// An op that reads or writes memory through a pointer.
#[derive(Clone, Copy)]
pub struct PointerAccess<'c> {
    pub op: Op<'c>,
    /// Which operand is the pointer.
    pub operand: usize,
    pub ty: Type<'c>,
    pub alignment: u64,
    pub ordering: AtomicOrdering,
    pub is_volatile: bool,
}

impl<'c> PointerAccess<'c> {
    pub fn of(op: Op<'c>) -> Option<Self> {
        let (operand, value, ordering) = match Any::of(op)? {
            Any::Load(op) => (0, op.result(), op.ordering()),
            Any::Store(op) => (1, op.value(), op.ordering()),
            Any::AtomicRMW(op) => (0, op.val(), op.ordering()),
            Any::AtomicCmpXchg(op) => (0, op.val(), covering(op.success_ordering(), op.failure_ordering())),
            _ => return None,
        };
        let stated = op.attribute("alignment").and_then(Attr::as_i64).filter(|bytes| *bytes > 0);
        let alignment = stated.map_or(value.ty().llvm_layout()?.align() as u64, |bytes| bytes as u64);
        let is_volatile = op.attribute("volatile_").is_some() && ordering == AtomicOrdering::NotAtomic;
        Some(Self { op, operand, ty: value.ty(), alignment, ordering, is_volatile })
    }

    pub fn pointer(&self) -> Value<'c> {
        self.op.operand(self.operand)
    }

    pub fn bytes(&self) -> u64 {
        let whole = || self.ty.llvm_layout().map_or(0, |layout| layout.size() as u64);
        self.ty.bits().map_or_else(whole, |bits| bits.div_ceil(8))
    }

    /// `None` unless it is atomic. Sequential consistency takes a fence besides.
    pub fn order(&self) -> Option<Order> {
        Some(match self.ordering {
            AtomicOrdering::NotAtomic => return None,
            AtomicOrdering::Unordered | AtomicOrdering::Monotonic => Order::Relaxed,
            AtomicOrdering::Acquire => Order::Acquire,
            AtomicOrdering::Release => Order::Release,
            AtomicOrdering::SeqCst if self.op.is::<llvm::LoadOp>() => Order::Acquire,
            AtomicOrdering::SeqCst if self.op.is::<llvm::StoreOp>() => Order::Release,
            AtomicOrdering::AcqRel | AtomicOrdering::SeqCst => Order::AcqRel,
        })
    }

    /// The largest elements that it covers a whole number of, if it can be an access to an array at all.
    pub(super) fn granule(&self) -> Option<u64> {
        let lane = self.ty.scalar().bits().filter(|bits| bits % 8 == 0)? / 8;
        let is_plain = !self.is_volatile && (is_numeric(self.ty) || self.ty.is_pointer());
        let is_possible = self.order().is_none() || self.has_atomic_op();
        (is_plain && is_possible).then(|| alignment_at(self.alignment.min(WIDEST_ELEMENT), lane as i64))
    }

    fn has_atomic_op(&self) -> bool {
        let is_word = self.ty == self.ty.scalar() && is_numeric(self.ty) && matches!(self.bytes(), 4 | 8);
        match self.op.cast::<llvm::AtomicRMWOp>() {
            Some(op) if op.bin_op() == AtomicBinOp::Fadd => self.ty.as_float().is_some(),
            Some(op) => is_word && kind(op.bin_op()).is_some(),
            None => is_word,
        }
    }

    /// Builds the same access at an index of a flat array whose elements are at most its granule, and gives the results.
    pub(super) fn on_array(
        &self,
        array: Value<'c>,
        index: Value<'c>,
        keeps_alignment: bool,
    ) -> Vec<Value<'c>> {
        let b = Builder::before(self.op);
        if let Some(order) = self.order() {
            return self.atomic(b, array, index, order);
        }
        let element = array.ty().as_memref().expect("it is an array").element;
        let count = self.bytes() / element.size_in_memory();
        let ty = if count == 1 { element } else { element.vector(&[count as i64]) };
        let stored = self.op.cast::<llvm::StoreOp>().map(|op| reinterpret(b, op.value(), ty));
        let new = match (stored, count) {
            (None, 1) => *memref::LoadOp::build(b, array, &[index]),
            (None, _) => *vector::LoadOp::build(b, ty, array, &[index]),
            (Some(value), 1) => *memref::StoreOp::build(b, value, array, &[index]),
            (Some(value), _) => *vector::StoreOp::build(b, value, array, &[index]),
        };
        if self.alignment > element.size_in_memory() && (count > 1 || keeps_alignment) {
            new.set_attribute("alignment", Attr::i64(*b, self.alignment as i64));
        }
        new.results().map(|value| reinterpret(b, value, self.ty)).collect()
    }

    fn atomic(&self, b: Builder<'c>, array: Value<'c>, index: Value<'c>, order: Order) -> Vec<Value<'c>> {
        let scope = scope_of(self.op);
        if self.ordering == AtomicOrdering::SeqCst {
            kernel::FenceOp::build(b, scope);
        }
        let new = match Any::of(self.op) {
            Some(Any::AtomicRMW(op)) => {
                let kind = kind(op.bin_op()).expect("it has a granule");
                *kernel::AtomicOp::build(b, kind, op.val(), array, &[index])
            }
            Some(Any::AtomicCmpXchg(op)) => {
                *kernel::AtomicCasOp::build(b, op.cmp(), op.val(), array, &[index])
            }
            Some(Any::Store(op)) => *kernel::AtomicStoreOp::build(b, op.value(), array, &[index]),
            _ => *kernel::AtomicLoadOp::build(b, array, &[index]),
        };
        new.set_attribute("scope", scope.to_attr(*b));
        new.set_attribute("order", order.to_attr(*b));
        match self.op.cast::<llvm::AtomicCmpXchgOp>() {
            Some(op) => {
                vec![b.pack(&[new.result(), arith::cmpi(b, CmpIPredicate::Eq, new.result(), op.cmp())])]
            }
            None => new.results().collect(),
        }
    }
}

/// Of an atomic op or a fence. A scope that the dialect lacks becomes the next wider one.
pub fn scope_of(op: Op) -> Scope {
    match op.attribute("syncscope").and_then(Attr::as_string) {
        Some("singlethread" | "block") => Scope::Block,
        Some("cluster" | "device") => Scope::Device,
        _ => Scope::System,
    }
}

fn kind(operation: AtomicBinOp) -> Option<AtomicKind> {
    Some(match operation {
        AtomicBinOp::Add | AtomicBinOp::Fadd => AtomicKind::Add,
        AtomicBinOp::Sub | AtomicBinOp::Fsub => AtomicKind::Sub,
        AtomicBinOp::And => AtomicKind::And,
        AtomicBinOp::Or => AtomicKind::Or,
        AtomicBinOp::Xor => AtomicKind::Xor,
        AtomicBinOp::Max => AtomicKind::Smax,
        AtomicBinOp::Min => AtomicKind::Smin,
        AtomicBinOp::Umax => AtomicKind::Umax,
        AtomicBinOp::Umin => AtomicKind::Umin,
        AtomicBinOp::Xchg => AtomicKind::Exch,
        AtomicBinOp::UincWrap => AtomicKind::Inc,
        AtomicBinOp::UdecWrap => AtomicKind::Dec,
        _ => return None,
    })
}

/// What is left of an alignment so many bytes further on.
pub fn alignment_at(alignment: u64, offset: i64) -> u64 {
    1 << (alignment | offset as u64).trailing_zeros()
}

/// A place is a pointer and its alignment.
pub fn load<'c>(b: Builder<'c>, ty: Type<'c>, (pointer, alignment): (Value<'c>, u64)) -> Op<'c> {
    *llvm::LoadOp::build(b, ty, pointer).set_alignment(alignment as i64)
}

pub fn store<'c>(b: Builder<'c>, value: Value<'c>, (pointer, alignment): (Value<'c>, u64)) -> Op<'c> {
    *llvm::StoreOp::build(b, value, pointer).set_alignment(alignment as i64)
}

/// The weakest ordering that serves both outcomes of a comparison, since PTX has one for both.
fn covering(success: AtomicOrdering, failure: AtomicOrdering) -> AtomicOrdering {
    match (success, failure) {
        (_, AtomicOrdering::SeqCst) | (AtomicOrdering::Monotonic, _) => failure,
        (AtomicOrdering::Release, AtomicOrdering::Acquire) => AtomicOrdering::AcqRel,
        _ => success,
    }
}
