//! Ranks plans by local search: from a few starting plans, it keeps taking the best proposal of each strategy.

use std::hash::{BuildHasher, Hash};

use indexmap::IndexMap;
use kopt_program::facts::LARGEST_GRID;
use kopt_program::machine::Machine;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::cost::{Estimate, Model};
use super::jam::{MAX_COPIES, MAX_DIMENSIONS};
use super::legality::Legality;
use super::policy::Policy;
use super::shape::{Axes, Plan};
use super::strategies;

/// The most instructions in a merged kernel.
const MAX_LENGTH: f64 = 2500.0;
/// Longer code compiles more slowly, and may not do what the model expects. So many instructions count as much as the time.
const DOUBLING_LENGTH: f64 = 15_000.0;
/// By how much a plan must beat the user's own launch, given how rough the model is.
const MARGIN: f64 = 1.02;
/// Of two plans that seem equal, the one with fewer copies is the safer, as is the one with more threads resident.
const COPY_PENALTY: f64 = 0.008;
const OCCUPANCY_BONUS: f64 = 0.04;
const MAX_STEPS: usize = 6;
const RUNNERS_UP: usize = 4;

pub struct Search<'a, 'c> {
    pub model: &'a Model<'a, 'c>,
    pub legality: &'a Legality<'c>,
    pub users: Plan,
    pub policy: Policy,
    pub seen: IndexMap<Plan, Result<Estimate, &'static str>, FxBuildHasher>,
}

impl Search<'_, '_> {
    /// The plans that were looked at, from the best down.
    pub fn rank(&mut self) -> Vec<Plan> {
        let users = self.users.clone();
        // An exchange may pay only together with another shape, and merging along one axis only with another.
        let exchanges = strategies::exchange_axes(&users, self.model.axes, self.legality);
        for start in [users].into_iter().chain(exchanges.into_iter().take(self.model.axes.len())) {
            self.descend(start);
        }
        // A runner-up may win once it has the block that suits it.
        let runners_up = Vec::from_iter(unlike(self.sorted()).skip(1).take(RUNNERS_UP));
        runners_up.into_iter().for_each(|start| self.descend(start));
        self.sorted()
    }

    fn sorted(&mut self) -> Vec<Plan> {
        let plans = Vec::from_iter(self.seen.keys().cloned());
        let mut scored =
            Vec::from_iter(plans.into_iter().filter_map(|plan| Some((self.score(&plan)?, plan))));
        scored.sort_by(|a, b| a.0.total_cmp(&b.0));
        scored.into_iter().map(|(_, plan)| plan).collect()
    }

    /// A plan at random, for tests. Each step takes one proposal of one strategy.
    pub fn draw(&mut self, seed: impl Hash + Copy) -> Plan {
        let mut plan = self.users.clone();
        for step in 0..MAX_STEPS {
            let choice = FxBuildHasher.hash_one((seed, step, seed)).rotate_left(20) as usize;
            let strategy = strategies::ALL[[3, 2, 0, 1, 1, 1][step]];
            let mut proposals = strategy(&plan, self.model.axes, self.legality);
            proposals
                .retain(|proposal| proposal.instances(Axes::MAX) <= 16.0 && self.score(proposal).is_some());
            if !proposals.is_empty() && !choice.is_multiple_of(3) {
                plan = proposals.swap_remove(choice / 3 % proposals.len());
            }
        }
        plan
    }

    fn descend(&mut self, mut plan: Plan) {
        for _ in 0..MAX_STEPS {
            let before = plan.clone();
            for strategy in strategies::ALL {
                let proposals =
                    [vec![plan.clone()], strategy(&plan, self.model.axes, self.legality)].concat();
                let scored =
                    Vec::from_iter(proposals.into_iter().filter_map(|plan| Some((self.score(&plan)?, plan))));
                plan = scored.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(plan, |(_, best)| best);
            }
            if plan == before {
                return;
            }
        }
    }

