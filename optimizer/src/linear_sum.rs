//! Turns a linear expression of the integer analysis back into ops.

use kopt_analysis::integers::{Integers, LinearExpr};
use kopt_dialects::ir::{Builder, Value};
use kopt_program::edit::sum;

/// `Σ factor · value + constant`. It names values in place of atoms, so it outlasts the analysis.
pub struct LinearSum<'c> {
    pub terms: Vec<(Value<'c>, i64)>,
    pub constant: i64,
}

impl<'c> LinearSum<'c> {
    pub fn of(integers: &Integers<'_, 'c>, form: &LinearExpr) -> Self {
        let terms = form.terms.iter().map(|&(atom, factor)| (integers.value(atom), factor)).collect();
        Self { terms, constant: form.constant }
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'c>> {
        self.terms.iter().map(|(value, _)| *value)
    }

    /// The same sum of other values.
    pub fn map(&self, mut replace: impl FnMut(Value<'c>) -> Value<'c>) -> Self {
        let terms = self.terms.iter().map(|&(value, factor)| (replace(value), factor)).collect();
        Self { terms, constant: self.constant }
    }

    /// Computes it as an `index`.
    pub fn build(&self, b: Builder<'c>) -> Value<'c> {
        sum(b, self.terms.iter().copied(), self.constant)
    }
}
