//! Lets a block's threads run a loop together, through shared memory. There are four strategies:
//!
//! - [product]: a matrix product of bytes or halves goes to the tensor cores;
//! - [tile]: a loop whose loads several threads have in common;
//! - [stage]: a loop that too few threads run, or whose accesses do not coalesce;
//! - [records]: the stores of an array of structures.
//!
//! The last three do not look at what the loop computes. Each iteration of the launch keeps its own operations and
//! their order, and other threads only load or prepare its operands. Their best plan is taken if the [cost
//! model](planner) puts it clearly ahead of all that [`kernel-merge`](super) would do. Otherwise the kernel stays as it
//! was, for that pass.
//!
//! The kernel must be one whose iterations may go to any thread.

mod bounds;
mod lift;
mod loads;
mod nest_analysis;
mod operand;
mod placement;
mod planner;
mod product;
mod recipes;
mod records;
mod stage;
mod tile;
mod values;
mod why_not;

use kopt_analysis::accesses::{AliasAnalysis, is_local_array};
use kopt_analysis::waits::is_barrier;
use kopt_dialects::ir::{Builder, Mapping, Op};
use kopt_dialects::ops::{memref, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::machine::Machine;

use self::nest_analysis::{NestAnalysis, is_innermost_with_accesses};
use self::placement::{Placement, Pool};
use self::planner::{Choice, Planner};
use self::product::Product;
use self::recipes::Recipes;
use super::axes::{Axis, Nest, Space};
use super::cost::BlockCost;
use super::interior::interior;
use super::legality::Legality;
use super::policy::Policy;
use super::shape::Plan;
use super::{OPTION, each_unplanned, set_min_blocks};
use crate::simplify::{remove_dead_code, simplify};
use crate::specialize::fix_positions;
use crate::{Kernel, SPREAD};

pub static PASS: Pass = Pass {
    name: "kernel-cooperate",
    summary: "Tile or stage loops through shared memory, or move them to the tensor cores",
    options: &[OPTION, REASSOCIATE],
    run: |run| {
        let may_reassociate = run.flag(REASSOCIATE.0)?;
        each_unplanned(run, |program, kernel, policy| cooperate(program, kernel, policy, may_reassociate))
    },
};

pub const REASSOCIATE: (&str, &str) =
    ("reassociate", "let the tensor cores reorder any sum of products of halves");

/// A kernel with more loops would take too long to compile.
const MAX_LOOPS: usize = 8;

/// Some loops or stores, and the ways in which a block could run them together.
trait Strategy<'c> {
    fn replaced(&self) -> Vec<Op<'c>>;

    /// `visits` says how often an iteration comes to each of those.
    fn proposals(&self, axes: &[Axis], visits: &[f64]) -> Vec<Proposal>;

    /// Replaces them by code that all of a block's threads come to.
    fn build(&self, proposal: &Proposal, site: &mut Site<'_, 'c>);
}

#[derive(Clone)]
struct Proposal {
    plan: Plan,
    /// How much of a loop is done between two barriers, in the strategy's own terms.
    depth: i64,
    cost: BlockCost,
}

/// What a strategy builds with.
struct Site<'a, 'c> {
    axes: &'a [Axis],
    top: Op<'c>,
    recipes: &'a Recipes<'c>,
    placement: &'a Placement<'c>,
    pool: Pool<'a, 'c>,
    has_async_copies: bool,
}

type Strategies<'c> = Vec<Box<dyn Strategy<'c> + 'c>>;

fn cooperate<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>, policy: Policy, may_reassociate: bool) {
    if !policy.tries_cooperation() || !may_apply(kernel) {
        return;
    }
    if let Some(why) = obstacle(kernel) {
        if policy.explains_refusals() {
            why_not::kernel_is_not_tiled(program, kernel, &why);
        }
        return;
    }
    // The analyses need the nest, so the kernel is put back if no plan is good enough.
    let original = Builder::before(**kernel).clone_op(**kernel, &mut Mapping::default());
    if attempt(program, kernel, policy, may_reassociate).is_none() {
        kernel.region(0).take_body(original.region(0));
    }
    original.erase();
}

/// A quick test, which saves most kernels the cost of building a nest.
fn may_apply(kernel: &Kernel) -> bool {
    let has_fields = |store: memref::StoreOp| {
        let mut stores = store.memref().uses().filter(|operand| operand.owner().is::<memref::StoreOp>());
        stores.nth(records::MIN_FIELDS - 1).is_some()
    };
    let is_planned_otherwise = |op: Op| is_barrier(op) || interior(op).is_some();
    (count_loops(kernel) > 0 || kernel.all().into_iter().any(has_fields))
        && !kernel.descendants().into_iter().any(is_planned_otherwise)
}

