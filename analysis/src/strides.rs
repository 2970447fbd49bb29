//! How each value and each address moves along a kernel's axes and loops. Everything that is said about coalescing,
//! reuse, footprints and bank conflicts is read from here.
//!
//! The *dimensions* are the axes that the caller names, and then the loops around an op, from the outside in. Each value
//! is described at one typical point, away from the edges, with a typical number for whatever the facts leave open. With
//! x and y as the axes, and an array of 4,000 columns of f32, these all have steps of 4 and 16,000 bytes:
//!
//! ```text
//! a[y, x]      a[y * w + x]      a[y, max(x - 1, 0)]      a[c if x == 0 else c - 1], after c = y * w + x
//! ```
//!
//! In `a[y, columns[x]]` the step along x is *scattered*. The figures are estimates, so no proof may rest on them.

use kopt_dialects::ir::{Block, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, scf};
use kopt_program::facts::Known;
use rustc_hash::FxHashMap;

use super::accesses::{Access, AliasAnalysis, static_strides};
use super::integers::{Inequality, Integers, LinearExpr, counter, parts, width};

/// Deeper loops share the last.
pub const DIMENSIONS: usize = 12;
/// The step of a value that jumps about, as data does.
const SCATTERED: f64 = f64::NAN;
/// The step of a value that stands still at the typical point, but not everywhere.
const SLIGHT: f64 = 1.0 / (1u64 << 40) as f64;
/// What a loop is taken to run if data decides that.
const USUAL_TRIPS: f64 = 16.0;

#[derive(Clone, Copy, Debug)]
pub struct Strides {
    /// The value at the typical point, and where every dimension starts.
    pub typical: f64,
    pub origin: f64,
    pub steps: [f64; DIMENSIONS],
    /// The steps within a warp, where `x / 32` stands still although it has a step of 1/32 on average.
    pub near: [f64; DIMENSIONS],
    /// Whether the steps are the same everywhere, so that later passes can see which accesses are equal or adjacent.
    pub is_linear: bool,
}

pub struct StrideAnalysis<'a, 'c> {
    integers: &'a Integers<'a, 'c>,
    values: FxHashMap<Value<'c>, Strides>,
    /// The conditions at the typical point, where data does not decide them.
    truths: FxHashMap<Value<'c>, bool>,
    trips: FxHashMap<Op<'c>, f64>,
}

impl Strides {
    pub const fn fixed(value: f64) -> Self {
        Self {
            typical: value,
            origin: value,
            steps: [0.0; DIMENSIONS],
            near: [0.0; DIMENSIONS],
            is_linear: true,
        }
    }

    /// A coordinate from 0 to `extent`. Each dimension's typical point is elsewhere, so that none lies on a diagonal.
    pub fn coordinate(dimension: usize, extent: f64) -> Self {
        let typical = (extent * (0.5 + 0.02 * dimension as f64)).floor();
        let mut strides = Self { typical, ..Self::fixed(0.0) };
        (strides.steps[dimension], strides.near[dimension]) = (1.0, 1.0);
        strides
    }

    /// Something that differs along these dimensions, in no known way.
    pub fn scattered(dimensions: impl IntoIterator<Item = usize>) -> Self {
        let mut strides = Self::fixed(0.0);
        dimensions
            .into_iter()
            .for_each(|dimension| (strides.steps[dimension], strides.is_linear) = (SCATTERED, false));
        Self { near: strides.steps, ..strides }
    }

    pub fn moving(&self) -> impl Iterator<Item = usize> {
        (0..DIMENSIONS).filter(|&dimension| self.steps[dimension] != 0.0)
    }

    pub fn is_scattered(&self) -> bool {
        self.steps.iter().any(|step| step.is_nan())
    }

    fn plus(mut self, other: &Self, factor: f64) -> Self {
        self.typical += other.typical * factor;
        self.origin += other.origin * factor;
        for dimension in other.moving() {
            self.steps[dimension] += other.steps[dimension] * factor;
            self.near[dimension] += other.near[dimension] * factor;
        }
        Self { is_linear: self.is_linear && other.is_linear, ..self }
    }

    /// The same at the typical point, but `other` decides it elsewhere.
    fn or(&self, other: &Self) -> Self {
        let mut strides = self.map(|value| value, |step| step);
        for dimension in other.moving().filter(|&dimension| self.steps[dimension] == 0.0) {
            (strides.steps[dimension], strides.is_linear) = (SLIGHT, false);
        }
        strides
    }

    /// A function of the value that is linear only in parts.
    fn map(&self, value: impl Fn(f64) -> f64, step: impl Fn(f64) -> f64) -> Self {
        let is_linear = self.moving().next().is_none();
        Self {
            typical: value(self.typical),
            origin: value(self.origin),
            steps: self.steps.map(&step),
            near: self.near.map(&step),
            is_linear,
        }
    }
}

