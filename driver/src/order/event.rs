//! Events, which order streams and time them.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Claim, Point};
use crate::{Device, Error, Result, Stream, backend, lock};

/// A point in a stream, which the host or another stream can wait for. One that was never recorded is done.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let device = Device::cpu();
/// let (producer, consumer, ready) = (Stream::new(&device)?, Stream::new(&device)?, Event::new(&device)?);
/// ready.record(&producer)?;
/// consumer.wait(&ready)?;
/// consumer.synchronize()?;
/// assert!(ready.is_done()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Event {
    device: Device,
    pub(super) inner: Arc<dyn backend::Event>,
    /// Where it was last recorded.
    point: Mutex<Option<Point>>,
}

impl Event {
    /// A new event.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), inner: device.backend().event(true)?, point: Mutex::default() })
    }

    /// Moves the event to the end of the stream's work so far.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        stream.require_on(&self.device)?;
        stream.refuse_in_capture("record an event")?;
        let (mut point, end) = (lock(&self.point), stream.queue().end());
        self.inner.record(end.queue.handle)?;
        *point = Some(end);
        Ok(())
    }

    /// Waits for the event, and reports the faults of the kernels before it in its stream.
    pub fn synchronize(&self) -> Result<()> {
        let Some(point) = lock(&self.point).clone() else { return Ok(()) };
        self.inner.wait()?;
        point.set_ended();
        self.device.ledger().report(&Claim::any(Some(point)))
    }

    /// Whether the work before the event has ended.
    pub fn is_done(&self) -> Result<bool> {
        self.inner.is_done()
    }

    /// Waits for both events, and gives the time from `start` to this one on the device's clock.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if start.device != self.device || [start, self].iter().any(|event| lock(&event.point).is_none()) {
            return Err(Error::invalid("a time needs two events that were recorded on one device"));
        }
        start.synchronize()?;
        self.synchronize()?;
        self.inner.since(&*start.inner)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Event").field("device", &self.device).finish_non_exhaustive()
    }
}
