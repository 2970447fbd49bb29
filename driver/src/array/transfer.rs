//! Reading and writing an array from the host. Both wait for every earlier launch, and a read reports faults.

use std::iter;

use super::Array;
use crate::order::Claim;
use crate::{Device, Element, Error, ErrorKind, Result};

impl Array {
    /// Copies the elements to the host.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.require_type::<T>()?;
        Ok(self.to_bytes()?.chunks_exact(size_of::<T>()).map(T::load).collect())
    }

    /// Copies the elements' bytes to the host.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = host_buffer(self.layout.count(), self.element.size())?;
        self.read_bytes(&mut bytes).map(|()| bytes)
    }

    /// Copies the elements' bytes into a buffer of just that size.
    pub fn read_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        self.require_bytes(bytes.len())?;
        self.read_into(&self.on_host(bytes.as_mut_ptr().expose_provenance())?)
    }

    /// Copies the elements into an array of the simulator, whose memory is the host's.
    #[doc(hidden)]
    pub fn read_into(&self, host: &Self) -> Result<()> {
        self.synchronize()?;
        self.device().default_stream().copy(self, host)
    }

    /// Waits for the device, and reports this thread's faults and the array's. A new array has nothing to wait for.
    #[doc(hidden)]
    pub fn prepare_for_host(&self) -> Result<()> {
        if self.allocation.is_untouched() { Ok(()) } else { self.synchronize() }
    }

    fn synchronize(&self) -> Result<()> {
        self.device().wait(None)?;
        self.device().ledger().report(&Claim::own(None, iter::once(self.memory())))
    }

    /// Overwrites every element.
    pub fn write<T: Element>(&self, values: &[T]) -> Result<()> {
        self.require_type::<T>()?;
        let mut bytes = host_buffer(values.len(), size_of::<T>())?;
        values
            .iter()
            .zip(bytes.chunks_exact_mut(size_of::<T>()))
            .for_each(|(value, bytes)| value.store(bytes));
        self.write_bytes(&bytes)
    }

    /// Overwrites every element's bytes, and none of those between the elements of a view.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.require_bytes(bytes.len())?;
        self.write_from(&self.on_host(bytes.as_ptr().expose_provenance())?)
    }

    /// Overwrites every element with that of an array of the simulator, whose memory is the host's.
    #[doc(hidden)]
    pub fn write_from(&self, host: &Self) -> Result<()> {
        self.require_writable()?;
        // No launch can have a new array.
        if !self.allocation.is_untouched() {
            self.device().wait(None)?;
        }
        self.device().default_stream().copy(host, self)
    }

    /// A buffer that the caller has borrowed for a copy, which waits. It has this array's bytes.
    fn on_host(&self, address: usize) -> Result<Self> {
        Self::over(&Device::cpu(), address as u64, self.element, self.shape(), None)
    }

    fn require_type<T: Element>(&self) -> Result<()> {
        if T::TYPE == self.element {
            return Ok(());
        }
        Err(Error::invalid(format!("the array holds {}, not {}", self.element, T::TYPE)))
    }

    fn require_bytes(&self, given: usize) -> Result<()> {
        let (element, shape) = (self.element, self.shape());
        match self.layout.count().saturating_mul(element.size()) {
            needed if needed == given => Ok(()),
            needed => Err(Error::invalid(format!(
                "an array of {element} with shape {shape:?} has {needed} bytes, but {given} were given"
            ))),
        }
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        if self.is_read_only { Err(Error::invalid("the array is read-only")) } else { Ok(()) }
    }
}

/// A device may hold more than the host, and a view may repeat its elements, so this must not abort.
fn host_buffer(count: usize, size: usize) -> Result<Vec<u8>> {
    let (mut buffer, bytes) = (Vec::new(), count.saturating_mul(size));
    let exhausted =
        |_| Error::new(ErrorKind::Device, format!("the host has no memory for a copy of {bytes} bytes"));
    buffer.try_reserve_exact(bytes).map_err(exhausted)?;
    buffer.resize(bytes, 0);
    Ok(buffer)
}
