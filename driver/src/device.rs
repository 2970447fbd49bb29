//! A place where arrays live and kernels run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kopt_passes::Arch;

use crate::backend::Backend;
use crate::{Error, Event, Module, Options, Program, Result, Stream, cpu, gpu};

/// A place where arrays live and kernels run. Clones, and devices opened under the same name, are equal.
///
/// Work that names no [`Stream`] goes to the default one, and happens in the order in which it was asked for.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let device = Device::open("cpu")?;
/// assert_eq!(device, Device::cpu());
/// assert_eq!((device.arch(), device.properties().max_threads), (None, 1024));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
}

/// What does not change about a device. The simulator has an H100's limits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name, for people.
    pub name: String,
    /// The number of a GPU, as in `gpu:N`.
    pub ordinal: Option<usize>,
    /// The architecture of a GPU.
    pub arch: Option<Arch>,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The most threads that one multiprocessor holds.
    pub max_threads_per_multiprocessor: usize,
    /// The most blocks of a grid along x, y and z.
    pub max_grid: [usize; 3],
    /// The most threads of a block along x, y and z.
    pub max_block: [usize; 3],
    /// The most threads of a block in all.
    pub max_threads: usize,
    /// The most shared memory of a block, static and dynamic together.
    pub max_shared_bytes: usize,
}

impl Device {
    /// The GPU of that number, in the primary context that other CUDA libraries in the process use too.
    ///
    /// Without that GPU, the error is [`Unavailable`](crate::ErrorKind::Unavailable).
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Ok(Self { backend: gpu::open(ordinal)? })
    }

    /// The simulator, which runs kernels on this machine's cores and needs none of NVIDIA's libraries.
    pub fn cpu() -> Self {
        Self { backend: cpu::open() }
    }

    /// The device of that name: `cpu`, `gpu`, `gpu:N`, or `auto` for the first GPU, or the simulator if there is none.
    pub fn open(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("gpu:").map(str::parse)) {
            ("cpu", _) => Ok(Self::cpu()),
            ("auto", _) if gpu::gpu_count() == 0 => Ok(Self::cpu()),
            ("auto" | "gpu", _) => Self::gpu(0),
            (_, Some(Ok(ordinal))) => Self::gpu(ordinal),
            _ => Err(Error::invalid(format!("'{name}' is not a device; write auto, cpu, gpu or gpu:N"))),
        }
    }

    /// The product's name, for people.
    pub fn name(&self) -> &str {
        &self.properties().name
    }

    /// The architecture, if this is a GPU.
    pub fn arch(&self) -> Option<Arch> {
        self.properties().arch
    }

    /// Its size and its limits.
    pub fn properties(&self) -> &Properties {
        self.backend.properties()
    }

    /// The bytes of memory that are free, and that there are in all.
    pub fn memory(&self) -> Result<(usize, usize)> {
        self.backend.memory()
    }

    /// Sets the stack of each GPU thread, which only recursion needs more of than the driver's default of 1 KiB.
    pub fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.backend.set_stack_bytes(bytes)
    }

    /// The stream that [`Kernel::launch`](crate::Kernel::launch) uses.
    pub fn default_stream(&self) -> Stream {
        Stream::default_of(self)
    }

    /// Compiles a module for this device, and loads it.
    pub fn load(&self, module: &Module, options: &Options) -> Result<Program> {
        Program::load(self, module, options)
    }

    /// Waits for the work of every stream. A kernel's fault shows here, or when an array is next read.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # cache::set_folder(None);
    /// # let device = Device::cpu();
    /// let text = r#"kernel.func @k(%ok: i1) { kernel.assert %ok, "all is well"  kernel.return }"#;
    /// let kernel = device.load(&Module::parse("k.mlir", text)?, &Options::default())?.kernel("k")?;
    /// let outcome = kernel.launch(Launch::new(1, 1), &[false.into()]).and_then(|()| device.synchronize());
    /// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Fault);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize(None)
    }

    /// From another thread, stops every launch that is running on the simulator. Each then fails as
    /// [`Cancelled`](crate::ErrorKind::Cancelled). A GPU cannot be interrupted, so there this does nothing.
    pub fn cancel(&self) {
        self.backend.cancel();
    }

    /// Calls `work` once, waits for what it launches, and says how long that took on the device's own clock.
    pub fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
        let (start, end, stream) = (Event::new(self)?, Event::new(self)?, self.default_stream());
        start.record(&stream)?;
        work()?;
        end.record(&stream)?;
        self.synchronize().and_then(|()| end.elapsed_since(&start))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
