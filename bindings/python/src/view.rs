//! Views of an array, by NumPy's rules.

use kopt::{Array, ElementType};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PySlice, PyTuple};

use crate::data::{Raise, a_type, invalid};

/// `C` for contiguous rows, or else `F` for contiguous columns, or else `A`.
pub(crate) fn layout(shape: &[usize], strides: &[isize]) -> char {
    fn is_dense<'a>(mut axes: impl Iterator<Item = (&'a usize, &'a isize)>) -> bool {
        let step = |expected: isize, (&size, &stride): (&usize, &isize)| {
            (size == 1 || stride == expected).then(|| expected.saturating_mul(size as isize))
        };
        axes.try_fold(1, step).is_some()
    }
    if is_dense(shape.iter().zip(strides).rev()) || shape.contains(&0) {
        'C'
    } else if is_dense(shape.iter().zip(strides)) {
        'F'
    } else {
        'A'
    }
}

pub(crate) fn sizes(shape: &[isize]) -> PyResult<Vec<usize>> {
    let size =
        |&size| usize::try_from(size).map_err(|_| invalid(format!("shape {shape:?} has a negative size")));
    shape.iter().map(size).collect()
}

/// Indexing by integers, slices, `None` and `...`.
pub(crate) fn index(array: &Array, key: &Bound<PyAny>) -> PyResult<Array> {
    let keys = key.cast::<PyTuple>().map_or_else(|_| vec![key.clone()], |keys| keys.iter().collect());
    let ellipses = keys.iter().filter(|key| key.is_instance_of::<PyEllipsis>()).count();
    let (given, rank) = (keys.iter().filter(|key| !key.is_none()).count() - ellipses, array.shape().len());
    if given > rank || ellipses > 1 {
        return Err(PyIndexError::new_err(format!("too many indices for an array of rank {rank}")));
    }
    let mut axes = array.shape().iter().copied().zip(array.strides().iter().copied());
    let (mut offset, mut kept) = (0isize, Vec::new());
    for key in &keys {
        if key.is_none() {
            kept.push((1, 0));
        } else if key.is_instance_of::<PyEllipsis>() {
            kept.extend(axes.by_ref().take(rank - given));
        } else if let Some((size, stride)) = axes.next() {
            if let Ok(slice) = key.cast::<PySlice>() {
                let slice = slice.indices(size as isize)?;
                offset += if slice.slicelength > 0 { slice.start * stride } else { 0 };
                kept.push((
                    slice.slicelength,
                    if slice.slicelength > 1 { stride * slice.step } else { stride },
                ));
            } else {
                offset += position(key, size)? * stride;
            }
        }
    }
    let (shape, strides): (Vec<_>, Vec<_>) = kept.into_iter().chain(axes).unzip();
    array.view(offset, &shape, &strides).raise(key.py())
}

fn position(key: &Bound<PyAny>, size: usize) -> PyResult<isize> {
    let number = key.extract::<isize>().ok().filter(|_| !key.is_instance_of::<PyBool>());
    let number = number.ok_or_else(|| {
        PyIndexError::new_err(format!("an index is an integer, a slice, None or ..., not {}", a_type(key)))
    })?;
    wrap(number, size)
        .map(|position| position as isize)
        .ok_or_else(|| PyIndexError::new_err(format!("index {number} is out of bounds for size {size}")))
}

/// A negative number counts from the end.
fn wrap(number: isize, size: usize) -> Option<usize> {
    (if number < 0 { size } else { 0 }).checked_add_signed(number).filter(|&position| position < size)
}

/// Without `axes`, it reverses them.
pub(crate) fn transpose(py: Python, array: &Array, axes: Option<Vec<isize>>) -> PyResult<Array> {
    let rank = array.shape().len();
    let given = axes.unwrap_or_else(|| (0..rank as isize).rev().collect());
    let axes = Vec::from_iter(given.iter().filter_map(|&axis| wrap(axis, rank)));
    if given.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
        return Err(invalid(format!("{given:?} is not an order of {rank} axes")));
    }
    let (shape, strides): (Vec<_>, Vec<_>) =
        axes.iter().map(|&axis| (array.shape()[axis], array.strides()[axis])).unzip();
    array.view(0, &shape, &strides).raise(py)
}

/// Repeats the elements along each axis that the array lacks, or has just one of.
pub(crate) fn broadcast(py: Python, array: &Array, shape: &[usize]) -> PyResult<Array> {
    let own = array.shape().iter().zip(array.strides()).rev().chain(std::iter::repeat((&1, &0)));
    let stride = |(wanted, (size, stride)): (&usize, (&usize, &isize))| match size {
        _ if size == wanted => Some(*stride),
        1 => Some(0),
        _ => None,
    };
    let strides = shape.iter().rev().zip(own).map(stride).collect::<Option<Vec<_>>>();
    let Some(mut strides) = strides.filter(|_| array.shape().len() <= shape.len()) else {
        return Err(invalid(format!("cannot broadcast an array of shape {:?} to {shape:?}", array.shape())));
    };
    strides.reverse();
    array.view(0, shape, &strides).raise(py)
}

/// The same bytes as elements of another type. If that has another size, so has the last axis.
pub(crate) fn reinterpret(py: Python, array: &Array, element: ElementType) -> PyResult<Array> {
    let (mut shape, mut strides) = (array.shape().to_vec(), array.strides().to_vec());
    let (old, new) = (array.element().size(), element.size());
    if old != new {
        let is_whole =
            |(&size, stride): (&usize, &isize)| size < 2 || (stride.unsigned_abs() * old).is_multiple_of(new);
        let last = shape.pop().zip(strides.pop());
        let last =
            last.filter(|&(size, stride)| (size < 2 || stride == 1) && (size * old).is_multiple_of(new));
        let Some((size, _)) = last.filter(|_| shape.iter().zip(&strides).all(is_whole)) else {
            let (shape, strides) = (array.shape(), array.strides());
            return Err(invalid(format!(
                "an array of {} with shape {shape:?} and strides {strides:?} has no contiguous rows of whole {element}",
                array.element()
            )));
        };
        strides.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(old as isize) / new as isize);
        shape.push(size * old / new);
        strides.push(1);
    }
    array.view_as(element, 0, &shape, &strides).raise(py)
}

/// The last axis as the lanes of a vector.
pub(crate) fn as_vectors(py: Python, array: &Array, element: ElementType) -> PyResult<Array> {
    let vectors = reinterpret(py, array, element)?;
    let rank = vectors.shape().len() - 1;
    vectors.view(0, &vectors.shape()[..rank], &vectors.strides()[..rank]).raise(py)
}

/// The lanes of a vector as a last axis.
pub(crate) fn as_lanes(py: Python, array: &Array) -> PyResult<Array> {
    if array.element().lanes.is_none() {
        return Ok(array.clone());
    }
    let rows = array.view(0, &[array.shape(), &[1]].concat(), &[array.strides(), &[1]].concat()).raise(py)?;
    reinterpret(py, &rows, array.element().scalar.into())
}
