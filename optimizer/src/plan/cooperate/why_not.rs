//! Remarks that say why a loop is not tiled or staged.
//!
//! Most loops need neither, so only those of which a reader would expect it get a remark: for tiling, a loop that looks
//! like a matrix product, and for staging, a long loop in a launch that is too small to fill the GPU.

use kopt_analysis::accesses::{Access, AliasAnalysis};
use kopt_analysis::strides::{DIMENSIONS, StrideAnalysis};
use kopt_dialects::ir::Op;
use kopt_dialects::ops::scf;
use kopt_program::Program;
use kopt_program::machine::Machine;

use super::nest_analysis::{MIN_TRIPS, NestAnalysis, is_innermost_with_accesses};
use super::tile;
use crate::plan::work::along;
use crate::{Kernel, is_loop, remark};

/// A loop with so many iterations is long enough to be missed if it is not staged.
const LONG_LOOP: f64 = 256.0;

/// Why no proposal of one kind of strategy is taken.
#[derive(Clone, Copy)]
pub enum Refusal {
    /// No loop has the shape that the strategy needs.
    NoLoop,
    TooLarge,
    /// With the microseconds of the best proposal, and of the best plan without it.
    NoGain {
        with: f64,
        without: f64,
    },
}

/// For a kernel that no strategy looks at.
pub fn kernel_is_not_tiled<'c>(program: &Program<'c>, kernel: &Kernel<'c>, why: &str) {
    let integers = kernel.integers();
    let aliases = AliasAnalysis::new(program, kernel.op, &kernel.facts);
    let strides = StrideAnalysis::in_block(&integers, kernel.op, kernel.facts.block);
    for op in innermost_loops(**kernel) {
        if is_contraction(&strides, &aliases, op, 3, 3 + depth(op)) {
            remark(*op, format!("this loop is not tiled: {why}"));
        }
    }
}

pub fn not_tiled(analysis: &NestAnalysis, refusal: Refusal) {
    for op in innermost_loops(analysis.top()).filter(|op| is_contraction_in_nest(analysis, *op)) {
        let obstacle = tile::obstacle(analysis, op).or(analysis.candidate(op).err());
        let why = match obstacle {
            Some(why) => why.into(),
            None => refusal.describe("its bounds, or whether it runs, differ too much between threads"),
        };
        remark(*op, format!("this loop is not tiled: {why}"));
    }
}

pub fn not_staged(analysis: &NestAnalysis, machine: Machine, refusal: Refusal) {
    let threads = analysis.axes.iter().map(|axis| axis.typical).product::<f64>();
    if 2.0 * threads >= f64::from(machine.multiprocessors * machine.threads) {
        return;
    }
    for op in innermost_loops(analysis.top()) {
        if analysis.steps.trips(*op) < LONG_LOOP || is_contraction_in_nest(analysis, op) {
            continue;
        }
        let why = match analysis.candidate(op) {
            Err(why) => why.into(),
            Ok(_) => refusal.describe("no helper thread can take over its loads and stores"),
        };
        remark(*op, format!("this loop is not staged: {why}"));
    }
}

impl Refusal {
    fn describe(self, no_loop: &str) -> String {
        match self {
            Self::NoLoop => no_loop.into(),
            Self::TooLarge => {
                "it would need too much shared memory, too many registers or too much code".into()
            }
            Self::NoGain { with, without } => {
                format!("the estimate shows no clear gain ({with:.0} µs, against {without:.0} µs without)")
            }
        }
    }
}

fn is_contraction_in_nest<'c>(analysis: &NestAnalysis<'_, 'c>, op: scf::ForOp<'c>) -> bool {
    is_contraction(&analysis.steps, analysis.aliases, op, analysis.axes.len(), depth(op))
}

/// Whether two loads move with the loop, and each along an axis that the other ignores, as `a[i, k]` and `b[k, j]` do.
/// The analysis has so many `axes`, and the loop is that `dimension` of it.
fn is_contraction<'c>(
    strides: &StrideAnalysis<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    op: scf::ForOp<'c>,
    axes: usize,
    dimension: usize,
) -> bool {
    let loads = Access::all(*op).into_iter().filter(|access| !access.writes());
    let addresses = loads.map(|load| strides.address(aliases, &load));
    let moving = addresses.filter(|address| address.steps[dimension.min(DIMENSIONS - 1)] != 0.0);
    let sets = Vec::from_iter(moving.map(|address| along(&address, axes)));
    strides.trips(*op) >= MIN_TRIPS && sets.iter().any(|a| sets.iter().any(|b| a & !b != 0 && b & !a != 0))
}

fn innermost_loops(within: Op<'_>) -> impl Iterator<Item = scf::ForOp<'_>> {
    within.all::<scf::ForOp>().into_iter().filter(|op| is_innermost_with_accesses(*op))
}

/// The number of loops around a loop.
fn depth(op: scf::ForOp) -> usize {
    op.ancestors().filter(|outer| is_loop(*outer)).count()
}
