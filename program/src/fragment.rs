//! A warp's matrices. Their fragments have the layout of PTX's `mma.sync`, so loads and stores are ordinary ones.
//!
//! A matrix is cut into *tiles* of eight lines. A line is a row of `a` or `c`, or a column of `b`. Four adjacent lanes share
//! a line, and each has one register of it; of `c`, two elements. This is `a` of f16, with the lane of each element:
//!
//! ```text
//!          k →  0  0  1  1  2  2  3  3 │  0  0  1  1 …        tile 0 │ tile 2
//!     m ↓       4  4  5  5  6  6  7  7 │  4  4  5  5 …        ───────┼───────
//!               …                                             tile 1 │ tile 3
//! ```
//!
//! A fragment has a lane's part of each tile in turn, down the matrix first.

use kopt_dialects::ir::{Builder, Type, Value};
use kopt_dialects::matrix::{Shape, per_register};
use kopt_dialects::ops::kernel::{self, MatrixRole};
use kopt_dialects::ops::{arith, vector};
use rustc_hash::FxHashMap;

use crate::edit::{index, lanes, plus, times};
use crate::intrinsics::call;

/// One matrix of a product.
#[derive(Clone, Copy)]
pub struct Matrix<'c> {
    pub shape: Shape,
    pub role: MatrixRole,
    pub element: Type<'c>,
}

impl<'c> Matrix<'c> {
    pub fn fragment(self) -> Type<'c> {
        self.shape.fragment(self.role, self.element)
    }

    /// How many adjacent elements of a line a lane has.
    fn run(self) -> i64 {
        if self.role == MatrixRole::C { 2 } else { per_register(self.element) }
    }

    /// The row and the column at which each tile starts.
    fn tiles(self) -> Vec<[i64; 2]> {
        let ([rows, columns], line) = (self.shape.sides(self.role), 4 * self.run() as usize);
        let [height, width] = if self.role == MatrixRole::B { [line, 8] } else { [8, line] };
        let down = move |column| (0..rows).step_by(height).map(move |row| [row, column]);
        (0..columns).step_by(width).flat_map(down).collect()
    }

    /// The row and the column of each element of this lane's fragment.
    pub fn places(self, b: Builder<'c>) -> Vec<[Value<'c>; 2]> {
        let lane = kernel::lane_id(b);
        let (line, start) =
            (arith::shrui(b, lane, index(b, 2)), times(b, arith::andi(b, lane, index(b, 3)), self.run()));
        let place = |[row, column]: [i64; 2], each| match self.role {
            MatrixRole::B => [plus(b, start, row + each), plus(b, line, column)],
            _ => [plus(b, line, row), plus(b, start, column + each)],
        };
        self.tiles().into_iter().flat_map(|tile| (0..self.run()).map(move |each| place(tile, each))).collect()
    }

    /// With `ldmatrix`, in which each lane names a row of 16 bytes.
    /// `address` gives a shared pointer from a lane's row and column, and a constant number of whole tiles' rows and columns to add.
    pub fn load_aligned(
        self,
        b: Builder<'c>,
        transposed: bool,
        address: impl Fn([Value<'c>; 2], [i64; 2]) -> Value<'c>,
    ) -> Option<Value<'c>> {
        let (tiles, bytes) = (self.tiles(), self.element.size_in_memory());
        let crosses_lines = transposed != (self.role == MatrixRole::B);
        (self.role != MatrixRole::C && bytes <= 4 && (bytes == 2 || !crosses_lines)).then_some(())?;
        let lane = kernel::lane_id(b);
        let (row, which) = (arith::andi(b, lane, index(b, 7)), arith::shrui(b, lane, index(b, 3)));
        let count = [4, 2, 1].into_iter().find(|count| tiles.len() % count == 0)?;
        let load = |group: &[[i64; 2]]| {
            let pick = |side: usize| {
                let choose = |chosen, (number, tile): (i64, &[i64; 2])| {
                    arith::select(
                        b,
                        b.compare(which, arith::CmpIPredicate::Eq, number),
                        index(b, tile[side] - group[0][side]),
                        chosen,
                    )
                };
                (0..).zip(group).skip(1).fold(index(b, 0), choose)
            };
            let mut place = [0, 1].map(pick);
            place[usize::from(transposed)] = arith::addi(b, place[usize::from(transposed)], row);
            load_rows(b, address(place, group[0]), count, crosses_lines)
        };
        // An instruction takes 16 rows of `a` in adjacent registers, so one load is to fill those.
        let mut order = tiles.clone();
        order.sort_by_key(|[row, _]| if self.role == MatrixRole::A { row / 16 } else { 0 });
        let words = FxHashMap::from_iter(order.iter().zip(order.chunks(count).flat_map(load)));
        Some(from_words(b, self.fragment(), &Vec::from_iter(tiles.iter().map(|tile| words[tile]))))
    }
}

/// `ldmatrix`: a register of each of `count` tiles.
pub fn load_rows<'c>(b: Builder<'c>, row: Value<'c>, count: usize, transposed: bool) -> Vec<Value<'c>> {
    let name = format!("ldmatrix.sync.aligned.m8n8.x{count}{}.b16", if transposed { ".trans" } else { "" });
    call(b, &name, &vec![b.int(32); count], &[row])
}

/// A vector of one dimension from its registers.
pub fn from_words<'c>(b: Builder<'c>, ty: Type<'c>, words: &[Value<'c>]) -> Value<'c> {
    vector::bitcast(b, ty, lanes::join(b, b.int(32).vector(&[words.len() as i64]), words))
}
