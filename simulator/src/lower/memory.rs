//! Arrays in the host's memory. Every access and every view is checked against its allocation.

use std::iter::successors;

use indexmap::IndexSet;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{llvm, memref};
use kopt_dialects::{Function, Result};
use kopt_passes::conversion::arrays::{self, AccessKind, Allocation, Array, Memory};
use kopt_program::Program;
use kopt_program::edit::Number;
use kopt_program::space::MAX_LOCAL_BYTES;

use super::runtime::{Runtime, register, require, word};
use super::variables::Variables;
use crate::site::{Access, Action, HeapOp};

pub struct HostMemory<'a, 'c> {
    pub runtime: &'a mut Runtime<'c>,
    variables: &'a Variables,
    pub checks: bool,
    with_locals: IndexSet<Function<'c>>,
    local_bytes: u64,
    has_dynamic_locals: bool,
    dynamic_alignment: u64,
}

impl<'a, 'c> HostMemory<'a, 'c> {
    pub fn new(runtime: &'a mut Runtime<'c>, variables: &'a Variables, checks: bool) -> Self {
        Self {
            runtime,
            variables,
            checks,
            with_locals: IndexSet::new(),
            local_bytes: 0,
            has_dynamic_locals: false,
            dynamic_alignment: 16,
        }
    }

    /// Frees each call's local arrays. Returns their bytes in all, and the alignment of dynamic shared memory.
    pub fn finish(self) -> (u64, u64) {
        for function in self.with_locals {
            let entry = Builder::at_start(function.entry().expect("it has a body"), function.location());
            let top = self.runtime.get(entry, register!(locals_top));
            function
                .returns()
                .into_iter()
                .for_each(|op| self.runtime.set(Builder::before(op), register!(locals_top), top));
        }
        (self.local_bytes + if self.has_dynamic_locals { MAX_LOCAL_BYTES } else { 0 }, self.dynamic_alignment)
    }

    /// `b` is in the entry block.
    pub fn allocate(&mut self, b: Builder<'c>, bytes: u64, alignment: u64) -> Value<'c> {
        self.with_locals.extend(b.parent().cast::<Function>());
        self.local_bytes = self.local_bytes.saturating_add(bytes.saturating_add(alignment)).min(1 << 40);
        llvm::inttoptr(b, b.pointer(), self.runtime.act(b, Action::Local { bytes, alignment }, &[b.i64(1)]))
    }

    /// `count` times so many bytes, which are new each time that `b` is reached.
    pub fn allocate_many(
        &mut self,
        b: Builder<'c>,
        function: Function<'c>,
        count: Value<'c>,
        bytes: u64,
        alignment: u64,
    ) -> Value<'c> {
        self.with_locals.insert(function);
        self.has_dynamic_locals = true;
        llvm::inttoptr(b, b.pointer(), self.runtime.act(b, Action::Local { bytes, alignment }, &[count]))
    }

    fn pointer_in(&mut self, b: Builder<'c>, register: usize) -> Value<'c> {
        llvm::inttoptr(b, b.pointer(), self.runtime.get(b, register))
    }
}

impl<'c> Memory<'c> for HostMemory<'_, 'c> {
    const TRACKS_ALLOCATIONS: bool = true;

    fn variable(
        &mut self,
        _: &mut Program<'c>,
        b: Builder<'c>,
        global: memref::GlobalOp<'c>,
    ) -> Result<'c, Value<'c>> {
        Ok(match self.variables.shared.get(global.sym_name()) {
            Some(&offset) => b.offset(self.pointer_in(b, register!(shared)), b.int(8), b.i64(offset as i64)),
            None => {
                let address = self.variables.globals[global.sym_name()].buffer.addresses().start;
                llvm::inttoptr(b, b.pointer(), b.i64(address as i64))
            }
        })
    }

    fn local(
        &mut self,
        _: &mut Program<'c>,
        b: Builder<'c>,
        bytes: u64,
        alignment: u64,
    ) -> Result<'c, Value<'c>> {
        Ok(self.allocate(b, bytes, alignment))
    }

    fn dynamic_shared(
        &mut self,
        _: &mut Program<'c>,
        b: Builder<'c>,
        alignment: u64,
    ) -> Result<'c, (Value<'c>, Value<'c>)> {
        self.dynamic_alignment = self.dynamic_alignment.max(alignment);
        let bytes = self.runtime.get(b, register!(dynamic_shared_bytes));
        Ok((self.pointer_in(b, register!(dynamic_shared)), b.resize(bytes, b.index())))
    }

