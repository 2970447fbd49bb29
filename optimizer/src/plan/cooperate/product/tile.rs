//! An operand of a product, on its way through shared memory.

use kopt_analysis::accesses::Access;
use kopt_analysis::integers::counter;
use kopt_dialects::ir::{Builder, Mapping, Value};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, MatrixRole};
use kopt_dialects::ops::{memref, scf};
use kopt_program::edit::{index, lanes, plus, times, zero};
use kopt_program::fragment::Matrix;
use kopt_program::intrinsics::shared_pointer;

use super::super::nest_analysis::{Direction, NestAnalysis};
use super::super::placement::Placement;
use super::super::recipes::Recipes;
use super::find::Factor;
use super::{PIECE, bytes};

pub struct Operand<'c> {
    pub factor: Factor<'c>,
    /// Whether adjacent cells of its tile are along k, as they are in its array.
    pub lies_along_loop: bool,
    /// If it is a load whose elements are aligned for a copy: that, and how many one copy takes.
    run: Option<(Access<'c>, i64)>,
}

impl<'c> Operand<'c> {
    pub fn new(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>, factor: Factor<'c>) -> Self {
        let load = analysis
            .recipes
            .ops(factor.value, &|_| false)
            .into_iter()
            .find_map(Access::of)
            .expect("it has loads");
        let [across, along] =
            [Direction::Axis(factor.axis), Direction::Loop].map(|way| analysis.step(&load, op, way));
        let way = if along <= across { Direction::Loop } else { Direction::Axis(factor.axis) };
        let count = analysis.widest_copy(&load, op, way);
        let is_copied = load.value() == factor.value && count * load.element_bytes() >= 4;
        Self { factor, lies_along_loop: way == Direction::Loop, run: is_copied.then_some((load, count)) }
    }
}

/// An operand's chunks in shared memory.
#[derive(Clone, Copy)]
pub struct Tile<'a, 'c> {
    pub operand: &'a Operand<'c>,
    pub array: Value<'c>,
    /// The rows of a chunk, and the cells of a row.
    pub lengths: [i64; 2],
    pub op: scf::ForOp<'c>,
    pub recipes: &'a Recipes<'c>,
    pub placement: &'a Placement<'c>,
}

impl<'c> Tile<'_, 'c> {
    fn cell(&self, b: Builder<'c>, stage: Value<'c>, [row, column]: [Value<'c>; 2]) -> Value<'c> {
        arith::addi(b, times(b, arith::addi(b, times(b, stage, self.lengths[0]), row), self.pitch()), column)
    }

    fn pitch(&self) -> i64 {
        self.lengths[1] + PIECE / bytes(self.operand.factor.value)
    }

    /// Starts on one of several parts of the chunk from the iteration `start` on. Iterations from `end` on get zeros.
    pub fn fill(
        &self,
        b: Builder<'c>,
        stage: Value<'c>,
        start: Value<'c>,
        end: Option<Value<'c>>,
        (part, parts): (usize, usize),
    ) {
        let (Operand { factor, lies_along_loop, run }, thread) = (self.operand, self.placement.thread);
        let width = run.as_ref().map_or(1, |(_, count)| *count);
        let in_row = (self.lengths[1] / width).min(self.placement.threads());
        let (rows_at_once, own) = (
            self.placement.threads() / in_row,
            [arith::divui, arith::remui].map(|op| op(b, thread, index(b, in_row))),
        );
        let rows = (0..self.lengths[0]).step_by(rows_at_once as usize);
        let columns = (0..self.lengths[1]).step_by((in_row * width) as usize);
        let pieces = rows.flat_map(|row| columns.clone().map(move |column| (row, column)));
        for (row, column) in pieces.skip(part).step_by(parts) {
            let place = [plus(b, own[0], row), plus(b, times(b, own[1], width), column)];
            b.if_then(b.compare(place[0], CmpIPredicate::Slt, self.lengths[0]), |b| {
                let (across, along) =
                    if *lies_along_loop { (place[0], place[1]) } else { (place[1], place[0]) };
                let (mut mapping, k): (Mapping, _) =
                    (self.placement.first_iteration(), arith::addi(b, start, along));
                mapping.insert(
                    self.placement.counters[factor.axis],
                    arith::addi(b, self.placement.starts[factor.axis], across),
                );
                mapping.insert(counter(self.op), b.resize_signed(k, self.op.step().ty()));
                let (cell, is_active) =
                    (self.cell(b, stage, place), end.map(|end| arith::cmpi(b, CmpIPredicate::Slt, k, end)));
                let Some((load, _)) = run else {
                    let value = self.recipes.evaluate(b, factor.value, &mut mapping);
                    let value = is_active
                        .map_or(value, |is_active| arith::select(b, is_active, value, zero(b, value.ty())));
                    memref::StoreOp::build(b, value, self.array, &[cell]);
                    return;
                };
                let valid = end.zip(is_active).map(|(end, is_active)| {
                    let some = if *lies_along_loop {
                        arith::minsi(b, arith::subi(b, end, k), index(b, width))
                    } else {
                        index(b, width)
                    };
                    arith::select(b, is_active, some, index(b, 0))
                });
                // Copies pass the L1 cache by, so those of whole rows past the edge would queue for one sector of L2.
                let spare = lies_along_loop.then(|| times(b, thread, width));
                let source = self.recipes.run_start(b, load, width, &mut mapping, spare);
                kernel::AsyncCopyOp::build(b, load.array, &source, self.array, &[cell], valid)
                    .set_count(width as i32);
            });
        }
    }

    /// A warp's matrix, from so many iterations into the chunk on. Its tiles alternate with those of the other warps.
    pub fn fragment(
        &self,
        b: Builder<'c>,
        shape: Shape,
        role: MatrixRole,
        stage: Value<'c>,
        step: i64,
        (warp, warps): (Value<'c>, i64),
    ) -> Value<'c> {
        let matrix = Matrix { shape, role, element: self.operand.factor.value.ty() };
        let cell = |mut place: [Value<'c>; 2]| {
            place.rotate_left(usize::from(role == MatrixRole::B));
            let [tile, within] = [arith::divui, arith::remui].map(|op| op(b, place[0], index(b, 8)));
            let across = arith::addi(b, times(b, arith::addi(b, times(b, tile, warps), warp), 8), within);
            let mut place = [across, place[1]];
            place.rotate_left(usize::from(!self.operand.lies_along_loop));
            self.cell(b, stage, place)
        };
        let transposed = self.operand.lies_along_loop == (role == MatrixRole::B);
        let distance = |mut corner: [i64; 2]| {
            corner.rotate_left(usize::from(role == MatrixRole::B));
            let mut place = [corner[0] * warps, corner[1] + step];
            place.rotate_left(usize::from(!self.operand.lies_along_loop));
            place[0] * self.pitch() + place[1]
        };
        // All of a lane's loads then share one register for their address.
        let address = |place, corner| {
            b.offset(
                shared_pointer(b, self.array, &[cell(place)]),
                matrix.element,
                index(b, distance(corner)),
            )
        };
        matrix.load_aligned(b, transposed, address).unwrap_or_else(|| {
            let load = |place| memref::load(b, self.array, &[plus(b, cell(place), distance([0, 0]))]);
            let elements = matrix.places(b).into_iter().map(load);
            lanes::join(b, matrix.fragment(), &Vec::from_iter(elements))
        })
    }
}
