//! Keeps each thread's own cells of a shared array in registers, across barriers.
//!
//! ```text
//! s[t] = x; barrier; y = s[t - 1] + s[t]    →    s[t] = x; barrier; y = s[t - 1] + x
//! ```
//!
//! A cell is a thread's own if no other thread can store to it. That holds when every store to the array is at a place
//! that the thread's id decides, and no two of those places meet for any two threads. If nothing else reads the array,
//! it goes altogether. A cell that is read before it is written then holds 0, where it might have held anything.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, Kind};
use kopt_analysis::integers::{Integers, LinearExpr, width};
use kopt_dialects::ir::{Block, Builder, Op, Value};
use kopt_dialects::ops::{kernel, scf};
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::edit::{body, terminator, with_carried, zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shared::SharedArray;
use super::simplify::remove_dead_code;
use super::{Kernel, pass, remark};

pub static PASS: Pass = pass!(
    "kernel-promote-own-cells",
    "Keep in registers the shared elements that only one thread writes",
    promote_all
);

/// The most cells of one array that a thread keeps.
const MAX_CELLS: usize = 4;

/// The accesses to one cell that are still to be visited.
struct Cell<'c> {
    accesses: FxHashMap<Op<'c>, Kind>,
    /// The branches and loops around any of them, each with whether it holds a store.
    around: FxHashMap<Op<'c>, bool>,
    is_read_by_others: bool,
}

fn promote_all<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let arrays = Vec::from_iter(SharedArray::all(program, kernel).into_iter().flatten());
    if arrays.is_empty() {
        return;
    }
    let integers = kernel.integers();
    let cells = Vec::from_iter(
        arrays.iter().flat_map(|array| own_cells(&integers, kernel.facts.block, array).unwrap_or_default()),
    );
    for (accesses, is_read_by_others) in &cells {
        remark(accesses[0].op, "kept this thread's own cell in a register");
        let mut cell = Cell {
            accesses: FxHashMap::default(),
            around: FxHashMap::default(),
            is_read_by_others: *is_read_by_others,
        };
        for access in accesses {
            cell.accesses.insert(access.op, access.kind);
            access.op.ancestors().for_each(|outer| *cell.around.entry(outer).or_default() |= access.writes());
        }
        let (b, ty) = (
            Builder::at_start(kernel.block(), kernel.location()),
            accesses[0].array.ty().as_memref().expect("it is an array").element,
        );
        cell.block(kernel.block(), zero(b, ty));
    }
    if !cells.is_empty() {
        remove_dead_code(kernel.block());
    }
}

/// The accesses to each own cell that is read, and whether any other access reads the array.
fn own_cells<'c>(
    integers: &Integers<'_, 'c>,
    block: [u32; 3],
    array: &SharedArray<'c>,
) -> Option<Vec<(Vec<Access<'c>>, bool)>> {
    let element = array.ty().element;
    (width(element).is_some() || element.as_float().is_some()).then_some(())?;
    let mut cells = IndexMap::<LinearExpr, Vec<Access>>::new();
    let (writes, loads): (Vec<_>, Vec<_>) = array.accesses.iter().partition(|access| access.writes());
    for write in writes {
        let place =
            Some(write.place(integers)).filter(|place| write.kind == Kind::Store && place.rows.is_empty())?;
        cells.entry(place.offset).or_default().push(write.clone());
    }
    (cells.len() <= MAX_CELLS && are_distinct(integers, block, cells.keys())?).then_some(())?;
    let mut is_read_by_others = false;
    for load in loads {
        match cells.get_mut(&load.place(integers).offset) {
            Some(accesses) => accesses.push(load.clone()),
            None => is_read_by_others = true,
        }
    }
    let is_read = |accesses: &Vec<Access>| accesses.iter().any(|access| !access.writes());
    Some(cells.into_values().filter(is_read).map(|accesses| (accesses, is_read_by_others)).collect())
}

/// Whether each of these offsets is another cell in each thread. `None` if the thread's id does not decide one.
fn are_distinct<'a>(
    integers: &Integers,
    [width, height, depth]: [u32; 3],
    offsets: impl Iterator<Item = &'a LinearExpr>,
) -> Option<bool> {
    let mut taken = FxHashSet::default();
    for offset in offsets {
        let mut steps = [0i64; 3];
        for &(atom, step) in &offset.terms {
            let own = &mut steps[integers.value(atom).defined_by::<kernel::ThreadIdOp>()?.axis() as usize];
            *own = own.wrapping_add(step);
        }
        let cell = |thread: u32| {
            let id = [thread % width, thread / width % height, thread / width / height];
            id.iter()
                .zip(steps)
                .fold(offset.constant, |sum, (&id, step)| sum.wrapping_add(step.wrapping_mul(id.into())))
        };
        if !(0..width * height * depth).all(|thread| taken.insert(cell(thread))) {
            return Some(false);
        }
    }
    Some(true)
}

impl<'c> Cell<'c> {
    /// Returns what the cell holds at the block's end, given what it holds at the start.
    fn block(&mut self, block: Block<'c>, mut value: Value<'c>) -> Value<'c> {
        for op in Vec::from_iter(block.ops()) {
            match (self.accesses.remove(&op), self.around.remove(&op)) {
                (Some(Kind::Load), _) => op.result().replace_uses(value),
                (Some(_), _) => {
                    value = op.operand(0);
                    if !self.is_read_by_others {
                        op.erase();
                    }
                }
                (_, Some(true)) => value = self.pass_through(op, value),
                (_, Some(false)) => op
                    .regions()
                    .filter_map(|region| region.entry())
                    .for_each(|inner| _ = self.block(inner, value)),
                _ => {}
            }
        }
        value
    }

    /// Gives a branch or a loop one more result, which is the cell after it.
    fn pass_through(&mut self, op: Op<'c>, before: Value<'c>) -> Value<'c> {
        let (b, types) = (Builder::before(op), Vec::from_iter(op.results().chain([before]).map(Value::ty)));
        let new = match scf::Any::of(op) {
            Some(scf::Any::For(op)) => *with_carried(op, &[op.init_args(), vec![before]].concat()),
            Some(scf::Any::While(op)) => {
                *scf::WhileOp::build(b, &types, &[op.inits(), vec![before]].concat())
            }
            _ => *scf::IfOp::build(b, &types, op.operand(0)),
        };
        for (region, old) in new.regions().zip(op.regions()) {
            if old.entry().is_some() {
                region.take_body(old);
            } else if region.entry().is_none() {
                scf::YieldOp::build(Builder::at_end(region.add_block(&[], b.location), b.location), &[]);
            }
            let block = body(region);
            let start = match new.is::<scf::IfOp>() {
                true => before,
                false => block.insert_argument(block.arguments().len(), before.ty(), b.location),
            };
            let last = self.block(block, start);
            terminator(block).set_operands(&Vec::from_iter(terminator(block).operands().chain([last])));
        }
        let mut results = Vec::from_iter(new.results());
        let after = results.pop().expect("it has just been added");
        op.replace(&results);
        after
    }
}
