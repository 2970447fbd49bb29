//! What a tiled loop costs a block: instructions, traffic, latency, registers and shared memory.

use super::{Tiled, Tiling};
use crate::plan::axes::Axis;
use crate::plan::cooperate::nest_analysis::Candidate;
use crate::plan::cooperate::operand::Operand;
use crate::plan::cooperate::placement::Pool;
use crate::plan::cooperate::values::{widest, words};
use crate::plan::cost::{ARITHMETIC_LATENCY, BARRIER_LATENCY, BlockCost, CACHE_LATENCY, MEMORY_LATENCY};
use crate::plan::instructions::Instructions;
use crate::plan::shape::{Axes, Plan};

/// The instructions that a chunk's iterations are unrolled to.
const UNROLLED: f64 = 1200.0;

impl<'c> Tiling<'c> {
    pub(super) fn block_cost(&self, axes: &[Axis], plan: &Plan, depth: i64, visits: &[f64]) -> BlockCost {
        let tiles = |tiled: &Tiled<'c>| {
            let length = |it: &Operand<'c>| 2 * depth * it.sharing(plan, plan.threads(), depth).pitch;
            tiled.operands.iter().map(|it| (it.value.ty(), length(it))).collect()
        };
        let shared_bytes = Pool::bytes(self.loops.iter().map(tiles));
        let mut cost = BlockCost { threads: plan.threads() as f64, shared_bytes, ..BlockCost::default() };
        self.loops
            .iter()
            .zip(visits)
            .for_each(|(tiled, visits)| tiled.add_cost(plan, depth, *visits, &mut cost));
        // Clamps take registers too. The assembler gets some slack, unless that would cost a block of 256 threads.
        let is_ragged = self.axes.iter().any(|&axis| axes[axis].multiple % plan.splits[axis].tile() != 0);
        let registers = cost.registers + if is_ragged { 8.0 } else { 0.0 };
        BlockCost { registers: (registers + 16.0).min(registers.max(128.0)), ..cost }
    }
}

impl Tiled<'_> {
    /// What one iteration takes of a thread with all its copies: instructions, cycles of the L1 cache, and registers.
    fn iteration(&self, plan: &Plan) -> (Instructions, f64, f64) {
        let (mut instructions, mut l1_cycles, mut registers) = (Instructions::default(), 0.0, 0.0);
        self.arithmetic.iter().for_each(|(axes, own)| instructions.add(*own, plan.instances(*axes)));
        for operand in &self.operands {
            let own = plan.instances(operand.axes);
            let loads = (own / widest(operand.value) as f64).ceil();
            instructions.all += loads;
            // Registers take 8 bytes a lane in a cycle, even if all lanes get the same.
            l1_cycles += (own * words(operand.value) / 2.0).max(loads);
            registers += own * words(operand.value);
        }
        // Any other load is taken to touch a few lines.
        l1_cycles += 4.0 * self.loads.len() as f64 * plan.instances(Axes::MAX);
        (instructions, l1_cycles, registers)
    }

    pub(super) fn unrolling(&self, plan: &Plan, depth: i64) -> i64 {
        depth.min(1 << (UNROLLED / self.iteration(plan).0.all).max(1.0).log2() as u32)
    }

    fn add_cost(&self, plan: &Plan, depth: i64, visits: f64, cost: &mut BlockCost) {
        let (threads, Candidate { trips, .. }) = (plan.threads(), self.candidate);
        let (iteration, mut l1_cycles, loaded) = self.iteration(plan);
        let (mut chunk, mut held) = (Instructions::integer(10.0), 0.0);
        let chunks = visits * (trips / depth as f64).ceil();
        l1_cycles *= depth as f64;
        for operand in &self.operands {
            let effort = operand.effort(&operand.sharing(plan, threads, depth), threads);
            chunk.add(effort.instructions, 1.0);
            (l1_cycles, held) = (l1_cycles + effort.l1_cycles, held + effort.registers);
            cost.cache_bytes += chunks * effort.cache_bytes * threads as f64;
        }
        let unshared = self.loads.iter().map(|load| 4.0 * words(load.result())).sum::<f64>();
        cost.cache_bytes += visits * trips * unshared * plan.instances(Axes::MAX) * threads as f64;
        cost.length += 2.0 * chunk.all + iteration.all * (self.unrolling(plan, depth) + 1) as f64;
        let (filling, warps) = (chunk.all, threads as f64 / 32.0);
        chunk.add(iteration, depth as f64);
        cost.instructions.add(chunk, chunks * warps);
        cost.l1_cycles += chunks * warps * l1_cycles;

        let pace = (ARITHMETIC_LATENCY / plan.instances(Axes::MAX)).max(warps / 4.0).max(1.0);
        let (round_trip, computing) =
            (CACHE_LATENCY + MEMORY_LATENCY / 2.0, pace * iteration.all * depth as f64);
        cost.life +=
            visits * round_trip + chunks * (computing.max(round_trip) + 2.0 * (filling + BARRIER_LATENCY));
        let carried = self.carried.iter().map(|(axes, words)| words * plan.instances(*axes)).sum::<f64>();
        let registers =
            20.0 + carried + 1.5 * loaded.min(32.0) + 2.0 * (loaded - 16.0).clamp(0.0, 16.0) + held;
        cost.registers = cost.registers.max(registers);
    }
}
