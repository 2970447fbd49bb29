//! Code at LLVM's level has two routes. A GPU's general kernel is the code as it was written, so what compiles does so
//! whether or not it can be raised. Variants and the simulator take it [raised](crate::raise::llvm).

use kopt_dialects::ir::Op;
use kopt_dialects::ops::llvm::LLVMFuncOp;
use kopt_dialects::{Context, Function, Module};
use kopt_nvvm::llvm;
use kopt_nvvm::nvvm_ir::DebugInfo;
use kopt_program::{Program, attributes};
use tracing::info_span;

use crate::extension::Point;
use crate::to_llvm::parse_llvm_ir;
use crate::{Options, Raising, Source};

/// Whether there is anything to raise.
pub(crate) fn has_llvm_code(root: Op) -> bool {
    let is_written = |op: Op| op.dialect() == "llvm" && !attributes::manages_heap(op);
    root.contains_dialect("nvvm")
        || root.contains_dialect("llvm") && root.descendants().into_iter().any(is_written)
}

/// A source of LLVM IR, raised.
pub(crate) fn read<'c>(context: &'c Context, source: &Source, options: &Options) -> Option<Module<'c>> {
    import(context, parse_llvm_ir(source).map_err(|error| context.report(error)).ok()?, options)
}

/// A module of MLIR, raised. One whose functions are all `llvm.func`s goes by way of LLVM IR, to be inlined there.
pub(crate) fn raise<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &Options,
    translate: impl FnOnce(&Options) -> Option<llvm::Module>,
) -> Option<Module<'c>> {
    let members = Program::of(module.op()).map_or(Vec::new(), |program| program.op.children());
    if members.iter().any(|op| op.is::<Function>()) || !members.iter().any(|op| op.is::<LLVMFuncOp>()) {
        return run_pass(module, options);
    }
    // The later points come after the raising.
    let passes = options.passes.iter().filter(|(point, _)| *point == Point::Input).cloned().collect();
    let (arch, dialects) = (options.arch, options.dialects.clone());
    let as_written = Options { arch, debug: DebugInfo::Lines, dialects, passes, ..Options::default() };
    import(context, translate(&as_written)?, options)
}

fn import<'c>(context: &'c Context, mut module: llvm::Module, options: &Options) -> Option<Module<'c>> {
    let _span = info_span!("import").entered();
    module.prepare(options.variant.as_ref().map(|variant| &*variant.kernel), options.check);
    run_pass(module.import(context)?, options)
}

fn run_pass<'c>(mut module: Module<'c>, options: &Options) -> Option<Module<'c>> {
    let _span = info_span!("raise").entered();
    let parameters = options.raising == Raising::ToArrays;
    module.run(&format!("kernel-raise-llvm{{parameters={parameters} check={}}}", options.check))?;
    module.op().verify().then_some(module)
}
