//! Which stream work goes to, and making one stream wait for another.
#![allow(unsafe_code)]

use pyo3::prelude::*;

use crate::torch;

/// Where work goes that names no stream: into a graph that PyTorch or one of the `guests` is capturing on this thread, or
/// else to the default stream.
pub(crate) fn implied(
    py: Python,
    device: &kopt::Device,
    guests: impl Iterator<Item = usize>,
) -> PyResult<kopt::Stream> {
    let Some(ordinal) = device.properties().ordinal else { return Ok(device.default_stream()) };
    let handles = guests.chain(torch::current_stream(py, ordinal)?).filter(|handle| *handle != 0);
    // SAFETY: a library has just named each as its current stream, which it stays during the call that asks.
    let mut streams = handles.map(|handle| unsafe { kopt::Stream::from_raw(device, handle, ()) });
    Ok(streams.find(kopt::Stream::is_capturing).unwrap_or_else(|| device.default_stream()))
}

/// Makes later work on `second` wait for the work so far on `first`.
pub(crate) fn order(first: &kopt::Stream, second: &kopt::Stream) -> kopt::Result<()> {
    let event = kopt::Event::new(first.device())?;
    event.record(first).and_then(|()| second.wait(&event))
}
