//! Copies by the rules of Numba's device arrays, and pinning, for `kopt.cuda`.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::classes::{Array, Device, Stream, is_gpu, name_of};
use crate::data::Raise;
use crate::{ordering, view};

#[pyfunction]
pub(crate) fn copy(source: &Bound<PyAny>, target: &Bound<PyAny>, stream: Option<&Stream>) -> PyResult<()> {
    let py = source.py();
    let [is_from_host, is_to_host] = [source, target].map(|end| !end.is_instance_of::<Array>());
    let (source, target) = (Array::wrap(source, None, true)?, Array::wrap(target, None, true)?);
    let (mut from, mut to) =
        (view::broadcast(py, &source.inner, target.inner.shape())?, (*target.inner).clone());
    let is_source_own = is_to_host || is_gpu(from.device()) && !is_gpu(to.device());
    let own = if is_source_own { &source.inner } else { &target.inner };
    let (device, is_within) = (own.device(), !is_from_host && !is_to_host && from.device() == to.device());

    let queue = match stream {
        Some(stream) if stream.inner.device() == device => stream.or_implied(py)?,
        Some(stream) if stream.inner.device() != to.device() || is_to_host => {
            let [array, stream] = [device, stream.inner.device()].map(name_of);
            return Err(PyValueError::new_err(format!(
                "the array is on {array}, but the stream belongs to {stream}"
            )));
        }
        _ => ordering::implied(py, device, std::iter::empty())?,
    };
    let copy = || {
        let host = if is_to_host { &mut to } else { &mut from };
        let pinned = stream.filter(|_| !is_within).and_then(|_| host.as_pinned(device));
        let waits = !is_within && pinned.map(|pinned| *host = pinned).is_none();
        if stream.is_none() && waits && !queue.is_capturing() {
            queue.wait_for(own)?;
        }
        queue.copy(&from, &to)?;
        if waits && !queue.is_capturing() { queue.finish(&[own]) } else { Ok(()) }
    };
    py.detach(copy).raise(py)
}

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Pin(Mutex<Option<Box<dyn Send + Sync>>>);

#[pymethods]
impl Pin {
    #[new]
    fn new(py: Python, device: &Device, array: &Array) -> PyResult<Self> {
        let pin = py.detach(|| array.inner.pin(&device.0)).raise(py)?;
        Ok(Self(Mutex::new(Some(Box::new(pin)))))
    }

    fn close(&self, py: Python) {
        py.detach(|| drop(self.0.lock().unwrap_or_else(PoisonError::into_inner).take()));
    }
}
