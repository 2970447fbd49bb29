//! The requests of host code, once their arrays are structs. Their values pass through a local array.

use kopt_dialects::Function;
use kopt_dialects::ir::{Builder, Op, Type, Value};
use kopt_dialects::ops::llvm;
use kopt_passes::conversion::arrays::{from_memory, memory_type, to_memory};
use kopt_program::attributes::request_number;

use super::functions::{ARGUMENT_BYTES, room_for};
use super::memory::HostMemory;
use crate::site::Action;

pub fn lower<'c>(function: Function<'c>, memory: &mut HostMemory<'_, 'c>) {
    let requests =
        Vec::from_iter(function.descendants().into_iter().filter_map(|op| Some((op, request_number(op)?))));
    let Some(bytes) = requests.iter().map(|(op, _)| bytes_of(*op)).max() else { return };
    let entry = Builder::at_start(function.entry().expect("it has ops"), function.location());
    let values = memory.allocate(entry, bytes, ARGUMENT_BYTES as u64);

    for (op, number) in requests {
        let (b, mut offset) = (Builder::before(op), 0);
        let mut next = |ty: Type| {
            let address = b.offset(values, b.int(8), b.i64(offset as i64));
            offset += room_for(ty);
            address
        };
        for operand in op.operands() {
            llvm::StoreOp::build(b, to_memory(b, operand), next(operand.ty()));
        }
        memory.runtime.act(b, Action::Request { number, bytes }, &[values]);
        let load = |ty| from_memory(b, llvm::load(b, memory_type(ty), next(ty)), ty);
        op.replace(&Vec::from_iter(op.results().map(Value::ty).map(load)));
    }
}

fn bytes_of(request: Op) -> u64 {
    request.operands().chain(request.results()).map(|value| room_for(value.ty()) as u64).sum()
}
