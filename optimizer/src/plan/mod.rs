//! Decides which thread runs each iteration of the loop nest that a launch names.
//!
//! `kernel-merge` asks what is [legal](legality), recovers the [axes], and sums up the [work] of one iteration. The
//! [strategies] then propose [plans](shape), the [cost] model ranks them, and the best is [applied](mapping). Doing
//! nothing is one of the plans.
//!
//! Where a thread gets several iterations, they become loops over *copies*, which run one after another. That is
//! already a correct program. Those loops are marked as free to interleave, and [`kernel-jam`](jam) interleaves them.
//! Later passes then find equal loads and adjacent accesses side by side.

mod axes;
mod cooperate;
mod cost;
mod guards;
mod ids;
mod instructions;
mod interior;
mod jam;
mod legality;
mod mapping;
mod policy;
mod remarks;
mod search;
mod shape;
mod spread;
mod strategies;
mod traffic;
mod work;

use kopt_analysis::accesses::AliasAnalysis;
use kopt_dialects::Result;
use kopt_dialects::facts::LAUNCH;
use kopt_dialects::ir::Attr;
use kopt_dialects::pass::{Pass, Run};
use kopt_program::attributes::LOOP_HINTS;
use kopt_program::machine::Machine;
use kopt_program::{Merge, Program};

use self::axes::{Nest, Part, Space};
pub use self::cooperate::{PASS as COOPERATE, REASSOCIATE};
use self::cost::Model;
pub use self::interior::PASS as SPLIT_INTERIOR;
pub use self::jam::PASS as JAM;
use self::legality::{Legality, has_upstream_attribute};
use self::policy::Policy;
use self::search::Search;
use self::shape::{Axes, Plan};
pub use self::spread::PASS as SPREAD_PASS;
use self::work::Work;
use super::specialize::fix_positions;
use super::{Kernel, structured_kernels};

pub static PASS: Pass = Pass {
    name: "kernel-merge",
    summary: "Plan the launch: exchange and split axes, reshape blocks, and merge threads (thread coarsening)",
    options: &[OPTION],
    run: |run| each_unplanned(run, |program, kernel, policy| plan(program, kernel, policy)),
};

/// On a loop from 0 to a constant whose iterations may be interleaved in any way.
const COPIES: &str = "kernel.copies";

pub const OPTION: (&str, &str) =
    ("merge", "auto (default), off, eager, a percentage of auto's factor, rankN for the Nth best, or seedN");

fn each_unplanned<'c>(run: &Run<'c>, rewrite: impl Fn(&mut Program<'c>, &Kernel<'c>, Policy)) -> Result<'c> {
    let mut program = Program::of(run.root)?;
    let merge = run.option("merge")?.unwrap_or_default();
    for kernel in structured_kernels(&program) {
        if merge != Merge::Off && kernel.attribute(LAUNCH).is_none() {
            rewrite(&mut program, &kernel, Policy(merge));
        }
    }
    Ok(())
}

fn plan<'c>(program: &Program<'c>, kernel: &Kernel<'c>, policy: Policy) {
    fix_positions(kernel);
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let legality = Legality::of(program, kernel, &integers, &aliases);
    let space = Space::recover(kernel, &integers, &legality);
    let (axes, nest) = (&space.axes[..], space.wrap(kernel));

    let work = Work::of(kernel, &kernel.integers(), &aliases, axes, &nest, &legality, &[]);
    let (machine, may_step_back) = (Machine::read(kernel.op), legality.global_writes.is_some());
    let model = Model { machine, axes, work: &work, may_step_back, joined: Default::default() };
    let users = Plan::of_user(axes, &kernel.facts);
    let mut search = Search { model: &model, legality: &legality, users, policy, seen: Default::default() };

    let mut plans = if legality.obstacle.is_some() { Vec::new() } else { preferred(&mut search) };
    plans.retain(|plan| *plan == search.users || is_sound(&search, plan));
    let plan = plans
        .into_iter()
        .find(|plan| shared_arrays_fit(kernel, &nest, &legality, plan))
        .unwrap_or(search.users.clone());
    remarks::explain(kernel, &search, &plan);
    for op in model.loops_to_keep_rolled(&plan) {
        op.set_attribute(LOOP_HINTS, Attr::no_unrolling(op.cx()));
    }
    if let Some(blocks) = model.min_blocks(&plan).filter(|_| policy.limits_registers()) {
        set_min_blocks(kernel, blocks);
    }
    if plan != search.users && !plan.coarsens_loop
        || axes.iter().any(|axis| matches!(axis.part, Part::Loop(_)))
    {
        return mapping::distribute(kernel, axes, nest, &plan, &legality, model.steps_back(&plan));
    }
    mapping::keep(kernel, axes, nest);
    if let Some(op) = legality.grid_stride_loop.filter(|_| plan.coarsens_loop) {
        mapping::coarsen_loop(op, plan.splits[0].adjacent.into());
    }
}

/// Limits the registers to what so many blocks on a multiprocessor can have, unless the user has set a limit.
fn set_min_blocks(kernel: &Kernel, blocks: f64) {
    if kernel.op.max_registers().or(kernel.op.min_blocks()).is_none() && !has_upstream_attribute(kernel) {
        kernel.op.set_min_blocks(blocks as i32);
    }
}

/// The plans that the option asks for, the best first.
fn preferred(search: &mut Search) -> Vec<Plan> {
    let Policy(merge) = search.policy;
    let copies = |plan: &Plan| plan.instances(Axes::MAX);
    if let Merge::Drawn(seed) = merge {
        return vec![search.draw(seed)];
    }
    let mut plans = search.rank();
    match merge {
        Merge::Eager => plans.sort_by_key(|plan| (copies(plan).log2() - 2.0).abs() as u32),
        Merge::Scaled(per_cent) => {
            let wanted = (copies(&plans[0]) * f64::from(per_cent) / 100.0).max(1.0).log2().floor();
            plans.sort_by_key(|plan| (copies(plan).log2() - wanted).abs() as u32);
        }
        Merge::Ranked(place) => plans = search::unlike(plans).skip(place.into()).collect(),
        _ => {}
    }
    plans
}

/// The strategies propose only what is legal. A result rests on that, so it is checked once more.
fn is_sound(search: &Search, plan: &Plan) -> bool {
    let keeps_block = plan.order == search.users.order
        && plan.splits[..3.min(plan.splits.len())] == search.users.splits[..3.min(plan.splits.len())];
    let merges_blocks = plan.splits.iter().skip(3).all(|split| split.threads == 1 && split.adjacent == 1);
    if plan.coarsens_loop {
        search.legality.grid_stride_loop.is_some()
    } else {
        search.legality.may_remap_threads || keeps_block && merges_blocks
    }
}

/// Merging along several axes may need more copies of an array than along each alone.
fn shared_arrays_fit<'c>(kernel: &Kernel<'c>, nest: &Nest<'c>, legality: &Legality<'c>, plan: &Plan) -> bool {
    let copies = plan.copies();
    if legality.shared.is_empty() || copies.is_empty() {
        return true;
    }
    let variance = legality.variance(kernel, copies.iter().map(|copies| nest.counters[copies.axis]));
    let growth = legality.shared.iter().map(|array| {
        let own =
            copies.iter().enumerate().filter(|(at, _)| variance.of(array.handle.result()).varies_along(*at));
        array.bytes() * (own.map(|(_, copies)| copies.count as u64).product::<u64>() - 1)
    });
    growth.sum::<u64>() <= legality.spare_bytes
}
