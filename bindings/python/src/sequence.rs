//! Python's sequences as vectors.

use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;

use crate::data::invalid;

const MAX_ITEMS: usize = 1 << 20;

/// PyO3 first makes room for `len()` items, and a `range` may claim more than memory holds.
pub(crate) fn items<'py, T: FromPyObjectOwned<'py>>(sequence: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    match sequence.len() {
        Ok(length) if length > MAX_ITEMS => {
            Err(invalid(format!("a sequence may have {MAX_ITEMS} items at most, not {length}")))
        }
        _ => sequence.extract(),
    }
}

pub(crate) fn optional_items<'py, T: FromPyObjectOwned<'py>>(
    sequence: &Bound<'py, PyAny>,
) -> PyResult<Option<Vec<T>>> {
    (!sequence.is_none()).then(|| items(sequence)).transpose()
}
