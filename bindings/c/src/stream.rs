//! Queues of work on a device, events in them, and graphs that are captured from them.

use std::ffi::c_void;

use kopt::{Event, Graph, Stream};

use crate::array::{Loan, kopt_array, kopt_release};
use crate::boundary::{answer, free, guard, make, need};
use crate::device::kopt_device;
use crate::error::kopt_error;

/// A queue of launches and copies, which run in order. Different streams may overlap.
/// On the simulator, everything is done before the call that asks for it returns.
pub struct kopt_stream {
    pub(crate) inner: Stream,
}

/// A point in a stream, which the host or another stream can wait for. One that was never recorded is done.
pub struct kopt_event {
    inner: Event,
}

/// Launches and copies that were captured, to be started again and again at little cost.
pub struct kopt_graph {
    inner: Graph,
}

/// Puts work on a stream. It returns NULL or an error that a kopt function gave it, and must not unwind.
pub type kopt_work =
    Option<unsafe extern "C" fn(stream: *const kopt_stream, context: *mut c_void) -> *mut kopt_error>;

/// A new stream.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_new(
    device: Option<&kopt_device>,
    result: Option<&mut *mut kopt_stream>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_stream { inner: Stream::new(&need(device, "device")?.inner)? }))
}

/// Another library's `CUstream`, of the GPU's primary context. NULL is the default stream, CUDA's legacy one.
/// `release` is as for `kopt_array_wrap`.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_stream_wrap(
    device: Option<&kopt_device>,
    handle: *mut c_void,
    release: kopt_release,
    context: *mut c_void,
    result: Option<&mut *mut kopt_stream>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let device = &need(device, "device")?.inner;
        Loan::lend(release, context, |loan| {
            Ok(kopt_stream { inner: Stream::from_raw(device, handle as usize, loan) })
        })
    })
}

/// The `CUstream`, for other libraries' use.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_handle(
    stream: Option<&kopt_stream>,
    result: Option<&mut *mut c_void>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(stream, "stream")?.inner.handle() as *mut c_void))
}

/// Waits for the stream's work so far, and reports the faults of its kernels.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_synchronize(stream: Option<&kopt_stream>) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(stream, "stream")?.inner.synchronize()?))
}

/// Whether the stream's work so far has ended.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_is_done(
    stream: Option<&kopt_stream>,
    result: Option<&mut bool>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(stream, "stream")?.inner.is_done()?))
}

/// Makes the stream's later work wait for the event, as it was last recorded. The host does not wait.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_wait(
    stream: Option<&kopt_stream>,
    event: Option<&kopt_event>,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(stream, "stream")?.inner.wait(&need(event, "event")?.inner)?))
}

/// Makes the stream's later work wait for every launch and copy so far that has the array, on whichever stream.
/// This is how to hand an array to another library's stream. The host does not wait.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_wait_for(
    stream: Option<&kopt_stream>,
    array: Option<&kopt_array>,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(stream, "stream")?.inner.wait_for(&need(array, "array")?.inner)?))
}

/// Starts a copy between two arrays of one type and shape. They may have any strides, and may overlap.
/// One may be on another device; the simulator's arrays are the host's memory.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_copy(
    stream: Option<&kopt_stream>,
    from: Option<&kopt_array>,
    to: Option<&kopt_array>,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(stream, "stream")?.inner.copy(&need(from, "from")?.inner, &need(to, "to")?.inner)?))
}

/// Records the launches and copies that `work(stream, context)` puts on the stream, without running them.
/// The stream must not be the default one. Until `work` returns, no thread may use that one, or wait for the device.
/// If `work` returns an error, so does this.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_stream_capture(
    stream: Option<&kopt_stream>,
    work: kopt_work,
    context: *mut c_void,
    result: Option<&mut *mut kopt_graph>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let (stream, work) = (need(stream, "stream")?, need(work, "work")?);
        let mut failure = None;
        let graph = stream.inner.capture(|| {
            let error = work(stream, context);
            failure = (!error.is_null()).then(|| Box::from_raw(error));
            Ok(())
        });
        failure.map_or_else(|| Ok(kopt_graph { inner: graph? }), Err)
    })
}

/// Frees a handle to a stream.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_stream_free(stream: Option<Box<kopt_stream>>) {
    free(stream);
}

/// A new event.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_new(
    device: Option<&kopt_device>,
    result: Option<&mut *mut kopt_event>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_event { inner: Event::new(&need(device, "device")?.inner)? }))
}

/// Moves the event to the end of the stream's work so far.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_record(
    event: Option<&kopt_event>,
    stream: Option<&kopt_stream>,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(event, "event")?.inner.record(&need(stream, "stream")?.inner)?))
}

/// Waits for the event, and reports the faults of the kernels before it in its stream.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_synchronize(event: Option<&kopt_event>) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(event, "event")?.inner.synchronize()?))
}

/// Whether the work before the event has ended.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_is_done(
    event: Option<&kopt_event>,
    result: Option<&mut bool>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(event, "event")?.inner.is_done()?))
}

/// Waits for both events, and gives the seconds from `start` to `end` on the device's clock.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_seconds(
    start: Option<&kopt_event>,
    end: Option<&kopt_event>,
    result: Option<&mut f64>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(end, "end")?.inner.elapsed_since(&need(start, "start")?.inner)?.as_secs_f64()))
}

/// Frees an event.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_event_free(event: Option<Box<kopt_event>>) {
    free(event);
}

/// Starts all of it on a stream of the same device.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_graph_start(
    graph: Option<&kopt_graph>,
    stream: Option<&kopt_stream>,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(graph, "graph")?.inner.launch(&need(stream, "stream")?.inner)?))
}

/// Frees a graph.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_graph_free(graph: Option<Box<kopt_graph>>) {
    free(graph);
}
