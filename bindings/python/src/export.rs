//! kopt's arrays as other libraries read them.
//!
//! The consumer's stream waits for the work on the array, on whichever streams that is. The host waits only for a
//! consumer that has no stream.
#![allow(unsafe_code)]

use dlpark::ffi::{DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{CudaStreamRequest, ExportAbi, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use kopt::MemoryKind;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::classes::{Array, is_gpu};
use crate::data::Raise;
use crate::ordering;

pub(crate) fn array_interface<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyDict>> {
    py.detach(|| array.inner.prepare_for_host()).raise(py)?;
    interface(py, array, array.inner.export())
}

/// It names the default stream, which outlives every array, after making that wait for the others.
pub(crate) fn cuda_array_interface<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyDict>> {
    const DEFAULT_STREAM: usize = 1;
    let stream = ordering::implied(py, array.inner.device(), std::iter::empty())?;
    py.detach(|| stream.wait_for(&array.inner)).raise(py)?;
    let interface = interface(py, array, address(array))?;
    // For a capture the host has waited, and a consumer that waited too would ruin it.
    interface.set_item("stream", (stream.handle() == 0).then_some(DEFAULT_STREAM)).map(|()| interface)
}

fn interface<'py>(py: Python<'py>, array: &Array, address: u64) -> PyResult<Bound<'py, PyDict>> {
    let (interface, inner) = (PyDict::new(py), &array.inner);
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, inner.shape())?)?;
    interface.set_item("strides", (!inner.is_contiguous()).then(|| array.strides(py)).transpose()?)?;
    interface.set_item("typestr", array.dtype.type_string())?;
    interface.set_item("data", (address, inner.is_read_only()))?;
    Ok(interface)
}

/// CUDA's interface and DLPack both give an empty array the address 0.
fn address(array: &Array) -> u64 {
    if array.inner.shape().contains(&0) { 0 } else { array.inner.export() }
}

pub(crate) fn dlpack_device(array: &Array) -> DLDevice {
    let Some(ordinal) = array.inner.device().properties().ordinal else { return DLDevice::CPU };
    match array.memory {
        MemoryKind::Pinned => DLDevice { device_type: DLDeviceType::CUDAHOST, device_id: 0 },
        MemoryKind::Managed => DLDevice { device_type: DLDeviceType::CUDAMANAGED, device_id: 0 },
        _ => DLDevice { device_type: DLDeviceType::CUDA, device_id: ordinal as i32 },
    }
}

pub(crate) fn dlpack(py: Python, array: &Array, request: &ExportRequest) -> PyResult<Py<PyAny>> {
    let own = dlpack_device(array);
    let wanted = request.device().unwrap_or(own);
    let is_reached = wanted == own || is_reached_as(array, wanted);
    if !is_reached && request.copy() == Some(false) {
        return Err(PyBufferError::new_err("the array can reach that device only as a copy"));
    }
    let is_copied = !is_reached || request.copy() == Some(true);
    let array = &if is_copied { copy_for(py, array, wanted)? } else { array.clone() };
    if array.inner.is_read_only() && request.abi() == ExportAbi::Legacy {
        return Err(PyBufferError::new_err(
            "DLPack before 1.0 cannot say that an array is read-only; ask for a copy",
        ));
    }
    order(py, array, wanted, request)?;

    let mut flags = DlpackFlags::empty();
    flags.set(DlpackFlags::READ_ONLY, array.inner.is_read_only());
    flags.set(DlpackFlags::IS_COPIED, is_copied);
    Ok(match request.abi() {
        ExportAbi::Versioned => {
            tensor::<DLManagedTensorVersioned>(array, wanted, flags)?.into_pyobject(py)?.unbind()
        }
        ExportAbi::Legacy => {
            tensor::<DLManagedTensor>(array, wanted, DlpackFlags::empty())?.into_pyobject(py)?.unbind()
        }
    })
}

/// Pinned and managed memory is the host's and the GPU's at once.
fn is_reached_as(array: &Array, wanted: DLDevice) -> bool {
    let ordinal = array.inner.device().properties().ordinal;
    let is_own_gpu = wanted.device_type == DLDeviceType::CUDA && ordinal == Some(wanted.device_id as usize);
    array.memory != MemoryKind::Device && (wanted == DLDevice::CPU || is_own_gpu)
}

fn copy_for(py: Python, array: &Array, wanted: DLDevice) -> PyResult<Array> {
    let (from, cpu) = (&*array.inner, kopt::Device::cpu());
    let (device, memory) = match wanted.device_type {
        _ if wanted == dlpack_device(array) => (from.device().clone(), array.memory),
        DLDeviceType::CPU => (cpu, MemoryKind::Device),
        DLDeviceType::CUDA => {
            let gpu = py.detach(|| kopt::Device::gpu(wanted.device_id as usize));
            (gpu.map_err(|error| PyBufferError::new_err(error.to_string()))?, MemoryKind::Device)
        }
        DLDeviceType(other) => {
            return Err(PyBufferError::new_err(format!(
                "cannot copy the array to a device of DLPack's type {other}"
            )));
        }
    };
    let copy = || {
        let to = kopt::Array::zeros_in(&device, memory, from.element(), from.shape())?;
        if !is_gpu(&device) {
            return from.read_into(&to).map(|()| to);
        }
        let stream = device.default_stream();
        if *from.device() == device {
            stream.wait_for(from)?;
        }
        stream.copy(from, &to).map(|()| to)
    };
    Ok(Array::of(py.detach(copy).raise(py)?, array.dtype, memory))
}

/// Makes the consumer wait for the array.
fn order(py: Python, array: &Array, wanted: DLDevice, request: &ExportRequest) -> PyResult<()> {
    use {CudaStreamRequest as Request, DLDeviceType as Type};
    let (inner, device) = (&*array.inner, array.inner.device());
    let asked = if is_gpu(device) { request.cuda_stream()? } else { Request::Omitted };
    let consumer = match (wanted.device_type, asked) {
        (Type::CUDA | Type::CUDAMANAGED, Request::NoSync) => return Ok(()),
        (Type::CUDA | Type::CUDAMANAGED, Request::PerThreadDefault) => 2,
        (Type::CUDA | Type::CUDAMANAGED, Request::Pointer(handle)) => handle,
        (Type::CUDA, _) | (Type::CUDAMANAGED, Request::LegacyDefault) => 0,
        _ => return py.detach(|| inner.prepare_for_host()).raise(py),
    };
    // SAFETY: the consumer holds its stream during its call.
    let consumer = unsafe { kopt::Stream::from_raw(device, consumer, ()) };
    py.detach(|| {
        // A kernel may have reached the array by its address, or through another library's view.
        if consumer.handle() != 0 && !consumer.is_capturing() {
            ordering::order(&device.default_stream(), &consumer)?;
        }
        consumer.wait_for(inner)
    })
    .raise(py)
}

fn tensor<M: ManagedTensorBase>(array: &Array, device: DLDevice, flags: DlpackFlags) -> PyResult<Managed<M>> {
    let inner = &*array.inner;
    let tensor = Dynamic::new(inner.shape(), inner.strides()).initialize_as::<M>(Box::new(inner.clone()));
    let mut tensor = tensor.map_err(|why| PyBufferError::new_err(why.to_string()))?;
    tensor.set_data(address(array) as _).set_dtype(array.dtype.dlpack()).set_device(device);
    // SAFETY: every field describes the array, which the tensor holds. Nothing else has one that is called a copy.
    unsafe {
        tensor.set_flags_unchecked(flags);
        Ok(tensor.finish())
    }
}
