//! The module that holds the device code, as a table of symbols.

use std::ops::Deref;

use kopt_dialects::ir::{Attr, Builder, Location, Op, Type, Value, View};
use kopt_dialects::ops::{func, gpu};
use kopt_dialects::{Function, Result};
use rustc_hash::FxHashMap;

/// The `gpu.module` once there is one, and before that the root itself.
pub struct Program<'c> {
    pub op: Op<'c>,
    symbols: FxHashMap<&'c str, Op<'c>>,
    /// How many names have been made up so far.
    invented: usize,
}

impl<'c> Program<'c> {
    /// The program in the module that a pass runs on.
    pub fn of(root: Op<'c>) -> Result<'c, Self> {
        let mut modules = root.children().into_iter().filter(|op| op.is::<gpu::GPUModuleOp>());
        let op = modules.next().unwrap_or(root);
        if let Some(second) = modules.next() {
            let error = second.error("this pass takes one gpu.module; kernel-raise-gpu joins several");
            return Err(error.with_note(op.location(), "the first is here"));
        }
        let symbols = op.children().into_iter().filter_map(|op| Some((symbol(op)?, op))).collect();
        Ok(Self { op, symbols, invented: 0 })
    }

    /// The functions, imports included, in source order.
    pub fn functions(&self) -> Vec<Function<'c>> {
        self.op.children().into_iter().filter_map(Op::cast).collect()
    }

    pub fn lookup<V: View<'c>>(&self, name: &str) -> Option<V> {
        self.symbols.get(name)?.cast()
    }

    /// A name that starts with `stem` and is not taken. Until it is, [`Self::define`] keeps it as it is.
    pub fn free_name(&self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.symbols.contains_key(&*name) {
            name.push('_');
        }
        name
    }

    /// Adds the symbol that `build` makes, under `stem` or, if that is taken, a name like it.
    pub fn define<V: Deref<Target = Op<'c>>>(
        &mut self,
        location: Location<'c>,
        stem: &str,
        build: impl FnOnce(Builder<'c>, &str) -> V,
    ) -> V {
        let mut name = stem.to_owned();
        while self.symbols.contains_key(&*name) {
            self.invented += 1;
            name = format!("{stem}_{}", self.invented);
        }
        let op = build(
            Builder::at_start(self.op.region(0).entry().expect("a module has a body"), location),
            &name,
        );
        self.symbols.insert(symbol(*op).expect("the op is a symbol"), *op);
        op
    }

    /// Calls a function from outside the module, and declares it if this is the first call.
    pub fn call_import(
        &mut self,
        b: Builder<'c>,
        name: &str,
        arguments: &[Value<'c>],
        results: &[Type<'c>],
    ) -> Result<'c, func::CallOp<'c>> {
        let ty = b.function(&Value::types(arguments), results);
        match self.symbols.get(name) {
            None => {
                self.define(b.location, name, |b, name| {
                    func::FuncOp::build(b, name, ty).set_sym_visibility("private")
                });
            }
            Some(op) if op.cast::<func::FuncOp>().is_some_and(|op| op.function_type() == ty) => {}
            Some(op) => {
                let error = b.location.error(format!("this needs the function '{name}' of type {ty}"));
                return Err(
                    error.with_note(op.location(), "but the module gives that name to something else")
                );
            }
        }
        Ok(func::CallOp::build(b, results, name, arguments))
    }
}

/// The name that an op defines, if it is a symbol.
pub fn symbol(op: Op<'_>) -> Option<&str> {
    op.attribute("sym_name").and_then(Attr::as_string)
}
