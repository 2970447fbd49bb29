//! kopt's arrays as other libraries read them.
//!
//! All name the default stream, whose work waits for that of every stream that kopt makes.
#![allow(unsafe_code)]

use dlpark::ffi::{DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{CudaStreamRequest, DlpackExporter, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use kopt::MemoryKind;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::array::Array;
use crate::data::Raise;
use crate::device::is_gpu;
use crate::stream;

/// What `__array_interface__` and `__cuda_array_interface__` have in common.
pub(crate) fn interface<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyDict>> {
    let (interface, inner) = (PyDict::new(py), &array.inner);
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, inner.shape())?)?;
    interface.set_item("strides", (!inner.is_contiguous()).then(|| array.strides(py)).transpose()?)?;
    interface.set_item("typestr", array.dtype.type_string())?;
    interface.set_item("data", (inner.address(), inner.is_read_only()))?;
    Ok(interface)
}

impl DlpackExporter for Array {
    fn device(&self) -> DLDevice {
        match (self.inner.device().properties().ordinal, self.memory) {
            (None, _) => DLDevice::CPU,
            (_, MemoryKind::Pinned) => DLDevice { device_type: DLDeviceType::CUDAHOST, device_id: 0 },
            (Some(ordinal), _) => DLDevice { device_type: DLDeviceType::CUDA, device_id: ordinal as i32 },
        }
    }

    fn flags(&self) -> DlpackFlags {
        if self.inner.is_read_only() { DlpackFlags::READ_ONLY } else { DlpackFlags::empty() }
    }

    fn prepare_export(&self, py: Python, request: &ExportRequest) -> PyResult<()> {
        let device = self.inner.device();
        if !is_gpu(device) || self.memory == MemoryKind::Pinned {
            return py.detach(|| device.synchronize()).raise(py);
        }
        let consumer = match request.cuda_stream()? {
            CudaStreamRequest::PerThreadDefault => 2,
            CudaStreamRequest::Pointer(handle) => handle,
            _ => return Ok(()),
        };
        // SAFETY: the consumer holds its stream during its call.
        let consumer = unsafe { kopt::Stream::from_raw(device, consumer, ()) };
        stream::order(&device.default_stream(), &consumer).raise(py)
    }

    fn export_legacy(&self, _: Python) -> PyResult<Managed<DLManagedTensor>> {
        tensor(self)
    }

    fn export_versioned(&self, _: Python) -> PyResult<Managed<DLManagedTensorVersioned>> {
        tensor(self)
    }
}

fn tensor<M: ManagedTensorBase>(array: &Array) -> PyResult<Managed<M>> {
    let inner = &array.inner;
    let tensor = Dynamic::new(inner.shape(), inner.strides()).initialize_as::<M>(Box::new(inner.clone()));
    let mut tensor = tensor.map_err(|why| PyBufferError::new_err(why.to_string()))?;
    tensor
        .set_data(inner.address() as _)
        .set_dtype(array.dtype.dlpack())
        .set_device(DlpackExporter::device(array));
    tensor.set_flags(array.flags()).map_err(|why| PyBufferError::new_err(why.to_string()))?;
    // SAFETY: every field describes the array, which the tensor holds.
    Ok(unsafe { tensor.finish() })
}
