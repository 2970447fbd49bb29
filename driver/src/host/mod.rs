//! Runs host code, and serves its requests with the driver's arrays, streams and launches.
#![allow(unsafe_code)]

mod buffers;
mod lanes;
mod serve;

use std::fmt;
use std::sync::Arc;

use kopt_dialects::Diagnostic;
use kopt_program::Arch;
use kopt_program::interface::{self, Parameter};
use kopt_simulator::{Failure, HostProgram};

use self::serve::Server;
use crate::compile::lowering_options;
use crate::{Argument, Device, Error, ErrorKind, OwnedArgument, Program, Result, gate, reproducer};

/// A function of a module's host code, compiled for this machine. Clones are cheap.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let device = Device::cpu();
/// let text = "func.func @number(%x: memref<4xindex>) {
///     %one = arith.constant 1 : index
///     %four = arith.constant 4 : index
///     gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
///                threads(%tx, %ty, %tz) in (%sx = %four, %sy = %one, %sz = %one) {
///       memref.store %tx, %x[%tx] : memref<4xindex>
///       gpu.terminator
///     }
///     return
/// }";
/// let number = device.load(&Module::parse("number.mlir", text)?, &Options::default())?.function("number")?;
/// let x = Array::from_slice(&device, &[0i64; 4])?;
/// number.call(&[(&x).into()])?;
/// assert_eq!(x.to_vec::<i64>()?, [0, 1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct HostFunction {
    program: Program,
    code: Arc<HostProgram>,
}

/// What a call of a [`HostFunction`] has produced.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Returned {
    /// The function's results. Arrays are on the function's device.
    pub results: Vec<OwnedArgument>,
    /// With [`Options::remarks`](crate::Options::remarks), what the optimiser did for its launches.
    pub diagnostics: Vec<Diagnostic>,
}

impl Program {
    /// Compiles the host function that the source calls `name`, whose launches are of this program's kernels.
    pub fn function(&self, name: &str) -> Result<HostFunction> {
        HostFunction::compile(self, name)
    }
}

impl HostFunction {
    pub(crate) fn compile(program: &Program, name: &str) -> Result<Self> {
        program.module.require_source("searched for host functions")?;
        let _span = tracing::info_span!("host code").entered();
        let (module, options) = (&program.module, lowering_options(&program.options, Arch::OLDEST));
        let compile = || {
            HostProgram::compile(module.source(), &options, module.signatures(), name).map_err(Error::compile)
        };
        let (code, _) = reproducer::guard(module.source(), || "--emit gpu".to_owned(), compile)?;
        Ok(Self { program: program.clone(), code: Arc::new(code) })
    }

    /// Its name and parameters.
    pub fn signature(&self) -> &interface::Kernel {
        &self.code.host.signature
    }

    /// The types of its results.
    pub fn results(&self) -> &[Parameter] {
        &self.code.host.results
    }

    /// Where its launches run, and its arguments must be.
    pub fn device(&self) -> &Device {
        &self.program.device
    }

    /// Checks the arguments as a launch does, runs the function, and waits for all the work that it has started.
    ///
    /// The first fault, of the host code or of a kernel, ends the call.
    pub fn call(&self, arguments: &[Argument]) -> Result<Returned> {
        gate::check_call(self.device(), self.signature(), arguments)?;
        let mut server = Server::new(&self.program, &self.code, arguments)?;
        let backend = self.device().backend();
        let before = backend.cancellations();
        let cancelled = || backend.cancellations() != before;
        // SAFETY: the server keeps each array's memory until it is freed, and then refuses accesses to it.
        let outcome = unsafe { self.code.run(&cancelled, |request, call| server.serve(request, call)) };
        // A kernel's fault comes before any that it has led the host code into.
        server.finish().and_then(|returned| outcome.map(|()| returned))
    }
}

/// How host code fails.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Faults(mut faults) => {
                // The note without a place names a thread.
                faults.iter_mut().for_each(|fault| fault.notes.retain(|note| note.location.is_some()));
                Self::fault(faults)
            }
            Failure::Cancelled => Self::new(ErrorKind::Cancelled, "the call was cancelled"),
            Failure::OutOfMemory(cause) => {
                Self::new(ErrorKind::Device, format!("host code has no memory to run in: {cause}"))
            }
        }
    }
}

impl fmt::Debug for HostFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HostFunction")
            .field("name", &self.signature().name)
            .field("device", self.device())
            .finish()
    }
}
