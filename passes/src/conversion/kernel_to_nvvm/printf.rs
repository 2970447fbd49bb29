//! `kernel.printf` as a call of the driver's `vprintf`, which takes the format and a struct of the operands.

use kopt_dialects::format::{self, Class};
use kopt_dialects::ir::{Attr, Builder, Value};
use kopt_dialects::ops::{kernel, llvm};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::space::Space;
use rustc_hash::FxHashMap;

use super::memory::address_of;

/// The variable that holds each format.
pub type Formats<'c> = FxHashMap<&'c str, llvm::GlobalOp<'c>>;

/// Whether each operand is as wide as what C reads for it.
pub fn is_widened(op: kernel::PrintfOp) -> bool {
    let conversions = format::conversions(op.format()).expect("the verifier has read the format");
    conversions.iter().zip(op.values()).all(|(conversion, value)| match conversion.class {
        Class::Integer { bits, .. } => value.ty() == op.cx().int(bits),
        Class::Double | Class::Pointer => value.ty().bits() == Some(64),
    })
}

pub fn lower<'c>(
    program: &mut Program<'c>,
    formats: &mut Formats<'c>,
    b: Builder<'c>,
    op: kernel::PrintfOp<'c>,
) -> Result<'c> {
    let format = formats.entry(op.format()).or_insert_with(|| {
        let text = format!("{}\0", op.format());
        program.define(b.location, "format", |b, name| {
            llvm::GlobalOp::build(b, b.integer_array(text.len() as u64, 8), name, Attr::linkage(*b, false))
                .set_addr_space(Space::Global as i32)
                .set_constant()
                .set_value(Attr::string(*b, &text))
        })
    });
    let arguments = [address_of(b, format.sym_name(), Space::Global), operands(b, op)];
    program.call_import(b, "vprintf", &arguments, &[b.int(32)]).map(drop)
}

/// The struct is in the entry block, so that a loop does not grow the stack.
fn operands<'c>(b: Builder<'c>, op: kernel::PrintfOp<'c>) -> Value<'c> {
    let entry = op.enclosing().and_then(Function::entry).filter(|_| !op.values().is_empty());
    let Some(entry) = entry else { return llvm::mlir_zero(b, b.pointer()) };
    let (start, packed) = (Builder::at_start(entry, b.location), b.pack(&op.values()));
    let slot = llvm::AllocaOp::build(start, b.pointer(), start.i32(1), packed.ty()).set_alignment(8).result();
    llvm::StoreOp::build(b, packed, slot).set_alignment(8);
    slot
}
