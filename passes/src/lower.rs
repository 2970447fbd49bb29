//! From a source to the text of one level, through the pipeline.

use kopt_dialects::extension::Pass;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::kernel;
use kopt_dialects::{Context, Diagnostic, Module, Severity, SourceLocation};
use kopt_nvvm::llvm;
use kopt_nvvm::nvvm_ir::{self, DebugInfo};
use kopt_program::Program;
use kopt_program::interface::Interface;
use tracing::info_span;

use crate::context::{in_context, reported, verify};
use crate::describe::{describe, variables};
use crate::extension::{self, Dialect};
use crate::pipeline::{self, Phase};
use crate::to_llvm::{
    UNCHECKED, add_llvm_kernels, has_llvm_kernels, lower_to_nvvm, parse_llvm_ir, translate,
};
use crate::{Options, Raising, Source, raised, variant};

/// Where a lowering stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The `kernel` dialect, as the optimiser leaves it.
    Kernel,
    /// A `gpu.module`.
    Gpu,
    /// The `llvm` and `nvvm` dialects.
    Nvvm,
    /// LLVM 22 IR.
    Llvm,
    /// The text that libNVVM reads.
    NvvmIr,
}

/// A program at one level.
pub struct Lowered {
    pub text: String,
    pub interface: Interface,
    /// Warnings and remarks.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether NVVM IR calls into libdevice, which takes time to add to a compilation.
    pub uses_libdevice: bool,
}

/// Lowers a source to `level`.
pub fn lower(source: &Source, options: &Options, level: Level) -> Result<Lowered, Vec<Diagnostic>> {
    let raising = match options.raising {
        _ if options.variant.is_some() || level == Level::Kernel => Raising::ToArrays,
        Raising::None if source.is_llvm_ir() && (level < Level::Llvm || !options.passes.is_empty()) => {
            Raising::KeepingPointers
        }
        raising => raising,
    };
    let options = &Options { raising, ..options.clone() };
    let ((text, mut interface), diagnostics) = match source.is_llvm_ir() && raising == Raising::None {
        true => lower_llvm_ir(source, options, level).map_err(|error| vec![error])?,
        false => in_context(|context| lower_mlir(context, source, options, level))?,
    };
    if source.is_from_cuda() {
        interface.use_cpp_names();
    }
    Ok(Lowered {
        uses_libdevice: level == Level::NvvmIr && text.contains("@__nv_"),
        text,
        interface,
        diagnostics,
    })
}

/// The text that a user's pass makes of a source of MLIR, with its locations; and the pass's warnings and remarks.
pub fn transform(
    source: &Source,
    dialects: &[Dialect],
    pass: &Pass,
) -> Result<(Vec<u8>, Vec<Diagnostic>), Vec<Diagnostic>> {
    in_context(|context| {
        let mut module = extension::parse(context, source, dialects)?;
        module.run_extension(pass).map(|()| module.op().text_with_locations())
    })
}

/// The part of the lowering that all devices share.
pub fn lower_to_gpu<'c>(
    context: &'c Context,
    source: &Source,
    options: &Options,
) -> Option<(Module<'c>, Interface)> {
    let mut module = lower_to_kernel(context, source, options)?;
    let _span = info_span!("gpu").entered();
    let kernels = reported(Program::of(module.op()))?.op.children().into_iter().filter_map(Op::cast);
    let kernels = Vec::from_iter(kernels.map(|kernel: kernel::FuncOp| kernel.sym_name().to_owned()));
    pipeline::run(&mut module, Phase::Gpu..=Phase::Gpu, options)?;

    let program = reported(Program::of(module.op()))?;
    let plan = options.variant.as_ref().and_then(|_| variant::take_plan(&program));
    let mut interface = Interface { plan, ..reported(describe(&program))? };
    if options.variant.is_none() {
        interface.candidates = variant::candidates(&program, &kernels, &interface);
    }
    if options.lends_variables {
        variant::lend_variables(&program, &interface.candidates);
        interface.variables = variables(&program);
    }
    Some((module, interface))
}

