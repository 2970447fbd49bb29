//! Folds ops using value ranges, eliminates common subexpressions, and removes dead code.
//!
//! ```text
//! i + n if i < 0 else i    →    i       // if i is a global id: a frontend's wraparound of negative indices
//! if i < n: work           →    work    // if the launch has no more than n threads
//! ```
//!
//! Floating-point ops are merged but never folded, so no result depends on the host's arithmetic. Upstream's
//! `canonicalize` would fold `math.exp`, and knows nothing of ranges.

mod control;
mod dead;
mod integers;
mod views;

use std::ffi::c_void;

use indexmap::IndexMap;
use kopt_analysis::accesses::is_pure;
use kopt_analysis::integers::{Integers, LinearExpr};
use kopt_dialects::ir::{Attr, Block, Builder, Op, Type, Value};
use kopt_dialects::ops::{kernel, memref};
use kopt_dialects::pass::Pass;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

pub use self::dead::remove_dead_code;
use super::{Kernel, pass};

pub static PASS: Pass = pass!(
    "kernel-simplify",
    "Fold ops using value ranges, and remove duplicate and dead ops",
    |_, kernel| simplify(kernel)
);

pub fn simplify(kernel: &Kernel) {
    gather_leaves(kernel);
    let integers = Integers::at_start(kernel.op, &kernel.facts);
    Simplifier {
        entry: kernel.block(),
        integers,
        available: Table::default(),
        sums: Table::default(),
        numbers: Table::default(),
        replaced: FxHashSet::default(),
    }
    .block(kernel.block());
    remove_dead_code(kernel.block());
}

/// What a region has added is at the end, and is cut off when it ends.
type Table<K, V> = IndexMap<K, V, FxBuildHasher>;

struct Simplifier<'a, 'c> {
    entry: Block<'c>,
    integers: Integers<'a, 'c>,
    available: Table<Computation<'c>, Op<'c>>,
    sums: Table<(LinearExpr, Type<'c>), Value<'c>>,
    /// The integer constants, which are all at the kernel's start.
    numbers: Table<(i64, Type<'c>), Value<'c>>,
    /// The ops whose uses have gone to other values. They stay until the end, since the tables may name them.
    replaced: FxHashSet<Op<'c>>,
}

/// All that the results of a pure op depend on.
#[derive(PartialEq, Eq, Hash)]
pub struct Computation<'c> {
    name: &'c str,
    operands: SmallVec<[Value<'c>; 3]>,
    attributes: SmallVec<[(*const c_void, Attr<'c>); 2]>,
    ty: Type<'c>,
}

/// What became of an op.
enum Outcome {
    Kept,
    /// It is gone or has changed, and any ops in its place have yet to be visited.
    Rewritten,
}

impl<'c> Simplifier<'_, 'c> {
    fn block(&mut self, block: Block<'c>) {
        let mut done: Option<Op> = None;
        while let Some(op) = done.map_or(block.first(), Op::next) {
            if self.replaced.contains(&op) || matches!(self.visit(op), Outcome::Kept) {
                done = Some(op);
            }
        }
    }

    fn visit(&mut self, op: Op<'c>) -> Outcome {
        if op.regions().next().is_some() {
            return self.visit_control(op);
        }
        if views::fold(op) {
            return Outcome::Rewritten;
        }
        self.integers.define(op);
        let values = match self.fold(op) {
            Some(value) if value == op.result() => return Outcome::Kept,
            Some(value) => vec![value],
            None if op
                .cast::<kernel::AssertOp>()
                .is_some_and(|op| self.integers.truth(op.condition()) == Some(true)) =>
            {
                op.erase();
                return Outcome::Rewritten;
            }
            None if is_pure(op) => match *self.available.entry(Computation::of(op)).or_insert(op) {
                earlier if earlier == op => return Outcome::Kept,
                earlier => earlier.results().collect(),
            },
            None => return Outcome::Kept,
        };
        op.results().zip(values).for_each(|(result, value)| result.replace_uses(value));
        self.replaced.insert(op);
        Outcome::Rewritten
    }

    fn visit_regions(&mut self, op: Op<'c>) {
        for region in op.regions() {
            let (scope, available, sums) =
                (self.integers.enter(op, region), self.available.len(), self.sums.len());
            region.entry().into_iter().for_each(|block| self.block(block));
            self.integers.leave(scope);
            self.available.truncate(available);
            self.sums.truncate(sums);
        }
    }
}

impl<'c> Computation<'c> {
    pub fn of(op: Op<'c>) -> Self {
        Self {
            name: op.name(),
            operands: op.operands().collect(),
            attributes: op.attributes().collect(),
            ty: op.result().ty(),
        }
    }
}

/// Moves the ids and the variables to the start, where each becomes one value for the whole kernel.
fn gather_leaves(kernel: &Kernel) {
    let is_leaf = |op: &Op| {
        op.is::<memref::GetGlobalOp>() || op.dialect() == "kernel" && op.operand_count() == 0 && is_pure(*op)
    };
    let mut leaves = Vec::from_iter(kernel.descendants().into_iter().filter(is_leaf));
    // Terms are added in the order of their atoms, and what a block has in common should come first.
    leaves.sort_by_key(|op| op.is::<kernel::ThreadIdOp>());
    for op in leaves.into_iter().rev().filter(|op| Some(*op) != kernel.block().first()) {
        Builder::at_start(kernel.block(), op.location()).take(op);
    }
}
