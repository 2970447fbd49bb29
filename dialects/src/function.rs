//! One view for the functions of every level that has arrays.

use std::ops::Deref;

use crate::ir::{Attr, Block, Builder, Op, Type, View};
use crate::ops::{func, gpu, kernel};

/// A `kernel.func`, a `gpu.func` or a `func.func`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function<'c>(Op<'c>);

impl<'c> View<'c> for Function<'c> {
    fn of(op: Op<'c>) -> Option<Self> {
        (op.is::<kernel::FuncOp>() || op.is::<gpu::GPUFuncOp>() || op.is::<func::FuncOp>())
            .then_some(Self(op))
    }
}

impl<'c> Function<'c> {
    /// The attribute that makes a `gpu.func` an entry point.
    pub const GPU_KERNEL: &'static str = "gpu.kernel";

    pub fn symbol(self) -> &'c str {
        self.attribute("sym_name").and_then(Attr::as_string).expect("a function has a name")
    }

    /// Whether the host launches it.
    pub fn is_kernel(self) -> bool {
        self.is::<kernel::FuncOp>()
            || self.is::<gpu::GPUFuncOp>() && self.attribute(Self::GPU_KERNEL).is_some()
    }

    /// Whether it is a device function that other modules may call.
    pub fn is_export(self) -> bool {
        let visibility = self.attribute("sym_visibility").and_then(Attr::as_string);
        !self.is_kernel() && self.entry().is_some() && matches!(visibility, None | Some("public"))
    }

    /// The first block; `None` for an import.
    pub fn entry(self) -> Option<Block<'c>> {
        self.region(0).entry()
    }

    /// The types of the parameters and of the results.
    pub fn signature(self) -> (Vec<Type<'c>>, Vec<Type<'c>>) {
        self.attribute("function_type")
            .and_then(Attr::as_ty)
            .and_then(Type::as_function)
            .expect("a function has a type")
    }

    /// Changes the type alone; the entry block's arguments are up to the caller.
    pub fn set_signature(self, parameters: &[Type<'c>], results: &[Type<'c>]) {
        self.set_attribute("function_type", Attr::ty(self.cx(), self.cx().function(parameters, results)));
    }

    /// A dictionary for each parameter.
    pub fn parameter_attributes(self) -> Vec<Attr<'c>> {
        let none = || vec![Attr::dictionary(self.cx(), &[]); self.signature().0.len()];
        self.attribute("arg_attrs").and_then(Attr::as_array).unwrap_or_else(none)
    }

    pub fn set_parameter_attributes(self, dictionaries: &[Attr<'c>]) {
        self.set_attribute("arg_attrs", Attr::array(self.cx(), dictionaries));
    }

    /// The ops that leave the function.
    pub fn returns(self) -> Vec<Op<'c>> {
        let terminators = self.region(0).blocks().filter_map(Block::terminator);
        terminators
            .filter(|op| op.is::<func::ReturnOp>() || op.is::<kernel::ReturnOp>() || op.is::<gpu::ReturnOp>())
            .collect()
    }
}

/// Moves the shared and local arrays in `root` to the first block of their function, or of their `gpu.launch`.
///
/// Such an op is one array however often it runs. There it runs once, so no pass that copies a loop's body or a
/// branch makes two arrays of it.
pub fn lift_arrays(root: Op) {
    let declares = |op: &Op| op.is::<kernel::SharedArrayOp>() || op.is::<kernel::LocalArrayOp>();
    for op in root.descendants().into_iter().filter(declares) {
        let owner = op.ancestors().find(|outer| outer.is::<Function>() || outer.name() == "gpu.launch");
        let entry =
            owner.filter(|owner| root.is_ancestor_of(*owner)).and_then(|owner| owner.region(0).entry());
        if let Some(entry) = entry.filter(|entry| *entry != op.block()) {
            Builder::at_start(entry, op.location()).take(op);
        }
    }
}

impl<'c> Deref for Function<'c> {
    type Target = Op<'c>;

    fn deref(&self) -> &Op<'c> {
        &self.0
    }
}
