//! A GPU's own memory, from a CUDA memory pool that is kopt's alone.
//!
//! The pool keeps what is freed, since mapping memory anew takes 2 ms a GiB. It keeps only as much as arrays have
//! needed in the last second or two, and after a wait for the whole device little more than they have.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUdevice, CUevent_flags, CUmemPool_attribute};

use super::stream::is_ready;
use crate::backend::RawStream;
use crate::lock;

/// The size of the pieces that the driver maps. It is not worth looking for less.
const GRANULE: usize = 32 << 20;

/// Every method needs the context to be current.
pub(super) struct Pool {
    handle: usize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    bytes: usize,
    /// The most of `bytes` since the pool was last trimmed.
    peak: usize,
    /// The driver gives memory back only once the host has waited for its free. So each stream that frees gets an
    /// event now and then, which can be waited for without touching the stream.
    receipts: HashMap<RawStream, usize>,
    freed_without_receipt: usize,
}

impl Pool {
    /// `None` if the GPU has no pools, as some virtual ones have not.
    pub fn new(device: CUdevice) -> Result<Option<Self>, DriverError> {
        let supported = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        // SAFETY: the device came from the driver, zeros are valid properties, and the threshold has 64 bits.
        unsafe {
            if cuda::device::get_attribute(device, supported)? == 0 {
                return Ok(None);
            }
            let (mut properties, mut handle) =
                (std::mem::zeroed::<sys::CUmemPoolProps>(), std::ptr::null_mut());
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = device;
            sys::cuMemPoolCreate(&mut handle, &properties).result()?;
            let (threshold, mut never) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
            sys::cuMemPoolSetAttribute(handle, threshold, (&raw mut never).cast()).result()?;
            Ok(Some(Self { handle: handle as usize, usage: Mutex::default() }))
        }
    }

    pub fn allocate(&self, bytes: usize, stream: RawStream) -> Result<u64, DriverError> {
        let mut address = 0;
        // SAFETY: the pool is never destroyed, and the caller holds the stream.
        unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, self.handle as _, stream as _) }
            .result()?;
        let mut usage = lock(&self.usage);
        usage.bytes += bytes;
        usage.peak = usage.peak.max(usage.bytes);
        Ok(address)
    }

    /// Returns whether enough has been freed to call [`Pool::decay`] for.
    ///
    /// # Safety
    /// The allocation is this pool's, and the stream's work so far follows its every use.
    pub unsafe fn free(&self, address: u64, bytes: usize, stream: RawStream) -> Result<bool, DriverError> {
        // SAFETY: the caller vouches for it.
        unsafe { cuda::free_async(address, stream as _) }?;
        let mut usage = lock(&self.usage);
        usage.bytes -= bytes;
        usage.freed_without_receipt += bytes;
        if usage.freed_without_receipt < GRANULE {
            return Ok(false);
        }
        usage.freed_without_receipt = 0;
        let event = match usage.receipts.entry(stream) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                *slot.insert(cuda::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)? as usize)
            }
        };
        // SAFETY: the event is live while it is listed.
        unsafe { cuda::event::record(event as _, stream as _) }.map(|()| true)
    }

    /// Gives back what has not been needed since the last call. Returns whether a later call may give back more.
    pub fn decay(&self) -> Result<bool, DriverError> {
        let needed = self.take_peak()?;
        self.trim(needed)?;
        let usage = lock(&self.usage);
        Ok(needed > usage.bytes || !usage.receipts.is_empty())
    }

    /// Gives back all but that many idle bytes. The device has been waited for.
    pub fn shrink(&self, idle_bytes: usize) -> Result<(), DriverError> {
        let Usage { bytes, peak, .. } = *lock(&self.usage);
        if idle_bytes > 0 && peak <= bytes + idle_bytes {
            return Ok(());
        }
        self.take_peak()?;
        self.trim(bytes + idle_bytes)
    }

    pub fn idle_bytes(&self) -> Result<usize, DriverError> {
        let (reserved, mut bytes) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 0u64);
        // SAFETY: the attribute has 64 bits.
        unsafe { sys::cuMemPoolGetAttribute(self.handle as _, reserved, (&raw mut bytes).cast()) }
            .result()?;
        Ok((bytes as usize).saturating_sub(lock(&self.usage).bytes))
    }

    /// Starts a new period, and lets the driver see the frees that have ended.
    fn take_peak(&self) -> Result<usize, DriverError> {
        let usage = &mut *lock(&self.usage);
        // SAFETY: each event is live until it is destroyed here, and one that has ended is not waited for long.
        unsafe {
            let has_ended = |_: &_, event: &mut usize| is_ready(cuda::event::query(*event as _)) != Ok(false);
            for (_, event) in usage.receipts.extract_if(has_ended) {
                cuda::event::synchronize(event as _).and(cuda::event::destroy(event as _))?;
            }
        }
        Ok(std::mem::replace(&mut usage.peak, usage.bytes))
    }

    fn trim(&self, kept_bytes: usize) -> Result<(), DriverError> {
        // SAFETY: only memory that no allocation has is unmapped.
        unsafe { sys::cuMemPoolTrimTo(self.handle as _, kept_bytes) }.result()
    }
}
