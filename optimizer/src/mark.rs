//! Tells libNVVM which arrays overlap no other, and takes the facts off the kernel. It is the last pass.
//!
//! ```text
//! %x: memref<?xf32> {kernel.exclusive}    →    %x: memref<?xf32> {llvm.noalias}
//! ```
//!
//! `noalias` on an array that is only read makes its loads `ld.global.nc`. On one that is written it also lets a value
//! stay in a register across a barrier, so such an array is marked only if nothing in the kernel orders memory.

use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, Root, effect, is_local_array};
use kopt_analysis::integers::Integers;
use kopt_analysis::waits::is_barrier;
use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Op};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::attributes::{LOOP_HINTS, NO_WRAP};
use kopt_program::facts::{Fact, Facts};
use rustc_hash::FxHashSet;

use super::structure::remark_unstructured;
use super::{COLD, INTERIOR, Kernel, SPREAD, is_loop, kernels, remark};

pub static PASS: Pass = Pass {
    name: "kernel-mark-arrays",
    summary: "Mark the arrays that overlap no other as noalias, and remove the launch facts",
    options: &[],
    run: |run| mark_all(&Program::of(run.root)?),
};

fn mark_all<'c>(program: &Program<'c>) -> Result<'c> {
    for kernel in kernels(program) {
        remark_unstructured(&kernel);
        let dictionaries = marks(program, &kernel);
        if !kernel.all::<scf::ForOp>().is_empty() && kernel.unstructured().is_none() {
            let integers = kernel.integers();
            mark_loops(&kernel, &integers);
            limit_unrolling(&kernel, &integers);
        }
        Facts::detach(kernel.op);
        kernel.op.set_arg_attrs(Attr::array(kernel.cx(), &dictionaries));
        kernel
            .descendants()
            .into_iter()
            .for_each(|op| [COLD, INTERIOR, SPREAD].into_iter().for_each(|mark| op.remove_attribute(mark)));
    }
    Ok(())
}

/// NVIDIA's tools unroll each loop of a known length far, or whole, and their time grows faster than the code. So once
/// a kernel's loops have used up a budget, the rest are unrolled only as those of unknown length are.
fn limit_unrolling<'c>(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>) {
    /// In ops, and what one loop takes of it at most.
    const BUDGET: [i64; 2] = [2048, 512];
    // A local array gets into registers only if its loops are gone.
    if kernel.descendants().into_iter().any(is_local_array) {
        return;
    }
    let mut spent = 0;
    for op in kernel.all::<scf::ForOp>().into_iter().filter(|op| op.upper_bound().as_constant().is_some()) {
        let inner = op.descendants();
        if inner.iter().any(|op| is_loop(*op))
            || op.attribute(LOOP_HINTS).is_some()
            || op.attribute(COLD).is_some()
        {
            continue;
        }
        if spent > BUDGET[0] {
            let count = if op.step().as_constant() == Some(1) { 4 } else { 1 };
            op.set_attribute(LOOP_HINTS, Attr::unrolling(op.cx(), count));
        }
        let trips = integers.trips(op).map_or(1, |trips| trips.max);
        spent += trips.saturating_mul(inner.len() as i64).min(BUDGET[1]);
    }
}

/// Spares the loops that the facts keep from wrapping the lowering's own guard against it.
fn mark_loops<'c>(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>) {
    let mut loops = kernel.all::<scf::ForOp>();
    loops.retain(|op| op.step().as_constant() != Some(1) && integers.is_counted(*op));
    loops.into_iter().for_each(|op| op.set_attribute(NO_WRAP, Attr::unit(op.cx())));
}

/// The arrays from which a kernel starts many loads before the first of many barriers, and none after. If it knew them to be
/// read-only, the assembler might save registers by moving each load back to its use.
fn early_arrays<'c>(kernel: &Kernel<'c>, aliases: &AliasAnalysis<'_, 'c>) -> Vec<Root<'c>> {
    const MANY: usize = 8;
    let ops = kernel.descendants();
    let barriers = Vec::from_iter((0..ops.len()).filter(|&at| is_barrier(ops[at])));
    let (early, late) = ops.split_at(if barriers.len() < MANY { 0 } else { barriers[0] });
    let roots = |ops: &[Op<'c>]| {
        Vec::from_iter(ops.iter().filter_map(|op| Some(aliases.root(Access::of(*op)?.array))))
    };
    let (early, late) = (roots(early), FxHashSet::from_iter(roots(late)));
    let all = (0..kernel.facts.parameters.len()).map(Root::Parameter);
    all.filter(|root| !late.contains(root) && early.iter().filter(|own| *own == root).count() >= MANY)
        .collect()
}

fn marks<'c>(program: &Program<'c>, kernel: &Kernel<'c>) -> Vec<Attr<'c>> {
    let (cx, aliases) = (kernel.cx(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let effects =
        Vec::from_iter(kernel.descendants().into_iter().filter(|op| op.dialect() != "cf").map(effect));
    let communicates = effects.iter().any(|effect| matches!(effect, Effect::Synchronizes | Effect::Opaque));
    let strays = effects.iter().any(
        |effect| matches!(effect, Effect::Access(access) if aliases.root(access.array) == Root::Unknown),
    );
    let is_early = early_arrays(kernel, &aliases);
    let mark = |(position, fact): (usize, &Fact)| {
        let root = Root::Parameter(position);
        if matches!(fact, Fact::Array(facts) if !facts.exclusive) {
            remark(
                **kernel,
                format!("argument {position} may overlap another, so its accesses keep their order"),
            );
        }
        let is_alone = !strays
            && !is_early.contains(&root)
            && (aliases.is_read_only(root) || aliases.is_exclusive(root) && !communicates);
        if is_alone && aliases.is_read_only(root) {
            remark(**kernel, format!("marked argument {position} as read-only"));
        }
        Attr::dictionary(cx, is_alone.then(|| ("llvm.noalias", Attr::unit(cx))).as_slice())
    };
    kernel.facts.parameters.iter().enumerate().map(mark).collect()
}
