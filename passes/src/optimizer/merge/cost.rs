//! Picks what to merge, among what is legal. Nothing here bears on a kernel's results.
//!
//! There are four reasons to merge, tried in this order: neighbours along y load the same cells; adjacent threads'
//! accesses join into wide ones; blocks load the same data; a thread has too few bytes in flight to hide the memory's
//! latency. The factors then shrink until the merged kernel still fills the GPU, and fits its registers.
//!
//! The constants were measured on an H100, with the kernels in `bench/`.

use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::kernel::{Axis, CmathOp};
use kopt_dialects::ops::{arith, scf};

use super::jam::MOST_COPIES;
use super::legality::{Freedom, split_global_id};
use super::{Dimension, Plan, Remainder, Unit};
use crate::analysis::accesses::{Access, Kind, Memory, is_local_array};
use crate::analysis::integers::{Form, Integers, counter};
use crate::analysis::variance::{Spread, Variance};
use crate::analysis::waits::is_barrier;
use crate::optimizer::atomics::Target;
use crate::optimizer::shared::SharedArray;
use crate::optimizer::{Kernel, WIDEST_ACCESS, is_loop};
use crate::variant::Merge;

/// The threads that keep the memory busy, and those that keep the arithmetic units busy.
const THREADS_FOR_MEMORY: i64 = 1 << 18;
const THREADS_FOR_ARITHMETIC: i64 = 40 << 10;
/// The most instructions in a merged kernel.
const MOST_WEIGHT: i64 = 2500;
/// The registers of a multiprocessor that loops may fill with the values that they carry.
const CARRIED_REGISTERS: i64 = 16 << 10;
/// The shared memory that each thread may have before fewer threads fit a multiprocessor than its registers allow.
const SHARED_BYTES_PER_THREAD: u64 = 112;
/// What a loop of unknown length is taken to run.
const USUAL_TRIPS: i64 = 64;

struct Model<'a, 'c> {
    kernel: &'a Kernel<'c>,
    integers: &'a Integers<'a, 'c>,
    memory: &'a Memory<'a, 'c>,
    freedom: &'a Freedom<'c>,
    is_eager: bool,
    ops: Vec<Op<'c>>,
    /// The accesses to global memory.
    accesses: Vec<Access<'c>>,
}

pub fn choose<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    memory: &Memory<'_, 'c>,
    freedom: &Freedom<'c>,
    effort: Merge,
) -> Result<Plan<'c>, &'static str> {
    let ops = kernel.descendants();
    let accesses = ops
        .iter()
        .copied()
        .filter_map(Access::of)
        .filter(|access| !memory.is_shared(memory.root(access.array)))
        .collect();
    let model = Model { kernel, integers, memory, freedom, is_eager: effort == Merge::Eager, ops, accesses };
    let scaled = |factor: i64| match effort {
        Merge::Scaled(percent) => 1 << (factor * i64::from(percent) / 100).clamp(1, MOST_COPIES).ilog2(),
        _ => factor,
    };
    if let Some((op, factor)) = freedom
        .turns
        .and_then(|op| Some((op, scaled(model.for_turns(op)?))))
        .filter(|(_, factor)| *factor > 1)
    {
        return Ok(Plan::Turns(op, factor));
    }
    let (mut dimensions, threads) =
        model.wish().ok_or("each has enough work, and they have too little in common")?;
    dimensions[0].factor = scaled(dimensions[0].factor);
    let mut refusal = "the factor asked for is 1";
    loop {
        dimensions.retain(|dimension| dimension.factor > 1);
        let Some(largest) = (0..dimensions.len()).rev().max_by_key(|&position| dimensions[position].factor)
        else {
            return Err(refusal);
        };
        let Err((position, why)) = model.check(&dimensions, threads) else {
            let remainder = model.remainder(&dimensions);
            return Ok(Plan::Launch(dimensions, remainder));
        };
        dimensions[position.unwrap_or(largest)].factor /= 2;
        refusal = why;
    }
}

