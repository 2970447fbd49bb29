//! Starts the loads of read-only arrays that follow a barrier at the start of their block of code, so that their round
//! trips to memory overlap. NVIDIA's tools move no load across a barrier.
//!
//! ```text
//! barrier; if c: use(x[i]); barrier; …    →    v = x[i] if c else 0; barrier; if c: use(v); barrier; …
//! ```
//!
//! A load keeps its condition, and passes nothing that might end the thread, so it is made exactly when it used to be.
//! The index arithmetic that several of the block's branches repeat, as those of an unrolled loop do, moves up too.

use indexmap::IndexSet;
use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, effect, is_speculatable};
use kopt_analysis::integers::width;
use kopt_analysis::waits::is_barrier;
use kopt_dialects::ir::{Block, Builder, Mapping, Op, Value};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, branch, mapped, zero};
use rustc_hash::FxHashMap;

use super::simplify::{Computation, remove_dead_code};
use super::slice::backward_slice;
use super::{Kernel, is_loop, pass, remark};

pub static PASS: Pass =
    pass!("kernel-hoist-loads", "Move loads of read-only arrays above barriers", hoist_all);

/// The registers that the loads of one block may fill.
const MAX_BYTES: i64 = 96;
/// The ops that one load's address and condition may take.
const MAX_RECIPE: usize = 64;

fn hoist_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let blocks = IndexSet::<_>::from_iter(
        kernel.descendants().into_iter().filter(|op| is_barrier(*op)).map(Op::block),
    );
    if blocks.is_empty() {
        return;
    }
    let aliases = AliasAnalysis::new(program, kernel.op, &kernel.facts);
    for block in blocks {
        let (b, mut mapping, mut bytes) =
            (Builder::before(block.first().expect("it has a barrier")), Mapping::default(), 0);
        for (load, condition) in late_loads(&aliases, block) {
            let inputs = Vec::from_iter(load.op.operands().chain(condition));
            let Some(recipe) = recipe(block, &inputs, &mapping).filter(|_| bytes < MAX_BYTES) else {
                continue;
            };
            bytes += load.element_bytes().max(4);
            remark(load.op, "started this load before the barriers that precede it");
            recipe.into_iter().for_each(|op| _ = b.clone_op(op, &mut mapping));
            let value =
                early_load(b, &load, condition.map(|condition| mapped(&mapping, condition)), &mapping);
            load.value().replace_uses(value);
        }
        share_arithmetic(block);
    }
    remove_dead_code(kernel.block());
}

/// Two branches' ops are equal only if their operands are from outside both, so the first can move before its branch.
fn share_arithmetic(block: Block) {
    let mut first = FxHashMap::default();
    let arms =
        block.ops().filter(|op| op.is::<scf::IfOp>()).flat_map(Op::regions).filter_map(|arm| arm.entry());
    let is_integer = |op: &Op| op.results().next().is_some_and(|result| result.ty().as_float().is_none());
    for op in Vec::from_iter(arms.flat_map(Block::ops).filter(|op| is_speculatable(*op)).filter(is_integer)) {
        let earlier = *first.entry(Computation::of(op)).or_insert(op);
        if earlier.block() != op.block() {
            if earlier.block() != block {
                Builder::before(earlier.block().parent()).take(earlier);
            }
            op.results().zip(earlier.results()).for_each(|(old, new)| old.replace_uses(new));
        }
    }
}

/// The loads after the block's first barrier, each with the condition of the branch that it is in, if it is in one.
fn late_loads<'c>(aliases: &AliasAnalysis<'_, 'c>, block: Block<'c>) -> Vec<(Access<'c>, Option<Value<'c>>)> {
    let is_passed = |op: Op| is_barrier(op) || !matches!(effect(op), Effect::Synchronizes | Effect::Opaque);
    let passed = block
        .ops()
        .take_while(|op| !is_loop(*op) && op.descendants().into_iter().chain([*op]).all(is_passed));
    let within = |op: Op<'c>| match op.cast::<scf::IfOp>() {
        Some(op) => Vec::from_iter(body(op.then_region()).ops().map(|inner| (inner, Some(op.condition())))),
        None => vec![(op, None)],
    };
    let is_movable = |load: &Access<'c>| {
        let ty = load.value().ty();
        !load.writes()
            && aliases.is_read_only(aliases.root(load.array))
            && (width(ty).is_some() || ty.as_float().is_some())
    };
    let late = passed.skip_while(|op| !is_barrier(*op)).flat_map(within);
    late.filter_map(|(op, condition)| Some((Access::of(op).filter(is_movable)?, condition))).collect()
}

/// The ops in the block that these values need and that have no copy yet, in order, if they can all run at its start.
fn recipe<'c>(block: Block<'c>, values: &[Value<'c>], copied: &Mapping<'c>) -> Option<Vec<Op<'c>>> {
    let is_inside =
        |op: Op<'c>| op.block() == block || op.parent().is_some_and(|outer| outer.block() == block);
    let is_available =
        |value: Value<'c>| copied.contains_key(&value) || !value.defining_op().is_some_and(is_inside);
    backward_slice(values, &is_available, |depth, count| depth + count < MAX_RECIPE)
}

fn early_load<'c>(
    mut b: Builder<'c>,
    load: &Access<'c>,
    condition: Option<Value<'c>>,
    copied: &Mapping<'c>,
) -> Value<'c> {
    b.location = load.op.location();
    let ty = load.value().ty();
    let again = |b: Builder<'c>| {
        b.clone_op(load.op, &mut load.op.operands().map(|it| (it, mapped(copied, it))).collect()).result()
    };
    match condition {
        Some(condition) => {
            branch(b, condition, |b, holds| vec![if holds { again(b) } else { zero(b, ty) }]).result()
        }
        None => again(b),
    }
}
