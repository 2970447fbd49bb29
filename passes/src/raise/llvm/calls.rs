//! An `llvm.call` as a `func.call`.
//!
//! The program is whole, so a function's address can be any number that tells it from the others. A call through a pointer
//! then tests for each function of that type whose address is taken.

use indexmap::IndexSet;
use kopt_dialects::ir::{Builder, Type, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::{func, llvm};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::edit::{branch, zeroed};
use kopt_program::mangle::source_name;

use super::functions::Defined;
use super::{intrinsics, output};

pub fn raise<'c>(
    program: &mut Program<'c>,
    defined: &Defined<'c>,
    call: llvm::CallOp<'c>,
) -> Result<'c, Vec<Value<'c>>> {
    let (b, operands) = (Builder::before(*call), call.callee_operands());
    let results = Vec::from_iter(call.results().map(Value::ty));
    let Some(name) = call.callee() else {
        let signature = (Value::types(&operands[1..]), results.clone());
        let fits =
            |name: &&str| program.lookup::<Function>(name).is_some_and(|it| it.signature() == signature);
        let callees = defined.addressed.iter().copied().filter(fits);
        let callees =
            Vec::from_iter(callees.filter_map(|name| Some((name, number(&defined.addressed, name)?))));
        return Ok(dispatch(
            b,
            llvm::ptrtoint(b, b.int(64), operands[0]),
            &callees,
            &operands[1..],
            &results,
        ));
    };
    if program.lookup::<Function>(name).is_some_and(|callee| callee.entry().is_some()) {
        return Ok(func::CallOp::build(b, &results, name, &operands).results().collect());
    }
    match output::raise(program, call, name).or_else(|| intrinsics::raise_libdevice(b, *call, name)) {
        Some(results) => Ok(results),
        // Such as Rust's panics, where its library is not linked in.
        None if call.next().is_some_and(|next| next.is::<llvm::UnreachableOp>()) => {
            output::fail(b, &format!("the thread has called '{}', which does not return", source_name(name)));
            Ok(results.iter().map(|ty| zeroed(b, *ty)).collect())
        }
        None => Ok(program.call_import(b, name, &operands, &results)?.results().collect()),
    }
}

/// The address of a function. It is even, since C++ marks a pointer to a virtual member by the low bit.
pub fn number(addressed: &IndexSet<&str>, name: &str) -> Option<i64> {
    addressed.get_index_of(name).map(|position| 16 * (position as i64 + 1))
}

pub fn address<'c>(
    b: Builder<'c>,
    addressed: &IndexSet<&str>,
    op: llvm::AddressOfOp<'c>,
) -> Option<Value<'c>> {
    Some(llvm::inttoptr(b, op.result().ty(), b.i64(number(addressed, op.global_name())?)))
}

fn dispatch<'c>(
    b: Builder<'c>,
    address: Value<'c>,
    callees: &[(&str, i64)],
    arguments: &[Value<'c>],
    results: &[Type<'c>],
) -> Vec<Value<'c>> {
    let [(name, number), others @ ..] = callees else {
        output::fail(b, "this call is through a pointer to no function of its type");
        return results.iter().map(|ty| zeroed(b, *ty)).collect();
    };
    let arm = |b, is_it| match is_it {
        true => func::CallOp::build(b, results, name, arguments).results().collect(),
        false => dispatch(b, address, others, arguments, results),
    };
    branch(b, b.compare(address, CmpIPredicate::Eq, *number), arm).results().collect()
}
