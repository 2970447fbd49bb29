//! Deciding comparisons, and learning from those that a branch has made.

use kopt_dialects::ir::Value;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_program::facts::Known;

use super::{Integers, LinearExpr, Scope, Undo, width};

/// How far a condition is taken apart to decide it, and to learn from it.
const MAX_DEPTH: usize = 2;
const MAX_ASSUMED_DEPTH: usize = 32;

/// A comparison as `lower <= upper + slack`.
pub struct Inequality<'c> {
    pub lower: Value<'c>,
    pub upper: Value<'c>,
    pub slack: i64,
    pub is_signed: bool,
}

impl<'c> Inequality<'c> {
    /// What it means for `op` to have that result, unless it tests for equality.
    pub fn of(op: arith::CmpIOp<'c>, holds: bool) -> Option<Self> {
        use CmpIPredicate::*;
        width(op.lhs().ty())?;
        let (ascends, is_strict) = match op.predicate() {
            Slt | Ult => (true, true),
            Sle | Ule => (true, false),
            Sgt | Ugt => (false, true),
            Sge | Uge => (false, false),
            Eq | Ne => return None,
        };
        let (lower, upper) = if ascends == holds { (op.lhs(), op.rhs()) } else { (op.rhs(), op.lhs()) };
        let is_signed = matches!(op.predicate(), Slt | Sle | Sgt | Sge);
        Some(Self { lower, upper, slack: -i64::from(is_strict == holds), is_signed })
    }
}

/// What must have a given truth for `condition` to have `holds`, if it is a negation or such a conjunction.
pub fn parts(condition: Value<'_>, holds: bool) -> Option<Vec<(Value<'_>, bool)>> {
    let is = |value: Value, truth: bool| value.as_constant().map(|bits| bits != 0) == Some(truth);
    Some(match arith::Any::of(condition.defining_op()?)? {
        arith::Any::AndI(op) if holds => vec![(op.lhs(), true), (op.rhs(), true)],
        arith::Any::OrI(op) if !holds => vec![(op.lhs(), false), (op.rhs(), false)],
        arith::Any::XOrI(op) if is(op.rhs(), true) => vec![(op.lhs(), !holds)],
        arith::Any::Select(op) if is(op.false_value(), !holds) => {
            vec![(op.condition(), true), (op.true_value(), holds)]
        }
        arith::Any::Select(op) if is(op.true_value(), !holds) => {
            vec![(op.condition(), false), (op.false_value(), holds)]
        }
        _ => return None,
    })
}

