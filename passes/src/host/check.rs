//! What host code cannot have, in a host programmer's terms.

use kopt_dialects::ir::{Op, Type};
use kopt_dialects::ops::{func, kernel, llvm, memref};
use kopt_dialects::{Function, Result, check_parameter_type};
use kopt_program::Program;

use super::called_import;

const DIALECTS: &[&str] =
    &["arith", "cf", "complex", "func", "index", "kernel", "math", "memref", "scf", "ub", "vector"];

const NO_ADDRESS: &str =
    "an array of host code has no one address, since it has a copy on the device too; pass a memref";

pub fn no_tensors(root: Op) -> Result {
    let mut values = root.descendants().into_iter().flat_map(Op::definitions);
    values.find(|value| value.ty().is_abstract()).map_or(Ok(()), |value| {
        let message =
            format!("host code cannot hold {}; bufferize it first, with --one-shot-bufferize", value.ty());
        Err(value.location().error(message))
    })
}

pub fn signature(function: Function) -> Result {
    let (parameters, results) = function.signature();
    let refuse =
        |why| function.error(format!("'{}' cannot be called from outside: {why}", function.symbol()));
    parameters.into_iter().chain(results).try_for_each(passable).map_err(refuse)
}

/// Why a value of this type cannot go to a kernel or a caller, if it cannot.
pub fn passable(ty: Type) -> std::result::Result<(), String> {
    if ty.is_pointer() { Err(NO_ADDRESS.into()) } else { check_parameter_type(ty) }
}

/// For an op that is left once the requests have been made.
pub fn op<'c>(program: &Program<'c>, op: Op<'c>) -> Result<'c> {
    use llvm::Any::{Constant, ExtractValue, InsertValue, Poison, Undef, Zero};
    if let Some(import) = called_import(program, op) {
        return Err(op.error(format!(
            "'{}' has no body; of the functions from outside, host code can call only the runner's print functions and rtclock",
            import.symbol()
        )));
    }
    if op.is::<kernel::ArrayAtOp>() {
        return Err(op.error(NO_ADDRESS));
    }
    let builds_struct = matches!(
        llvm::Any::of(op),
        Some(Constant(_) | ExtractValue(_) | InsertValue(_) | Poison(_) | Undef(_) | Zero(_))
    );
    let is_excluded =
        op.is::<memref::ReallocOp>() || op.is::<func::ConstantOp>() || op.is::<func::CallIndirectOp>();
    if is_excluded || !builds_struct && !DIALECTS.contains(&op.dialect()) {
        return Err(op.error(format!("kopt cannot run '{}' in host code", op.name())));
    }
    Ok(())
}