fn lower_to_kernel<'c>(context: &'c Context, source: &Source, options: &Options) -> Option<Module<'c>> {
    let mut module = read(context, source, options)?;
    info_span!("kernel").in_scope(|| {
        reported(options.variant.iter().try_for_each(|variant| variant.isolate(module.op())))?;
        pipeline::run(&mut module, Phase::Loops..=Phase::Kernel, options)
    })?;
    let _span = options.variant.as_ref().map(|_| info_span!("optimize").entered());
    reported(options.variant.iter().try_for_each(|variant| variant.assume(module.op())))?;
    pipeline::run(&mut module, Phase::Optimize..=Phase::Optimize, options)?;
    options.variant.iter().try_for_each(|_| verify(context, &module))?;
    Some(module)
}

/// The device code of any source, with what is to be raised raised.
fn read<'c>(context: &'c Context, source: &Source, options: &Options) -> Option<Module<'c>> {
    if source.is_llvm_ir() {
        let mut module = raised::read(context, source, options)?;
        return pipeline::run(&mut module, Phase::Input..=Phase::Input, options).map(|()| module);
    }
    let mut module = extension::parse(context, source, &options.dialects)?;
    info_span!("kernel").in_scope(|| pipeline::run(&mut module, Phase::Input..=Phase::Raise, options))?;
    match options.raising != Raising::None && raised::has_llvm_code(module.op()) {
        true => {
            raised::raise(context, module, options, |plain| Some(lower_to_llvm(context, source, plain)?.1))
        }
        false => Some(module),
    }
}

pub(crate) fn lower_mlir(
    context: &Context,
    source: &Source,
    options: &Options,
    level: Level,
) -> Option<(String, Interface)> {
    let printed =
        |module: Module, interface| verify(context, &module).map(|()| (module.op().to_string(), interface));
    match level {
        Level::Kernel => {
            Some((lower_to_kernel(context, source, options)?.op().to_string(), Interface::default()))
        }
        Level::Gpu => {
            lower_to_gpu(context, source, options).and_then(|(module, interface)| printed(module, interface))
        }
        Level::Nvvm => {
            // MLIR is printed without its locations, and debug information means nothing without them.
            let (mut module, interface) = lower_to_gpu(context, source, options)?;
            lower_to_nvvm(&mut module, source, &Options { debug: DebugInfo::None, ..options.clone() })?;
            printed(module, interface)
        }
        Level::Llvm | Level::NvvmIr => {
            let (mut module, translated, interface) = lower_to_llvm(context, source, options)?;
            let text = print(&translated, options, level).or_else(|error| {
                // Only with line tables do LLVM's instructions know where they came from.
                let located =
                    module.run("ensure-debug-info-scope-on-llvm-func").and_then(|()| translate(&module));
                located.map_or(Err(error), |located| print(&located, options, level))
            });
            Some((text.map_err(|error| context.report(error)).ok()?, interface))
        }
    }
}

/// MLIR at the `nvvm` level, and its translation.
fn lower_to_llvm<'c>(
    context: &'c Context,
    source: &Source,
    options: &Options,
) -> Option<(Module<'c>, llvm::Module, Interface)> {
    let (mut module, mut interface) = lower_to_gpu(context, source, options)?;
    let has_llvm_kernels = has_llvm_kernels(&module);
    lower_to_nvvm(&mut module, source, options)?;
    verify(context, &module)?;
    let translated = translate(&module)?;
    if has_llvm_kernels {
        add_llvm_kernels(&mut interface, &translated).map_err(|error| context.report(error)).ok()?;
    }
    Some((module, translated, interface))
}

/// LLVM IR goes to the printer as it was written.
pub(crate) fn lower_llvm_ir(
    source: &Source,
    options: &Options,
    level: Level,
) -> Result<((String, Interface), Vec<Diagnostic>), Diagnostic> {
    let (module, mut interface) = (parse_llvm_ir(source)?, Interface::default());
    add_llvm_kernels(&mut interface, &module)?;
    let file = SourceLocation { file: source.name().into(), line: 0, column: 0 };
    let warning = options.check.then(|| Diagnostic::new(Severity::Warning, Some(file), UNCHECKED));
    Ok(((print(&module, options, level)?, interface), Vec::from_iter(warning)))
}

fn print(module: &llvm::Module, options: &Options, level: Level) -> Result<String, Diagnostic> {
    if level == Level::Llvm {
        return Ok(module.to_string());
    }
    let _span = info_span!("nvvm-ir").entered();
    let Options { arch, approximate, ftz, fma, cautious, ir_version, debug, .. } = *options;
    nvvm_ir::print(module, &nvvm_ir::Options { arch, approximate, ftz, fma, cautious, ir_version, debug })
}
