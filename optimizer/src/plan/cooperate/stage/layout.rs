//! How a block shares out the chunks of a staged loop, and what that costs.

use kopt_analysis::accesses::Access;
use kopt_dialects::ir::{Type, Value};

use super::phases::{Phase, Phases};
use super::{HelperAccess, Staged};
use crate::plan::cooperate::values::{widest, words};
use crate::plan::cost::{ARITHMETIC_LATENCY, BARRIER_LATENCY, BlockCost, CACHE_LATENCY, MEMORY_LATENCY};
use crate::plan::instructions::Instructions;
use crate::plan::shape::Plan;
use crate::plan::traffic::{LINE, Runs, SECTOR};

/// The most iterations that a helper takes from a chunk, and that the fold is unrolled to.
const MAX_EACH: i64 = 16;

/// How a block shares out a chunk of one loop.
#[derive(Clone, Copy)]
pub struct Layout {
    pub owners: i64,
    /// An owner's helpers, and the iterations that each takes.
    pub helpers: i64,
    pub each: i64,
    pub width: i64,
}

impl Layout {
    /// The iterations of a chunk.
    pub fn depth(self) -> i64 {
        self.helpers * self.each
    }

    /// Each owner has a row in a value's tile. They start in different banks.
    pub fn pitch(self, value: Value) -> i64 {
        self.depth() + widest(value)
    }
}

impl<'c> Staged<'c> {
    /// The registers that an iteration fills while it waits, and those that it passes through tiles.
    fn words(&self) -> [f64; 2] {
        let Phases { loaded, kept, inward, outward, .. } = &self.phases;
        let waiting = if self.phases.statements(Phase::After).next().is_some() { &loaded[..] } else { &[] };
        [[&loaded[..], kept, waiting], [inward, outward, &[]]]
            .map(|values| values.concat().into_iter().map(words).sum())
    }

    pub fn layout(&self, plan: &Plan, threads: i64, budget: i64) -> Layout {
        let (owners, [waiting, passed]) = (plan.threads(), self.words());
        let helpers = threads / owners;
        let needed = ((self.candidate.trips / helpers as f64).ceil() as u64).next_power_of_two() as i64;
        let each = (1 << (budget as f64 / waiting.max(passed).max(1.0)).max(1.0).log2() as u32)
            .min(MAX_EACH)
            .min(needed);
        Layout { owners, helpers, each, width: self.width.min(each) }
    }

    pub fn arrays(&self, layout: Layout) -> Vec<(Type<'c>, i64)> {
        let Phases { inward, outward, common, .. } = &self.phases;
        let tiles =
            inward.iter().chain(outward).map(|value| (value.ty(), layout.owners * layout.pitch(*value)));
        let cells = self.published.iter().map(|value| value.ty()).chain([self.candidate.op.cx().int(32)]);
        tiles
            .chain(common.iter().map(|it| (it.value.ty(), layout.depth())))
            .chain(cells.map(|ty| (ty, layout.owners)))
            .collect()
    }

    fn instructions(&self, phase: Phase) -> Instructions {
        let mut sum = Instructions::default();
        let ops = self.phases.statements(phase).flat_map(|op| op.descendants().into_iter().chain([op]));
        ops.filter(|op| op.results().next().is_some() && Access::of(*op).is_none())
            .for_each(|op| sum.add(Instructions::of(op), 1.0));
        sum
    }

    /// The iterations of the fold that are unrolled.
    pub fn group(&self, layout: Layout) -> i64 {
        let inputs = self.words()[1] + self.phases.common.iter().map(|it| words(it.value)).sum::<f64>();
        let most =
            (32.0 / inputs).min(128.0 / self.instructions(Phase::Fold).all).clamp(1.0, MAX_EACH as f64);
        layout.depth().min(1 << most.log2() as u32)
    }

    pub fn add_cost(&self, plan: &Plan, layout: Layout, visits: f64, cost: &mut BlockCost) {
        let [owners, helpers, each, width, depth] =
            [layout.owners, layout.helpers, layout.each, layout.width, layout.depth()].map(|it| it as f64);
        let (threads, [waiting, passed]) = (owners * helpers, self.words());
        let (iterations, chunks) =
            (visits * self.candidate.trips, visits * (self.candidate.trips / depth).ceil());

        // A helper's part of a chunk.
        let (mut helping, mut l1_cycles, mut held) =
            (Instructions::integer(12.0 + 3.0 * each / width), 0.0, each * waiting);
        [Phase::Ahead, Phase::Before, Phase::After]
            .into_iter()
            .for_each(|phase| helping.add(self.instructions(phase), each));
        let lanes = if self.is_along_rows {
            [helpers.min(32.0), (32.0 / helpers).max(1.0)]
        } else {
            [32.0 / owners, owners]
        };
        for &HelperAccess { bytes, steps, width: joined, is_aligned, .. } in &self.accesses {
            let joined = width.min(joined as f64);
            let in_warp = Runs::of(bytes * joined, [(steps[0] * width, lanes[0]), (steps[1], lanes[1])]);
            helping.all += 2.0 * each / joined;
            l1_cycles += each / joined * in_warp.granules(LINE, is_aligned).max(bytes * joined / 8.0);
            let in_block = Runs::of(bytes, [(steps[0], depth), (steps[1], owners)]);
            cost.cache_bytes += iterations / depth * in_block.granules(SECTOR, is_aligned) * SECTOR;
        }
        let conflicts = if self.is_along_rows || width > 1.0 { 1.0 } else { (owners / 8.0).max(1.0) };
        (helping.all, l1_cycles) =
            (helping.all + passed * each / width, l1_cycles + passed * each * conflicts);
        let mut read = passed;
        for operand in &self.phases.common {
            let effort = operand.effort(&operand.sharing(plan, threads as i64, depth as i64), threads as i64);
            helping.add(effort.instructions, 1.0);
            (l1_cycles, held, read) =
                (l1_cycles + effort.l1_cycles, held + effort.registers, read + words(operand.value));
            cost.cache_bytes += chunks * effort.cache_bytes * threads;
        }
        cost.instructions.add(helping, chunks * threads / 32.0);
        cost.l1_cycles += chunks * threads / 32.0 * l1_cycles + iterations * read * (owners / 32.0).max(0.5);

        // The owners of all a multiprocessor's blocks may be on one of its four schedulers.
        let (mut folding, group) = (self.instructions(Phase::Fold), self.group(layout) as f64);
        let chain = folding.all / self.candidate.op.results().count().max(1) as f64 + folding.f64;
        let latency = (ARITHMETIC_LATENCY * chain).max(folding.all) + BARRIER_LATENCY / group;
        folding.all += read / 4.0 + 3.0 / group;
        let (mut waits, round_trip) = (0.0, CACHE_LATENCY + MEMORY_LATENCY);
        if self.phases.has_fold() {
            cost.instructions.add(folding, 3.0 * iterations);
            let in_fold =
                self.phases.statements(Phase::Fold).flat_map(Access::all).filter(|it| !it.writes()).count();
            waits = (latency + in_fold as f64 * CACHE_LATENCY) * iterations / chunks + 2.0 * BARRIER_LATENCY;
        }
        let gathers = self.phases.statements(Phase::Before).flat_map(Access::all).any(|it| !it.writes());
        let own = 2.0 * helping.all + if gathers { each / width * CACHE_LATENCY } else { 0.0 };
        cost.life += visits * round_trip + chunks * (waits.max(round_trip) + own);
        cost.length += 1.3 * helping.all + folding.all * (group + 1.0);
        cost.registers = cost.registers.max(32.0 + held + (read * group).min(16.0));
    }
}
