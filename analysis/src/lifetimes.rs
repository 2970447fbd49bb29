//! How long an array is needed: which values may be views of it, and whether one may still be used from some op on.
//!
//! ```text
//! %last = scf.for … iter_args(%previous = %first) {
//!   %next = memref.alloc(%n)       // live here: %previous. Not %first, which only the loop's start uses
//!   memref.copy %previous, %next
//!   scf.yield %next                // live here: %next
//! }
//! ```

use indexmap::IndexSet;
use kopt_dialects::Function;
use kopt_dialects::ir::{Block, Op, Region, Use, Value};
use kopt_dialects::ops::{func, kernel, llvm, memref, scf};
use kopt_program::libdevice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::closure;

/// The arrays of one function.
pub struct Lifetimes<'c> {
    /// Each op's place in its block.
    positions: FxHashMap<Op<'c>, usize>,
    predecessors: FxHashMap<Block<'c>, Vec<Block<'c>>>,
    /// For each array, the results and block arguments that it may become, or that may be views of it.
    successors: FxHashMap<Value<'c>, Vec<Value<'c>>>,
}

/// Where one value is live.
pub struct Lifetime<'c> {
    pub value: Value<'c>,
    /// The blocks of the value's own region, each with whether the value is needed after it.
    outlives: FxHashMap<Block<'c>, bool>,
    /// In each block, the position of the last op that uses the value or holds a use.
    last_uses: FxHashMap<Block<'c>, usize>,
    /// The ops that hold a use, and may come to it again from anywhere in their regions.
    loops: FxHashSet<Op<'c>>,
}

impl<'c> Lifetimes<'c> {
    pub fn of(function: Function<'c>) -> Self {
        let mut all = Self {
            positions: Default::default(),
            predecessors: Default::default(),
            successors: Default::default(),
        };
        let ops = function.descendants();
        for block in ops.iter().chain([&*function]).flat_map(|op| op.regions()).flat_map(Region::blocks) {
            all.positions.extend(block.ops().zip(0..));
            block
                .successors()
                .into_iter()
                .for_each(|next| all.predecessors.entry(next).or_default().push(block));
        }
        for op in ops {
            let mut edges =
                Vec::from_iter(op.forwarded_operands().into_iter().map(|(from, to)| (from.value(), to)));
            if op.regions().next().is_none() {
                let arrays = op.results().filter(|result| result.ty().is_memref());
                edges.extend(arrays.flat_map(|to| op.operands().map(move |from| (from, to))));
            }
            for (from, to) in edges.into_iter().filter(|(from, _)| from.ty().is_memref()) {
                all.successors.entry(from).or_default().push(to);
            }
        }
        all
    }

    /// The arrays, and all that may be views of them, in no particular order.
    pub fn views(&self, arrays: impl IntoIterator<Item = Value<'c>>) -> IndexSet<Value<'c>> {
        closure(arrays, |view| self.successors.get(&view).into_iter().flatten().copied())
    }

    /// An access through a pointer into the array counts as a use of it.
    pub fn lifetime(&self, array: Value<'c>) -> Lifetime<'c> {
        let home = array.block();
        let region = home.parent().regions().find(|region| region.blocks().any(|block| block == home));
        let blocks = region.into_iter().flat_map(Region::blocks);
        let mut life = Lifetime {
            value: array,
            outlives: blocks.map(|block| (block, false)).collect(),
            last_uses: Default::default(),
            loops: Default::default(),
        };
        let mut needing = Vec::new();
        for mut op in uses_with_pointers(array).into_iter().map(Use::owner) {
            loop {
                let last = life.last_uses.entry(op.block()).or_default();
                *last = self.positions[&op].max(*last);
                if life.outlives.contains_key(&op.block()) {
                    break needing.push(op.block());
                }
                op = op.block().parent();
                if !runs_one_block(op) {
                    life.loops.insert(op);
                }
            }
        }
        while let Some(block) = needing.pop() {
            for &before in self.predecessors.get(&block).filter(|_| block != home).into_iter().flatten() {
                if life.outlives.insert(before, true) == Some(false) {
                    needing.push(before);
                }
            }
        }
        life
    }

    /// Whether the value is defined when `op` starts, and `op` or one after it may use that instance of it.
    pub fn is_live(&self, life: &Lifetime<'c>, mut op: Op<'c>) -> bool {
        let mut from = self.positions[&op];
        loop {
            let block = op.block();
            let is_used = life.last_uses.get(&block).is_some_and(|last| *last >= from);
            if let Some(&outlives) = life.outlives.get(&block) {
                let definition = life.value.defining_op().filter(|definition| definition.block() == block);
                let is_defined = definition.is_none_or(|it| self.positions[&it] < self.positions[&op]);
                return is_defined && (is_used || outlives);
            }
            op = block.parent();
            if is_used || life.loops.contains(&op) {
                return true;
            }
            let Some(position) = self.positions.get(&op) else { return false };
            from = position + 1;
        }
    }
}

/// Whether the array's address goes where no lifetime follows it.
pub fn loses_address(operand: Use) -> bool {
    let op = operand.owner();
    match kernel::Any::of(op) {
        Some(kernel::Any::AddressOf(_)) => !uses_with_pointers(op.result()).into_iter().all(is_brief),
        // The copy goes on after the op.
        Some(kernel::Any::AsyncCopy(_)) => operand.index() == 0,
        _ => op.is::<memref::ExtractAlignedPointerAsIndexOp>(),
    }
}

/// Whether the op is done with a pointer when it ends, or only makes another of it.
fn is_brief(pointer: Use) -> bool {
    let op = pointer.owner();
    makes_pointer(op)
        || op.is::<llvm::LoadOp>()
        || op.is::<llvm::StoreOp>() && pointer.index() == 1
        || op.cast::<func::CallOp>().is_some_and(|call| libdevice::signature(call.callee()).is_some())
}

fn makes_pointer(op: Op) -> bool {
    op.is::<kernel::AddressOfOp>() || op.is::<llvm::GEPOp>() || op.is::<llvm::AddrSpaceCastOp>()
}

/// The uses of a value, and of the pointers that are made from it.
fn uses_with_pointers(value: Value) -> Vec<Use> {
    let (mut uses, mut next) = (Vec::from_iter(value.uses()), 0);
    while let Some(op) = uses.get(next).map(|operand| operand.owner()) {
        if makes_pointer(op) {
            uses.extend(op.result().uses());
        }
        next += 1;
    }
    uses
}

fn runs_one_block(op: Op) -> bool {
    op.is::<scf::IfOp>() || op.is::<scf::IndexSwitchOp>()
}
