//! What one iteration of the space does, summed up so that the cost of any plan is quick to work out.
//!
//! Everything is filed under the axes along which it differs, since a thread needs one instance of it for each of its
//! copies along those, and shares it between the rest.
//!
//! For `c[i, j] = a[i] * b[j]`, the load of `a` is filed under `i`, that of `b` under `j`, and the product and the
//! store under both. A thread with 4 × 2 copies then makes 4 + 2 loads and 8 products, and all its loads share one
//! round trip to memory.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Kind, Root, is_local_array, is_pure};
use kopt_analysis::integers::{Integers, width};
use kopt_analysis::strides::{DIMENSIONS, StrideAnalysis, Strides};
use kopt_analysis::waits::is_barrier;
use kopt_dialects::ir::{Block, Op, Value};
use kopt_dialects::ops::scf;
use rustc_hash::FxHashMap;

use super::axes::{Axis, Nest};
use super::instructions::Instructions;
use super::interior::interior;
use super::jam::is_predicated;
use super::legality::Legality;
use super::shape::Axes;
use super::traffic::{AccessGroup, Context, is_widening};
use crate::atomics::Target;
use crate::{Kernel, is_loop};

/// How often a warp is taken to enter an arm that the typical thread does not: one with a loop, and one without.
const SELDOM: [f64; 2] = [0.5, 0.25];
/// How many iterations of a plain counted loop have their loads in flight together, once NVIDIA's tools unroll it.
const OVERLAP: f64 = 2.0;

/// The code that a bounds test adds for each copy, for when the copies disagree.
const FALLBACK: f64 = 12.0;

#[derive(Default)]
pub struct Work<'c> {
    pub arithmetic: IndexMap<Axes, Instructions>,
    /// The instructions in the code, however often they run.
    pub length: IndexMap<Axes, f64>,
    pub groups: Vec<AccessGroup<'c>>,
    /// The round trips to memory that a thread makes one after another. Copies overlap theirs, but along these axes.
    pub rounds: IndexMap<Axes, f64>,
    pub barriers: f64,
    /// For each loop, the registers that it carries.
    pub carried: Vec<Vec<(Axes, f64)>>,
    /// The bytes of each shared array.
    pub shared: Vec<(Axes, f64)>,
    /// The cells that each block updates once, when its atomic updates have been combined.
    pub combined_cells: f64,
    /// The axes along which some loop differs in length, and along which a loop or a load is under a bounds test.
    pub uneven: Axes,
    pub guarded: Axes,
    pub has_loop: bool,
    pub has_local_array: bool,
    /// Whether data decides if a thread has much to do.
    pub may_idle: bool,
    /// How often an iteration comes to each of the ops that are left out.
    pub visits: FxHashMap<Op<'c>, f64>,
}

struct Survey<'a, 'c> {
    work: Work<'c>,
    steps: StrideAnalysis<'a, 'c>,
    aliases: &'a AliasAnalysis<'a, 'c>,
    axes: usize,
    grid_stride_loop: Option<Op<'c>>,
    combined: Vec<Op<'c>>,
    /// After how many rounds each value is there, counted from the start of its block.
    ready: FxHashMap<Value<'c>, u32>,
}

/// Where a block is.
#[derive(Clone, Default)]
struct Place {
    context: Context,
    /// The axes along which copies may part at a bounds test around it.
    guarded: Axes,
    overlap: f64,
}

