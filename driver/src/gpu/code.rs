//! A module that is loaded on a GPU, and its fault record.

use std::ffi::CString;
use std::sync::Arc;

use cudarc::driver::result as cuda;
use cudarc::driver::sys::CUmodule;
use kopt_dialects::Diagnostic;
use kopt_passes::fault::Faults;

use super::context::Context;
use crate::Result;

/// Its functions keep it alive, and so does a launch until its record has been read.
pub(super) struct Code {
    pub context: Arc<Context>,
    pub handle: CUmodule,
    pub faults: Option<Faults>,
}

// SAFETY: the driver lets any number of threads use a module at once.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// The first assertion to have failed since the last call, once the launches so far have ended.
    pub fn take_fault(&self) -> Result<Option<Diagnostic>> {
        let Some(faults) = &self.faults else { return Ok(None) };
        let symbol = CString::new(faults.symbol.as_str()).unwrap_or_default();
        let mut words = vec![0i64; faults.record_length()];
        // SAFETY: the module is loaded, and it defines the record with this many words. The copy and the clearing
        // are on the stream of the launches, so no kernel runs during either.
        self.context.call("read the fault record", || unsafe {
            let (address, bytes) = cuda::module::get_global(self.handle, symbol)?;
            cuda::memcpy_dtoh_sync(&mut words, address)?;
            let fault = faults.read(&words);
            if fault.is_some() {
                cuda::memset_d8_sync(address, 0, bytes)?;
            }
            Ok(fault)
        })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: no function of the module is left, and the wait ends their launches.
        self.context.release(|| unsafe {
            cuda::stream::synchronize(cuda::stream::null())?;
            cuda::module::unload(self.handle)
        });
    }
}
