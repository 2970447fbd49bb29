//! The classes that most others take or give. Their methods are in the modules of their names.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;

use kopt::MemoryKind;
use pyo3::prelude::*;

use crate::dtype::DType;

#[pyclass(frozen, eq, module = "kopt")]
#[derive(PartialEq)]
pub(crate) struct Device(pub kopt::Device);

#[pyclass(frozen, subclass, weakref, module = "kopt")]
pub(crate) struct Stream {
    pub inner: kopt::Stream,
    pub is_capturing: AtomicBool,
}

#[pyclass(frozen, subclass, weakref, module = "kopt")]
#[derive(Clone)]
pub(crate) struct Array {
    /// Its elements are never vectors, which are a last axis here.
    pub inner: ManuallyDrop<kopt::Array>,
    pub dtype: DType,
    pub memory: MemoryKind,
    /// Whether these are the bytes of a subclass's elements, so that a dispatcher asks its frontend about it.
    pub is_encoded: bool,
}

/// Freeing waits for no kernel. But another thread may, inside the driver and with the driver's lock.
impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: this is the field's last use.
        let inner = unsafe { ManuallyDrop::take(&mut self.inner) };
        if is_gpu(inner.device()) && inner.is_last_view() {
            Python::try_attach(|py| py.detach(|| drop(inner)));
        }
    }
}

pub(crate) fn is_gpu(device: &kopt::Device) -> bool {
    device.arch().is_some()
}

/// The name that opens it.
pub(crate) fn name_of(device: &kopt::Device) -> String {
    device.properties().ordinal.map_or("cpu".into(), |ordinal| format!("gpu:{ordinal}"))
}
