//! Loads, stores and atomics, as LLVM's.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Op, Type, TypeKind, Value};
use kopt_dialects::ops::kernel::{self, AtomicKind, Order, Scope};
use kopt_dialects::ops::llvm::{self, AtomicBinOp, AtomicOrdering};
use kopt_dialects::ops::{memref, vector};
use kopt_program::attributes::set_scope;
use kopt_program::edit::bits;

use super::{Array, Lowering, Memory, from_memory, memory_type, to_memory};

/// One use of an array's memory, as a [`Memory`] sees it.
pub struct Access<'a, 'c> {
    pub array: &'a Array<'c>,
    pub indices: &'a [Value<'c>],
    pub address: Value<'c>,
    pub bytes: u64,
    /// What the op promises of the address.
    pub alignment: u64,
    pub kind: AccessKind<'c>,
}

#[derive(Clone, Copy)]
pub enum AccessKind<'c> {
    Load,
    /// With the value as it will lie in memory.
    Store(Value<'c>),
    Atomic {
        reads: bool,
        writes: bool,
        scope: Scope,
        order: Order,
    },
}

/// The elements that an op names.
struct Cell<'c> {
    array: Value<'c>,
    indices: Vec<Value<'c>>,
    /// The type that is loaded or stored.
    ty: Type<'c>,
    alignment: Option<i64>,
}

impl<'c> Cell<'c> {
    fn new(array: Value<'c>, indices: Vec<Value<'c>>, value: Value<'c>, alignment: Option<i64>) -> Self {
        Self { array, indices, ty: value.ty(), alignment }
    }
}

