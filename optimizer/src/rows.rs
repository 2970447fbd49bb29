//! Finds the rows of a flat shared array, so that they can be padded.
//!
//! ```text
//! s[32 * y + x], s[32 * x + y]    →    s[y, x], s[x, y]        // where x and y are below 32
//! ```
//!
//! No address changes. The length of a row is a coefficient of some index, and suits if in every index the terms that it
//! does not divide stay within one row.

use std::collections::BTreeSet;

use kopt_analysis::accesses::Access;
use kopt_analysis::integers::{Integers, LinearExpr};
use kopt_analysis::strides::StrideAnalysis;
use kopt_dialects::ir::{Builder, MemRef};
use kopt_dialects::pass::Pass;
use kopt_program::Program;

use super::shared::SharedArray;
use super::{Kernel, pad, pass};
use crate::linear_sum::LinearSum;

pub static PASS: Pass = pass!(
    "kernel-find-rows",
    "Reshape a flat shared array that has bank conflicts into rows, so that it can be padded",
    find
);

fn find<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let arrays = SharedArray::all(program, kernel).into_iter().flatten();
    let flat = Vec::from_iter(arrays.filter(|array| array.ty().rank() == 1));
    if flat.is_empty() {
        return;
    }
    let integers = kernel.integers();
    let steps = StrideAnalysis::in_block(&integers, kernel.op, kernel.facts.block);
    for array in flat {
        let conflicts = |access: &Access<'c>| {
            let fewest = (access.element_bytes() as f64 / 4.0).max(1.0);
            pad::cycles(&steps, kernel.facts.block, access, &array.ty()) > fewest
        };
        if array.accesses.iter().any(conflicts) {
            recover(&integers, &array);
        }
    }
}

/// Gives the array two dimensions, if some length of row suits all its accesses.
fn recover<'c>(integers: &Integers<'_, 'c>, array: &SharedArray<'c>) -> Option<()> {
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
        let indices = place.map(|form| LinearSum::of(integers, &form).build(b));
        access.redirect(access.array, &indices);
    }
    Some(())
}

/// The row and the column.
fn split(integers: &Integers, index: &LinearExpr, width: i64) -> Option<[LinearExpr; 2]> {
    let (rows, within) = index.div_rem(width);
    let known = integers.known_of(&within);
    let row = known.min.div_euclid(width);
    (row == known.max.div_euclid(width)).then_some(())?;
    Some([rows.with_constant(row), within.with_constant(index.constant - row * width)])
}
