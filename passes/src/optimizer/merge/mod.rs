//! Makes one thread do the work of several. This is unroll-and-jam over the loop that a grid implies.
//!
//! It takes two passes. `kernel-merge` asks what is [legal](legality), lets the [cost model](cost) pick a plan, and
//! [writes the plan down](mapping) as loops over *copies*, which run the merged threads one after another. That is
//! already a right program. Those loops are marked as free to interleave, and [`kernel-jam`](jam) interleaves them.
//! Later passes then find equal loads and adjacent accesses side by side.

mod cost;
mod jam;
mod legality;
mod mapping;

use std::fmt;

use kopt_dialects::Result;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::kernel::{self, Axis};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::{Pass, Run};

pub use self::jam::PASS as JAM;
use self::legality::Freedom;
use super::{Kernel, remark, structured_kernels};
use crate::analysis::accesses::Memory;
use crate::analysis::variance::{Spread, Variance};
use crate::program::Program;
use crate::variant::Merge;

pub static PASS: Pass = Pass {
    name: "kernel-merge",
    summary: "Make one thread run several threads, blocks or grid-stride turns, in loops for kernel-jam",
    options: &[OPTION],
    run: merge_all,
};

/// On a loop from 0 to a constant whose turns may be interleaved in any way.
const COPIES: &str = "kernel.copies";

pub const OPTION: (&str, &str) = ("merge", "auto (default), off, eager, or a percentage of auto's factor");

enum Plan<'c> {
    /// The grid shrinks. Copies along the last dimension are the nearest.
    Launch(Vec<Dimension>, Remainder),
    /// The grid stays, and a turn of this grid-stride loop takes that many adjacent ones.
    Turns(scf::ForOp<'c>, i64),
}

/// What the last merged block does where the factor does not divide the grid.
#[derive(Clone, Copy, PartialEq)]
enum Remainder {
    /// It leaves out the copies that are past the end, and so runs the others one after another.
    Skip,
    /// It steps back to end with the grid, and repeats some blocks without their writes.
    Repeat,
}

#[derive(Clone, Copy)]
struct Dimension {
    unit: Unit,
    axis: Axis,
    /// A power of two.
    factor: i64,
}

/// What the copies along a dimension are.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Adjacent threads.
    Threads,
    /// The same thread of adjacent blocks.
    Blocks,
}

fn merge_all<'c>(run: &Run<'c>) -> Result<'c> {
    let (program, effort) = (Program::of(run.root)?, run.option("merge")?.unwrap_or_default());
    for kernel in structured_kernels(&program).iter().filter(|_| effort != Merge::Off) {
        let (integers, memory) = (kernel.integers(), Memory::new(&program, kernel.op, &kernel.facts));
        let decision = Freedom::of(&program, kernel, &integers, &memory).and_then(|freedom| {
            let plan = cost::choose(kernel, &integers, &memory, &freedom, effort);
            let plan = plan.map_err(|why| (**kernel, why))?;
            assert!(freedom.allows(kernel, &plan), "the cost model picks among what is legal");
            Ok((plan, freedom))
        });
        match decision {
            Ok((Plan::Turns(op, factor), _)) => {
                remark(*op, format!("merged {factor} adjacent turns of this grid-stride loop into one"));
                mapping::merge_turns(op, factor);
            }
            Ok((Plan::Launch(dimensions, remainder), freedom)) => {
                let parts = Vec::from_iter(dimensions.iter().map(Dimension::to_string));
                remark(**kernel, format!("merged {} into one", parts.join(" and ")));
                mapping::merge_launch(kernel, &dimensions, remainder, &freedom);
            }
            Err((op, why)) => remark(op, format!("threads are not merged: {why}")),
        }
    }
    Ok(())
}

impl<'c> Freedom<'c> {
    /// What would differ between the copies of the kernel as it stands.
    fn variance(&self, kernel: &Kernel<'c>, dimensions: &[Dimension]) -> Variance<'c> {
        let seeds = kernel.descendants().into_iter().flat_map(|op| {
            let moved = dimensions.iter().enumerate().filter(move |(_, dimension)| dimension.changes(op));
            moved.map(move |(position, _)| (op.result(), Spread::along(position)))
        });
        Variance::new(**kernel, seeds, &Vec::from_iter(self.shared.iter().map(|array| array.handle.result())))
    }
}

impl Dimension {
    /// Whether `op` is an id that differs between the copies.
    fn changes(self, op: Op) -> bool {
        match kernel::Any::of(op) {
            Some(kernel::Any::BlockId(op)) => op.axis() == self.axis,
            Some(kernel::Any::ThreadId(op)) => op.axis() == self.axis && self.unit == Unit::Threads,
            _ => false,
        }
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unit = if self.unit == Unit::Threads { "adjacent threads" } else { "blocks" };
        write!(f, "{} {unit} along {}", self.factor, self.axis)
    }
}
