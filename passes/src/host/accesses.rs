//! Tells the driver of an array before the host reads or writes its elements.
//!
//! Only a request can take the array away again, so one announcement serves until the next call:
//!
//! ```text
//!                                         request Access(%x)
//! scf.for %i … {                          scf.for %i … {
//!   %row = memref.subview %x[%i, 0] …  →    %row = memref.subview %x[%i, 0] …
//!   memref.store %v, %row[%j]               memref.store %v, %row[%j]
//! ```

use indexmap::IndexMap;
use kopt_dialects::Function;
use kopt_dialects::ir::{Block, Builder, Op, Region, Value};
use kopt_dialects::ops::{func, kernel, scf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::request::{Request, Requests};
use crate::describe::as_array;

pub fn announce<'c>(function: Function<'c>, requests: &mut Requests) {
    let ops = function.descendants();
    let calls = ops.iter().filter(|op| op.is::<func::CallOp>());
    let calling = FxHashSet::from_iter(calls.flat_map(|call| call.ancestors().chain([*call])));
    let blocks = ops.iter().chain([&*function]).flat_map(|op| op.regions()).flat_map(Region::blocks);
    let stretches = FxHashMap::from_iter(blocks.flat_map(|block| stretches(block, &calling)));

    let mut needs = IndexMap::new();
    for op in ops {
        let Some((array, writes)) = access(op) else { continue };
        let holds_array = |outer: &Op| outer.is_ancestor_of(array.block().parent());
        let around = op.ancestors().take_while(|outer| !calling.contains(outer) && !holds_array(outer));
        let anchor = around.filter(|outer| is_loop(*outer)).last().unwrap_or(op);
        needs.entry((stretches[&anchor], array)).or_insert((anchor, false)).1 |= writes;
    }
    for ((_, array), (anchor, writes)) in needs {
        let ty = as_array(array.ty().as_memref().expect("the program has been checked"), writes);
        requests.make(Builder::before(anchor), Request::Access(ty), &[array], &[]);
    }
}

/// Each op of a block, with the first of the ops around it that no call separates.
fn stretches<'c>(block: Block<'c>, calling: &FxHashSet<Op<'c>>) -> Vec<(Op<'c>, Op<'c>)> {
    let ops = Vec::from_iter(block.ops());
    let stretches = ops.split_inclusive(|op| calling.contains(op));
    stretches.flat_map(|stretch| stretch.iter().map(|op| (*op, stretch[0]))).collect()
}

/// The array whose elements a normalised op uses, beneath any views, and whether it may write to them.
fn access(op: Op) -> Option<(Value, bool)> {
    let writes = match op.name() {
        "memref.load" | "vector.load" | "kernel.hinted_load" => false,
        "memref.store" | "vector.store" => true,
        _ => (op.dialect() == "kernel").then_some(true)?,
    };
    let mut array = first_array(op)?;
    while let Some(source) = array
        .defining_op()
        .filter(|view| view.dialect() == "memref" || view.is::<kernel::ReinterpretOp>())
        .and_then(first_array)
    {
        array = source;
    }
    Some((array, writes))
}

fn first_array(op: Op) -> Option<Value> {
    op.operands().find(|operand| operand.ty().is_memref())
}

fn is_loop(op: Op) -> bool {
    matches!(
        scf::Any::of(op),
        Some(scf::Any::For(_) | scf::Any::While(_) | scf::Any::Parallel(_) | scf::Any::Forall(_))
    )
}
