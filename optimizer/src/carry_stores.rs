//! Carries what a loop has stored to the later iterations that load it again. This is predictive commoning.
//!
//! ```text
//! for k in range(1, n):                     last = y[0]
//!     y[k] = a * y[k - 1] + x[k]      →     for k in range(1, n):
//!                                               y[k] = last = a * last + x[k]
//! ```
//!
//! The loop then waits for no store, and its iterations touch different cells, so it can be staged. It is legal if that
//! store is the loop's only write to the array, and nothing in the loop orders memory.

use kopt_analysis::accesses::{Access, AliasAnalysis, Kind};
use kopt_analysis::integers::{Integers, LinearExpr, counter};
use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::{memref, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, guard_entry, terminator, with_carried};

use super::{Kernel, pass, remark};
use crate::invariants::{hoist, is_invariant};
use crate::linear_sum::LinearSum;

pub static PASS: Pass = pass!(
    "kernel-carry-stores",
    "Keep stored values in registers for later iterations (predictive commoning)",
    carry_all
);

/// The most iterations that a value is carried for.
const FARTHEST: i64 = 8;

struct Recurrence<'c> {
    store: Access<'c>,
    /// Each load, and how many iterations earlier its cell was stored.
    loads: Vec<(Access<'c>, usize)>,
    /// The indices of the cells before the first iteration's, from the nearest.
    earlier: Vec<Vec<LinearSum<'c>>>,
}

fn carry_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let may_recur = |op: &scf::ForOp| op.children().into_iter().any(|op| op.is::<memref::StoreOp>());
    let loops = Vec::from_iter(kernel.all::<scf::ForOp>().into_iter().filter(may_recur));
    if loops.is_empty() {
        return;
    }
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let plan = |op: scf::ForOp<'c>| {
        let always_runs = integers.trips(op)?.min > 0;
        Some((op, recurrences(&integers, &aliases, op)?, always_runs))
            .filter(|(_, found, _)| !found.is_empty())
    };
    // A loop's results may be among the indices of a later one, so the later goes first.
    let mut plans = Vec::from_iter(loops.into_iter().rev().filter_map(plan));
    plans.dedup_by(|outer, inner| outer.0.is_ancestor_of(*inner.0));
    plans.into_iter().for_each(|(op, found, always_runs)| carry(op, &found, always_runs));
}

fn recurrences<'c>(
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
) -> Option<Vec<Recurrence<'c>>> {
    let accesses = Access::all_unordered(*op)?;
    let is_sole_store = |store: &&Access<'c>| {
        let is_rival = |other: &Access<'c>| {
            other.writes()
                && other.op != store.op
                && aliases.may_overlap(aliases.root(store.array), aliases.root(other.array))
        };
        store.kind == Kind::Store
            && aliases.start_alignment(store.array).is_some()
            && !accesses.iter().any(is_rival)
    };
    let always =
        Vec::from_iter(accesses.iter().filter(|it| it.is_plain() && it.op.parent() == Some(*op)).cloned());
    Some(
        always
            .iter()
            .filter(is_sole_store)
            .filter_map(|store| Recurrence::of(integers, op, store, &always))
            .collect(),
    )
}

impl<'c> Recurrence<'c> {
    fn of(
        integers: &Integers<'_, 'c>,
        op: scf::ForOp<'c>,
        store: &Access<'c>,
        always: &[Access<'c>],
    ) -> Option<Self> {
        let (own, step) = (integers.form(counter(op)).as_atom()?, integers.form(op.step()).as_number()?);
        let forms = Vec::from_iter(store.indices.iter().map(|index| integers.form(*index)));
        let is_affine = |form: &&LinearExpr| {
            integers.interval(form).is_some()
                && form.atoms().all(|atom| atom == own || is_invariant(integers.value(atom), *op))
        };
        let moves = forms.iter().any(|form| form.coefficient(own) != 0);
        (moves && forms.iter().all(is_affine) && is_invariant(store.array, *op)).then_some(())?;

        let back = |form: &LinearExpr, iterations: i64| {
            form - &LinearExpr::number(form.coefficient(own).wrapping_mul(step.wrapping_mul(iterations)))
        };
        let distance = |load: &Access<'c>| {
            let is_at = |&iterations: &i64| {
                forms
                    .iter()
                    .zip(&load.indices)
                    .all(|(form, index)| back(form, iterations) == *integers.form(*index))
            };
            (load.kind == Kind::Load && load.array == store.array).then(|| (1..=FARTHEST).find(is_at))?
        };
        let loads =
            Vec::from_iter(always.iter().filter_map(|load| Some((load.clone(), distance(load)? as usize))));
        let farthest = loads.iter().map(|(_, distance)| *distance).max()?;
        // A cell that the first iteration does not load may not exist, unless a later one is sure to load it.
        let is_loaded = |distance: usize| {
            loads.iter().any(|(_, own)| *own == distance)
                || integers.trips(op).is_some_and(|trips| trips.min > (farthest - distance) as i64)
        };
        (1..=farthest).all(is_loaded).then_some(())?;

        let at_start = |form: &LinearExpr| {
            let slope = form.coefficient(own);
            let form = &(form - &LinearExpr::term(own, slope)) + &(integers.form(op.lower_bound()) * slope);
            LinearSum::of(integers, &form)
        };
        let cell = |iterations| forms.iter().map(|form| at_start(&back(form, iterations))).collect();
        Some(Self { store: store.clone(), loads, earlier: (1..=farthest as i64).map(cell).collect() })
    }
}

fn carry<'c>(op: scf::ForOp<'c>, recurrences: &[Recurrence<'c>], always_runs: bool) {
    for Recurrence { store, earlier, .. } in recurrences {
        let values = earlier.iter().flatten().flat_map(LinearSum::values);
        values.chain([store.array]).for_each(|value| _ = hoist(value, *op));
    }
    if !always_runs {
        guard_entry(op);
    }
    let (b, block) = (Builder::before(*op), body(op.region()));
    let (mut initial, end) = (op.init_args(), terminator(block));
    for Recurrence { store, loads, earlier } in recurrences {
        let load = |cell: &Vec<LinearSum<'c>>| {
            memref::load(b, store.array, &Vec::from_iter(cell.iter().map(|index| index.build(b))))
        };
        initial.extend(earlier.iter().map(load));
        let argument = |_| block.insert_argument(block.arguments().len(), store.value().ty(), b.location);
        let carried: Vec<Value> = earlier.iter().map(argument).collect();
        let next = end.operands().chain([store.value()]).chain(carried[..carried.len() - 1].iter().copied());
        end.set_operands(&Vec::from_iter(next));
        for (load, distance) in loads {
            remark(load.op, "carried this value from the iteration that stores it");
            load.op.replace(&[carried[distance - 1]]);
        }
    }
    let results = Vec::from_iter(with_carried(op, &initial).results().take(op.init_args().len()));
    op.replace(&results);
}