impl<'c> Integers<'_, 'c> {
    /// The value of an i1, if it can have only one here.
    pub fn truth(&self, condition: Value<'c>) -> Option<bool> {
        self.truth_within(condition, MAX_DEPTH)
    }

    /// Whether `conclusion` holds here whenever `premise` does.
    pub fn implies(&mut self, premise: Value<'c>, conclusion: Value<'c>) -> bool {
        let scope = Scope(self.undo.len());
        self.assume(premise, true);
        let holds = self.truth(conclusion) == Some(true);
        self.leave(scope);
        holds
    }

    fn truth_within(&self, condition: Value<'c>, depth: usize) -> Option<bool> {
        let by_parts = |holds: bool| {
            let inner = depth.checked_sub(1)?;
            let truths = parts(condition, holds)?
                .into_iter()
                .map(|(part, wanted)| Some(self.truth_within(part, inner)? == wanted));
            let truths = Vec::from_iter(truths);
            if truths.contains(&Some(false)) {
                Some(!holds)
            } else {
                (!truths.contains(&None)).then_some(holds)
            }
        };
        let stated =
            condition.as_constant().map(|bits| bits != 0).or_else(|| self.truths.get(&condition).copied());
        // Lifting branches leaves a loop's flag in a wider integer.
        let flag = || {
            let wide = condition.defined_by::<arith::TruncIOp>()?.operand(0);
            Some(width(wide.ty()).and_then(|_| self.known(wide).exact())? & 1 == 1)
        };
        stated.or_else(flag).or_else(|| {
            condition
                .defined_by()
                .map_or_else(|| by_parts(true).or_else(|| by_parts(false)), |op| self.decide(op))
        })
    }

    fn decide(&self, op: arith::CmpIOp<'c>) -> Option<bool> {
        width(op.lhs().ty())?;
        if let CmpIPredicate::Eq | CmpIPredicate::Ne = op.predicate() {
            let gap = self
                .difference(op.lhs(), op.rhs())
                .unwrap_or_else(|| self.known_of(&(self.form(op.lhs()) - self.form(op.rhs()))));
            let is_equal = if gap.holds(0) { gap.exact().map(|_| true)? } else { false };
            return Some(is_equal == (op.predicate() == CmpIPredicate::Eq));
        }
        [true, false]
            .into_iter()
            .find(|&holds| Inequality::of(op, holds).is_some_and(|claim| self.proves(&claim)))
    }

    fn proves(&self, &Inequality { lower, upper, slack, is_signed }: &Inequality<'c>) -> bool {
        let (low, high) = (self.known(lower), self.known(upper));
        let by_ranges = low.ends().1 <= high.ends().0 + i128::from(slack);
        (is_signed || low.is_natural() && high.is_natural())
            && (by_ranges || self.difference(lower, upper).is_some_and(|gap| gap.max <= slack))
    }

    pub(super) fn assume(&mut self, condition: Value<'c>, holds: bool) {
        self.assume_within(condition, holds, MAX_ASSUMED_DEPTH);
    }

    fn assume_within(&mut self, condition: Value<'c>, holds: bool, depth: usize) {
        if self.truths.contains_key(&condition) {
            return;
        }
        self.truths.insert(condition, holds);
        self.undo.push(Undo::Truth(condition));
        for (part, holds) in parts(condition, holds).filter(|_| depth > 0).unwrap_or_default() {
            self.assume_within(part, holds, depth - 1);
        }

        let Some(op) = condition.defined_by::<arith::CmpIOp>().filter(|op| width(op.lhs().ty()).is_some())
        else {
            return;
        };
        match Inequality::of(op, holds) {
            Some(Inequality { lower, upper, slack, is_signed: true }) => {
                self.assume_at_most(lower, upper, slack)
            }
            Some(Inequality { lower, upper, slack, .. }) if self.known(upper).is_natural() => {
                self.bound(&self.form(lower).clone(), Known::between(0, i64::MAX));
                self.assume_at_most(lower, upper, slack);
            }
            None if holds == (op.predicate() == CmpIPredicate::Eq) => {
                self.assume_at_most(op.lhs(), op.rhs(), 0);
                self.assume_at_most(op.rhs(), op.lhs(), 0);
            }
            _ => {}
        }
    }

    /// `lower <= upper + slack`, where the slack is 0 or −1.
    pub(super) fn assume_at_most(&mut self, lower: Value<'c>, upper: Value<'c>, slack: i64) {
        let [low, high] = [lower, upper].map(|value| self.form(value).clone());
        self.bound(&low, Known::between(self.known(lower).min, self.known(upper).max.saturating_add(slack)));
        self.bound(&high, Known::between(self.known(lower).min.saturating_sub(slack), self.known(upper).max));
        if let Some(gap) = self.difference(lower, upper) {
            self.bound(&(&low - &high), Known::between(gap.min, slack));
        }
    }

    /// Records the range of a form, until the region ends.
    pub(super) fn bound(&mut self, form: &LinearExpr, range: Known) {
        let Some(&(atom, coefficient)) = form.terms.first() else { return };
        let (min, max) = self.known_of(form).and(range).ends();
        let sign = coefficient.signum();
        let sum = Known::spanning(min - i128::from(form.constant), max - i128::from(form.constant));
        let Some(sum) = sum.and_then(|sum| sum.times(Known::exactly(sign))) else { return };
        if form.terms.len() > 1 {
            let terms = (form * sign).terms;
            let before = self.sums.insert(terms.clone(), sum);
            self.undo.push(Undo::Sum(terms, before.unwrap_or(Known::ANY)));
        } else if let Some(factor) =
            coefficient.checked_abs().filter(|&factor| factor == 1 || self.interval(form).is_some())
        {
            let before = self.atoms[atom.0].1;
            self.atoms[atom.0].1 =
                before.and(Known::between(sum.min.div_euclid(factor), sum.max.div_euclid(factor)));
            self.undo.push(Undo::Atom(atom, before));
        }
    }
}