impl<'c> Work<'c> {
    /// The loops and stores that are `left_out` are those that a block will run together.
    pub fn of(
        kernel: &Kernel<'c>,
        integers: &Integers<'_, 'c>,
        aliases: &AliasAnalysis<'_, 'c>,
        axes: &[Axis],
        nest: &Nest<'c>,
        legality: &Legality<'c>,
        left_out: &[Op<'c>],
    ) -> Self {
        let mut seeds = nest.coordinates(axes);
        let mut work = Self { visits: left_out.iter().map(|op| (*op, 0.0)).collect(), ..Self::default() };
        // The first three axes are then the block's own.
        let blocks = if legality.shared.is_empty() { 0..0 } else { 3..axes.len() };
        let variances = Vec::from_iter(blocks.map(|at| (at, legality.variance(kernel, [nest.counters[at]]))));
        for array in &legality.shared {
            let own = variances.iter().filter(|(_, variance)| variance.of(array.handle.result()).varies());
            let strides = Strides::scattered(own.map(|(at, _)| *at));
            seeds.push((array.handle.result(), strides));
            work.shared.push((along(&strides, axes.len()), array.bytes() as f64));
        }
        let steps = StrideAnalysis::new(integers, nest.body, axes.len(), seeds);

        let mut combined = Vec::new();
        for Target { updates, .. } in Target::all(aliases, kernel).into_iter().flatten() {
            let is_fixed = |update: &Access<'c>| steps.address(aliases, update).moving().next().is_none();
            let small = updates[0]
                .array
                .ty()
                .as_memref()
                .and_then(|ty| ty.size_in_memory())
                .filter(|bytes| *bytes <= 16 << 10);
            let cells = if updates.iter().all(is_fixed) {
                Some(updates.len() as u64)
            } else {
                small.map(|bytes| bytes / 4)
            };
            work.combined_cells += cells.unwrap_or(0) as f64;
            combined.extend(updates.iter().filter(|_| cells.is_some()).map(|update| update.op));
        }
        let (grid_stride_loop, ready) = (legality.grid_stride_loop.map(|op| *op), FxHashMap::default());
        let mut survey = Survey { work, steps, aliases, axes: axes.len(), grid_stride_loop, combined, ready };
        survey.block(
            nest.body,
            &Place { context: Context { chance: 1.0, ..Context::default() }, overlap: 1.0, guarded: 0 },
        );
        survey.work.groups.iter_mut().for_each(|group| group.finish(axes));
        survey.work
    }
}

impl<'c> Survey<'_, 'c> {
    fn block(&mut self, block: Block<'c>, place: &Place) {
        let rounds = self.ops(block, place, self.work.groups.len(), &mut 0);
        *self.work.rounds.entry(place.context.apart).or_default() +=
            f64::from(rounds) * place.context.times() / place.overlap;
    }

    /// Returns the last round. The block's groups start at `first_group`, and no load starts before round `fence`.
    fn ops(&mut self, block: Block<'c>, place: &Place, first_group: usize, fence: &mut u32) -> u32 {
        let mut last = *fence;
        for op in block.ops() {
            let inputs = op
                .operands()
                .filter(|value| value.block() == block || value.block().parent().is_ancestor_of(op));
            let mut ready = inputs.filter_map(|value| self.ready.get(&value)).copied().max().unwrap_or(0);
            match (Access::of(op), op.cast::<scf::IfOp>()) {
                (Some(access), _) => {
                    let is_far = self.access(&access, place, first_group);
                    ready = if is_far { ready.max(*fence) + 1 } else { ready };
                }
                (_, Some(branch)) => ready = ready.max(self.branch(branch, place, ready.max(*fence))),
                _ if is_loop(op) => {
                    self.repeat(op, place);
                    *fence = last;
                }
                _ if is_barrier(op) => {
                    self.work.barriers += place.context.times();
                    *fence = last;
                }
                _ => self.compute(op, place),
            }
            self.work.has_local_array |= is_local_array(op);
            op.results().for_each(|result| _ = self.ready.insert(result, ready));
            last = last.max(ready);
        }
        last
    }

    /// Returns the last round of its arms, unless copies may run them one after another.
    fn branch(&mut self, op: scf::IfOp<'c>, outer: &Place, start: u32) -> u32 {
        let (is_decided, truth) = (self.steps.is_decided(op.condition()), self.steps.truth(op.condition()));
        let strides = if is_decided { Strides::fixed(0.0) } else { self.steps.of(op.condition()) };
        let is_in_loop = !outer.context.loops.is_empty();
        let parts = strides.is_scattered() || is_in_loop && is_predicated(op);
        self.work.may_idle |= strides.is_scattered() && !is_in_loop && !is_predicated(op);
        let mut last = start;
        if !is_decided {
            let axes = along(&strides, self.axes) | outer.context.apart;
            *self.work.length.entry(axes).or_default() += if parts { 0.0 } else { FALLBACK };
            self.add(axes, outer.context.times(), Instructions { all: 1.0, ..Instructions::default() });
        }
        let arms = op.regions().take(if interior(*op).is_some() { 1 } else { 2 });
        for (arm, block) in arms.enumerate().filter_map(|(arm, region)| Some((arm, region.entry()?))) {
            let mut place = outer.clone();
            if truth == Some(arm == 1) {
                place.context.chance *= SELDOM[usize::from(!block.ops().any(is_loop))];
            }
            *if parts { &mut place.context.apart } else { &mut place.guarded } |= along(&strides, self.axes);
            if parts && !is_predicated(op) {
                self.apart(&[block], &place);
            } else {
                last = last.max(self.ops(block, &place, self.work.groups.len(), &mut start.clone()));
            }
        }
        last
    }

