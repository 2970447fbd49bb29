//! Describes each integer of a kernel as a [linear expression](LinearExpr), its *form*, with a range and a power of two
//! that divides it.
//!
//! The variables of a form are *atoms*: ids, parameters, loop counters, and any result that is not linear. For a launch of
//! 100 blocks of 256 threads:
//!
//! ```text
//!                           form                           range          multiple of
//! i = 256 * block + thread  256·block + thread             0 … 25,599     1
//! j = 4 * i + 2             1024·block + 4·thread + 2      2 … 102,398    2
//! k = i * i                 k, a new atom                  0 … 25,599²    1
//! ```
//!
//! Forms can be subtracted, so `j - 4 * i` is known to be exactly 2, which ranges alone could not show.
//!
//! The analysis is one walk over structured code. Inside a branch or a loop it also knows the condition, so `y - 1` is not
//! negative under `0 < y`. A pass that rewrites as it goes drives that walk itself. Any other pass asks afterwards, and gets
//! what was known where each value is defined.

mod conditions;
mod form;
mod transfer;

use kopt_dialects::ir::{Block, Op, Region, Type, TypeKind, Value};
use kopt_dialects::ops::{kernel, scf};
use kopt_program::facts::{Fact, Facts, Known};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::conditions::{Inequality, parts};
pub use self::form::{Atom, LinearExpr, Terms};

/// On a branch whose first arm is a quicker version of the second. That one must stay right whatever the condition is.
pub const INTERIOR: &str = "kernel.interior";

/// A longer form becomes an atom, which keeps the work for each op constant.
const MAX_TERMS: usize = 8;

pub struct Integers<'a, 'c> {
    facts: &'a Facts,
    parameters: Vec<Value<'c>>,
    atoms: Vec<(Value<'c>, Known)>,
    values: FxHashMap<Value<'c>, (LinearExpr, Known)>,
    /// What the enclosing conditions say of sums of several terms, the first of which is positive.
    sums: FxHashMap<Terms, Known>,
    truths: FxHashMap<Value<'c>, bool>,
    /// What the arms of an `if` have yielded so far, and what a `while` hands to its body.
    passed: FxHashMap<Value<'c>, Known>,
    /// The arms being walked that are never taken, and so yield nothing.
    dead_arms: FxHashSet<Block<'c>>,
    undo: Vec<Undo<'c>>,
}

enum Undo<'c> {
    Atom(Atom, Known),
    Sum(Terms, Known),
    Truth(Value<'c>),
}

/// The conditions that held before a region was entered.
pub struct Scope(usize);

/// The width of an integer that the analysis follows. An i1 is a truth, and not a number.
pub fn width(ty: Type) -> Option<u32> {
    match ty.kind() {
        TypeKind::Index => Some(64),
        TypeKind::Integer(bits @ 2..=64) => Some(bits),
        _ => None,
    }
}

/// The walk.
impl<'a, 'c> Integers<'a, 'c> {
    pub fn of(kernel: kernel::FuncOp<'c>, facts: &'a Facts) -> Self {
        let mut integers = Self::at_start(kernel, facts);
        integers.walk(kernel.body());
        integers
    }

    pub fn at_start(kernel: kernel::FuncOp<'c>, facts: &'a Facts) -> Self {
        let parameters = kernel.body().entry().expect("a kernel has a body").arguments();
        let (atoms, values, sums, truths, passed, dead_arms, undo) = Default::default();
        let mut integers = Self {
            facts,
            parameters: parameters.clone(),
            atoms,
            values,
            sums,
            truths,
            passed,
            dead_arms,
            undo,
        };
        for (parameter, fact) in parameters.into_iter().zip(&facts.parameters) {
            integers
                .define_atom(parameter, if let Fact::Integer(known) = fact { *known } else { Known::ANY });
        }
        integers
    }

    fn walk(&mut self, region: Region<'c>) {
        region.entry().into_iter().flat_map(|block| block.ops()).for_each(|op| self.visit(op));
    }

    fn visit(&mut self, op: Op<'c>) {
        for inner in op.regions() {
            let scope = self.enter(op, inner);
            self.walk(inner);
            self.leave(scope);
        }
        self.define(op);
    }

