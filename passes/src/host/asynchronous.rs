//! The `async` dialect, with each task run where it is written.
//!
//! A task depends only on values that were made before it, so that is one of the orders that it allows. Afterwards an
//! async value is its payload, and every token is an i64.

use kopt_dialects::Function;
use kopt_dialects::ir::{Builder, Op, Type, TypeKind};

pub fn run_in_order(function: Function) {
    let (parameters, results) = function.signature();
    let [parameters, results] =
        [parameters, results].map(|types| Vec::from_iter(types.into_iter().map(plain)));
    function.set_signature(&parameters, &results);
    let ops = function.descendants();
    for value in ops.iter().chain([&*function]).flat_map(|op| op.definitions()) {
        value.set_type(plain(value.ty()));
    }
    // Backwards, so that an op's regions are done before it is erased.
    ops.into_iter().rev().for_each(lower);
}

fn plain(ty: Type) -> Type {
    if ty.is_memref() || ty.kind() != TypeKind::Other {
        return ty;
    }
    match &*ty.to_string() {
        "!async.token" | "!async.group" | "!gpu.async.token" => ty.cx().int(64),
        _ => ty.async_payload().map_or(ty, plain),
    }
}

fn lower(op: Op) {
    let b = Builder::before(op);
    let results = match op.name() {
        "async.execute" => {
            let (body, mut ops) = (op.region(0).entry().expect("a task has a body"), op.children());
            // Its last operands are the values that it awaits.
            let awaited = op.operands().skip(op.operand_count() - body.arguments().len());
            body.arguments()
                .into_iter()
                .zip(awaited)
                .for_each(|(argument, value)| argument.replace_uses(value));
            let end = ops.pop().expect("the body has a terminator");
            ops.into_iter().for_each(|op| b.take(op));
            [b.i64(0)].into_iter().chain(end.operands()).collect()
        }
        "async.await" => op.results().map(|_| op.operand(0)).collect(),
        "async.await_all" => Vec::new(),
        "async.create_group" => vec![b.i64(0)],
        "async.add_to_group" if !op.result().is_used() => return op.erase(),
        _ => return,
    };
    op.replace(&results);
}
