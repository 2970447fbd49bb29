//! `freeze` stops poison, and `arith` has no such op. So the ops that feed one lose the flags that make poison.
//!
//! ```text
//! %a = add nsw %x, 1;  %f = freeze %a;  icmp sgt %f, %x     →     %a = arith.addi %x, 1;  arith.cmpi sgt, %a, %x
//! ```

use kopt_dialects::ir::{Block, Op, Value};
use kopt_dialects::ops::llvm;
use rustc_hash::{FxHashMap, FxHashSet};

/// The values of a function whose poison may reach a `freeze`.
pub fn frozen_values(function: Op<'_>) -> FxHashSet<Value<'_>> {
    let mut pending = Vec::from_iter(function.all::<llvm::FreezeOp>().into_iter().map(|op| op.operand(0)));
    let (mut frozen, mut branches) = (FxHashSet::default(), FxHashMap::<Block, Vec<Op>>::default());
    if pending.is_empty() {
        return frozen;
    }
    for op in function.descendants() {
        op.successors().for_each(|block| branches.entry(block).or_default().push(op));
    }
    while let Some(value) = pending.pop() {
        if frozen.insert(value) {
            let sources = value.defining_op().map(|op| vec![op]).or_else(|| branches.remove(&value.block()));
            pending.extend(sources.into_iter().flatten().flat_map(Op::operands));
        }
    }
    frozen
}
