//! Host code: a function outside the `gpu.module`s, as a kernel of one thread for the simulator's compiler.
//!
//! It so gets that compiler's checks, and cannot crash the process. Whatever involves a device becomes a [`Request`],
//! which the driver serves:
//!
//! ```text
//! %x = memref.alloc(%n)                   %x = request Allocate(%n)
//! gpu.launch_func @m::@k … args(%x)   →   request Launch(…, %x)
//! %v = memref.load %x[%i]                 request Access(%x)
//!                                         %v = memref.load %x[%i]
//! ```
//!
//! An array's address here is always that of its copy on the host. The driver keeps the other copy, on the device, and
//! moves the elements to whichever side is about to use them.

mod accesses;
mod asynchronous;
mod check;
mod device_ops;
mod print;
mod request;
mod targets;

use kopt_analysis::arrays::{Arrays, Origin};
use kopt_analysis::calls;
use kopt_dialects::ir::{Builder, Layout, Op, Value};
use kopt_dialects::ops::{func, gpu, kernel, memref};
use kopt_dialects::{Context, Diagnostic, Function, Module, Result};
use kopt_program::interface::{Kernel, Parameter};
use kopt_program::{Program, symbol};
use rustc_hash::FxHashSet;

pub use self::request::Request;
use self::request::Requests;
use self::targets::Targets;
use crate::context::reported;
use crate::describe::as_parameter;
use crate::pipeline::{self, Phase};
use crate::raise::gpu::outline;
use crate::transforms::place_buffers::inline_scope;
use crate::{Options, Route, Source, extension};

/// The outside of a host function.
pub struct Host {
    pub signature: Kernel,
    pub results: Vec<Parameter>,
    /// By their [numbers](kopt_program::attributes::request_number).
    pub requests: Vec<Request>,
}

/// Lowers the function `name` to a `gpu.module` whose one kernel calls it. `kernels` are those of the same source.
pub fn lower<'c>(
    context: &'c Context,
    source: &Source,
    options: &Options,
    kernels: &[Kernel],
    name: &str,
) -> Option<(Module<'c>, Host)> {
    let options = &Options { route: Route::Host, ..options.clone() };
    let mut module = extension::parse(context, source, &options.dialects)?;
    pipeline::run(&mut module, Phase::Input..=Phase::Raise, options)?;
    if reported(outline::prepare(module.op()))? {
        module.run(outline::PASSES)?;
    }
    let functions = host_functions(module.op());
    if !functions.contains(&name) {
        context.report(Diagnostic::error(None, no_such_function(name, &functions)));
        return None;
    }
    let targets = reported(Targets::of(module.op(), kernels))?;
    reported(isolate(module.op(), name))?;
    pipeline::run(&mut module, Phase::Loops..=Phase::Loops, options)?;

    let mut requests = Requests::default();
    let results = reported(make_requests(module.op(), name, &targets, &mut requests))?;
    pipeline::run(&mut module, Phase::Kernel..=Phase::Kernel, options)?;

    let program = reported(Program::of(module.op()))?;
    let parameters = parameters(&program, program.lookup(name)?);
    program.functions().into_iter().for_each(|function| accesses::announce(function, &mut requests));
    pipeline::run(&mut module, Phase::Gpu..=Phase::Gpu, options)?;
    Some((module, Host { signature: Kernel::new(name, name, parameters), results, requests: requests.list }))
}

/// Without a `gpu.module`, a file's functions are all the device's.
fn host_functions(root: Op<'_>) -> Vec<&str> {
    let ops = root.children();
    let functions =
        ops.iter().filter_map(|op| op.cast::<func::FuncOp>()).filter(|op| op.body().entry().is_some());
    let has_host_code = ops.iter().any(|op| op.is::<gpu::GPUModuleOp>());
    functions.filter(|_| has_host_code).map(func::FuncOp::sym_name).collect()
}

