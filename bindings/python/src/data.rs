//! Errors and plain data, whose classes are written in Python (`kopt/_data.py`).

use std::cell::RefCell;

use kopt::{Artifact, Diagnostic, ErrorKind, Explanation, Parameter, Resources, Signature, SourceLocation};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

thread_local! {
    /// What a pass last raised, after the message that stands for it in the compilation's error.
    static RAISED: RefCell<Option<(String, PyErr)>> = const { RefCell::new(None) };
}

/// An instance of the class of that name.
pub(crate) fn record<'py>(
    py: Python<'py>,
    class: &str,
    fields: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import("kopt._data")?.getattr(class)?.call1(fields)
}

/// Turns the library's error into the exception of its kind.
pub(crate) trait Raise<T> {
    fn raise(self, py: Python) -> PyResult<T>;
}

impl<T> Raise<T> for kopt::Result<T> {
    fn raise(self, py: Python) -> PyResult<T> {
        self.map_err(|error| {
            let class = match error.kind() {
                ErrorKind::Compile => "CompileError",
                ErrorKind::Unavailable => "UnavailableError",
                ErrorKind::Invalid => "InvalidError",
                ErrorKind::Fault => "FaultError",
                ErrorKind::Device => "DeviceError",
                ErrorKind::Cancelled => "CancelledError",
                _ => "Error",
            };
            raised(error.diagnostics()).unwrap_or_else(|| exception(py, class, error.diagnostics()))
        })
    }
}

impl<T> Raise<T> for kopt::extend::Result<T> {
    fn raise(self, py: Python) -> PyResult<T> {
        self.map_err(kopt::Error::from).raise(py)
    }
}

/// A diagnostic that carries a pass's exception through the compilation, to be raised again after it.
pub(crate) fn stand_in(message: String, error: PyErr) -> Diagnostic {
    RAISED.replace(Some((message.clone(), error)));
    Diagnostic::error(None, message)
}

fn raised(diagnostics: &[Diagnostic]) -> Option<PyErr> {
    let (message, error) = RAISED.take()?;
    diagnostics.iter().any(|diagnostic| diagnostic.message == message).then_some(error)
}

/// A refusal of the binding's own, which looks like the library's.
pub(crate) fn invalid(message: impl Into<String>) -> PyErr {
    Python::attach(|py| exception(py, "InvalidError", &[Diagnostic::error(None, message)]))
}

pub(crate) fn exception(py: Python, class: &str, messages: &[Diagnostic]) -> PyErr {
    let instance = diagnostics(py, messages).and_then(|messages| record(py, class, (messages,)));
    instance.map_or_else(|failure| failure, PyErr::from_value)
}

pub(crate) fn diagnostics<'py>(py: Python<'py>, all: &[Diagnostic]) -> PyResult<Bound<'py, PyTuple>> {
    tuple(py, all, |Diagnostic { severity, location, message, notes, .. }| {
        let location = location.as_ref().map(|at| self::location(py, at));
        let fields = (severity.to_string(), location.transpose()?, message, diagnostics(py, notes)?);
        record(py, "Diagnostic", fields)
    })
}

pub(crate) fn location<'py>(py: Python<'py>, at: &SourceLocation) -> PyResult<Bound<'py, PyAny>> {
    record(py, "Location", (&at.file, at.line, at.column))
}

pub(crate) fn artifact<'py>(py: Python<'py>, artifact: &Artifact) -> PyResult<Bound<'py, PyAny>> {
    record(py, "Artifact", (PyBytes::new(py, artifact.bytes()), diagnostics(py, artifact.diagnostics())?))
}

pub(crate) fn resources<'py>(py: Python<'py>, own: &Resources) -> PyResult<Bound<'py, PyAny>> {
    record(py, "Resources", (own.registers, own.local_bytes, own.static_shared_bytes, own.max_threads))
}

pub(crate) fn explanation<'py>(py: Python<'py>, own: &Explanation) -> PyResult<Bound<'py, PyAny>> {
    record(
        py,
        "Explanation",
        (own.variant, resources(py, &own.resources)?, diagnostics(py, &own.diagnostics)?),
    )
}

pub(crate) fn signature<'py>(py: Python<'py>, kernel: &Signature) -> PyResult<Bound<'py, PyAny>> {
    let Signature { name, symbol, parameters, static_shared_bytes, max_threads, cooperative, .. } = kernel;
    let parameters = tuple(py, parameters, |parameter| match parameter {
        Parameter::Scalar { element, .. } => record(py, "Parameter", ("scalar", element.to_string())),
        Parameter::Array(array) => {
            let shape = PyTuple::new(py, &array.shape)?;
            let strides = array.strides.as_ref().map(|strides| PyTuple::new(py, strides)).transpose()?;
            record(py, "Parameter", ("array", array.element.to_string(), array.written, shape, strides))
        }
        Parameter::Pointer { written, .. } => record(py, "Parameter", ("pointer", py.None(), written)),
        Parameter::Bytes { size, .. } => {
            record(py, "Parameter", ("bytes", py.None(), false, py.None(), py.None(), size))
        }
        _ => Err(invalid("the parameter is of a kind that Python has no form of")),
    })?;
    record(py, "Signature", (name, symbol, parameters, static_shared_bytes, max_threads, cooperative))
}

pub(crate) fn tuple<'py, T>(
    py: Python<'py>,
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, items.into_iter().map(convert).collect::<PyResult<Vec<_>>>()?)
}

/// The value that a word stands for. `what` is the word's role, such as "a stage".
pub(crate) fn choose<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|(own, _)| *own == word).map(|(_, value)| *value).ok_or_else(|| {
        let words = Vec::from_iter(choices.iter().map(|(own, _)| *own)).join(", ");
        invalid(format!("'{word}' is not {what}; write one of {words}"))
    })
}

/// The name of the object's type, after its article.
pub(crate) fn a_type(object: &Bound<PyAny>) -> String {
    let name = object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string());
    format!("{} {name}", if name.starts_with(|c| "aeioAEIO".contains(c)) { "an" } else { "a" })
}
