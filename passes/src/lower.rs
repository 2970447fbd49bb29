//! From a source to the text of one level, through the pipeline.

use std::cell::Cell;

use kopt_dialects::extension::Pass;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::kernel;
use kopt_dialects::ops::llvm::LLVMFuncOp;
use kopt_dialects::{Context, Diagnostic, Module, Severity, SourceLocation, internal};
use kopt_nvvm::nvvm_ir::{self, DebugInfo};
use kopt_nvvm::{kernels, llvm};
use kopt_program::interface::Interface;
use kopt_program::mangle::mangle;
use kopt_program::{self, Program, attributes};
use rustc_hash::FxHashMap;
use tracing::info_span;

use crate::describe::{describe, variables};
use crate::extension::{self, Dialect};
use crate::pipeline::{self, Phase};
use crate::raise::llvm::PointerAccess;
use crate::variant::{self};
use crate::{Options, Raising, Source, debug, marks, raised, register_passes};

const UNCHECKED: &str = "--check cannot test accesses through pointers on a GPU, where nothing says what they may reach; \
    the simulator tests them, with --device cpu";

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
    let (mut interface, has_llvm_code) = match source.is_llvm_ir() {
        true => (lower(source, &options, Level::Llvm)?.interface, true),
        false => in_context(inspect)?.0,
    };
    let diagnostics =
        if has_llvm_code { raised::refine(&mut interface, source, &options) } else { Vec::new() };
    Ok((interface, diagnostics))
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

/// Runs `work` in a context that nothing else is using. It fails by returning `None`, once it has reported why to the
/// context.
pub fn in_context<T>(
    work: impl FnOnce(&Context) -> Option<T>,
) -> Result<(T, Vec<Diagnostic>), Vec<Diagnostic>> {
    thread_local! {
        /// Making a context takes longer than lowering a small kernel.
        static IDLE: Cell<Option<Context>> = const { Cell::new(None) };
    }
    register_passes();
    let idle = IDLE.try_with(Cell::take).ok().flatten();
    let context = idle.unwrap_or_else(|| info_span!("context").in_scope(Context::new));
    let result = work(&context);
    let diagnostics = context.take_diagnostics();
    let has_error = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    match result {
        Some(result) if !has_error => {
            // A thread that is ending keeps nothing.
            let _ = IDLE.try_with(|idle| idle.set(context.recycled()));
            Ok((result, diagnostics))
        }
        // LLVM's verifier, for one, tells only standard error.
        None if !has_error => Err(vec![Diagnostic::error(None, "MLIR cannot lower this program")]),
        _ => Err(diagnostics),
    }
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
        true => raised::raise(context, source, module, options),
        false => Some(module),
    }
}

pub(crate) fn reported<T>(result: kopt_dialects::Result<T>) -> Option<T> {
    result.map_err(|error| error.emit(Severity::Error)).ok()
}

fn verify(context: &Context, module: &Module) -> Option<()> {
    let is_valid = info_span!("verify").in_scope(|| module.op().verify());
    if !is_valid {
        context.report(Diagnostic::error(None, internal::message("the lowering has left invalid IR")));
    }
    is_valid.then_some(())
}

fn lower_mlir(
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

fn lower_to_nvvm(module: &mut Module, source: &Source, options: &Options) -> Option<()> {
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

/// MLIR at the `nvvm` level, and its translation.
pub(crate) fn lower_to_llvm<'c>(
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

/// Whether there may be kernels in the `llvm` dialect, whose layout only LLVM knows, or ones that are partly lowered.
fn has_llvm_kernels(module: &Module) -> bool {
    let is_lowered = |op: Op| op.is::<LLVMFuncOp>() || marks::is_marked(op);
    Program::of(module.op()).is_ok_and(|program| program.op.children().into_iter().any(is_lowered))
}

fn add_llvm_kernels(interface: &mut Interface, module: &llvm::Module) -> Result<(), Diagnostic> {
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

/// As it was written.
fn lower_llvm_ir(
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

pub(crate) fn parse_llvm_ir(source: &Source) -> Result<llvm::Module, Diagnostic> {
    let module = info_span!("parse").in_scope(|| llvm::Module::parse(source.name(), source.bytes()))?;
    nvvm_ir::check_target(&module, source.name()).map(|()| module)
}

fn translate(module: &Module) -> Option<llvm::Module> {
    info_span!("llvm").in_scope(|| llvm::Module::translate(module.op()))
}

fn print(module: &llvm::Module, options: &Options, level: Level) -> Result<String, Diagnostic> {
    if level == Level::Llvm {
        return Ok(module.to_string());
    }
    let _span = info_span!("nvvm-ir").entered();
    let Options { arch, approximate, ftz, fma, ir_version, debug, .. } = *options;
    nvvm_ir::print(module, &nvvm_ir::Options { arch, approximate, ftz, fma, ir_version, debug })
}