fn no_such_function(name: &str, functions: &[&str]) -> String {
    let others = match functions {
        [] => "none; those are the func.funcs of a file with a gpu.module or a gpu.launch".into(),
        _ => Vec::from_iter(functions.iter().map(|name| format!("'{name}'"))).join(", "),
    };
    format!("no host function is named '{name}'; the module has {others}")
}

/// The function without a body that `op` calls, if any.
fn called_import<'c>(program: &Program<'c>, op: Op<'c>) -> Option<Function<'c>> {
    program.lookup::<Function>(op.cast::<func::CallOp>()?.callee()).filter(|callee| callee.entry().is_none())
}

/// Erases the device code, and all else that the function does not reach.
fn isolate<'c>(root: Op<'c>, name: &str) -> Result<'c> {
    root.children().into_iter().filter(|op| op.is::<gpu::GPUModuleOp>()).for_each(Op::erase);
    let program = Program::of(root)?;
    let functions = calls::reach(&program, program.lookup(name).expect("it is among the host's functions"));
    let variables = functions.iter().flat_map(|function| function.all()).map(memref::GetGlobalOp::name);
    let reached = FxHashSet::from_iter(variables.chain(functions.iter().map(|function| function.symbol())));
    for op in root.children() {
        if !symbol(op).is_some_and(|name| reached.contains(name)) {
            op.erase();
        } else if let Some(function) = op.cast::<func::FuncOp>() {
            function.set_sym_visibility("private");
        }
    }
    Ok(())
}

/// Returns the function's results.
fn make_requests<'c>(
    root: Op<'c>,
    name: &str,
    targets: &Targets,
    requests: &mut Requests,
) -> Result<'c, Vec<Parameter>> {
    let program = Program::of(root)?;
    let entry: Function = program.lookup(name).expect("it has been kept");
    check::no_tensors(root)?;
    check::signature(entry)?;
    for function in program.functions() {
        function.all().into_iter().for_each(inline_scope);
        asynchronous::run_in_order(function);
        for op in function.descendants() {
            if !print::lower(&program, op, requests)? {
                device_ops::lower(op, targets, requests)?;
            }
        }
        let unranked = function.all::<memref::CastOp>().into_iter().filter(|cast| !cast.result().is_used());
        unranked.for_each(|cast| cast.erase());
    }
    root.descendants().into_iter().try_for_each(|op| check::op(&program, op))?;
    let results = define_caller(&program, entry, requests);
    program
        .functions()
        .into_iter()
        .filter(|function| function.entry().is_none())
        .for_each(|import| import.erase());
    Ok(results)
}

/// The kernel that asks for the function's arguments, calls it, and hands its results over.
fn define_caller<'c>(
    program: &Program<'c>,
    function: Function<'c>,
    requests: &mut Requests,
) -> Vec<Parameter> {
    let (b, (parameters, results)) = (Builder::before(*function), function.signature());
    let caller = kernel::FuncOp::build(b, &program.free_name("host"), b.function(&[], &[]));
    let b = Builder::at_end(caller.body().add_block(&[], b.location), b.location);
    let offsets = parameters.iter().map(|ty| match ty.as_memref().map(|array| array.layout) {
        Some(Layout::Strided { offset: Some(offset), .. }) => offset,
        _ => 0,
    });
    let arguments = requests.make(b, Request::Arguments { offsets: offsets.collect() }, &[], &parameters);
    let call = func::CallOp::build(b, &results, function.symbol(), &Vec::from_iter(arguments.results()));
    requests.make(b, Request::Return, &Vec::from_iter(call.results()), &[]);
    kernel::ReturnOp::build(b);
    results.into_iter().map(|ty| as_parameter(ty, false)).collect()
}

fn parameters<'c>(program: &Program<'c>, function: Function<'c>) -> Vec<Parameter> {
    let arrays = Arrays::new(program);
    let describe =
        |value: Value<'c>| as_parameter(value.ty(), arrays.effects(Origin::Parameter(value)).may_write());
    function.entry().into_iter().flat_map(|entry| entry.arguments()).map(describe).collect()
}
