//! A kernel for each combination of argument types, compiled when it is first launched.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::FxHashMap;

use crate::argument::Few;
use crate::call::{Call, Encoder, Token};
use crate::classes::Stream;
use crate::data::invalid;
use crate::kernel::Kernel;
use crate::launch::{Configuration, Goal};

#[pyclass(frozen, weakref, module = "kopt")]
pub(crate) struct Dispatcher {
    compile: Py<PyAny>,
    encoder: Option<Encoder>,
    /// Never locked across a call into Python.
    kernels: Mutex<Kernels>,
}

/// Beside each entry are the objects whose addresses are in its key, so that no other takes such an address.
type Kernels = FxHashMap<Box<[Token]>, (Entry, Py<PyTuple>)>;

/// What serves one combination of types.
struct Entry {
    kernel: Py<Kernel>,
    /// Takes a launch's arguments, and gives the kernel's, with a function to call afterwards or `None`.
    adapt: Option<Py<PyAny>>,
}

impl Entry {
    fn new(compiled: Bound<PyAny>) -> PyResult<Self> {
        let (kernel, adapt) = if compiled.is_instance_of::<PyTuple>() {
            compiled.extract()?
        } else {
            (compiled.cast_into::<Kernel>()?.unbind(), None)
        };
        Ok(Self { kernel, adapt })
    }

    fn clone_ref(&self, py: Python) -> Self {
        Self {
            kernel: self.kernel.clone_ref(py),
            adapt: self.adapt.as_ref().map(|adapt| adapt.clone_ref(py)),
        }
    }
}

#[pymethods]
impl Dispatcher {
    #[new]
    #[pyo3(signature = (compile, encode = None))]
    fn new(compile: Py<PyAny>, encode: Option<Bound<PyAny>>) -> Self {
        Self { compile, encoder: encode.map(Encoder::new), kernels: Mutex::default() }
    }

    #[pyo3(signature = (grid, block, stream = None, shared_bytes = 0, cluster = None))]
    fn configure(
        this: Py<Self>,
        grid: &Bound<PyAny>,
        block: &Bound<PyAny>,
        stream: Option<&Bound<PyAny>>,
        shared_bytes: usize,
        cluster: Option<&Bound<PyAny>>,
    ) -> PyResult<Launcher> {
        Ok(Launcher {
            dispatcher: this,
            configuration: Configuration::new(grid, block, stream, shared_bytes, cluster)?,
        })
    }

    fn __getitem__(this: Py<Self>, key: &Bound<PyAny>) -> PyResult<Launcher> {
        let parts = key.cast::<PyTuple>().map(|parts| Few::from_iter(parts.iter())).unwrap_or_default();
        let (grid, block, stream, shared_bytes) = match &parts[..] {
            [grid, block] => (grid, block, None, 0),
            [grid, block, stream] => (grid, block, Some(stream), 0),
            [grid, block, stream, shared_bytes] => (grid, block, Some(stream), shared_bytes.extract()?),
            _ => {
                return Err(invalid(
                    "a launch is written [grid, block], or [grid, block, stream, shared_bytes]",
                ));
            }
        };
        Self::configure(this, grid, block, stream, shared_bytes, None)
    }

    #[pyo3(signature = (*args))]
    fn kernel_for(&self, args: &Bound<PyTuple>) -> PyResult<Py<Kernel>> {
        Ok(self.find(args.py(), &Call::new(args, 0, self.encoder.as_ref())?)?.kernel)
    }

    #[staticmethod]
    #[pyo3(signature = (*args, encode = None))]
    fn types_of<'py>(
        args: &Bound<'py, PyTuple>,
        encode: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Call::new(args, 0, encode.map(Encoder::new).as_ref())?.types(args.py())
    }

    fn clear(&self) {
        let forgotten = std::mem::take(&mut *self.kernels());
        drop(forgotten);
    }

    /// The copy compiles its own kernels.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let encode = self.encoder.as_ref().map(|encoder| &encoder.encode);
        (py.get_type::<Self>(), (&self.compile, encode)).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        if let Some(Encoder { encode, types }) = &self.encoder {
            visit.call(encode)?;
            visit.call(types)?;
        }
        // What is passed over only lives until a later collection.
        if let Ok(kernels) = self.kernels.try_lock() {
            kernels
                .values()
                .try_for_each(|(entry, named)| visit.call(&entry.adapt).and(visit.call(named)))?;
        }
        visit.call(&self.compile)
    }
}

impl Dispatcher {
    /// Threads that miss at once each compile, and all go on with the first result.
    fn find<'py>(&self, py: Python<'py>, call: &Call<'_, 'py>) -> PyResult<Entry> {
        if let Some((entry, _)) = self.kernels().get(&call.key[..]) {
            return Ok(entry.clone_ref(py));
        }
        let entry = Entry::new(self.compile.bind(py).call1((call.types(py)?,))?)?;
        let named = PyTuple::new(py, &call.named)?.unbind();
        let first = || (entry.clone_ref(py), named.clone_ref(py));
        Ok(self.kernels().entry(call.key[..].into()).or_insert_with(first).0.clone_ref(py))
    }

    fn kernels(&self) -> MutexGuard<'_, Kernels> {
        self.kernels.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Launcher {
    dispatcher: Py<Dispatcher>,
    configuration: Configuration,
}

#[pymethods]
impl Launcher {
    #[pyo3(signature = (*args))]
    fn __call__(&self, args: &Bound<PyTuple>) -> PyResult<()> {
        self.run(args, Goal::Launch).map(drop)
    }

    #[pyo3(signature = (*args))]
    fn prepare<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.run(args, Goal::Prepare)
    }

    #[pyo3(signature = (*args))]
    fn tune<'py>(&self, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        self.run(args, Goal::Tune)
    }

    #[getter]
    fn griddim(&self) -> (usize, usize, usize) {
        self.configuration.shape.grid.0.into()
    }

    #[getter]
    fn blockdim(&self) -> (usize, usize, usize) {
        self.configuration.shape.block.0.into()
    }

    #[getter]
    fn stream(&self) -> Option<&Py<Stream>> {
        self.configuration.stream.as_ref()
    }

    #[getter]
    fn sharedmem(&self) -> usize {
        self.configuration.shape.shared_bytes
    }

    /// A stream cannot be pickled, so neither can a launcher that has one.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let cluster = self.configuration.shape.cluster.0;
        let arguments = (self.griddim(), self.blockdim(), self.stream(), self.sharedmem(), cluster);
        (self.dispatcher.bind(py).getattr("configure")?, arguments).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.dispatcher)
    }
}

impl Launcher {
    fn run<'py>(&self, args: &Bound<'py, PyTuple>, goal: Goal) -> PyResult<Bound<'py, PyAny>> {
        let (py, dispatcher, stream) = (args.py(), self.dispatcher.get(), self.configuration.stream_handle());
        let mut call = Call::new(args, stream, dispatcher.encoder.as_ref())?;
        let Entry { kernel, adapt } = dispatcher.find(py, &call)?;
        let Some(adapt) = adapt else {
            return self.configuration.run(py, &kernel.get().0, &mut call.leaves, goal);
        };
        let (args, finish): (Bound<PyTuple>, Option<Bound<PyAny>>) =
            adapt.bind(py).call1((args,))?.extract()?;
        let mut call = Call::new(&args, stream, dispatcher.encoder.as_ref())?;
        let outcome = self.configuration.run(py, &kernel.get().0, &mut call.leaves, goal)?;
        if let (Some(finish), Goal::Launch) = (finish, goal) {
            finish.call0()?;
        }
        Ok(outcome)
    }
}
