//! A place where arrays live and kernels run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kopt_passes::Arch;

use crate::backend::Backend;
use crate::{Error, Module, Options, Program, Result, cpu, gpu};

/// A place where arrays live and kernels run. Clones, and devices opened under the same name, are equal.
///
/// Work on a device happens in the order in which it was asked for.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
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
        self.backend.name()
    }

    /// The architecture, if this is a GPU.
    pub fn arch(&self) -> Option<Arch> {
        self.backend.arch()
    }

    /// Compiles a module for this device, and loads it.
    pub fn load(&self, module: &Module, options: &Options) -> Result<Program> {
        Ok(Program::new(self, self.backend.load(module, options)?))
    }

    /// Waits for every launch so far. A kernel's fault shows here, or when an array is next copied.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize()
    }

    /// From another thread, stops every launch that is running on the simulator. Each then fails as
    /// [`Cancelled`](crate::ErrorKind::Cancelled). A GPU cannot be interrupted, so there this does nothing.
    pub fn cancel(&self) {
        self.backend.cancel();
    }

    /// Calls `work` once, waits for what it launches, and says how long that took on the device's own clock.
    pub fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
        self.backend.time(&mut work)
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
