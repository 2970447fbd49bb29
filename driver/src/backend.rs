//! What a kind of device must provide. Layouts, types, limits and the order of work are decided above this seam, once
//! for all kinds. A method's default suits a device that does each piece of work at once.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use kopt_dialects::Diagnostic;
use kopt_program::interface;
use kopt_program::launch::LaunchPlan;
use kopt_program::machine::Machine;

use crate::walk::{End, Walk};
use crate::{Argument, Launch, MemoryKind, Module, Options, Properties, Resources, Result};

/// A stream's handle in the CUDA driver. 0 is the default stream.
pub(crate) type RawStream = usize;

/// Whatever keeps an address or a handle valid until it is dropped.
pub(crate) type Owner = Arc<dyn Send + Sync>;

pub(crate) trait Backend: Send + Sync {
    fn properties(&self) -> &Properties;

    /// What variants are planned for.
    fn machine(&self) -> Machine {
        Machine::H100
    }

    /// The free bytes, and all bytes.
    fn memory(&self) -> Result<(usize, usize)>;

    fn set_stack_bytes(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// The address of so many bytes, which is a multiple of 256. `bytes` may be 0.
    ///
    /// The device's own memory is for the stream's later work, which must [clear](Backend::clear) it first. The other
    /// kinds are zeros, and ready for anyone.
    fn allocate(&self, kind: MemoryKind, bytes: usize, stream: RawStream) -> Result<(u64, Box<dyn Memory>)>;

    /// Starts to fill new memory with zeros, unless it came with them.
    ///
    /// # Safety
    /// The memory stays valid until the stream has done that.
    unsafe fn clear(&self, _: Range<u64>, _: RawStream) -> Result<()> {
        Ok(())
    }

    /// Waits for the device, and gives all idle memory back to the system.
    fn empty_pool(&self) -> Result<()> {
        Ok(())
    }

    /// Locks the host's memory, until the result is dropped. That waits for the device.
    ///
    /// # Safety
    /// The memory outlives the result.
    unsafe fn pin(&self, _: Range<u64>) -> Result<Owner> {
        Ok(Arc::new(()))
    }

    /// Whether a copy can use the host's memory there while the host goes on.
    fn is_pinned(&self, _: Range<u64>) -> bool {
        false
    }

    /// Starts a copy within the memory that the device can reach.
    ///
    /// # Safety
    /// Both ranges stay valid until the stream has done the copy.
    unsafe fn copy(&self, from: u64, to: u64, bytes: usize, stream: RawStream) -> Result<()>;

    /// As [`Backend::copy`], where one end is another GPU's.
    unsafe fn copy_with_peer(&self, from: u64, to: u64, bytes: usize, stream: RawStream) -> Result<()> {
        // SAFETY: the conditions are the same.
        unsafe { self.copy(from, to, bytes, stream) }
    }

    /// Copies between the host's memory and the device's, after the stream's work so far, and waits for the copy.
    ///
    /// # Safety
    /// Both ends are valid, and the device's is dense.
    unsafe fn transfer(&self, walk: &Walk, _device: End, _: RawStream) -> Result<()> {
        // SAFETY: the host can reach this device's memory.
        unsafe { walk.copy_on_host(0..walk.bytes()) };
        Ok(())
    }

    /// The 128 bytes by which the device's kernels know a tensor map.
    fn encode(
        &self,
        map: &kopt_simulator::tensor_map::TensorMap,
        _: kopt_program::interface::ScalarType,
    ) -> Result<[u64; 16]> {
        Ok(map.to_words())
    }

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded>;

    /// Waits for a stream, or for all of them.
    fn wait(&self, _: Option<RawStream>) -> Result<()> {
        Ok(())
    }

    /// Waits for all streams, more slowly than [`Backend::wait`], but without harm to a graph that is being captured.
    fn drain(&self) -> Result<()> {
        Ok(())
    }

    /// A word that a kernel sets when it writes its [`Record`].
    fn alarm(&self) -> Option<&AtomicU32> {
        None
    }

    /// Stops the launches that are running, if the device can.
    fn cancel(&self) {}

    /// How often it has done so.
    fn cancellations(&self) -> u64 {
        0
    }

    /// Whether a stream's work has all ended.
    fn is_done(&self, _: RawStream) -> Result<bool> {
        Ok(true)
    }

    /// A blocking stream waits for the default one, and holds it up.
    fn stream(&self, is_blocking: bool) -> Result<(RawStream, Owner)>;

    fn event(&self, is_timed: bool) -> Result<Arc<dyn Event>>;

    /// Makes later work on the stream wait for an event, which may be any device's.
    fn wait_event(&self, _: RawStream, event: &dyn Event) -> Result<()> {
        event.wait()
    }

    /// Turns what `work` puts on the stream into a graph. A device without graphs only calls it.
    fn capture(&self, _: RawStream, work: &mut dyn FnMut() -> Result<()>) -> Result<Option<Box<dyn Graph>>> {
        work().map(|()| None)
    }

    /// Whether work on the stream would now join a graph that is being captured, or ruin one.
    fn is_capturing(&self, _: RawStream) -> bool {
        false
    }

    /// Keeps `owner` for as long as the graph that is being captured from the stream can run.
    fn keep_with_graph(&self, _: RawStream, _owner: Owner) -> Result<()> {
        Ok(())
    }
}

/// An allocation. Dropping it frees it after the work so far of every stream in the process, and does not wait.
pub(crate) trait Memory: Send + Sync {
    /// Frees it sooner, when the stream's work so far is known to follow its every use.
    fn free_after(self: Box<Self>, _: RawStream) {}
}

pub(crate) trait Event: std::any::Any + Send + Sync {
    fn record(&self, stream: RawStream) -> Result<()>;

    fn wait(&self) -> Result<()>;

    fn is_done(&self) -> Result<bool>;

    /// Both events are timed, done, and of one device.
    fn since(&self, start: &dyn Event) -> Result<Duration>;
}

pub(crate) trait Graph: Send + Sync {
    fn launch(&self, stream: RawStream) -> Result<()>;
}

/// A module on a device.
pub(crate) struct Loaded {
    pub entries: Vec<Arc<dyn Entry>>,
    /// The public device variables, with their addresses.
    pub variables: Vec<(interface::Variable, u64)>,
    /// For a variant, how to start it, unless that is as the user asks.
    pub plan: Option<LaunchPlan>,
    pub owner: Owner,
    pub diagnostics: Vec<Diagnostic>,
}

/// The faults of a launch that has run by the time it returns.
pub(crate) type Findings = Vec<Diagnostic>;

/// One kernel on one device.
pub(crate) trait Entry: Send + Sync {
    fn signature(&self) -> &interface::Kernel;

    fn resources(&self) -> &Resources;

    /// As much of that as is known without compiling.
    fn known_resources(&self) -> &Resources {
        self.resources()
    }

    /// Compiles a kernel that was put off. Returns whether it was one.
    fn compile(&self) -> Result<bool> {
        Ok(false)
    }

    /// How many blocks of this size the device holds at once.
    fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize>;

    /// Where a launch that fails after it has returned says so.
    fn record(&self) -> Option<&Arc<dyn Record>> {
        None
    }

    /// Starts a launch that has passed the gate, and whose grid is not empty.
    fn launch(&self, launch: &Launch, arguments: &[Argument], stream: RawStream) -> Result<Findings>;
}

/// The fault record that all kernels of a module share.
pub(crate) trait Record: Send + Sync {
    /// The first assertion to have failed since the last call. None of the kernels is running.
    fn take(&self) -> Result<Option<Diagnostic>>;
}