/// Reasons to merge.
impl<'c> Model<'_, 'c> {
    /// The best factors if the GPU had no limits, and the threads that must be left.
    fn wish(&self) -> Option<(Vec<Dimension>, i64)> {
        let is_short = !self.ops.iter().any(|op| is_loop(*op));
        let adjacent = (is_short && self.freedom.threads)
            .then(|| {
                self.for_neighbours().or_else(|| self.for_width(Axis::X)).or_else(|| self.for_width(Axis::Y))
            })
            .flatten();
        let mut dimensions = match (adjacent, self.for_reuse()) {
            (Some(dimension), _) => vec![dimension],
            (None, common) if self.is_eager && common.len() < 2 => self.for_no_reason(),
            (None, common) if !common.is_empty() => return Some((common, THREADS_FOR_ARITHMETIC)),
            _ => vec![self.for_latency().filter(|_| is_short)?],
        };
        if !self.combines_atomics() {
            return (self.is_eager || !self.is_scattered(dimensions[0]))
                .then_some((dimensions, THREADS_FOR_MEMORY));
        }
        // Each block ends with a reduction and an atomic update, so fewer blocks are cheaper.
        match dimensions[0] {
            Dimension { unit: Unit::Blocks, .. } => dimensions[0].factor *= 4,
            _ => dimensions.insert(0, blocks(Axis::X, 4)),
        }
        Some((dimensions, THREADS_FOR_ARITHMETIC))
    }

    /// Whether some updates go to so few cells that a block can combine them.
    fn combines_atomics(&self) -> bool {
        let variance = self.freedom.variance(self.kernel, &[threads(Axis::X, 2)]);
        let is_few = |update: &Access<'c>| {
            is_small(update.array) || !update.indices.iter().any(|index| variance.of(*index).varies())
        };
        Target::all(self.memory, self.kernel).iter().flatten().any(|target| target.updates.iter().all(is_few))
    }

    /// Whether a warp's accesses would still go all over memory. The caches then set the pace, and more work for
    /// each thread only crowds them.
    fn is_scattered(&self, dimension: Dimension) -> bool {
        let loaded = self
            .accesses
            .iter()
            .filter(|access| !access.writes())
            .map(|load| (load.value(), Spread::along(0)));
        let (data, lanes) = (
            Variance::new(**self.kernel, loaded, &[]),
            self.freedom.variance(self.kernel, &[threads(Axis::X, 2)]),
        );
        let is_lookup = |access: &Access<'c>| {
            !is_small(access.array)
                && access.indices.iter().any(|index| data.of(*index).varies() && lanes.of(*index).varies())
        };
        let is_strided = |access: &Access<'c>| {
            let place = access.place(self.integers);
            let is_far = |form, most| {
                split_global_id(self.kernel, self.integers, form, Axis::X)
                    .is_some_and(|(step, _)| step.unsigned_abs() > most)
            };
            place.rows.iter().any(|row| is_far(row, 0))
                || is_far(&place.offset, (WIDEST_ACCESS / access.element_bytes()) as u64)
        };
        self.accesses
            .iter()
            .any(|access| is_lookup(access) || dimension.unit == Unit::Blocks && is_strided(access))
    }

    fn for_neighbours(&self) -> Option<Dimension> {
        let rows = self.accesses.iter().filter(|access| !access.writes()).flat_map(|access| {
            let outer = access.indices.iter().rev().skip(1);
            outer
                .filter_map(|index| self.follows_id(self.integers.form(*index), Axis::Y))
                .map(|rest| (access.array, rest))
        });
        let rows = Vec::from_iter(rows);
        let is_next = |(array, row): &(Value<'c>, Form)| rows.contains(&(*array, row + &Form::number(1)));
        rows.iter().any(is_next).then_some(threads(Axis::Y, 4))
    }

    fn for_width(&self, axis: Axis) -> Option<Dimension> {
        let variance = self.freedom.variance(self.kernel, &[threads(axis, 2)]);
        Some(threads(axis, self.width(**self.kernel, &variance, |offset| self.follows_id(offset, axis))?))
    }

    fn for_turns(&self, op: scf::ForOp<'c>) -> Option<i64> {
        let (turn, variance) =
            (self.integers.form(counter(op)), Variance::new(*op, [(counter(op), Spread::along(0))], &[]));
        let follows = |offset: &Form| (offset.coefficient(turn.as_atom()?) == 1).then(|| offset - turn);
        let width =
            self.width(*op, &variance, follows).filter(|_| !op.descendants().into_iter().any(is_loop));
        if self.is_eager {
            return width.or(Some(2));
        }
        // No more threads may idle than a full GPU can spare.
        let [along_x, others] =
            [0..1, 1..3].map(|axes| axes.map(|axis| self.threads_along(axis)).fold(1, i64::saturating_mul));
        let busy = along_x.min(THREADS_FOR_MEMORY / others).max(1);
        let room = (self.integers.known(op.upper_bound()).min / busy)
            .min(MOST_WEIGHT / op.descendants().into_iter().map(weight).sum::<i64>().max(1));
        Some(1 << width?.min(room).max(1).ilog2())
    }

    /// The copies that fill a wide access, if every stream in `scope` is a run of aligned elements.
    ///
    /// `follows` takes from an offset the number that rises by 1 with each copy.
    fn width(
        &self,
        scope: Op<'c>,
        variance: &Variance<'c>,
        follows: impl Fn(&Form) -> Option<Form>,
    ) -> Option<i64> {
        let is_stream = |access: &&Access<'c>| {
            // A lookup in a table is scattered whatever is merged.
            let spread = variance.of_op(access.op);
            let is_lookup = access.indices.iter().any(|index| variance.of(*index).is_erratic)
                && access.kind == Kind::Load;
            scope.is_ancestor_of(access.op) && spread.varies() && access.kind != Kind::Update && !is_lookup
        };
        let streams = Vec::from_iter(self.accesses.iter().filter(is_stream));
        let factor =
            WIDEST_ACCESS / streams.iter().map(|access| access.element_bytes() * access.count).max()?;
        let joins = |access: &&Access<'c>| {
            let mut place = access.place(self.integers);
            place.offset = follows(&place.offset)?;
            let others = place.rows.iter().chain([&place.offset]).flat_map(Form::atoms);
            let is_adjacent = !others.into_iter().any(|atom| variance.of(self.integers.value(atom)).varies());
            let alignment = self
                .memory
                .alignment(self.integers, &if access.writes() { place } else { place.origin() })?;
            (is_adjacent && !variance.of_path(access.op).is_erratic)
                .then_some(alignment / access.element_bytes())
        };
        streams
            .iter()
            .try_fold(factor, |factor, access| Some(factor.min(joins(access)?)))
            .filter(|&factor| factor > 1)
    }

    /// The axes along which blocks spend much of their time loading the same cells.
    fn for_reuse(&self) -> Vec<Dimension> {
        let time = |op: &Op<'c>| {
            op.ancestors().map(|outer| self.trips(outer)).fold(weight(*op), i64::saturating_mul) as f64
        };
        let share = |axis: Axis| {
            let variance = self.freedom.variance(self.kernel, &[blocks(axis, 2)]);
            let is_common = |op: &&Op<'c>| {
                Access::of(**op).is_some_and(|access| !access.writes()) && !variance.of_op(**op).varies()
            };
            (
                axis,
                self.ops.iter().filter(is_common).map(time).sum::<f64>()
                    / self.ops.iter().map(time).sum::<f64>(),
            )
        };
        let axes =
            [Axis::Y, Axis::X].into_iter().filter(|axis| self.kernel.facts.grid[*axis as usize].max > 1);
        let shares = Vec::from_iter(axes.map(share).filter(|(_, share)| *share > 0.15));
        shares
            .iter()
            .map(|&(axis, share)| blocks(axis, if share > 0.35 || shares.len() > 1 { 4 } else { 2 }))
            .collect()
    }

    fn for_latency(&self) -> Option<Dimension> {
        let loads = self.accesses.iter().filter(|access| !access.writes());
        let bytes = loads.map(|access| access.element_bytes() * access.count).sum::<i64>();
        let barriers = self.ops.iter().filter(|op| is_barrier(**op)).count();
        let factor = (WIDEST_ACCESS / bytes.max(4)).max(if barriers >= 4 { 2 } else { 1 });
        (factor > 1).then(|| blocks(Axis::X, 1 << factor.ilog2()))
    }

    /// The boldest mapping that is legal, along each axis that has anything to merge.
    fn for_no_reason(&self) -> Vec<Dimension> {
        let unit = if self.freedom.threads { Unit::Threads } else { Unit::Blocks };
        let others =
            [Axis::Z, Axis::Y].into_iter().filter(|axis| self.kernel.facts.grid[*axis as usize].max > 1);
        others.chain([Axis::X]).map(|axis| Dimension { unit, axis, factor: 2 }).collect()
    }

    /// What a form adds to the global id along `axis`.
    fn follows_id(&self, form: &Form, axis: Axis) -> Option<Form> {
        split_global_id(self.kernel, self.integers, form, axis)
            .and_then(|(step, rest)| (step == 1).then_some(rest))
    }
}

