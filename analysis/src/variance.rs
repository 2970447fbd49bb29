//! Which values differ between the *copies* of some structured code: the threads, blocks or iterations that are merged.
//!
//! When threads are merged along `j`:
//!
//! ```text
//! x = a[i, k]    the same in all copies, so it is loaded once
//! y = b[k, j]    differs
//! t += x * y     differs, because y does
//! ```
//!
//! Copies are laid out along a few dimensions, and a value may differ along any of them. A load from a common
//! array differs only if its indices do: no copy writes a cell that another reads, since between threads that would be a
//! race, and iterations are merged only if they are independent.

use std::ops::BitOr;

use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use rustc_hash::FxHashMap;

use super::accesses::{Access, Kind, is_local_array};
use super::integers::counter;

/// How a value differs between copies.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct VaryingDims {
    /// A bit for each dimension that it differs along.
    dimensions: u8,
    /// It may jump about from one copy to the next, as data and remainders do and a bounds test does not.
    pub is_erratic: bool,
}

pub struct Variance<'c>(FxHashMap<Value<'c>, VaryingDims>);

/// The arrays of which each copy has its own instance.
struct Private<'a, 'c> {
    arrays: &'a [Value<'c>],
    /// The answers of [`Self::is_read_in`] so far.
    is_read_in: FxHashMap<(Value<'c>, Op<'c>), bool>,
}

impl<'c> Private<'_, 'c> {
    /// Whether an op reads the array, or waits for threads that may.
    fn is_read_in(&mut self, array: Value<'c>, op: Op<'c>) -> bool {
        let reads = |access: Access<'c>| access.array == array && access.kind != Kind::Store;
        *self.is_read_in.entry((array, op)).or_insert_with(|| {
            op.descendants().into_iter().any(|op| op.is_convergent() || Access::of(op).is_some_and(reads))
        })
    }
}

impl VaryingDims {
    const ALL: Self = Self { dimensions: u8::MAX, is_erratic: true };

    pub fn along(dimension: usize) -> Self {
        Self { dimensions: 1 << dimension, is_erratic: false }
    }

    pub fn varies(self) -> bool {
        self.dimensions != 0
    }

    pub fn varies_along(self, dimension: usize) -> bool {
        self.dimensions >> dimension & 1 == 1
    }
}

impl BitOr for VaryingDims {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            dimensions: self.dimensions | other.dimensions,
            is_erratic: self.is_erratic || other.is_erratic,
        }
    }
}

