//! Makes a warp run in lockstep where its lanes [pass values](kopt_analysis::exchanges) through shared memory.
//!
//! ```text
//!                                   m = active_mask
//! if t < 16 { s[t] += s[t + 16] }   sync_warp m; if t < 16 { n = active_mask; sync_warp n; load; sync_warp n; store }
//! if t < 8 { s[t] += s[t + 8] }     sync_warp m; if t < 8 { … }
//! ```
//!
//! Such code is a race, written for GPUs whose warps never split, and much of it is still copied. A `sync_warp` keeps
//! compilers from holding a cell in a register, and makes the lanes that skip a branch wait for those that take it.
//!
//! It cannot hang. The lanes in a mask have entered one block together, so all come to each `sync_warp` in it, unless
//! they wait for something else on the way; after any op in which they may, the mask is taken again.

use kopt_analysis::accesses::{Access, Effect, effect};
use kopt_analysis::arrays::Origin;
use kopt_analysis::calls::Calls;
use kopt_analysis::{exchanges, waits};
use kopt_dialects::ir::{Block, Builder, Op, Region};
use kopt_dialects::ops::{func, kernel, memref, scf};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, Severity};
use kopt_program::Program;
use kopt_program::space::Space;
use rustc_hash::{FxHashMap, FxHashSet};

pub static PASS: Pass = Pass {
    name: "kernel-lockstep",
    summary: "Synchronise the lanes of a warp that pass values through shared memory with nothing between",
    options: &[],
    run: |run| lockstep(&Program::of(run.root)?),
};

/// Each set has the ops that hold its members too, and the calls that lead to them.
struct Plan<'c> {
    /// What lanes must start together.
    steps: FxHashSet<Op<'c>>,
    /// Where lanes may wait for other threads.
    waits: FxHashSet<Op<'c>>,
}

fn lockstep<'c>(program: &Program<'c>) -> Result<'c> {
    let ops = program.op.descendants();
    if !ops.iter().any(|op| declares_shared(*op)) {
        return Ok(());
    }
    let (calls, mut accesses) = (Calls::new(program), FxHashSet::default());
    for kernel in program.functions().into_iter().filter(|function| function.is_kernel()) {
        let reached = calls.reachable_ops(kernel);
        if reached.iter().any(|op| Access::of(*op).is_some_and(|access| access.writes())) {
            let found = exchanges::unsynchronised(program, kernel);
            reached.into_iter().find(|op| found.contains(op)).into_iter().for_each(remark);
            accesses.extend(found);
        }
    }
    if accesses.is_empty() {
        return Ok(());
    }
    let plan = Plan {
        steps: with_holders(program, Vec::from_iter(accesses)),
        waits: with_holders(program, ops.iter().copied().filter(|op| may_wait(program, *op)).collect()),
    };
    let holders = ops.into_iter().filter(|op| plan.steps.contains(op));
    holders.flat_map(Op::regions).for_each(|region| plan.synchronise(region));
    Ok(())
}

fn declares_shared(op: Op) -> bool {
    let is_shared = |global| Origin::Variable(global).space() == Some(Space::Shared);
    op.is::<kernel::SharedArrayOp>()
        || op.is::<kernel::DynamicSharedOp>()
        || op.cast::<memref::GlobalOp>().is_some_and(is_shared)
}

fn remark(access: Op) {
    let message =
        "lanes pass values through this shared array with no sync_warp, so their warp runs in lockstep";
    access.error(message).emit(Severity::Remark);
}

/// A lock is a loop around an atomic op whose result is used.
fn may_wait<'c>(program: &Program<'c>, op: Op<'c>) -> bool {
    let callee = op.cast::<func::CallOp>().and_then(|call| program.lookup::<Function>(call.callee()));
    let is_followed = callee.and_then(Function::entry).is_some() || op.successors().next().is_some();
    let is_opaque = || matches!(effect(op), Effect::Opaque) && op.next().is_some() && !op.is::<Function>();
    waits::group(op).is_some() || !is_followed && is_opaque() && !op.is_memory_effect_free()
}

fn with_holders<'c>(program: &Program<'c>, mut pending: Vec<Op<'c>>) -> FxHashSet<Op<'c>> {
    let mut callers = FxHashMap::<&str, Vec<Op>>::default();
    program
        .op
        .all::<func::CallOp>()
        .into_iter()
        .for_each(|call| callers.entry(call.callee()).or_default().push(*call));
    let mut all = FxHashSet::default();
    while let Some(op) = pending.pop() {
        if all.insert(op) {
            match op.cast::<Function>() {
                Some(function) => pending.extend(callers.get(function.symbol()).into_iter().flatten()),
                None => pending.extend(op.parent().filter(|parent| *parent != program.op)),
            }
        }
    }
    all
}

impl<'c> Plan<'c> {
    fn synchronise(&self, region: Region<'c>) {
        let blocks = region.blocks_in_dominance_order();
        let mut earlier = FxHashSet::default();
        for block in blocks {
            earlier.insert(block);
            let is_latch = block.successors().iter().any(|next| earlier.contains(next));
            let is_loop = block.parent().is::<scf::ForOp>() || block.parent().is::<scf::WhileOp>();
            let has_steps = block.ops().any(|op| self.steps.contains(&op));
            if has_steps || is_latch {
                self.synchronise_block(block, is_latch || is_loop);
            }
        }
    }

    /// In a block that `repeats`, the lanes also end together, so that none runs ahead into the next iteration.
    fn synchronise_block(&self, block: Block<'c>, repeats: bool) {
        let ops = Vec::from_iter(block.ops());
        // Each stretch ends with an op in which lanes may wait.
        for stretch in ops.split_inclusive(|op| self.waits.contains(op)) {
            let is_step = |op: &&Op<'c>| self.steps.contains(*op) || repeats && op.next().is_none();
            let steps = Vec::from_iter(stretch.iter().filter(is_step).copied());
            if steps.is_empty() {
                continue;
            }
            let mask = kernel::active_mask(Builder::before(stretch[0]));
            for run in steps.chunk_by(|first, second| is_load(*first) && is_load(*second)) {
                kernel::SyncWarpOp::build(Builder::before(run[0]), mask);
            }
        }
    }
}

fn is_load(op: Op) -> bool {
    Access::of(op).is_some_and(|access| !access.writes())
}
