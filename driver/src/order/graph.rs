//! Graphs, which are captured from a stream once and started many times.

use std::fmt;
use std::sync::Arc;

use crate::backend::{self, Entry, Findings, RawStream};
use crate::{Array, Device, Result, Stream};

/// Launches and copies that [`Stream::capture`] has recorded, to be started again and again at little cost.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
/// # let device = Device::cpu();
/// # let saxpy = device.load(&module, &Options::default())?.kernel("saxpy")?;
/// let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
/// let (launch, arguments) = (Launch::new(1, 32), [1.0f32.into(), (&x).into(), (&y).into()]);
/// let stream = Stream::new(&device)?;
/// saxpy.prepare(launch, &arguments)?;
/// let graph = stream.capture(|| saxpy.launch_on(&stream, launch, &arguments))?;
/// graph.launch(&stream)?;
/// graph.launch(&stream)?;
/// assert_eq!(y.to_vec::<f32>()?, [12.0, 24.0]);
/// # Ok::<(), Error>(())
/// ```
pub struct Graph {
    /// Dropped before what it uses.
    native: Option<Box<dyn backend::Graph>>,
    contents: Contents,
    device: Device,
}

/// A launch or a copy.
pub(super) type Step = Box<dyn Fn(RawStream) -> Result<Findings> + Send + Sync>;

/// The steps of a graph, and all that they use.
#[derive(Default)]
pub(super) struct Contents {
    pub steps: Vec<Step>,
    pub arrays: Vec<Array>,
    pub kernels: Vec<Arc<dyn Entry>>,
}

impl Graph {
    pub(super) fn new(
        device: &Device,
        native: Option<Box<dyn backend::Graph>>,
        mut contents: Contents,
    ) -> Self {
        // Each launch goes through these lists.
        contents.arrays.sort_by_key(|array| std::ptr::from_ref(array.memory()));
        contents.arrays.dedup_by_key(|array| std::ptr::from_ref(array.memory()));
        contents.kernels.sort_by_key(|kernel| Arc::as_ptr(kernel).addr());
        contents.kernels.dedup_by_key(|kernel| Arc::as_ptr(kernel).addr());
        Self { native, contents, device: device.clone() }
    }

    /// Starts all of it on a stream of the same device.
    pub fn launch(&self, stream: &Stream) -> Result<()> {
        stream.require_on(&self.device)?;
        stream.refuse_in_capture("launch a graph")?;
        let Contents { steps, arrays, kernels } = &self.contents;
        self.device.submit(&stream.queue(), arrays.iter(), kernels, |stream| match &self.native {
            Some(native) => native.launch(stream).map(|()| Findings::new()),
            // As on a GPU, the steps after a fault run too, and the first fault is the one to report.
            None => steps.iter().try_fold(Findings::new(), |first, step| {
                step(stream).map(|next| if first.is_empty() { next } else { first })
            }),
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Graph")
            .field("device", &self.device)
            .field("steps", &self.contents.steps.len())
            .finish()
    }
}
