//! Turns branches into `scf.if` and `scf.while`, in kernels and in what they call.
//!
//! ```text
//! if i >= n: return; work    →    if i < n: work
//! ```
//!
//! Upstream's `lift-cf-to-scf` does the work. It makes an early return a flag that skips the rest, so a thread that
//! used to end now stays in step with its warp until it does. That is harmless unless other threads wait meanwhile,
//! so a program in which they may is left as it is.

use kopt_analysis::accesses::is_foreign;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::{cf, func, kernel, scf};
use kopt_dialects::pass::{Pass, Run};
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::edit::{body, branch, splice};

use super::{Kernel, divergent_wait, kernels, remark};

/// A longer switch is better as a jump table.
const MAX_CASES: usize = 16;
/// Each branch may nest what follows it one level deeper, and passes take time and stack for each level.
const MAX_BRANCHES: usize = 1000;

pub static PASS: Pass = Pass {
    name: "kernel-structure",
    summary: "Lift branches to structured control flow, for the optimiser",
    options: &[],
    run: structure,
};

fn structure<'c>(run: &Run<'c>) -> Result<'c> {
    let mut program = Program::of(run.root)?;
    program.op.erase_unreachable_blocks();
    let ops = program.op.descendants();
    if ops.iter().any(|op| op.successors().next().is_some()) {
        match obstacle(&program, &ops) {
            Some((op, why)) => remark(op, format!("not optimised: {why}")),
            None => lift(run, &mut program)?,
        }
    }
    program.op.descendants().into_iter().rev().for_each(lower_region_op);
    Ok(())
}

/// Why the branches among a program's `ops` must stay, and where to say so.
fn obstacle<'c>(program: &Program<'c>, ops: &[Op<'c>]) -> Option<(Op<'c>, String)> {
    if let Some(wait) = divergent_wait(program, program.op) {
        return Some((wait, "some threads may return instead of coming here".into()));
    }
    // Upstream makes the flag of a switch an `index`.
    let is_wide = |op: Op| op.cast::<cf::SwitchOp>().is_some_and(|op| op.flag().ty().bits() > Some(64));
    let is_liftable =
        |op: Op| op.dialect() == "cf" && op.parent().is_some_and(Op::is::<Function>) && !is_wide(op);
    let is_stuck = |op: &Op| is_foreign(*op) || op.successors().next().is_some() && !is_liftable(*op);
    if let Some(op) = ops.iter().copied().find(is_stuck) {
        return Some((op, format!("branches cannot be made structured around '{}'", op.name())));
    }
    let excess = ops.iter().filter(|op| op.successors().count() > 1).nth(MAX_BRANCHES)?;
    Some((*excess, format!("the kernel has more than {MAX_BRANCHES} branches")))
}

/// Says which op with regions has kept the other passes from a kernel. It may have come in with an inlined call.
pub fn remark_unstructured(kernel: &Kernel) {
    // `obstacle` has given the reason for any branch that is left.
    let has_branches = || kernel.descendants().into_iter().any(|op| op.successors().next().is_some());
    let Some(op) = kernel.unstructured().filter(|_| !has_branches()) else { return };
    let why = match op.is::<scf::IndexSwitchOp>() {
        true => format!("this switch has more than {MAX_CASES} cases"),
        false => format!("the optimiser cannot follow the control flow of '{}'", op.name()),
    };
    remark(op, format!("not optimised: {why}"));
}

/// Upstream lifts only a `func.func`, so each kernel's body spends that time in one.
fn lift<'c>(run: &Run<'c>, program: &mut Program<'c>) -> Result<'c> {
    let mut loans = Vec::new();
    for kernel in kernels(program) {
        if kernel.op.body().blocks().count() > 1 {
            remark(*kernel, "turned branches into loops and conditions");
        }
        let ty = kernel.op.function_type();
        let borrower =
            program.define(kernel.location(), "lifted", |b, name| func::FuncOp::build(b, name, ty));
        move_body(*kernel, *borrower, |b| *func::ReturnOp::build(b, &[]));
        // The kernel must stay valid meanwhile.
        let stub = kernel.op.body().add_block(&ty.as_function().unwrap_or_default().0, kernel.location());
        kernel::ReturnOp::build(Builder::at_end(stub, kernel.location()));
        loans.push((*kernel, *borrower));
    }
    run.nested("lift-cf-to-scf")?;
    for (kernel, borrower) in loans {
        move_body(borrower, kernel, |b| *kernel::ReturnOp::build(b));
        borrower.erase();
    }
    Ok(())
}

fn move_body<'c>(from: Op<'c>, to: Op<'c>, new_return: fn(Builder<'c>) -> Op<'c>) {
    for op in from.cast::<Function>().map(Function::returns).unwrap_or_default() {
        new_return(Builder::before(op));
        op.erase();
    }
    to.region(0).take_body(from.region(0));
}

/// Leaves `scf.if` in place of a switch, and nothing in place of a plain region.
fn lower_region_op(op: Op) {
    let b = Builder::before(op);
    match scf::Any::of(op) {
        Some(scf::Any::IndexSwitch(switch)) if switch.cases().len() <= MAX_CASES => {
            op.replace(&cases(b, switch, &switch.cases()))
        }
        Some(scf::Any::ExecuteRegion(inner)) if inner.region().blocks().count() == 1 => {
            op.replace(&splice(b, body(inner.region())))
        }
        _ => {}
    }
}

/// Tests the last `rest` of the cases in turn. The default is region 0.
fn cases<'c>(b: Builder<'c>, switch: scf::IndexSwitchOp<'c>, rest: &[i64]) -> Vec<Value<'c>> {
    let [case, later @ ..] = rest else { return splice(b, body(switch.default_region())) };
    let region = switch.region(switch.regions().count() - rest.len());
    let arm = |b, taken| if taken { splice(b, body(region)) } else { cases(b, switch, later) };
    branch(b, b.compare(switch.arg(), CmpIPredicate::Eq, *case), arm).results().collect()
}
