//! Copies between arrays of any layouts. Each touches the elements alone, and costs what they cost.
//!
//! The device moves one run of bytes at a time. The host gathers and scatters its own end as it stages the bytes, and
//! a kernel does so for an end on a GPU.

use std::iter;
use std::sync::Arc;

use super::Array;
use crate::backend::{Findings, Owner};
use crate::walk::{End, Walk};
use crate::{Device, Error, Result, Stream};

/// Up to this size the host repeats an element itself. Past it, the element goes to the GPU once.
const MAX_REPEATED_BYTES: usize = 64 << 10;

impl Stream {
    /// Starts a copy between two arrays of one type and shape. They may have any strides, and may overlap.
    ///
    /// One may be on another device, whose work so far is waited for; the simulator's arrays are the host's memory.
    /// The call returns before a copy within a GPU is done, which includes its [pinned](crate::MemoryKind::Pinned) arrays.
    pub fn copy(&self, from: &Array, to: &Array) -> Result<()> {
        if (from.element, from.shape()) != (to.element, to.shape()) {
            let (element, shape, other, other_shape) = (from.element, from.shape(), to.element, to.shape());
            return Err(Error::invalid(format!(
                "cannot copy an array of {element} with shape {shape:?} into one of {other} with shape {other_shape:?}"
            )));
        }
        to.require_writable()?;
        let [here, there] = [from, to].map(|array| array.device() == self.device());
        if !here && !there || self.device().arch().is_none() && here != there {
            return Err(Error::invalid(
                "a copy needs a stream of one of its arrays' devices, and of the GPU if there is one",
            ));
        }
        if here != there && self.is_capturing() {
            return Err(Error::invalid("a stream cannot copy another device's array during a capture"));
        }
        let (own, other) = if there { (End::To, from) } else { (End::From, to) };
        match other.device().arch() {
            _ if from.layout.count() == 0 => Ok(()),
            _ if here && there => self.copy_within(from, to),
            None => self.copy_with_host(from, to, own),
            Some(_) => self.copy_with_peer(from, to, own),
        }
    }

    fn copy_within(&self, from: &Array, to: &Array) -> Result<()> {
        if overlap(from, to) {
            let copy = from.packed_on(self)?;
            return self.copy_within(from, &copy).and_then(|()| self.copy_within(&copy, to));
        }
        let (walk, backend) = (Walk::new(from, to, End::To), self.device().backend().clone());
        if walk.is_one_run() {
            // SAFETY: each end is an array's, which the stream keeps until the copy is done.
            let copy =
                move |stream| unsafe { backend.copy(walk.starts[0], walk.starts[1], walk.run, stream) };
            self.start_copy([from, to], copy)
        } else if self.device().arch().is_none() {
            // SAFETY: as above, and the simulator's memory is the host's.
            self.start_copy([from, to], move |stream| unsafe { backend.transfer(&walk, End::To, stream) })
        } else {
            self.device().rearrangers().launch(self, from, to, &walk)
        }
    }

    fn copy_with_host(&self, from: &Array, to: &Array, own: End) -> Result<()> {
        let (device, walk) = (self.device(), Walk::new(from, to, own));
        let (array, host) = if own == End::To { (to, from) } else { (from, to) };
        let repeats = own == End::To && walk.axes.iter().any(|axis| axis.strides[End::From as usize] == 0);
        if !walk.is_dense(own) || repeats && walk.bytes() > MAX_REPEATED_BYTES {
            let packed = host.packed_on(self)?;
            self.copy(from, &packed)?;
            self.copy(&packed, to)?;
            return device.wait(Some(&self.queue()));
        }
        // SAFETY: the caller holds both arrays until this has waited.
        self.do_now(array, |stream| unsafe { device.backend().transfer(&walk, own, stream) })
    }

    fn copy_with_peer(&self, from: &Array, to: &Array, own: End) -> Result<()> {
        let walk = Walk::new(from, to, own);
        let (array, peer) = if own == End::To { (to, from) } else { (from, to) };
        peer.device().wait(None)?;
        if walk.is_one_run() {
            let backend = self.device().backend();
            return self.do_now(array, |stream| {
                // SAFETY: the caller holds both arrays until this has waited.
                unsafe { backend.copy_with_peer(walk.starts[0], walk.starts[1], walk.run, stream) }?;
                backend.wait(Some(stream))
            });
        }
        let theirs = peer.device().default_stream();
        let [source, target] = if own == End::To { [&theirs, self] } else { [self, &theirs] };
        let (sent, received) = (from.packed_on(source)?, from.packed_on(target)?);
        source.copy(from, &sent)?;
        self.copy(&sent, &received)?;
        target.copy(&received, to)?;
        to.device().wait(Some(&target.queue()))
    }

    /// Does work on an array that has ended, with all before it on the stream, when `work` returns.
    fn do_now(&self, array: &Array, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let (queue, before) = (self.queue(), self.queue().end());
        self.device()
            .submit(&queue, iter::once(array), &[], |stream| work(stream).map(|()| Findings::new()))?;
        before.set_ended();
        // Unless another thread has put work on the stream meanwhile, this was the next piece.
        let end = queue.end();
        if end.serial == before.serial + 1 {
            end.set_ended();
        }
        Ok(())
    }
}

impl Array {
    /// The host's array as a GPU's, if it has no gaps and lies in pinned memory, so that a copy need not wait.
    #[doc(hidden)]
    pub fn as_pinned(&self, gpu: &Device) -> Option<Self> {
        let extent = self.extent();
        let is_dense = (extent.end - extent.start) as usize == self.layout.count() * self.element.size();
        if self.device().arch().is_some() || !is_dense || !gpu.backend().is_pinned(extent) {
            return None;
        }
        let owner: Owner = Arc::new(self.clone());
        let view = Self::lent(gpu, self.address, self.element, self.layout.clone(), Some(owner)).ok()?;
        Some(Self { is_read_only: self.is_read_only, ..view })
    }

    /// Locks the host's array in memory until the result is dropped, which waits for the GPU.
    #[doc(hidden)]
    pub fn pin(&self, gpu: &Device) -> Result<impl Send + Sync + use<>> {
        // SAFETY: the result holds the array, and drops it last.
        unsafe { gpu.backend().pin(self.extent()) }.map(|lock| (lock, self.clone()))
    }
}

/// Whether their extents meet, which is cheaper to tell than whether their elements do.
fn overlap(first: &Array, second: &Array) -> bool {
    let (first, second) = (first.extent(), second.extent());
    first.start < second.end && second.start < first.end
}
