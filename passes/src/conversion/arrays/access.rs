//! Loads, stores and atomics, as LLVM's.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Op, Type, Value};
use kopt_dialects::ops::kernel::{self, AtomicKind, Order, Scope};
use kopt_dialects::ops::llvm::{self, AtomicBinOp, AtomicOrdering};
use kopt_dialects::ops::memref;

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

impl<'c, M: Memory<'c>> Lowering<'_, 'c, M> {
    /// Lowers `op` if it is such an op.
    pub(super) fn lower_access(&mut self, op: Op<'c>) -> Result<'c, bool> {
        let b = Builder::before(op);
        let result = match (memref::Any::of(op), kernel::Any::of(op)) {
            (Some(memref::Any::Load(op)), _) => Some(self.load(
                b,
                Cell {
                    array: op.memref(),
                    indices: op.indices(),
                    ty: op.result().ty(),
                    alignment: op.alignment(),
                },
            )?),
            (Some(memref::Any::Store(op)), _) => {
                let cell = Cell {
                    array: op.memref(),
                    indices: op.indices(),
                    ty: op.value().ty(),
                    alignment: op.alignment(),
                };
                self.store(b, cell, op.value()).map(|()| None)?
            }
            (Some(memref::Any::Prefetch(_)), _) => None,
            (_, Some(kernel::Any::Atomic(op))) => Some(self.update(b, op)?),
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

    fn store(&mut self, b: Builder<'c>, cell: Cell<'c>, value: Value<'c>) -> Result<'c> {
        let stored = to_memory(b, value);
        self.access(b, &cell, AccessKind::Store(stored), |address, alignment| {
            llvm::StoreOp::build(b, stored, address).set_alignment(alignment);
            ((), None)
        })
    }

    fn update(&mut self, b: Builder<'c>, op: kernel::AtomicOp<'c>) -> Result<'c, Value<'c>> {
        let cell = Cell { array: op.array(), indices: op.indices(), ty: op.value().ty(), alignment: None };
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

    /// Has the [`Memory`] run `emit` on the cell's address and alignment.
    fn access<T>(
        &mut self,
        b: Builder<'c>,
        cell: &Cell<'c>,
        kind: AccessKind<'c>,
        emit: impl FnOnce(Value<'c>, i64) -> (T, Option<Value<'c>>),
    ) -> Result<'c, T> {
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
        self.memory.access(self.program, b, &access, || {
            let (value, wrote) = emit(address, alignment);
            result = Some(value);
            wrote
        })?;
        Ok(result.expect("the memory has emitted the access"))
    }
}

fn ordering(order: Order) -> AtomicOrdering {
    match order {
        Order::Relaxed => AtomicOrdering::Monotonic,
        Order::Acquire => AtomicOrdering::Acquire,
        Order::Release => AtomicOrdering::Release,
        Order::AcqRel => AtomicOrdering::AcqRel,
    }
}

/// Gives an LLVM atomic op or fence its scope, by NVPTX's names. The system's is LLVM's default.
pub fn set_scope(op: Op, scope: Scope) {
    if scope != Scope::System {
        op.set_attribute("syncscope", Attr::string(op.cx(), &scope.to_string()));
    }
}
