//! Arrays that come through DLPack, of any version.

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDevice, DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Foreign, Owner, Pending, Place};
use crate::data::invalid;
use crate::dtype::DType;
use crate::torch;

/// Through the C interface, if the object's type has one. That names the library's stream.
pub(super) fn exchange(object: &Bound<PyAny>) -> PyResult<Option<Foreign>> {
    // A subclass may have switched it off, or its version may be one that kopt does not know.
    let Ok(Some(api)) = ExchangeApi::from_object(object.as_borrowed()) else { return Ok(None) };
    refuse_lazy_signs(object)?;
    let (tensor, own) = api.import_managed_no_sync(object.as_borrowed())?.into_parts();
    read(ImportedDlpack::Versioned(tensor), Pending::on(own as usize)).map(Some)
}

/// Through `__dlpack__`, whose library makes `stream` wait for its work.
///
/// The first version of DLPack cannot say that an array may be written, and JAX's may not be. So it takes
/// `is_read_only`, from the object's other protocols, to allow that.
pub(super) fn import(
    object: &Bound<PyAny>,
    stream: Option<usize>,
    is_read_only: Option<bool>,
) -> PyResult<Foreign> {
    let py = object.py();
    let device =
        object.getattr_opt(intern!(py, "__dlpack_device__"))?.map(|method| method.call0()?.extract());
    let home = device
        .transpose()?
        .map(|(kind, device_id)| place(DLDevice { device_type: DLDeviceType(kind), device_id }));
    let (home, is_tensor) = (home.transpose()?, torch::is_tensor(object)?);
    // An older PyTorch has no C interface, but its stream can be asked for.
    let own = match home {
        Some(Place::Gpu(Some(ordinal))) if is_tensor => torch::current_stream(py, ordinal)?,
        _ => None,
    };
    if is_tensor {
        refuse_lazy_signs(object)?;
    }

    let keywords = PyDict::new(py);
    if matches!(home, Some(Place::Gpu(_))) {
        const NO_WAIT: isize = -1;
        // DLPack calls the default stream 1.
        let consumer = stream.filter(|_| own.is_none()).map_or(NO_WAIT, |handle| handle.max(1) as isize);
        keywords.set_item(intern!(py, "stream"), consumer)?;
    }
    let version = intern!(py, "max_version");
    keywords.set_item(version, (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION))?;
    let export = || object.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    let capsule = match export() {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item(version).and_then(|()| export())
        }
        outcome => outcome,
    }?;

    let tensor = from_dlpack(capsule.as_borrowed(), None, None)?;
    let is_legacy = matches!(tensor, ImportedDlpack::Legacy(_));
    let mut array = read(tensor, own.map_or(Pending::Hidden, Pending::on))?;
    array.is_read_only |= is_read_only.unwrap_or(is_legacy && !is_tensor);
    Ok(array)
}

fn read(tensor: ImportedDlpack, pending: Pending) -> PyResult<Foreign> {
    let refuse = |why| invalid(format!("the DLPack tensor is malformed: {why}"));
    let view = tensor.validate().map_err(refuse)?;
    let place = place(view.device())?;
    Ok(Foreign {
        dtype: DType::of_dlpack(view.dtype())?,
        shape: view.shape().iter().map(|&size| size as usize).collect(),
        strides: view.strides_or_compact().map_err(refuse)?.iter().map(|&step| step as isize).collect(),
        // What a kernel wrote to a copy would be lost.
        is_read_only: tensor.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED),
        place,
        pending: if place == Place::Host { Pending::Nowhere } else { pending },
        address: (view.data_ptr() as u64).wrapping_add(view.byte_offset()),
        owner: Some(Owner::Tensor(tensor.into_deleter())),
    })
}

/// PyTorch negates and conjugates by a flag, which DLPack drops.
fn refuse_lazy_signs(object: &Bound<PyAny>) -> PyResult<()> {
    for query in [intern!(object.py(), "is_conj"), intern!(object.py(), "is_neg")] {
        if let Some(method) = object.getattr_opt(query)?
            && method.call0()?.is_truthy()?
        {
            return Err(invalid(
                "the tensor's memory lacks its signs; call resolve_conj() and resolve_neg()",
            ));
        }
    }
    Ok(())
}

fn place(device: DLDevice) -> PyResult<Place> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(Place::Host),
        DLDeviceType::CUDA => Ok(Place::Gpu(Some(device.device_id as usize))),
        DLDeviceType::CUDAMANAGED => Ok(Place::Gpu(None)),
        DLDeviceType(other) => {
            Err(invalid(format!("the array is on a device of DLPack's type {other}, not the host or CUDA")))
        }
    }
}