impl<'c, T: Memory<'c>> Lowering<'_, 'c, T> {
    /// Lowers `op` if it is such an op.
    pub(super) fn lower_access(&mut self, op: Op<'c>) -> Result<'c, bool> {
        use {kernel::Any as K, memref::Any as M, vector::Any as V};
        let b = Builder::before(op);
        let result = match (M::of(op), V::of(op), K::of(op)) {
            (Some(M::Load(op)), ..) => {
                Some(self.load(b, Cell::new(op.memref(), op.indices(), op.result(), op.alignment()))?)
            }
            (Some(M::Store(op)), ..) => {
                self.store(b, Cell::new(op.memref(), op.indices(), op.value(), op.alignment()), op.value())?;
                None
            }
            (Some(M::Prefetch(_)), ..) => None,
            (_, Some(V::Load(op)), _) if is_row(op.result()) => {
                Some(self.load(b, Cell::new(op.base(), op.indices(), op.result(), op.alignment()))?)
            }
            (_, Some(V::Store(op)), _) if is_row(op.value_to_store()) => {
                let value = op.value_to_store();
                self.store(b, Cell::new(op.base(), op.indices(), value, op.alignment()), value)?;
                None
            }
            (.., Some(K::Atomic(op))) => Some(self.update(b, op)?),
            (.., Some(K::AtomicCas(op))) => Some(self.compare_and_swap(b, op)?),
            (.., Some(K::AtomicLoad(op))) => Some(self.atomic_load(b, op)?),
            (.., Some(K::AtomicStore(op))) => {
                self.atomic_store(b, op)?;
                None
            }
            (.., Some(K::HintedLoad(op))) if op.hint() == kernel::CacheHint::Volatile => {
                Some(self.volatile_load(b, op)?)
            }
            (.., Some(K::AddressOf(op))) => {
                let array = &self.arrays[&op.array()];
                let pointer = array.address(b, &op.indices());
                self.pointers.extend(array.allocation.map(|allocation| (pointer, allocation)));
                Some(pointer)
            }
            _ => return Ok(false),
        };
        op.replace(result.as_slice());
        Ok(true)
    }

    fn load(&mut self, b: Builder<'c>, cell: Cell<'c>) -> Result<'c, Value<'c>> {
        let loaded = self.access(b, &cell, AccessKind::Load, |address, alignment| {
            (llvm::LoadOp::build(b, memory_type(cell.ty), address).set_alignment(alignment).result(), None)
        })?;
        Ok(from_memory(b, loaded, cell.ty))
    }

    /// PTX takes `ld.volatile` for a relaxed atomic load. `ld.cv` is the same machine instruction, but the assembler takes
    /// it for a plain load, and removes a loop that polls with it.
    fn volatile_load(&mut self, b: Builder<'c>, op: kernel::HintedLoadOp<'c>) -> Result<'c, Value<'c>> {
        let cell = Cell::new(op.array(), op.indices(), op.result(), None);
        let kind =
            AccessKind::Atomic { reads: true, writes: false, scope: Scope::System, order: Order::Relaxed };
        let loaded = self.access(b, &cell, kind, |address, alignment| {
            let load = llvm::LoadOp::build(b, memory_type(cell.ty), address).set_alignment(alignment);
            load.set_attribute("volatile_", Attr::unit(*b));
            (load.result(), None)
        })?;
        Ok(from_memory(b, loaded, cell.ty))
    }

    fn store(&mut self, b: Builder<'c>, cell: Cell<'c>, value: Value<'c>) -> Result<'c> {
        let stored = to_memory(b, value);
        self.access(b, &cell, AccessKind::Store(stored), |address, alignment| {
            llvm::StoreOp::build(b, stored, address).set_alignment(alignment);
            ((), None)
        })
    }

    fn update(&mut self, b: Builder<'c>, op: kernel::AtomicOp<'c>) -> Result<'c, Value<'c>> {
        let cell = Cell::new(op.array(), op.indices(), op.value(), None);
        let is_float = cell.ty.as_float().is_some();
        let operation = match op.kind() {
            AtomicKind::Add if is_float => AtomicBinOp::Fadd,
            AtomicKind::Sub if is_float => AtomicBinOp::Fsub,
            AtomicKind::Add => AtomicBinOp::Add,
            AtomicKind::Sub => AtomicBinOp::Sub,
            AtomicKind::And => AtomicBinOp::And,
            AtomicKind::Or => AtomicBinOp::Or,
            AtomicKind::Xor => AtomicBinOp::Xor,
            AtomicKind::Smax => AtomicBinOp::Max,
            AtomicKind::Smin => AtomicBinOp::Min,
            AtomicKind::Umax => AtomicBinOp::Umax,
            AtomicKind::Umin => AtomicBinOp::Umin,
            AtomicKind::Exch => AtomicBinOp::Xchg,
            AtomicKind::Inc => AtomicBinOp::UincWrap,
            AtomicKind::Dec => AtomicBinOp::UdecWrap,
            kind @ (AtomicKind::Max | AtomicKind::Min | AtomicKind::Nanmax | AtomicKind::Nanmin) => {
                return Err(
                    op.error(format!("no instruction is an atomic {kind}; run kernel-expand-ops first"))
                );
            }
        };
        let kind = AccessKind::Atomic { reads: true, writes: true, scope: op.scope(), order: op.order() };
        self.access(b, &cell, kind, |address, _| {
            let update = llvm::AtomicRMWOp::build(b, operation, address, op.value(), ordering(op.order()));
            set_scope(*update, op.scope());
            (update.result(), None)
        })
    }

    fn compare_and_swap(&mut self, b: Builder<'c>, op: kernel::AtomicCasOp<'c>) -> Result<'c, Value<'c>> {
        let cell = Cell::new(op.array(), op.indices(), op.value(), None);
        let on_failure = match op.order() {
            Order::Relaxed | Order::Release => AtomicOrdering::Monotonic,
            Order::Acquire | Order::AcqRel => AtomicOrdering::Acquire,
        };
        let (expected, value) = (bits(b, op.expected()), bits(b, op.value()));
        let kind = AccessKind::Atomic { reads: true, writes: true, scope: op.scope(), order: op.order() };
        self.access(b, &cell, kind, |address, _| {
            let swap =
                llvm::AtomicCmpXchgOp::build(b, address, expected, value, ordering(op.order()), on_failure);
            set_scope(*swap, op.scope());
            (b.bitcast(b.field(swap.result(), 0), cell.ty), Some(b.field(swap.result(), 1)))
        })
    }

    fn atomic_load(&mut self, b: Builder<'c>, op: kernel::AtomicLoadOp<'c>) -> Result<'c, Value<'c>> {
        let cell = Cell::new(op.array(), op.indices(), op.result(), None);
        let kind = AccessKind::Atomic { reads: true, writes: false, scope: op.scope(), order: op.order() };
        self.access(b, &cell, kind, |address, alignment| {
            let load = llvm::LoadOp::build(b, cell.ty, address).set_alignment(alignment);
            set_scope(*load.set_ordering(ordering(op.order())), op.scope());
            (load.result(), None)
        })
    }

    fn atomic_store(&mut self, b: Builder<'c>, op: kernel::AtomicStoreOp<'c>) -> Result<'c> {
        let cell = Cell::new(op.array(), op.indices(), op.value(), None);
        let kind = AccessKind::Atomic { reads: false, writes: true, scope: op.scope(), order: op.order() };
        self.access(b, &cell, kind, |address, alignment| {
            let store = llvm::StoreOp::build(b, op.value(), address).set_alignment(alignment);
            set_scope(*store.set_ordering(ordering(op.order())), op.scope());
            ((), None)
        })
    }

    /// Has the [`Memory`] run `emit` on the cell's address and alignment.
    fn access<R>(
        &mut self,
        b: Builder<'c>,
        cell: &Cell<'c>,
        kind: AccessKind<'c>,
        emit: impl FnOnce(Value<'c>, i64) -> (R, Option<Value<'c>>),
    ) -> Result<'c, R> {
        let array = &self.arrays[&cell.array];
        let alignment = cell.alignment.unwrap_or(array.element.alignment_in_memory() as i64);
        let address = array.address(b, &cell.indices);
        let access = Access {
            array,
            indices: &cell.indices,
            address,
            bytes: cell.ty.size_in_memory(),
            alignment: alignment as u64,
            kind,
        };
        let mut result = None;
        self.memory.access(self.program, b, &access, |address, alignment| {
            let (value, wrote) = emit(address, alignment as i64);
            result = Some(value);
            wrote
        })?;
        Ok(result.expect("the memory has emitted the access"))
    }
}

/// Whether a vector lies in memory as it does in an LLVM value.
fn is_row(vector: Value) -> bool {
    matches!(vector.ty().kind(), TypeKind::Vector(shape, _) if shape.len() == 1)
}

fn ordering(order: Order) -> AtomicOrdering {
    match order {
        Order::Relaxed => AtomicOrdering::Monotonic,
        Order::Acquire => AtomicOrdering::Acquire,
        Order::Release => AtomicOrdering::Release,
        Order::AcqRel => AtomicOrdering::AcqRel,
    }
}
