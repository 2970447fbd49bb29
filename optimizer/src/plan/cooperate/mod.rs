//! Lets a block's threads run a loop together, through shared memory.
//!
//! The strategies [tile] a loop whose loads several threads have in common; [stage] one that too few threads run, or whose
//! accesses do not coalesce; and stage the stores of [records]. None looks at what the loop computes. Each iteration of the space keeps its
//! own operations and their order, and only some other thread may fetch or prepare its operands.
//!
//! A loop that the tensor cores can run is a [product], and needs no estimate.
//!
//! The kernel must be one whose iterations may go to any thread. A strategy's best plan is taken if the cost model puts it
//! clearly ahead of all that [`kernel-merge`](super) would do. Otherwise the kernel stays as it was, for that pass.

mod bounds;
mod lift;
mod loads;
mod nest_analysis;
mod operand;
mod placement;
mod product;
mod recipes;
mod records;
mod stage;
mod tile;

use std::cell::OnceCell;

use kopt_analysis::accesses::{AliasAnalysis, is_local_array};
use kopt_analysis::waits::is_barrier;
use kopt_dialects::ir::{Builder, Mapping, Op};
use kopt_dialects::ops::{memref, scf};
use kopt_dialects::pass::Pass;
use kopt_program::facts::LARGEST_GRID;
use kopt_program::machine::Machine;
use kopt_program::{Merge, Program};

use self::nest_analysis::{Candidate, NestAnalysis, is_innermost_with_accesses};
use self::placement::{Placement, Pool};
use self::product::Product;
use self::recipes::Recipes;
use super::axes::{Axis, Nest, Space};
use super::cost::{BlockCost, Estimate, Model};
use super::interior::interior;
use super::legality::Legality;
use super::search::Search;
use super::shape::Plan;
use super::work::Work;
use super::{OPTION, each_unplanned, remarks, set_min_blocks};
use crate::simplify::{remove_dead_code, simplify};
use crate::specialize::fix_positions;
use crate::{Kernel, SPREAD};

pub static PASS: Pass = Pass {
    name: "kernel-cooperate",
    summary: "Tile or stage loops through shared memory, and plan the launch for that",
    options: &[OPTION, REASSOCIATE],
    run: |run| {
        let may_reassociate = run.flag(REASSOCIATE.0)?;
        each_unplanned(run, |program, kernel, effort| cooperate(program, kernel, effort, may_reassociate))
    },
};

pub const REASSOCIATE: (&str, &str) =
    ("reassociate", "let the tensor cores reorder any sum of products of halves");

/// By how much a plan must beat the best plain one.
const MARGIN: f64 = 1.1;
/// A kernel with more loops would take too long to compile.
const MAX_LOOPS: usize = 8;
const MAX_LENGTH: f64 = 5000.0;
const MAX_REGISTERS: f64 = 200.0;
/// So many instructions count as much as the time.
const DOUBLING_LENGTH: f64 = 40_000.0;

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

struct Choice<'c> {
    strategy: Box<dyn Strategy<'c> + 'c>,
    proposal: Proposal,
    estimate: Estimate,
    recipes: Recipes<'c>,
}

struct Planner<'a, 'c> {
    kernel: &'a Kernel<'c>,
    aliases: AliasAnalysis<'a, 'c>,
    legality: Legality<'c>,
    axes: &'a [Axis],
    nest: &'a Nest<'c>,
    effort: Merge,
    /// The microseconds of the best plain plan.
    plain: OnceCell<f64>,
}

fn cooperate<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>, effort: Merge, may_reassociate: bool) {
    let is_wanted = match effort {
        Merge::Eager => false,
        Merge::Drawn(seed) => seed / 2 % 8 != 0,
        _ => true,
    };
    if !is_wanted || !may_apply(kernel) {
        return;
    }
    // The analyses need the nest, so the kernel is put back if no plan is good enough.
    let original = Builder::before(**kernel).clone_op(**kernel, &mut Mapping::default());
    if attempt(program, kernel, effort, may_reassociate).is_none() {
        kernel.region(0).take_body(original.region(0));
    }
    original.erase();
}

