//! A plan: which thread runs each iteration of the [space](super::axes).
//!
//! Each axis is cut into tiles, one for each block. Within a tile, a thread takes `adjacent` neighbouring iterations, and
//! does so `strided` times. With 4 threads, 2 adjacent and 2 strided, threads a to d run a tile of 16 like this:
//!
//! ```text
//! a a b b c c d d a a b b c c d d
//! ```
//!
//! The iterations that one thread runs are its *copies*.

use kopt_program::facts::{Facts, LARGEST_GRID};
use kopt_program::launch::{Factor, LaunchPlan};
use smallvec::SmallVec;

use super::axes::{Axis, Digits, MAX_AXES, Part};

/// A set of axes, by their positions.
pub type Axes = u8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The positions of the axes, from the one along which threads and blocks run first.
    pub order: SmallVec<[u8; MAX_AXES]>,
    /// In the order of the space.
    pub splits: SmallVec<[Split; MAX_AXES]>,
    /// Whether the launch stays as it is, and the adjacent copies are iterations of a grid-stride loop along x.
    pub coarsens_loop: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Split {
    /// The block's threads along the axis.
    pub threads: u16,
    pub adjacent: u8,
    pub strided: u8,
}

/// One of the loops over a thread's copies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Copies {
    pub axis: usize,
    pub is_adjacent: bool,
    pub count: i64,
}

impl Split {
    pub fn copies(self) -> i64 {
        i64::from(self.adjacent) * i64::from(self.strided)
    }

    pub fn tile(self) -> i64 {
        i64::from(self.threads) * self.copies()
    }
}

impl Plan {
    /// The user's own launch. A block of a divided id is no box, and gets the nearest one.
    pub fn of_user(axes: &[Axis], facts: &Facts) -> Self {
        let along = |axis: &Axis| {
            let threads = i64::from(facts.block[axis.of as usize]);
            match axis.part {
                Part::Thread => threads,
                Part::Block | Part::Loop(_) => 1,
                Part::Global(Digits { from, to }) => (threads.min(to.unwrap_or(threads)) / from).max(1),
            }
        };
        let splits =
            axes.iter().map(|axis| Split { threads: along(axis) as u16, adjacent: 1, strided: 1 }).collect();
        Self { order: (0..axes.len() as u8).collect(), splits, coarsens_loop: false }
    }

    /// A block of one thread, with one iteration, in a space of `count` axes of which some come `first`.
    pub fn along(count: usize, first: &[usize]) -> Self {
        let order = first.iter().copied().chain((0..count).filter(|axis| !first.contains(axis)));
        let splits = SmallVec::from_elem(Split { threads: 1, adjacent: 1, strided: 1 }, count);
        Self { order: order.map(|axis| axis as u8).collect(), splits, coarsens_loop: false }
    }

    /// Each axis's position and split, in the plan's order.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = (usize, Split)> + Clone {
        self.order.iter().map(|&axis| (axis.into(), self.splits[usize::from(axis)]))
    }

    pub fn threads(&self) -> i64 {
        self.splits.iter().map(|split| i64::from(split.threads)).fold(1, i64::saturating_mul)
    }

    /// How many instances a thread has of something that differs along these axes.
    pub fn instances(&self, axes: Axes) -> f64 {
        let differs = |(axis, _): &(usize, &Split)| axes >> axis & 1 == 1;
        self.splits.iter().enumerate().filter(differs).map(|(_, split)| split.copies() as f64).product()
    }

    /// The loops over copies, from the outside in. The innermost is the one whose accesses are most apt to join.
    pub fn copies(&self) -> Vec<Copies> {
        let of = |is_adjacent| {
            self.in_order().rev().map(move |(axis, split)| Copies {
                axis,
                is_adjacent,
                count: if is_adjacent { split.adjacent } else { split.strided }.into(),
            })
        };
        of(false).chain(of(true)).filter(|copies| copies.count > 1).collect()
    }

    /// The axes that a block's x, y and z run along.
    pub fn thread_axes(&self, keeps_block: bool) -> impl Iterator<Item = (usize, Split)> {
        self.in_order().filter(move |(axis, split)| if keeps_block { *axis < 3 } else { split.threads > 1 })
    }

    /// The axes that the grid's x, y and z run along. Those past the limits of y and z share x with the first.
    pub fn grid_axes(&self, axes: &[Axis]) -> [Vec<usize>; 3] {
        /// For a launch that is larger than the typical one.
        const MARGIN: f64 = 2.0;
        let is_tiled = |(axis, split): &(usize, Split)| {
            axes[*axis].extent.axis.is_some() || axes[*axis].least > split.tile()
        };
        let mut first = Vec::from_iter(self.in_order().filter(is_tiled).map(|(axis, _)| axis));
        let fits = |axis: &mut usize| {
            let (Axis { typical, least, .. }, tile) = (axes[*axis], self.splits[*axis].tile());
            let is_users =
                self.tiles(axes, *axis).times <= self.tiles(axes, *axis).over && axes[*axis].of as usize > 0;
            is_users
                || (typical / tile as f64) * if typical == least as f64 { 1.0 } else { MARGIN }
                    <= LARGEST_GRID[1].into()
        };
        let mut others = Vec::new();
        while let Some(last) = (others.len() < 2 && first.len() > 1).then(|| first.pop_if(fits)).flatten() {
            others.insert(0, last);
        }
        [first, Vec::from_iter(others.first().copied()), Vec::from_iter(others.get(1).copied())]
    }

    /// How many tiles an axis has.
    pub fn tiles(&self, axes: &[Axis], axis: usize) -> Factor {
        Factor { over: axes[axis].extent.over * self.splits[axis].tile(), ..axes[axis].extent }
    }

    pub fn launch(&self, axes: &[Axis], keeps_block: bool) -> LaunchPlan {
        let mut block = [1; 3];
        block
            .iter_mut()
            .zip(self.thread_axes(keeps_block))
            .for_each(|(size, (_, split))| *size = split.threads.into());
        let grid =
            self.grid_axes(axes).map(|along| along.into_iter().map(|axis| self.tiles(axes, axis)).collect());
        LaunchPlan { block, grid }
    }
}
