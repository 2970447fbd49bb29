//! Puts each `memref.alloc` on the device's heap, and frees it once the thread can no longer use it.
//!
//! ```text
//!                                                       %list = an empty list
//! scf.for … iter_args(%previous = %first) {             scf.for … iter_args(%previous = %first) {
//!                                                         collect(%list, all but %previous)
//!   %next = memref.alloc(%n)                      →       %next = allocate(%list, %n)
//!   …                                                     …
//! }                                                     }
//! kernel.return                                         free_all(%list); kernel.return
//! ```
//!
//! A thread keeps its blocks in a [list], newest first, which it passes to device functions. A call owns the blocks that
//! are above the one that was first when it began. It *collects* before it allocates, before it calls a function that
//! may, and when it returns: it frees those of its blocks that no [live](Lifetimes) array points into.
//!
//! That frees nothing that is needed. An array cannot be kept in memory, so it is reached only through SSA values, and a
//! view's base stays in its block. A call's own values are all in view when it collects. Its callers' values point only
//! to older blocks, which it leaves alone, and the blocks that it returns become its caller's by staying in the list.
//! A block whose address [is lost](loses_address) is *pinned* at that op, and no collection frees it. A `memref.dealloc`
//! only unpins and collects, so it cannot free a block twice.
//!
//! Nothing leaks, since the thread frees its whole list before it returns from the kernel or fails an assertion. And
//! whenever a call allocates, it holds only what it may still use.
//!
//! It expects normalised code, and runs after the optimiser, which may change lifetimes.

mod list;

use indexmap::IndexSet;
use kopt_analysis::calls::Calls;
use kopt_analysis::lifetimes::{Lifetimes, loses_address};
use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{builtin, func, kernel, llvm, memref, scf};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_program::attributes::HEAP;
use kopt_program::edit::Number;
use kopt_program::{Program, fault};
use rustc_hash::FxHashSet;

use self::list::Routines;

pub static PASS: Pass = Pass {
    name: "kernel-manage-heap",
    summary: "Put allocations on the device's heap, and free each after its last use",
    options: &[],
    run: |run| manage(&mut Program::of(run.root)?),
};

/// No array has this many bytes, so adding a header cannot overflow.
const TOO_MANY_BYTES: i64 = 1 << 62;

fn manage<'c>(program: &mut Program<'c>) -> Result<'c> {
    let Some(location) = program.op.all::<memref::AllocOp>().first().map(|op| op.location()) else {
        program.op.all::<memref::DeallocOp>().into_iter().for_each(|op| op.erase());
        return Ok(());
    };
    program.op.erase_unreachable_blocks();
    let roles = Roles::of(program)?;
    let plans = program.functions().into_iter().map(|function| Plan::of(program, &roles, function));
    let plans = plans.collect::<Result<Vec<_>>>()?;
    let written = FxHashSet::from_iter(program.op.descendants());
    let mut routines = Routines::define(program, location)?;
    for plan in plans {
        plan.carry_out(program, &roles, &mut routines)?;
    }
    for op in program.op.descendants().into_iter().filter(|op| !written.contains(op)) {
        if op.dialect() == "llvm" || op.operands().chain(op.results()).any(|value| value.ty().is_pointer()) {
            op.set_attribute(HEAP, Attr::unit(op.cx()));
        }
    }
    Ok(())
}

/// What each function has to do with the heap.
struct Roles<'c> {
    /// Those that allocate, or call one that does.
    allocating: IndexSet<Function<'c>>,
    /// The device functions that take the thread's list as a last parameter.
    borrowing: IndexSet<Function<'c>>,
}

