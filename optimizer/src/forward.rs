//! Replaces a load by the value that its cell is known to hold, and removes stores that are overwritten before any read.
//!
//! ```text
//! a[i] = x; y = a[i]; a[i] = z    →    y = x; a[i] = z
//! ```
//!
//! Between two ops that order memory, a cell changes only by the thread's own stores, or there is a race. A read-only
//! array does not change at all.

use indexmap::IndexMap;
use kopt_analysis::accesses::{Access, AliasAnalysis, Effect, Kind, Place, Root, effect};
use kopt_analysis::integers::Integers;
use kopt_dialects::ir::{Block, Op, Value};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;

use super::simplify::remove_dead_code;
use super::{Kernel, pass, remark};

pub static PASS: Pass = pass!("kernel-forward-memory", "Remove redundant loads and dead stores", forward);

/// The most cells of one array that are remembered, which bounds the work for each access.
const MAX_CELLS: usize = 256;

fn forward<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let (integers, aliases) = (kernel.integers(), AliasAnalysis::new(program, kernel.op, &kernel.facts));
    let mut forwarder = Forwarder { integers, aliases, reused: Vec::new(), overwritten: Vec::new() };
    forwarder.block(kernel.block(), Cells::default());
    let loads = forwarder.reused.iter().filter_map(|(load, _)| load.defining_op());
    for (op, what) in loads.map(|load| (load, "reused a value in place of this load")).chain(
        forwarder.overwritten.iter().map(|store| (*store, "dropped this store, which is overwritten unread")),
    ) {
        remark(op, what);
    }
    // The analysis knows the values as they were, so nothing changes until it is done with. A value that takes a
    // load's place is older than the load, and may itself be a load that is replaced.
    forwarder.reused.into_iter().rev().for_each(|(load, value)| load.replace_uses(value));
    forwarder.overwritten.into_iter().for_each(Op::erase);
    remove_dead_code(kernel.block());
}

struct Forwarder<'a, 'c> {
    integers: Integers<'a, 'c>,
    aliases: AliasAnalysis<'a, 'c>,
    reused: Vec<(Value<'c>, Value<'c>)>,
    overwritten: Vec<Op<'c>>,
}

#[derive(Clone, Default)]
struct Cells<'c>(IndexMap<Root<'c>, IndexMap<Place<'c>, Cell<'c>>>);

#[derive(Clone)]
struct Cell<'c> {
    value: Value<'c>,
    /// The store in this block that wrote it, while nothing can have read that.
    unread: Option<Op<'c>>,
}

impl<'c> Forwarder<'_, 'c> {
    fn block(&mut self, block: Block<'c>, mut cells: Cells<'c>) {
        cells.0.values_mut().flat_map(IndexMap::values_mut).for_each(|cell| cell.unread = None);
        for op in block.ops() {
            if op.regions().next().is_none() {
                self.op(op, &mut cells);
                continue;
            }
            // An arm starts from what is known before the branch, and a loop's body from what survives the loop.
            let before = op.is::<scf::IfOp>().then(|| cells.clone());
            op.descendants().into_iter().for_each(|inner| self.disturb(&effect(inner), &mut cells));
            for inner in op.regions().filter_map(|region| region.entry()) {
                self.block(inner, before.as_ref().unwrap_or(&cells).clone());
            }
        }
    }

    fn op(&mut self, op: Op<'c>, cells: &mut Cells<'c>) {
        let effect = effect(op);
        let Effect::Access(access @ Access { kind: Kind::Load | Kind::Store, count: 1, .. }) = &effect else {
            return self.disturb(&effect, cells);
        };
        let (root, place) = (self.aliases.root(access.array), access.place(&self.integers));
        let known = cells
            .0
            .get(&root)
            .and_then(|own| own.get(&place))
            .filter(|cell| cell.value.ty() == access.value().ty());
        match known {
            Some(cell) if !access.writes() => return self.reused.push((access.value(), cell.value)),
            Some(cell) => self.overwritten.extend(cell.unread),
            None => {}
        }
        self.disturb(&effect, cells);
        let own = cells.0.entry(root).or_default();
        if own.len() >= MAX_CELLS {
            own.clear();
        }
        own.insert(place, Cell { value: access.value(), unread: access.writes().then_some(op) });
    }

    /// Forgets what an op may change, and notes what it may read.
    fn disturb(&self, effect: &Effect<'c>, cells: &mut Cells<'c>) {
        let access = match effect {
            Effect::Access(access) => access,
            Effect::Synchronizes | Effect::Opaque => {
                return cells.0.retain(|root, _| self.aliases.is_read_only(*root));
            }
            Effect::Pure | Effect::NonMemory => return,
        };
        let (root, place) = (self.aliases.root(access.array), access.place(&self.integers));
        let is_exposed =
            |other: Root<'c>| !self.aliases.is_read_only(other) && self.aliases.may_overlap(root, other);
        for own in cells.0.iter_mut().filter(|(other, _)| is_exposed(**other)).map(|(_, own)| own) {
            own.retain(|other, cell| {
                let is_disjoint = place.is_disjoint(access.count, other, 1);
                cell.unread = cell.unread.filter(|_| is_disjoint);
                is_disjoint || !access.writes()
            });
        }
    }
}