    /// How often the body of a `while` runs, if following its integers from one iteration to the next shows that it is no more than
    /// `most` times. What is known of the values in the loop is then that of one iteration, and must not be used.
    pub fn while_trip_count(&mut self, op: scf::WhileOp<'c>, most: i64) -> Option<i64> {
        let mut state =
            Vec::from_iter(op.operands().map(|value| width(value.ty()).map(|_| self.known(value))));
        for iteration in 0..=most {
            for region in op.regions() {
                let block = region.entry()?;
                let end = block.terminator()?;
                self.passed.extend(
                    block
                        .arguments()
                        .into_iter()
                        .zip(state)
                        .filter_map(|(argument, known)| Some((argument, known?))),
                );
                let scope = self.enter(*op, region);
                block.ops().filter(|inner| *inner != end).for_each(|inner| self.visit(inner));
                let is_test = region == op.before();
                let goes_on = if is_test { self.truth(end.operand(0)) } else { Some(true) };
                state = end
                    .operands()
                    .skip(is_test.into())
                    .map(|value| width(value.ty()).map(|_| self.known(value)))
                    .collect();
                self.leave(scope);
                if !goes_on? {
                    return Some(iteration);
                }
            }
        }
        None
    }

    /// Starts on one of an op's regions.
    pub fn enter(&mut self, op: Op<'c>, region: Region<'c>) -> Scope {
        let scope = Scope(self.undo.len());
        for argument in region.entry().into_iter().flat_map(|block| block.arguments()) {
            let known = self.passed.remove(&argument).unwrap_or(Known::ANY);
            self.define_atom(argument, known);
        }
        match scf::Any::of(op) {
            Some(scf::Any::If(op)) => {
                let holds = region == op.then_region();
                self.dead_arms.extend(region.entry().filter(|_| self.truth(op.condition()) == Some(!holds)));
                if holds || op.attribute(INTERIOR).is_none() {
                    self.assume(op.condition(), holds);
                }
            }
            Some(scf::Any::For(op)) => self.enter_loop(op),
            _ => {}
        }
        scope
    }

    pub fn leave(&mut self, Scope(length): Scope) {
        for step in self.undo.split_off(length).into_iter().rev() {
            match step {
                Undo::Atom(atom, known) => self.atoms[atom.0].1 = known,
                Undo::Sum(terms, known) => drop(self.sums.insert(terms, known)),
                Undo::Truth(value) => drop(self.truths.remove(&value)),
            }
        }
    }

    /// Learns an op's results, after its regions.
    pub fn define(&mut self, op: Op<'c>) {
        match (scf::Any::of(op), op.parent().and_then(scf::Any::of)) {
            (Some(scf::Any::Yield(_)), _) if self.dead_arms.remove(&op.block()) => {}
            (Some(scf::Any::Yield(_)), Some(scf::Any::If(parent))) => {
                self.pass(op.operands().zip(parent.results()))
            }
            (Some(scf::Any::Condition(op)), Some(scf::Any::While(parent))) => {
                self.assume(op.condition(), true);
                self.pass(
                    op.args()
                        .into_iter()
                        .zip(parent.after().entry().into_iter().flat_map(|block| block.arguments())),
                );
            }
            (Some(_), _) => {
                for result in op.results() {
                    let known = self.passed.remove(&result).unwrap_or(Known::ANY);
                    self.define_atom(result, known);
                }
            }
            _ => op.results().for_each(|result| self.define_result(op, result)),
        }
    }

    fn pass(&mut self, pairs: impl Iterator<Item = (Value<'c>, Value<'c>)>) {
        for (from, to) in pairs.filter(|(from, _)| width(from.ty()).is_some()) {
            let known = self.known(from);
            self.passed.entry(to).and_modify(|other| *other = other.or(known)).or_insert(known);
        }
    }

    fn enter_loop(&mut self, op: scf::ForOp<'c>) {
        let counter = counter(op);
        if self.is_counted(op) {
            let [lower, upper, step] =
                [op.lower_bound(), op.upper_bound(), op.step()].map(|value| self.known(value));
            let range = Known::between(lower.min, upper.max.saturating_sub(1).max(lower.min));
            self.define_atom(counter, range.with_multiple(lower.multiple.min(step.multiple)));
            self.assume_at_most(op.lower_bound(), counter, 0);
            self.assume_at_most(counter, op.upper_bound(), -1);
        }
    }

