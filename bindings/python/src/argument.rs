//! What a Python object is as an argument, before any kernel is known.

use kopt::{Parameter, Signature};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyTuple, PyType};
use smallvec::SmallVec;

use crate::classes::Array;
use crate::data::{a_type, invalid};
use crate::dtype::DType;
use crate::foreign::Foreign;

/// Enough for most kernels, so that a launch does not allocate.
pub(crate) type Few<T> = SmallVec<[T; 8]>;

pub(crate) enum Argument<'py> {
    Number(Bound<'py, PyAny>, DType),
    Own(Bound<'py, Array>),
    Foreign(Box<Foreign>),
    /// Only a vector or a struct parameter takes any of these.
    Other(Bound<'py, PyAny>),
}

impl<'py> Argument<'py> {
    /// `stream` is the handle of the launch's. A mere buffer is an array only if one `may_be_array`.
    pub fn new(object: Bound<'py, PyAny>, stream: usize, may_be_array: bool) -> PyResult<Self> {
        if let Ok(array) = object.cast::<Array>() {
            return Ok(Self::Own(array.clone()));
        }
        if let Some(dtype) = number_type(&object)? {
            return Ok(Self::Number(object, dtype));
        }
        let import = if may_be_array { Foreign::import_any } else { Foreign::import };
        Ok(import(&object, Some(stream))?
            .map_or(Self::Other(object), |foreign| Self::Foreign(foreign.into())))
    }

    /// For a refusal, as in "but is a str".
    pub fn describe(&self) -> String {
        match self {
            Self::Number(object, _) | Self::Other(object) => a_type(object),
            Self::Own(_) | Self::Foreign(_) => "an array".into(),
        }
    }
}

/// Each of a call's objects, with its position.
pub(crate) fn all<'py>(
    objects: &Bound<'py, PyTuple>,
    signature: &Signature,
    stream: usize,
) -> PyResult<Few<(usize, Argument<'py>)>> {
    let mut arguments = Few::new();
    for (position, object) in objects.iter().enumerate() {
        let parameter = signature.parameters.get(position);
        let may_be_array = matches!(parameter, Some(Parameter::Array(_) | Parameter::Pointer { .. }));
        let argument = Argument::new(object, stream, may_be_array);
        arguments.push((position, argument.map_err(|error| blame(objects.py(), position, error))?));
    }
    Ok(arguments)
}

pub(crate) fn number_type(object: &Bound<PyAny>) -> PyResult<Option<DType>> {
    Ok(if object.is_instance_of::<PyBool>() {
        Some(DType::BOOL)
    } else if object.is_instance_of::<PyInt>() {
        match object.extract::<i64>() {
            Ok(_) => Some(DType::INT64),
            Err(_) if object.extract::<u64>().is_ok() => Some(DType::UINT64),
            // A float parameter may still take it.
            Err(_) => None,
        }
    } else if object.is_instance_of::<PyFloat>() {
        Some(DType::FLOAT64)
    } else if object.is_instance_of::<PyComplex>() {
        Some(DType::COMPLEX128)
    } else {
        numpy_scalar_type(object)?
    })
}

/// A NumPy scalar's class says its type, and so each such class is examined once.
fn numpy_scalar_type(object: &Bound<PyAny>) -> PyResult<Option<DType>> {
    static GENERIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static NAMES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let (py, class) = (object.py(), object.get_type());
    let has_numpy =
        GENERIC.get(py).is_some() || MODULES.import(py, "sys", "modules")?.contains(intern!(py, "numpy"))?;
    if !has_numpy || !class.is_subclass(GENERIC.import(py, "numpy", "generic")?)? {
        return Ok(None);
    }
    let names = NAMES.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if let Some(name) = names.get_item(&class)? {
        return Ok(DType::named(name.extract()?));
    }
    let dtype = DType::of(&object.getattr("dtype")?)?;
    names.set_item(class, dtype.name()).map(|()| Some(dtype))
}

/// Says in a refusal which argument it is about.
pub(crate) fn blame(py: Python, position: usize, error: PyErr) -> PyErr {
    let message = || error.value(py).getattr("diagnostics")?.get_item(0)?.getattr("message");
    match message() {
        Ok(message) if error.get_type(py).name().is_ok_and(|name| name == "InvalidError") => {
            invalid(format!("argument {position}: {message}"))
        }
        _ => error,
    }
}
