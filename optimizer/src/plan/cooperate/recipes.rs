//! Rematerialisation: the values that any thread can compute for any iteration of the space. The ops that do so are a
//! *recipe*.
//!
//! Such a value follows from the axes, the loop counters and read-only arrays by ops that cannot fault. With axes i and
//! j, in a loop over k:
//!
//! ```text
//! i * n + k            i and k
//! 2 * a[rows[i], k]    i and k, and loads
//! total + b[k, j]      no recipe, since the loop carries `total`
//! ```
//!
//! A recipe also runs for iterations that the launch does not have, so its loads are clamped to their arrays.

use kopt_analysis::accesses::{Access, AliasAnalysis, adjacent_dimension, is_speculatable};
use kopt_analysis::integers::{Integers, counter};
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{memref, scf};
use kopt_program::edit::{index, is_defined_in};
use kopt_program::facts::Known;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::axes::Nest;
use super::super::shape::Axes;
use crate::is_loop;

/// The longest chain of ops in a recipe.
const MAX_DEPTH: u8 = 48;

/// What a value follows from.
#[derive(Clone, Copy, Default)]
pub struct Inputs {
    pub axes: Axes,
    /// A bit for each loop around it, by that loop's depth.
    loops: u32,
    pub has_loads: bool,
    depth: u8,
}

pub struct Recipes<'c> {
    nest: Op<'c>,
    values: FxHashMap<Value<'c>, Inputs>,
    /// The loads from flat arrays that 32 bits can index, though their own index is not known to fit.
    narrowable: FxHashSet<Op<'c>>,
}

impl Inputs {
    /// Whether the counter of a loop around the value is among them.
    pub fn has_counter(self, op: scf::ForOp) -> bool {
        loop_bit(op).is_some_and(|bit| self.loops & bit != 0)
    }

    fn with(self, other: Self) -> Self {
        Self {
            axes: self.axes | other.axes,
            loops: self.loops | other.loops,
            has_loads: self.has_loads || other.has_loads,
            depth: self.depth.max(other.depth + 1),
        }
    }
}

fn loop_bit(op: scf::ForOp) -> Option<u32> {
    1u32.checked_shl(op.ancestors().filter(|op| is_loop(*op)).count() as u32)
}

