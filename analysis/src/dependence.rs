//! The dependence test: can two accesses in a thread's loop touch one cell in different iterations?
//!
//! Each index gives an equation in how far the two counters have come, d and e. For `for q in range(p, n)`:
//!
//! ```text
//! a[p, q]        a[p, q]         d = e                       the same iteration
//! a[p, q]        a[q, p]         0 = e, and d = 0            the same iteration
//! a[p * n + q]   a[q * n + p]    d = n · e, and d < n        the same iteration
//! a[p, q]        a[p, q - 1]     d = e - 1                   a dependence
//! ```
//!
//! Anything else that changes, such as an inner loop's counter, counts with its whole range. These are the strong SIV,
//! GCD and Banerjee tests. MLIR's Presburger library would decide more, but it has no C API.

use kopt_dialects::ir::Value;
use kopt_dialects::ops::{arith, scf};
use kopt_program::facts::Known;
use num_integer::gcd;

use super::accesses::{Access, AliasAnalysis};
use super::integers::{Atom, Integers, LinearExpr, counter, width};

pub struct Dependences<'a, 'c> {
    pub integers: &'a Integers<'a, 'c>,
    pub aliases: &'a AliasAnalysis<'a, 'c>,
    /// Whether a value stays the same while the loops run.
    pub is_fixed: &'a dyn Fn(Value<'c>) -> bool,
}

/// An access, and the counted loop around it that is in question.
pub type Site<'a, 'c> = (&'a Access<'c>, scf::ForOp<'c>);

/// `slope · d + fixed + moving`, where d is the counter less its first value.
struct Subscript {
    slope: i64,
    fixed: LinearExpr,
    moving: Known,
}

/// What one index says about two iterations that touch the same cell.
#[derive(PartialEq)]
enum Finding {
    SameOrNone,
    FirstIsAtStart,
    SecondIsAtStart,
    Nothing,
}

/// Whether two accesses may touch one cell at all, with one of them writing to it.
pub fn may_conflict<'c>(aliases: &AliasAnalysis<'_, 'c>, first: &Access<'c>, second: &Access<'c>) -> bool {
    (first.writes() || second.writes())
        && aliases.may_overlap(aliases.root(first.array), aliases.root(second.array))
}

impl<'c> Dependences<'_, 'c> {
    /// Whether two accesses may conflict in different iterations. The two loops have the same bounds, or are one.
    pub fn may_cross(&self, first: Site<'_, 'c>, second: Site<'_, 'c>) -> bool {
        if !may_conflict(self.aliases, first.0, second.0) {
            return false;
        }
        // A view's elements may overlap each other, and an argument's that is written do not.
        let is_whole = self.aliases.start_alignment(first.0.array).is_some();
        if first.0.array != second.0.array || !is_whole || first.0.count > 1 || second.0.count > 1 {
            return true;
        }
        let compare = |(a, b): (&Value<'c>, &Value<'c>)| {
            self.compare((*a, first.1), (*b, second.1)).unwrap_or(Finding::Nothing)
        };
        let findings = Vec::from_iter(first.0.indices.iter().zip(&second.0.indices).map(compare));
        let has = |finding| findings.contains(&finding);
        !(has(Finding::SameOrNone) || has(Finding::FirstIsAtStart) && has(Finding::SecondIsAtStart))
    }

    fn compare(
        &self,
        first: (Value<'c>, scf::ForOp<'c>),
        second: (Value<'c>, scf::ForOp<'c>),
    ) -> Option<Finding> {
        let (integers, op) = (self.integers, first.1);
        if op == second.1 && integers.form(first.0) == integers.form(second.0) && self.is_scaled(first.0, op)
        {
            return Some(Finding::SameOrNone);
        }
        let (a, b) = (self.subscript(first.0, op)?, self.subscript(second.0, second.1)?);
        // a.slope · d − b.slope · e lies between these.
        let gap = integers.interval(&(&b.fixed - &a.fixed))?.ends();
        let least = gap.0 + b.moving.ends().0 - a.moving.ends().1;
        let most = gap.1 + b.moving.ends().1 - a.moving.ends().0;
        let last = i128::from(integers.difference(op.upper_bound(), op.lower_bound())?.max) - 1;
        let (x, y, step) = (i128::from(a.slope), i128::from(b.slope), integers.known(op.step()).min.into());

        let lowest = (x * last).min(0) - (y * last).max(0);
        let highest = (x * last).max(0) - (y * last).min(0);
        let is_exact = least == 0 && most == 0;
        let is_disjoint = highest < least || most < lowest;
        let is_in_step = x == y && least.abs().max(most.abs()) < x.abs() * i128::max(step, 1);
        Some(match (x, y) {
            _ if is_disjoint || is_in_step => Finding::SameOrNone,
            (0, 0) => Finding::Nothing,
            (_, 0) if is_exact => Finding::FirstIsAtStart,
            (0, _) if is_exact => Finding::SecondIsAtStart,
            _ if is_exact && x.abs().max(y.abs()) / gcd(x, y) > last => Finding::SameOrNone,
            _ => Finding::Nothing,
        })
    }

    fn subscript(&self, index: Value<'c>, op: scf::ForOp<'c>) -> Option<Subscript> {
        let (integers, form) = (self.integers, self.integers.form(index));
        integers.interval(form)?;
        let own = integers.form(counter(op)).as_atom()?;
        let slope = form.coefficient(own);
        let start = &(form - &LinearExpr::term(own, slope)) + &(integers.form(op.lower_bound()) * slope);
        integers.interval(integers.form(op.lower_bound()))?.times(Known::exactly(slope))?;
        let (fixed, moving) = start.terms.iter().copied().partition(|term| self.is_fixed_atom(term.0));
        let moving = integers.interval(&LinearExpr { terms: moving, constant: 0 })?;
        Some(Subscript { slope, fixed: LinearExpr { terms: fixed, constant: start.constant }, moving })
    }

    /// Whether an index is `counter · stride` and a fixed rest, for a stride that is not known but positive.
    fn is_scaled(&self, index: Value<'c>, op: scf::ForOp<'c>) -> bool {
        let integers = self.integers;
        let only_moving = |value: Value<'c>| {
            let form = integers.form(value);
            let moving = Vec::from_iter(form.atoms().filter(|atom| !self.is_fixed_atom(*atom)));
            integers.interval(form).and(<[Atom; 1]>::try_from(moving).ok()).map(|[atom]| integers.value(atom))
        };
        let Some(product) = only_moving(index).and_then(Value::defined_by::<arith::MulIOp>) else {
            return false;
        };
        let range = integers.known(product.lhs()).times(integers.known(product.rhs()));
        let fits = range
            .zip(width(product.result().ty()))
            .is_some_and(|(range, bits)| range.is_within(Known::of_width(bits)));
        let is_stride = |value: Value<'c>| {
            integers.known(value).min > 0 && integers.form(value).atoms().all(|atom| self.is_fixed_atom(atom))
        };
        let orders = [(product.lhs(), product.rhs()), (product.rhs(), product.lhs())];
        fits && orders
            .into_iter()
            .any(|(row, stride)| only_moving(row) == Some(counter(op)) && is_stride(stride))
    }

    fn is_fixed_atom(&self, atom: Atom) -> bool {
        (self.is_fixed)(self.integers.value(atom))
    }
}
