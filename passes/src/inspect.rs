//! Checks a source, and reads its interface. Raising LLVM code tells more of its kernels than their types do.

use kopt_analysis::calls::Calls;
use kopt_analysis::uniformity::divergent_wait;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::memref;
use kopt_dialects::{Context, Diagnostic, Error, Function, Severity};
use kopt_program::Program;
use kopt_program::interface::{Interface, Parameter};
use kopt_program::mangle::source_name;
use kopt_program::variable::{Variable, can_change};
use rustc_hash::FxHashSet;

use crate::context::in_context;
use crate::lower::{Level, lower, lower_mlir, lower_to_gpu};
use crate::raise::llvm::{ADDRESSES, first_leftover};
use crate::to_llvm::has_llvm_kernels;
use crate::{Options, Raising, Source, raised};

/// Checks a source, and reads its interface, on which only the options' dialects and passes have a bearing.
///
/// The diagnostics say what keeps code at LLVM's level from being raised.
pub fn inspect(source: &Source, options: &Options) -> Result<(Interface, Vec<Diagnostic>), Vec<Diagnostic>> {
    let (dialects, passes) = (options.dialects.clone(), options.passes.clone());
    let options = Options { dialects, passes, ..Options::default() };
    let inspect = |context: &Context| {
        let (module, interface) = lower_to_gpu(context, source, &options)?;
        let has_llvm_code = raised::has_llvm_code(module.op());
        if !has_llvm_kernels(&module) {
            return Some((interface, has_llvm_code));
        }
        lower_mlir(context, source, &options, Level::Llvm).map(|(_, interface)| (interface, has_llvm_code))
    };
    let ((mut interface, has_llvm_code), said) = match source.is_llvm_ir() {
        true => ((lower(source, &options, Level::Llvm)?.interface, true), Vec::new()),
        false => in_context(inspect)?,
    };
    interface.is_unremarkable = !has_llvm_code && said.is_empty();
    let diagnostics = if has_llvm_code { refine(&mut interface, source, &options) } else { Vec::new() };
    Ok((interface, diagnostics))
}

/// Adds what raising finds to the interface of a source as it was written. Returns the remarks and warnings.
fn refine(interface: &mut Interface, source: &Source, options: &Options) -> Vec<Diagnostic> {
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
