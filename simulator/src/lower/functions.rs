//! Functions for the host: each takes its thread, and each kernel gets an entry that runs a row of threads.

use indexmap::{IndexMap, IndexSet};
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Builder, Op, Type};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{func, llvm};
use kopt_program::Program;

use super::runtime::{ACT, FAIL, LOAD, Runtime, STORE, register};
use crate::site::Site;

/// Each parameter of the kernel ABI takes a multiple of this in an entry's bytes. Only a struct takes more than one.
pub const ARGUMENT_BYTES: usize = 32;

/// The bytes that a value of this type takes among an entry's arguments, or a request's.
pub fn room_for(ty: Type) -> usize {
    ty.aggregate_layout().map_or(1, |layout| layout.size()).next_multiple_of(ARGUMENT_BYTES)
}

/// The symbol of the [entry](crate::run::thread::Entry) of the kernel with that position among the kernels.
pub fn entry_name(kernel: usize) -> String {
    format!("kopt.entry.{kernel}")
}

/// The calls that the source has, of functions that it defines.
pub struct Calls<'c>(Vec<(func::CallOp<'c>, Function<'c>)>);

impl<'c> Calls<'c> {
    pub fn of(program: &Program<'c>) -> Self {
        let with_callee = |call: func::CallOp<'c>| {
            program
                .lookup::<Function>(call.callee())
                .filter(|callee| callee.entry().is_some())
                .map(|callee| (call, callee))
        };
        Self(program.op.all().into_iter().filter_map(with_callee).collect())
    }

    /// The functions that both call and are called.
    pub fn may_recurse(&self) -> Vec<Function<'c>> {
        let called = IndexSet::<_>::from_iter(self.0.iter().map(|(_, callee)| *callee));
        let callers =
            IndexSet::<_>::from_iter(self.0.iter().filter_map(|(call, _)| call.enclosing::<Function>()));
        called.intersection(&callers).copied().collect()
    }
}

/// Also renames every function, since the host's own code may have any name. Returns the sites.
pub fn finish<'c>(program: &Program<'c>, calls: Calls<'c>, mut runtime: Runtime<'c>) -> Vec<Site> {
    let b =
        Builder::at_end(program.op.region(0).entry().expect("a module has a body"), program.op.location());
    let (defined, imports): (Vec<_>, _) =
        program.functions().into_iter().partition(|function| function.entry().is_some());
    let names: IndexMap<_, _> =
        defined.into_iter().zip(0..).map(|(old, number)| (old, format!("kopt.{number}"))).collect();
    for (call, callee) in calls.0 {
        call.set_operands(&Vec::from_iter(
            [runtime.thread(Builder::before(*call))].into_iter().chain(call.operands()),
        ));
        call.set_callee(&names[&callee]).remove_attribute("arg_attrs");
    }
    // The others were refused if they are called.
    imports
        .into_iter()
        .filter(|import| crate::libdevice::host_function(import.symbol()).is_none())
        .for_each(|import| import.erase());

    let mut kernels = 0..;
    for (old, name) in names {
        let (parameters, results) = old.signature();
        let new = define(b, &name, &parameters, &results);
        new.set_attribute("llvm.linkage", Attr::linkage(*b, false));
        for op in old.returns() {
            func::ReturnOp::build(Builder::before(op), &Vec::from_iter(op.operands()));
            op.erase();
        }
        new.body().take_body(old.region(0));
        new.body().entry().expect("it has the old body").insert_argument(0, b.pointer(), b.location);
        if old.is_kernel() {
            define_entry(
                &mut runtime,
                b,
                &entry_name(kernels.next().unwrap_or_default()),
                &name,
                &parameters,
            );
        }
        old.erase();
    }
    for placeholder in runtime.placeholders {
        let entry = placeholder.enclosing().and_then(Function::entry).expect("it is in a function");
        placeholder.replace(&entry.arguments()[..1]);
    }
    for (name, hints) in [(ACT, &[][..]), (LOAD, &[]), (STORE, &[]), (FAIL, &["cold", "noreturn"])] {
        let ty = b.function(&[b.pointer(), b.int(64), b.int(64), b.int(64), b.int(64)], &[b.int(64)]);
        let import = func::FuncOp::build(b, name, ty).set_sym_visibility("private");
        pass_through(*import, &Vec::from_iter(hints.iter().map(|hint| Attr::string(*b, hint))));
    }
    runtime.sites
}

/// A function, still without a body, that takes the thread before its `parameters`.
fn define<'c>(b: Builder<'c>, name: &str, parameters: &[Type<'c>], results: &[Type<'c>]) -> func::FuncOp<'c> {
    let op = func::FuncOp::build(b, name, b.function(&[&[b.pointer()], parameters].concat(), results));
    // No array overlaps the registers, so their values survive a store.
    let mut dictionaries = vec![Attr::dictionary(*b, &[("llvm.noalias", Attr::unit(*b))])];
    dictionaries.resize(parameters.len() + 1, Attr::dictionary(*b, &[]));
    // Endless recursion should overflow the stack, and not become an endless loop.
    pass_through(*op, &[Attr::array(*b, &["disable-tail-calls", "true"].map(|text| Attr::string(*b, text)))]);
    op.set_arg_attrs(Attr::array(*b, &dictionaries))
}

fn define_entry<'c>(
    runtime: &mut Runtime<'c>,
    b: Builder<'c>,
    name: &str,
    kernel: &str,
    parameters: &[Type<'c>],
) {
    let body = define(b, name, &[b.pointer()], &[]).body().add_block(&[b.pointer(); 2], b.location);
    let (b, [thread, packed]) =
        (Builder::at_end(body, b.location), [0, 1].map(|index| body.arguments()[index]));
    let (mut arguments, mut offset) = (vec![thread], 0);
    for &ty in parameters {
        let address = b.offset(packed, b.int(8), b.i64(offset as i64));
        arguments.push(llvm::LoadOp::build(b, ty, address).set_alignment(1).result());
        offset += room_for(ty);
    }
    b.do_while([], |b, []| {
        func::CallOp::build(b, &[], kernel, &arguments);
        let next = arith::addi(b, runtime.get(b, register!(thread_id)), b.i64(1));
        let more = arith::cmpi(b, CmpIPredicate::Ult, next, runtime.get(b, register!(row_end)));
        b.if_then(more, |b| runtime.set(b, register!(thread_id), next));
        (more, [])
    });
    func::ReturnOp::build(b, &[]);
}

/// Gives a function attributes of LLVM's own.
fn pass_through<'c>(function: Op<'c>, attributes: &[Attr<'c>]) {
    function.set_attribute("passthrough", Attr::array(function.cx(), attributes));
}
