//! Gives the threads whose window lies inside its array a version of the kernel without the tests for its edges.
//!
//! ```text
//! for k in range(9):                        if 4 <= i < n - 4:
//!     t += x[min(max(i + k - 4, 0),    →        for k in range(9): t += x[i + k - 4]
//!                n - 1)]                    else: as before
//! ```
//!
//! Bounds tests, clamps and remainders are all removed like this. Adjacent threads' loads are then plainly the same, so
//! merging can share them. The branch is marked, to say that its second arm is correct for any thread, and seldom runs.

use indexmap::IndexMap;
use kopt_analysis::accesses::{AliasAnalysis, is_local_array};
use kopt_analysis::integers::{Inequality, Integers, LinearExpr, Terms, width};
use kopt_analysis::strides::StrideAnalysis;
use kopt_dialects::ir::{Attr, Block, Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, splice, statements, terminator};
use kopt_program::facts::Known;

use super::ids::spread_loops;
use super::legality::Legality;
use super::policy::Policy;
use super::{OPTION, each_unplanned, guards};
use crate::invariants::{hoist, is_invariant_in};
use crate::linear_sum::LinearSum;
use crate::simplify::simplify;
use crate::{COLD, INTERIOR, Kernel, is_loop, remark};

pub static PASS: Pass = Pass {
    name: "kernel-split-interior",
    summary: "Remove a sliding window's bounds tests for the threads that are far from the array's edges",
    options: &[OPTION],
    run: |run| each_unplanned(run, split),
};

/// The tests that a thread must be spared, and the most ops that are worth having twice.
const MIN_TESTS: f64 = 8.0;
const MAX_OPS: usize = 600;
/// How far a typical thread must be from an edge: a warp that touches one runs both versions. And how many windows.
const MIN_DISTANCE: f64 = 200.0;
const MIN_WINDOWS: f64 = 4.0;
/// A clamp within a clamp shows only once the inner one is gone.
const MAX_ROUNDS: usize = 3;

/// What an op gives in the interior.
#[derive(Clone, Copy)]
enum Outcome {
    Truth(bool),
    Operand(usize),
}

/// The ops whose outcome is certain if some sums of values are small enough.
#[derive(Default)]
struct Findings<'c> {
    outcomes: Vec<(Op<'c>, Outcome)>,
    /// Each sum, with a constant that it must not be positive with.
    limits: IndexMap<Vec<(Value<'c>, i64)>, i64>,
    /// How many tests of a window that slides a thread is spared.
    spared: f64,
}

/// The branch that this pass has made.
pub fn interior<'c>(op: Op<'c>) -> Option<scf::IfOp<'c>> {
    op.cast().filter(|_| op.attribute(INTERIOR).is_some() && op.results().next().is_none())
}

/// Leaves only the version that is right everywhere, in an op or in its place.
pub fn keep_general(op: Op) {
    for branch in Vec::from_iter([op].into_iter().chain(op.descendants()).find_map(interior)) {
        branch.else_region().entry().into_iter().for_each(|arm| _ = splice(Builder::before(*branch), arm));
        branch.erase();
    }
}

fn split<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>, policy: Policy) {
    let block = guards::innermost(spread_loops(kernel).1);
    let ops = block.parent().descendants();
    let is_unfit = |op: &Op| is_local_array(*op) || interior(*op).is_some();
    let can_split =
        ops.len() <= MAX_OPS && terminator(block).operand_count() == 0 && !ops.iter().any(is_unfit);
    if !can_split || !ops.iter().any(|op| op.is::<scf::ForOp>()) {
        return;
    }
    let integers = kernel.integers();
    let Findings { outcomes, spared, .. } = Findings::of(kernel, &integers, block, policy);
    let may_reshape = || {
        Legality::of(program, kernel, &integers, &AliasAnalysis::new(program, kernel.op, &kernel.facts))
            .may_reshape
    };
    if spared < if policy.ignores_cost() { 1.0 } else { MIN_TESTS } || !may_reshape() {
        return;
    }
    remark(outcomes[0].0, "spared the threads that are far from the edges this test");
    duplicate(block);
    for _ in 0..MAX_ROUNDS {
        let Some(op) = kernel.descendants().into_iter().find_map(interior) else { return };
        let findings = Findings::of(kernel, &kernel.integers(), body(op.then_region()), policy);
        if findings.outcomes.is_empty() {
            return;
        }
        findings.apply(op);
        simplify(kernel);
    }
}

