//! Streams, events and graphs.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;

use crate::classes::{Array, Device, Stream, name_of};
use crate::data::{Raise, a_type, invalid};
use crate::interrupt;
use crate::ordering::implied;

#[pymethods]
impl Stream {
    #[new]
    #[pyo3(signature = (device, foreign = None))]
    fn new(py: Python, device: &Device, foreign: Option<Bound<PyAny>>) -> PyResult<Self> {
        let Some(foreign) = foreign else {
            return py.detach(|| kopt::Stream::new(&device.0)).map(Self::from).raise(py);
        };
        let handle = match foreign.getattr_opt("__cuda_stream__")? {
            Some(protocol) => protocol.call0()?.get_item(1)?.extract()?,
            None => foreign.extract().map_err(|_| {
                invalid(format!("{} is neither a stream's handle nor has __cuda_stream__", a_type(&foreign)))
            })?,
        };
        // SAFETY: the protocol promises a stream for the object's life. For a bare handle, the caller does.
        Ok(unsafe { kopt::Stream::from_raw(&device.0, handle, foreign.unbind()) }.into())
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.inner.device().clone())
    }

    #[getter]
    pub fn handle(&self) -> usize {
        self.inner.handle()
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.inner.synchronize()).raise(py)
    }

    fn is_done(&self, py: Python) -> PyResult<bool> {
        py.detach(|| self.inner.is_done()).raise(py)
    }

    fn wait(&self, py: Python, event: &Event) -> PyResult<()> {
        py.detach(|| self.inner.wait(&event.0)).raise(py)
    }

    fn wait_for(&self, py: Python, array: &Array) -> PyResult<()> {
        py.detach(|| self.inner.wait_for(&array.inner)).raise(py)
    }

    fn copy(&self, py: Python, source: &Bound<PyAny>, target: &Bound<PyAny>) -> PyResult<()> {
        let wrap = |array| Array::wrap(array, Some(self.inner.device()), true);
        let are_own = source.is_instance_of::<Array>() && target.is_instance_of::<Array>();
        if !are_own && self.is_capturing() {
            return Err(invalid(
                "a graph copies only between kopt's arrays; wrap others in kopt.Array first",
            ));
        }
        let (source, target) = (wrap(source)?, wrap(target)?);
        if source.dtype != target.dtype {
            let (from, to) = (source.dtype.name(), target.dtype.name());
            return Err(invalid(format!("cannot copy an array of {from} into one of {to}")));
        }
        let stream = self.or_implied(py)?;
        py.detach(|| {
            stream.copy(&source.inner, &target.inner)?;
            // Another library may use its array as soon as this returns.
            if are_own || stream.is_capturing() { Ok(()) } else { stream.finish(&[]) }
        })
        .raise(py)
    }

    fn capture(&self, work: &Bound<PyAny>) -> PyResult<Graph> {
        let mut outcome = Ok(());
        let graph = self.inner.capture(|| {
            self.is_capturing.store(true, Relaxed);
            outcome = work.call0().map(drop);
            self.is_capturing.store(false, Relaxed);
            Ok(())
        });
        outcome.and_then(|()| graph.map(Graph).raise(work.py()))
    }

    fn __cuda_stream__(&self) -> (u8, usize) {
        (0, self.handle())
    }

    fn __repr__(&self) -> String {
        format!("<kopt.Stream {:#x} on {}>", self.handle(), name_of(self.inner.device()))
    }
}

impl Stream {
    pub fn is_capturing(&self) -> bool {
        self.is_capturing.load(Relaxed)
    }

    pub fn or_implied(&self, py: Python) -> PyResult<kopt::Stream> {
        if self.handle() == 0 {
            implied(py, self.inner.device(), std::iter::empty())
        } else {
            Ok(self.inner.clone())
        }
    }
}

impl From<kopt::Stream> for Stream {
    fn from(inner: kopt::Stream) -> Self {
        Self { inner, is_capturing: false.into() }
    }
}

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Event(kopt::Event, kopt::Device);

#[pymethods]
impl Event {
    #[new]
    fn new(py: Python, device: &Device) -> PyResult<Self> {
        py.detach(|| kopt::Event::new(&device.0)).map(|event| Self(event, device.0.clone())).raise(py)
    }

    #[pyo3(signature = (stream = None))]
    fn record(&self, py: Python, stream: Option<&Stream>) -> PyResult<()> {
        py.detach(|| self.0.record(stream.map_or(&self.1.default_stream(), |stream| &stream.inner))).raise(py)
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.synchronize()).raise(py)
    }

    fn is_done(&self, py: Python) -> PyResult<bool> {
        py.detach(|| self.0.is_done()).raise(py)
    }

    fn seconds_since(&self, py: Python, start: &Self) -> PyResult<f64> {
        py.detach(|| self.0.elapsed_since(&start.0)).map(|time| time.as_secs_f64()).raise(py)
    }
}

#[pyclass(frozen, module = "kopt")]
pub(crate) struct Graph(kopt::Graph);

#[pymethods]
impl Graph {
    fn launch(&self, py: Python, stream: &Stream) -> PyResult<()> {
        interrupt::run(py, stream.inner.device(), || self.0.launch(&stream.inner))
    }
}
