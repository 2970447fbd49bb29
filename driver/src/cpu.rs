//! The simulator as a device. It has an H100's limits, so that what it accepts a GPU does too.
//!
//! A launch runs before it returns. Its fault still waits for the next synchronisation, as on a GPU.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use kopt_passes::Arch;
use kopt_passes::interface::{self, Parameter};
use kopt_simulator::{self as simulator, Failure};

use crate::backend::{Backend, Entry, Limits, Loaded, Memory};
use crate::compile::lowering_options;
use crate::{Argument, Dim3, Error, ErrorKind, Launch, Module, Options, Result, abi, gate};

pub(crate) fn open() -> Arc<dyn Backend> {
    static CPU: LazyLock<Arc<dyn Backend>> = LazyLock::new(another);
    CPU.clone()
}

/// A simulator with faults and cancellations of its own.
pub(crate) fn another() -> Arc<dyn Backend> {
    Arc::new(Cpu::default())
}

#[derive(Default)]
struct Cpu(Arc<State>);

#[derive(Default)]
struct State {
    /// The first fault since the last synchronisation.
    fault: Mutex<Option<Error>>,
    /// How often launches have been cancelled.
    cancellations: AtomicU64,
}

impl Backend for Cpu {
    fn name(&self) -> &str {
        "the simulator"
    }

    fn arch(&self) -> Option<Arch> {
        None
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let buffer = simulator::Buffer::zeros(bytes).map_err(|cause| {
            Error::new(ErrorKind::Device, format!("cannot allocate {bytes} bytes: {cause}"))
        })?;
        Ok(Box::new(Buffer { state: self.0.clone(), buffer }))
    }

    fn load(&self, module: &Module, options: &Options) -> Result<Loaded> {
        let _span = tracing::info_span!("simulator").entered();
        let (program, diagnostics) =
            simulator::Program::compile(module.source(), &lowering_options(options, Arch::OLDEST))
                .map_err(Error::compile)?;
        let program = Arc::new(program);
        let function = |(position, signature)| -> Box<dyn Entry> {
            Box::new(Function {
                state: self.0.clone(),
                program: program.clone(),
                position,
                limits: limits(signature),
            })
        };
        Ok(Loaded { entries: program.signatures().enumerate().map(function).collect(), diagnostics })
    }

    fn synchronize(&self) -> Result<()> {
        self.0.take_fault()
    }

    fn cancel(&self) {
        self.0.cancellations.fetch_add(1, Relaxed);
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        work().and_then(|()| self.synchronize()).map(|()| start.elapsed())
    }
}

impl State {
    fn take_fault(&self) -> Result<()> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}

fn limits(signature: &interface::Kernel) -> Limits {
    Limits {
        grid: [i32::MAX as usize, 65535, 65535],
        block: [1024, 1024, 64],
        threads: 1024,
        registers: None,
        shared_bytes: 227 << 10,
        static_shared_bytes: signature.static_shared_bytes as usize,
    }
}

struct Buffer {
    state: Arc<State>,
    buffer: simulator::Buffer,
}

impl Memory for Buffer {
    fn address(&self) -> u64 {
        self.buffer.addresses().start
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.state.take_fault().map(|()| self.buffer.read(offset, bytes))
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffer.write(offset, bytes);
        Ok(())
    }
}

struct Function {
    state: Arc<State>,
    program: Arc<simulator::Program>,
    position: usize,
    limits: Limits,
}

impl Entry for Function {
    fn signature(&self) -> &interface::Kernel {
        self.program.signature(self.position)
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn launch(&self, launch: &Launch, arguments: &[Argument]) -> Result<()> {
        if self.signature().cooperative {
            gate::check_resident(
                self.signature(),
                launch,
                simulator::resident_blocks(launch.block.0.iter().product()),
            )?;
        }
        let mut packed = simulator::Arguments::default();
        for (parameter, argument) in self.signature().parameters.iter().zip(arguments) {
            abi::expand(parameter, argument, |value| packed.push(value));
            if let (Parameter::Array(wanted), Argument::Array(array)) = (parameter, argument) {
                packed.push_allocation(array.allocation(), wanted.written);
            } else if let Argument::Array(array) = argument {
                packed.allow(array.allocation(), parameter.is_written());
            }
        }
        let (cancellations, widen) = (&self.state.cancellations, |Dim3(sizes)| sizes.map(|size| size as u64));
        let before = cancellations.load(Relaxed);
        let launch = simulator::Launch {
            grid: widen(launch.grid),
            block: widen(launch.block),
            shared_bytes: launch.shared_bytes as u64,
            arguments: packed,
            cancelled: &|| cancellations.load(Relaxed) != before,
        };
        let name = &self.signature().name;
        // SAFETY: the gate has matched the arguments to the signature, and the caller holds the arrays.
        match unsafe { self.program.launch(self.position, &launch) } {
            Ok(()) => Ok(()),
            Err(Failure::Faults(findings)) => {
                self.state
                    .fault
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .get_or_insert(Error::fault(findings));
                Ok(())
            }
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
