//! Loaded modules and their kernels.

use kopt::{MemoryKind, Parameter};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::{Argument, Few, blame};
use crate::array::Array;
use crate::data::{self, Raise};
use crate::device::{self, Device};
use crate::dtype::DType;
use crate::launch::{Configuration, Goal};
use crate::view;

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Program(pub kopt::Program);

#[pymethods]
impl Program {
    fn kernel(&self, py: Python, name: &str) -> PyResult<Kernel> {
        self.0.kernel(name).map(Kernel).raise(py)
    }

    fn variable(&self, py: Python, name: &str) -> PyResult<Array> {
        let inner = view::as_lanes(py, &self.0.variable(name).raise(py)?)?;
        let dtype = DType::of_scalar(inner.element().scalar)?;
        Ok(Array::of(inner, dtype, MemoryKind::Device))
    }

    #[getter]
    fn diagnostics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        data::diagnostics(py, self.0.diagnostics())
    }
}

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Kernel(pub kopt::Kernel);

#[pymethods]
impl Kernel {
    #[pyo3(signature = (grid, block, /, *args, stream = None, shared_bytes = 0))]
    fn launch(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<PyTuple>,
        stream: Option<&Bound<PyAny>>,
        shared_bytes: usize,
    ) -> PyResult<()> {
        self.run(&Configuration::new(grid, block, stream, shared_bytes)?, args, Goal::Launch).map(drop)
    }

    #[pyo3(signature = (grid, block, /, *args, shared_bytes = 0))]
    fn prepare<'py>(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<'py, PyTuple>,
        shared_bytes: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run(&Configuration::new(grid, block, None, shared_bytes)?, args, Goal::Prepare)
    }

    #[pyo3(signature = (grid, block, /, *args, shared_bytes = 0))]
    fn tune<'py>(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<'py, PyTuple>,
        shared_bytes: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run(&Configuration::new(grid, block, None, shared_bytes)?, args, Goal::Tune)
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    #[getter]
    fn signature<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        data::signature(py, self.0.signature())
    }

    #[getter]
    fn resources<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        data::resources(py, self.0.resources())
    }

    #[pyo3(signature = (threads, shared_bytes = 0))]
    fn resident_blocks(&self, py: Python, threads: usize, shared_bytes: usize) -> PyResult<usize> {
        self.0.resident_blocks(threads, shared_bytes).raise(py)
    }

    fn __repr__(&self) -> String {
        format!("<kopt.Kernel {} on {}>", self.0.signature().name, device::name(self.0.device()))
    }
}

impl Kernel {
    pub fn run<'py>(
        &self,
        configuration: &Configuration,
        args: &Bound<'py, PyTuple>,
        goal: Goal,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut arguments) = (args.py(), Few::new());
        for (position, object) in args.iter().enumerate() {
            let parameter = self.0.signature().parameters.get(position);
            let may_be_array = matches!(parameter, Some(Parameter::Array(_) | Parameter::Pointer { .. }));
            let argument = Argument::new(object, configuration.stream_handle(), may_be_array);
            arguments.push((position, argument.map_err(|error| blame(py, position, error))?));
        }
        configuration.run(py, &self.0, &mut arguments, goal)
    }
}
