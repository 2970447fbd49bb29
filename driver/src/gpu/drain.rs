//! A wait for every stream of the process that disturbs none of them.
//!
//! CUDA has no call for it. `cuCtxSynchronize` and `cuCtxRecordEvent` ruin a graph that another library is capturing,
//! and kopt cannot tell when one is. `cuMemFree` waits without that harm, but stalls all launches until it returns.
//! Unloading a module waits for whatever might be running its code, which to the driver is everything, and does neither.
//!
//! So a wait is the unloading of an empty module. Loading one does stall launches, so a stock is kept.

use std::ffi::CStr;
use std::sync::Mutex;

use cudarc::driver::result::{self as cuda, DriverError};

use crate::lock;

const EMPTY_MODULE: &CStr = c".version 7.0\n.target sm_75\n.address_size 64\n";
/// Each takes 30 µs to load.
const STOCK: usize = 64;

/// Both methods need the context to be current.
#[derive(Default)]
pub(super) struct Drains(Mutex<Vec<usize>>);

impl Drains {
    pub fn wait(&self) -> Result<(), DriverError> {
        loop {
            let spare = lock(&self.0).pop();
            match spare {
                // SAFETY: nothing else has the module.
                Some(module) => return unsafe { cuda::module::unload(module as _) },
                None => self.restock(STOCK)?,
            }
        }
    }

    /// For a moment when the device has just been waited for, and loading stalls nobody.
    pub fn top_up(&self) -> Result<(), DriverError> {
        let missing = STOCK.saturating_sub(lock(&self.0).len());
        self.restock(missing.min(STOCK / 16))
    }

    fn restock(&self, count: usize) -> Result<(), DriverError> {
        for _ in 0..count {
            // SAFETY: the text ends in NUL.
            let module = unsafe { cuda::module::load_data(EMPTY_MODULE.as_ptr().cast()) }?;
            lock(&self.0).push(module as usize);
        }
        Ok(())
    }
}
