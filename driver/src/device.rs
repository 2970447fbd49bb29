//! A place where arrays live and kernels run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kopt_program::Arch;

use crate::array::{Loans, Rearrangers};
use crate::backend::Backend;
use crate::order::{Claim, Ledger, Queues};
use crate::{Event, Properties, Result, Stream};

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

impl Device {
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
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Result<Self> {
        let (queues, ledger) = (Queues::new(&backend)?, Ledger::new(&backend));
        let (loans, rearrangers) = Default::default();
        Ok(Self(Arc::new(Shared { backend, queues, ledger, loans, rearrangers })))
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