    fn repeat(&mut self, op: Op<'c>, outer: &Place) {
        if let Some(visits) = self.work.visits.get_mut(&op) {
            return *visits = outer.context.times();
        }
        let blocks = Vec::from_iter(op.regions().filter_map(|region| region.entry()));
        let is_serial = op.descendants().into_iter().any(is_barrier) || self.grid_stride_loop == Some(op);
        let mut place = Place {
            overlap: if is_serial || !op.is::<scf::ForOp>() { 1.0 } else { OVERLAP },
            ..outer.clone()
        };
        place
            .context
            .loops
            .push(((self.axes + outer.context.loops.len()).min(DIMENSIONS - 1), self.steps.trips(op)));
        place.context.is_in_grid_stride_loop |= self.grid_stride_loop == Some(op);

        let bounds = op.cast::<scf::ForOp>().map(|op| vec![op.lower_bound(), op.upper_bound(), op.step()]);
        let deciders =
            bounds.unwrap_or_else(|| Vec::from_iter(blocks[0].terminator().map(|end| end.operand(0))));
        let uneven = self.along_any(deciders);
        self.work.uneven |= uneven;
        // Iterations of a grid-stride loop are merged within it.
        place.context.apart |= if self.grid_stride_loop == Some(op) { 0 } else { uneven };
        (self.work.guarded, self.work.has_loop) = (self.work.guarded | outer.guarded, true);
        let registers =
            |value: Value<'c>| (self.along_any([value]), value.ty().bits().unwrap_or(64).div_ceil(32) as f64);
        self.work.carried.push(op.results().map(registers).collect());
        self.add(
            place.context.apart,
            place.context.times(),
            Instructions { all: 3.0 / place.overlap, ..Instructions::default() },
        );
        self.apart(&blocks, &place);
    }

    /// Blocks whose rounds come on top of those around them.
    fn apart(&mut self, blocks: &[Block<'c>], place: &Place) {
        let outer = std::mem::take(&mut self.ready);
        blocks.iter().for_each(|block| self.block(*block, place));
        self.ready = outer;
    }

    /// Returns whether the thread waits for memory outside its multiprocessor.
    fn access(&mut self, access: &Access<'c>, place: &Place, first_group: usize) -> bool {
        if let Some(visits) = self.work.visits.get_mut(&access.op) {
            *visits = place.context.times();
            return false;
        }
        let (root, axes) =
            (self.aliases.root(access.array), self.along_any(access.op.operands()) | place.context.apart);
        if matches!(root, Root::Local(_)) || self.combined.contains(&access.op) {
            let all = if access.kind == Kind::Update { Axes::MAX } else { axes };
            self.add(all, place.context.times(), Instructions { all: 2.0, ..Instructions::default() });
            return false;
        }
        let group = AccessGroup::new(self.aliases, &self.steps, access, axes, &place.context);
        let is_far = !group.is_shared && !access.writes();
        self.work.guarded |= if is_far { place.guarded } else { 0 };
        let neighbour = self.work.groups[first_group..].iter_mut().find(|other| other.is_like(&group));
        *self.work.length.entry(axes).or_default() += if neighbour.is_some() { 1.5 } else { 4.0 };
        match neighbour {
            Some(other) => other.absorb(group),
            None => self.work.groups.push(group),
        }
        is_far
    }

    fn compute(&mut self, op: Op<'c>, place: &Place) {
        let Some(result) = op.results().next().filter(|_| !is_widening(op)) else { return };
        let strides = self.steps.of(result);
        // Copies share a linear index, at a constant distance. What does not change in a loop is done before it.
        let axes =
            if width(result.ty()).is_some() && strides.is_linear { 0 } else { along(&strides, self.axes) };
        let changes = |(dimension, _): &(usize, f64)| !is_pure(op) || strides.steps[*dimension] != 0.0;
        let loops =
            &place.context.loops[..place.context.loops.iter().rposition(changes).map_or(0, |last| last + 1)];
        let times = place.context.chance * loops.iter().map(|(_, trips)| trips).product::<f64>();
        self.add(axes | place.context.apart, times, Instructions::of(op));
    }

    fn add(&mut self, axes: Axes, times: f64, instructions: Instructions) {
        *self.work.length.entry(axes).or_default() += instructions.all;
        self.work.arithmetic.entry(axes).or_default().add(instructions, times);
    }

    fn along_any(&self, values: impl IntoIterator<Item = Value<'c>>) -> Axes {
        values.into_iter().fold(0, |axes, value| axes | along(&self.steps.of(value), self.axes))
    }
}

/// Those of the first so many dimensions along which something moves.
pub fn along(strides: &Strides, axes: usize) -> Axes {
    strides.moving().filter(|dimension| *dimension < axes).fold(0, |all, axis| all | 1 << axis)
}
