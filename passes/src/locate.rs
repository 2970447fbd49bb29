//! Where in a source a symbol is defined or used, for the messages of the linker.

use kopt_dialects::ir::Op;
use kopt_dialects::{Context, SourceLocation};
use kopt_program::mangle::mangle;
use kopt_program::{self};

use crate::Source;
use crate::context::in_context;

/// Where a source first refers to the function or variable that has this name in PTX.
pub fn first_use(source: &Source, symbol: &str) -> Option<SourceLocation> {
    let refers = |op: &Op| {
        let names = ["callee", "value", "name", "global_name"].map(|name| op.attribute(name)?.as_symbol());
        names.into_iter().flatten().any(|name| mangle(name) == symbol)
    };
    locate(source, refers)
}

/// Where a source defines the function or variable that has this name in PTX.
pub fn definition(source: &Source, symbol: &str) -> Option<SourceLocation> {
    locate(source, |op| kopt_program::symbol(*op).is_some_and(|name| mangle(name) == symbol))
}

fn locate(source: &Source, is_sought: impl Fn(&Op) -> bool) -> Option<SourceLocation> {
    let search = |context: &Context| {
        let module = context.parse(source.name(), source.bytes())?;
        module.op().descendants().into_iter().find(is_sought)?.location().source()
    };
    (!source.is_llvm_ir()).then(|| in_context(search).ok()).flatten().map(|(location, _)| location)
}
