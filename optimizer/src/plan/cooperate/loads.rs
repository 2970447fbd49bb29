//! Moves a loop's loads to where a strategy can treat each alone.

use kopt_analysis::accesses::{Access, AliasAnalysis, is_speculatable};
use kopt_analysis::dependence::may_conflict;
use kopt_analysis::integers::Integers;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::scf;
use kopt_program::edit::{is_defined_in, is_entered, is_number};

use super::lift::under_guard;
use super::recipes::{Recipes, can_clamp, clamp};
use crate::invariants::{hoist, is_invariant};

/// Loads once, before the loop, what all its iterations load.
pub fn hoist_invariant<'c>(integers: &Integers<'_, 'c>, aliases: &AliasAnalysis<'_, 'c>, op: scf::ForOp<'c>) {
    let accesses = Access::all(*op);
    let stays_the_same =
        |load: &&Access<'c>| !accesses.iter().any(|other| may_conflict(aliases, load, other));
    for listed in accesses.iter().filter(stays_the_same) {
        // Its index may be a load that has moved.
        let load = Access::of(listed.op).expect("it is still an access");
        let is_harmless = can_clamp(integers, aliases, &load);
        let is_certain = load.op.parent() == Some(*op) && is_number(load.value().ty());
        if !(is_harmless || is_certain) || !load.op.operands().all(|operand| is_invariant(operand, *op)) {
            continue;
        }
        load.op.operands().for_each(|operand| _ = hoist(operand, *op));
        let b = Builder::before(*op);
        if is_harmless {
            b.take(load.op);
            clamp(&load);
        } else {
            under_guard(b, is_entered(b, op), &[load.op]);
        }
    }
}

/// Gives each load under a bounds test a branch of its own, so that it need not wait for the rest of the arm.
///
/// ```text
/// if j >= w: total -= a[j - w]    →    v = a[j - w] if j >= w else 0; if j >= w: total -= v
/// ```
pub fn split_guarded<'c>(recipes: &Recipes<'c>, op: scf::ForOp<'c>) {
    let is_bounds_test = |branch: &scf::IfOp<'c>| recipes.of_index(branch.condition()).is_some();
    for branch in op.children().into_iter().filter_map(Op::cast).filter(is_bounds_test) {
        let b = Builder::before(*branch);
        for (arm, condition) in branch.regions().zip([branch.condition(), b.not(branch.condition())]) {
            let is_load =
                |op: Op| Access::of(op).is_some_and(|it| !it.writes() && is_number(it.value().ty()));
            let ops = arm.entry().into_iter().flat_map(|block| block.ops());
            for inner in Vec::from_iter(ops.take_while(|op| is_load(*op) || is_speculatable(*op))) {
                let is_early =
                    |value: Value<'c>| !is_defined_in(value, *branch) || is_invariant(value, *branch);
                if is_load(inner) && inner.operands().all(is_early) {
                    inner.operands().for_each(|operand| _ = hoist(operand, *branch));
                    under_guard(b, condition, &[inner]);
                }
            }
        }
    }
}
