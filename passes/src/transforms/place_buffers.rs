//! The buffers that bufferization and linalg's promotion leave in a kernel, in the memory that a device has.
//!
//! ```text
//! memref.alloc() : memref<8xf32, #gpu.address_space<workgroup>>    →    kernel.shared_array : memref<8xf32>
//! memref.alloc() : memref<8xf32>                                   →    memref.alloca() : memref<8xf32>
//! ```
//!
//! Each is then one array however often its op runs, which is right if no earlier instance is live when the op runs, and
//! none outlives the function. Nothing is left to free, and an `alloca_scope` is just its body. Any other buffer stays
//! for [the heap](super::heap), as does one that is large, or is used in a way that local memory does not allow.

use std::cell::LazyCell;

use indexmap::IndexSet;
use kopt_analysis::accesses::is_local_array;
use kopt_analysis::arrays::Arrays;
use kopt_analysis::calls::Calls;
use kopt_analysis::lifetimes::{Lifetimes, loses_address};
use kopt_dialects::ir::{Attr, Builder, Layout, Op, Use, Value};
use kopt_dialects::ops::{func, kernel, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, check_array_type};
use kopt_program::Program;
use kopt_program::space::Space;
use rustc_hash::FxHashSet;

pub static PASS: Pass = Pass {
    name: "kernel-place-buffers",
    summary: "Turn allocations that need no heap into shared and local arrays, and inline alloca scopes",
    options: &[],
    run: |run| place_all(&Program::of(run.root)?),
};

/// What a function's local arrays may grow to. A GPU reserves that much for every thread that it can hold at once.
const MAX_PLACED_BYTES: u64 = 64 << 10;

fn place_all<'c>(program: &Program<'c>) -> Result<'c> {
    let mut buffers = Vec::new();
    for function in program.functions() {
        function.all().into_iter().for_each(inline_scope);
        for (op, _) in static_buffers(function).filter(|(op, _)| is_shared(*op)) {
            make_shared(op)?;
        }
        buffers.push((
            function,
            Vec::from_iter(static_buffers(function).filter(|(op, _)| !is_local_array(*op))),
        ));
    }
    let uses = LazyCell::new(|| Uses::of(program));
    let mut locals = Vec::new();
    for (function, buffers) in buffers.into_iter().filter(|(_, buffers)| !buffers.is_empty()) {
        let lifetimes = Lifetimes::of(function);
        let declared = function.descendants().into_iter().filter(|op| is_local_array(*op)).filter_map(bytes);
        let mut room = declared.fold(MAX_PLACED_BYTES, u64::saturating_sub);
        for (op, bytes) in buffers {
            let views = lifetimes.views([op.result()]);
            if bytes <= room && uses.allow_local(function, &lifetimes, op, &views) {
                room -= bytes;
                locals.push((function, op, views));
            }
        }
    }
    locals.iter().for_each(|(_, _, views)| erase_deallocs(views));
    locals.into_iter().for_each(|(function, op, _)| make_local(function, op));
    Ok(())
}

/// The allocations of a static size, with their bytes.
fn static_buffers(function: Function<'_>) -> impl Iterator<Item = (Op<'_>, u64)> {
    let allocates = |op: &Op| op.is::<memref::AllocOp>() || op.is::<memref::AllocaOp>();
    function.descendants().into_iter().filter(allocates).filter_map(|op| Some((op, bytes(op)?)))
}

fn bytes(op: Op) -> Option<u64> {
    check_array_type(op.result().ty()).ok().filter(|ty| ty.layout == Layout::Identity)?.size_in_memory()
}

fn is_shared(op: Op) -> bool {
    op.result().ty().as_memref().and_then(|ty| Space::of(&ty)) == Some(Space::Shared)
}

/// What the program's functions do with the arrays that they are given.
struct Uses<'a, 'c> {
    program: &'a Program<'c>,
    arrays: Arrays<'c>,
    calls: Calls<'c>,
    recursive: IndexSet<Function<'c>>,
}

