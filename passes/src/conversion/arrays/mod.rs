//! Arrays as pointers and integers.
//!
//! Afterwards no value is a memref. Upstream's lowering is not used, because its addresses are poison under a
//! negative stride and its descriptors are not the kernel ABI. Here [`Array::address`] serves every load, store,
//! atomic and pointer, on the GPU and in the simulator alike; what differs between them is a [`Memory`].
//!
//! A view costs no op of its own: it is a set of SSA values that the lowering keeps track of. Only where an array
//! crosses a branch or a call are they packed into a struct, so control flow of any kind is just retyped.

mod abi;
mod access;
mod array;
mod views;

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::{arith, func, memref, ub};
use kopt_dialects::{Function, Result, check_array_type};
use kopt_program::Program;
use rustc_hash::FxHashMap;

pub use self::abi::{from_memory, to_memory};
pub use self::access::{Access, AccessKind};
pub use self::array::{Allocation, Array};
pub use crate::conversion::arrays::array::memory_type;

/// Where a device keeps arrays, and what it wants to know of their use.
pub trait Memory<'c> {
    /// Whether every array carries its [`Allocation`]. A kernel then takes its start and bytes after each array.
    const TRACKS_ALLOCATIONS: bool;

    /// A generic pointer to a device variable.
    fn variable(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        global: memref::GlobalOp<'c>,
    ) -> Result<'c, Value<'c>>;

    /// A generic pointer to bytes that belong to the current call. `b` is at the start of the function.
    fn local(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        bytes: u64,
        alignment: u64,
    ) -> Result<'c, Value<'c>>;

    /// A generic pointer to the launch's dynamic shared memory, and its bytes as an `index`. Every call gives the
    /// same memory, aligned to the largest `alignment` of any.
    fn dynamic_shared(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        alignment: u64,
    ) -> Result<'c, (Value<'c>, Value<'c>)>;

    /// Emits the access by calling `emit` with its address and alignment. That returns whether memory was written,
    /// if this is decided at run time.
    fn access(
        &mut self,
        program: &mut Program<'c>,
        b: Builder<'c>,
        access: &Access<'_, 'c>,
        emit: impl FnOnce(Value<'c>, u64) -> Option<Value<'c>>,
    ) -> Result<'c>;

    /// Sees each part of the heap that becomes an array.
    fn adopt(&mut self, _b: Builder<'c>, _allocation: Allocation<'c>) {}

    /// The allocation that a pointer is in, if allocations are tracked.
    fn locate(&mut self, _b: Builder<'c>, _pointer: Value<'c>) -> Option<Allocation<'c>> {
        None
    }

    /// Sees each view as it is made.
    fn view(&mut self, _b: Builder<'c>, _view: &Array<'c>) {}
}

/// Lowers every array in the program's functions. Defining the `memref.global`s is up to the caller.
pub fn lower_arrays<'c>(program: &mut Program<'c>, memory: &mut impl Memory<'c>) -> Result<'c> {
    for function in program.functions() {
        function.erase_unreachable_blocks();
        let (arrays, pointers) = Default::default();
        Lowering { program, memory, function, arrays, pointers, dead: Vec::new() }.run()?;
    }
    Ok(())
}

struct Lowering<'a, 'c, M> {
    program: &'a mut Program<'c>,
    memory: &'a mut M,
    function: Function<'c>,
    arrays: FxHashMap<Value<'c>, Array<'c>>,
    /// The allocation behind each pointer that `kernel.address_of` has given.
    pointers: FxHashMap<Value<'c>, Allocation<'c>>,
    /// The ops that made arrays, to be erased once nothing uses those.
    dead: Vec<Op<'c>>,
}

impl<'c, M: Memory<'c>> Lowering<'_, 'c, M> {
    fn run(mut self) -> Result<'c> {
        let ops = self.function.descendants();
        let replaced_parameters = match self.function.is_kernel() {
            true => self.expand_kernel_parameters()?,
            false => self.pack_signature().map(|()| Vec::new())?,
        };
        self.receive_in_blocks(*self.function)?;
        for op in ops {
            self.lower(op)?;
        }
        self.dead.into_iter().rev().for_each(Op::erase);
        replaced_parameters.into_iter().for_each(|parameter| parameter.block().erase_argument(parameter));
        Ok(())
    }

    fn lower(&mut self, op: Op<'c>) -> Result<'c> {
        let takes_arrays = op.operands().any(|operand| self.arrays.contains_key(&operand));
        let makes_arrays = op.results().any(|result| result.ty().is_memref());
        if passes_arrays_on(op) {
            return self.pass_on(op);
        }
        if !takes_arrays && !makes_arrays || self.lower_view(op)? || self.lower_access(op)? {
            return Ok(());
        }
        Err(op.error(format!("kopt has no lowering for '{}' on arrays", op.name())))
    }

    /// Packs the arrays that go into `op`, and unpacks those that come out of it.
    fn pass_on(&mut self, op: Op<'c>) -> Result<'c> {
        for (index, operand) in op.operands().enumerate() {
            if let Some(array) = self.arrays.get(&operand) {
                op.set_operand(index, array.pack(Builder::before(op)));
            }
        }
        op.results().try_for_each(|result| self.receive(Builder::after(op), result))?;
        self.receive_in_blocks(op)
    }

    fn receive_in_blocks(&mut self, op: Op<'c>) -> Result<'c> {
        for block in op.regions().flat_map(|region| region.blocks()) {
            let b = Builder::at_start(block, op.location());
            block.arguments().into_iter().try_for_each(|argument| self.receive(b, argument))?;
        }
        Ok(())
    }

    /// If `value` is an array that arrives packed, gives it the struct's type and unpacks it.
    fn receive(&mut self, b: Builder<'c>, value: Value<'c>) -> Result<'c> {
        if value.ty().is_memref() && !self.arrays.contains_key(&value) {
            let ty = check_array_type(value.ty()).map_err(|reason| b.location.error(reason))?;
            value.set_type(Array::packed_type(*b, &ty, M::TRACKS_ALLOCATIONS));
            self.arrays.insert(value, Array::unpack(b, value, &ty, M::TRACKS_ALLOCATIONS));
        }
        Ok(())
    }

    fn array(&self, value: Value<'c>) -> Array<'c> {
        self.arrays[&value].clone()
    }
}

/// Whether all that `op` can do with an array is to hand it somewhere else.
fn passes_arrays_on(op: Op) -> bool {
    matches!(op.dialect(), "cf" | "scf")
        || op.is::<func::CallOp>()
        || op.is::<func::ReturnOp>()
        || op.is::<arith::SelectOp>()
        || op.is::<ub::PoisonOp>()
}