    fn access(
        &mut self,
        _: &mut Program<'c>,
        b: Builder<'c>,
        access: &arrays::Access<'_, 'c>,
        emit: impl FnOnce(Value<'c>, u64) -> Option<Value<'c>>,
    ) -> Result<'c> {
        // A poison index could pass the check as one address and be used as another.
        let (address, bytes) = (llvm::freeze(b, access.address), access.bytes);
        let (list, shape) = (vec!["{}"; access.indices.len()].join(", "), sizes(b, access.array));
        let message =
            format!("index [{list}] is out of bounds for shape [{list}], and leaves the allocation");
        require(b, is_inside(b, access.array, address, bytes), &message, &[access.indices, &shape].concat());

        // The host needs the alignment only for an atomic op.
        if access.alignment > 1 && (self.checks || matches!(access.kind, AccessKind::Atomic { .. })) {
            let excess = arith::andi(b, word(b, address), b.i64(access.alignment as i64 - 1));
            let message = format!(
                "misaligned access: the address is {{}} bytes past a multiple of {}",
                access.alignment
            );
            require(b, b.compare(excess, CmpIPredicate::Eq, 0), &message, &[b.resize(excess, b.index())]);
        }
        let (described, extra) = match access.kind {
            AccessKind::Atomic { reads, writes, scope, order } => {
                let wrote = emit(address, access.alignment).unwrap_or_else(|| b.bool(true));
                if self.checks {
                    let described = Access { bytes, reads, writes, atomic: Some((scope, order)) };
                    self.runtime.act(b, Action::Access(described), &[address, wrote]);
                }
                return Ok(());
            }
            AccessKind::Load => (Access::plain(bytes, false), None),
            AccessKind::Store(value) => (Access::plain(bytes, true), Some(value)),
        };
        if self.checks {
            let words = Vec::from_iter([address].into_iter().chain(extra.map(|value| spill(b, value))));
            self.runtime.act(b, Action::Access(described), &words);
        }
        emit(address, 1);
        Ok(())
    }

    fn adopt(&mut self, b: Builder<'c>, Allocation { start, bytes }: Allocation<'c>) {
        self.runtime.act(b, Action::Heap(HeapOp::Adopt), &[start, bytes.i64(b)]);
    }

    fn locate(&mut self, b: Builder<'c>, pointer: Value<'c>) -> Option<Allocation<'c>> {
        let words = Vec::from_iter([llvm::freeze(b, pointer)].into_iter().chain(argument_behind(pointer)));
        let start = llvm::inttoptr(b, b.pointer(), self.runtime.act(b, Action::Locate, &words));
        let bytes = b.resize(self.runtime.get(b, register!(values[0])), b.index());
        Some(Allocation { start, bytes: Number::Dynamic(bytes) })
    }

    fn view(&mut self, b: Builder<'c>, view: &Array<'c>) {
        let (shape, zero) = (sizes(b, view), b.constant(b.index(), 0));
        let mut ends = [view.offset.value(b); 2];
        let mut is_empty = b.bool(false);
        for (size, stride) in view.sizes.iter().zip(&view.strides) {
            let reach = size.add(b, Number::Static(-1)).mul(b, *stride).value(b);
            let reaches = [arith::minsi(b, reach, zero), arith::maxsi(b, reach, zero)];
            ends = [0, 1].map(|end| arith::addi(b, ends[end], reaches[end]));
            is_empty = arith::ori(b, is_empty, b.compare(size.value(b), CmpIPredicate::Eq, 0));
        }
        let [first, last] = ends.map(|position| {
            let address = b.offset(view.base, arrays::memory_type(view.element), position);
            is_inside(b, view, address, view.element.size_in_memory())
        });
        let list = vec!["{}"; shape.len()].join(", ");
        let message = format!("a view of shape [{list}] is out of bounds: it leaves its allocation");
        require(b, arith::ori(b, is_empty, arith::andi(b, first, last)), &message, &shape);
    }
}

fn sizes<'c>(b: Builder<'c>, array: &Array<'c>) -> Vec<Value<'c>> {
    array.sizes.iter().map(|size| size.value(b)).collect()
}

/// One comparison, against a bound that is the same for every access of this size.
fn is_inside<'c>(b: Builder<'c>, array: &Array<'c>, address: Value<'c>, bytes: u64) -> Value<'c> {
    let Allocation { start, bytes: all } = array.allocation.expect("allocations are tracked");
    let slack = b.i64(bytes as i64 - 1);
    let starts = arith::subi(b, arith::maxui(b, all.i64(b), slack), slack);
    arith::cmpi(b, CmpIPredicate::Ult, arith::subi(b, word(b, address), word(b, start)), starts)
}

/// The address of a copy of `value`.
pub fn spill<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    let function = b.parent().cast().or_else(|| b.parent().enclosing()).and_then(Function::entry);
    let entry = Builder::at_start(function.expect("an access is in a function"), b.location);
    let slot = llvm::alloca(entry, b.pointer(), entry.i32(1), value.ty());
    llvm::StoreOp::build(b, value, slot);
    slot
}

/// The kernel's parameter that a pointer evidently comes from. An access must then be to that argument, and no other.
pub fn argument_behind(pointer: Value) -> Option<Value> {
    let moved = |op: &Op| op.is::<llvm::GEPOp>() || op.is::<llvm::AddrSpaceCastOp>();
    let base =
        successors(Some(pointer), |pointer| Some(pointer.defining_op().filter(moved)?.operand(0))).last()?;
    let kernel = base.block().parent().cast::<Function>().filter(|function| function.is_kernel())?;
    (base.defining_op().is_none() && kernel.entry() == Some(base.block())).then_some(base)
}
