//! Unrolls loops that the facts show to be short, and by four those whose loads can then be joined.
//!
//! Each turn keeps its ops and its place, and a loop has a known count only if its counter cannot wrap. A loop that
//! declares an array stays, since each copy of that op would be another array.

use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_dialects::pass::Pass;

use super::edit::{body, branch, copy, for_loop};
use super::{Kernel, WIDEST_ACCESS, pass, remark};
use crate::analysis::accesses::{Access, Memory};
use crate::analysis::integers::{Integers, counter};
use crate::analysis::waits::is_barrier;
use crate::program::Program;

pub static PASS: Pass =
    pass!("kernel-unroll", "Unroll short loops, and loops over adjacent elements", unroll);

/// The most turns of a loop that is unrolled whole.
const MOST_TRIPS: i64 = 32;
/// The most ops that one loop becomes, and that all add. NVIDIA's tools take about 10 ms for each thousand.
const MOST_OPS: usize = 512;
const BUDGET: usize = 2048;
/// NVIDIA's tools move no load across a barrier, and kopt can only once the loop around it is gone.
const MOST_OPS_WITH_BARRIERS: usize = 1536;

enum Plan<'c> {
    /// The last turn may be one that only some threads run.
    Whole {
        op: scf::ForOp<'c>,
        is_ragged: bool,
    },
    Partly(scf::ForOp<'c>),
    While(scf::WhileOp<'c>),
}

fn unroll<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let (mut integers, memory) = (kernel.integers(), Memory::new(program, kernel.op, &kernel.facts));
    // Inner loops come first, so the analysis is still whole for each when its turn comes.
    let plans = kernel.descendants().into_iter().rev().filter_map(|op| match scf::Any::of(op)? {
        scf::Any::For(inner) => Some((op, plan(&integers, &memory, inner)?)),
        scf::Any::While(inner) => Some((op, (Plan::While(inner), integers.count_turns(inner, MOST_TRIPS)?))),
        _ => None,
    });
    let mut budget = BUDGET;
    for (op, (plan, copies)) in Vec::from_iter(plans) {
        let size = op.descendants().len() * copies as usize;
        let declares = |op: Op| op.is::<kernel::SharedArrayOp>() || op.is::<kernel::LocalArrayOp>();
        let most =
            if op.descendants().into_iter().any(is_barrier) { MOST_OPS_WITH_BARRIERS } else { MOST_OPS };
        if copies > 1 && (size > most.min(budget) || op.descendants().into_iter().any(declares)) {
            continue;
        }
        budget = budget.saturating_sub(size);
        let message = match plan {
            Plan::Partly(_) => format!("unrolled this loop by {copies}, to join its loads"),
            // What precedes the test runs once more than what follows it.
            Plan::While(op) if body(op.region(0)).ops().count() > body(op.region(1)).ops().count() + 2 => {
                format!("unrolled this loop of {} turns", copies + 1)
            }
            _ => format!("unrolled this loop of {copies} turns"),
        };
        remark(op, message);
        op.replace(&apply(Builder::before(op), &plan, copies));
    }
}

/// A plan, and the copies of the body that it makes.
fn plan<'c>(
    integers: &Integers<'_, 'c>,
    memory: &Memory<'_, 'c>,
    op: scf::ForOp<'c>,
) -> Option<(Plan<'c>, i64)> {
    let trips = integers.trips(op)?;
    if trips.max <= MOST_TRIPS && trips.max - trips.min <= 1 {
        return Some((Plan::Whole { op, is_ragged: trips.min < trips.max }, trips.max));
    }
    let is_innermost = op.descendants().into_iter().all(|inner| inner.regions().next().is_none());
    let atom = integers
        .form(counter(op))
        .as_atom()
        .filter(|_| is_innermost && trips.multiple >= 4 && op.step().as_constant() == Some(1))?;
    let joins = |access: Access<'c>| {
        let mut place = access.place(integers);
        let is_adjacent =
            place.offset.coefficient(atom) == 1 && place.rows.iter().all(|row| row.coefficient(atom) == 0);
        place.offset = &(&place.offset - integers.form(counter(op))) + integers.form(op.lower_bound());
        let bytes = (4 * access.element_bytes()).min(WIDEST_ACCESS);
        is_adjacent && !access.writes() && memory.alignment(integers, &place) >= Some(bytes)
    };
    op.children().into_iter().filter_map(Access::of).any(joins).then_some((Plan::Partly(op), 4))
}

/// Builds the unrolled loop, and returns its results.
fn apply<'c>(b: Builder<'c>, plan: &Plan<'c>, copies: i64) -> Vec<Value<'c>> {
    let run = |b, op: Op<'c>, region, arguments: &[Value<'c>]| {
        copy(b, body(op.region(region)), arguments, &mut Mapping::default())
    };
    let counter = |b: Builder<'c>, op: scf::ForOp<'c>, first, turn| {
        arith::addi(b, first, arith::muli(b, op.step(), b.constant(op.step().ty(), turn)))
    };
    let turn = |b, op: scf::ForOp<'c>, counter, carried: &[Value<'c>]| {
        run(b, *op, 0, &[&[counter], carried].concat())
    };
    let turns = |b, op, first, count, carried| {
        (0..count)
            .fold(carried, |carried: Vec<_>, number| turn(b, op, counter(b, op, first, number), &carried))
    };
    match *plan {
        Plan::Whole { op, is_ragged: false } => turns(b, op, op.lower_bound(), copies, op.init_args()),
        Plan::Whole { op, is_ragged: true } => {
            let carried = turns(b, op, op.lower_bound(), copies - 1, op.init_args());
            let last = counter(b, op, op.lower_bound(), copies - 1);
            let runs = arith::cmpi(b, CmpIPredicate::Slt, last, op.upper_bound());
            branch(b, runs, |b, runs| if runs { turn(b, op, last, &carried) } else { carried.clone() })
                .results()
                .collect()
        }
        Plan::Partly(op) => {
            let bounds = [op.lower_bound(), op.upper_bound(), b.constant(op.step().ty(), copies)];
            for_loop(b, bounds, &op.init_args(), |b, first, carried| {
                turns(b, op, first, copies, carried.to_vec())
            })
            .results()
            .collect()
        }
        Plan::While(op) => {
            let test = |state: &[Value<'c>]| run(b, *op, 0, state).split_off(1);
            (0..copies).fold(test(&op.inits()), |passed, _| test(&run(b, *op, 1, &passed)))
        }
    }
}
