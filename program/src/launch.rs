//! A launch plan: how a variant is started in place of the launch that the user asked for.
//!
//! A kernel that has one takes the user's grid as three more `index` parameters, last. Here a launch of (gx, gy) blocks
//! of 16 × 16 has had its axes exchanged, and each thread has taken on four:
//!
//! ```text
//! block (64, 4, 1)      grid (⌈gy · 16 / 256⌉, ⌈gx · 16 / 4⌉, 1)
//! ```

use kopt_dialects::facts::LAUNCH;
use kopt_dialects::ir::{Attr, Op};
use serde::{Deserialize, Serialize};

use crate::facts::LARGEST_GRID;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchPlan {
    pub block: [usize; 3],
    /// Each size is the product of its factors.
    pub grid: [Vec<Factor>; 3],
}

/// `⌈blocks · times / over⌉`, for the user's blocks along `axis`, or for 1 without an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Factor {
    pub axis: Option<usize>,
    pub times: i64,
    pub over: i64,
}

impl Factor {
    pub fn of(self, blocks: [i64; 3]) -> i64 {
        (self.axis.map_or(1, |axis| blocks[axis]).saturating_mul(self.times) - 1) / self.over + 1
    }
}

impl LaunchPlan {
    /// The grid to start in place of the user's, unless it is larger than a grid may be.
    pub fn grid(&self, blocks: [usize; 3]) -> Option<[usize; 3]> {
        let sizes = self.sizes(blocks.map(|size| size as i64));
        sizes
            .iter()
            .zip(LARGEST_GRID)
            .all(|(&size, most)| size <= most.into())
            .then(|| sizes.map(|size| size as usize))
    }

    pub fn sizes(&self, blocks: [i64; 3]) -> [i64; 3] {
        self.grid
            .each_ref()
            .map(|factors| factors.iter().map(|factor| factor.of(blocks)).fold(1, i64::saturating_mul))
    }

    /// The attribute has the block, and then for each factor its place in the grid, its axis or −1, `times` and `over`.
    pub fn attach(&self, kernel: Op) {
        let factors = (0..).zip(&self.grid).flat_map(|(place, factors)| {
            factors
                .iter()
                .flat_map(move |it| [place, it.axis.map_or(-1, |axis| axis as i64), it.times, it.over])
        });
        let numbers = Vec::from_iter(self.block.map(|size| size as i64).into_iter().chain(factors));
        kernel.set_attribute(LAUNCH, Attr::i64s(kernel.cx(), &numbers));
    }

    /// The plan that a kernel carries, which is taken off it.
    pub fn take(kernel: Op) -> Option<Self> {
        let numbers = kernel.attribute(LAUNCH)?.as_i64s()?;
        kernel.remove_attribute(LAUNCH);
        let (block, factors) = numbers.split_first_chunk::<3>()?;
        let mut plan = Self { block: block.map(|size| size as usize), grid: Default::default() };
        for &[place, axis, times, over] in factors.as_chunks().0 {
            plan.grid[place as usize].push(Factor { axis: axis.try_into().ok(), times, over });
        }
        Some(plan)
    }
}
