//! Estimates the time of a plan on a machine. Nothing here affects a kernel's results.
//!
//! Each resource of the GPU gives the time that the kernel would take if that resource were the bottleneck. They overlap, so
//! the estimate is a little more than the longest. Take `y[i] = a * x[i] + y[i]` on 2²⁴ f32s in blocks of 256, on an H100:
//!
//! ```text
//! memory     201 MB, at 90% of 3,352 GB/s                                     67 µs
//! blocks     497 on each multiprocessor, which starts one in 120 cycles       30 µs
//! latency    62 waves of 8 blocks, each of which lives at least 1,130 cycles  35 µs
//! ```
//!
//! A block lives for as long as its threads wait for memory, and a multiprocessor holds only so many blocks. Giving
//! each thread two iterations halves the number of blocks, and so nearly halves the last two times.
//!
//! The constants that are not the [machine's](Machine) are in cycles, and are rough figures for an H100. They were
//! adjusted until the plans that they rank first were among the fastest for the kernels in `bench/`.

use std::cell::RefCell;

use kopt_analysis::accesses::Kind;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::scf;
use kopt_program::machine::Machine;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::axes::{Axis, MAX_AXES};
use super::instructions::Instructions;
use super::shape::{Axes, Plan};
use super::traffic::{AccessGroup, Joined, LINE, SECTOR};
use super::work::Work;
use crate::WIDEST_ACCESS;

/// A round trip to the L2 cache, and what one to memory adds.
pub const CACHE_LATENCY: f64 = 280.0;
pub const MEMORY_LATENCY: f64 = 600.0;
/// Between two instructions of a warp, if the second needs the first.
pub const ARITHMETIC_LATENCY: f64 = 5.0;
pub const BARRIER_LATENCY: f64 = 40.0;
/// From the end of a block until the next one runs in its place; and between two starts on one multiprocessor.
const BLOCK_LATENCY: f64 = 250.0;
const BLOCK_INTERVAL: f64 = 120.0;
/// Between two atomic updates of one sector.
const ATOMIC_INTERVAL: f64 = 3.5;
/// The bytes that L2 gives each multiprocessor in a cycle when all ask, and when one does.
const CACHE_BYTES: [f64; 2] = [22.0, 48.0];
/// What the caches keep for each multiprocessor from one loop to the next. Of twice as much, they keep nothing.
const CACHED_BYTES: f64 = 150e3;
/// The share of its peak rate that memory reaches, and the bytes that it wastes on each burst.
const MEMORY_EFFICIENCY: f64 = 0.9;
const BURST_BYTES: f64 = 48.0;
const LONGEST_BURST: f64 = 4096.0;
/// What it wastes at most where each block takes only a part of a line.
const NARROW: f64 = 0.5;
/// What every thread spends on its ids and parameters.
const PROLOGUE: f64 = 10.0;
/// What any launch takes, and what each instruction adds to that while the caches for code are cold.
const LAUNCH: f64 = 4000.0;
const COLD_FETCH: f64 = 4.0;
const REGISTERS: f64 = 65536.0;
/// So many have all the registers that a thread can use.
const FEW_WARPS: f64 = 8.0;
/// The loads of one array that make a window large.
const LARGE_WINDOW: usize = 16;
/// The higher, the better the resources overlap.
const OVERLAP: i32 = 3;

/// What can set the pace.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Memory,
    Cache,
    Accesses,
    Instructions,
    Doubles,
    Functions,
    Atomics,
    Blocks,
    Latency,
}

pub struct Estimate {
    pub microseconds: f64,
    pub limit: Limit,
    pub threads: f64,
    pub registers: f64,
    /// The share of a multiprocessor's threads that its registers and shared memory leave room for.
    pub occupancy: f64,
    /// The blocks that the busiest multiprocessor holds at once.
    pub resident: f64,
    /// The instructions in the code.
    pub length: f64,
    pub memory_bytes: f64,
}

