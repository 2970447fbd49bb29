//! The fault record on the device. [`kopt_program::fault::record`] has its layout.

use kopt_dialects::ir::{Attr, Builder, Location, Type, Value};
use kopt_dialects::ops::{func, llvm, memref, nvvm};
use kopt_program::Program;
use kopt_program::fault::{Faults, record};
use kopt_program::space::Space;

#[derive(Clone, Copy)]
pub struct Record<'c> {
    global: memref::GlobalOp<'c>,
}

impl<'c> Record<'c> {
    /// Adds the variable, if the program has an assertion.
    pub fn define(program: &mut Program<'c>) -> Option<Self> {
        let (cx, length) = (program.op.cx(), Faults::of(program)?.record_length());
        let ty = cx.int(64).memref(&[length as i64], Space::Global.to_attr(cx));
        let global = program.define(program.op.location(), &program.free_name(record::NAME), |b, name| {
            memref::GlobalOp::build(b, name, ty)
                .set_sym_visibility("public")
                .set_initial_value(Attr::unit(cx))
        });
        Some(Self { global })
    }

    /// The array and the indices of one of the record's words.
    pub fn word(self, b: Builder<'c>, position: usize) -> (Value<'c>, [Value<'c>; 1]) {
        let array = memref::get_global(b, self.global.r#type(), self.global.sym_name());
        (array, [b.constant(b.index(), position as i64)])
    }
}

/// Adds a private function without results, and returns its name. `body` ends with the terminator.
pub fn define_function<'c>(
    program: &mut Program<'c>,
    location: Location<'c>,
    stem: &str,
    parameters: &[Type<'c>],
    body: impl FnOnce(Builder<'c>, &[Value<'c>]),
) -> &'c str {
    let function = program.define(location, stem, |b, name| {
        func::FuncOp::build(b, name, b.function(parameters, &[])).set_sym_visibility("private")
    });
    let entry = function.body().add_block(parameters, location);
    body(Builder::at_end(entry, location), &entry.arguments());
    function.sym_name()
}

/// Ends the thread from any depth of calls. To barriers and warp ops it has then returned.
pub fn end_thread(b: Builder) {
    nvvm::Exit::build(b);
    llvm::UnreachableOp::build(b);
}
