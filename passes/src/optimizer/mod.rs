//! The optimiser: rewrites of a kernel that rest on [facts](crate::facts) about its launch.
//!
//! Every pass keeps the results of a race-free kernel, for every launch of which the facts hold. Each works on the
//! kernels that carry facts and whose control flow is `scf.if`, `scf.for` and `scf.while`, and leaves the others alone.
//! A pass says in a remark what it has done, and why it has not where a reader would expect it to.

mod atomics;
mod banks;
pub(crate) mod edit;
mod extrema;
mod forward;
mod hoist;
mod inline;
mod loops;
mod mark;
mod narrow;
mod nests;
mod one_warp;
mod own_cells;
mod pad;
mod pair;
mod plan;
mod promote;
mod recurrences;
mod rows;
mod shared;
mod simplify;
mod specialize;
mod structure;
mod unroll;
mod widen;

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use kopt_dialects::ir::{Block, Op, View};
use kopt_dialects::ops::{kernel, scf};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Result, Severity};
use rustc_hash::FxHashSet;

use crate::analysis::calls;
use crate::analysis::integers::{INTERIOR, Integers};
use crate::analysis::waits::divergent_wait;
use crate::facts::{Facts, WIDEST_ACCESS};
use crate::program::Program;
use crate::stage::{Stage, run_nested};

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
    &recurrences::PASS,
    &extrema::PASS,
    &plan::SPLIT_INTERIOR,
    &nests::PASS,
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
    &one_warp::PASS,
    &mark::PASS,
];

const SIMPLIFY: Stage = Stage::new("kernel-simplify");
const FORWARD: Stage = Stage::new("kernel-forward-memory");

const STAGES: &[Stage] = &[
    // Make any frontend's code look alike.
    Stage::new("kernel-hoist-arrays"),
    Stage::new("kernel-structure"),
    Stage::new("kernel-inline"),
    Stage::new("kernel-specialize"),
    SIMPLIFY,
    Stage::new("kernel-count-loops"),
    SIMPLIFY,
    // What needs only one thread in view.
    Stage::new("kernel-spread").with(&["merge"]),
    Stage::new("kernel-promote-accumulators"),
    FORWARD,
    Stage::new("kernel-carry-stores"),
    Stage::new("kernel-narrow-extrema"),
    Stage::new("kernel-split-interior").with(&["merge"]),
    Stage::new("kernel-unroll-and-jam"),
    Stage::new("kernel-unroll{only=whole}"),
    SIMPLIFY,
    Stage::new("kernel-promote-own-cells"),
    FORWARD,
    Stage::new("kernel-hoist-loads"),
    SIMPLIFY,
    Stage::new("kernel-find-rows"),
    // Bring several threads' work side by side, and then join it.
    Stage::new("kernel-cooperate").with(&["merge", "reassociate"]),
    Stage::new("kernel-unroll{only=partly}"),
    Stage::new("kernel-pad-shared"),
    Stage::new("kernel-merge").with(&["merge"]),
    SIMPLIFY,
    Stage::new("kernel-jam"),
    SIMPLIFY,
    FORWARD,
    Stage::new("kernel-combine-atomics"),
    Stage::new("kernel-widen-accesses"),
    Stage::new("kernel-pair-halves"),
    SIMPLIFY,
    Stage::new("kernel-narrow-indices"),
    Stage::new("kernel-weaken-barriers"),
    Stage::new("kernel-mark-arrays"),
];

static PIPELINE: Pass = Pass {
    name: "kernel-optimize",
    summary: "Pipeline: optimise each kernel that has launch facts",
    options: &[plan::OPTION, plan::REASSOCIATE],
    run: |run| run_nested(run, STAGES),
};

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
            run: |run| crate::optimizer::each_structured_kernel(run.root, $rewrite),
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
        edit::body(self.op.body())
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
