//! A value that a block computes once for all the threads that need it, a chunk of a loop's iterations at a time.
//!
//! The value has a [recipe](super::recipes) that ignores some axis. Its tile has a row for each iteration of the chunk, and
//! a cell in that for each place along the other axes. The threads share out the cells so that a warp's loads are adjacent,
//! whichever way the array lies. Filling the tile has two halves, so that other work can hide the wait between them:
//! [`Fetch::start`] loads into registers, and [`Fetch::finish`] computes the rest and stores it. Where there is no rest,
//! and a run of the array is a run of the tile too, [`Fetch::copy`] does both by asynchronous copies.

use std::cmp::Reverse;

use indexmap::IndexSet;
use kopt_analysis::accesses::Access;
use kopt_analysis::integers::counter;
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, memref, scf, vector};
use kopt_program::edit::{index, lanes, times};

use super::super::instructions::Instructions;
use super::super::shape::{Axes, Plan};
use super::super::traffic::{LINE, SECTOR};
use super::nest_analysis::{Direction, NestAnalysis};
use super::placement::{Placement, Pool};
use super::recipes::Recipes;
use super::values::{widest, words};

#[derive(Clone)]
pub struct Operand<'c> {
    pub value: Value<'c>,
    pub axes: Axes,
    /// The last loads of its recipe, each with how many of its elements one access can take along the direction.
    loads: Vec<(Access<'c>, i64)>,
    /// The way in which its first load's cells lie closest, and the bytes between them.
    direction: Direction,
    step: f64,
    /// What turns the loads into the value.
    arithmetic: Instructions,
}

/// How the threads share out one operand's tile.
pub struct Sharing {
    /// The tile's dimensions with their lengths, in the order in which threads run along them.
    dimensions: Vec<(Direction, i64)>,
    /// A thread takes so many pieces, each of so many adjacent cells.
    pieces: i64,
    width: i64,
    /// The cells of a row, and the distance between two rows.
    cells: i64,
    pub pitch: i64,
    depth: i64,
}

/// What filling a tile once takes of each thread.
#[derive(Default)]
pub struct Effort {
    pub instructions: Instructions,
    pub l1_cycles: f64,
    pub cache_bytes: f64,
    pub registers: f64,
}

pub struct Fetch<'a, 'c> {
    pub operand: &'a Operand<'c>,
    pub sharing: Sharing,
    pub tile: Value<'c>,
    recipes: &'a Recipes<'c>,
    placement: &'a Placement<'c>,
    counter: Value<'c>,
}

/// Gives the loop's counter in a chunk's iteration with this number.
pub type Chunk<'a, 'c> = &'a dyn Fn(Builder<'c>, Value<'c>) -> Value<'c>;

impl<'c> Operand<'c> {
    pub fn new(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>, value: Value<'c>) -> Option<Self> {
        let is_load = |value: Value| value.defining_op().and_then(Access::of).is_some();
        let after = analysis.recipes.ops(value, &is_load);
        let inputs = IndexSet::<_>::from_iter(after.iter().flat_map(|op| op.operands()).chain([value]));
        let mut loads =
            Vec::from_iter(inputs.into_iter().filter_map(|value| Access::of(value.defining_op()?)));
        loads.sort_by_key(|load| {
            Reverse(analysis.recipes.of(load.value()).map(|it| (it.has_counter(op), it.axes.count_ones())))
        });

        let (axes, first) = (analysis.recipes.of(value)?.axes, loads.first()?);
        let ways = (0..analysis.axes.len())
            .filter(|axis| axes >> axis & 1 == 1)
            .map(Direction::Axis)
            .chain([Direction::Loop]);
        let steps = ways.map(|way| (way, analysis.step(first, op, way))).filter(|(_, step)| *step > 0.0);
        let (direction, step) = steps.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((Direction::Loop, LINE));

        let mut arithmetic = Instructions::default();
        let is_data = |op: &&Op<'c>| op.results().any(|result| analysis.recipes.of_index(result).is_none());
        after.iter().filter(is_data).for_each(|op| arithmetic.add(Instructions::of(*op), 1.0));
        let loads = loads
            .into_iter()
            .map(|load| (analysis.widest(&load, op, direction), load))
            .map(|(count, load)| (load, count))
            .collect();
        Some(Self { value, axes, loads, direction, step, arithmetic })
    }

