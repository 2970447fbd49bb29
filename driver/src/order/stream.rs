//! Streams, as users name them.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{fmt, slice};

use super::graph::{Contents, Step};
use super::queue::PER_THREAD;
use super::{Claim, Queue};
use crate::backend::{Entry, Findings, Owner, RawStream};
use crate::{Argument, Array, Device, Error, Event, Graph, Launch, OwnedArgument, Result, lock};

/// A queue of launches and copies, which run in order. Different streams may overlap. Clones are the same stream.
///
/// The default stream is CUDA's legacy one: its work also waits for, and holds up, that of every [`Stream::new`].
/// On the simulator, everything is done before the call that asks for it returns.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let device = Device::cpu();
/// let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
/// let stream = Stream::new(&device)?;
/// stream.copy(&x, &y)?;
/// stream.synchronize()?;
/// assert_eq!(y.to_vec::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Stream {
    device: Device,
    /// `None` for the default stream.
    shared: Option<Arc<Shared>>,
}

struct Shared {
    handle: RawStream,
    queue: Arc<Queue>,
    _owner: Option<Owner>,
    is_capturing: AtomicBool,
    captured: Mutex<Contents>,
}

impl Stream {
    /// A new stream.
    pub fn new(device: &Device) -> Result<Self> {
        device.queues().create().map(|queue| Self::own(device, queue.handle, queue, None))
    }

    /// Another library's stream, which `owner` keeps alive. On the simulator the handle means nothing.
    ///
    /// # Safety
    /// `handle` is a `CUstream` of the GPU's primary context, for as long as `owner` lives.
    pub unsafe fn from_raw(device: &Device, handle: usize, owner: impl Send + Sync + 'static) -> Self {
        match handle {
            0 => device.default_stream(),
            _ => Self::own(device, handle, device.queues().find(handle), Some(Arc::new(owner))),
        }
    }

    fn own(device: &Device, handle: RawStream, queue: Arc<Queue>, owner: Option<Owner>) -> Self {
        let (is_capturing, captured) = Default::default();
        let shared = Shared { handle, queue, _owner: owner, is_capturing, captured };
        Self { device: device.clone(), shared: Some(Arc::new(shared)) }
    }

    pub(crate) fn default_of(device: &Device) -> Self {
        Self { device: device.clone(), shared: None }
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The `CUstream`, for other libraries' use.
    pub fn handle(&self) -> usize {
        self.shared.as_ref().map_or(0, |shared| shared.handle)
    }

    /// Waits for the stream's work so far, and reports the faults of its kernels.
    pub fn synchronize(&self) -> Result<()> {
        let end = self.queue().end();
        self.device.wait(Some(&end.queue))?;
        self.device.ledger().report(&Claim::any(Some(end)))
    }

    /// As [`Stream::synchronize`], but reports another thread's fault only if its launch had one of these arrays.
    #[doc(hidden)]
    pub fn finish(&self, arrays: &[&Array]) -> Result<()> {
        let end = self.queue().end();
        if !end.has_ended() {
            self.device.wait(Some(&end.queue))?;
        }
        let own = arrays.iter().filter(|array| *array.device() == self.device);
        self.device.ledger().report(&Claim::own(Some(end), own.map(|array| array.memory())))
    }

    /// Whether the stream's work so far has ended. It does not wait.
    pub fn is_done(&self) -> Result<bool> {
        self.device.backend().is_done(self.handle())
    }

    /// Makes the stream's later work wait for the event, as it was last recorded. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.refuse_in_capture("wait for an event")?;
        self.device.backend().wait_event(self.handle(), &*event.inner)
    }

    /// Makes the stream's later work wait for every launch and copy so far that has the array, on whichever stream.
    ///
    /// This is how to hand an array to another library's stream. The host does not wait.
    pub fn wait_for(&self, array: &Array) -> Result<()> {
        self.require_on(array.device())?;
        self.refuse_in_capture("wait for an array")?;
        array.memory().wait_event(&self.queue())
    }