/// A quick look, which spares most kernels the rest.
fn may_apply(kernel: &Kernel) -> bool {
    let is_own = |op: &&scf::ForOp| op.attribute(SPREAD).is_none() && is_innermost_with_accesses(**op);
    let loops = kernel.all::<scf::ForOp>().iter().filter(is_own).count();
    let has_fields = |store: memref::StoreOp| {
        let mut stores = store.memref().uses().filter(|operand| operand.owner().is::<memref::StoreOp>());
        stores.nth(records::MIN_FIELDS - 1).is_some()
    };
    let is_obstacle = |op: Op| is_local_array(op) || is_barrier(op) || interior(op).is_some();
    loops <= MAX_LOOPS
        && (loops > 0 || kernel.all().into_iter().any(has_fields))
        && !kernel.descendants().into_iter().any(is_obstacle)
}

fn attempt<'c>(
    program: &mut Program<'c>,
    kernel: &Kernel<'c>,
    effort: Merge,
    may_reassociate: bool,
) -> Option<()> {
    fix_positions(kernel);
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let legality = Legality::of(program, kernel, &integers, &aliases);
    // A drawn plan would otherwise seldom get to merge a grid-stride loop's iterations.
    (legality.may_reshape && !(matches!(effort, Merge::Drawn(_)) && legality.grid_stride_loop.is_some()))
        .then_some(())?;
    let legality = Legality { grid_stride_loop: None, ..legality };
    let space = Space::recover(kernel, &integers, &legality);
    let (axes, nest) = (&space.axes[..], space.wrap(kernel));
    let loops = kernel.all::<scf::ForOp>();
    simplify(kernel);
    // A nest that does nothing is gone.
    let left = kernel.all::<scf::ForOp>();
    (left.get(..axes.len())? == &loops[..axes.len()]).then_some(())?;

    // Ops will run for iterations that the launch does not have.
    nest.outermost.descendants().into_iter().for_each(Op::withdraw_promises);
    let integers = kernel.integers();
    for &op in left[axes.len()..].iter().filter(|op| is_innermost_with_accesses(**op)) {
        loads::hoist_invariant(&integers, &aliases, op);
    }
    if kernel
        .descendants()
        .into_iter()
        .flat_map(Op::results)
        .any(|value| matches!(value.ty().bits(), Some(8 | 16)))
    {
        let integers = kernel.integers();
        let analysis = NestAnalysis::new(&integers, &aliases, &nest, axes);
        if let Some(product) = Product::find(&analysis, Machine::read(kernel.op), effort, may_reassociate) {
            let (plan, recipes) = (product.plan(axes.len()), analysis.recipes);
            let placement = Placement::open(axes, &nest, &plan, plan.threads());
            product.build(kernel, &nest, &recipes, placement, &mut Pool::new(program, &nest));
            remove_dead_code(kernel.block());
            set_min_blocks(kernel, product.resident().into());
            return Some(());
        }
    }
    let planner = Planner { kernel, aliases, legality, axes, nest: &nest, effort, plain: OnceCell::new() };
    let skips_tiling = matches!(effort, Merge::Drawn(seed) if seed / 16 % 16 == 0);
    let tiled = (!skips_tiling).then(|| planner.choose(tile::strategies)).flatten();
    let Choice { strategy, proposal, estimate, recipes } =
        tiled.or_else(|| planner.choose_staging()).or_else(|| planner.choose(records::strategies))?;

    let placement = Placement::open(axes, &nest, &proposal.plan, proposal.cost.threads as i64);
    let (top, pool) = (nest.body.parent(), Pool::new(program, &nest));
    strategy.build(
        &proposal,
        &mut Site {
            axes,
            top,
            recipes: &recipes,
            placement: &placement,
            pool,
            has_async_copies: Machine::read(kernel.op).has_async_copies(),
        },
    );
    placement.close(kernel, &nest);
    remove_dead_code(kernel.block());
    // After a spill, the assembler is left to take what registers it needs.
    if matches!(effort, Merge::Auto | Merge::Ranked(_)) {
        set_min_blocks(kernel, estimate.resident);
    }
    Some(())
}

