//! The simulator as a device. It has an H100's limits on a launch.
//!
//! A launch runs before it returns. Its fault still waits for a later call, as on a GPU.
#![allow(unsafe_code)]

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use kopt_passes::Source;
use kopt_program::Arch;
use kopt_program::facts::LARGEST_GRID;
use kopt_program::interface::{self, Parameter};
use kopt_simulator as simulator;
use kopt_simulator::Failure;

use crate::artifact::Image;
use crate::backend::{Backend, Entry, Event, Findings, Loaded, Memory, Owner, RawStream};
use crate::compile::lowering_options;
use crate::{
    Argument, Dim3, Error, ErrorKind, Launch, MemoryKind, Module, Options, Properties, Resources, Result,
    abi, lock, reproducer,
};

static PROPERTIES: LazyLock<Properties> = LazyLock::new(|| Properties {
    name: "the simulator".into(),
    ordinal: None,
    arch: None,
    multiprocessors: 132,
    max_threads_per_multiprocessor: 2048,
    max_grid: LARGEST_GRID.map(|most| most as usize),
    max_block: [1024, 1024, 64],
    max_threads: 1024,
    max_shared_bytes: 227 << 10,
});

pub(crate) fn open() -> Arc<dyn Backend> {
    Arc::new(Cpu::default())
}

/// What a bundle holds for the simulator.
pub(crate) fn lower(source: &Source, options: &Options) -> Result<Image> {
    let lower = || {
        simulator::Program::begin(source, &lowering_options(options, Arch::OLDEST)).map_err(Error::compile)
    };
    let ((bytes, interface), diagnostics) =
        reproducer::guard(source, || format!("--emit gpu {}", options.flags()), lower)?;
    Ok(Image { bytes, interface, diagnostics })
}

#[derive(Default)]
struct Cpu(Arc<State>);

#[derive(Default)]
struct State {
    streams: AtomicUsize,
    /// How often launches have been cancelled.
    cancellations: AtomicU64,
}

impl Backend for Cpu {
    fn properties(&self) -> &Properties {
        &PROPERTIES
    }

    fn memory(&self) -> Result<(usize, usize)> {
        // SAFETY: `sysconf` has no conditions.
        let ask = |name| unsafe { libc::sysconf(name) } as usize;
        Ok((
            ask(libc::_SC_AVPHYS_PAGES) * ask(libc::_SC_PAGESIZE),
            ask(libc::_SC_PHYS_PAGES) * ask(libc::_SC_PAGESIZE),
        ))
    }

    fn allocate(&self, _: MemoryKind, bytes: usize, _: RawStream) -> Result<(u64, Box<dyn Memory>)> {
        let buffer = simulator::Buffer::zeros(bytes).map_err(|cause| {
            Error::new(ErrorKind::Device, format!("cannot allocate {bytes} bytes: {cause}"))
        })?;
        Ok((buffer.addresses().start, Box::new(buffer)))
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize, _: RawStream) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) };
        Ok(())
    }

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded> {
        let _span = tracing::info_span!("simulator").entered();
        let (source, mut lowering) = (module.source(), lowering_options(options, Arch::OLDEST));
        let compile = || match module.as_bundle() {
            Some(bundle) => {
                let Image { bytes, interface, .. } = bundle.image(None, options)?;
                lowering.check = bundle.is_checked();
                simulator::Program::finish(&bytes, interface, &lowering).map_err(Error::compile)
            }
            None => simulator::Program::compile(source, &lowering).map_err(Error::compile),
        };
        let (program, diagnostics) =
            reproducer::guard(source, || format!("--emit gpu {}", options.flags()), compile)?;
        let program = Arc::new(program);
        let function = |(position, signature): (usize, &interface::Kernel)| -> Arc<dyn Entry> {
            let resources = Resources::declared(signature, &PROPERTIES);
            Arc::new(Function { state: self.0.clone(), program: program.clone(), position, resources })
        };
        let (entries, variables) =
            (program.signatures().enumerate().map(function).collect(), program.variables());
        Ok(Loaded { entries, variables, plan: program.plan.clone(), owner: program, diagnostics })
    }

    fn cancel(&self) {
        self.0.cancellations.fetch_add(1, Relaxed);
    }

    fn cancellations(&self) -> u64 {
        self.0.cancellations.load(Relaxed)
    }

    fn stream(&self, _: bool) -> Result<(RawStream, Owner)> {
        // CUDA gives the handles before these a meaning of their own.
        Ok((self.0.streams.fetch_add(1, Relaxed) + 3, Arc::new(())))
    }

    fn event(&self, _: bool) -> Result<Arc<dyn Event>> {
        Ok(Arc::new(CpuEvent(Instant::now().into())))
    }
}

impl Memory for simulator::Buffer {}

struct CpuEvent(Mutex<Instant>);

impl Event for CpuEvent {
    fn record(&self, _: RawStream) -> Result<()> {
        *lock(&self.0) = Instant::now();
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn since(&self, start: &dyn Event) -> Result<Duration> {
        let start =
            *lock(&(start as &dyn Any).downcast_ref::<Self>().expect("both events are of one device").0);
        Ok(lock(&self.0).duration_since(start))
    }
}

struct Function {
    state: Arc<State>,
    program: Arc<simulator::Program>,
    position: usize,
    resources: Resources,
}

impl Entry for Function {
    fn signature(&self) -> &interface::Kernel {
        self.program.signature(self.position)
    }

    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        // The system keeps 1 KiB of each block's shared memory.
        let each =
            (PROPERTIES.max_shared_bytes + 1024) / (self.resources.static_shared_bytes + shared_bytes + 1024);
        Ok(simulator::resident_blocks(threads).min(each * PROPERTIES.multiprocessors))
    }

    fn launch(&self, launch: &Launch, arguments: &[Argument], _: RawStream) -> Result<Findings> {
        let mut packed = simulator::Arguments::default();
        for (parameter, argument) in self.signature().parameters.iter().zip(arguments) {
            abi::expand(parameter, argument, |value| packed.push(value));
            if let (Parameter::Array(wanted), Argument::Array(array)) = (parameter, argument) {
                packed.push_allocation(array.allocation(), wanted.written);
            } else if let Argument::Array(array) = argument {
                packed.allow(array.allocation(), parameter.is_written());
            }
        }
        for described in arguments.iter().filter_map(|argument| argument.array()?.memory().described.get()) {
            packed.allow(described.allocation(), true);
        }
        let (cancellations, widen) = (&self.state.cancellations, |Dim3(sizes)| sizes.map(|size| size as u64));
        let before = cancellations.load(Relaxed);
        let launch = simulator::Launch {
            grid: widen(launch.grid),
            block: widen(launch.block),
            cluster: widen(launch.cluster_for(self.signature())),
            shared_bytes: launch.shared_bytes as u64,
            arguments: packed,
            cancelled: &|| cancellations.load(Relaxed) != before,
        };
        let name = &self.signature().name;
        // SAFETY: the gate has matched the arguments to the signature, and the caller holds the arrays.
        match unsafe { self.program.launch(self.position, &launch) } {
            Ok(()) => Ok(Findings::new()),
            Err(Failure::Faults(findings)) => Ok(findings),
            Err(Failure::Cancelled) => {
                Err(Error::new(ErrorKind::Cancelled, format!("'{name}' was cancelled")))
            }
            Err(Failure::OutOfMemory(cause)) => Err(Error::new(
                ErrorKind::Device,
                format!("the simulator has no memory to run '{name}': {cause}"),
            )),
        }
    }
}