impl<'a, 'c> Uses<'a, 'c> {
    fn of(program: &'a Program<'c>) -> Self {
        let calls = Calls::new(program);
        Self { program, arrays: Arrays::new(program), recursive: calls.recursive(), calls }
    }

    fn allow_local(
        &self,
        function: Function<'c>,
        lifetimes: &Lifetimes<'c>,
        op: Op<'c>,
        views: &IndexSet<Value<'c>>,
    ) -> bool {
        let lasts_for_the_thread = function.is_kernel() && function.entry() == Some(op.block());
        let needs_heap = |operand: Use<'c>| {
            operand.owner().is::<func::ReturnOp>()
                || self.arrays.effects_of(operand).atomics
                || !lasts_for_the_thread && self.may_lose_address(operand)
        };
        // A GPU's stack has room for little recursion.
        !self.recursive.contains(&function)
            && !views.iter().flat_map(|view| view.uses()).any(needs_heap)
            && !views.iter().any(|view| lifetimes.is_live(&lifetimes.lifetime(*view), op))
    }

    fn may_lose_address(&self, operand: Use<'c>) -> bool {
        let call = operand.owner().cast::<func::CallOp>();
        let Some(callee) = call.and_then(|call| self.program.lookup::<Function>(call.callee())) else {
            return loses_address(operand);
        };
        self.arrays.effects_of(operand).escapes
            && self.calls.reachable_ops(callee).into_iter().flat_map(Op::operand_uses).any(loses_address)
    }
}

fn make_shared(op: Op) -> Result {
    let views = views_of(op)?;
    if views.iter().flat_map(|view| view.uses()).any(|operand| operand.owner().is::<func::ReturnOp>()) {
        return Err(op.error(
            "a device function cannot return a shared array that it allocates; have its caller pass one",
        ));
    }
    erase_deallocs(&views);
    let (b, ty) = (Builder::before(op), op.result().ty().as_memref().expect("it is an array"));
    let shape = ty.static_shape().expect("it has a size");
    let array = kernel::SharedArrayOp::build(b, ty.element.memref(&shape, Attr::i64(*b, 0)));
    if !alignment(op).map_or(array, |bytes| array.set_alignment(bytes)).verify() {
        return Err(op.error("this buffer cannot be a shared array"));
    }
    op.replace(&[memref::memory_space_cast(b, op.result().ty(), array.result())]);
    Ok(())
}

/// An array that goes on to other blocks is declared where it runs once.
fn make_local<'c>(function: Function<'c>, op: Op<'c>) {
    let b = match views_of(op) {
        Ok(_) => Builder::before(op),
        Err(_) => Builder::at_start(function.entry().expect("it has a body"), op.location()),
    };
    let array = memref::AllocaOp::build(b, op.result().ty(), &[], &[]);
    op.replace(&[alignment(op).map_or(array, |bytes| array.set_alignment(bytes.into())).result()]);
}

fn alignment(op: Op) -> Option<i32> {
    op.attribute("alignment").and_then(Attr::as_i32)
}

fn erase_deallocs<'a, 'c: 'a>(views: impl IntoIterator<Item = &'a Value<'c>>) {
    let users = Vec::from_iter(views.into_iter().flat_map(|view| view.uses()).map(|operand| operand.owner()));
    users.into_iter().filter(|user| user.is::<memref::DeallocOp>()).for_each(Op::erase);
}

pub(crate) fn inline_scope(scope: memref::AllocaScopeOp) {
    let (b, mut body) = (Builder::before(*scope), scope.children());
    let end = body.pop().expect("the body has a terminator");
    body.into_iter().for_each(|op| b.take(op));
    scope.replace(&Vec::from_iter(end.operands()));
}

/// The array that `op` allocates, and all that may be a view of it.
///
/// It is one array however often the op runs, which would show if a loop kept an earlier iteration's. That is an error.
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
                        "this array is passed on to another block, where it could outlive its iteration of a loop; \
                         allocate it in the entry block, or use kernel.local_array for one array in all iterations",
                    ));
                }
                views.extend(seen.insert(view).then_some(view));
            }
        }
    }
    Ok(views)
}