    /// `None` for a plan that is out of the question.
    pub fn score(&mut self, plan: &Plan) -> Option<f64> {
        if !self.seen.contains_key(plan) {
            self.seen.insert(plan.clone(), self.judge(plan));
        }
        let Estimate { microseconds, length, occupancy, .. } = self.seen[plan].as_ref().ok()?;
        let keeps_block = plan.order == self.users.order
            && plan.splits.iter().zip(&self.users.splits).all(|(a, b)| a.threads == b.threads);
        let doubt = if *plan == self.users {
            1.0
        } else if keeps_block {
            MARGIN
        } else {
            MARGIN * MARGIN.sqrt()
        };
        Some(
            microseconds * doubt * plan.instances(Axes::MAX).powf(COPY_PENALTY)
                / occupancy.powf(OCCUPANCY_BONUS)
                * (1.0 + length / DOUBLING_LENGTH),
        )
    }

    fn judge(&self, plan: &Plan) -> Result<Estimate, &'static str> {
        let (axes, work) = (self.model.axes, self.model.work);
        if *plan == self.users {
            return Ok(self.model.estimate(plan));
        }
        let require = |holds: bool, why| if holds { Ok(()) } else { Err(why) };
        let (copies, lanes) =
            (plan.instances(Axes::MAX), Vec::from_iter(plan.thread_axes(!self.legality.may_remap_threads)));
        let is_block = plan.threads() <= 1024
            && lanes.len() <= 3
            && lanes.get(2).is_none_or(|(_, split)| split.threads <= 64);
        let keeps_size =
            self.legality.may_reshape || plan.threads() == i64::from(self.legality.facts.threads());
        require(is_block && keeps_size, "no block has that shape")?;
        require(
            copies <= MAX_COPIES as f64 && plan.copies().len() <= MAX_DIMENSIONS,
            "the kernel would be too long",
        )?;
        let growth =
            work.shared.iter().map(|&(axes, bytes)| bytes * (plan.instances(axes) - 1.0)).sum::<f64>();
        require(growth <= self.legality.spare_bytes as f64, "their shared arrays would not fit")?;

        let estimate = self.model.estimate(plan);
        require(estimate.length <= MAX_LENGTH || copies == 1.0, "the kernel would be too long")?;
        require(
            estimate.threads / plan.threads() as f64 <= f64::from(LARGEST_GRID[0] / 8),
            "the grid would be too large",
        )?;
        if !self.policy.allows_slow_merging() && work.may_idle {
            let each = |plan: &Plan| plan.threads() as f64 * plan.instances(Axes::MAX);
            let Machine { multiprocessors, threads, .. } = self.model.machine;
            let is_one_wave = estimate.threads <= f64::from(multiprocessors * threads);
            require(
                is_one_wave || each(plan) >= each(&self.users).min(256.0),
                "more blocks would take longer to start",
            )?;
        }
        if !self.policy.allows_slow_merging() && copies > 1.0 {
            require(
                plan.coarsens_loop || plan.instances(work.uneven) == 1.0,
                "their loops have different lengths",
            )?;
            require(!work.has_local_array, "each has local arrays")?;
            let most = (65536.0 / plan.threads() as f64).min(200.0);
            require(estimate.registers <= most, "their loops would need too many registers")?;
            let is_filled = |(axis, split): (&super::axes::Axis, &super::shape::Split)| {
                split.copies() == 1 || axis.typical >= split.tile() as f64
            };
            require(axes.iter().zip(&plan.splits).all(is_filled), "the grid is too small")?;
        }
        Ok(estimate)
    }
}

/// The first of each set of plans that differ only in their block's shape.
pub fn unlike(plans: Vec<Plan>) -> impl Iterator<Item = Plan> {
    let mut kinds = FxHashSet::default();
    plans.into_iter().filter(move |plan| kinds.insert((plan.order[0], plan.copies())))
}
