//! Allocations that a GPU can reach, and the host's memory that is pinned for it.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUmemAttach_flags, CUpointer_attribute, CUresult};

use super::context::Context;
use super::sweeper::{self, Garbage};
use crate::backend::{Memory, RawStream};
use crate::{MemoryKind, Result};

/// Every GPU can reach it, at the host's address. Both ways to pin memory take these bits.
pub(super) const PINNED_FLAGS: u32 = sys::CU_MEMHOSTALLOC_DEVICEMAP | sys::CU_MEMHOSTALLOC_PORTABLE;

pub(super) struct Buffer {
    context: Arc<Context>,
    /// `None` once it has been freed.
    block: Option<Block>,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub kind: MemoryKind,
    pub address: u64,
    pub bytes: usize,
}

impl Buffer {
    pub fn new(
        context: &Arc<Context>,
        kind: MemoryKind,
        bytes: usize,
        stream: RawStream,
    ) -> Result<(u64, Self)> {
        // The driver refuses to allocate nothing, and an atomic op on a byte swaps the whole word around it.
        let bytes = bytes.max(1).checked_next_multiple_of(size_of::<u32>()).unwrap_or(bytes);
        let attempt = || {
            context.call(format_args!("allocate {bytes} bytes"), || allocate(context, kind, bytes, stream))
        };
        // A pool that fails keeps all that it has taken on the way.
        let address = attempt().or_else(|_| {
            sweeper::empty(context)?;
            attempt().or_else(|error| sweeper::empty(context).and(Err(error)))
        })?;
        let buffer = Self { context: context.clone(), block: Some(Block { kind, address, bytes }) };
        // SAFETY: the range is the allocation, and the host can write pinned memory.
        context.call("clear an array", || unsafe {
            match kind {
                MemoryKind::Device => Ok(()),
                MemoryKind::Managed => {
                    context.do_chore(|stream| cuda::memset_d8_async(address, 0, bytes, stream))
                }
                MemoryKind::Pinned => {
                    (address as *mut u8).write_bytes(0, bytes);
                    Ok(())
                }
            }
        })?;
        Ok((address, buffer))
    }
}

fn allocate(
    context: &Context,
    kind: MemoryKind,
    bytes: usize,
    stream: RawStream,
) -> Result<u64, DriverError> {
    // SAFETY: the memory is cleared before anything reads it.
    unsafe {
        match (kind, &context.pool) {
            // A pool would take the whole GPU before it gave up.
            (MemoryKind::Device, _) if bytes > context.total_bytes => {
                Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY))
            }
            (MemoryKind::Device, Some(pool)) => pool.allocate(bytes, stream),
            (MemoryKind::Device, None) => cuda::malloc_sync(bytes),
            (MemoryKind::Managed, _) => cuda::malloc_managed(bytes, CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL),
            (MemoryKind::Pinned, _) => cuda::malloc_host(bytes, PINNED_FLAGS).map(|start| start as u64),
        }
    }
}

impl Block {
    pub fn is_pooled(&self, context: &Context) -> bool {
        self.kind == MemoryKind::Device && context.pool.is_some()
    }

    /// # Safety
    /// The stream's work so far follows every use of a pooled block, and any other's uses have ended.
    pub unsafe fn free(self, context: &Arc<Context>, stream: RawStream) {
        // SAFETY: the caller vouches for it.
        context.release(|| unsafe {
            match (self.kind, &context.pool) {
                (MemoryKind::Device, Some(pool)) => {
                    if pool.free(self.address, self.bytes, stream)? {
                        sweeper::start(context);
                    }
                    Ok(())
                }
                (MemoryKind::Pinned, _) => cuda::free_host(self.address as _),
                _ => cuda::free_sync(self.address),
            }
        });
    }
}

impl Memory for Buffer {
    fn free_after(mut self: Box<Self>, stream: RawStream) {
        if let Some(block) = self.block.take_if(|block| block.is_pooled(&self.context)) {
            // SAFETY: that is what the caller says of the stream.
            unsafe { block.free(&self.context, stream) };
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(block) = self.block {
            sweeper::discard(&self.context, Garbage::Memory(block));
        }
    }
}

/// The host's own memory, while it is locked.
pub(super) struct Pin {
    context: Arc<Context>,
    /// `None` if someone else has locked it, or it cannot be. Copies are right either way.
    address: Option<u64>,
}

impl Pin {
    /// # Safety
    /// The memory outlives the result.
    pub unsafe fn new(context: &Arc<Context>, Range { start, end }: Range<u64>) -> Result<Self> {
        use CUresult::*;
        let address = context.call("pin an array", || {
            // SAFETY: the caller vouches for the range.
            match unsafe { sys::cuMemHostRegister_v2(start as _, (end - start) as usize, PINNED_FLAGS) } {
                CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                | CUDA_ERROR_INVALID_VALUE
                | CUDA_ERROR_NOT_SUPPORTED => Ok(None),
                outcome => outcome.result().map(|()| Some(start)),
            }
        })?;
        Ok(Self { context: context.clone(), address })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if let Some(address) = self.address {
            // Unlocking would wait too, but would stall every other thread's launches meanwhile.
            _ = self.context.drain();
            // SAFETY: it was locked here, and its copies have ended.
            self.context.release(|| unsafe { sys::cuMemHostUnregister(address as _) }.result());
        }
    }
}

/// All of the pinned or managed memory that has this address. It is empty for the host's ordinary memory.
pub(super) fn known_range(context: &Context, address: u64) -> Result<Range<u64>> {
    use CUpointer_attribute::*;
    let (mut names, mut start, mut bytes) =
        ([CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE], 0u64, 0u64);
    let mut places = [(&raw mut start).cast(), (&raw mut bytes).cast()];
    // SAFETY: both attributes have 64 bits, and the driver only looks the address up.
    context.call("ask about an address", || unsafe {
        sys::cuPointerGetAttributes(2, names.as_mut_ptr(), places.as_mut_ptr(), address).result()
    })?;
    Ok(start..start + bytes)
}
