//! Arrays, and their copies to and from NumPy.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use dlpark::python::ExportRequest;
use kopt::MemoryKind;
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};

use crate::classes::{Array, Device, Stream, is_gpu, name_of};
use crate::data::{Raise, a_type, choose, invalid};
use crate::dtype::DType;
use crate::foreign::{Foreign, Pending, Place};
use crate::sequence::{items, optional_items};
use crate::{export, view};

const MEMORIES: [(&str, MemoryKind); 3] =
    [("device", MemoryKind::Device), ("pinned", MemoryKind::Pinned), ("managed", MemoryKind::Managed)];

/// A sequence of sizes, or one alone.
fn sizes(shape: &Bound<PyAny>) -> PyResult<Vec<isize>> {
    if shape.len().is_ok() { items(shape) } else { Ok(vec![shape.extract()?]) }
}

#[pymethods]
impl Array {
    #[new]
    #[pyo3(signature = (source, device = None, *, sync = true, _is_encoded = false))]
    fn new(source: &Bound<PyAny>, device: Option<&Device>, sync: bool, _is_encoded: bool) -> PyResult<Self> {
        let mut array = Self::wrap(source, device.map(|device| &device.0), sync)?;
        array.is_encoded = _is_encoded;
        match device {
            Some(Device(wanted)) if wanted != array.inner.device() => Err(invalid(format!(
                "the array is on {}, not on {}; Array.from_numpy makes a copy",
                name_of(array.inner.device()),
                name_of(wanted)
            ))),
            _ => Ok(array),
        }
    }

    #[staticmethod]
    #[pyo3(signature = (device, shape, dtype, *, order = "C", memory = "device", stream = None))]
    fn zeros(
        device: &Device,
        #[pyo3(from_py_with = sizes)] shape: Vec<isize>,
        dtype: &Bound<PyAny>,
        order: &str,
        memory: &str,
        stream: Option<&Stream>,
    ) -> PyResult<Self> {
        let own = stream.map(|stream| stream.inner.clone()).filter(|stream| *stream.device() == device.0);
        let stream = own.unwrap_or_else(|| device.0.default_stream());
        let is_fortran = choose("an order", order, &[("C", false), ("F", true)])?;
        Self::allocate(dtype.py(), &stream, view::sizes(&shape)?, DType::of(dtype)?, is_fortran, memory)
    }

    #[staticmethod]
    #[pyo3(signature = (device, values, *, memory = "device"))]
    fn from_numpy(device: &Device, values: &Bound<PyAny>, memory: &str) -> PyResult<Self> {
        let py = values.py();
        let values = py.import("numpy")?.call_method1("asanyarray", (values,))?;
        let (shape, dtype) = (values.getattr("shape")?.extract()?, DType::of(&values.getattr("dtype")?)?);
        let is_fortran = values.getattr("flags")?.getattr("fnc")?.extract()?;
        let array = Self::allocate(py, &device.0.default_stream(), shape, dtype, is_fortran, memory)?;
        array.write(&values).map(|()| array)
    }

