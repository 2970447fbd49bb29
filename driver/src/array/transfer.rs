//! Copies between an array and the host. They wait for every earlier launch, and a read reports its faults.

use super::Array;
use crate::{Element, Error, ErrorKind, Result};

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
        self.device().synchronize()?;
        if self.is_contiguous() {
            return self.read_span(bytes);
        }
        let (size, spanned) = (self.element.size(), self.spanned()?);
        for (element, offset) in bytes.chunks_exact_mut(size).zip(self.offsets()) {
            element.copy_from_slice(&spanned[offset..][..size]);
        }
        Ok(())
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

    /// Overwrites every element's bytes. What lies between the elements of a view is read, and written back.
    pub fn write_bytes(&self, bytes: &[u8]) -> Result<()> {
        self.require_bytes(bytes.len())?;
        self.require_writable()?;
        self.device().backend.wait(None)?;
        if self.is_contiguous() {
            return self.write_span(bytes);
        }
        let (size, mut spanned) = (self.element.size(), self.spanned()?);
        for (element, offset) in bytes.chunks_exact(size).zip(self.offsets()) {
            spanned[offset..][..size].copy_from_slice(element);
        }
        self.write_span(&spanned)
    }

    /// The bytes that a copy from this array into `to` moves, if there can be one.
    pub(crate) fn check_copy(&self, to: &Self) -> Result<usize> {
        if (self.element, self.shape()) != (to.element, to.shape()) {
            let (element, shape, other, other_shape) = (self.element, self.shape(), to.element, to.shape());
            return Err(Error::invalid(format!(
                "cannot copy an array of {element} with shape {shape:?} into one of {other} with shape {other_shape:?}"
            )));
        }
        [self, to].iter().try_for_each(|array| array.require_contiguous("copied on a stream"))?;
        to.require_writable()?;
        let bytes = self.layout.count() * self.element.size();
        if self.address.abs_diff(to.address) < bytes as u64 {
            return Err(Error::invalid("cannot copy between arrays that overlap"));
        }
        Ok(bytes)
    }

    /// Every byte from the lowest element to the highest.
    fn spanned(&self) -> Result<Vec<u8>> {
        let mut bytes = host_buffer(self.layout.span().len(), self.element.size())?;
        self.read_span(&mut bytes).map(|()| bytes)
    }

    /// Where each element is among those bytes.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let (lowest, size) = (self.layout.span().start, self.element.size());
        self.layout.positions().map(move |position| position.abs_diff(lowest) * size)
    }

    fn read_span(&self, bytes: &mut [u8]) -> Result<()> {
        self.transfer(self.extent().start, bytes.as_mut_ptr().expose_provenance() as u64, bytes.len())
    }

    fn write_span(&self, bytes: &[u8]) -> Result<()> {
        self.transfer(bytes.as_ptr().expose_provenance() as u64, self.extent().start, bytes.len())
    }

    /// One end is the array's extent, and the other a buffer of that size that the caller has borrowed.
    fn transfer(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        let backend = &self.device().backend;
        // SAFETY: both ends outlive the call, which waits for the copy.
        unsafe { backend.copy(from, to, bytes, 0) }.and_then(|()| backend.wait(Some(0)))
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

    fn require_writable(&self) -> Result<()> {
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
