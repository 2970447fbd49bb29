//! A GPU's primary context. Every driver call goes through it, because any call can report a kernel's fault.

use std::fmt::Display;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUcontext, CUresult, CUstream, CUstreamCaptureMode};
use kopt_program::machine::Machine;

use super::drain::Drains;
use super::memory::PINNED_FLAGS;
use super::pool::Pool;
use super::sweeper::Sweeper;
use crate::backend::RawStream;
use crate::probe::process::refuse_after_fork;
use crate::probe::{describe, inspect, machine};
use crate::{Error, ErrorKind, Properties, Result, lock};

/// It is never released, and nor is anything that it holds.
pub(super) struct Context {
    pub properties: Properties,
    pub machine: Machine,
    pub total_bytes: usize,
    pub handle: CUcontext,
    pub pool: Option<Pool>,
    pub sweeper: Sweeper,
    pub drains: Drains,
    /// A stream that waits for no other, for short work that the host waits for.
    pub chores: RawStream,
    /// In pinned memory, where a kernel can set it and the host can read it without a wait.
    pub alarm: &'static AtomicU32,
    /// Who to blame for a fault, which the driver reports late and without a name.
    running: Mutex<Running>,
    /// The address of the last kernel's name, until a wait begins. Launching that kernel again takes no lock.
    noted: AtomicUsize,
    /// A fault ruins the context for the life of the process.
    fault: OnceLock<Error>,
}

/// The kernels launched since the last wait.
#[derive(Default)]
struct Running {
    last: Option<Arc<str>>,
    others: bool,
    /// Counts launches, so that a wait does not absolve one that another thread made meanwhile.
    launches: u64,
}

// SAFETY: the driver lets any number of threads use a context at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(ordinal: usize) -> Result<Self> {
        let (device, properties) = inspect(ordinal)?;
        let _span = tracing::info_span!("driver").entered();
        let refuse = |error| {
            Error::new(ErrorKind::Device, format!("cannot open {}: {}", properties.name, describe(error)))
        };
        // SAFETY: the device came from the driver.
        let handle = unsafe { cuda::primary_ctx::retain(device) }.map_err(refuse)?;
        // SAFETY: as above, and the alarm is written before it is shared, and never freed.
        let furnish = || unsafe {
            let (total_bytes, alarm) =
                (cuda::device::total_mem(device)?, cuda::malloc_host(size_of::<u32>(), PINNED_FLAGS)?);
            alarm.cast::<u32>().write(0);
            Ok(Self {
                properties: properties.clone(),
                machine: machine(device)?,
                total_bytes,
                handle,
                pool: Pool::new(device)?,
                sweeper: Sweeper::default(),
                drains: Drains::default(),
                chores: cuda::stream::create(StreamKind::NonBlocking)? as _,
                alarm: AtomicU32::from_ptr(alarm.cast()),
                running: Mutex::default(),
                noted: AtomicUsize::new(0),
                fault: OnceLock::new(),
            })
        };
        enter(handle, ordinal == 0, || relaxed(furnish)).map_err(refuse)
    }

    /// How many bytes that no array has are not worth a wait.
    pub fn slack(&self) -> usize {
        self.total_bytes / 64
    }

    /// Makes driver calls in this context. `action` completes "cannot …" if they fail.
    pub fn call<T>(&self, action: impl Display, calls: impl FnOnce() -> Result<T, DriverError>) -> Result<T> {
        self.call_harmless(action, || relaxed(calls))
    }

    /// The same at less cost, for calls that neither allocate nor wait, and so can ruin no capture.
    pub fn call_harmless<T>(
        &self,
        action: impl Display,
        calls: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<T> {
        refuse_after_fork()?;
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        self.enter(calls).map_err(|error| {
            if is_fault(error.0) {
                return self.fault.get_or_init(|| self.blame(error)).clone();
            }
            Error::new(
                ErrorKind::Device,
                format!("cannot {action} on {}: {}", self.properties.name, describe(error)),
            )
        })
    }

    /// Frees something. A `drop` has nobody to tell of a failure, and the next call meets any fault again.
    pub fn release(&self, calls: impl FnOnce() -> Result<(), DriverError>) {
        if refuse_after_fork().is_ok()
            && let Err(error) = self.enter(|| relaxed(calls))
        {
            tracing::debug!(code = error.0 as u32, "a release failed");
        }
    }

    /// Puts work on the stream for chores, and waits for it. The context is current.
    pub fn do_chore(
        &self,
        work: impl FnOnce(CUstream) -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        work(self.chores as _)?;
        // SAFETY: the stream is never destroyed.
        unsafe { cuda::stream::synchronize(self.chores as _) }
    }

    /// # Safety
    /// Both ranges stay valid until the stream has done the copy.
    pub unsafe fn copy(&self, from: u64, to: u64, bytes: usize, stream: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for the ranges. With unified addressing the driver knows where each lies.
        self.call("copy an array", || unsafe { sys::cuMemcpyAsync(to, from, bytes, stream as _).result() })
    }

    pub fn wait(&self, stream: RawStream) -> Result<()> {
        // SAFETY: the caller holds the stream.
        self.call("wait for a stream", || unsafe { cuda::stream::synchronize(stream as _) })
    }

    /// It ruins any graph that is being captured. [`Context::drain`] does not.
    pub fn wait_for_all(&self) -> Result<()> {
        let launches = {
            let running = lock(&self.running);
            self.noted.store(0, SeqCst);
            running.launches
        };
        self.call("wait for the kernels", cuda::ctx::synchronize)?;
        let mut running = lock(&self.running);
        if running.launches == launches {
            *running = Running { launches, ..Running::default() };
        }
        Ok(())
    }

    pub fn drain(&self) -> Result<()> {
        self.call("wait for the kernels", || self.drains.wait())
    }

    pub fn note_launch(&self, kernel: &Arc<str>) {
        if self.noted.load(SeqCst) == kernel.as_ptr().addr() {
            return;
        }
        let mut running = lock(&self.running);
        self.noted.store(kernel.as_ptr().addr(), SeqCst);
        running.launches += 1;
        if !running.last.as_ref().is_some_and(|last| Arc::ptr_eq(last, kernel)) {
            running.others |= running.last.replace(kernel.clone()).is_some();
        }
    }

    fn enter<T>(&self, calls: impl FnOnce() -> Result<T, DriverError>) -> Result<T, DriverError> {
        enter(self.handle, self.properties.ordinal == Some(0), calls)
    }

    fn blame(&self, error: DriverError) -> Error {
        let culprit = match &*lock(&self.running) {
            Running { last: Some(name), others: false, .. } => format!("kernel '{name}'"),
            Running { last: Some(name), .. } => format!("kernel '{name}', or one launched before it,"),
            Running { last: None, .. } => "a kernel that kopt did not launch".to_owned(),
        };
        Error::new(
            ErrorKind::Fault,
            format!("{culprit} faulted on {}: {}", self.properties.name, describe(error)),
        )
        .with_note("this process cannot use the GPU again; run with --check to look for the cause")
    }
}

