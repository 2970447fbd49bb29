//! Arrays in the host's memory. Every access and every view is checked against its allocation.

use indexmap::IndexSet;
use kopt_dialects::ir::{Builder, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::llvm::{self, AtomicOrdering};
use kopt_dialects::ops::{func, memref};
use kopt_dialects::{Function, Result};
use kopt_passes::conversion::arrays::{self, AccessKind, Allocation, Array, Memory, Number};
use kopt_passes::libdevice::{self, Kind};
use kopt_passes::program::Program;

use super::runtime::{Runtime, register, require, word};
use super::variables::Variables;
use crate::site::{Access, Action};

pub struct HostMemory<'a, 'c> {
    pub runtime: &'a mut Runtime<'c>,
    variables: &'a Variables,
    checks: bool,
    with_locals: IndexSet<Function<'c>>,
    local_bytes: u64,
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
            dynamic_alignment: 16,
        }
    }

    /// A bare pointer does not say which array it is from, so the runtime looks each one up.
    pub fn guard_pointers(&mut self, program: &Program<'c>) -> Result<'c> {
        for op in program.op.descendants() {
            let size = |ty: Type| {
                let refusal =
                    || op.error(format!("the simulator cannot run '{}' on {ty}; use a GPU", op.name()));
                ty.bits().map(|bits| bits.div_ceil(8)).ok_or_else(refusal)
            };
            match llvm::Any::of(op) {
                Some(llvm::Any::Load(load)) if load.ordering() == AtomicOrdering::NotAtomic => {
                    self.dereference(
                        *load.set_alignment(1),
                        0,
                        Access::plain(size(load.result().ty())?, false),
                    );
                }
                Some(llvm::Any::Store(store)) if store.ordering() == AtomicOrdering::NotAtomic => {
                    self.dereference(
                        *store.set_alignment(1),
                        1,
                        Access::plain(size(store.value().ty())?, true),
                    );
                }
                Some(llvm::Any::Alloca(alloca)) if alloca.array_size().as_constant().is_some() => {
                    let count = alloca.array_size().as_constant().unwrap_or(0) as u64;
                    let bytes = size(alloca.elem_type())?.next_power_of_two().saturating_mul(count);
                    let function =
                        op.enclosing::<Function>().and_then(Function::entry).expect("it is in a body");
                    let alignment = alloca.alignment().unwrap_or(16) as u64;
                    op.replace(&[self.allocate(
                        Builder::at_start(function, op.location()),
                        bytes,
                        alignment,
                    )]);
                }
                Some(llvm::Any::Load(_) | llvm::Any::Store(_) | llvm::Any::Alloca(_)) => {
                    return Err(op.error(format!(
                        "the simulator cannot run an '{}' that is atomic or has a dynamic size; use the kernel dialect's ops",
                        op.name()
                    )));
                }
                _ => self.guard_results(program, op),
            }
        }
        Ok(())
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
        (self.local_bytes, self.dynamic_alignment)
    }

    /// Some of libdevice's functions return results through pointers.
    fn guard_results(&mut self, program: &Program<'c>, op: Op<'c>) {
        let callee = op.cast::<func::CallOp>().and_then(|call| program.lookup::<Function>(call.callee()));
        let import = callee.filter(|callee| callee.entry().is_none());
        let Some(signature) = import.and_then(|import| libdevice::signature(import.symbol())) else { return };
        for (operand, kind) in signature.parameters.iter().enumerate() {
            if let Kind::Pointer { bytes: bytes @ 1.. } = *kind {
                self.dereference(op, operand, Access::plain(bytes, true));
            }
        }
    }

    fn dereference(&mut self, op: Op<'c>, operand: usize, access: Access) {
        let b = Builder::before(op);
        let address = llvm::freeze(b, op.operand(operand));
        op.set_operand(operand, address);
        self.runtime.act(b, Action::Dereference { bytes: access.bytes }, &[address]);
        if self.checks {
            self.runtime.act(b, Action::Access(access), &[address]);
        }
    }

    /// `b` is in the entry block.
    pub fn allocate(&mut self, b: Builder<'c>, bytes: u64, alignment: u64) -> Value<'c> {
        self.with_locals.extend(b.parent().cast::<Function>());
        self.local_bytes = self.local_bytes.saturating_add(bytes.saturating_add(alignment)).min(1 << 40);
        llvm::inttoptr(b, b.pointer(), self.runtime.act(b, Action::Local { bytes, alignment }, &[]))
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
fn spill<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    let function = b.parent().cast().or_else(|| b.parent().enclosing()).and_then(Function::entry);
    let entry = Builder::at_start(function.expect("an access is in a function"), b.location);
    let slot = llvm::alloca(entry, b.pointer(), entry.i32(1), value.ty());
    llvm::StoreOp::build(b, value, slot);
    slot
}
