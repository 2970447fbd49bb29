//! Ranks the strategies' proposals with the cost model, and takes the best if it beats every plan of `kernel-merge`.

use std::cell::OnceCell;

use kopt_analysis::accesses::AliasAnalysis;
use kopt_analysis::integers::Integers;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::scf;
use kopt_program::facts::LARGEST_GRID;
use kopt_program::machine::Machine;

use super::nest_analysis::{Candidate, NestAnalysis, is_innermost_with_accesses};
use super::recipes::Recipes;
use super::why_not::{self, Refusal};
use super::{Proposal, Strategies, Strategy, loads, records, stage, tile};
use crate::Kernel;
use crate::plan::axes::{Axis, Nest};
use crate::plan::cost::{Estimate, Model};
use crate::plan::legality::Legality;
use crate::plan::policy::{Pick, Policy};
use crate::plan::remarks;
use crate::plan::search::Search;
use crate::plan::shape::Plan;
use crate::plan::work::Work;

/// By how much a plan must beat the best plain one.
const MARGIN: f64 = 1.1;
const MAX_LENGTH: f64 = 5000.0;
const MAX_REGISTERS: f64 = 200.0;
/// So many instructions count as much as the time.
const DOUBLING_LENGTH: f64 = 40_000.0;

pub(super) struct Choice<'c> {
    pub strategy: Box<dyn Strategy<'c> + 'c>,
    pub proposal: Proposal,
    pub estimate: Estimate,
    pub recipes: Recipes<'c>,
}

pub(super) struct Planner<'a, 'c> {
    kernel: &'a Kernel<'c>,
    aliases: AliasAnalysis<'a, 'c>,
    legality: Legality<'c>,
    axes: &'a [Axis],
    nest: &'a Nest<'c>,
    policy: Policy,
    /// The microseconds of the best plain plan.
    plain: OnceCell<f64>,
}

impl<'a, 'c> Planner<'a, 'c> {
    pub fn new(
        kernel: &'a Kernel<'c>,
        aliases: AliasAnalysis<'a, 'c>,
        legality: Legality<'c>,
        axes: &'a [Axis],
        nest: &'a Nest<'c>,
        policy: Policy,
    ) -> Self {
        Self { kernel, aliases, legality, axes, nest, policy, plain: OnceCell::new() }
    }

    /// The first kind of strategy that has a plan good enough.
    pub fn best(&self) -> Option<Choice<'c>> {
        let tiled =
            self.policy.tries_tiling().then(|| self.choose(tile::strategies, why_not::not_tiled)).flatten();
        tiled.or_else(|| self.choose_staging()).or_else(|| self.choose(records::strategies, |_, _| {}))
    }

    fn choose_staging(&self) -> Option<Choice<'c>> {
        let recipes = Recipes::new(&self.kernel.integers(), &self.aliases, self.nest);
        let loops = self.nest.body.parent().all::<scf::ForOp>().into_iter();
        loops.filter(|op| is_innermost_with_accesses(*op)).for_each(|op| loads::split_guarded(&recipes, op));
        let machine = Machine::read(self.kernel.op);
        self.choose(stage::strategies, |analysis, refusal| why_not::not_staged(analysis, machine, refusal))
    }

    /// The best proposal of the strategies that `find` gives. If none is good enough, `explain` may say why.
    fn choose(
        &self,
        find: fn(&NestAnalysis<'_, 'c>, &[Candidate<'c>]) -> Strategies<'c>,
        explain: impl Fn(&NestAnalysis, Refusal),
    ) -> Option<Choice<'c>> {
        let integers = self.kernel.integers();
        let analysis = NestAnalysis::new(&integers, &self.aliases, self.nest, self.axes, self.policy);
        let mut strategies = find(&analysis, &analysis.candidates());
        match self.rank(&integers, &strategies) {
            Ok((at, proposal, estimate)) => Some(Choice {
                strategy: strategies.swap_remove(at),
                proposal,
                estimate,
                recipes: analysis.recipes,
            }),
            Err(refusal) => {
                if self.policy.explains_refusals() {
                    explain(&analysis, refusal);
                }
                None
            }
        }
    }

    /// The winning proposal, with the position of its strategy.
    fn rank(
        &self,
        integers: &Integers<'_, 'c>,
        strategies: &Strategies<'c>,
    ) -> Result<(usize, Proposal, Estimate), Refusal> {
        if strategies.is_empty() {
            return Err(Refusal::NoLoop);
        }
        let survey = |left_out: &[Op<'c>]| {
            Work::of(self.kernel, integers, &self.aliases, self.axes, self.nest, &self.legality, left_out)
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
        let (.., best) = ranked.first().ok_or(Refusal::TooLarge)?;
        let place = match self.policy.pick() {
            Pick::Random(bits) => bits as usize % ranked.len(),
            Pick::Ranked(place) => place,
            Pick::Lighter => {
                ranked.iter().position(|(.., it)| it.registers < 0.8 * best.registers).unwrap_or(0)
            }
            Pick::Best => 0,
        };
        let (at, proposal, estimate) = ranked.into_iter().nth(place).ok_or(Refusal::TooLarge)?;
        let pays = self.policy.ignores_cost() || estimate.microseconds * MARGIN < self.plain(&whole);
        if !pays {
            return Err(Refusal::NoGain { with: estimate.microseconds, without: self.plain(&whole) });
        }
        remarks::time(self.kernel, &whole, &estimate);
        Ok((at, proposal, estimate))
    }

    fn model<'s>(&'s self, work: &'s Work<'c>) -> Model<'s, 'c> {
        let machine = Machine::read(self.kernel.op);
        Model { machine, axes: self.axes, work, may_step_back: false, joined: Default::default() }
    }

    fn is_possible(&self, rest: &Work, Proposal { plan, cost, .. }: &Proposal, estimate: &Estimate) -> bool {
        let is_sensible = estimate.registers <= MAX_REGISTERS && plan.instances(rest.uneven) == 1.0;
        cost.shared_bytes <= self.legality.spare_bytes as f64
            && estimate.length <= MAX_LENGTH
            && estimate.threads / cost.threads <= f64::from(LARGEST_GRID[0] / 8)
            && (is_sensible || self.policy.ignores_cost())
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
                policy: Policy::default(),
                seen: Default::default(),
            };
            model.estimate(&search.rank()[0]).microseconds
        })
    }
}