    /// Records the launches and copies that `work` puts on this stream, without running them.
    ///
    /// The graph keeps their arrays alive, and their scalars as they were. The stream must not be the default one.
    /// Until `work` returns, no thread may wait for the device, or use the default stream.
    /// A graph is one stream's work on one device: events and other devices' arrays are refused.
    pub fn capture(&self, mut work: impl FnMut() -> Result<()>) -> Result<Graph> {
        let shared = self
            .shared
            .as_ref()
            .ok_or_else(|| Error::invalid("the default stream cannot capture; make a new one"))?;
        if shared.is_capturing.swap(true, Relaxed) {
            return Err(Error::invalid("the stream is capturing already"));
        }
        // The capture must end even if `work` panics.
        let mut panic = None;
        let native = self.device.backend().capture(shared.handle, &mut || {
            catch_unwind(AssertUnwindSafe(&mut work)).unwrap_or_else(|payload| {
                panic = Some(payload);
                Ok(())
            })
        });
        let contents = std::mem::take(&mut *lock(&shared.captured));
        shared.is_capturing.store(false, Relaxed);
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
        Ok(Graph::new(&self.device, native?, contents))
    }

    /// Whether kopt or another library is capturing a graph from it.
    #[doc(hidden)]
    pub fn is_capturing(&self) -> bool {
        self.capturing().is_some() || self.shared.is_some() && self.queue().is_capturing()
    }

    pub(crate) fn queue(&self) -> Cow<'_, Arc<Queue>> {
        match &self.shared {
            None => Cow::Borrowed(&self.device.queues().default),
            Some(shared) if shared.handle == PER_THREAD => Cow::Owned(self.device.queues().find(PER_THREAD)),
            Some(shared) => Cow::Borrowed(&shared.queue),
        }
    }

    /// Starts a launch that has passed the gate. `variables` are the arrays that it reaches without an argument.
    pub(crate) fn launch(
        &self,
        kernel: &Arc<dyn Entry>,
        launch: Launch,
        arguments: &[Argument],
        variables: &[Array],
    ) -> Result<()> {
        let arrays = arguments.iter().filter_map(Argument::array);
        let arrays =
            arrays.clone().chain(arrays.filter_map(|array| array.memory().described.get())).chain(variables);
        let kernels = slice::from_ref(kernel);
        let Some(shared) = self.capturing() else {
            let start = |stream| kernel.launch(&launch, arguments, stream);
            return self.device.submit(&self.queue(), arrays, kernels, start);
        };
        let (kernel, kept) = (kernel.clone(), Vec::from_iter(arguments.iter().map(OwnedArgument::new)));
        let step = move |stream| {
            kernel.launch(&launch, &Vec::from_iter(kept.iter().map(OwnedArgument::lend)), stream)
        };
        self.add_to_graph(shared, arrays, kernels, Box::new(step))
    }

    /// Starts a copy between two arrays of the device. `copy` may count on them until the stream has done it.
    pub(crate) fn start_copy(
        &self,
        arrays: [&Array; 2],
        copy: impl Fn(RawStream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let step = move |stream| copy(stream).map(|()| Findings::new());
        match self.capturing() {
            None => self.device.submit(&self.queue(), arrays.into_iter(), &[], step),
            Some(shared) => self.add_to_graph(shared, arrays.into_iter(), &[], Box::new(step)),
        }
    }

    fn add_to_graph<'a>(
        &self,
        shared: &Shared,
        arrays: impl Iterator<Item = &'a Array>,
        kernels: &[Arc<dyn Entry>],
        step: Step,
    ) -> Result<()> {
        // The CUDA driver records a step as it is issued.
        if self.device.arch().is_some() {
            step(shared.handle)?;
        }
        let mut contents = lock(&shared.captured);
        contents.steps.push(step);
        contents.arrays.extend(arrays.cloned());
        contents.kernels.extend_from_slice(kernels);
        Ok(())
    }

    pub(crate) fn refuse_in_capture(&self, deed: &str) -> Result<()> {
        match self.capturing() {
            Some(_) => Err(Error::invalid(format!("a stream cannot {deed} during a capture"))),
            None => Ok(()),
        }
    }

    pub(crate) fn require_on(&self, device: &Device) -> Result<()> {
        if self.device == *device {
            return Ok(());
        }
        Err(Error::invalid(format!("the stream belongs to another device, {}", self.device.name())))
    }

    fn capturing(&self) -> Option<&Shared> {
        self.shared.as_deref().filter(|shared| shared.is_capturing.load(Relaxed))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.device).field("handle", &self.handle()).finish()
    }
}
