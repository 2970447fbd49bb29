//! The driver's streams and events. Each handle is live until its `drop`, which every call here relies on.
//!
//! A handle is kept as a number, since the driver lets any thread use it. It also defers the destruction of
//! whatever still has work to do.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{CUevent_flags, CUevent_wait_flags, CUresult};

use super::context::Context;
use crate::Result;
use crate::backend::{self, RawStream};

pub(super) struct Stream {
    context: Arc<Context>,
    pub handle: RawStream,
}

impl Stream {
    pub fn new(context: &Arc<Context>, is_blocking: bool) -> Result<Self> {
        let kind = if is_blocking { StreamKind::Default } else { StreamKind::NonBlocking };
        let handle = context.call("create a stream", || cuda::stream::create(kind))?;
        Ok(Self { context: context.clone(), handle: handle as _ })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this is the stream's last use.
        self.context.release(|| unsafe { cuda::stream::destroy(self.handle as _) });
    }
}

/// The answer to a query of a stream or an event.
pub(super) fn is_ready(answer: Result<(), DriverError>) -> Result<bool, DriverError> {
    match answer {
        Err(DriverError(CUresult::CUDA_ERROR_NOT_READY)) => Ok(false),
        _ => answer.map(|()| true),
    }
}

pub(super) struct Event {
    context: Arc<Context>,
    handle: usize,
}

impl Event {
    pub fn new(context: &Arc<Context>, is_timed: bool) -> Result<Self> {
        let flags =
            if is_timed { CUevent_flags::CU_EVENT_DEFAULT } else { CUevent_flags::CU_EVENT_DISABLE_TIMING };
        let handle = context.call("create an event", || cuda::event::create(flags))?;
        Ok(Self { context: context.clone(), handle: handle as _ })
    }

    /// `context` is the stream's, which decides what a default stream's handle means.
    pub fn wait_event(&self, context: &Context, stream: RawStream) -> Result<()> {
        let flags = CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: both handles are live.
        context.call("wait for an event", || unsafe {
            cuda::stream::wait_event(stream as _, self.handle as _, flags)
        })
    }
}

impl backend::Event for Event {
    fn record(&self, stream: RawStream) -> Result<()> {
        // SAFETY: both handles are live.
        self.context.call("record an event", || unsafe { cuda::event::record(self.handle as _, stream as _) })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context.call("wait for an event", || unsafe { cuda::event::synchronize(self.handle as _) })
    }

    fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        self.context.call("ask about an event", || is_ready(unsafe { cuda::event::query(self.handle as _) }))
    }

    fn since(&self, start: &dyn backend::Event) -> Result<Duration> {
        let start: &Self = (start as &dyn Any).downcast_ref().expect("both events are of one device");
        // SAFETY: both events are live.
        let milliseconds = self.context.call("read the clock", || unsafe {
            cuda::event::elapsed(start.handle as _, self.handle as _)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the event's last use.
        self.context.release(|| unsafe { cuda::event::destroy(self.handle as _) });
    }
}
