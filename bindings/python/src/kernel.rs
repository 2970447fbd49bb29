//! Loaded modules and their kernels.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument;
use crate::classes::{Array, Device, name_of};
use crate::data::{self, Raise};
use crate::host::HostFunction;
use crate::launch::{Configuration, Goal};

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Program(pub kopt::Program);

#[pymethods]
impl Program {
    fn kernel(&self, py: Python, name: &str) -> PyResult<Kernel> {
        self.0.kernel(name).map(Kernel).raise(py)
    }

    fn function(&self, py: Python, name: &str) -> PyResult<HostFunction> {
        py.detach(|| self.0.function(name)).map(HostFunction::new).raise(py)
    }

    fn variable(&self, py: Python, name: &str) -> PyResult<Array> {
        Array::signed(py, &self.0.variable(name).raise(py)?)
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
    #[pyo3(signature = (grid, block, /, *args, stream = None, shared_bytes = 0, cluster = None))]
    fn launch(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<PyTuple>,
        stream: Option<&Bound<PyAny>>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        self.run(&Configuration::new(grid, block, stream, shared_bytes, cluster)?, args, Goal::Launch)
            .map(drop)
    }

    #[pyo3(signature = (grid, block, /, *args, shared_bytes = 0, cluster = None))]
    fn prepare<'py>(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<'py, PyTuple>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run(&Configuration::new(grid, block, None, shared_bytes, cluster)?, args, Goal::Prepare)
    }

    #[pyo3(signature = (grid, block, /, *args, shared_bytes = 0, cluster = None))]
    fn tune<'py>(
        &self,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        args: &Bound<'py, PyTuple>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run(&Configuration::new(grid, block, None, shared_bytes, cluster)?, args, Goal::Tune)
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
        // It may wait for a compilation, whose passes may be Python's.
        data::resources(py, py.detach(|| self.0.resources()))
    }

    #[pyo3(signature = (threads, shared_bytes = 0))]
    fn resident_blocks(&self, py: Python, threads: usize, shared_bytes: usize) -> PyResult<usize> {
        py.detach(|| self.0.resident_blocks(threads, shared_bytes)).raise(py)
    }

    fn __repr__(&self) -> String {
        format!("<kopt.Kernel {} on {}>", self.0.signature().name, name_of(self.0.device()))
    }
}

impl Kernel {
    pub fn run<'py>(
        &self,
        configuration: &Configuration,
        args: &Bound<'py, PyTuple>,
        goal: Goal,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut arguments = argument::all(args, self.0.signature(), configuration.stream_handle())?;
        configuration.run(args.py(), &self.0, &mut arguments, goal)
    }
}
