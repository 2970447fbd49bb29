//! A GPU as a device: the CUDA driver, through cudarc's thinnest layer.
//!
//! Everything goes to the default stream, so copies and launches are ordered with each other, and with other
//! libraries that use that stream.
#![allow(unsafe_code)]

mod code;
mod context;
mod driver;
mod memory;
mod program;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cudarc::driver::result::{self as cuda, event};
use cudarc::driver::sys::{CUevent, CUevent_flags};
use kopt_passes::Arch;

use crate::backend::{Backend, Loaded, Memory};
use crate::{Module, Options, Result};
use context::Context;
pub(crate) use driver::first_usable_arch;
pub use driver::{driver_version, gpu_count};

/// A GPU is opened once and stays open, so that all its users share one record of faults.
pub(crate) fn open(ordinal: usize) -> Result<Arc<dyn Backend>> {
    static OPEN: Mutex<BTreeMap<usize, Arc<Gpu>>> = Mutex::new(BTreeMap::new());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(gpu) = open.get(&ordinal) {
        return Ok(gpu.clone());
    }
    let gpu = Arc::new(Gpu(Arc::new(Context::retain(ordinal)?)));
    open.insert(ordinal, gpu.clone());
    Ok(gpu)
}

struct Gpu(Arc<Context>);

impl Backend for Gpu {
    fn name(&self) -> &str {
        &self.0.properties.name
    }

    fn arch(&self) -> Option<Arch> {
        Some(self.0.properties.arch)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::Buffer::zeros(&self.0, bytes)?))
    }

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded> {
        program::load(&self.0, module, options)
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let (start, end) = (Event::new(&self.0)?, Event::new(&self.0)?);
        start.record()?;
        work()?;
        end.record()?;
        self.synchronize()?;
        // SAFETY: both events are live, and have completed.
        let milliseconds =
            self.0.call("read the clock", || unsafe { event::elapsed(start.handle, end.handle) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

struct Event<'a> {
    context: &'a Context,
    handle: CUevent,
}

impl<'a> Event<'a> {
    fn new(context: &'a Context) -> Result<Self> {
        let handle = context.call("create an event", || event::create(CUevent_flags::CU_EVENT_DEFAULT))?;
        Ok(Self { context, handle })
    }

    fn record(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context.call("record an event", || unsafe { event::record(self.handle, cuda::stream::null()) })
    }
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: the event is live, and this is its last use.
        self.context.release(|| unsafe { event::destroy(self.handle) });
    }
}
