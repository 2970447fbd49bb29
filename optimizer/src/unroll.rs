//! Unrolls loops that the facts show to be short, and in part those whose loads can then be joined or shared.
//!
//! ```text
//! for k in range(3): f(k)                  →    f(0); f(1); f(2)
//! for k in range(thread, 80, 64): f(k)     →    f(thread); if thread + 64 < 80: f(thread + 64)    // 64 threads
//! for k in range(4 * n): t += x[k]         →    for k in range(0, 4 * n, 4): t += x[k]; …; t += x[k + 3]
//! ```
//!
//! Each iteration keeps its ops and its place, and a loop has a known count only if its counter cannot wrap. A loop that
//! declares an array stays, since each copy of that op would be another array.

use std::str::FromStr;

use kopt_analysis::accesses::{Access, AliasAnalysis};
use kopt_analysis::integers::{Integers, counter};
use kopt_analysis::waits::is_barrier;
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::edit::{body, branch, copy, for_loop};
use rustc_hash::FxHashSet;

use super::simplify::simplify;
use super::{COLD, Kernel, SPREAD, WIDEST_ACCESS, is_loop, remark, structured_kernels};

pub static PASS: Pass = Pass {
    name: "kernel-unroll",
    summary: "Unroll short loops, and loops over adjacent elements",
    options: &[("only", "whole or partly, for just one of the two")],
    run: |run| {
        let (program, only) = (Program::of(run.root)?, run.option("only")?);
        structured_kernels(&program).iter().for_each(|kernel| unroll(&program, kernel, only));
        Ok(())
    },
};

/// The most iterations of a loop that is unrolled whole.
const MAX_TRIPS: i64 = 32;
/// The most ops that one loop becomes, and that all add. NVIDIA's tools take about 10 ms for each thousand.
const MAX_OPS: usize = 512;
const BUDGET: usize = 2048;
/// NVIDIA's tools move no load across a barrier, and kopt can only once the loop around it is gone. Nor do threads share
/// the loads of a window until then.
const MAX_OPS_IF_NEEDED: usize = 1536;
/// The most iterations of a window that are unrolled at a time.
const MAX_WINDOW_COPIES: usize = 16;

enum Plan<'c> {
    /// The last iteration may be one that only some threads run.
    Whole {
        op: scf::ForOp<'c>,
        is_ragged: bool,
    },
    /// With the iterations that are left over, if their number is known.
    Partly {
        op: scf::ForOp<'c>,
        rest: Option<i64>,
    },
    While(scf::WhileOp<'c>),
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    Partly,
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "whole" => Ok(Self::Whole),
            "partly" => Ok(Self::Partly),
            _ => Err("write whole or partly"),
        }
    }
}

fn unroll<'c>(program: &Program<'c>, kernel: &Kernel<'c>, only: Option<Extent>) {
    let is_free =
        |op: &Op| is_loop(*op) && [COLD, SPREAD, LOOP_HINTS].iter().all(|mark| op.attribute(mark).is_none());
    let loops = Vec::from_iter(kernel.descendants().into_iter().filter(is_free));
    if loops.is_empty() {
        return;
    }
    let (mut integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let windows = FxHashSet::from_iter(
        loops.iter().copied().filter(|op| op.cast().is_some_and(|op| is_sliding_window(&integers, op))),
    );
    let [may_be_whole, may_be_partly] =
        [Extent::Whole, Extent::Partly].map(|it| only.is_none_or(|only| only == it));
    // Inner loops come first, so the analysis is still whole for each when it is planned.
    let plans = loops.into_iter().rev().filter_map(|op| match scf::Any::of(op)? {
        scf::Any::For(inner) => {
            let plan = whole(&integers, inner).filter(|_| may_be_whole);
            Some((
                op,
                plan.or_else(|| {
                    partly(&integers, &aliases, inner, windows.contains(&op)).filter(|_| may_be_partly)
                })?,
            ))
        }
        scf::Any::While(inner) if may_be_whole => {
            Some((op, (Plan::While(inner), integers.while_trip_count(inner, MAX_TRIPS)?)))
        }
        _ => None,
    });
    let (plans, mut budget) = (Vec::from_iter(plans), BUDGET);
    for (op, (plan, copies)) in plans {
        let size = op.descendants().len() * copies as usize;
        let declares = |op: Op| op.is::<kernel::SharedArrayOp>() || op.is::<kernel::LocalArrayOp>();
        let is_needed = windows.contains(&op) || op.descendants().into_iter().any(is_barrier);
        let most = if is_needed { MAX_OPS_IF_NEEDED } else { MAX_OPS };
        if copies > 1 && (size > most.min(budget) || op.descendants().into_iter().any(declares)) {
            continue;
        }
        budget = budget.saturating_sub(size);
        let message = match plan {
            Plan::Partly { .. } => format!("unrolled this loop by {copies}, to join its loads"),
            // What precedes the test runs once more than what follows it.
            Plan::While(op) if body(op.region(0)).ops().count() > body(op.region(1)).ops().count() + 2 => {
                format!("unrolled this loop of {} iterations", copies + 1)
            }
            _ => format!("unrolled this loop of {copies} iterations"),
        };
        remark(op, message);
        op.replace(&apply(Builder::before(op), &plan, copies));
    }
    // No other pass comes between this and the plan, which must see that the loads are adjacent.
    if only == Some(Extent::Partly) && budget < BUDGET {
        simplify(kernel);
    }
}

