//! Other libraries' arrays, by whichever protocol tells most about them.
#![allow(unsafe_code)]

mod dlpack;
mod interface;

use dlpark::AllocationDeleter;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::intern;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::classes::name_of;
use crate::data::{Raise, invalid};
use crate::dtype::DType;

type Axes<T> = SmallVec<[T; 4]>;

/// Another library's array. It is on no [`kopt::Device`] yet, since any GPU can use some kinds of memory.
pub(crate) struct Foreign {
    pub dtype: DType,
    pub shape: Axes<usize>,
    /// In elements.
    pub strides: Axes<isize>,
    pub is_read_only: bool,
    pub place: Place,
    pub pending: Pending,
    address: u64,
    owner: Option<Owner>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Host,
    Gpu(Option<usize>),
}

/// Where the array's library may have work under way on it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pending {
    Nowhere,
    /// On this stream, of which 0 is the default one.
    On(usize),
    /// On a stream that the library does not name, and has made the consumer's wait for.
    Hidden,
}

#[expect(dead_code, reason = "held only to be dropped")]
enum Owner {
    Object(Py<PyAny>),
    Tensor(AllocationDeleter),
    Buffer(PyUntypedBuffer),
}

impl Foreign {
    /// `None` if the object is no array. `stream` is the one that will use it, unless its user keeps the order.
    ///
    /// The protocols that name the library's stream come first, and they are the quickest too.
    pub fn import(object: &Bound<PyAny>, stream: Option<usize>) -> PyResult<Option<Self>> {
        let py = object.py();
        if let Some(array) = dlpack::exchange(object)? {
            return Ok(Some(array));
        }
        let interface = interface::cuda_interface(object)?;
        if let Some(interface) = &interface
            && let Some(own) = interface.get_item(intern!(py, "stream"))?
        {
            let pending = own.extract::<Option<usize>>()?.map_or(Pending::Nowhere, Pending::on);
            return interface::on_gpu(object, interface, pending).map(Some);
        }
        if interface.is_none()
            && let Some(interface) = object.getattr_opt(intern!(py, "__array_interface__"))?
        {
            return interface::on_host(object, interface.cast()?).map(Some);
        }
        if object.hasattr(intern!(py, "__dlpack__"))? {
            let is_read_only =
                interface.as_ref().map(interface::data).transpose()?.map(|(_, is_read_only)| is_read_only);
            return dlpack::import(object, stream, is_read_only).map(Some);
        }
        interface.map(|interface| interface::on_gpu(object, &interface, Pending::Nowhere)).transpose()
    }

    /// As [`Foreign::import`], or else by the buffer protocol, which `bytes` and other sequences have too.
    pub fn import_any(object: &Bound<PyAny>, stream: Option<usize>) -> PyResult<Option<Self>> {
        Self::import(object, stream)?.map_or_else(|| interface::of_buffer(object), |array| Ok(Some(array)))
    }

    /// Whether it is in the host's memory, at an address that no kernel can load its elements from.
    pub fn is_misaligned_on_host(&self) -> bool {
        self.place == Place::Host
            && !self.address.is_multiple_of(kopt::ElementType::from(self.dtype.scalar()).alignment() as u64)
            && !self.shape.contains(&0)
    }

    /// The same memory as an array of the simulator if it is the host's, and of `gpu` if it is not.
    ///
    /// The array takes over the keeping of the memory.
    pub fn take_array(&mut self, py: Python, gpu: &kopt::Device) -> PyResult<kopt::Array> {
        let owner = self.owner.take();
        // SAFETY: each protocol promises the memory for as long as its owner lives.
        unsafe { self.array(py, gpu, owner) }
    }

    /// # Safety
    /// `owner` keeps the memory, or else this object does for as long as the result is used.
    pub unsafe fn array(
        &self,
        py: Python,
        gpu: &kopt::Device,
        owner: impl Send + Sync + 'static,
    ) -> PyResult<kopt::Array> {
        let device = match (self.place, gpu.properties().ordinal) {
            (Place::Host, _) => &kopt::Device::cpu(),
            (Place::Gpu(own), Some(wanted)) if own.is_none_or(|own| own == wanted) => gpu,
            (Place::Gpu(own), _) => {
                let own = own.map_or("a GPU".into(), |own| format!("gpu:{own}"));
                return Err(invalid(format!("the array is on {own}, not on {}", name_of(gpu))));
            }
        };
        if self.address == 0 && !self.shape.contains(&0) {
            return Err(invalid("the array has elements, but no memory"));
        }
        let Self { address, dtype, shape, strides, .. } = self;
        // SAFETY: the caller vouches for the memory, and each protocol says if it may be written.
        let array = unsafe { kopt::Array::from_raw(device, *address, dtype.scalar(), shape, strides, owner) };
        array.map(|array| if self.is_read_only { array.read_only() } else { array }).raise(py)
    }
}

impl Pending {
    fn on(handle: usize) -> Self {
        const LEGACY_DEFAULT: usize = 1;
        Self::On(if handle == LEGACY_DEFAULT { 0 } else { handle })
    }
}
