//! A module that is loaded on a GPU, with its device variables and its fault record.

use std::ffi::CString;
use std::sync::Arc;

use cudarc::driver::result as cuda;
use cudarc::driver::sys::CUmodule;
use kopt_dialects::Diagnostic;
use kopt_program::fault::{Faults, record};

use super::context::Context;
use super::sweeper::{self, Garbage};
use crate::Result;
use crate::backend::Record;

/// Its functions and variables keep it alive, and so does a launch until its record has been read.
pub(super) struct Code {
    pub context: Arc<Context>,
    pub handle: CUmodule,
    faults: Option<Faults>,
}

// SAFETY: the driver lets any number of threads use a module at once.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// `image` is a whole cubin, or PTX that ends in NUL.
    pub fn load(context: &Arc<Context>, image: &[u8], faults: Option<Faults>) -> Result<Arc<Self>> {
        let _span = tracing::info_span!("load").entered();
        // SAFETY: the image says where it ends.
        let handle =
            context.call("load the module", || unsafe { cuda::module::load_data(image.as_ptr().cast()) })?;
        let code = Self { context: context.clone(), handle, faults };
        context.release(|| context.drains.top_up());
        code.faults.iter().try_for_each(|faults| code.clear_record(faults))?;
        Ok(Arc::new(code))
    }

    pub fn record(self: &Arc<Self>) -> Option<Arc<dyn Record>> {
        self.faults.is_some().then(|| self.clone() as _)
    }

    /// The address of a device variable.
    pub fn variable(&self, symbol: &str) -> Result<u64> {
        let name = CString::new(symbol).unwrap_or_default();
        // SAFETY: the module is loaded.
        let found = self
            .context
            .call(format_args!("find '{symbol}'"), || unsafe { cuda::module::get_global(self.handle, name) });
        found.map(|(address, _)| address)
    }

    fn clear_record(&self, faults: &Faults) -> Result<()> {
        let (address, mut words) = (self.variable(&faults.symbol)?, vec![0; faults.record_length()]);
        words[record::ALARM] = self.context.alarm.as_ptr() as i64;
        // SAFETY: the module defines the record with this many words, and a chore is waited for.
        let write = |stream| unsafe { cuda::memcpy_htod_async(address, &words, stream) };
        self.context.call("clear the fault record", || self.context.do_chore(write))
    }
}

impl Record for Code {
    fn take(&self) -> Result<Option<Diagnostic>> {
        let Some(faults) = &self.faults else { return Ok(None) };
        let (address, mut words) = (self.variable(&faults.symbol)?, vec![0i64; faults.record_length()]);
        // SAFETY: the module defines the record with this many words, and a chore is waited for.
        let read = |stream| unsafe { cuda::memcpy_dtoh_async(&mut words, address, stream) };
        self.context.call("read the fault record", || self.context.do_chore(read))?;
        faults.read(&words).map(|fault| self.clear_record(faults).map(|()| fault)).transpose()
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        sweeper::discard(&self.context, Garbage::Module(self.handle as usize));
    }
}
