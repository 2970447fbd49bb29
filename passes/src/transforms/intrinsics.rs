//! Calls of NVVM's intrinsics, for the rewrites that need an instruction which the `kernel` dialect has no op for.

use kopt_dialects::ir::{Builder, Type, Value};
use kopt_dialects::ops::{kernel, llvm};

/// `name` is without its prefix, `llvm.nvvm.`.
pub fn call<'c>(b: Builder<'c>, name: &str, results: &[Type<'c>], operands: &[Value<'c>]) -> Vec<Value<'c>> {
    let ty = if results.len() > 1 { Some(b.structure(results)) } else { results.first().copied() };
    let op = llvm::CallIntrinsicOp::build(b, ty, &format!("llvm.nvvm.{name}"), operands, &[], &[]);
    match results.len() {
        0 | 1 => op.results().collect(),
        count => (0..count).map(|field| b.field(op.result(), field)).collect(),
    }
}

/// The address of an element, in an address space that its array is known to be in.
pub fn pointer_into<'c>(b: Builder<'c>, space: u32, array: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    llvm::addrspacecast(b, b.pointer_into(space), kernel::address_of(b, array, indices))
}

pub fn shared_pointer<'c>(b: Builder<'c>, array: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    pointer_into(b, 3, array, indices)
}