    fn to_numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let order = if self.layout() == 'F' { "F" } else { "C" };
        let values =
            py.import("numpy")?.call_method1("empty", (self.shape(py)?, self.dtype.numpy(py)?, order))?;
        let host = Self::wrap(&values, None, true)?;
        py.detach(|| self.inner.read_into(&host.inner)).raise(py).map(|()| values)
    }

    fn write(&self, values: &Bound<PyAny>) -> PyResult<()> {
        let py = values.py();
        let values = py
            .import("kopt._numpy")?
            .call_method1("conform", (values, self.shape(py)?, self.dtype.numpy(py)?))?;
        let host = Self::wrap(&values, None, true)?;
        py.detach(|| self.inner.write_from(&host.inner)).raise(py)
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.inner.device().clone())
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.dtype.numpy(py)
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.inner.shape())
    }

    #[getter]
    pub fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(
            py,
            self.inner.strides().iter().map(|stride| stride.saturating_mul(self.dtype.size() as _)),
        )
    }

    #[getter]
    fn ndim(&self) -> usize {
        self.inner.shape().len()
    }

    #[getter]
    fn size(&self) -> usize {
        self.inner.shape().iter().product()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.size().saturating_mul(self.dtype.size())
    }

    #[getter]
    fn address(&self, py: Python) -> u64 {
        py.detach(|| self.inner.address())
    }

    #[getter]
    fn layout(&self) -> char {
        view::layout(self.inner.shape(), self.inner.strides())
    }

    #[getter]
    fn is_read_only(&self) -> bool {
        self.inner.is_read_only()
    }

    fn read_only(&self) -> Self {
        self.with((*self.inner).clone().read_only())
    }

    fn reshape(&self, py: Python, #[pyo3(from_py_with = sizes)] mut shape: Vec<isize>) -> PyResult<Self> {
        let known = shape
            .iter()
            .filter(|&&size| size != -1)
            .fold(1, |count: isize, &size| count.saturating_mul(size));
        if let Some(open) = shape.iter_mut().find(|size| **size == -1 && known > 0) {
            *open = self.size() as isize / known;
        }
        self.inner.reshape(&view::sizes(&shape)?).map(|inner| self.with(inner)).raise(py)
    }

    #[pyo3(signature = (axes = None))]
    fn transpose(
        &self,
        py: Python,
        #[pyo3(from_py_with = optional_items)] axes: Option<Vec<isize>>,
    ) -> PyResult<Self> {
        view::transpose(py, &self.inner, axes).map(|inner| self.with(inner))
    }

    fn view(&self, dtype: &Bound<PyAny>) -> PyResult<Self> {
        let (py, dtype) = (dtype.py(), DType::of(dtype)?);
        Ok(Self::of(view::reinterpret(py, &self.inner, dtype.scalar().into())?, dtype, self.memory))
    }

    /// The offset counts this array's elements, and the strides those of the view.
    fn _view_at(
        &self,
        dtype: &Bound<PyAny>,
        offset: isize,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> PyResult<Self> {
        let (py, dtype) = (dtype.py(), DType::of(dtype)?);
        let inner = self.inner.view_as(dtype.scalar().into(), offset, &shape, &strides).raise(py)?;
        Ok(Self::of(inner, dtype, self.memory))
    }

    #[getter]
    fn _placement(&self) -> u64 {
        self.inner.placement().0
    }

    #[pyo3(signature = (tile, *, swizzle = 0, fills_nan = false))]
    fn tensor_map(&self, py: Python, tile: Vec<usize>, swizzle: usize, fills_nan: bool) -> PyResult<Self> {
        let mut tiles = kopt::Tiles::new(&tile);
        (tiles.swizzle, tiles.fills_nan) = (swizzle, fills_nan);
        Self::signed(py, &py.detach(|| self.inner.tensor_map(&tiles)).raise(py)?)
    }

    fn __getitem__(&self, key: &Bound<PyAny>) -> PyResult<Self> {
        view::index(&self.inner, key).map(|inner| self.with(inner))
    }

    fn __len__(&self) -> PyResult<usize> {
        self.inner
            .shape()
            .first()
            .copied()
            .ok_or_else(|| PyTypeError::new_err("an array of rank 0 has no length"))
    }

    fn __repr__(&self) -> String {
        let (dtype, device) = (self.dtype.name(), name_of(self.inner.device()));
        format!("<kopt.Array {dtype}{:?} on {device}>", self.inner.shape())
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(invalid("NumPy can read this array only as a copy"));
        }
        let keywords = [("dtype", dtype)].into_py_dict(py)?;
        py.import("numpy")?.call_method("asarray", (self.to_numpy(py)?,), Some(&keywords))
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        if is_gpu(self.inner.device()) && self.memory == MemoryKind::Device || !self.dtype.is_numpys() {
            return Err(PyAttributeError::new_err("NumPy can read this array only as a copy"));
        }
        export::array_interface(py, self)
    }

    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        if !is_gpu(self.inner.device()) {
            return Err(PyAttributeError::new_err("the array is not on a GPU"));
        }
        export::cuda_array_interface(py, self)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &self,
        py: Python,
        stream: Option<Bound<PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export::dlpack(py, self, &ExportRequest::parse(stream.as_ref(), max_version, dl_device, copy)?)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        let device = export::dlpack_device(self);
        (device.device_type.0, device.device_id)
    }
}

impl Array {
    /// An array of the library's, whose integers have no sign, and whose vectors become a last axis.
    pub fn signed(py: Python, array: &kopt::Array) -> PyResult<Self> {
        let inner = view::as_lanes(py, array)?;
        let dtype = DType::of_scalar(inner.element().scalar)?;
        Ok(Self::of(inner, dtype, MemoryKind::Device))
    }

    pub fn of(inner: kopt::Array, dtype: DType, memory: MemoryKind) -> Self {
        Self { inner: ManuallyDrop::new(inner), dtype, memory, is_encoded: false }
    }

    /// Any library's array, without a copy. With `sync`, its uses follow that library's work so far.
    /// `gpu` is a guess at its place.
    pub fn wrap(source: &Bound<PyAny>, gpu: Option<&kopt::Device>, sync: bool) -> PyResult<Self> {
        let py = source.py();
        if let Ok(own) = source.cast::<Self>() {
            return Ok(own.get().clone());
        }
        let foreign = Foreign::import_any(source, sync.then_some(0))?;
        let mut foreign = foreign.ok_or_else(|| invalid(format!("{} is not an array", a_type(source))))?;
        let device = match (foreign.place, gpu) {
            (Place::Host, _) => kopt::Device::cpu(),
            (Place::Gpu(_), Some(gpu)) => gpu.clone(),
            (Place::Gpu(ordinal), None) => py.detach(|| kopt::Device::gpu(ordinal.unwrap_or(0))).raise(py)?,
        };
        let inner = foreign.take_array(py, &device)?;
        if sync && foreign.pending != Pending::Nowhere {
            let (handle, is_home) =
                if let Pending::On(handle) = foreign.pending { (handle, true) } else { (0, false) };
            // SAFETY: the array's library has just named the stream as its own.
            py.detach(|| inner.set_origin(&unsafe { kopt::Stream::from_raw(&device, handle, ()) }, is_home))
                .raise(py)?;
        }
        Ok(Self::of(inner, foreign.dtype, MemoryKind::Device))
    }

    fn allocate(
        py: Python,
        stream: &kopt::Stream,
        mut shape: Vec<usize>,
        dtype: DType,
        is_fortran: bool,
        memory: &str,
    ) -> PyResult<Self> {
        let memory = choose("a kind of memory", memory, &MEMORIES)?;
        if is_fortran {
            shape.reverse();
        }
        let inner = py.detach(|| kopt::Array::zeros_on(stream, memory, dtype.scalar(), &shape)).raise(py)?;
        let array = Self::of(inner, dtype, memory);
        if is_fortran { array.transpose(py, None) } else { Ok(array) }
    }

    fn with(&self, inner: kopt::Array) -> Self {
        Self::of(inner, self.dtype, self.memory)
    }
}