/// Limits.
impl<'c> Model<'_, 'c> {
    /// Why a plan is too much, and along which dimension if that is known.
    fn check(
        &self,
        dimensions: &[Dimension],
        least_threads: i64,
    ) -> Result<(), (Option<usize>, &'static str)> {
        let (facts, variance) = (&self.kernel.facts, self.freedom.variance(self.kernel, dimensions));
        let instances = |spread: Spread| {
            dimensions
                .iter()
                .enumerate()
                .filter(|(position, _)| spread.varies_along(*position))
                .map(|(_, d)| d.factor)
                .product::<i64>()
        };
        let require = |holds: bool, position, why| if holds { Ok(()) } else { Err((position, why)) };

        let copies = dimensions.iter().map(|dimension| dimension.factor).product::<i64>();
        let bytes =
            |array: &SharedArray<'c>| (array.bytes(), instances(variance.of(array.handle.result())) as u64);
        let (old, new) = self
            .freedom
            .shared
            .iter()
            .map(bytes)
            .fold((0, 0), |(old, new), (bytes, count)| (old + bytes, new + bytes * count));
        require(new - old <= self.freedom.spare_bytes, None, "their shared arrays would not fit")?;
        let length = self.ops.iter().map(|op| weight(*op) * instances(variance.of_op(*op))).sum::<i64>();
        require(copies <= MOST_COPIES && length <= MOST_WEIGHT, None, "the kernel would be too long")?;
        if self.is_eager {
            return Ok(());
        }

        for (position, dimension) in dimensions.iter().enumerate() {
            let parts = |op: &Op<'c>| is_loop(*op) && variance.of_control(*op).varies_along(position);
            require(!self.ops.iter().any(parts), Some(position), "their loops have different lengths")?;
            let factor = dimensions
                .iter()
                .filter(|other| other.axis == dimension.axis)
                .map(|other| other.factor)
                .product::<i64>();
            let blocks = facts.grid[dimension.axis as usize];
            require(
                blocks.multiple % factor == 0 || blocks.min >= 8 * factor,
                Some(position),
                "the grid is too small",
            )?;
        }
        let threads = (0..3).map(|axis| self.threads_along(axis)).fold(1, i64::saturating_mul);
        // Copies at the problem's edge run their loops one after another, which only a long launch hides.
        let is_ragged =
            |dimension: &Dimension| facts.grid[dimension.axis as usize].multiple % dimension.factor != 0;
        let skips = dimensions.iter().any(is_ragged) && self.remainder(dimensions) == Remainder::Skip;
        let has_edge = |op: &Op<'c>| is_loop(*op) && (variance.of_path(*op).varies() || skips);
        let least_threads = if self.ops.iter().any(has_edge) { THREADS_FOR_MEMORY } else { least_threads };
        require(threads / copies >= least_threads, None, "too few would be left to fill the GPU")?;
        // A launch that the GPU holds all at once lasts as long as its slowest block, whose copies part in each turn.
        let parts_in_loop = |op: &Op<'c>| variance.of_control(*op).varies() && op.ancestors().any(is_loop);
        require(
            threads >= THREADS_FOR_MEMORY || !self.ops.iter().any(parts_in_loop),
            None,
            "they branch apart in a loop, and the launch is too small to hide that",
        )?;
        require(
            new <= old.max(SHARED_BYTES_PER_THREAD * u64::from(facts.threads())),
            None,
            "their shared arrays would crowd other blocks out",
        )?;
        require(!self.ops.iter().any(|op| is_local_array(*op)), None, "each has local arrays")?;
        let registers = |value: Value<'c>| {
            instances(variance.of(value)) * value.ty().bits().unwrap_or(64).div_ceil(32) as i64
        };
        let carried = self
            .ops
            .iter()
            .filter(|op| is_loop(**op))
            .map(|op| op.results().map(registers).sum::<i64>())
            .max();
        require(
            carried.unwrap_or(0) * i64::from(facts.threads().max(256)) <= CARRIED_REGISTERS,
            None,
            "their loops would need too many registers",
        )
    }

    /// Repeating blocks costs a test at each write, which pays where the copies would run loops one after another.
    fn remainder(&self, dimensions: &[Dimension]) -> Remainder {
        let has_loop = self.ops.iter().any(|op| is_loop(*op));
        if has_loop && self.freedom.may_repeat(self.kernel, dimensions) {
            Remainder::Repeat
        } else {
            Remainder::Skip
        }
    }

    /// The fewest that the launch can have.
    fn threads_along(&self, axis: usize) -> i64 {
        self.kernel.facts.grid[axis].min.max(1).saturating_mul(self.kernel.facts.block[axis].into())
    }

    fn trips(&self, op: Op<'c>) -> i64 {
        match op.cast::<scf::ForOp>() {
            Some(op) => self.integers.trips(op).map_or(USUAL_TRIPS, |trips| trips.max.min(USUAL_TRIPS)),
            None if is_loop(op) => USUAL_TRIPS,
            None => 1,
        }
    }
}

fn blocks(axis: Axis, factor: i64) -> Dimension {
    Dimension { unit: Unit::Blocks, axis, factor }
}

fn threads(axis: Axis, factor: i64) -> Dimension {
    Dimension { unit: Unit::Threads, axis, factor }
}

/// Whether an array is known to fit a multiprocessor's cache.
fn is_small(array: Value) -> bool {
    array.ty().as_memref().and_then(|ty| ty.size_in_memory()).is_some_and(|bytes| bytes <= 16 << 10)
}

/// Roughly the issue slots that an op takes.
fn weight(op: Op) -> i64 {
    use arith::Any::*;
    match (op.dialect(), arith::Any::of(op)) {
        (_, Some(Constant(_))) | ("scf", _) => 0,
        (_, Some(DivF(_) | RemF(_) | DivSI(_) | DivUI(_) | RemSI(_) | RemUI(_))) => 10,
        ("math" | "func" | "complex", _) => 15,
        _ if op.is::<CmathOp>() => 15,
        _ if Access::of(op).is_some() => 4,
        _ => 1,
    }
}
