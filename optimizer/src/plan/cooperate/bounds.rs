//! The minimum and the maximum of an integer over a block's iterations, by interval arithmetic.
//!
//! All of a block's threads must agree on how long a shared loop runs. For a tile of 64 that starts at t₀:
//!
//! ```text
//! min(t + 1, n)    lies between    min(t₀ + 1, n)    and    min(t₀ + 64, n)
//! ```
//!
//! The same tells a block that none of its iterations passes the guards around a loop.

use kopt_analysis::integers::{Inequality, LinearExpr, parts};
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_program::edit::sum;
use kopt_program::facts::Known;

use super::nest_analysis::NestAnalysis;
use super::placement::Placement;
use super::recipes::Recipes;

/// The most `min`s and `max`es that are taken apart.
const MAX_DEPTH: usize = 3;

pub enum TileBounds<'c> {
    /// The terms along axes, those that the block has in common, and a constant.
    Linear(Vec<(usize, i64)>, Vec<(Value<'c>, i64)>, i64),
    Least(Box<[Self; 2]>),
    Greatest(Box<[Self; 2]>),
}

/// What must hold of an iteration that comes to some op.
#[derive(Default)]
pub struct Guards<'c> {
    /// The conditions that the whole launch has in common, with their truths.
    common: Vec<(Value<'c>, bool)>,
    /// What must not be positive.
    excesses: Vec<TileBounds<'c>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Low,
    High,
}

impl<'c> TileBounds<'c> {
    pub fn of(analysis: &NestAnalysis<'_, 'c>, form: &LinearExpr) -> Option<Self> {
        Self::within(analysis, form, MAX_DEPTH)
    }

    fn within(analysis: &NestAnalysis<'_, 'c>, form: &LinearExpr, depth: usize) -> Option<Self> {
        let integers = analysis.integers;
        // A tile may reach past its axis, which must not make a sum wrap.
        let is_modest = form.terms.iter().all(|(_, factor)| factor.unsigned_abs() < 1 << 40);
        integers.interval(form).filter(|range| is_modest && range.is_within(Known::of_width(60)))?;
        let (mut axes, mut common) = (Vec::new(), Vec::new());
        for &(atom, factor) in &form.terms {
            let value = integers.value(atom);
            if let Some(axis) = analysis.nest.counters.iter().position(|counter| *counter == value) {
                axes.push((axis, factor));
            } else if analysis.recipes.of_index(value)?.axes == 0 {
                common.push((value, factor));
            } else {
                let op = value
                    .defining_op()
                    .filter(|op| op.is::<arith::MinSIOp>() || op.is::<arith::MaxSIOp>())?;
                let rest = form - &LinearExpr::term(atom, factor);
                let arm = |at| {
                    Self::within(
                        analysis,
                        &(&rest + &(integers.form(op.operand(at)) * factor)),
                        depth.checked_sub(1)?,
                    )
                };
                let arms = Box::new([arm(0)?, arm(1)?]);
                return Some(if op.is::<arith::MinSIOp>() == (factor > 0) {
                    Self::Least(arms)
                } else {
                    Self::Greatest(arms)
                });
            }
        }
        Some(Self::Linear(axes, common, form.constant))
    }

    pub fn end(
        &self,
        b: Builder<'c>,
        recipes: &Recipes<'c>,
        placement: &Placement<'c>,
        end: End,
    ) -> Value<'c> {
        let of = |arm: &Self| arm.end(b, recipes, placement, end);
        match self {
            Self::Least(arms) => arith::minsi(b, of(&arms[0]), of(&arms[1])),
            Self::Greatest(arms) => arith::maxsi(b, of(&arms[0]), of(&arms[1])),
            Self::Linear(axes, common, constant) => {
                let corner = |&(axis, factor): &(usize, i64)| {
                    let is_far = (end == End::High) == (factor > 0);
                    (if is_far { placement.last(b, axis) } else { placement.starts[axis] }, factor)
                };
                let again = |&(value, factor): &(Value<'c>, i64)| {
                    (recipes.evaluate(b, value, &mut Mapping::default()), factor)
                };
                sum(b, axes.iter().map(corner).chain(common.iter().map(again)), *constant)
            }
        }
    }
}

impl<'c> Guards<'c> {
    /// `None` if some other condition may keep most iterations away, unless the policy ignores cost.
    pub fn of(analysis: &NestAnalysis<'_, 'c>, op: Op<'c>) -> Option<Self> {
        let (integers, mut guards) = (analysis.integers, Self::default());
        let test = |inner: Op<'c>| {
            let branch = inner.parent()?.cast::<scf::IfOp>()?;
            Some((branch.condition(), Some(inner.block()) == branch.then_region().entry()))
        };
        let excess = |condition: Value<'c>, holds| {
            let Inequality { lower, upper, slack, is_signed } =
                Inequality::of(condition.defined_by()?, holds)?;
            let [low, high] = [lower, upper].map(|value| integers.form(value));
            let is_modest =
                |form| integers.interval(form).filter(|range| range.is_within(Known::of_width(60)));
            is_modest(low).and(is_modest(high)).filter(|high| is_signed || high.is_natural())?;
            TileBounds::of(analysis, &(&(low - high) - &LinearExpr::number(slack)))
        };
        let mut pending = Vec::from_iter([op].into_iter().chain(op.ancestors()).filter_map(test));
        while let Some((condition, holds)) = pending.pop() {
            if analysis.recipes.of_index(condition).is_some_and(|inputs| inputs.axes == 0) {
                guards.common.push((condition, holds));
            } else if let Some(parts) = parts(condition, holds) {
                pending.extend(parts);
            } else if let Some(excess) = excess(condition, holds) {
                guards.excesses.push(excess);
            } else if analysis.steps.truth(condition) != Some(holds) && !analysis.policy.ignores_cost() {
                return None;
            }
        }
        Some(guards)
    }

    /// Whether any of this block's iterations may pass them.
    pub fn may_hold(&self, b: Builder<'c>, recipes: &Recipes<'c>, placement: &Placement<'c>) -> Value<'c> {
        let common = self.common.iter().map(|&(condition, holds)| {
            let condition = recipes.evaluate(b, condition, &mut Mapping::default());
            if holds { condition } else { b.not(condition) }
        });
        let least = self.excesses.iter().map(|excess| excess.end(b, recipes, placement, End::Low));
        let all = common.chain(least.map(|excess| b.compare(excess, CmpIPredicate::Sle, 0)));
        all.fold(b.bool(true), |all, term| arith::andi(b, all, term))
    }
}