impl<'c> Variance<'c> {
    /// Follows the `seeds` through the ops in `scope`.
    ///
    /// Each copy has its own instance of the `private` arrays. Such an array differs as what is stored in it does.
    pub fn new(
        scope: Op<'c>,
        seeds: impl IntoIterator<Item = (Value<'c>, VaryingDims)>,
        private: &[Value<'c>],
    ) -> Self {
        let mut variance = Self(FxHashMap::default());
        seeds.into_iter().for_each(|(value, dims)| _ = variance.widen(value, dims));
        let ops = scope.descendants();
        let mut private = Private { arrays: private, is_read_in: FxHashMap::default() };
        while ops.iter().fold(false, |has_grown, op| variance.visit(*op, &mut private) | has_grown) {}
        variance
    }

    pub fn of(&self, value: Value<'c>) -> VaryingDims {
        self.0.get(&value).copied().unwrap_or_default()
    }

    /// Which copies need their own instance of an op without regions.
    pub fn of_op(&self, op: Op<'c>) -> VaryingDims {
        let counts = Access::of(op).is_some_and(|access| access.kind == Kind::Update);
        if counts || is_local_array(op) { VaryingDims::ALL } else { self.of_all(op.operands()) }
    }

    /// Which copies need their own instance of an op, with all that is in it.
    pub fn of_whole(&self, op: Op<'c>) -> VaryingDims {
        op.descendants().into_iter().map(|inner| self.of_op(inner)).fold(self.of_op(op), VaryingDims::bitor)
    }

    /// How the way that copies take through a branch or a loop differs.
    pub fn of_control(&self, op: Op<'c>) -> VaryingDims {
        match scf::Any::of(op) {
            Some(scf::Any::If(op)) => self.of(op.condition()),
            Some(scf::Any::For(op)) => self.of_all([op.lower_bound(), op.upper_bound(), op.step()]),
            Some(scf::Any::While(op)) => {
                self.of_all(op.before().entry().and_then(|block| Some(block.terminator()?.operand(0))))
            }
            _ => VaryingDims::default(),
        }
    }

    /// How the way that copies take to an op differs.
    pub fn of_path(&self, op: Op<'c>) -> VaryingDims {
        op.ancestors().map(|outer| self.of_control(outer)).fold(VaryingDims::default(), VaryingDims::bitor)
    }

    fn of_all(&self, values: impl IntoIterator<Item = Value<'c>>) -> VaryingDims {
        values.into_iter().map(|value| self.of(value)).fold(VaryingDims::default(), VaryingDims::bitor)
    }

    /// Returns whether anything has grown.
    fn visit(&mut self, op: Op<'c>, private: &mut Private<'_, 'c>) -> bool {
        let mut flows = Vec::new();
        if op.regions().next().is_some() {
            let control = self.of_control(op);
            flows.extend(carriers(op).into_iter().flat_map(|(sources, targets)| {
                let dims = self.of_all(sources.into_iter().chain(targets.iter().copied()));
                targets.into_iter().map(move |target| (target, dims))
            }));
            flows.extend(
                op.results().map(|result| (result, VaryingDims { is_erratic: control.varies(), ..control })),
            );
            flows.extend(op.cast().map(|op| (counter(op), control)));
        } else {
            let mut dims = self.of_op(op);
            dims.is_erratic |= dims.varies() && !is_steady(op);
            flows.extend(op.results().map(|result| (result, dims)));
            if let Some(access) =
                Access::of(op).filter(|access| access.writes() && private.arrays.contains(&access.array))
            {
                // Where copies part ways they run one after another, so two with one array would see each other's stores.
                // Unless it is read there, the second only repeats the first.
                let parting = op.ancestors().filter(|outer| self.of_control(*outer).varies()).last();
                let is_read_apart = parting.is_some_and(|parting| private.is_read_in(access.array, parting));
                flows.push((
                    access.array,
                    if is_read_apart { VaryingDims::ALL } else { dims | self.of_path(op) },
                ));
            }
        }
        flows.into_iter().fold(false, |has_grown, (value, dims)| self.widen(value, dims) | has_grown)
    }

    fn widen(&mut self, value: Value<'c>, dims: VaryingDims) -> bool {
        let known = self.0.entry(value).or_default();
        let before = std::mem::replace(known, *known | dims);
        before != *known
    }
}

/// The values that a branch or a loop passes on: those that flow in, with the arguments and results that they become.
fn carriers(op: Op) -> Vec<(Vec<Value>, Vec<Value>)> {
    let blocks = Vec::from_iter(op.regions().filter_map(|region| region.entry()));
    let yielded =
        |block: usize, position: usize| blocks[block].terminator().expect("it is complete").operand(position);
    let results = op.results().enumerate();
    match scf::Any::of(op) {
        Some(scf::Any::If(_)) => {
            results.map(|(i, result)| (vec![yielded(0, i), yielded(1, i)], vec![result])).collect()
        }
        Some(scf::Any::For(op)) => {
            let (initial, arguments) = (op.init_args(), blocks[0].arguments());
            results
                .map(|(i, result)| (vec![initial[i], yielded(0, i)], vec![arguments[i + 1], result]))
                .collect()
        }
        _ => {
            let (before, after) = (blocks[0].arguments(), blocks[1].arguments());
            let into = before
                .into_iter()
                .enumerate()
                .map(|(i, argument)| (vec![op.operand(i), yielded(1, i)], vec![argument]));
            into.chain(results.map(|(i, result)| (vec![yielded(0, i + 1)], vec![after[i], result]))).collect()
        }
    }
}

/// Whether the result changes seldom or evenly while the operands rise.
fn is_steady(op: Op) -> bool {
    use arith::Any::*;
    match arith::Any::of(op) {
        Some(AddI(_) | SubI(_) | MulI(_) | DivSI(_) | DivUI(_) | FloorDivSI(_) | MinSI(_) | MaxSI(_)) => true,
        Some(ExtSI(_) | ExtUI(_) | TruncI(_) | IndexCast(_) | IndexCastUI(_) | Select(_)) => true,
        Some(AndI(_) | OrI(_) | XOrI(_)) => op.result().ty().bits() == Some(1),
        Some(CmpI(op)) => !matches!(op.predicate(), CmpIPredicate::Eq | CmpIPredicate::Ne),
        _ => false,
    }
}