    /// Every length is a power of two.
    pub fn sharing(&self, plan: &Plan, threads: i64, depth: i64) -> Sharing {
        let own = plan.in_order().filter(|(axis, split)| self.axes >> axis & 1 == 1 && split.tile() > 1);
        let mut dimensions = Vec::from_iter(own.map(|(axis, split)| (Direction::Axis(axis), split.tile())));
        let cells = dimensions.iter().map(|(_, length)| length).product::<i64>();
        dimensions.push((Direction::Loop, depth));
        dimensions.sort_by_key(|(way, _)| *way != self.direction);
        let (first, length) = dimensions[0];
        let width = if first == self.direction {
            self.loads[0].1.min(length).min((cells * depth / threads).max(1))
        } else {
            1
        };
        // Threads that run along the loop store to a column, whose cells must be in different banks.
        let padding = if first == Direction::Loop && cells > 1 { widest(self.value) } else { 0 };
        let pieces = (cells * depth / width / threads).max(1);
        Sharing { dimensions, pieces, width, cells, pitch: cells + padding, depth }
    }

    pub fn effort(&self, sharing: &Sharing, threads: i64) -> Effort {
        let (pieces, width) = (sharing.pieces as f64, sharing.width as f64);
        let (first, length) = sharing.dimensions[0];
        let step = if first == self.direction { self.step.min(LINE) } else { LINE };
        let lanes = (length as f64 / width).min(32.0);
        let busy = ((sharing.cells * sharing.depth) as f64 / width / threads as f64).min(1.0);
        let mut effort = Effort::default();
        effort.instructions.add(self.arithmetic, pieces * width);
        for (load, count) in &self.loads {
            let accesses = pieces * if *count >= sharing.width { 1.0 } else { width };
            let run = (step * length as f64).max(SECTOR).min(length as f64 * SECTOR);
            // An address takes about four instructions.
            effort.instructions.add(Instructions { all: 5.0, ..Instructions::integer(4.0) }, accesses);
            effort.l1_cycles += accesses * 32.0 / lanes * (lanes * width * step / LINE).clamp(1.0, lanes);
            effort.cache_bytes += busy * pieces * width * run / length as f64;
            effort.registers += pieces * (width * words(load.value())).max(1.0) + accesses / 2.0;
        }
        let (cells, words) = (pieces * width, words(self.value));
        effort.instructions.all += if first == Direction::Loop { cells } else { pieces };
        effort.l1_cycles += cells * words * if first == Direction::Loop { 2.0 } else { 1.0 };
        effort
    }
}

impl<'a, 'c> Fetch<'a, 'c> {
    /// The tile has room for so many chunks.
    pub fn new(
        operand: &'a Operand<'c>,
        op: scf::ForOp<'c>,
        recipes: &'a Recipes<'c>,
        placement: &'a Placement<'c>,
        pool: &mut Pool<'_, 'c>,
        [buffers, depth]: [i64; 2],
    ) -> Self {
        let sharing = operand.sharing(&placement.plan, placement.threads(), depth);
        let tile = pool.take(operand.value.ty(), buffers * depth * sharing.pitch);
        Self { operand, sharing, tile, recipes, placement, counter: counter(op) }
    }

