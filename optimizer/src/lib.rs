//! The optimiser: rewrites of a kernel that depend on [facts](kopt_program::facts) about its launch.
//!
//! Every pass keeps the results of a race-free kernel, for every launch of which the facts hold. Each works on the
//! kernels that carry facts and whose control flow is `scf.if`, `scf.for` and `scf.while`, and leaves the others alone.
//! A pass says in a remark what it has done, and why it has not where a reader would expect it to.

mod atomics;
mod banks;
mod carry_stores;
mod extrema;
mod forward;
mod hoist;
mod inline;
mod invariants;
mod linear_sum;
mod loops;
mod mark;
mod narrow;
mod own_cells;
mod pad;
mod pair;
mod plan;
mod promote;
mod rows;
mod shared;
mod simplify;
mod slice;
mod specialize;
mod structure;
mod unroll;
mod unroll_and_jam;
mod weaken_barriers;
mod widen;

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use kopt_analysis::calls;
use kopt_analysis::integers::{INTERIOR, Integers};
use kopt_analysis::uniformity::divergent_wait;
use kopt_dialects::ir::{Block, Op, View};
use kopt_dialects::ops::{kernel, scf};
use kopt_dialects::pass::{Pass, Run};
use kopt_dialects::{Result, Severity};
use kopt_program::Program;
use kopt_program::edit::body;
use kopt_program::facts::{Facts, WIDEST_ACCESS};
use rustc_hash::FxHashSet;

/// The optimiser's passes, in the order that a kernel first meets them.
pub static PASSES: &[&Pass] = &[
    &PIPELINE,
    &structure::PASS,
    &inline::PASS,
    &specialize::PASS,
    &simplify::PASS,
    &loops::PASS,
    &plan::SPREAD_PASS,
    &promote::PASS,
    &forward::PASS,
    &carry_stores::PASS,
    &extrema::PASS,
    &plan::SPLIT_INTERIOR,
    &unroll_and_jam::PASS,
    &unroll::PASS,
    &own_cells::PASS,
    &hoist::PASS,
    &rows::PASS,
    &plan::COOPERATE,
    &pad::PASS,
    &plan::PASS,
    &plan::JAM,
    &atomics::PASS,
    &widen::PASS,
    &pair::PASS,
    &narrow::PASS,
    &weaken_barriers::PASS,
    &mark::PASS,
];

const SIMPLIFY: &str = "kernel-simplify";
const FORWARD: &str = "kernel-forward-memory";

const STAGES: &[&str] = &[
    // Make any frontend's code look alike.
    "kernel-hoist-arrays",
    "kernel-structure",
    "kernel-inline",
    "kernel-specialize",
    SIMPLIFY,
    "kernel-count-loops",
    SIMPLIFY,
    // What needs only one thread in view.
    "kernel-spread",
    "kernel-promote-accumulators",
    FORWARD,
    "kernel-carry-stores",
    "kernel-narrow-extrema",
    "kernel-split-interior",
    "kernel-unroll-and-jam",
    "kernel-unroll{only=whole}",
    SIMPLIFY,
    "kernel-promote-own-cells",
    FORWARD,
    "kernel-hoist-loads",
    SIMPLIFY,
    "kernel-find-rows",
    // Bring several threads' work side by side, and then join it.
    "kernel-cooperate",
    "kernel-unroll{only=partly}",
    "kernel-pad-shared",
    "kernel-merge",
    SIMPLIFY,
    "kernel-jam",
    SIMPLIFY,
    FORWARD,
    "kernel-combine-atomics",
    "kernel-widen-accesses",
    "kernel-pair-halves",
    SIMPLIFY,
    "kernel-narrow-indices",
    "kernel-weaken-barriers",
    "kernel-mark-arrays",
];

static PIPELINE: Pass = Pass {
    name: "kernel-optimize",
    summary: "Pipeline: optimise each kernel that has launch facts",
    options: &[plan::OPTION, plan::REASSOCIATE],
    run: |run| STAGES.iter().try_for_each(|stage| run_stage(run, stage)),
};

/// A stage gets those of the pipeline's options that its pass declares.
fn run_stage<'c>(run: &Run<'c>, name: &str) -> Result<'c> {
    let _span = tracing::debug_span!("pass", name).entered();
    let declared = PASSES.iter().filter(|pass| pass.name == name).flat_map(|pass| pass.options);
    let given = declared.filter_map(|(option, _)| Some(format!("{option}={}", run.text(option)?)));
    match Vec::from_iter(given).join(" ") {
        given if given.is_empty() => run.nested(name),
        given => run.nested(&format!("{name}{{{given}}}")),
    }
}

/// On a loop that runs only at the edges of a problem, and that is to stay small.
const COLD: &str = "kernel.cold";

/// On a loop around the whole kernel that is to become an axis of the launch.
const SPREAD: &str = "kernel.spread";

/// A kernel with its facts.
struct Kernel<'c> {
    op: kernel::FuncOp<'c>,
    facts: Facts,
    /// The program's variables that several functions name, found once for all its kernels.
    common: Rc<OnceCell<FxHashSet<&'c str>>>,
}

/// Declares a pass that rewrites each structured kernel that has facts.
macro_rules! pass {
    ($name:literal, $summary:literal, $rewrite:expr) => {
        kopt_dialects::pass::Pass {
            name: $name,
            summary: $summary,
            options: &[],
            run: |run| crate::each_structured_kernel(run.root, $rewrite),
        }
    };
}
use pass;

fn each_structured_kernel<'c>(root: Op<'c>, rewrite: fn(&mut Program<'c>, &Kernel<'c>)) -> Result<'c> {
    let mut program = Program::of(root)?;
    for kernel in structured_kernels(&program) {
        rewrite(&mut program, &kernel);
    }
    Ok(())
}

fn structured_kernels<'c>(program: &Program<'c>) -> Vec<Kernel<'c>> {
    kernels(program).into_iter().filter(|kernel| kernel.unstructured().is_none()).collect()
}

fn kernels<'c>(program: &Program<'c>) -> Vec<Kernel<'c>> {
    let (kernels, common) = (program.op.children().into_iter().filter_map(Op::cast), Rc::default());
    kernels.filter_map(|op| Some(Kernel { op, facts: Facts::of(op)?, common: Rc::clone(&common) })).collect()
}

fn remark(op: Op, message: impl Into<String>) {
    op.error(message).emit(Severity::Remark);
}

fn is_loop(op: Op) -> bool {
    op.is::<scf::ForOp>() || op.is::<scf::WhileOp>()
}

impl<'c> Kernel<'c> {
    fn block(&self) -> Block<'c> {
        body(self.op.body())
    }

    fn integers(&self) -> Integers<'_, 'c> {
        Integers::of(self.op, &self.facts)
    }

    /// The ops of a kind in the kernel, and in all that it calls.
    fn reachable<V: View<'c>>(&self, program: &Program<'c>) -> Vec<V> {
        let functions = calls::reach(program, self.cast().expect("a kernel is a function"));
        functions.into_iter().flat_map(|function| function.all()).collect()
    }

    /// The first op whose control flow the passes cannot follow.
    fn unstructured(&self) -> Option<Op<'c>> {
        let is_structured = |op: &Op| op.is::<scf::IfOp>() || is_loop(*op);
        self.descendants().into_iter().find(|op| {
            op.successors().next().is_some() || op.regions().next().is_some() && !is_structured(op)
        })
    }
}

impl<'c> Deref for Kernel<'c> {
    type Target = Op<'c>;

    fn deref(&self) -> &Op<'c> {
        &self.op
    }
}
