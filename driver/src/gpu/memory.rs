//! Allocations in a GPU's global memory.

use std::sync::Arc;

use cudarc::driver::result as cuda;

use super::context::Context;
use crate::Result;
use crate::backend::Memory;

pub(super) struct Buffer {
    context: Arc<Context>,
    address: u64,
}

impl Buffer {
    pub fn zeros(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        // The driver refuses to allocate nothing.
        let bytes = bytes.max(1);
        // SAFETY: the memory is cleared before anything reads it.
        let address =
            context.call(format_args!("allocate {bytes} bytes"), || unsafe { cuda::malloc_sync(bytes) })?;
        let buffer = Self { context: context.clone(), address };
        // SAFETY: the range is the allocation.
        context.call("clear an array", || unsafe { cuda::memset_d8_sync(address, 0, bytes) })?;
        Ok(buffer)
    }
}

impl Memory for Buffer {
    fn address(&self) -> u64 {
        self.address
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.context.synchronize()?;
        if bytes.is_empty() {
            return Ok(());
        }
        let from = self.address + offset as u64;
        // SAFETY: callers keep the range within the allocation, and the copy ends before the call does.
        self.context.call("read an array", || unsafe { cuda::memcpy_dtoh_sync(bytes, from) })
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let to = self.address + offset as u64;
        // SAFETY: callers keep the range within the allocation, and the driver has the bytes when the call ends.
        self.context.call("write an array", || unsafe { cuda::memcpy_htod_sync(to, bytes) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the host's last use of the allocation, and the wait ends the kernels' use of it.
        self.context.release(|| unsafe {
            cuda::stream::synchronize(cuda::stream::null())?;
            cuda::free_sync(self.address)
        });
    }
}