    /// Returns what is to be held until [`Self::finish`].
    pub fn start(&self, b: Builder<'c>, chunk: Chunk<'_, 'c>) -> Vec<Value<'c>> {
        let (width, mut held) = (self.sharing.width, Vec::new());
        for piece in 0..self.sharing.pieces {
            let mut cells =
                Vec::from_iter((0..width).map(|cell| self.iteration(b, chunk, &self.place(b, piece, cell))));
            for (load, count) in &self.operand.loads {
                if width == 1 || *count < width {
                    held.extend(
                        cells.iter_mut().map(|mapping| self.recipes.evaluate(b, load.value(), mapping)),
                    );
                    continue;
                }
                let indices = self.recipes.run_start(b, load, width, &mut cells[0], None);
                let wide = vector::LoadOp::build(b, load.value().ty().vector(&[width]), load.array, &indices);
                held.push(wide.set_alignment(width * load.element_bytes()).result());
            }
        }
        held
    }

    /// On an H100, copies of runs make a product up to 5% quicker. Copies of single cells make it up to 30% slower.
    pub fn is_better_copied(&self) -> bool {
        let (load, _) = &self.operand.loads[0];
        let Sharing { width, ref dimensions, .. } = self.sharing;
        let is_run = dimensions[0].0 != Direction::Loop && width > 1;
        load.value() == self.operand.value && is_run && width * load.element_bytes() >= 4
    }

    /// Starts to copy the chunk into the tile, from this `row` on.
    pub fn copy(&self, b: Builder<'c>, chunk: Chunk<'_, 'c>, row: Value<'c>) {
        let ((load, _), width) = (&self.operand.loads[0], self.sharing.width);
        self.each_piece(b, |b, piece| {
            let place = self.place(b, piece, 0);
            let source = self.recipes.run_start(b, load, width, &mut self.iteration(b, chunk, &place), None);
            kernel::AsyncCopyOp::build(
                b,
                load.array,
                &source,
                self.tile,
                &[self.cell_at(b, row, &place)],
                None,
            )
            .set_count(width as i32);
        });
    }

    /// Stores the chunk in the tile, from this `row` on.
    pub fn finish(
        &self,
        b: Builder<'c>,
        chunk: Chunk<'_, 'c>,
        row: Value<'c>,
        held: &mut dyn Iterator<Item = Value<'c>>,
    ) {
        let width = self.sharing.width;
        self.each_piece(b, |b, piece| {
            let places = Vec::from_iter((0..width).map(|cell| self.place(b, piece, cell)));
            let mut mappings = Vec::from_iter(places.iter().map(|place| self.iteration(b, chunk, place)));
            for (load, count) in &self.operand.loads {
                let values = match width == 1 || *count < width {
                    true => held.take(width as usize).collect(),
                    false => lanes::split(b, held.next().expect("it was loaded")),
                };
                mappings
                    .iter_mut()
                    .zip(values)
                    .for_each(|(mapping, value)| _ = mapping.insert(load.value(), value));
            }
            for (place, mapping) in places.iter().zip(&mut mappings) {
                let cell = self.cell_at(b, row, place);
                memref::StoreOp::build(
                    b,
                    self.recipes.evaluate(b, self.operand.value, mapping),
                    self.tile,
                    &[cell],
                );
            }
        });
    }

    /// A small tile leaves some threads without a piece.
    fn each_piece(&self, b: Builder<'c>, mut fill: impl FnMut(Builder<'c>, i64)) {
        let Sharing { pieces, width, cells, depth, .. } = self.sharing;
        let has_piece = b.compare(self.placement.thread, CmpIPredicate::Slt, cells * depth / width);
        b.if_then(has_piece, |b| (0..pieces).for_each(|piece| fill(b, piece)));
    }

    fn cell_at(&self, b: Builder<'c>, first_row: Value<'c>, place: &[Value<'c>]) -> Value<'c> {
        let along = |way| {
            place[self.sharing.dimensions.iter().position(|(own, _)| *own == way).expect("it has that")]
        };
        self.cell(b, arith::addi(b, first_row, along(Direction::Loop)), |axis| along(Direction::Axis(axis)))
    }

    /// Loads this thread's own value from a row of the tile.
    pub fn read(&self, b: Builder<'c>, row: Value<'c>) -> Value<'c> {
        memref::load(b, self.tile, &[self.cell(b, row, |axis| self.placement.local(b, axis))])
    }

    fn cell(&self, b: Builder<'c>, row: Value<'c>, local: impl Fn(usize) -> Value<'c>) -> Value<'c> {
        let own = self
            .placement
            .plan
            .in_order()
            .filter(|(axis, split)| self.operand.axes >> axis & 1 == 1 && split.tile() > 1);
        let within = own.rev().fold(index(b, 0), |outer, (axis, split)| {
            arith::addi(b, times(b, outer, split.tile()), local(axis))
        });
        arith::addi(b, times(b, row, self.sharing.pitch), within)
    }

    /// Where in the tile one of this thread's cells is. Its number is the thread's in the low bits and the piece's above.
    fn place(&self, b: Builder<'c>, piece: i64, cell: i64) -> Vec<Value<'c>> {
        let (width, mut below) = (self.sharing.width, 1);
        let [own, fixed] = [width, piece * self.placement.threads() * width + cell];
        let digit = |&(_, length): &(Direction, i64)| {
            let above = arith::divui(b, times(b, self.placement.thread, own), index(b, below));
            let digit =
                arith::addi(b, arith::remui(b, above, index(b, length)), index(b, fixed / below % length));
            below *= length;
            digit
        };
        self.sharing.dimensions.iter().map(digit).collect()
    }

    /// The counters of the iteration at a place in the tile.
    fn iteration(&self, b: Builder<'c>, chunk: Chunk<'_, 'c>, place: &[Value<'c>]) -> Mapping<'c> {
        let Placement { counters, starts, .. } = self.placement;
        let mut mapping = self.placement.first_iteration();
        mapping.extend(self.sharing.dimensions.iter().zip(place).map(|((way, _), &along)| match *way {
            Direction::Axis(axis) => (counters[axis], arith::addi(b, starts[axis], along)),
            Direction::Loop => (self.counter, chunk(b, along)),
        }));
        mapping
    }
}
