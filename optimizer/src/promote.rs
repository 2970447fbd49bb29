//! Scalar promotion: keeps a cell that a loop stores to in every iteration in a register, and stores it once after the loop.
//!
//! ```text
//! for k in range(n): c[i] += x[k]    →    t = c[i]; for k in range(n): t += x[k]; c[i] = t
//! ```
//!
//! It is legal if nothing in the loop orders memory, since another thread that touched the cell meanwhile would then race,
//! and if no other access in the loop may alias the cell.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Kind, Root};
use kopt_analysis::integers::Integers;
use kopt_dialects::ir::Builder;
use kopt_dialects::ops::{memref, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, guard_entry, terminator, with_carried};

use super::{Kernel, pass, remark};
use crate::invariants::{hoist, is_invariant};

pub static PASS: Pass = pass!(
    "kernel-promote-accumulators",
    "Keep an element that a loop updates in a register (scalar promotion)",
    promote_all
);

/// Each cell of a loop is compared with each other one.
const MAX_CELLS: usize = 1024;

fn promote_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    // Each round moves accesses out of the loops that hold no other that has some to move.
    loop {
        let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
        let loops = kernel.all::<scf::ForOp>().into_iter().rev();
        let mut plans = Vec::from_iter(
            loops.map(|op| (op, cells(&integers, &aliases, op))).filter(|(_, cells)| !cells.is_empty()),
        );
        plans.dedup_by(|outer, inner| outer.0.is_ancestor_of(*inner.0));
        if plans.is_empty() {
            return;
        }
        let plans = Vec::from_iter(
            plans
                .into_iter()
                .map(|(op, cells)| (op, cells, integers.trips(op).is_some_and(|trips| trips.min > 0))),
        );
        // A loop's results may be among the indices of a later one, so the later goes first.
        plans.into_iter().for_each(|(op, cells, always_runs)| promote(op, &cells, always_runs));
    }
}

/// For each cell that can move, its accesses in order.
fn cells<'c>(
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
) -> Vec<Vec<Access<'c>>> {
    let mut places = IndexMap::<_, Vec<Access>>::new();
    for access in Access::all_unordered(*op).unwrap_or_default() {
        places.entry(access.place(integers)).or_default().push(access);
    }
    if places.len() > MAX_CELLS {
        return Vec::new();
    }
    let can_move = |access: &Access<'c>| {
        access.is_plain() && access.kind != Kind::Update && access.op.parent() == Some(*op)
    };
    let mut cells = Vec::new();
    for (place, accesses) in &places {
        let (root, first) = (aliases.root(place.array), &accesses[0]);
        if matches!(root, Root::Local(_)) && !first.indices.is_empty()
            || !accesses.iter().any(|access| access.kind == Kind::Store)
            || !accesses.iter().all(can_move)
            || !first.indices.iter().chain([&first.array]).all(|value| is_invariant(*value, *op))
        {
            continue;
        }
        let mut others = places
            .iter()
            .filter(|(other, _)| *other != place && aliases.may_overlap(root, aliases.root(other.array)));
        match others
            .find(|(other, theirs)| theirs.iter().any(|access| !place.is_disjoint(1, other, access.count)))
        {
            Some(_) => remark(
                first.op,
                "this cell stays in memory during the loop: another access there may reach it",
            ),
            None => cells.push(accesses.clone()),
        }
    }
    cells
}

fn promote<'c>(op: scf::ForOp<'c>, cells: &[Vec<Access<'c>>], always_runs: bool) {
    let firsts = Vec::from_iter(cells.iter().map(|accesses| &accesses[0]));
    for first in &firsts {
        remark(first.op, "kept this cell in a register during the loop");
        first.indices.iter().chain([&first.array]).for_each(|value| _ = hoist(*value, *op));
    }
    if !always_runs {
        guard_entry(op);
    }
    let (b, block) = (Builder::before(*op), body(op.region()));
    let loaded = firsts.iter().map(|first| memref::load(b, first.array, &first.indices));
    let new = with_carried(op, &Vec::from_iter(op.init_args().into_iter().chain(loaded)));
    let (mut next, results) = (Vec::from_iter(terminator(block).operands()), Vec::from_iter(new.results()));
    let (old_results, lasts) = results.split_at(next.len());
    let mut currents = Vec::new();
    for (accesses, last) in cells.iter().zip(lasts) {
        memref::StoreOp::build(b, *last, accesses[0].array, &accesses[0].indices);
        let argument = block.insert_argument(block.arguments().len(), last.ty(), b.location);
        currents.push(argument);
    }
    // The yield holds each cell's latest value, so that it follows a load that is replaced later.
    next.extend(currents);
    terminator(block).set_operands(&next);
    for (position, accesses) in (old_results.len()..).zip(cells) {
        for access in accesses {
            match access.kind {
                Kind::Store => terminator(block).set_operand(position, access.value()),
                _ => access.op.result().replace_uses(terminator(block).operand(position)),
            }
            access.op.erase();
        }
    }
    op.replace(old_results);
}