    fn define_atom(&mut self, value: Value<'c>, known: Known) {
        let Some(bits) = width(value.ty()) else { return };
        let any = Known::of_width(bits);
        let known = if known.is_within(any) {
            known
        } else {
            any.with_multiple(known.multiple.min(1 << (bits - 1).min(30)))
        };
        let form = known.exact().map_or(LinearExpr::term(Atom(self.atoms.len()), 1), LinearExpr::number);
        self.atoms.push((value, known));
        self.values.insert(value, (form, known));
    }
}

/// Questions.
impl<'c> Integers<'_, 'c> {
    pub fn form(&self, value: Value<'c>) -> &LinearExpr {
        &self.values[&value].0
    }

    pub fn known(&self, value: Value<'c>) -> Known {
        let (form, at_definition) = &self.values[&value];
        at_definition.and(self.known_of(form))
    }

    pub fn known_of(&self, form: &LinearExpr) -> Known {
        let multiple = |&(atom, coefficient): &(Atom, i64)| {
            Known::exactly(coefficient.wrapping_mul(self.atoms[atom.0].1.multiple)).multiple
        };
        let multiple = form.terms.iter().map(multiple).fold(Known::exactly(form.constant).multiple, i64::min);
        let known = self.interval(form).unwrap_or(Known::ANY).with_multiple(multiple);
        if form.terms.len() < 2 {
            return known;
        }
        let sign = form.terms[0].1.signum();
        let bounded = self.sums.get(&(form * sign).terms).and_then(|sum| {
            let (min, max) = sum.times(Known::exactly(sign))?.ends();
            Known::spanning(min + i128::from(form.constant), max + i128::from(form.constant))
        });
        known.and(bounded.unwrap_or(Known::ANY))
    }

    /// The range of the sum from those of its atoms, unless it may wrap.
    pub fn interval(&self, form: &LinearExpr) -> Option<Known> {
        form.terms.iter().try_fold(Known::exactly(form.constant), |sum, &(atom, coefficient)| {
            let ((a, b), (c, d)) =
                (sum.ends(), self.atoms[atom.0].1.times(Known::exactly(coefficient))?.ends());
            Known::spanning(a + c, b + d)
        })
    }

    /// What is known of `a - b`, unless it may wrap.
    pub fn difference(&self, a: Value<'c>, b: Value<'c>) -> Option<Known> {
        let form = self.form(a) - self.form(b);
        let ((least, most), (other_least, other_most)) = (self.known(a).ends(), self.known(b).ends());
        Some(Known::spanning(least - other_most, most - other_least)?.and(self.known_of(&form)))
    }

    /// Whether a loop's counter only rises, as a signed number, and never wraps.
    pub fn is_counted(&self, op: scf::ForOp<'c>) -> bool {
        let Some(bits) = width(op.step().ty()) else { return false };
        let [lower, upper, step] =
            [op.lower_bound(), op.upper_bound(), op.step()].map(|value| self.known(value));
        let end = (upper.max.max(1) - 1).checked_add(step.max);
        step.min > 0
            && end.is_some_and(|end| end <= Known::of_width(bits).max)
            && (!op.unsigned_cmp() || lower.is_natural() && upper.is_natural())
    }

    /// How often a loop's body runs.
    pub fn trips(&self, op: scf::ForOp<'c>) -> Option<Known> {
        let span = self.is_counted(op).then(|| self.difference(op.upper_bound(), op.lower_bound()))??;
        let step = self.known(op.step());
        let count = |span: i64, step: i64| (span.max(0) as u64).div_ceil(step as u64) as i64;
        let multiple = if step.exact() == Some(1) { span.multiple } else { 1 };
        Some(Known::between(count(span.min, step.max), count(span.max, step.min)).with_multiple(multiple))
    }

    pub fn value(&self, atom: Atom) -> Value<'c> {
        self.atoms[atom.0].0
    }
}

/// A loop's induction variable.
pub fn counter(op: scf::ForOp) -> Value {
    op.region().entry().expect("a loop has a body").arguments()[0]
}