fn duplicate(block: Block) {
    let (work, b) = (statements(block), Builder::before(terminator(block)));
    let op = branch(b, b.bool(true), |b, is_interior| {
        let mut mapping = Mapping::default();
        work.iter().for_each(|op| if is_interior { _ = b.clone_op(*op, &mut mapping) } else { b.take(*op) });
        Vec::new()
    });
    op.set_attribute(INTERIOR, Attr::unit(*b));
    for cold in work
        .into_iter()
        .flat_map(|op| op.descendants().into_iter().chain([op]))
        .filter(|op| op.is::<scf::ForOp>())
    {
        cold.set_attribute(COLD, Attr::unit(*b));
        if cold.descendants().into_iter().any(is_loop) {
            cold.set_attribute(LOOP_HINTS, Attr::no_unrolling(*b));
        }
    }
}

impl<'c> Findings<'c> {
    fn of(kernel: &Kernel<'c>, integers: &Integers<'_, 'c>, block: Block<'c>, policy: Policy) -> Self {
        let (steps, top, mut findings) = (
            StrideAnalysis::in_block(integers, kernel.op, kernel.facts.block),
            block.parent(),
            Self::default(),
        );
        let is_fixed = |value: Value<'c>| is_invariant_in(value, block);
        // An excess as a sum that is fixed for the thread, the most that the rest adds, and whether it is a window's.
        let limit = |excess: &LinearExpr| {
            let (fixed, moving): (Terms, Terms) =
                excess.terms.iter().copied().partition(|term| is_fixed(integers.value(term.0)));
            let rest = integers.interval(&LinearExpr { terms: moving, constant: excess.constant })?;
            let fixed =
                Vec::from_iter(fixed.into_iter().map(|(atom, factor)| (integers.value(atom), factor)));
            let typical =
                fixed.iter().map(|(value, factor)| steps.of(*value).typical * *factor as f64).sum::<f64>();
            let window = rest.max as f64 - rest.min as f64;
            let least = if policy.ignores_cost() { 0.0 } else { MIN_DISTANCE.max(MIN_WINDOWS * window) };
            let slides =
                window > 0.0 && fixed.iter().any(|(value, _)| steps.of(*value).moving().next().is_some());
            (-(typical + rest.max as f64) >= least).then_some((fixed, rest.max, slides))
        };
        for op in block.ops().flat_map(|op| [op].into_iter().chain(op.descendants())) {
            let hold = |(outcome, excesses): (Outcome, Vec<LinearExpr>)| {
                Some((outcome, excesses.iter().map(limit).collect::<Option<Vec<_>>>()?))
            };
            let Some((outcome, limits)) = outcomes(integers, op).into_iter().flatten().find_map(hold) else {
                continue;
            };
            findings.outcomes.push((op, outcome));
            findings.spared += if bounds_window(&steps, op) { MIN_TESTS } else { 0.0 };
            for (fixed, most, slides) in limits {
                let loops = op.ancestors().take_while(|outer| *outer != top).filter(|_| slides);
                findings.spared += loops.map(|outer| steps.trips(outer)).reduce(|a, b| a * b).unwrap_or(0.0);
                findings.limits.entry(fixed).and_modify(|other| *other = most.max(*other)).or_insert(most);
            }
        }
        findings
    }