impl<'c> Planner<'_, 'c> {
    fn ignores_cost(&self) -> bool {
        matches!(self.effort, Merge::Drawn(_))
    }

    fn choose_staging(&self) -> Option<Choice<'c>> {
        let recipes = Recipes::new(&self.kernel.integers(), &self.aliases, self.nest);
        let loops = self.nest.body.parent().all::<scf::ForOp>().into_iter();
        loops.filter(|op| is_innermost_with_accesses(*op)).for_each(|op| loads::split_guarded(&recipes, op));
        self.choose(stage::strategies)
    }

    fn choose(
        &self,
        find: fn(&NestAnalysis<'_, 'c>, &[Candidate<'c>], bool) -> Strategies<'c>,
    ) -> Option<Choice<'c>> {
        let (kernel, integers) = (self.kernel, self.kernel.integers());
        let analysis = NestAnalysis::new(&integers, &self.aliases, self.nest, self.axes);
        let mut strategies = find(&analysis, &analysis.candidates(self.ignores_cost()), self.ignores_cost());
        strategies.first()?;
        let survey = |left_out: &[Op<'c>]| {
            Work::of(kernel, &integers, &self.aliases, self.axes, self.nest, &self.legality, left_out)
        };
        let all = survey(&[]);
        let whole = self.model(&all);

        let mut ranked = Vec::new();
        for (at, strategy) in strategies.iter().enumerate() {
            let rest = survey(&strategy.replaced());
            let (model, visits) =
                (self.model(&rest), Vec::from_iter(strategy.replaced().iter().map(|op| rest.visits[op])));
            for mut proposal in strategy.proposals(self.axes, &visits) {
                proposal.cost.memory_bytes += whole.memory_bytes(&proposal.plan);
                let estimate = model.estimate_with(&proposal.plan, &proposal.cost);
                if self.is_possible(&rest, &proposal, &estimate) {
                    ranked.push((at, proposal, estimate));
                }
            }
        }
        let score = |estimate: &Estimate| estimate.microseconds * (1.0 + estimate.length / DOUBLING_LENGTH);
        ranked.sort_by(|a, b| score(&a.2).total_cmp(&score(&b.2)));
        let (.., best) = ranked.first()?;
        let place = match self.effort {
            Merge::Drawn(seed) => seed as usize / 256 % ranked.len(),
            Merge::Ranked(place) => place.into(),
            Merge::Scaled(..100) => {
                ranked.iter().position(|(.., it)| it.registers < 0.8 * best.registers).unwrap_or(0)
            }
            _ => 0,
        };
        let (at, proposal, estimate) = ranked.into_iter().nth(place)?;
        (self.ignores_cost() || estimate.microseconds * MARGIN < self.plain(&whole)).then_some(())?;
        remarks::time(kernel, &whole, &estimate);
        Some(Choice { strategy: strategies.swap_remove(at), proposal, estimate, recipes: analysis.recipes })
    }

    fn model<'a>(&'a self, work: &'a Work<'c>) -> Model<'a, 'c> {
        let machine = Machine::read(self.kernel.op);
        Model { machine, axes: self.axes, work, may_step_back: false, joined: Default::default() }
    }

    fn is_possible(&self, rest: &Work, Proposal { plan, cost, .. }: &Proposal, estimate: &Estimate) -> bool {
        let is_sensible = estimate.registers <= MAX_REGISTERS && plan.instances(rest.uneven) == 1.0;
        cost.shared_bytes <= self.legality.spare_bytes as f64
            && estimate.length <= MAX_LENGTH
            && estimate.threads / cost.threads <= f64::from(LARGEST_GRID[0] / 8)
            && (is_sensible || self.ignores_cost())
    }

    fn plain(&self, whole: &Model<'_, 'c>) -> f64 {
        *self.plain.get_or_init(|| {
            let model =
                Model { may_step_back: self.legality.global_writes.is_some(), ..self.model(whole.work) };
            let users = Plan::of_user(self.axes, &self.kernel.facts);
            let mut search = Search {
                model: &model,
                legality: &self.legality,
                users,
                ignores_cost: false,
                seen: Default::default(),
            };
            model.estimate(&search.rank()[0]).microseconds
        })
    }
}
