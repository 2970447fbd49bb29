//! What host code must know of the kernels that it launches, read before the device code is erased.

use kopt_analysis::calls::Calls;
use kopt_dialects::ir::{Layout, Op, Type};
use kopt_dialects::ops::{gpu, memref};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::interface::Kernel;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::raise::gpu::modules;
use crate::raise::gpu::outline::changing_variables;

/// By a module's name, and a kernel's in it.
pub struct Targets<'k>(FxHashMap<(String, String), Target<'k>>);

pub struct Target<'k> {
    pub kernel: &'k Kernel,
    /// Whether it may count on an array's dynamic offset. The kernel ABI adds that to the base, and passes none.
    pub needs_offsets: bool,
}

impl<'k> Targets<'k> {
    /// Joins the `gpu.module`s, as the lowering that gave `kernels` did.
    pub fn of<'c>(root: Op<'c>, kernels: &'k [Kernel]) -> Result<'c, Self> {
        check_variables(root)?;
        let names = modules::join(root)?;
        let program = Program::of(root)?;
        let (calls, kernels) =
            (Calls::new(&program), FxHashMap::from_iter(kernels.iter().map(|it| (&it.name, it))));
        let target = |(key, name): (_, String)| {
            let ops = program.lookup::<Function>(&name).map(|kernel| calls.reachable_ops(kernel));
            let needs_offsets = ops.into_iter().flatten().any(needs_offset);
            Some((key, Target { kernel: kernels.get(&name)?, needs_offsets }))
        };
        Ok(Self(names.into_iter().filter_map(target).collect()))
    }

    pub fn find(&self, launch: gpu::LaunchFuncOp) -> Option<&Target<'k>> {
        let (module, name) = launch.kernel().as_nested_symbol()?;
        self.0.get(&(module.into(), name.into()))
    }
}

pub fn has_dynamic_offset(ty: Type) -> bool {
    ty.as_memref().is_some_and(|ty| matches!(ty.layout, Layout::Strided { offset: None, .. }))
}

/// An op that takes a base with its offset is right for any pair of them.
fn needs_offset(op: Op) -> bool {
    match memref::Any::of(op) {
        Some(memref::Any::ReinterpretCast(op)) => has_dynamic_offset(op.source().ty()),
        Some(memref::Any::Cast(op)) => {
            has_dynamic_offset(op.source().ty()) && !has_dynamic_offset(op.result().ty())
        }
        Some(memref::Any::ExtractStridedMetadata(op)) => {
            let is_used = |position| op.results().nth(position).is_some_and(|result| result.is_used());
            has_dynamic_offset(op.source().ty()) && is_used(0) != is_used(1)
        }
        _ => false,
    }
}

/// Outlining copies the variables that a kernel names, and then neither side sees the other's writes.
fn check_variables(root: Op) -> Result {
    let on_host = FxHashSet::from_iter(changing_variables(root).map(memref::GlobalOp::sym_name));
    let modules = root.children().into_iter().filter(|op| op.is::<gpu::GPUModuleOp>());
    modules.flat_map(changing_variables).find(|copy| on_host.contains(copy.sym_name())).map_or(Ok(()), |copy| {
        Err(copy.error(format!(
            "a gpu.module has its own copy of the host's variable '{}'; get it outside the launch, or make it constant",
            copy.sym_name()
        )))
    })
}
