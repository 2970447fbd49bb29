//! What the strategies ask about a kernel's loops and accesses, once it has been written as a loop nest over its axes.

use kopt_analysis::accesses::{Access, AliasAnalysis, adjacent_dimension, static_strides};
use kopt_analysis::integers::{Integers, LinearExpr, counter};
use kopt_analysis::strides::{DIMENSIONS, StrideAnalysis};
use kopt_dialects::ir::{Op, TypeKind, Value};
use kopt_dialects::ops::scf;
use kopt_program::edit::is_defined_in;

use super::super::axes::{Axis, Nest};
use super::super::policy::Policy;
use super::super::shape::Axes;
use super::super::traffic::LINE;
use super::lift;
use super::recipes::Recipes;
use super::values::widest;
use crate::is_loop;

/// Some passes over a loop's body take quadratic time.
const MAX_OPS: usize = 400;
/// A loop with fewer iterations does not pay for its barriers.
pub const MIN_TRIPS: f64 = 12.0;
/// A step of fewer bytes is that of an index which only an edge moves.
const MIN_STEP: f64 = 0.01;

pub struct NestAnalysis<'a, 'c> {
    pub integers: &'a Integers<'a, 'c>,
    pub aliases: &'a AliasAnalysis<'a, 'c>,
    pub nest: &'a Nest<'c>,
    pub axes: &'a [Axis],
    pub recipes: Recipes<'c>,
    pub steps: StrideAnalysis<'a, 'c>,
    pub policy: Policy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Axis(usize),
    Loop,
}

/// An innermost loop that all of a block's threads could come to together.
#[derive(Clone, Copy)]
pub struct Candidate<'c> {
    pub op: scf::ForOp<'c>,
    pub step: i64,
    /// A typical number.
    pub trips: f64,
    /// The axes along which the loops around it differ, and which a block therefore cannot span.
    pub uneven: Axes,
}

/// Whether a loop has a shape that the strategies might take.
pub fn is_innermost_with_accesses(op: scf::ForOp) -> bool {
    let inner = op.descendants();
    inner.len() <= MAX_OPS
        && !inner.iter().any(|op| is_loop(*op))
        && inner.into_iter().any(|op| Access::of(op).is_some())
}

impl<'a, 'c> NestAnalysis<'a, 'c> {
    pub fn new(
        integers: &'a Integers<'a, 'c>,
        aliases: &'a AliasAnalysis<'a, 'c>,
        nest: &'a Nest<'c>,
        axes: &'a [Axis],
        policy: Policy,
    ) -> Self {
        let steps = StrideAnalysis::new(integers, nest.body, axes.len(), nest.coordinates(axes));
        Self { integers, aliases, nest, axes, recipes: Recipes::new(integers, aliases, nest), steps, policy }
    }