impl<'c> Roles<'c> {
    fn of(program: &Program<'c>) -> Result<'c, Self> {
        let (calls, functions) = (Calls::new(program), program.functions());
        let reaching = |test: fn(Op) -> bool| {
            let direct = IndexSet::<_>::from_iter(
                functions.iter().filter(|it| it.descendants().into_iter().any(test)),
            );
            let reaches =
                |function: &Function<'c>| calls.reachable(*function).iter().any(|it| direct.contains(it));
            IndexSet::<_>::from_iter(functions.iter().copied().filter(reaches))
        };
        let allocating = reaching(|op| op.is::<memref::AllocOp>());
        let called =
            IndexSet::<_>::from_iter(allocating.iter().flat_map(|function| calls.reachable(*function)));
        let mut borrowing = reaching(|op| {
            op.is::<memref::AllocOp>()
                || op.is::<memref::DeallocOp>()
                || op.is::<kernel::AssertOp>()
                || op.operand_uses().any(loses_address)
        });
        // An export has no assertion, and takes no array that it could pin.
        borrowing
            .retain(|function| called.contains(function) && !function.is_kernel() && !function.is_export());
        let is_borrowing = |name| program.lookup::<Function>(name).is_some_and(|it| borrowing.contains(&it));
        if let Some(address) =
            program.op.all::<func::ConstantOp>().into_iter().find(|op| is_borrowing(op.value()))
        {
            return Err(address.error(format!(
                "'{}' may run while its thread has arrays on the heap, so it must be called by name",
                address.value()
            )));
        }
        Ok(Self { allocating, borrowing })
    }
}

/// What to add to one function.
struct Plan<'c> {
    function: Function<'c>,
    ops: Vec<Op<'c>>,
    /// Each op before which to collect, with the arrays to keep.
    collections: Vec<(Op<'c>, Vec<Value<'c>>)>,
    /// The arrays that may be on the heap, be they the function's own or a caller's.
    on_heap: IndexSet<Value<'c>>,
}

impl<'c> Plan<'c> {
    fn of(program: &Program<'c>, roles: &Roles<'c>, function: Function<'c>) -> Result<'c, Self> {
        let (ops, lifetimes) = (function.descendants(), Lifetimes::of(function));
        let allocates = |op: &Op<'c>| {
            op.is::<memref::AllocOp>()
                || callee(program, *op).is_some_and(|it| roles.allocating.contains(&it))
        };
        let made = ops.iter().copied().filter(allocates).flat_map(Op::results);
        let own = lifetimes.views(made.filter(|result| result.ty().is_memref()));
        let parameters =
            function.entry().filter(|_| roles.borrowing.contains(&function)).map(|it| it.arguments());
        let lent = parameters.into_iter().flatten().filter(|parameter| parameter.ty().is_memref());
        let on_heap = lifetimes.views(lent.chain(own.iter().copied()));

        let mut points = Vec::from_iter(ops.iter().copied().filter(allocates));
        let frees_own = |op: &&Op<'c>| op.is::<memref::DeallocOp>() && own.contains(&op.operand(0));
        points.extend(ops.iter().filter(frees_own).filter_map(|op| op.next()));
        if let Some(hider) = points.iter().flat_map(|op| op.ancestors()).find(|op| hides_arrays(*op)) {
            return Err(hider
                .error(format!("'{}' cannot both allocate arrays and give one; use scf.for", hider.name())));
        }
        if roles.allocating.contains(&function) && !function.is_kernel() {
            points.extend(function.returns());
        }
        // In the order of the source, so that equal input gives equal output.
        let values = ops.iter().chain([&*function]).flat_map(|op| op.definitions());
        let lives = Vec::from_iter(values.filter(|it| own.contains(it)).map(|it| lifetimes.lifetime(it)));
        let live =
            |op| lives.iter().filter(|life| lifetimes.is_live(life, op)).map(|life| life.value).collect();
        let collections = IndexSet::<_>::from_iter(points).into_iter().map(|op| (op, live(op))).collect();
        Ok(Self { function, ops, collections, on_heap })
    }

    fn carry_out(
        self,
        program: &mut Program<'c>,
        roles: &Roles<'c>,
        routines: &mut Routines<'c>,
    ) -> Result<'c> {
        let Self { function, ops, collections, on_heap } = self;
        let lends =
            |op: &Op<'c>| callee(program, *op).is_some_and(|callee| roles.borrowing.contains(&callee));
        let lending = Vec::from_iter(ops.iter().copied().filter(lends));
        let (allocates, borrows) =
            (roles.allocating.contains(&function), roles.borrowing.contains(&function));
        if !allocates && !borrows && lending.is_empty() {
            ops.into_iter().filter(|op| op.is::<memref::DeallocOp>()).for_each(Op::erase);
            return Ok(());
        }
        let start = Builder::at_start(function.entry().expect("it has ops"), function.location());
        let list = if borrows { add_list_parameter(function) } else { list::empty(start) };
        for call in lending {
            call.set_operands(&Vec::from_iter(call.operands().chain([list])));
            call.remove_attribute("arg_attrs");
        }
        if allocates {
            let floor = list::first(start, list);
            for (op, arrays) in collections {
                let b = Builder::before(op);
                let kept = Vec::from_iter(arrays.into_iter().map(|array| base(b, array)));
                routines.collect(program, b, list, floor, &kept)?;
            }
        }
        for &op in &ops {
            let (b, is_dealloc) = (Builder::before(op), op.is::<memref::DeallocOp>());
            let changes_pin = op.operand_uses().filter(|operand| is_dealloc || loses_address(*operand));
            for array in changes_pin.map(|operand| operand.value()).filter(|array| on_heap.contains(array)) {
                routines.set_pinned(b, list, base(b, array), !is_dealloc);
            }
        }
        for op in ops {
            if let Some(op) = op.cast() {
                allocate(routines, list, op);
            } else if op.is::<memref::DeallocOp>() {
                op.erase();
            }
        }
        for assertion in function.all::<kernel::AssertOp>().into_iter().filter(|_| allocates || borrows) {
            let b = Builder::before(*assertion);
            b.if_then(b.not(assertion.condition()), |b| routines.free_all(b, list));
        }
        for op in function.returns().into_iter().filter(|_| allocates && !borrows) {
            routines.free_all(Builder::before(op), list);
        }
        Ok(())
    }
}

