//! A GPU or the simulator.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::classes::{Device, Stream, is_gpu, name_of};
use crate::data::{Raise, record};
use crate::kernel::Program;
use crate::module::{Module, Options};

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = "auto"))]
    fn new(py: Python, name: &str) -> PyResult<Self> {
        py.detach(|| kopt::Device::open(name)).map(Self).raise(py)
    }

    #[getter]
    fn is_gpu(&self) -> bool {
        is_gpu(&self.0)
    }

    #[getter]
    fn properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let own = self.0.properties();
        let fields = (
            &own.name,
            own.ordinal,
            own.arch.map(|arch| arch.to_string()),
            own.multiprocessors,
            own.max_threads_per_multiprocessor,
            PyTuple::new(py, own.max_grid)?,
            PyTuple::new(py, own.max_block)?,
            own.max_threads,
            own.max_shared_bytes,
        );
        record(py, "Properties", fields)
    }

    #[getter]
    fn default_stream(&self) -> Stream {
        self.0.default_stream().into()
    }

    fn memory(&self, py: Python) -> PyResult<(usize, usize)> {
        py.detach(|| self.0.memory()).raise(py)
    }

    fn empty_pool(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.empty_pool()).raise(py)
    }

    fn set_stack_bytes(&self, py: Python, size: usize) -> PyResult<()> {
        py.detach(|| self.0.set_stack_bytes(size)).raise(py)
    }

    #[pyo3(signature = (module, options = None, *, _lazily = false))]
    fn load(
        &self,
        py: Python,
        module: &Module,
        options: Option<Options>,
        _lazily: bool,
    ) -> PyResult<Program> {
        let options = Options::resolve(options)?;
        let load = if _lazily { kopt::Device::load_lazily } else { kopt::Device::load };
        py.detach(|| load(&self.0, &module.0, &options)).map(Program).raise(py)
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.synchronize()).raise(py)
    }

    fn cancel(&self) {
        self.0.cancel();
    }

    fn __hash__(&self) -> usize {
        self.0.properties().ordinal.map_or(0, |ordinal| ordinal + 1)
    }

    fn __repr__(&self) -> String {
        format!("kopt.Device('{}')", name_of(&self.0))
    }
}