pub struct Model<'a, 'c> {
    pub machine: Machine,
    pub axes: &'a [Axis],
    pub work: &'a Work<'c>,
    /// Whether a ragged tile may step back.
    pub may_step_back: bool,
    pub joined: RefCell<FxHashMap<SmallVec<[u8; MAX_AXES]>, Vec<Joined>>>,
}

/// What a block's threads do together, beyond their own iterations.
#[derive(Clone, Copy, Default)]
pub struct BlockCost {
    /// It may have more than the plan has threads.
    pub threads: f64,
    /// Of all its warps together.
    pub instructions: Instructions,
    pub l1_cycles: f64,
    pub cache_bytes: f64,
    /// The cycles that this adds to its life.
    pub life: f64,
    pub registers: f64,
    pub shared_bytes: f64,
    pub length: f64,
    /// Of the whole launch, with all that the threads do alone.
    pub memory_bytes: f64,
    /// The bytes that a block leaves for its later loops, and that those read in all.
    pub kept_bytes: f64,
    pub reread_bytes: f64,
}

/// What one thread does.
#[derive(Default)]
struct Demand {
    instructions: Instructions,
    l1_cycles: f64,
    /// The registers that its loads fill, where they fill most.
    loaded: f64,
}

impl<'c> Model<'_, 'c> {
    pub fn estimate(&self, plan: &Plan) -> Estimate {
        self.estimate_with(plan, &BlockCost::default())
    }

    pub fn estimate_with(&self, plan: &Plan, block_cost: &BlockCost) -> Estimate {
        let (machine, work) = (self.machine, self.work);
        let (threads, multiprocessors) = (plan.threads() as f64, f64::from(machine.multiprocessors));
        let tiles = self
            .axes
            .iter()
            .zip(&plan.splits)
            .map(|(axis, split)| (axis.typical / split.tile() as f64).ceil());
        // Merged iterations leave the grid as it is, and shorten the loop.
        let (blocks, share) = match (tiles.product::<f64>(), plan.instances(Axes::MAX)) {
            (blocks, copies) if plan.coarsens_loop => self.with_coarsened_loop(blocks, copies),
            (blocks, _) => (blocks, 1.0),
        };
        let (warps, busiest) = ((threads / 32.0).ceil(), (blocks / multiprocessors).ceil());

        let joined = self.joined(plan);
        let Demand { instructions, l1_cycles, loaded } = self.demand(plan, &joined);
        let carried =
            work.carried.iter().map(|values| weigh(plan, values.iter().copied())).fold(0.0, f64::max);
        let registers = (18.0 + 1.2 * carried + 0.8 * loaded.min(64.0)).max(24.0).max(block_cost.registers);
        let shared_bytes = weigh(plan, work.shared.iter().copied()) + block_cost.shared_bytes;
        let all_warps = warps.max(block_cost.threads / 32.0);
        let room = self.resident(all_warps, registers, shared_bytes);
        let resident = room.min(busiest);

        let l1_lines = (f64::from(machine.shared_kibibytes + 28) * 1024.0 - resident * shared_bytes) / LINE;
        let cache_bytes =
            share * self.cache_bytes(plan, &joined, l1_lines / resident / 2.0) + block_cost.cache_bytes;
        let lost = (resident * block_cost.kept_bytes / CACHED_BYTES - 1.0).clamp(0.0, 1.0);
        let memory_bytes =
            self.memory_bytes(plan).max(block_cost.memory_bytes) + lost * blocks * block_cost.reread_bytes;
        let memory_bytes = memory_bytes.min(cache_bytes * blocks);

        let rounds = weigh(plan, work.rounds.iter().map(|(axes, rounds)| (*axes, *rounds)));
        let round_trip =
            CACHE_LATENCY + MEMORY_LATENCY * (4.0 * memory_bytes / (cache_bytes * blocks).max(1.0)).min(1.0);
        let own_issue = instructions.all * (ARITHMETIC_LATENCY / plan.instances(Axes::MAX)).max(2.0);
        let life = BLOCK_LATENCY
            + block_cost.life
            + share * (rounds * round_trip + own_issue + l1_cycles + work.barriers * BARRIER_LATENCY);
        let waves = if busiest <= 4.0 * resident { (busiest / resident).ceil() } else { busiest / resident };

        let bytes_per_cycle = f64::from(machine.gigabytes_per_second) * 1e3 / f64::from(machine.megahertz);
        let mut in_block = block_cost.instructions;
        in_block.add(instructions, share * warps);
        let on = |lanes: u32, count: f64| busiest * count * 32.0 / f64::from(lanes);
        let cycles = [
            (Limit::Memory, memory_bytes / bytes_per_cycle / MEMORY_EFFICIENCY),
            (
                Limit::Cache,
                cache_bytes * (blocks / multiprocessors / CACHE_BYTES[0]).max(busiest / CACHE_BYTES[1]),
            ),
            (Limit::Accesses, busiest * (share * warps * l1_cycles + block_cost.l1_cycles)),
            (
                Limit::Instructions,
                on(128, in_block.all).max(on(machine.f32_lanes, in_block.f32)).max(on(64, in_block.integer)),
            ),
            (Limit::Doubles, on(machine.f64_lanes, in_block.f64)),
            (Limit::Functions, on(16, in_block.special)),
            (Limit::Atomics, blocks * work.combined_cells.sqrt() * ATOMIC_INTERVAL),
            (Limit::Blocks, busiest * BLOCK_INTERVAL),
            (Limit::Latency, waves * life),
        ];
        let total =
            cycles.iter().map(|(_, cycles)| cycles.powi(OVERLAP)).sum::<f64>().powf(1.0 / f64::from(OVERLAP));
        let length =
            weigh(plan, work.length.iter().map(|(axes, length)| (*axes, *length))) + block_cost.length;
        let ends = LAUNCH + length * COLD_FETCH + self.edge_copies(plan) * rounds * round_trip;
        Estimate {
            microseconds: (total + ends) / f64::from(machine.megahertz),
            limit: cycles
                .iter()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(Limit::Latency, |(limit, _)| *limit),
            threads: blocks * threads.max(block_cost.threads),
            registers,
            occupancy: room * all_warps * 32.0 / f64::from(machine.threads),
            resident,
            length,
            memory_bytes,
        }
    }

    /// The blocks that have work, and the share of the loop's iterations that each is left with.
    fn with_coarsened_loop(&self, blocks: f64, copies: f64) -> (f64, f64) {
        let in_loop = self.work.groups.iter().find(|group| group.context.is_in_grid_stride_loop);
        let trips = in_loop.map_or(1.0, |group| group.context.loops[0].1);
        (blocks * copies.min(trips), 1.0 / copies.min(trips))
    }

    /// Whether the last tile along some axis steps back, which costs a test at each write and so pays only for loops.
    pub fn steps_back(&self, plan: &Plan) -> bool {
        let has_room = self.axes.iter().zip(&plan.splits).all(|(axis, split)| axis.least >= split.tile());
        self.may_step_back && self.work.has_loop && has_room && plan.instances(self.ragged(plan)) > 1.0
    }

    fn ragged(&self, plan: &Plan) -> Axes {
        let is_ragged = |at: &usize| self.axes[*at].multiple % plan.splits[*at].tile() != 0;
        (0..self.axes.len()).filter(is_ragged).fold(0, |all, at| all | 1 << at)
    }

    /// A thread at an edge runs its copies one after another, and the launch lasts until it is done. Some start early.
    fn edge_copies(&self, plan: &Plan) -> f64 {
        let skipped = if self.work.has_loop && !self.steps_back(plan) { self.ragged(plan) } else { 0 };
        let has_edge = !plan.coarsens_loop && plan.instances(self.work.guarded | skipped) > 1.0;
        if has_edge { plan.instances(Axes::MAX) / 4.0 } else { 0.0 }
    }

    /// How many blocks a multiprocessor holds.
    fn resident(&self, warps: f64, registers: f64, shared_bytes: f64) -> f64 {
        let Machine { threads, blocks, shared_kibibytes, .. } = self.machine;
        let by_registers = REGISTERS / ((registers / 8.0).ceil() * 8.0 * 32.0 * warps);
        let by_shared = f64::from(shared_kibibytes) * 1024.0 / (shared_bytes + 1024.0);
        (f64::from(threads) / 32.0 / warps)
            .min(blocks.into())
            .min(by_registers)
            .min(by_shared)
            .floor()
            .max(1.0)
    }

    /// Each group's instructions, with all of a thread's copies.
    pub fn joined(&self, plan: &Plan) -> Vec<Joined> {
        let mut known = self.joined.borrow_mut();
        let adjacent = known
            .entry(plan.splits.iter().map(|split| split.adjacent).collect())
            .or_insert_with(|| self.work.groups.iter().map(|group| group.join(plan)).collect());
        let innermost = plan.in_order().find(|(_, split)| split.strided > 1);
        let with_strided = |(group, joined): (&AccessGroup, &Joined)| {
            let own = plan.splits.iter().enumerate().filter(|(axis, _)| group.axes >> axis & 1 == 1);
            let count = joined.count * own.map(|(_, split)| f64::from(split.strided)).product::<f64>();
            // The innermost copies of a shared array lie side by side, if one access can take them all.
            let copies = innermost
                .filter(|(axis, _)| group.is_shared && (group.axes & !group.context.apart) >> axis & 1 == 1);
            let (copies, are_apart) = copies
                .map_or((1.0, false), |(axis, split)| (f64::from(split.strided), group.moves_along(axis)));
            match joined.bytes * copies <= WIDEST_ACCESS as f64 {
                // Each then meets as many conflicts as the wide access would take cycles.
                true if are_apart => Joined { count, bytes: joined.bytes * copies },
                true => Joined { count: count / copies, bytes: joined.bytes * copies },
                false => Joined { count, ..*joined },
            }
        };
        self.work.groups.iter().zip(&*adjacent).map(with_strided).collect()
    }

    /// The loops that update a row in place, a part of a sector at a time, with each lane in another line. Each store
    /// takes that line from the L1 cache, and loads that then miss it together take longer than they do one by one: on an
    /// H100, 2.5 times as long.
    pub fn loops_to_keep_rolled(&self, plan: &Plan) -> Vec<Op<'c>> {
        let is_strewn = |(group, Joined { bytes, .. }): &(&AccessGroup, Joined)| {
            let creeps =
                group.context.loops.last().is_some_and(|(dimension, _)| group.step(*dimension) == *bytes);
            !group.is_shared && creeps && *bytes < WIDEST_ACCESS as f64 && group.cycles(plan, *bytes) >= 16.0
        };
        let strewn = self.work.groups.iter().zip(self.joined(plan)).filter(is_strewn);
        let (loads, stores): (Vec<_>, Vec<_>) = strewn.partition(|(group, _)| group.kind == Kind::Load);
        let place = |(group, _): &(&AccessGroup<'c>, Joined)| (group.op.block(), group.array);
        let read = FxHashSet::from_iter(loads.iter().map(place));
        let updates = stores.iter().map(place).filter(|place| read.contains(place));
        updates.map(|(block, _)| block.parent()).filter(|op| op.is::<scf::ForOp>()).collect()
    }

    /// Left alone, the assembler starts all the loads of a large window at once, and few blocks then have room. And it
    /// saves registers at the cost of latency, even where a few warps have a multiprocessor to themselves.
    pub fn min_blocks(&self, plan: &Plan) -> Option<f64> {
        let Estimate { registers, resident, .. } = self.estimate(plan);
        let warps = (plan.threads() as f64 / 32.0).ceil();
        if resident * warps <= FEW_WARPS {
            return Some(resident);
        }
        let is_window = |group: &AccessGroup| {
            !group.is_shared && group.kind == Kind::Load && group.is_window(LARGE_WINDOW)
        };
        let has_window = self.work.groups.iter().any(is_window) && self.work.shared.is_empty();
        has_window.then(|| self.resident(warps, registers.max(80.0), 0.0))
    }

    fn demand(&self, plan: &Plan, joined: &[Joined]) -> Demand {
        let mut demand = Demand::default();
        demand.instructions.all = PROLOGUE + self.work.barriers;
        for (axes, instructions) in &self.work.arithmetic {
            demand.instructions.add(*instructions, plan.instances(*axes));
        }
        let mut loaded = FxHashMap::<_, f64>::default();
        for (group, &Joined { count, bytes }) in self.work.groups.iter().zip(joined) {
            let times = count * group.context.times();
            demand.instructions.all += times * if group.is_shared { 1.0 } else { 1.5 };
            if group.is_widened {
                let conversions = group.elements(Joined { count: times, bytes });
                demand
                    .instructions
                    .add(Instructions { all: 1.0, special: 1.0, ..Instructions::default() }, conversions);
            }
            demand.l1_cycles += times * group.cycles(plan, bytes);
            if group.kind == Kind::Load {
                // Shared memory is near, so its loads start only a little ahead.
                let ahead = if group.is_shared { 0.2 } else { 1.0 };
                *loaded.entry(group.op.block()).or_default() +=
                    ahead * count * (bytes / 4.0).max(1.0) / plan.instances(group.context.apart);
            }
        }
        Demand { loaded: loaded.into_values().fold(0.0, f64::max), ..demand }
    }

    /// The bytes between one block and L2. Every write goes through.
    fn cache_bytes(&self, plan: &Plan, joined: &[Joined], l1_lines: f64) -> f64 {
        let warps = (plan.threads() as f64 / 32.0).ceil();
        let of = |(group, &Joined { count, bytes }): (&AccessGroup, &Joined)| {
            let runs = group.in_warp(plan, bytes);
            // L2 takes as long over a part of a sector as over a whole line.
            let each = if group.kind == Kind::Store && runs.bytes < SECTOR { LINE / SECTOR } else { 1.0 };
            let sectors = runs.granules(SECTOR, group.is_aligned()) * each;
            let uncached = warps * count * group.context.times() * sectors * SECTOR;
            if group.kind == Kind::Load { group.in_block(plan, l1_lines).min(uncached) } else { uncached }
        };
        self.work.groups.iter().zip(joined).filter(|(group, _)| !group.is_shared).map(of).sum()
    }

    /// Each array is taken to be read once and written once, in the bursts of the group that covers most of it.
    pub fn memory_bytes(&self, plan: &Plan) -> f64 {
        let mut arrays = SmallVec::<[(_, f64); 8]>::new();
        for group in self.work.groups.iter().filter(|group| !group.is_shared) {
            let runs = [true, false].map(|joins| group.burst(plan, self.axes, joins));
            let [burst, row] = runs.map(|runs| runs.bytes.clamp(SECTOR, LONGEST_BURST));
            let edges = if group.is_written && group.splits_lines && runs[1].count > 1.0 {
                BURST_BYTES / row
            } else {
                0.0
            };
            let waste = (BURST_BYTES / burst).max(NARROW * (1.0 - row / LINE)).max(edges.min(NARROW));
            let (key, bytes) = ((group.array, group.kind), group.footprint * (1.0 + waste));
            match arrays.iter_mut().find(|(other, _)| *other == key) {
                Some((_, most)) => *most = most.max(bytes),
                None => arrays.push((key, bytes)),
            }
        }
        arrays.into_iter().map(|(_, bytes)| bytes).sum()
    }
}

/// The sum of amounts that each have an instance for every copy along some axes.
fn weigh(plan: &Plan, amounts: impl Iterator<Item = (Axes, f64)>) -> f64 {
    amounts.map(|(axes, amount)| amount * plan.instances(axes)).sum()
}
