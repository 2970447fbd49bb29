//! Finds the rows of a flat shared array, so that they can be padded.
//!
//! ```text
//! s[32 * y + x], s[32 * x + y]    →    s[y, x], s[x, y]        // where x and y are below 32
//! ```
//!
//! No address changes. The length of a row is a coefficient of some index, and suits if in every index the terms that it
//! does not divide stay within one row.

use std::collections::BTreeSet;

use kopt_dialects::ir::{Builder, MemRef};

use super::edit::sum;
use super::shared::SharedArray;
use crate::analysis::integers::{Form, Integers};

/// Gives the array two dimensions, if some length of row suits all its accesses.
pub fn recover<'c>(integers: &Integers<'_, 'c>, array: &SharedArray<'c>) -> Option<()> {
    let [length] = array.ty().static_shape()?[..] else { return None };
    let forms = Vec::from_iter(array.accesses.iter().map(|access| integers.form(access.indices[0])));
    let coefficients = forms.iter().flat_map(|form| &form.terms).filter_map(|term| term.1.checked_abs());
    let widths = BTreeSet::from_iter(coefficients.filter(|&width| width > 1 && length % width == 0));
    let (width, places) = widths.into_iter().rev().find_map(|width| {
        let places = forms.iter().map(|form| split(integers, form, width));
        Some((width, places.collect::<Option<Vec<_>>>()?))
    })?;

    array.set_type(&MemRef { shape: vec![Some(length / width), Some(width)], ..array.ty() });
    for (access, place) in array.accesses.iter().zip(places) {
        let b = Builder::before(access.op);
        let indices = place.map(|form| {
            let terms = form.terms.iter().map(|&(atom, factor)| (integers.value(atom), factor));
            sum(b, terms, form.constant)
        });
        access.redirect(access.array, &indices);
    }
    Some(())
}

/// The row and the column.
fn split(integers: &Integers, index: &Form, width: i64) -> Option<[Form; 2]> {
    let (rows, columns) = index.terms.iter().partition::<Vec<_>, _>(|(_, factor)| factor % width == 0);
    let within = Form { terms: columns.into_iter().collect(), constant: index.constant };
    let known = integers.known_of(&within);
    let row = known.min.div_euclid(width);
    (row == known.max.div_euclid(width)).then_some(())?;
    let terms = rows.into_iter().map(|(atom, factor)| (atom, factor / width)).collect();
    Some([Form { terms, constant: row }, within.with_constant(index.constant - row * width)])
}