fn callee<'c>(program: &Program<'c>, op: Op<'c>) -> Option<Function<'c>> {
    program.lookup(op.cast::<func::CallOp>()?.callee())
}

/// Whether the op may hold an array in no value while its regions run, as a parallel reduction does.
fn hides_arrays(op: Op) -> bool {
    use scf::Any::{ExecuteRegion, For, If, IndexSwitch, While};
    op.results().any(|result| result.ty().is_memref())
        && !matches!(scf::Any::of(op), Some(For(_) | While(_) | If(_) | IndexSwitch(_) | ExecuteRegion(_)))
}

fn add_list_parameter(function: Function) -> Value {
    let (cx, (mut parameters, results)) = (function.cx(), function.signature());
    if function.attribute("arg_attrs").is_some() {
        function.set_parameter_attributes(
            &[function.parameter_attributes(), vec![Attr::dictionary(cx, &[])]].concat(),
        );
    }
    parameters.push(cx.pointer());
    function.set_signature(&parameters, &results);
    function.entry().expect("it has a body").insert_argument(
        parameters.len() - 1,
        cx.pointer(),
        function.location(),
    )
}

/// The address of an array's base. It is frozen, since a variable that has no array yet may hold poison.
fn base<'c>(b: Builder<'c>, array: Value<'c>) -> Value<'c> {
    let cast = builtin::UnrealizedConversionCastOp::build(b, &[b.pointer()], &[array]);
    llvm::freeze(b, llvm::ptrtoint(b, b.int(64), cast.result()))
}

fn allocate<'c>(routines: &Routines<'c>, list: Value<'c>, op: memref::AllocOp<'c>) {
    let (b, ty) = (Builder::before(*op), op.result().ty().as_memref().expect("it has been checked"));
    let require = |condition, message: &str, values: &[Value<'c>]| {
        kernel::AssertOp::build(b, condition, message, values).set_attribute(fault::CHECK, Attr::unit(*b));
    };
    let shape =
        Vec::from_iter(Number::mixed(ty.shape, op.dynamic_sizes()).into_iter().map(|size| size.value(b)));
    let mut bytes = b.constant(b.index(), ty.element.size_in_memory() as i64);
    let (mut has_no_negative, mut fits) = (b.bool(true), b.bool(true));
    for &size in &shape {
        let product = Vec::from_iter(arith::MulUIExtendedOp::build(b, bytes, size).results());
        has_no_negative = arith::andi(b, has_no_negative, b.compare(size, CmpIPredicate::Sge, 0));
        fits = arith::andi(b, fits, b.compare(product[1], CmpIPredicate::Eq, 0));
        bytes = product[0];
    }
    let refusal = format!("cannot allocate an array of shape [{}]", vec!["{}"; shape.len()].join(", "));
    require(has_no_negative, &format!("{refusal}: a size is negative"), &shape);
    fits = arith::andi(b, fits, b.compare(bytes, CmpIPredicate::Ult, TOO_MANY_BYTES));
    require(fits, &format!("{refusal}: it is too large"), &shape);

    let start = routines.allocate(b, list, b.resize(bytes, b.int(64)), op.alignment().unwrap_or(1));
    let is_given = b.compare(llvm::ptrtoint(b, b.int(64), start), CmpIPredicate::Ne, 0);
    let message =
        "cannot allocate an array of {} bytes: the device's heap, which all running threads share, is full";
    require(is_given, message, &[bytes]);
    let operands = [vec![start, bytes], op.dynamic_sizes()].concat();
    let array = builtin::UnrealizedConversionCastOp::build(b, &[op.result().ty()], &operands);
    op.replace(&[array.result()]);
}
