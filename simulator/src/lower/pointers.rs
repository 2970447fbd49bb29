//! Memory that is reached through bare pointers. One does not say which array it is from, so the runtime looks each up.

use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::func;
use kopt_dialects::ops::kernel::{Order, Scope};
use kopt_dialects::ops::llvm::{self, Any};
use kopt_dialects::{Function, Result};
use kopt_passes::raise::llvm::{PointerAccess, VPRINTF, scope_of};
use kopt_program::Program;
use kopt_program::intrinsics::intrinsic_name;
use kopt_program::libdevice::{self, Kind};

use super::memory::{HostMemory, spill};
use super::refusals::heap_op;
use super::runtime::{register, word};
use crate::lower::memory::argument_behind;
use crate::site::{Access, Action, HeapOp};

impl<'c> HostMemory<'_, 'c> {
    pub fn guard_pointers(&mut self, program: &Program<'c>) -> Result<'c> {
        for op in program.op.descendants() {
            let b = Builder::before(op);
            let name = intrinsic_name(op).unwrap_or_default();
            if let Some(access) = PointerAccess::of(op) {
                self.guard_access(access);
            } else if let Some(alloca) = op.cast() {
                self.replace_alloca(alloca)?;
            } else if name.starts_with("llvm.stacksave") {
                op.replace(&[llvm::inttoptr(
                    b,
                    op.result().ty(),
                    self.runtime.get(b, register!(locals_top)),
                )]);
            } else if name.starts_with("llvm.stackrestore") {
                self.runtime.act(b, Action::Release, &[op.operand(0)]);
                op.erase();
            } else if let Some(call) = op.cast() {
                self.guard_call(program, call);
            }
        }
        Ok(())
    }

    fn guard_access(&mut self, access: PointerAccess<'c>) {
        let (op, b, bytes) = (access.op, Builder::before(access.op), access.bytes());
        // Each lane of a warp then makes one such access before any makes the next, as code that uses them expects.
        if access.is_volatile {
            self.runtime.act(b, Action::Yield, &[]);
        }
        let (stored, order) = (op.cast().map(llvm::StoreOp::value), access.order());
        // The host needs the alignment only for an atomic op.
        let alignment = match order {
            Some(_) => bytes.max(access.alignment),
            None if self.checks => access.alignment,
            None => 1,
        };
        let address = self.dereference(op, access.operand, bytes, alignment);
        let plain = Access::plain(bytes, stored.is_some());
        let Some(order) = order else {
            op.set_attribute("alignment", Attr::i64(*b, 1));
            if self.checks {
                let words = Vec::from_iter([address].into_iter().chain(stored.map(|value| spill(b, value))));
                self.tell_checker(b, plain, &words, access.is_volatile);
            }
            return;
        };

        let after = Builder::after(op);
        let (seen, wrote) = match Any::of(op) {
            Some(Any::AtomicCmpXchg(_)) => (Some(after.field(op.result(), 0)), after.field(op.result(), 1)),
            _ => (op.results().next().filter(|seen| seen.is_used()), after.bool(true)),
        };
        if self.checks {
            let (reads, writes) = (stored.is_none(), !op.is::<llvm::LoadOp>());
            let described = Access { bytes, reads, writes, atomic: Some((scope_of(op), order)) };
            self.runtime.act(after, Action::Access(described), &[address, wrote]);
        }
        if let Some(seen) = seen.filter(|seen| seen.ty() == seen.ty().scalar()) {
            self.runtime.act(
                after,
                Action::Poll,
                &[arith::xori(after, word(after, seen), word(after, address))],
            );
        }
    }

    /// PTX takes a volatile access for a relaxed atomic one, which makes a flag in global memory no race. In shared memory
    /// it is the mark of code that counts on a warp's lockstep, and that is one.
    fn tell_checker(&mut self, b: Builder<'c>, access: Access, words: &[Value<'c>], is_volatile: bool) {
        if !is_volatile {
            self.runtime.act(b, Action::Access(access), words);
            return;
        }
        let [start, dynamic, bytes] =
            [register!(shared), register!(dynamic_shared), register!(dynamic_shared_bytes)]
                .map(|register| self.runtime.get(b, register));
        let [offset, size] =
            [word(b, words[0]), arith::addi(b, dynamic, bytes)].map(|it| arith::subi(b, it, start));
        let is_shared = arith::cmpi(b, CmpIPredicate::Ult, offset, size);
        let relaxed = Access { atomic: Some((Scope::System, Order::Relaxed)), ..access };
        b.if_then(is_shared, |b| _ = self.runtime.act(b, Action::Access(access), words));
        b.if_then(b.not(is_shared), |b| {
            _ = self.runtime.act(b, Action::Access(relaxed), &[words[0], b.bool(true)])
        });
    }

    /// One of a constant size is the same memory however often it runs.
    fn replace_alloca(&mut self, op: llvm::AllocaOp<'c>) -> Result<'c> {
        let (b, function) = (Builder::before(*op), op.enclosing::<Function>().expect("it is in a function"));
        let refusal = || op.error(format!("the simulator cannot allocate {}; use a GPU", op.elem_type()));
        let layout = op.elem_type().llvm_layout().ok_or_else(refusal)?;
        let (size, alignment) = (layout.size() as u64, op.alignment().unwrap_or(16).max(1) as u64);
        let pointer = match op.array_size().as_constant() {
            Some(count) => {
                let entry = Builder::at_start(function.entry().expect("it has a body"), op.location());
                self.allocate(entry, size.saturating_mul(count as u64), alignment)
            }
            None => self.allocate_many(b, function, op.array_size(), size, alignment),
        };
        let ty = op.result().ty();
        op.replace(&[if ty == pointer.ty() { pointer } else { llvm::addrspacecast(b, ty, pointer) }]);
        Ok(())
    }

    /// `vprintf` reads through its pointers, and some of libdevice's functions write results through theirs.
    fn guard_call(&mut self, program: &Program<'c>, call: func::CallOp<'c>) {
        let b = Builder::before(*call);
        if program.lookup::<Function>(call.callee()).is_none_or(|callee| callee.entry().is_some()) {
            return;
        }
        if call.callee() == VPRINTF {
            let count = self.runtime.act(b, Action::PrintFrom, &Vec::from_iter(Op::operands(*call)));
            return call.replace(&[b.resize(count, b.int(32))]);
        }
        if let Some(op) = heap_op(call) {
            let answer = self.runtime.act(b, Action::Heap(op), &[call.operand(0)]);
            let block = matches!(op, HeapOp::Allocate).then(|| llvm::inttoptr(b, b.pointer(), answer));
            return call.replace(block.as_slice());
        }
        let parameters = libdevice::signature(call.callee()).into_iter().flat_map(|it| &it.parameters);
        for (operand, kind) in parameters.enumerate() {
            if let Kind::Pointer { bytes: bytes @ 1.. } = *kind {
                let address = self.dereference(*call, operand, bytes, 1);
                if self.checks {
                    self.runtime.act(b, Action::Access(Access::plain(bytes, true)), &[address]);
                }
            }
        }
    }

    /// Returns the address that has been checked, which the op now uses.
    fn dereference(&mut self, op: Op<'c>, operand: usize, bytes: u64, alignment: u64) -> Value<'c> {
        let (b, pointer) = (Builder::before(op), op.operand(operand));
        let address = llvm::freeze(b, pointer);
        op.set_operand(operand, address);
        let words = Vec::from_iter([address].into_iter().chain(argument_behind(pointer)));
        self.runtime.act(b, Action::Dereference { bytes, alignment }, &words);
        address
    }
}
