//! Host functions.

use std::sync::{Mutex, PoisonError};

use kopt::{Diagnostic, OwnedArgument};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use crate::classes::{Array, Device, name_of};
use crate::{argument, data, launch, scalar};

#[pyclass(frozen, module = "kopt")]
pub(crate) struct HostFunction {
    inner: kopt::HostFunction,
    /// Those of the last call.
    diagnostics: Mutex<Vec<Diagnostic>>,
}

#[pymethods]
impl HostFunction {
    #[pyo3(signature = (*args))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let py = args.py();
        let returned = launch::call(py, &self.inner, &mut argument::all(args, self.inner.signature(), 0)?)?;
        *self.diagnostics.lock().unwrap_or_else(PoisonError::into_inner) = returned.diagnostics;
        let convert = |result: &OwnedArgument| match result {
            OwnedArgument::Scalar(value) => scalar::to_python(py, value),
            OwnedArgument::Array(array) => Array::signed(py, array)?.into_bound_py_any(py),
            OwnedArgument::Bytes(bytes) => PyBytes::new(py, bytes).into_bound_py_any(py),
        };
        match &returned.results[..] {
            [] => Ok(py.None().into_bound(py)),
            [only] => convert(only),
            several => data::tuple(py, several, convert).map(Bound::into_any),
        }
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.inner.device().clone())
    }

    #[getter]
    fn signature<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        data::signature(py, self.inner.signature())
    }

    #[getter]
    fn diagnostics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let diagnostics = self.diagnostics.lock().unwrap_or_else(PoisonError::into_inner).clone();
        data::diagnostics(py, &diagnostics)
    }

    fn __repr__(&self) -> String {
        format!("<kopt.HostFunction {} on {}>", self.inner.signature().name, name_of(self.inner.device()))
    }
}

impl HostFunction {
    pub fn new(inner: kopt::HostFunction) -> Self {
        Self { inner, diagnostics: Mutex::default() }
    }
}