/// Makes a context current for the calls, and puts back the one that was.
///
/// CUDA's runtime adopts whichever is current. If none is, it takes the first GPU's, so that one may stay.
fn enter<T>(
    context: CUcontext,
    is_first: bool,
    calls: impl FnOnce() -> Result<T, DriverError>,
) -> Result<T, DriverError> {
    let previous = cuda::ctx::get_current()?;
    if previous == Some(context) {
        return calls();
    }
    // SAFETY: this context is never released.
    unsafe { cuda::ctx::set_current(context) }?;
    let result = calls();
    if previous.is_some() || !is_first {
        // SAFETY: it was current a moment ago, so its owner still holds it.
        unsafe { cuda::ctx::set_current(previous.unwrap_or_default()) }?;
    }
    result
}

/// In a thread's usual mode, an allocation or a wait ruins a graph that any thread is capturing from any stream.
fn relaxed<T>(calls: impl FnOnce() -> Result<T, DriverError>) -> Result<T, DriverError> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the function gets a mode, and leaves the one that was in its place.
    let mut exchange = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) }.result();
    exchange()?;
    let result = calls();
    let restored = exchange();
    result.and_then(|result| restored.map(|()| result))
}

/// Whether the error is one that a running kernel causes, and that every later call repeats.
fn is_fault(code: CUresult) -> bool {
    use CUresult::*;
    /// `CUDA_ERROR_CONTAINED` and `CUDA_ERROR_TENSOR_MEMORY_LEAK`, which came after the oldest driver.
    const LATER: [u32; 2] = [226, 721];
    LATER.contains(&(code as u32))
        || matches!(
            code,
            CUDA_ERROR_ILLEGAL_ADDRESS
                | CUDA_ERROR_MISALIGNED_ADDRESS
                | CUDA_ERROR_INVALID_ADDRESS_SPACE
                | CUDA_ERROR_ILLEGAL_INSTRUCTION
                | CUDA_ERROR_INVALID_PC
                | CUDA_ERROR_HARDWARE_STACK_ERROR
                | CUDA_ERROR_ASSERT
                | CUDA_ERROR_LAUNCH_TIMEOUT
                | CUDA_ERROR_LAUNCH_FAILED
        )
}
