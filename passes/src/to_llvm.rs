//! The end of the lowering: from a `gpu.module` to an LLVM module.

use kopt_dialects::ir::Op;
use kopt_dialects::ops::llvm::LLVMFuncOp;
use kopt_dialects::{Diagnostic, Module, Severity};
use kopt_nvvm::nvvm_ir::{self, DebugInfo};
use kopt_nvvm::{kernels, llvm};
use kopt_program::interface::Interface;
use kopt_program::{self, Program, attributes};
use rustc_hash::FxHashMap;
use tracing::info_span;

use crate::pipeline::{self, Phase};
use crate::raise::llvm::PointerAccess;
use crate::{Options, Source, debug, marks};

pub(crate) const UNCHECKED: &str = "--check cannot test accesses through pointers on a GPU, where nothing says what they may reach; \
    the simulator tests them, with --device cpu";

pub(crate) fn lower_to_nvvm(module: &mut Module, source: &Source, options: &Options) -> Option<()> {
    let debug = options.debug;
    if options.check
        && let Some(access) = module
            .op()
            .descendants()
            .into_iter()
            .filter_map(PointerAccess::of)
            .find(|it| !attributes::manages_heap(it.op))
    {
        access.op.error(UNCHECKED).emit(Severity::Warning);
    }
    if debug == DebugInfo::Full {
        debug::keep_variables(module.op(), source);
    }
    info_span!("nvvm").in_scope(|| pipeline::run(module, Phase::Llvm..=Phase::Llvm, options))?;
    if debug != DebugInfo::None {
        debug::attach_scopes(module.op(), source.name(), debug);
    }
    Some(())
}

/// Whether there may be kernels in the `llvm` dialect, whose layout only LLVM knows, or ones that are partly lowered.
pub(crate) fn has_llvm_kernels(module: &Module) -> bool {
    let is_lowered = |op: Op| op.is::<LLVMFuncOp>() || marks::is_marked(op);
    Program::of(module.op()).is_ok_and(|program| program.op.children().into_iter().any(is_lowered))
}

pub(crate) fn add_llvm_kernels(interface: &mut Interface, module: &llvm::Module) -> Result<(), Diagnostic> {
    let known =
        interface.kernels.iter().enumerate().map(|(position, kernel)| (kernel.symbol.clone(), position));
    let known = FxHashMap::from_iter(known);
    for kernel in kernels::describe(module)? {
        match known.get(&kernel.symbol) {
            Some(&position) => {
                let known = &mut interface.kernels[position];
                known.cooperative |= kernel.cooperative;
                known.extra_shared_bytes = kernel.extra_shared_bytes;
            }
            None => interface.kernels.push(kernel),
        }
    }
    interface.faults = kernels::read_faults(module)?.or(interface.faults.take());
    Ok(())
}

pub(crate) fn parse_llvm_ir(source: &Source) -> Result<llvm::Module, Diagnostic> {
    let module = info_span!("parse").in_scope(|| llvm::Module::parse(source.name(), source.bytes()))?;
    nvvm_ir::check_target(&module, source.name()).map(|()| module)
}

pub(crate) fn translate(module: &Module) -> Option<llvm::Module> {
    info_span!("llvm").in_scope(|| llvm::Module::translate(module.op()))
}
