//! Arrays that come through `__array_interface__`, `__cuda_array_interface__` or the buffer protocol.

use std::sync::LazyLock;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::{Axes, Foreign, Owner, Pending, Place};
use crate::data::invalid;
use crate::dtype::{self, DType};

/// JAX refuses this protocol, with an error of any kind, for an array that DLPack can still describe.
pub(super) fn cuda_interface<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyDict>>> {
    match object.getattr_opt(intern!(object.py(), "__cuda_array_interface__")) {
        Err(_) if object.hasattr("__dlpack__")? => Ok(None),
        found => Ok(found?.map(Bound::cast_into).transpose()?),
    }
}

pub(super) fn on_gpu(
    object: &Bound<PyAny>,
    interface: &Bound<PyDict>,
    pending: Pending,
) -> PyResult<Foreign> {
    // Asking takes time, which a machine with one GPU need not spend.
    static HAS_SEVERAL: LazyLock<bool> = LazyLock::new(|| kopt::cuda::gpu_count() > 1);
    let (address, is_read_only) = data(interface)?;
    let place = Place::Gpu(if *HAS_SEVERAL { kopt::cuda::gpu_holding(address) } else { None });
    let owner = Some(Owner::Object(object.clone().unbind()));
    Ok(Foreign { address, is_read_only, place, pending, owner, ..layout(object, interface)? })
}

pub(super) fn on_host(object: &Bound<PyAny>, interface: &Bound<PyDict>) -> PyResult<Foreign> {
    let py = object.py();
    if object.getattr_opt(intern!(py, "mask"))?.is_some_and(|mask| !mask.is_callable()) {
        return Err(masked());
    }
    let (array, source) = (layout(object, interface)?, optional(interface, intern!(py, "data"))?);
    if source.as_ref().is_some_and(|pair| pair.is_instance_of::<PyTuple>()) {
        let (address, is_read_only) = data(interface)?;
        // A NumPy scalar's interface points into a temporary that only the dictionary holds.
        let owner = Some(Owner::Object((object, interface).into_pyobject(py)?.into_any().unbind()));
        return Ok(Foreign { address, is_read_only, owner, ..array });
    }
    let buffer = PyUntypedBuffer::get(source.as_ref().unwrap_or(object))?;
    let offset: usize =
        optional(interface, intern!(py, "offset"))?.map_or(Ok(0), |offset| offset.extract())?;
    if !(buffer.is_c_contiguous() || buffer.is_fortran_contiguous())
        || !array.fits(offset, buffer.len_bytes())
    {
        return Err(invalid("the array's __array_interface__ describes elements outside its buffer"));
    }
    Ok(array.in_buffer(buffer, offset))
}

/// `None` if the object lacks the buffer protocol.
pub(super) fn of_buffer(object: &Bound<PyAny>) -> PyResult<Option<Foreign>> {
    // SAFETY: the object is live.
    if unsafe { pyo3::ffi::PyObject_CheckBuffer(object.as_ptr()) } == 0 {
        return Ok(None);
    }
    // Unlike some exporters, a memoryview always fills in the shape and the strides.
    let buffer = PyUntypedBuffer::get(&pyo3::types::PyMemoryView::from(object)?.into_any())?;
    if buffer.suboffsets().is_some() {
        return Err(invalid("the buffer's rows are behind pointers; copy it to a plain array"));
    }
    let dtype = DType::of_format(&buffer.format().to_string_lossy(), buffer.item_size())?;
    let strides = in_elements(buffer.shape(), buffer.strides(), dtype)?;
    Ok(Some(Foreign::nowhere(dtype, buffer.shape().into(), strides).in_buffer(buffer, 0)))
}

/// The address, and whether the array is read-only.
pub(super) fn data(interface: &Bound<PyDict>) -> PyResult<(u64, bool)> {
    let pair = interface.as_any().get_item(intern!(interface.py(), "data"))?;
    let (address, is_read_only): (u64, Bound<PyAny>) = pair.extract()?;
    Ok((address, is_read_only.is_truthy()?))
}

/// All that the two interfaces say alike.
fn layout(object: &Bound<PyAny>, interface: &Bound<PyDict>) -> PyResult<Foreign> {
    let py = object.py();
    if optional(interface, intern!(py, "mask"))?.is_some() {
        return Err(masked());
    }
    let text = interface.as_any().get_item(intern!(py, "typestr"))?.cast_into::<PyString>()?;
    let dtype = match DType::of_type_string(text.to_str()?) {
        Some(dtype) => dtype,
        None => DType::of(&object.getattr_opt("dtype")?.ok_or_else(|| dtype::unsupported(text))?)?,
    };
    let shape: Axes<usize> = numbers(&interface.as_any().get_item(intern!(py, "shape"))?)?;
    let strides = match optional(interface, intern!(py, "strides"))? {
        Some(bytes) => in_elements(&shape, &numbers(&bytes)?, dtype)?,
        None => row_major(&shape),
    };
    Ok(Foreign::nowhere(dtype, shape, strides))
}

impl Foreign {
    /// A layout in the host's memory that has no address yet.
    fn nowhere(dtype: DType, shape: Axes<usize>, strides: Axes<isize>) -> Self {
        let (place, pending) = (Place::Host, Pending::Nowhere);
        Self { dtype, shape, strides, is_read_only: false, place, pending, address: 0, owner: None }
    }

    fn in_buffer(self, buffer: PyUntypedBuffer, offset: usize) -> Self {
        let (address, is_read_only) =
            ((buffer.buf_ptr() as u64).wrapping_add(offset as u64), buffer.readonly());
        Self { address, is_read_only, owner: Some(Owner::Buffer(buffer)), ..self }
    }

    /// Whether every element is among so many bytes, if the first is at `offset`.
    fn fits(&self, offset: usize, bytes: usize) -> bool {
        let size = self.dtype.size() as i128;
        let (mut lowest, mut highest) = (offset as i128, offset as i128);
        for (&count, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (count as i128 - 1).saturating_mul(stride as i128 * size);
            (lowest, highest) = (lowest.saturating_add(reach.min(0)), highest.saturating_add(reach.max(0)));
        }
        self.shape.contains(&0) || lowest >= 0 && highest <= bytes as i128 - size
    }
}

fn masked() -> PyErr {
    invalid("a masked array cannot be passed; fill it first")
}

fn optional<'py>(
    interface: &Bound<'py, PyDict>,
    key: &Bound<'py, PyString>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    Ok(interface.get_item(key)?.filter(|value| !value.is_none()))
}

fn numbers<T: for<'py> FromPyObjectOwned<'py>>(tuple: &Bound<PyAny>) -> PyResult<Axes<T>> {
    tuple.cast::<PyTuple>()?.iter_borrowed().map(|number| number.extract().map_err(Into::into)).collect()
}

fn in_elements(shape: &[usize], bytes: &[isize], dtype: DType) -> PyResult<Axes<isize>> {
    let size = dtype.size() as isize;
    if shape.iter().zip(bytes).any(|(&count, stride)| count > 1 && stride % size != 0) {
        return Err(invalid(format!(
            "strides of {bytes:?} bytes are not whole elements of {}",
            dtype.name()
        )));
    }
    Ok(bytes.iter().map(|stride| stride / size).collect())
}

fn row_major(shape: &[usize]) -> Axes<isize> {
    let after = |axis: usize| {
        shape[axis + 1..].iter().fold(1, |step: isize, &size| step.saturating_mul(size.max(1) as _))
    };
    (0..shape.len()).map(after).collect()
}