impl<'c> Recipes<'c> {
    pub fn new(integers: &Integers<'_, 'c>, aliases: &AliasAnalysis<'_, 'c>, nest: &Nest<'c>) -> Self {
        let axis =
            |(at, counter): (usize, &Value<'c>)| (*counter, Inputs { axes: 1 << at, ..Inputs::default() });
        let values = nest.counters.iter().enumerate().map(axis).collect();
        let mut recipes = Self { nest: nest.outermost, values, narrowable: FxHashSet::default() };
        for op in nest.outermost.descendants() {
            if let Some(op) = op.cast::<scf::ForOp>().filter(|op| !nest.counters.contains(&counter(*op))) {
                recipes
                    .values
                    .extend(loop_bit(op).map(|loops| (counter(op), Inputs { loops, ..Inputs::default() })));
            }
            let load = Access::of(op).filter(|load| can_clamp(integers, aliases, load));
            let has_loads = load.is_some();
            recipes.narrowable.extend(load.filter(|load| is_narrowable(integers, load)).map(|load| load.op));
            if has_loads || is_speculatable(op) {
                let own = Inputs { has_loads, ..Inputs::default() };
                let all = op.operands().try_fold(own, |all, operand| Some(all.with(recipes.of(operand)?)));
                let all = all.filter(|all| all.depth <= MAX_DEPTH);
                recipes.values.extend(op.results().filter_map(|result| Some((result, all?))));
            }
        }
        recipes
    }

    pub fn of(&self, value: Value<'c>) -> Option<Inputs> {
        self.values.get(&value).copied().or_else(|| (!is_defined_in(value, self.nest)).then(Inputs::default))
    }

    /// The same, unless it takes a load.
    pub fn of_index(&self, value: Value<'c>) -> Option<Inputs> {
        self.of(value).filter(|inputs| !inputs.has_loads)
    }

    /// Computes a value again, where `mapping` has other counters for some axes and loops.
    pub fn evaluate(&self, b: Builder<'c>, value: Value<'c>, mapping: &mut Mapping<'c>) -> Value<'c> {
        if let Some(known) = mapping.get(&value) {
            return *known;
        }
        let Some(op) = value.defining_op().filter(|_| self.values.contains_key(&value)) else { return value };
        op.operands().for_each(|operand| _ = self.evaluate(b, operand, mapping));
        Access::of(b.clone_op(op, mapping)).iter().for_each(clamp);
        mapping[&value]
    }

    /// The clamped indices from which a load's run of `count` elements starts, in the iteration of `mapping`.
    ///
    /// All runs past the end of a flat array are clamped to its last, unless each has a `spare` start to take instead.
    pub fn run_start(
        &self,
        b: Builder<'c>,
        load: &Access<'c>,
        count: i64,
        mapping: &mut Mapping<'c>,
        spare: Option<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let indices = Vec::from_iter(load.indices.iter().map(|index| self.evaluate(b, *index, mapping)));
        let is_narrow = self.narrowable.contains(&load.op);
        if indices.len() != 1 || !is_narrow && spare.is_none() {
            return clamped(b, load.array, &indices, count);
        }
        // An index within the array is its own low 32 bits, and any other may become whichever is cheapest.
        let narrow = |value| b.resize(value, if is_narrow { b.int(32) } else { b.index() });
        let last = arith::subi(b, memref::dim(b, load.array, index(b, 0)), index(b, count));
        let [own, last] = [indices[0], last].map(narrow);
        let start = match spare.map(|spare| arith::minui(b, narrow(spare), last)) {
            Some(spare) => arith::select(b, arith::cmpi(b, CmpIPredicate::Ule, own, last), own, spare),
            None => arith::minui(b, own, last),
        };
        vec![b.resize(start, b.index())]
    }

    /// The ops that [`Self::evaluate`] would repeat, short of those whose results are `given`.
    pub fn ops(&self, value: Value<'c>, given: &dyn Fn(Value<'c>) -> bool) -> Vec<Op<'c>> {
        let (mut ops, mut pending) = (Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let is_repeated =
                |op: &Op| self.values.contains_key(&value) && !given(value) && !ops.contains(op);
            if let Some(op) = value.defining_op().filter(is_repeated) {
                ops.push(op);
                pending.extend(op.operands());
            }
        }
        ops
    }
}

/// Whether a load is harmless anywhere, once it has been clamped.
pub fn can_clamp<'c>(
    integers: &Integers<'_, 'c>,
    aliases: &AliasAnalysis<'_, 'c>,
    load: &Access<'c>,
) -> bool {
    let has_elements = |dimension| integers.size(load.array, dimension).is_some_and(|size| size.min > 0);
    !load.writes()
        && load.is_plain()
        && aliases.is_read_only(aliases.root(load.array))
        && aliases.start_alignment(load.array).is_some()
        && (0..load.indices.len()).all(has_elements)
}

fn is_narrowable<'c>(integers: &Integers<'_, 'c>, load: &Access<'c>) -> bool {
    let fits = |known: Known| known.max <= i32::MAX.into();
    matches!(load.indices[..], [only] if !fits(integers.known(only)))
        && integers.size(load.array, 0).is_some_and(fits)
}

/// Keeps a load within its array. One that was within it stays as it is.
pub fn clamp(load: &Access) {
    load.redirect(load.array, &clamped(Builder::before(load.op), load.array, &load.indices, 1));
}

/// The nearest indices from which a row of the array has `count` elements.
pub fn clamped<'c>(b: Builder<'c>, array: Value<'c>, indices: &[Value<'c>], count: i64) -> Vec<Value<'c>> {
    let clamp = |(dimension, own): (usize, &Value<'c>)| {
        let size = memref::dim(b, array, index(b, dimension as i64));
        let last =
            arith::subi(b, size, index(b, if dimension == adjacent_dimension(array) { count } else { 1 }));
        arith::minsi(b, arith::maxsi(b, *own, index(b, 0)), last)
    };
    indices.iter().enumerate().map(clamp).collect()
}
