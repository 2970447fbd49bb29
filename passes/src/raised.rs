//! Code at LLVM's level has two routes. A GPU's general kernel is the code as it was written, so what compiles does so
//! whether or not it can be raised. Variants and the simulator take it [raised](crate::raise::llvm).

use kopt_analysis::calls::Calls;
use kopt_analysis::uniformity::divergent_wait;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::llvm::LLVMFuncOp;
use kopt_dialects::ops::memref;
use kopt_dialects::{Context, Diagnostic, Error, Function, Module, Severity};
use kopt_nvvm::llvm;
use kopt_nvvm::nvvm_ir::DebugInfo;
use kopt_program::interface::{Interface, Parameter};
use kopt_program::mangle::source_name;
use kopt_program::variable::{Variable, can_change};
use kopt_program::{Program, attributes};
use rustc_hash::FxHashSet;
use tracing::info_span;

use crate::extension::Point;
use crate::lower::{in_context, lower_to_gpu, lower_to_llvm, parse_llvm_ir};
use crate::raise::llvm::{ADDRESSES, first_leftover};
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
    source: &Source,
    module: Module<'c>,
    options: &Options,
) -> Option<Module<'c>> {
    let members = Program::of(module.op()).map_or(Vec::new(), |program| program.op.children());
    if members.iter().any(|op| op.is::<Function>()) || !members.iter().any(|op| op.is::<LLVMFuncOp>()) {
        return run_pass(module, options);
    }
    // The later points come after the raising.
    let passes = options.passes.iter().filter(|(point, _)| *point == Point::Input).cloned().collect();
    let (arch, dialects) = (options.arch, options.dialects.clone());
    let as_written = Options { arch, debug: DebugInfo::Lines, dialects, passes, ..Options::default() };
    let (_, translated, _) = lower_to_llvm(context, source, &as_written)?;
    import(context, translated, options)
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

/// Adds what raising finds to the interface of a source as it was written. Returns the remarks and warnings.
pub(crate) fn refine(interface: &mut Interface, source: &Source, options: &Options) -> Vec<Diagnostic> {
    let options = Options { raising: Raising::ToArrays, keeps_races: true, ..options.clone() };
    let raise = |context: &Context| {
        let (module, mut raised) = lower_to_gpu(context, source, &options)?;
        let program = Program::of(module.op()).ok()?;
        let calls = Calls::new(&program);
        let had_variants =
            FxHashSet::from_iter(interface.candidates.iter().map(|candidate| &candidate.kernel));
        raised.candidates.retain(|candidate| {
            let kernel =
                program.lookup(&candidate.kernel).filter(|_| !had_variants.contains(&candidate.kernel));
            let obstacle = kernel.and_then(|kernel| obstacle(&program, &calls, kernel));
            obstacle.map(|why| why.emit(Severity::Remark)).is_none()
        });
        Some(raised)
    };
    let (raised, diagnostics) = match in_context(raise) {
        Ok(found) => found,
        Err(errors) => {
            interface.candidates.clear();
            return errors
                .into_iter()
                .filter(|error| error.severity == Severity::Error)
                .map(as_remark)
                .collect();
        }
    };
    for kernel in &mut interface.kernels {
        let found = raised.kernels.iter().find(|raised| raised.symbol == kernel.symbol);
        for pair in kernel.parameters.iter_mut().zip(found.into_iter().flat_map(|found| &found.parameters)) {
            if let (Parameter::Pointer { written, .. }, Parameter::Array(array)) = pair {
                *written &= array.written;
            }
        }
    }
    let known = |variable: &kopt_program::interface::Variable| {
        interface.variables.iter().any(|it| it.name == variable.name)
    };
    let variables = Vec::from_iter(raised.variables.into_iter().filter(|variable| !known(variable)));
    interface.variables.extend(variables);
    interface.candidates = raised.candidates;
    diagnostics
}

/// Why a kernel is better left as it was written. Raising loses LLVM's hints, which only the optimiser makes up for.
fn obstacle<'c>(program: &Program<'c>, calls: &Calls<'c>, kernel: Function<'c>) -> Option<Error<'c>> {
    let ops = calls.reachable_ops(kernel);
    let in_variable = |op: Op<'c>| {
        let global = program.lookup::<memref::GlobalOp>(op.cast::<memref::GetGlobalOp>()?.name())?;
        // The general kernel has other addresses for its functions and variables, and lends only what the host can find.
        let why = match Variable::of(global).ok()?.is_public || !can_change(global) {
            _ if global.attribute(ADDRESSES).is_some() => "holds addresses",
            true => return None,
            false => "can change, and is not visible outside the module",
        };
        Some((op, format!("'{}' {why}", global.sym_name())))
    };
    let (op, why) = first_leftover(&ops)
        .map(|(op, what)| (op, format!("{what} cannot be raised")))
        .or_else(|| ops.iter().find_map(|op| in_variable(*op)))
        .or_else(|| {
            Some((divergent_wait(program, *kernel)?, "some threads may return instead of coming here".into()))
        })?;
    Some(op.error(format!("'{}' is compiled as it is written, as {why}", source_name(kernel.symbol()))))
}

fn as_remark(mut error: Diagnostic) -> Diagnostic {
    error.severity = Severity::Remark;
    error.message =
        format!("the module is compiled as it is written, as it cannot be raised: {}", error.message);
    error
}
