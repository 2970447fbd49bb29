//! The buffers that bufferization and linalg's promotion leave in a kernel, in the memory that a device has.
//!
//! ```text
//! memref.alloc() : memref<8xf32, #gpu.address_space<workgroup>>    →    kernel.shared_array : memref<8xf32>
//! memref.alloc() : memref<8xf32>                                   →    memref.alloca() : memref<8xf32>
//! ```
//!
//! Each is one array however often its op runs, so it must not outlive its function or its turn of a loop. Nothing is
//! then left to free, and an `alloca_scope` is just its body. A buffer of a dynamic size stays, to be refused.

use kopt_dialects::ir::{Attr, Builder, Layout, Op, Value};
use kopt_dialects::ops::{func, kernel, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, check_array_type};
use rustc_hash::FxHashSet;

use crate::program::Program;
use crate::space::Space;

pub static PASS: Pass = Pass {
    name: "kernel-place-buffers",
    summary: "Turn allocations of a static size into shared and local arrays, and inline alloca scopes",
    options: &[],
    run: |run| Program::of(run.root)?.functions().into_iter().try_for_each(place),
};

fn place(function: Function) -> Result {
    function.all().into_iter().for_each(inline_scope);
    let allocates = |op: &Op| op.is::<memref::AllocOp>() || op.is::<memref::AllocaOp>();
    for op in Vec::from_iter(function.descendants().into_iter().filter(allocates)) {
        let Ok(ty) = check_array_type(op.result().ty()) else { continue };
        let Some(shape) = ty.static_shape().filter(|_| ty.layout == Layout::Identity) else { continue };
        let is_shared = Space::of(&ty) == Some(Space::Shared);
        if op.is::<memref::AllocaOp>() && !is_shared {
            continue;
        }
        let views = views_of(op)?;
        let users = Vec::from_iter(views.iter().flat_map(|view| view.uses()).map(|operand| operand.owner()));
        if users.iter().any(|user| user.is::<func::ReturnOp>()) {
            return Err(op.error(
                "a device function cannot return an array that it allocates; have its caller pass one",
            ));
        }
        users.into_iter().filter(|user| user.is::<memref::DeallocOp>()).for_each(Op::erase);

        let (b, alignment) = (Builder::before(op), op.attribute("alignment").and_then(Attr::as_i32));
        let array = if is_shared {
            let array = kernel::SharedArrayOp::build(b, ty.element.memref(&shape, Attr::i64(*b, 0)));
            if !alignment.map_or(array, |bytes| array.set_alignment(bytes)).verify() {
                return Err(op.error("this buffer cannot be a shared array"));
            }
            memref::memory_space_cast(b, op.result().ty(), array.result())
        } else {
            let array = memref::AllocaOp::build(b, op.result().ty(), &[], &[]);
            alignment.map_or(array, |bytes| array.set_alignment(bytes.into())).result()
        };
        op.replace(&[array]);
    }
    Ok(())
}

pub(crate) fn inline_scope(scope: memref::AllocaScopeOp) {
    let (b, mut body) = (Builder::before(*scope), scope.children());
    let end = body.pop().expect("the body has a terminator");
    body.into_iter().for_each(|op| b.take(op));
    scope.replace(&Vec::from_iter(end.operands()));
}

/// The array that `op` allocates, and all that may be a view of it.
///
/// It is one array however often the op runs, which would show if a loop kept an earlier turn's. That is an error.
pub(super) fn views_of(op: Op) -> Result<Vec<Value>> {
    let runs_once = op.enclosing::<Function>().and_then(Function::entry) == Some(op.block());
    let (mut views, mut seen, mut next) = (vec![op.result()], FxHashSet::default(), 0);
    while let Some(&view) = views.get(next) {
        next += 1;
        for operand in view.uses() {
            let user = operand.owner();
            // The op around a terminator knows where that sends its operands.
            let around = user.parent().filter(|_| user.next().is_none());
            let edges = around.into_iter().chain([user]).flat_map(Op::forwarded_operands);
            let receivers = edges.filter(|(from, _)| *from == operand);
            for view in receivers.map(|(_, to)| to).chain(user.results()).filter(|view| view.ty().is_memref())
            {
                if view.defining_op().is_none() && !runs_once {
                    return Err(op.error(
                        "this array is passed on to another block, where it could outlive its turn of a loop; \
                         allocate it in the entry block, or use kernel.local_array for one array in all turns",
                    ));
                }
                views.extend(seen.insert(view).then_some(view));
            }
        }
    }
    Ok(views)
}
