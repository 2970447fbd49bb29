//! What a plan's accesses ask of the memory system.
//!
//! An *access group* is the accesses of one kind to one array, in one block of code, that move alike: the five loads of a stencil
//! are one. For each, this works out
//! - the instructions, once equal accesses have become one and adjacent ones have joined;
//! - the cycles of the L1 cache, which serves a warp one line of 128 bytes at a time;
//! - the bytes between L1 and L2, in sectors of 32, which a block loads once if they stay in L1;
//! - the bytes between L2 and memory.
//!
//! For a load of `x[i]`, of aligned f32s, a warp takes one line, or 4 sectors. With 4 adjacent copies it still takes one
//! instruction, of 16 bytes a lane, and 4 lines. For `x[32 * i]` it takes 32 lines, and uses an eighth of each sector.

use kopt_analysis::accesses::{Access, AliasAnalysis, Kind, static_strides};
use kopt_analysis::strides::{DIMENSIONS, StrideAnalysis, Strides};
use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::{arith, memref};
use smallvec::SmallVec;

use super::axes::Axis;
use super::shape::{Axes, Plan};
use crate::{WIDEST_ACCESS, banks};

pub const SECTOR: f64 = 32.0;
pub const LINE: f64 = 128.0;
/// Accesses that are further apart than this many steps are no neighbours.
const FARTHEST_NEIGHBOUR: f64 = 16.0;

/// What surrounds a block of code.
#[derive(Clone, Default)]
pub struct Context {
    /// Each loop's dimension and its iterations, from the outside in.
    pub loops: SmallVec<[(usize, f64); 4]>,
    /// How often the branches let it run.
    pub chance: f64,
    /// The axes along which each copy runs it alone.
    pub apart: Axes,
    /// Whether it is in the grid-stride loop.
    pub is_in_grid_stride_loop: bool,
}

pub struct AccessGroup<'c> {
    /// The first of its accesses.
    pub op: Op<'c>,
    pub array: Value<'c>,
    pub kind: Kind,
    pub is_shared: bool,
    pub is_written: bool,
    /// Whether its rows may start within a line, which two blocks then have to share.
    pub splits_lines: bool,
    /// Whether each element is widened to f64 as it comes, which equal loads then share too.
    pub is_widened: bool,
    pub axes: Axes,
    pub context: Context,
    address: Strides,
    /// Where each access is when every dimension is 0, and how many bytes it has.
    origins: Vec<f64>,
    bytes: f64,
    /// The bytes that a joined access may have.
    alignment: f64,
    /// How many more steps its accesses span together along each dimension, and in how many places that are far apart.
    halo: [f64; DIMENSIONS],
    places: f64,
    width: f64,
    /// What the whole launch touches.
    pub footprint: f64,
}

/// A thread's instructions for a group, each time that it comes to them.
#[derive(Clone, Copy)]
pub struct Joined {
    pub count: f64,
    pub bytes: f64,
}

/// So many runs of adjacent bytes.
#[derive(Clone, Copy)]
pub struct Runs {
    pub count: f64,
    pub bytes: f64,
}

/// A step in bytes, and how many are taken.
type Sweep = SmallVec<[(f64, f64); DIMENSIONS]>;

/// Whether an op widens what has just been loaded to f64.
pub fn is_widening(op: Op) -> bool {
    let is_loaded = || op.operand(0).defining_op().and_then(Access::of).is_some();
    op.is::<arith::ExtFOp>() && op.result().ty().bits() == Some(64) && is_loaded()
}

impl Context {
    pub fn times(&self) -> f64 {
        self.chance * self.loops.iter().map(|(_, trips)| trips).product::<f64>()
    }
}

impl<'c> AccessGroup<'c> {
    pub fn new(
        aliases: &AliasAnalysis<'_, 'c>,
        steps: &StrideAnalysis<'_, 'c>,
        access: &Access<'c>,
        axes: Axes,
        context: &Context,
    ) -> Self {
        let (is_shared, bytes) =
            (aliases.is_shared(aliases.root(access.array)), (access.element_bytes() * access.count) as f64);
        let address = steps.address(aliases, access);
        let can_join = access.kind != Kind::Update
            && access.count == 1
            && static_strides(access.array).last() == Some(&Some(1));
        let alignment =
            if can_join { aliases.start_alignment(access.array).unwrap_or(1).min(WIDEST_ACCESS) } else { 1 };
        Self {
            op: access.op,
            array: access.array,
            kind: access.kind,
            is_shared,
            splits_lines: (steps.start_multiple(access) as f64) * bytes < LINE,
            is_written: access.array.uses().any(|operand| operand.owner().is::<memref::StoreOp>()),
            is_widened: !access.writes() && access.value().uses().any(|operand| is_widening(operand.owner())),
            axes: if access.kind == Kind::Update { Axes::MAX } else { axes },
            context: context.clone(),
            address,
            origins: vec![address.origin],
            bytes,
            alignment: alignment as f64,
            halo: [0.0; DIMENSIONS],
            places: 1.0,
            width: bytes,
            footprint: steps.size(aliases, access),
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            (
                it.op.block(),
                it.array,
                it.kind,
                it.axes,
                it.address.steps.map(|step| (step * 1e3).round().to_bits()),
            )
        };
        key(self) == key(other)
    }

