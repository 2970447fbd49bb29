//! A place where arrays live and kernels run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use kopt_program::Arch;

use crate::array::{Loans, Rearrangers};
use crate::backend::Backend;
use crate::order::{Claim, Ledger, Queues};
use crate::{Error, Event, Module, Options, Program, Result, Stream, cpu, gpu, lock};

/// A device is opened once and stays open, so that all its users share its pool and hear of its faults.
static SIMULATOR: LazyLock<Device> = LazyLock::new(Device::another_simulator);
static GPUS: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());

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
pub struct Device(Arc<Shared>);

struct Shared {
    backend: Arc<dyn Backend>,
    queues: Queues,
    ledger: Ledger,
    loans: Loans,
    rearrangers: Rearrangers,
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
        gpu::refuse_after_fork()?;
        match lock(&GPUS).entry(ordinal) {
            Entry::Occupied(open) => Ok(open.get().clone()),
            Entry::Vacant(slot) => Ok(slot.insert(Self::new(gpu::open(ordinal)?)?).clone()),
        }
    }

    /// The simulator, which runs kernels on this machine's cores and needs none of NVIDIA's libraries.
    pub fn cpu() -> Self {
        SIMULATOR.clone()
    }

    /// The device of that name: `cpu`, `gpu`, `gpu:N`, or `auto` for the first GPU, or the simulator if there is none.
    ///
    /// `auto` fails where a driver is installed and does not work.
    pub fn open(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("gpu:").map(str::parse)) {
            ("cpu", _) => Ok(Self::cpu()),
            ("auto", _) if gpu::try_gpu_count()? == 0 => Ok(Self::cpu()),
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
        self.backend().properties()
    }

    /// The bytes of memory that are free, those idle in kopt's pool included, and that there are in all.
    pub fn memory(&self) -> Result<(usize, usize)> {
        self.backend().memory()
    }

    /// Waits for the device, and gives all memory that no array has back to the system.
    ///
    /// The pool that keeps it for the next arrays also does that by itself, after two seconds without use for it.
    pub fn empty_pool(&self) -> Result<()> {
        self.wait(None)?;
        self.backend().empty_pool()
    }

    /// Sets the stack of each GPU thread, which only recursion needs more of than the driver's default of 1 KiB.
    pub fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.backend().set_stack_bytes(bytes)
    }

    /// The stream that [`Kernel::launch`](crate::Kernel::launch) uses.
    pub fn default_stream(&self) -> Stream {
        Stream::default_of(self)
    }

    /// Compiles a module for this device, and loads it.
    pub fn load(&self, module: &Module, options: &Options) -> Result<Program> {
        Program::load(self, module, options, false)
    }

    /// As [`Device::load`], for a caller that is about to launch. A lone kernel is compiled only if that launch, or a later
    /// one, gets no variant; its errors come then, and the assembler's warnings do not.
    #[doc(hidden)]
    pub fn load_lazily(&self, module: &Module, options: &Options) -> Result<Program> {
        Program::load(self, module, options, true)
    }

    /// Waits for the work of every stream. A kernel's fault shows here, unless an earlier call has reported it.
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
        self.wait(None)?;
        self.ledger().report(&Claim::any(None))
    }

    /// From another thread, stops every launch that is running on the simulator. Each then fails as
    /// [`Cancelled`](crate::ErrorKind::Cancelled). A GPU cannot be interrupted, so there this does nothing.
    pub fn cancel(&self) {
        self.backend().cancel();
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

impl Device {
    fn new(backend: Arc<dyn Backend>) -> Result<Self> {
        let (queues, ledger) = (Queues::new(&backend)?, Ledger::new(&backend));
        let (loans, rearrangers) = Default::default();
        Ok(Self(Arc::new(Shared { backend, queues, ledger, loans, rearrangers })))
    }

    /// A simulator with faults and cancellations of its own.
    pub(crate) fn another_simulator() -> Self {
        Self::new(cpu::open()).expect("the simulator's streams are only numbers")
    }

    pub(crate) fn all_open() -> Vec<Self> {
        lock(&GPUS).values().cloned().chain([Self::cpu()]).collect()
    }

    pub(crate) fn backend(&self) -> &Arc<dyn Backend> {
        &self.0.backend
    }

    pub(crate) fn queues(&self) -> &Queues {
        &self.0.queues
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    pub(crate) fn loans(&self) -> &Loans {
        &self.0.loans
    }

    pub(crate) fn rearrangers(&self) -> &Rearrangers {
        &self.0.rearrangers
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