fn obstacle(kernel: &Kernel) -> Option<String> {
    if kernel.descendants().into_iter().any(is_local_array) {
        return Some("the kernel has a local array".into());
    }
    (count_loops(kernel) > MAX_LOOPS).then(|| format!("the kernel has more than {MAX_LOOPS} innermost loops"))
}

/// The loops that the strategies would look at.
fn count_loops(kernel: &Kernel) -> usize {
    let is_own = |op: &&scf::ForOp| op.attribute(SPREAD).is_none() && is_innermost_with_accesses(**op);
    kernel.all::<scf::ForOp>().iter().filter(is_own).count()
}

/// Returns `None` if no strategy is taken. The kernel is then half rewritten, and must be put back.
fn attempt<'c>(
    program: &mut Program<'c>,
    kernel: &Kernel<'c>,
    policy: Policy,
    may_reassociate: bool,
) -> Option<()> {
    fix_positions(kernel);
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let legality = Legality::of(program, kernel, &integers, &aliases);
    // A drawn plan would otherwise seldom get to merge a grid-stride loop's iterations.
    (legality.may_reshape && !(policy.ignores_cost() && legality.grid_stride_loop.is_some())).then_some(())?;
    let legality = Legality { grid_stride_loop: None, ..legality };
    let space = Space::recover(kernel, &integers, &legality);
    let (axes, nest) = (&space.axes[..], space.wrap(kernel));
    normalize(kernel, &aliases, &nest)?;

    if has_narrow_values(kernel) {
        let integers = kernel.integers();
        let analysis = NestAnalysis::new(&integers, &aliases, &nest, axes, policy);
        if let Some(product) = Product::find(&analysis, Machine::read(kernel.op), may_reassociate) {
            let recipes = analysis.recipes;
            build_product(program, kernel, axes, &nest, &product, &recipes);
            return Some(());
        }
    }
    let choice = Planner::new(kernel, aliases, legality, axes, &nest, policy).best()?;
    build_choice(program, kernel, axes, &nest, &choice);
    if policy.limits_registers() {
        set_min_blocks(kernel, choice.estimate.resident);
    }
    Some(())
}

/// Prepares a new nest for the strategies. Returns `None` if it does nothing, and so has been removed.
fn normalize<'c>(kernel: &Kernel<'c>, aliases: &AliasAnalysis<'_, 'c>, nest: &Nest<'c>) -> Option<()> {
    let depth = nest.counters.len();
    let before = kernel.all::<scf::ForOp>();
    simplify(kernel);
    let after = kernel.all::<scf::ForOp>();
    (after.get(..depth)? == &before[..depth]).then_some(())?;

    // Ops will run for iterations that the launch does not have.
    nest.outermost.descendants().into_iter().for_each(Op::withdraw_promises);
    let integers = kernel.integers();
    for &op in after[depth..].iter().filter(|op| is_innermost_with_accesses(**op)) {
        loads::hoist_invariant(&integers, aliases, op);
    }
    Some(())
}

/// Whether any value has the 8 or 16 bits that the tensor cores multiply.
fn has_narrow_values(kernel: &Kernel) -> bool {
    let mut values = kernel.descendants().into_iter().flat_map(Op::results);
    values.any(|value| matches!(value.ty().bits(), Some(8 | 16)))
}

fn build_product<'c>(
    program: &mut Program<'c>,
    kernel: &Kernel<'c>,
    axes: &[Axis],
    nest: &Nest<'c>,
    product: &Product<'c>,
    recipes: &Recipes<'c>,
) {
    let plan = product.plan(axes.len());
    let placement = Placement::open(axes, nest, &plan, plan.threads());
    product.build(kernel, nest, recipes, placement, &mut Pool::new(program, nest));
    remove_dead_code(kernel.block());
    set_min_blocks(kernel, product.resident().into());
}

fn build_choice<'c>(
    program: &mut Program<'c>,
    kernel: &Kernel<'c>,
    axes: &[Axis],
    nest: &Nest<'c>,
    choice: &Choice<'c>,
) {
    let Choice { strategy, proposal, recipes, .. } = choice;
    let placement = Placement::open(axes, nest, &proposal.plan, proposal.cost.threads as i64);
    let mut site = Site {
        axes,
        top: nest.body.parent(),
        recipes,
        placement: &placement,
        pool: Pool::new(program, nest),
        has_async_copies: Machine::read(kernel.op).has_async_copies(),
    };
    strategy.build(proposal, &mut site);
    placement.close(kernel, nest);
    remove_dead_code(kernel.block());
}