    fn apply(self, branch: scf::IfOp<'c>) {
        let b = Builder::before(*branch);
        // An op that is a part of a sum moves out of the branch, so it is replaced only after that, and only within.
        for (terms, constant) in self.limits {
            let excess = LinearSum { terms, constant };
            excess.values().for_each(|value| _ = hoist(value, *branch));
            let holds = b.compare(excess.build(b), CmpIPredicate::Sle, 0);
            branch.set_operand(0, arith::andi(b, branch.condition(), holds));
        }
        for (op, outcome) in self.outcomes {
            let value = match outcome {
                Outcome::Truth(holds) => b.bool(holds),
                Outcome::Operand(position) => op.operand(position),
            };
            let within = Vec::from_iter(
                op.result().uses().filter(|it| branch.is_ancestor_of(it.owner()) && it.owner() != *branch),
            );
            within.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), value));
        }
    }
}

/// Whether a clamp leads to a bound of a loop such as `range(max(i - 3, 0), min(i + 4, n))`, which moves with the thread.
fn bounds_window<'c>(steps: &StrideAnalysis<'_, 'c>, clamp: Op<'c>) -> bool {
    let near = |bound| steps.of(bound).steps.map(f64::round);
    let slides = |op: scf::ForOp<'c>| {
        near(op.lower_bound()) == near(op.upper_bound()) && near(op.lower_bound())[..3].contains(&1.0)
    };
    let users =
        |op: Op<'c>| Vec::from_iter(op.results().flat_map(Value::uses).map(|operand| operand.owner()));
    let mut reached = vec![clamp];
    // A cast and a sum may come between.
    (0..4).any(|_| {
        reached = reached
            .iter()
            .filter(|op| op.dialect() == "arith")
            .flat_map(|op| users(*op))
            .take(MAX_OPS)
            .collect();
        reached.iter().filter_map(|op| op.cast()).any(slides)
    })
}

/// What an op may give, each with the forms that must not be positive for that.
fn outcomes<'c>(integers: &Integers<'_, 'c>, op: Op<'c>) -> Option<Vec<(Outcome, Vec<LinearExpr>)>> {
    use arith::Any::*;
    let view =
        arith::Any::of(op).filter(|_| op.operand_count() == 2 && width(op.operand(0).ty()).is_some())?;
    let is_modest = |value| {
        integers.interval(integers.form(value)).is_some_and(|range| range.is_within(Known::of_width(60)))
    };
    op.operands().all(is_modest).then_some(())?;
    let excess = |lower, upper, slack: i64| {
        &(integers.form(lower) - integers.form(upper)) - &LinearExpr::number(slack)
    };
    let (x, y) = (op.operand(0), op.operand(1));
    Some(match view {
        CmpI(op) if matches!(op.predicate(), CmpIPredicate::Eq | CmpIPredicate::Ne) => {
            let outcome = Outcome::Truth(op.predicate() == CmpIPredicate::Ne);
            vec![(outcome, vec![excess(x, y, -1)]), (outcome, vec![excess(y, x, -1)])]
        }
        CmpI(op) => Vec::from_iter([true, false].into_iter().filter_map(|holds| {
            let Inequality { lower, upper, slack, is_signed } = Inequality::of(op, holds)?;
            let sign = (!is_signed && !integers.known(lower).is_natural()).then(|| integers.form(lower) * -1);
            Some((Outcome::Truth(holds), [excess(lower, upper, slack)].into_iter().chain(sign).collect()))
        })),
        MinSI(_) | MaxSI(_) => {
            let lesser = usize::from(matches!(view, MaxSI(_)));
            vec![
                (Outcome::Operand(lesser), vec![excess(x, y, 0)]),
                (Outcome::Operand(1 - lesser), vec![excess(y, x, 0)]),
            ]
        }
        RemSI(_) | RemUI(_) => {
            let sign = (!integers.known(x).is_natural()).then(|| integers.form(x) * -1);
            vec![(Outcome::Operand(0), [excess(x, y, -1)].into_iter().chain(sign).collect())]
        }
        _ => return None,
    })
}
