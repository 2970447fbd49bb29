//! Says what a plan does, and what limits the kernel that results.

use kopt_analysis::accesses::Kind;

use super::axes::{Axis, Digits, Part};
use super::cost::{Estimate, Limit, Model};
use super::search::Search;
use super::shape::{Axes, Plan};
use super::traffic::{Joined, LINE};
use crate::{Kernel, remark};

/// An access that takes this many times the cycles that its bytes need is worth a remark.
const WASTEFUL: f64 = 4.0;

pub fn explain(kernel: &Kernel, search: &Search, plan: &Plan) {
    let (model, users) = (search.model, &search.users);
    let name = |axis: usize| name(&model.axes[axis]);
    if plan != users
        && model.axes.iter().any(|axis| matches!(axis.part, Part::Global(Digits { from: 2.., .. })))
    {
        remark(**kernel, "split the thread's id where the kernel divides it");
    }
    if plan.order != users.order {
        let order = Vec::from_iter(plan.in_order().map(|(axis, _)| name(axis)));
        remark(**kernel, format!("exchanged the axes, so that threads run along {}", order.join(", then ")));
    }
    if plan.in_order().map(|(_, split)| split.threads).ne(users.in_order().map(|(_, split)| split.threads)) {
        let lanes = Vec::from_iter(
            plan.in_order()
                .filter(|(_, split)| split.threads > 1)
                .map(|(_, split)| split.threads.to_string()),
        );
        remark(
            **kernel,
            format!(
                "reshaped the block to {} threads",
                if lanes.is_empty() { "1".into() } else { lanes.join(" × ") }
            ),
        );
    }
    let copies = Vec::from_iter(plan.copies().into_iter().map(|copies| {
        let unit = if copies.is_adjacent { "adjacent threads" } else { "blocks" };
        format!("{} {unit} along {}", copies.count, name(copies.axis))
    }));
    match search.legality.grid_stride_loop.filter(|_| plan.coarsens_loop) {
        Some(op) => remark(
            *op,
            format!(
                "merged {} adjacent iterations of this grid-stride loop into one",
                plan.splits[0].adjacent
            ),
        ),
        None if copies.is_empty() => {
            let (op, why) =
                search.legality.obstacle.unwrap_or_else(|| (**kernel, why_unmerged(search, plan)));
            remark(op, format!("threads are not merged: {why}"));
        }
        None => remark(**kernel, format!("merged {} into one", copies.join(" and "))),
    }
    time(kernel, model, &model.estimate(plan));
    wasteful_accesses(model, plan);
}

pub fn time(kernel: &Kernel, model: &Model, estimate: &Estimate) {
    remark(
        **kernel,
        format!("takes about {:.0} µs, and {}", estimate.microseconds.max(1.0), limit(model, estimate)),
    );
}

pub fn name(axis: &Axis) -> String {
    match axis.part {
        Part::Global(Digits { from: 1, to: Some(to) }) => format!("{} % {to}", axis.of),
        Part::Global(Digits { from, to: Some(to) }) => format!("{} / {from} % {}", axis.of, to / from),
        Part::Global(Digits { from: from @ 2.., to: None }) => format!("{} / {from}", axis.of),
        Part::Loop(_) => "the spread loop".into(),
        Part::Thread => format!("{} within a block", axis.of),
        _ => axis.of.to_string(),
    }
}

fn why_unmerged(search: &Search, plan: &Plan) -> &'static str {
    let merged = || {
        search.seen.iter().filter(|(other, _)| other.instances(Axes::MAX) > 1.0).map(|(_, verdict)| verdict)
    };
    let (estimate, machine) = (search.model.estimate(plan), search.model.machine);
    match merged().find_map(|verdict| verdict.as_ref().err()) {
        Some(why) if merged().all(Result::is_err) => why,
        _ if estimate.threads < f64::from(machine.multiprocessors * machine.threads) => {
            "too few would be left to fill the GPU"
        }
        _ => "that would not ease what limits the kernel",
    }
}

/// Completes "takes about 5 µs, and".
fn limit(model: &Model, estimate: &Estimate) -> String {
    let fill = 100.0 * estimate.threads / f64::from(model.machine.multiprocessors * model.machine.threads);
    match estimate.limit {
        Limit::Memory => format!("is limited by the memory's bandwidth: it moves {:.0} MB", estimate.memory_bytes / 1e6),
        Limit::Cache => "is limited by the L2 cache: blocks load the same data again, or use only parts of 32-byte sectors".into(),
        Limit::Accesses => "is limited by the number of its loads and stores, and of the cache lines that each touches".into(),
        Limit::Instructions => "is limited by the number of its instructions".into(),
        Limit::Doubles => "is limited by its float64 arithmetic".into(),
        Limit::Functions => "is limited by its divisions, functions and conversions between types".into(),
        Limit::Atomics => "is limited by its blocks' atomic updates of the same cells".into(),
        Limit::Blocks => "is limited by the rate at which blocks start; use fewer and larger ones".into(),
        Limit::Latency if fill < 50.0 => {
            format!("is limited by latency: its {:.0} threads fill {:.0}% of the GPU", estimate.threads, fill.ceil())
        }
        Limit::Latency => "is limited by latency: each thread waits for one load or barrier after another".into(),
    }
}

fn wasteful_accesses(model: &Model, plan: &Plan) {
    let along = plan.in_order().find(|(_, split)| split.threads > 1).map_or(0, |(axis, _)| axis);
    for (group, Joined { bytes, .. }) in model.work.groups.iter().zip(model.joined(plan)) {
        let cycles = group.cycles(plan, bytes);
        if cycles < WASTEFUL * (32.0 * bytes / LINE).max(1.0) {
            continue;
        }
        let (what, axis) =
            (if group.kind == Kind::Load { "load" } else { "store" }, name(&model.axes[along]));
        let message = match group.near_step(along) {
            _ if group.is_shared => {
                format!("this {what} has a {cycles:.0}-way conflict among the banks of shared memory")
            }
            step if step.is_nan() => format!("this {what} may not coalesce, as data decides its index"),
            step => format!(
                "this {what} does not coalesce: it steps {step:.0} bytes along {axis}, so a warp touches {cycles:.0} cache lines"
            ),
        };
        remark(group.op, message);
    }
}