    /// In the order of the program.
    pub fn candidates(&self) -> Vec<Candidate<'c>> {
        let loops = self.top().all::<scf::ForOp>().into_iter();
        loops.filter(|op| is_innermost_with_accesses(*op)).filter_map(|op| self.candidate(op).ok()).collect()
    }

    /// An innermost loop as a candidate, or why it is none.
    pub fn candidate(&self, op: scf::ForOp<'c>) -> Result<Candidate<'c>, &'static str> {
        const DATA_DEPENDENT: &str = "loaded data decides the bounds of a loop around it";
        let is_bounded = |op| self.integers.trips(op).is_some_and(|trips| trips.max < i32::MAX.into());
        let step = op
            .step()
            .as_constant()
            .filter(|step| *step < 1 << 20)
            .ok_or("its step is not a small constant")?;
        if !is_bounded(op) {
            return Err("its number of iterations is not known to fit in 32 bits");
        }
        let trips = self.steps.trips(*op);
        if !(self.policy.ignores_cost() || trips >= MIN_TRIPS) {
            return Err("it has too few iterations");
        }
        let path =
            lift::path(*op, self.top()).ok_or("it cannot move out of the loops and branches around it")?;
        let mut uneven = 0;
        for outer in path.into_iter().filter_map(Op::cast::<scf::ForOp>) {
            if !is_bounded(outer) {
                return Err("a loop around it is not known to count in 32 bits");
            }
            for bound in 0..3 {
                uneven |= self.recipes.of_index(outer.operand(bound)).ok_or(DATA_DEPENDENT)?.axes;
            }
        }
        Ok(Candidate { op, step, trips, uneven })
    }

    /// The innermost loop of the nest.
    pub fn top(&self) -> Op<'c> {
        self.nest.body.parent()
    }

    /// How many bytes an access in a loop moves. If data decides that, it is a line.
    pub fn step(&self, access: &Access<'c>, op: scf::ForOp<'c>, way: Direction) -> f64 {
        let dimension = match way {
            Direction::Axis(axis) => axis,
            Direction::Loop => op.ancestors().filter(|op| is_loop(*op)).count().min(DIMENSIONS - 1),
        };
        match self.steps.address(self.aliases, access).steps[dimension].abs() {
            step if step.is_nan() => LINE,
            step if step < MIN_STEP => 0.0,
            step => step,
        }
    }

    /// How many iterations one access can serve, from any whose number is a multiple of that. This is no estimate.
    pub fn widest(&self, access: &Access<'c>, op: scf::ForOp<'c>, way: Direction) -> i64 {
        let is_along_rows = adjacent_dimension(access.array) + 1 == access.indices.len();
        if is_along_rows { self.widest_copy(access, op, way) } else { 1 }
    }

    /// The same for an asynchronous copy, which can also run down a column.
    pub fn widest_copy(&self, access: &Access<'c>, op: scf::ForOp<'c>, way: Direction) -> i64 {
        let integers = self.integers;
        let (moving, start) = match way {
            Direction::Axis(axis) => (self.nest.counters[axis], LinearExpr::default()),
            Direction::Loop => (counter(op), integers.form(op.lower_bound()).clone()),
        };
        let stands_still = |value: Value<'c>| match (way, self.recipes.of(value)) {
            (Direction::Axis(axis), inputs) => inputs.is_some_and(|inputs| inputs.axes >> axis & 1 == 0),
            (Direction::Loop, Some(inputs)) if is_defined_in(value, *op) => !inputs.has_counter(op),
            (Direction::Loop, _) => !is_defined_in(value, *op),
        };
        let count = || {
            let (atom, along) = (integers.form(moving).as_atom()?, adjacent_dimension(access.array));
            let rest = integers.form(*access.indices.get(along)?) - &LinearExpr::term(atom, 1);
            let forms = access
                .indices
                .iter()
                .enumerate()
                .map(|(at, index)| if at == along { &rest } else { integers.form(*index) });
            let mut others = forms.flat_map(LinearExpr::atoms);
            let starts_alike =
                op.step().as_constant() == Some(1) && self.recipes.of_index(op.lower_bound())?.axes == 0;
            let is_adjacent = others.all(|other| stands_still(integers.value(other)))
                && static_strides(access.array)[along] == Some(1)
                && (way != Direction::Loop || starts_alike)
                && matches!(access.value().ty().kind(), TypeKind::Integer(8..) | TypeKind::Float(_));
            is_adjacent.then_some(())?;

            let mut place = access.place(integers);
            place.offset = &(&place.offset - &LinearExpr::term(atom, 1)) + &start;
            let aligned = self.aliases.alignment(integers, &place)? / access.element_bytes();
            // A clamp then moves a whole run or none of it.
            let within_row = integers
                .known_of(&(&rest + &start))
                .multiple
                .min(integers.size(access.array, along)?.multiple);
            Some(aligned.min(within_row).min(widest(access.value())))
        };
        count().unwrap_or(1).max(1)
    }
}
