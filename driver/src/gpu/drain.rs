//! A wait for every stream of the process that disturbs none of them.
//!
//! CUDA has no call for it. `cuCtxSynchronize` and `cuCtxRecordEvent` ruin a graph that another library is capturing,
//! and kopt cannot tell when one is. `cuMemFree` waits without that harm, but stalls all launches until it returns.
//! Unloading a module waits for whatever might be running its code, which to the driver is everything, and does neither.
//!
//! So a wait is the unloading of an empty module. Loading one does stall launches, so a stock is kept.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys;

use crate::lock;

const EMPTY_MODULE: &CStr = c".version 7.0\n.target sm_75\n.address_size 64\n";
/// Each takes 30 µs to load as a cubin. As PTX it would take 6 ms, wherever the driver's cache is off.
const STOCK: usize = 64;

/// Its methods need the context to be current.
#[derive(Default)]
pub(super) struct Drains {
    modules: Mutex<Vec<usize>>,
    cubin: OnceLock<Vec<u8>>,
}

impl Drains {
    pub fn wait(&self) -> Result<(), DriverError> {
        loop {
            let spare = lock(&self.modules).pop();
            match spare {
                // SAFETY: nothing else has the module.
                Some(module) => return unsafe { cuda::module::unload(module as _) },
                None => self.restock(STOCK)?,
            }
        }
    }

    /// For a moment when the device has just been waited for, and loading stalls nobody.
    pub fn top_up(&self) -> Result<(), DriverError> {
        let missing = STOCK.saturating_sub(lock(&self.modules).len());
        self.restock(missing.min(STOCK / 16))
    }

    /// The first call starts the driver's assembler, which takes longer than loading a bundle does.
    pub fn cubin(&self) -> Result<&[u8], DriverError> {
        match self.cubin.get() {
            Some(cubin) => Ok(cubin),
            None => assemble().map(|cubin| &self.cubin.get_or_init(|| cubin)[..]),
        }
    }

    fn restock(&self, count: usize) -> Result<(), DriverError> {
        let cubin = self.cubin()?;
        for _ in 0..count {
            // SAFETY: the image says where it ends.
            let module = unsafe { cuda::module::load_data(cubin.as_ptr().cast()) }?;
            lock(&self.modules).push(module as usize);
        }
        Ok(())
    }
}

/// The empty module, from the driver's own assembler.
fn assemble() -> Result<Vec<u8>, DriverError> {
    let (text, kind) = (EMPTY_MODULE.to_bytes_with_nul(), sys::CUjitInputType::CU_JIT_INPUT_PTX);
    let (mut link, mut cubin, mut size) = (null_mut(), null_mut(), 0);
    // SAFETY: the driver only reads the text, and the cubin is copied while the link that owns it lives.
    unsafe {
        sys::cuLinkCreate_v2(0, null_mut(), null_mut(), &mut link).result()?;
        let data = text.as_ptr().cast_mut().cast();
        let copy =
            sys::cuLinkAddData_v2(link, kind, data, text.len(), c"empty".as_ptr(), 0, null_mut(), null_mut())
                .result()
                .and_then(|()| sys::cuLinkComplete(link, &mut cubin, &mut size).result())
                .map(|()| std::slice::from_raw_parts(cubin.cast::<u8>(), size).to_vec());
        sys::cuLinkDestroy(link).result().and(copy)
    }
}