/// A plan, and the copies of the body that it makes.
fn whole<'c>(integers: &Integers<'_, 'c>, op: scf::ForOp<'c>) -> Option<(Plan<'c>, i64)> {
    let trips = integers.trips(op).filter(|trips| trips.max <= MAX_TRIPS && trips.max - trips.min <= 1)?;
    Some((Plan::Whole { op, is_ragged: trips.min < trips.max }, trips.max))
}

fn partly<'c>(
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
    is_window: bool,
) -> Option<(Plan<'c>, i64)> {
    let inner = op.descendants();
    let is_straight = inner.iter().all(|inner| inner.regions().next().is_none());
    let trips = integers.trips(op).filter(|_| is_straight && op.step().as_constant() == Some(1))?;
    let by = |copies: i64| {
        let rest = trips.exact().map(|trips| trips % copies).or((trips.multiple >= copies).then_some(0));
        (Plan::Partly { op, rest }, copies)
    };
    let most = (MAX_OPS / inner.len()).min(MAX_WINDOW_COPIES).min(trips.min.max(8) as usize / 2);
    if is_window && most > 1 {
        return Some(by(1 << most.ilog2()));
    }
    let atom = integers.form(counter(op)).as_atom().filter(|_| trips.multiple >= 4)?;
    let joins = |access: Access<'c>| {
        let mut place = access.place(integers);
        let is_adjacent =
            place.offset.coefficient(atom) == 1 && place.rows.iter().all(|row| row.coefficient(atom) == 0);
        place.offset = &(&place.offset - integers.form(counter(op))) + integers.form(op.lower_bound());
        let bytes = (4 * access.element_bytes()).min(WIDEST_ACCESS);
        is_adjacent && !access.writes() && aliases.alignment(integers, &place) >= Some(bytes)
    };
    op.children().into_iter().filter_map(Access::of).any(joins).then(|| by(4))
}

/// Whether some load finds in the next iteration what the next thread finds in this one.
fn is_sliding_window<'c>(integers: &Integers<'_, 'c>, op: scf::ForOp<'c>) -> bool {
    let Some(own) = integers.form(counter(op)).as_atom() else { return false };
    let slides = |index: &Value<'c>| {
        let (form, step) = (integers.form(*index), integers.form(*index).coefficient(own).unsigned_abs());
        let is_thread = |atom| integers.value(atom).defined_by::<kernel::ThreadIdOp>().is_some();
        form.terms.iter().any(|&(atom, factor)| factor.unsigned_abs() == step && is_thread(atom))
    };
    Access::all(*op)
        .iter()
        .any(|load| !load.writes() && load.array.defining_op().is_none() && load.indices.iter().any(slides))
}

/// Builds the unrolled loop, and returns its results.
fn apply<'c>(b: Builder<'c>, plan: &Plan<'c>, copies: i64) -> Vec<Value<'c>> {
    let run = |b, op: Op<'c>, region, arguments: &[Value<'c>]| {
        copy(b, body(op.region(region)), arguments, &mut Mapping::default())
    };
    let counter = |b: Builder<'c>, op: scf::ForOp<'c>, first, number| {
        arith::addi(b, first, arith::muli(b, op.step(), b.constant(op.step().ty(), number)))
    };
    let iteration = |b, op: scf::ForOp<'c>, counter, carried: &[Value<'c>]| {
        run(b, *op, 0, &[&[counter], carried].concat())
    };
    let iterations = |b, op, first, count, carried| {
        (0..count).fold(carried, |carried: Vec<_>, number| {
            iteration(b, op, counter(b, op, first, number), &carried)
        })
    };
    match *plan {
        Plan::Whole { op, is_ragged: false } => iterations(b, op, op.lower_bound(), copies, op.init_args()),
        Plan::Whole { op, is_ragged: true } => {
            let carried = iterations(b, op, op.lower_bound(), copies - 1, op.init_args());
            let last = counter(b, op, op.lower_bound(), copies - 1);
            let runs = arith::cmpi(b, CmpIPredicate::Slt, last, op.upper_bound());
            branch(b, runs, |b, runs| if runs { iteration(b, op, last, &carried) } else { carried.clone() })
                .results()
                .collect()
        }
        Plan::Partly { op, rest } => {
            let (lower, upper, group) =
                (op.lower_bound(), op.upper_bound(), b.constant(op.step().ty(), copies));
            let span = || arith::subi(b, arith::maxsi(b, lower, upper), lower);
            let end = arith::subi(
                b,
                upper,
                rest.map_or_else(|| arith::remui(b, span(), group), |rest| b.constant(group.ty(), rest)),
            );
            let groups = for_loop(b, [lower, end, group], &op.init_args(), |b, first, carried| {
                iterations(b, op, first, copies, carried.to_vec())
            });
            let carried = Vec::from_iter(groups.results());
            match rest {
                Some(rest) => iterations(b, op, end, rest, carried),
                None => for_loop(b, [end, upper, op.step()], &carried, |b, counter, carried| {
                    iteration(b, op, counter, carried)
                })
                .results()
                .collect(),
            }
        }
        Plan::While(op) => {
            let test = |state: &[Value<'c>]| run(b, *op, 0, state).split_off(1);
            (0..copies).fold(test(&op.inits()), |passed, _| test(&run(b, *op, 1, &passed)))
        }
    }
}
