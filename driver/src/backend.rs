//! What a kind of device must provide. Layouts, types and limits are checked above this seam, once for all kinds.

use std::time::Duration;

use kopt_dialects::Diagnostic;
use kopt_passes::{Arch, interface};

use crate::{Argument, Launch, Module, Options, Result};

/// A device. Its work happens in the order in which it was asked for.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    /// The architecture, for a GPU.
    fn arch(&self) -> Option<Arch>;

    /// `bytes` zeros, at an address that is a multiple of 256. `bytes` may be 0.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded>;

    /// Waits for every launch so far, and reports their faults.
    fn synchronize(&self) -> Result<()>;

    /// Stops the launches that are running, if the device can.
    fn cancel(&self) {}

    /// How long the device takes over what `work` launches.
    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration>;
}

/// One allocation, freed on drop. Callers keep copies within it; a copy waits for earlier launches.
pub(crate) trait Memory: Send + Sync {
    /// The address of the first byte, as a kernel sees it.
    fn address(&self) -> u64;

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()>;

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()>;
}

/// A module's kernels, ready to launch.
pub(crate) struct Loaded {
    pub entries: Vec<Box<dyn Entry>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// One kernel on one device.
pub(crate) trait Entry: Send + Sync {
    fn signature(&self) -> &interface::Kernel;

    fn limits(&self) -> &Limits;

    /// Starts a launch that has passed the gate, and whose grid is not empty.
    fn launch(&self, launch: &Launch, arguments: &[Argument]) -> Result<()>;
}

/// The largest launch of one kernel that a device takes.
#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub grid: [usize; 3],
    pub block: [usize; 3],
    /// The threads in a block of any kernel.
    pub threads: usize,
    /// The registers of each of this kernel's threads, and the most threads for which a block has that many.
    pub registers: Option<(usize, usize)>,
    /// The static and dynamic shared bytes of a block, together.
    pub shared_bytes: usize,
    /// The part of those that this kernel declares.
    pub static_shared_bytes: usize,
}