    pub fn absorb(&mut self, other: Self) {
        self.origins.extend(other.origins);
        self.address.is_linear &= other.address.is_linear;
    }

    /// Works out what does not depend on the plan, once it has all its accesses.
    pub fn finish(&mut self, axes: &[Axis]) {
        let steps = self.address.steps;
        let mut dimensions = Vec::from_iter(self.address.moving().filter(|&at| steps[at].abs() >= 1.0));
        dimensions.sort_by(|&a, &b| steps[b].abs().total_cmp(&steps[a].abs()));
        let (mut ends, mut rests) = ([[0f64; 2]; DIMENSIONS], Vec::new());
        for origin in &self.origins {
            let mut rest = origin - self.origins[0];
            for &at in &dimensions {
                let taken = (rest / steps[at]).round();
                if taken.abs() <= FARTHEST_NEIGHBOUR
                    && (steps[at].abs() > self.bytes * self.origins.len() as f64
                        || steps[at].abs() == self.bytes)
                {
                    (rest, ends[at]) =
                        (rest - taken * steps[at], [ends[at][0].min(taken), ends[at][1].max(taken)]);
                }
            }
            rests.push(rest);
        }
        rests.sort_by(f64::total_cmp);
        let gaps = rests.windows(2).map(|pair| pair[1] - pair[0]);
        self.places = 1.0 + gaps.clone().filter(|gap| *gap > SECTOR).count() as f64;
        self.width = self.bytes + gaps.filter(|gap| *gap <= SECTOR).sum::<f64>() / self.places;
        self.halo = ends.map(|[lowest, highest]| highest - lowest);

        let whole =
            axes.iter().map(|axis| axis.typical).enumerate().chain(self.context.loops.iter().copied());
        let touched = self.cover(whole).granules(SECTOR, self.is_aligned()) * SECTOR * self.context.chance;
        // A typical launch may not fit a typical array, and it is the launch that the rest of the model counts.
        let iterations = axes.iter().map(|axis| axis.typical).product::<f64>();
        let is_own =
            self.is_written && (0..axes.len()).all(|axis| axes[axis].typical <= 1.0 || self.step(axis) > 0.0);
        let least = if is_own { iterations * self.bytes * self.context.chance } else { 0.0 };
        self.footprint =
            if self.address.is_linear { touched.max(least) } else { self.footprint.min(touched) };
    }

    /// Whether it has so many accesses, and neighbours make some of the same.
    pub fn is_window(&self, accesses: usize) -> bool {
        self.origins.len() >= accesses
            && self
                .halo
                .iter()
                .enumerate()
                .any(|(at, halo)| *halo > 0.0 && u32::from(self.axes) >> at & 1 == 1)
    }

    /// The elements that some of its instructions take.
    pub fn elements(&self, Joined { count, bytes }: Joined) -> f64 {
        count * bytes / self.bytes
    }

    pub fn step(&self, dimension: usize) -> f64 {
        self.address.steps[dimension].abs()
    }

    /// Whether its address, rather than only its array, differs along an axis.
    pub fn moves_along(&self, axis: usize) -> bool {
        self.address.steps[axis] != 0.0
    }

    /// From one of a warp's lanes to the next.
    pub fn near_step(&self, axis: usize) -> f64 {
        self.address.near[axis].abs()
    }

    /// It depends on the plan's adjacent copies alone, and leaves the strided ones out.
    pub fn join(&self, plan: &Plan) -> Joined {
        let own = || plan.splits.iter().enumerate().filter(|(axis, _)| self.axes >> axis & 1 == 1);
        let is_alone = |(axis, split): (usize, &super::shape::Split)| {
            split.adjacent > 1 && (self.context.apart >> axis & 1 == 1 || self.step(axis) == 0.0)
        };
        if !self.address.is_linear || own().any(is_alone) {
            let copies = own().map(|(_, split)| f64::from(split.adjacent)).product::<f64>();
            return Joined { count: self.origins.len() as f64 * copies, bytes: self.bytes };
        }
        let mut places = Vec::from_iter(self.origins.iter().map(|origin| *origin as i64));
        let mut strides = self.address.steps;
        for (axis, split) in own() {
            let step = self.address.steps[axis] as i64;
            places = (0..split.adjacent.into())
                .flat_map(|copy: i64| places.iter().map(move |at| at.wrapping_add(copy.wrapping_mul(step))))
                .collect();
            strides[axis] *= f64::from(split.adjacent);
        }
        places.sort_unstable();
        places.dedup();
        let bits = strides.iter().fold(self.alignment as i64, |bits, stride| bits | *stride as i64);
        let (size, all) = (self.bytes as i64, places.len() as f64);
        let mut count = 0.0;
        for width in [16, 8, 4, 2].into_iter().filter(|&width| width > size && bits % width == 0) {
            let chunks = places.chunk_by(|a, b| a.div_euclid(width) == b.div_euclid(width));
            let (whole, rest): (Vec<_>, Vec<_>) =
                chunks.partition(|chunk| chunk.len() as i64 * size == width);
            count += whole.len() as f64;
            places = rest.concat();
        }
        count += places.len() as f64;
        Joined { count, bytes: self.bytes * all / count }
    }