/// A number that stands for those that are possible. It is a multiple of no more than they all are.
pub fn typical(known: Known) -> f64 {
    let (min, max, multiple) = (known.min as f64, known.max as f64, known.multiple as f64);
    let guess = match known {
        Known { min: 1.., .. } => (min * max.min(16.0 * min)).sqrt().max(max.min(64.0).min(min + 64.0) / 2.0),
        _ if max <= 4096.0 => (min.max(-max.abs()) + max) / 2.0,
        _ => 64.0,
    };
    (((guess / multiple / 2.0).floor() * 2.0 + 1.0) * multiple).clamp(min, max)
}

impl<'a, 'c> StrideAnalysis<'a, 'c> {
    /// Follows the `seeds`, which take up the first so many `dimensions`, through a block.
    pub fn new(
        integers: &'a Integers<'a, 'c>,
        block: Block<'c>,
        dimensions: usize,
        seeds: impl IntoIterator<Item = (Value<'c>, Strides)>,
    ) -> Self {
        let (values, truths, trips) =
            (seeds.into_iter().collect(), FxHashMap::default(), FxHashMap::default());
        let mut steps = Self { integers, values, truths, trips };
        steps.walk(block, dimensions);
        steps
    }

    /// The dimensions are the three of a block of this size.
    pub fn in_block(integers: &'a Integers<'a, 'c>, kernel: kernel::FuncOp<'c>, block: [u32; 3]) -> Self {
        let ids = kernel.all::<kernel::ThreadIdOp>().into_iter().map(|op| {
            let axis = op.axis() as usize;
            (op.result(), Strides::coordinate(axis, block[axis].into()))
        });
        Self::new(integers, kernel.body().entry().expect("a kernel has a body"), 3, ids)
    }

    pub fn of(&self, value: Value<'c>) -> Strides {
        self.values.get(&value).copied().unwrap_or_else(|| Strides::fixed(self.guess(value)))
    }

    pub fn truth(&self, condition: Value<'c>) -> Option<bool> {
        self.truths.get(&condition).copied().or_else(|| condition.as_constant().map(|bits| bits != 0))
    }

    /// Whether a condition is the same everywhere, so that its branch will be gone.
    pub fn is_decided(&self, condition: Value<'c>) -> bool {
        self.integers.truth(condition).is_some()
    }

    /// The bytes that an array spans.
    pub fn size(&self, aliases: &AliasAnalysis<'_, 'c>, access: &Access<'c>) -> f64 {
        let span = |(axis, stride): (usize, f64)| {
            stride.abs() * self.integers.size(access.array, axis).map_or(f64::INFINITY, typical)
        };
        let spans = self.array_strides(aliases, access.array).into_iter().enumerate().map(span);
        spans.fold(1.0, f64::max) * access.element_bytes() as f64
    }

    pub fn trips(&self, op: Op<'c>) -> f64 {
        self.trips.get(&op).copied().unwrap_or(1.0)
    }

    /// Where an access is in its array, in bytes.
    pub fn address(&self, aliases: &AliasAnalysis<'_, 'c>, access: &Access<'c>) -> Strides {
        self.address_with(access, &self.array_strides(aliases, access.array))
    }

    /// The same, if the array had these strides.
    pub fn address_with(&self, access: &Access<'c>, strides: &[f64]) -> Strides {
        let (indices, bytes) = (access.indices.iter().zip(strides), access.element_bytes() as f64);
        indices.fold(Strides::fixed(0.0), |sum, (index, stride)| sum.plus(&self.of(*index), stride * bytes))
    }

    /// A power of two that divides an access's last index where every dimension starts.
    pub fn start_multiple(&self, access: &Access<'c>) -> i64 {
        let mut start =
            access.indices.last().map(|last| self.integers.form(*last).clone()).unwrap_or_default();
        start.terms.retain(|(atom, _)| self.of(self.integers.value(*atom)).moving().next().is_none());
        self.integers.known_of(&start).multiple
    }

    fn array_strides(&self, aliases: &AliasAnalysis<'_, 'c>, array: Value<'c>) -> Vec<f64> {
        let (mut strides, mut dense) = (Vec::new(), 1.0);
        for (axis, fixed) in static_strides(array).into_iter().enumerate().rev() {
            let stride =
                fixed.map(Known::exactly).or_else(|| aliases.stride(array, axis)).map_or(dense, typical);
            strides.insert(0, stride);
            dense = stride * typical(self.integers.size(array, axis).unwrap_or(Known::ANY));
        }
        strides
    }

    fn guess(&self, value: Value<'c>) -> f64 {
        width(value.ty()).map_or(0.0, |_| typical(self.integers.known(value)))
    }

    /// `depth` is the number of dimensions around the block.
    fn walk(&mut self, block: Block<'c>, depth: usize) {
        for op in block.ops() {
            match scf::Any::of(op) {
                Some(scf::Any::If(op)) => self.branch(op, depth),
                Some(scf::Any::For(_) | scf::Any::While(_)) => self.repeat(op, depth),
                _ => op.results().for_each(|result| self.define(op, result)),
            }
        }
    }

    fn branch(&mut self, op: scf::IfOp<'c>, depth: usize) {
        let arms = Vec::from_iter(op.regions().filter_map(|region| region.entry()));
        arms.iter().for_each(|arm| self.walk(*arm, depth));
        for (position, result) in op.results().enumerate() {
            let yielded = [0, 1].map(|arm| arms[arm].terminator().expect("it is complete").operand(position));
            self.values.insert(result, self.choose(result, op.condition(), yielded));
        }
    }

    fn repeat(&mut self, op: Op<'c>, depth: usize) {
        let own = depth.min(DIMENSIONS - 1);
        let blocks = Vec::from_iter(op.regions().filter_map(|region| region.entry()));
        for argument in blocks.iter().flat_map(|block| block.arguments()) {
            self.values
                .insert(argument, Strides { typical: self.guess(argument), ..Strides::scattered(0..=own) });
        }
        let trips = op.cast().map_or(USUAL_TRIPS, |op| self.count(op, own));
        self.trips.insert(op, trips);
        blocks.iter().for_each(|block| self.walk(*block, own + 1));
        let inputs = op.descendants().into_iter().flat_map(Op::operands).chain(op.operands());
        let outside = inputs.filter(|value| !op.is_ancestor_of(value.block().parent()));
        let strides = self.any_of(outside);
        for result in op.results() {
            self.values.insert(result, Strides { typical: self.guess(result), ..strides });
        }
    }

    /// Describes the counter, and the carried integers that rise with it. Returns the number of iterations.
    fn count(&mut self, op: scf::ForOp<'c>, dimension: usize) -> f64 {
        let [lower, upper, step] =
            [op.lower_bound(), op.upper_bound(), op.step()].map(|bound| self.of(bound));
        let trips = match [lower, upper, step].iter().any(Strides::is_scattered) {
            true => self.integers.trips(op).map_or(USUAL_TRIPS, |trips| USUAL_TRIPS.min(trips.max as f64)),
            false => ((upper.typical - lower.typical) / step.typical.max(1.0)).ceil().max(1.0),
        };
        let iteration = Strides::coordinate(dimension, trips);
        self.values.insert(counter(op), lower.plus(&iteration, step.typical));

        let block = counter(op).block();
        let next = block.terminator().expect("it is complete").operands();
        for ((carried, first), next) in block.arguments().into_iter().skip(1).zip(op.init_args()).zip(next) {
            let rise = width(carried.ty()).map(|_| self.integers.form(next) - self.integers.form(carried));
            let is_outside = |atom| !op.is_ancestor_of(self.integers.value(atom).block().parent());
            if let Some(rise) = rise.filter(|rise| rise.atoms().all(is_outside)) {
                self.values.insert(carried, self.of(first).plus(&iteration, self.sum(&rise).typical));
            }
        }
        trips
    }

    fn define(&mut self, op: Op<'c>, result: Value<'c>) {
        if self.values.contains_key(&result) {
            return;
        }
        let form = width(result.ty()).map(|_| self.integers.form(result));
        let is_atom =
            |form: &&LinearExpr| form.as_atom().is_some_and(|atom| self.integers.value(atom) == result);
        let strides = match form.filter(|form| !is_atom(form)) {
            Some(form) => Some(self.sum(form)),
            None if result.ty().bits() == Some(1) => self.condition(op, result),
            None => form.and_then(|_| self.integer(op, result)),
        };
        let guess = Strides::fixed(self.guess(result));
        self.values.insert(result, strides.unwrap_or_else(|| guess.plus(&self.any_of(op.operands()), 1.0)));
    }

    fn sum(&self, form: &LinearExpr) -> Strides {
        let add = |sum: Strides, &(atom, factor): &(_, i64)| {
            sum.plus(&self.of(self.integers.value(atom)), factor as f64)
        };
        form.terms.iter().fold(Strides::fixed(form.constant as f64), add)
    }

    /// An unknown function of these values.
    fn any_of(&self, values: impl IntoIterator<Item = Value<'c>>) -> Strides {
        let moving = |value| self.values.get(&value).into_iter().flat_map(Strides::moving);
        Strides::scattered(values.into_iter().flat_map(moving))
    }

    /// An integer op that is no linear form.
    fn integer(&self, op: Op<'c>, result: Value<'c>) -> Option<Strides> {
        use arith::Any::*;
        let (view, x, y) = (arith::Any::of(op)?, || self.of(op.operand(0)), || self.of(op.operand(1)));
        let fixed = || y().moving().next().is_none().then(|| y().typical);
        let quotient = |by: f64| {
            let strides = (by >= 1.0).then(|| x().map(|value| (value / by).floor(), |step| step / by))?;
            let near = strides.near.map(|step| if step.abs() <= 1.0 / 32.0 { 0.0 } else { step });
            Some(Strides { near, ..strides })
        };
        let remainder =
            |by: f64| (by >= 1.0).then(|| x().map(|value| value.rem_euclid(by), |step| step % by));
        match view {
            AddI(_) => Some(x().plus(&y(), 1.0)),
            SubI(_) => Some(x().plus(&y(), -1.0)),
            MulI(_) => {
                let slopes = Strides::fixed(0.0).plus(&x(), y().typical).plus(&y(), x().typical);
                let is_linear = slopes.is_linear && (fixed().is_some() || x().moving().next().is_none());
                Some(Strides {
                    typical: x().typical * y().typical,
                    origin: x().origin * y().origin,
                    is_linear,
                    ..slopes
                })
            }
            ShLI(_) => Some(Strides::fixed(0.0).plus(&x(), fixed()?.min(62.0).exp2())),
            DivSI(_) | DivUI(_) | FloorDivSI(_) | CeilDivSI(_) | CeilDivUI(_) => quotient(fixed()?),
            ShRSI(_) | ShRUI(_) => quotient(fixed()?.min(62.0).exp2()),
            RemSI(_) | RemUI(_) => remainder(fixed()?),
            AndI(_) => {
                remainder(fixed().filter(|mask| (*mask as u64).wrapping_add(1).is_power_of_two())? + 1.0)
            }
            ExtSI(_) | ExtUI(_) | TruncI(_) | IndexCast(_) | IndexCastUI(_) => {
                width(op.operand(0).ty()).map(|_| x())
            }
            MinSI(_) | MinUI(_) | MaxSI(_) | MaxUI(_) if !x().is_scattered() && !y().is_scattered() => {
                let takes_first = (x().typical < y().typical) == matches!(view, MinSI(_) | MinUI(_));
                Some(if takes_first { x().or(&y()) } else { y().or(&x()) })
            }
            Select(op) => Some(self.choose(result, op.condition(), [op.true_value(), op.false_value()])),
            _ => None,
        }
    }

    fn choose(&self, result: Value<'c>, condition: Value<'c>, arms: [Value<'c>; 2]) -> Strides {
        match self.truth(condition).filter(|_| width(result.ty()).is_some()) {
            Some(holds) => self.of(arms[usize::from(!holds)]).or(&self.of(condition)),
            None => Strides { typical: self.guess(result), ..self.any_of([condition, arms[0], arms[1]]) },
        }
    }

    /// A bounds test changes seldom, and gets steps of 1. Any other condition is scattered.
    fn condition(&mut self, op: Op<'c>, result: Value<'c>) -> Option<Strides> {
        let mut strides = Strides::scattered([]);
        let mut is_bound = true;
        let truth = if let Some(compare) = op.cast::<arith::CmpIOp>() {
            let gap = width(compare.lhs().ty())
                .map(|_| self.of(compare.lhs()).plus(&self.of(compare.rhs()), -1.0))?;
            is_bound = Inequality::of(compare, true).is_some();
            (!gap.is_scattered()).then(|| match Inequality::of(compare, true) {
                Some(it) => self.of(it.lower).typical <= self.of(it.upper).typical + it.slack as f64,
                None => (gap.typical == 0.0) == (compare.predicate() == CmpIPredicate::Eq),
            })?
        } else {
            let (holds, parts) =
                [true, false].into_iter().find_map(|holds| Some((holds, parts(result, holds)?)))?;
            let agree = parts.iter().map(|(part, wanted)| Some(self.truth(*part)? == *wanted));
            agree.collect::<Option<Vec<_>>>()?.into_iter().all(|agrees| agrees) == holds
        };
        self.truths.insert(result, truth);
        for operand in op.operands().map(|operand| self.of(operand)) {
            for dimension in operand.moving() {
                strides.steps[dimension] += if is_bound && !operand.is_scattered() { 1.0 } else { SCATTERED };
            }
        }
        Some(strides)
    }
}
