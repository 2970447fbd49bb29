//! Copies device functions into the kernels that call them, so that the other passes see one body.
//!
//! It expects arrays to have been hoisted, since a copy of a shared array's op would be a second array.

use indexmap::IndexSet;
use kopt_analysis::calls::Calls;
use kopt_dialects::ir::{Builder, Mapping, Op};
use kopt_dialects::ops::{func, kernel};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::edit::{mapped, statements, terminator};

use super::{Kernel, kernels, remark};

/// The most ops that inlining adds to a kernel.
const BUDGET: usize = 20_000;

pub static PASS: Pass = Pass {
    name: "kernel-inline",
    summary: "Inline device functions into each kernel that has launch facts",
    options: &[],
    run: |run| inline_all(&Program::of(run.root)?),
};

fn inline_all<'c>(program: &Program<'c>) -> Result<'c> {
    let recursive = Calls::new(program).recursive();
    kernels(program).iter().for_each(|kernel| inline(program, &recursive, kernel));

    let (calls, functions) = (Calls::new(program), program.functions());
    let roots = functions.iter().filter(|function| function.is_kernel() || function.is_export());
    let live = IndexSet::<_>::from_iter(roots.flat_map(|root| calls.reachable(*root)));
    functions.into_iter().filter(|function| !live.contains(function)).for_each(|function| function.erase());
    Ok(())
}

fn inline<'c>(program: &Program<'c>, recursive: &IndexSet<Function<'c>>, kernel: &Kernel<'c>) {
    let (mut pending, mut budget) = (kernel.all::<func::CallOp>(), BUDGET);
    // Calls within calls can be too many to name, and come last in `pending`.
    let mut written = pending.len();
    while let Some(call) = pending.pop() {
        let is_written = pending.len() < written;
        written = written.min(pending.len());
        let Some((callee, block)) =
            program.lookup::<Function>(call.callee()).and_then(|callee| Some((callee, callee.entry()?)))
        else {
            continue;
        };
        let ops = callee.descendants();
        let refusal = match () {
            () if callee.attribute("no_inline").is_some() || call.no_inline() => {
                Some("it is marked no_inline")
            }
            () if callee.region(0).blocks().count() > 1 => Some("its control flow is not structured"),
            () if callee.returns().is_empty() => Some("it never returns"),
            () if ops.iter().any(|op| op.is::<kernel::SharedArrayOp>()) => {
                Some("its shared arrays have not been hoisted")
            }
            () if recursive.contains(&callee) => Some("it is recursive"),
            () => (ops.len() > budget).then_some("the kernel has grown too long"),
        };
        if let Some(why) = refusal {
            remark(*call, format!("'{}' is not inlined: {why}", callee.symbol()));
            continue;
        }
        if is_written {
            remark(*call, format!("inlined '{}'", callee.symbol()));
        }
        budget -= ops.len();
        let mut mapping = Mapping::from_iter(block.arguments().into_iter().zip(call.operands()));
        for op in statements(block) {
            let copy = Builder::before(*call).clone_op(op, &mut mapping);
            let copies = Vec::from_iter(copy.descendants().into_iter().chain([copy]));
            copies.iter().for_each(|op| op.set_location(op.location().called_from(call.location())));
            pending.extend(copies.into_iter().filter_map(Op::cast::<func::CallOp>));
        }
        call.replace(&Vec::from_iter(terminator(block).operands().map(|value| mapped(&mapping, value))));
    }
}