    /// The bytes that a warp's one instruction touches.
    pub fn in_warp(&self, plan: &Plan, bytes: f64) -> Runs {
        let (mut sweep, mut room) = (Sweep::new(), 32.0);
        for (axis, split) in plan.in_order() {
            let lanes = f64::from(split.threads).min(room);
            sweep.push((self.near_step(axis) * f64::from(split.adjacent), lanes));
            room = (room / lanes).max(1.0);
        }
        Runs { count: 1.0, bytes }.swept(sweep)
    }

    /// The cycles that one of a warp's instructions keeps the L1 cache or the shared memory busy.
    pub fn cycles(&self, plan: &Plan, bytes: f64) -> f64 {
        let replays = if self.is_shared {
            let lanes = [0, 1, 2].map(|axis| plan.splits.get(axis).map_or(1, |split| split.threads.into()));
            // The copies of an array lie between each other's cells.
            banks::cycles(lanes, [0, 1, 2].map(|axis| self.near_step(axis)), self.bytes) * bytes / self.bytes
        } else {
            self.in_warp(plan, bytes).granules(LINE, self.is_aligned())
        };
        // Registers take 8 bytes a lane in a cycle, even if all lanes get the same.
        let is_broadcast = self.is_shared
            && (0..3).filter(|&axis| self.step(axis) >= 1.0).count() < 2
            && plan.splits[0].threads < 32;
        if is_broadcast || self.is_shared && self.step(0) < 1.0 {
            replays.min(bytes / 8.0).max(1.0)
        } else {
            replays.max(bytes / 8.0)
        }
    }

    /// The bytes that a block loads from L2 in all, if its share of L1 has room for so many lines.
    pub fn in_block(&self, plan: &Plan, room: f64) -> f64 {
        let mut sweep = SmallVec::<[_; DIMENSIONS]>::from_iter(
            plan.splits.iter().map(|split| split.tile() as f64).enumerate(),
        );
        let (is_aligned, mut times) = (self.is_aligned(), self.context.chance);
        for &(dimension, trips) in self.context.loops.iter().rev() {
            let stays = times == self.context.chance
                && self.cover(sweep.iter().copied()).granules(LINE, is_aligned) <= room;
            if stays { sweep.push((dimension, trips)) } else { times *= trips }
        }
        self.cover(sweep).granules(SECTOR, is_aligned) * SECTOR * times
    }

    /// The runs of adjacent bytes that are asked of memory at about the same time: by a block and, `with_neighbours`,
    /// by the blocks that start with it.
    pub fn burst(&self, plan: &Plan, axes: &[Axis], with_neighbours: bool) -> Runs {
        let is_cut = |(axis, split): &(usize, super::shape::Split)| axes[*axis].typical > split.tile() as f64;
        let first = plan.in_order().find(is_cut).map(|(axis, _)| axis).filter(|_| with_neighbours);
        let reach = |(axis, split): (usize, super::shape::Split)| {
            (axis, if Some(axis) == first { axes[axis].typical } else { split.tile() as f64 })
        };
        self.cover(plan.in_order().map(reach).chain(self.context.loops.last().copied()))
    }

    fn cover(&self, dimensions: impl IntoIterator<Item = (usize, f64)>) -> Runs {
        let sweep = dimensions.into_iter().map(|(at, count)| (self.step(at), count + self.halo[at]));
        Runs { count: self.places, bytes: self.width }.swept(sweep.collect())
    }

    /// Whether its rows start on a boundary, as far as facts can tell.
    pub fn is_aligned(&self) -> bool {
        let widest = WIDEST_ACCESS as f64;
        let is_round = |bytes: &f64| bytes % widest == 0.0;
        self.origins.iter().all(is_round)
            && self.address.steps.iter().filter(|step| step.abs() > widest).all(is_round)
    }
}

impl Runs {
    /// What an access of so many bytes covers, when it takes each of these steps so many times.
    pub fn of(bytes: f64, sweep: [(f64, f64); 2]) -> Self {
        Self { count: 1.0, bytes }.swept(sweep.into_iter().collect())
    }

    /// What these cover when they are moved along several dimensions. Half of the scattered steps are taken to be short.
    fn swept(mut self, mut sweep: Sweep) -> Self {
        sweep.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        for (step, count) in sweep {
            match step <= self.bytes + SECTOR / 2.0 {
                true => self.bytes += step * (count - 1.0),
                false => self.count *= if step.is_nan() { (count + 1.0) / 2.0 } else { count },
            }
        }
        self
    }

    /// The sectors or lines that they lie in.
    pub fn granules(self, size: f64, is_aligned: bool) -> f64 {
        self.count
            * if is_aligned { (self.bytes / size).ceil() } else { (self.bytes + size - 4.0).max(size) / size }
    }
}
