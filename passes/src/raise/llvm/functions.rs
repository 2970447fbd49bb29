//! An `llvm.func` as a `kernel.func` or a `func.func`, and its branches as `cf`'s.

use indexmap::IndexSet;
use kopt_analysis::calls::Calls;
use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::{func, kernel, llvm, ub};
use kopt_dialects::{Function, Result, check_parameter_type};
use kopt_program::edit::zeroed;
use kopt_program::{Program, symbol};

use super::is_libdevice;
use crate::marks;

/// The functions that were `llvm.func`s.
pub struct Defined<'c> {
    pub functions: IndexSet<Function<'c>>,
    /// The names of those whose address is taken, declarations included.
    pub addressed: IndexSet<&'c str>,
}

/// Converts the definitions, and erases the declarations and what only a linker reads. Calls still name the old symbols.
pub fn raise_all<'c>(module: Op<'c>) -> Result<'c, Defined<'c>> {
    [
        "dlti.dl_spec",
        "llvm.data_layout",
        "llvm.target_triple",
        "llvm.ident",
        "llvm.commandline",
        "llvm.module_asm",
    ]
    .into_iter()
    .for_each(|name| module.remove_attribute(name));
    let names = IndexSet::<_>::from_iter(module.all().into_iter().map(llvm::LLVMFuncOp::sym_name));
    let taken = module.all().into_iter().map(llvm::AddressOfOp::global_name);
    let mut defined = Defined {
        functions: IndexSet::new(),
        addressed: taken.filter(|name| names.contains(name)).collect(),
    };
    for op in module.children().into_iter().filter(|op| op.dialect() == "llvm") {
        match op.cast::<llvm::LLVMFuncOp>() {
            // A copy of one of libdevice's functions is that function.
            Some(old) if old.body().entry().is_some() && !is_libdevice(old.sym_name()) => {
                defined.functions.insert(define(old)?);
            }
            None if op.is::<llvm::GlobalOp>()
                && !symbol(op).is_some_and(|name| name.starts_with("llvm.")) =>
            {
                continue;
            }
            None if op.is::<llvm::AliasOp>() => return Err(op.error("an alias cannot be raised")),
            _ => {}
        }
        op.erase();
    }
    Ok(defined)
}

fn define(old: llvm::LLVMFuncOp) -> Result<Function> {
    let (b, name) = (Builder::before(*old), old.sym_name());
    let parameters = Value::types(&old.body().entry().expect("it is a definition").arguments());
    let ty = b.function(&parameters, old.function_type().llvm_result().as_slice());
    let convention = old.attribute("CConv").map(|convention| convention.to_string()).unwrap_or_default();
    let new = if old.attribute("nvvm.kernel").is_some() || convention.contains("ptx_kernel") {
        let refuse = |reason| old.error(format!("the parameters of '{name}' cannot be raised: {reason}"));
        parameters.into_iter().try_for_each(check_parameter_type).map_err(refuse)?;
        let new = kernel::FuncOp::build(b, name, ty);
        let threads = bound(*old, "nvvm.reqntid").or(bound(*old, "nvvm.maxntid"));
        threads.filter(|threads| (1..=1024).contains(threads)).map(|threads| new.set_max_threads(threads));
        bound(*old, "nvvm.maxnreg")
            .filter(|most| (1..=255).contains(most))
            .map(|most| new.set_max_registers(most));
        *new
    } else {
        *func::FuncOp::build(b, name, ty).set_sym_visibility("private")
    };
    new.region(0).take_body(old.body());
    old.arg_attrs().into_iter().for_each(|dictionaries| new.set_attribute("arg_attrs", dictionaries));
    Ok(new.cast().expect("it has just been made one"))
}

/// The product of a launch bound's numbers, which the importer leaves as text.
fn bound(function: Op, name: &str) -> Option<i32> {
    let numbers = match function.attribute(name) {
        Some(numbers) => numbers.as_i32s().or(numbers.as_i32().map(|number| vec![number]))?,
        None => {
            marks::passed_value(function, name)?.split(',').map(|n| n.parse().ok()).collect::<Option<_>>()?
        }
    };
    numbers.into_iter().try_fold(1, i32::checked_mul)
}

/// Erases the raised functions that no kernel or export calls, so that nothing in them is refused.
pub fn drop_unreachable<'c>(program: &Program<'c>, defined: &Defined<'c>) {
    let (calls, functions) = (Calls::new(program), program.functions());
    let is_root = |function: &&Function<'c>| function.is_kernel() || !defined.functions.contains(*function);
    let live =
        IndexSet::<_>::from_iter(functions.iter().filter(is_root).flat_map(|root| calls.reachable(*root)));
    functions.into_iter().filter(|function| !live.contains(function)).for_each(|function| function.erase());
}

pub fn raise_terminator<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Vec<Value<'c>>> {
    const GROUPS: &str = "operandSegmentSizes";
    match op.name() {
        "llvm.br" => _ = b.respell(op, "cf.br", &[]),
        "llvm.cond_br" => _ = b.respell(op, "cf.cond_br", &[GROUPS]),
        "llvm.switch" => _ = b.respell(op, "cf.switch", &[GROUPS, "case_values", "case_operand_segments"]),
        "llvm.return" => leave(b, op.enclosing()?, &Vec::from_iter(op.operands())),
        // The thread has ended by then, and a function with only one kind of exit can be made structured.
        "llvm.unreachable" if op.block().ops().any(always_fails) => {
            let function = op.enclosing::<Function>()?;
            let results = function.signature().1.into_iter().map(|ty| zeroed(b, ty));
            leave(b, function, &Vec::from_iter(results));
        }
        "llvm.unreachable" => _ = ub::UnreachableOp::build(b),
        _ => return None,
    }
    Some(Vec::new())
}

fn always_fails(op: Op) -> bool {
    op.cast::<kernel::AssertOp>().is_some_and(|op| op.condition().as_constant() == Some(0))
}

fn leave<'c>(b: Builder<'c>, function: Function<'c>, results: &[Value<'c>]) {
    match function.is_kernel() {
        true => _ = kernel::ReturnOp::build(b),
        false => _ = func::ReturnOp::build(b, results),
    }
}

/// An entry of the dictionary that a function or a call has for one of its arguments.
pub fn argument_attribute<'c>(op: Op<'c>, position: usize, name: &str) -> Option<Attr<'c>> {
    op.attribute("arg_attrs")?.as_array()?.get(position)?.entry(name)
}
