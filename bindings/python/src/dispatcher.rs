//! A kernel for each combination of argument types, compiled when it is first launched.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::argument::{Argument, Few, blame};
use crate::data::{self, invalid, record};
use crate::dtype::DType;
use crate::kernel::Kernel;
use crate::launch::{Configuration, Goal};
use crate::view;

/// Tuples within tuples go no deeper.
const MAX_DEPTH: usize = 32;

#[pyclass(frozen, weakref, module = "kopt")]
pub(crate) struct Dispatcher {
    compile: Py<PyAny>,
    /// Never locked across a call into Python.
    kernels: Mutex<FxHashMap<Box<[Token]>, Py<Kernel>>>,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(compile: Py<PyAny>) -> Self {
        Self { compile, kernels: Mutex::default() }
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
        self.find(args.py(), &Call::new(args, 0)?.key)
    }

    #[staticmethod]
    #[pyo3(signature = (*args))]
    fn types_of<'py>(args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        types(args.py(), &mut Call::new(args, 0)?.key.iter())
    }

    fn clear(&self) {
        let forgotten = std::mem::take(&mut *self.kernels());
        drop(forgotten);
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.compile)
    }
}

impl Dispatcher {
    /// Threads that miss at once each compile, and all go on with the first result.
    fn find(&self, py: Python, key: &[Token]) -> PyResult<Py<Kernel>> {
        if let Some(kernel) = self.kernels().get(key) {
            return Ok(kernel.clone_ref(py));
        }
        let kernel = self.compile.bind(py).call1((types(py, &mut key.iter())?,))?.cast_into::<Kernel>()?;
        Ok(self.kernels().entry(key.into()).or_insert_with(|| kernel.clone().unbind()).clone_ref(py))
    }

    fn kernels(&self) -> MutexGuard<'_, FxHashMap<Box<[Token]>, Py<Kernel>>> {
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

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.dispatcher)
    }
}

impl Launcher {
    fn run<'py>(&self, args: &Bound<'py, PyTuple>, goal: Goal) -> PyResult<Bound<'py, PyAny>> {
        let mut call = Call::new(args, self.configuration.stream_handle())?;
        let kernel = self.dispatcher.get().find(args.py(), &call.key)?;
        self.configuration.run(args.py(), &kernel.get().0, &mut call.leaves, goal)
    }
}

/// One part of the arguments' types, which are listed in prefix order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Token {
    Tuple { length: usize, class: Option<usize> },
    None,
    Number(DType),
    Array { dtype: DType, rank: usize, layout: char, is_read_only: bool },
}

/// The arguments' types, and the numbers and arrays among them.
#[derive(Default)]
struct Call<'py> {
    key: SmallVec<[Token; 16]>,
    leaves: Few<(usize, Argument<'py>)>,
}

impl<'py> Call<'py> {
    fn new(args: &Bound<'py, PyTuple>, stream: usize) -> PyResult<Self> {
        let mut call = Self::default();
        call.key.push(Token::Tuple { length: args.len(), class: None });
        for (position, object) in args.iter().enumerate() {
            call.add(position, object, stream, 0).map_err(|error| blame(args.py(), position, error))?;
        }
        Ok(call)
    }

    fn add(
        &mut self,
        position: usize,
        object: Bound<'py, PyAny>,
        stream: usize,
        depth: usize,
    ) -> PyResult<()> {
        if object.is_none() {
            self.key.push(Token::None);
            return Ok(());
        }
        if let Ok(tuple) = object.cast::<PyTuple>() {
            if depth == MAX_DEPTH {
                return Err(invalid(format!("tuples nest at most {MAX_DEPTH} deep")));
            }
            self.key.push(Token::Tuple { length: tuple.len(), class: named_class(tuple)? });
            return tuple.iter().try_for_each(|item| self.add(position, item, stream, depth + 1));
        }
        let array = |dtype, shape: &[usize], strides: &[isize], is_read_only| Token::Array {
            dtype,
            rank: shape.len(),
            layout: view::layout(shape, strides),
            is_read_only,
        };
        let argument = Argument::new(object, stream, true)?;
        self.key.push(match &argument {
            Argument::Number(_, dtype) => Token::Number(*dtype),
            Argument::Own(own) => {
                let (dtype, inner) = (own.get().dtype, &own.get().inner);
                array(dtype, inner.shape(), inner.strides(), inner.is_read_only())
            }
            Argument::Foreign(it) => array(it.dtype, &it.shape, &it.strides, it.is_read_only),
            other => {
                let rule = "a kernel takes numbers of up to 64 bits, arrays, None and tuples of these";
                return Err(invalid(format!("{rule}, not {}", other.describe())));
            }
        });
        self.leaves.push((position, argument));
        Ok(())
    }
}

/// The classes of the named tuples that were passed, by address. Holding one keeps its address its own.
fn named_classes(py: Python<'_>) -> &Bound<'_, PyDict> {
    static CLASSES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    CLASSES.get_or_init(py, || PyDict::new(py).unbind()).bind(py)
}

/// The address of a named tuple's class.
fn named_class(tuple: &Bound<PyTuple>) -> PyResult<Option<usize>> {
    if tuple.is_exact_instance_of::<PyTuple>() || !tuple.hasattr(intern!(tuple.py(), "_make"))? {
        return Ok(None);
    }
    let address = tuple.get_type_ptr().addr();
    named_classes(tuple.py()).set_item(address, tuple.get_type()).map(|()| Some(address))
}

/// The type that starts at the next token.
fn types<'py>(py: Python<'py>, key: &mut std::slice::Iter<Token>) -> PyResult<Bound<'py, PyAny>> {
    match key.next().copied().unwrap_or(Token::None) {
        Token::Tuple { length, class } => {
            let items = data::tuple(py, 0..length, |_| types(py, key))?.into_any();
            let Some(class) = class else { return Ok(items) };
            named_classes(py).as_any().get_item(class)?.call_method1("_make", (items,))
        }
        Token::None => Ok(py.None().into_bound(py)),
        Token::Number(dtype) => record(py, "NumberType", (dtype.name(),)),
        Token::Array { dtype, rank, layout, is_read_only } => {
            record(py, "ArrayType", (dtype.name(), rank, layout, is_read_only))
        }
    }
}
