//! The `llvm` and `nvvm` dialects as `kernel`, `arith`, `cf` and memrefs, so that the optimiser, the checks and the
//! simulator serve frontends that emit LLVM IR.
//!
//! ```text
//! %t = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"()       %t = kernel.thread_id x
//! %p = llvm.getelementptr %x[%t] : f32                        →    %v = memref.load %x[%t]
//! %v = llvm.load %p
//! ```
//!
//! It expects any program, and takes it to be whole: a function that is no kernel becomes private. Every `llvm.func` and
//! `llvm.mlir.global` goes. Any other op that has no equal stays, and works as before.
//!
//! The ops are raised one by one first. Then [`pointers`] finds which allocation each pointer is into, [`elements`] chooses
//! an array type for each allocation, and [`arrays`] turns the pointers into indices.

mod addresses;
mod aggregates;
mod arithmetic;
mod arrays;
mod calls;
mod copies;
mod elements;
mod freeze;
mod functions;
mod gpu;
mod intrinsics;
mod memory;
mod output;
mod parameters;
mod pointers;
mod ptx;
mod variables;

use kopt_analysis::accesses::is_pure;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::{func, kernel, llvm};
use kopt_dialects::pass::{Pass, Run};
use kopt_dialects::{Function, Result, Severity};
use kopt_program::intrinsics::intrinsic_name;
use kopt_program::mangle::source_name;
use kopt_program::{Program, libdevice};
use rustc_hash::FxHashMap;

pub use self::memory::{PointerAccess, scope_of};
pub use self::output::VPRINTF;
pub use self::variables::{ADDRESSES, Address};
use crate::marks;

pub static PASS: Pass = Pass {
    name: "kernel-raise-llvm",
    summary: "Turn llvm and nvvm ops into kernel, arith and cf ops, and pointers into arrays",
    options: &[
        ("parameters", "make arrays of a kernel's pointer parameters too, which changes its ABI"),
        ("check", "keep what each access promises of its alignment, for the checker"),
    ],
    run: raise,
};

fn raise<'c>(run: &Run<'c>) -> Result<'c> {
    let whole = Program::of(run.root)?.op;
    if let Some(marked) = whole.children().into_iter().find(|op| marks::is_marked(*op)) {
        let why =
            "the module is not raised, as its assertions, grid_sync or shared arrays are already lowered";
        marked.error(why).emit(Severity::Remark);
        return Ok(());
    }
    whole.erase_unreachable_blocks();
    drop_debug_scopes(whole);
    let defined = functions::raise_all(whole)?;
    let mut program = Program::of(run.root)?;
    for function in program.functions() {
        let frozen = freeze::frozen_values(*function);
        for op in function.descendants() {
            if let Some(results) = raise_op(&mut program, &defined, op)? {
                if op.results().any(|result| frozen.contains(&result)) {
                    results.iter().filter_map(|result| result.defining_op()).for_each(Op::drop_poison_flags);
                }
                op.replace(&results);
            }
        }
    }
    functions::drop_unreachable(&program, &defined);

    let program = Program::of(run.root)?;
    for function in program.functions() {
        parameters::unpack_copies(function);
        sweep(function);
    }
    let mode = arrays::Mode { parameters: run.flag("parameters")?, check: run.flag("check")? };
    arrays::recover(&program, &defined.addressed, mode)?;
    Program::of(run.root)?.functions().into_iter().for_each(sweep);
    Ok(())
}

/// Raised code moves between functions, so it keeps only its places in the source, as any frontend's does.
fn drop_debug_scopes(module: Op) {
    let mut plain = FxHashMap::default();
    for op in module.children().into_iter().filter(|op| op.dialect() == "llvm") {
        for op in [op].into_iter().chain(op.descendants()) {
            op.set_location(*plain.entry(op.location()).or_insert_with_key(|old| old.without_scopes()));
        }
    }
}

/// What takes the place of the op's results, if it can be raised without knowing where pointers point.
fn raise_op<'c>(
    program: &mut Program<'c>,
    defined: &functions::Defined<'c>,
    op: Op<'c>,
) -> Result<'c, Option<Vec<Value<'c>>>> {
    if !matches!(op.dialect(), "llvm" | "nvvm") {
        return Ok(None);
    }
    let b = Builder::before(op);
    if let Some(name) = intrinsic_name(op) {
        return Ok(match name.strip_prefix("llvm.nvvm.") {
            Some(name) => gpu::raise(b, op, name),
            None => intrinsics::raise(b, op, &name),
        });
    }
    Ok(match llvm::Any::of(op) {
        Some(llvm::Any::Call(call)) => Some(calls::raise(program, defined, call)?),
        Some(llvm::Any::AddressOf(op)) => calls::address(b, &defined.addressed, op).map(|value| vec![value]),
        Some(llvm::Any::InlineAsm(op)) => ptx::raise(b, op),
        Some(llvm::Any::Fence(_)) => Some(kernel::FenceOp::build(b, scope_of(op)).results().collect()),
        _ => functions::raise_terminator(b, op)
            .or_else(|| aggregates::raise(b, op))
            .or_else(|| arithmetic::raise(b, op).map(|value| vec![value])),
    })
}

/// The op that best shows why some are not raised, if any is not, and what to call it.
pub fn first_leftover<'c>(ops: &[Op<'c>]) -> Option<(Op<'c>, String)> {
    let is_leftover = |op: &&Op| {
        let has_pointer =
            op.operands().any(|it| it.ty().is_pointer() && it.defined_by::<kernel::AddressOfOp>().is_none());
        matches!(op.dialect(), "llvm" | "nvvm") && !is_pure(**op)
            || has_pointer
            || op.cast::<func::CallOp>().is_some_and(|call| call.callee() == VPRINTF)
    };
    ops.iter().filter(is_leftover).min_by_key(|op| is_plumbing(**op)).map(|op| (*op, describe(*op)))
}

/// Whether an op is likely to be left only for the sake of another.
fn is_plumbing(op: Op) -> bool {
    op.is_memory_effect_free() && !op.is::<llvm::InlineAsmOp>()
}

fn describe(op: Op) -> String {
    match (PointerAccess::of(op), intrinsic_name(op)) {
        (Some(access), _) if access.is_volatile => "this volatile access".into(),
        (Some(_), _) => "this access, whose array or type cannot be followed,".into(),
        (_, Some(name)) => format!("'{name}'"),
        _ if op.is::<llvm::InlineAsmOp>() => "inline PTX".into(),
        _ => match op.cast::<func::CallOp>() {
            Some(call) => format!("this call of '{}'", source_name(call.callee())),
            None => format!("'{}'", op.name()),
        },
    }
}

/// Erases the unused constants, addresses and aggregates, and the local variables that are only written.
fn sweep(function: Function) {
    function.all().into_iter().for_each(addresses::erase_if_never_read);
    for op in function.descendants().into_iter().rev() {
        let is_ours = matches!(op.dialect(), "llvm" | "arith") || op.is::<kernel::AddressOfOp>();
        let is_idle = op.is::<llvm::AllocaOp>() || is_plumbing(op) && arithmetic::cannot_fault(op);
        if is_ours && is_idle && op.results().next().is_some() && !op.results().any(Value::is_used) {
            op.erase();
        }
    }
}

fn is_libdevice(name: &str) -> bool {
    libdevice::signature(name).is_some()
}
