//! Loading a module on a GPU, and launching its kernels.

use std::ffi::{CString, c_void};
use std::sync::{Arc, OnceLock};

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{CUfunction, CUfunction_attribute};

use kopt_passes::interface;
use smallvec::SmallVec;

use super::code::Code;
use super::context::Context;
use super::driver_version;
use crate::backend::{Entry, Limits, Loaded};
use crate::{Argument, Dim3, Launch, Module, Options, Result, Toolkit, abi, compile, gate};

/// The static and dynamic shared bytes that a block may have before its kernel opts in to more.
const SHARED_BYTES_BY_DEFAULT: usize = 48 * 1024;

pub(super) fn load(context: &Arc<Context>, module: &Module, options: &Options) -> Result<Loaded> {
    let image = compile::image(module, options, context.properties.arch)?;

    let _span = tracing::info_span!("load").entered();
    // SAFETY: the image is a whole cubin, or PTX that ends in NUL.
    let handle =
        context.call("load the module", || unsafe { cuda::module::load_data(image.bytes.as_ptr().cast()) });
    let handle =
        handle.map_err(|error| match (Toolkit::find().and_then(Toolkit::version), driver_version()) {
            (Ok((toolkit, _)), Ok((driver, _))) if toolkit > driver => error.with_note(format!(
                "the libraries are of CUDA {toolkit} and the driver is for CUDA {driver}; \
             update the driver, or set KOPT_CUDA_HOME to a toolkit of CUDA {driver}"
            )),
            _ => error,
        })?;
    let code = Arc::new(Code { context: context.clone(), handle, faults: image.interface.faults });
    let function = |kernel| Ok(Box::new(Function::find(&code, kernel)?) as Box<dyn Entry>);
    let entries = image.interface.kernels.into_iter().map(function).collect::<Result<_>>()?;
    Ok(Loaded { entries, diagnostics: image.diagnostics })
}

struct Function {
    code: Arc<Code>,
    handle: CUfunction,
    name: Arc<str>,
    signature: interface::Kernel,
    limits: Limits,
    opted_in: OnceLock<Result<()>>,
}

// SAFETY: the driver lets any number of threads launch a function at once, and its attributes are set only once.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    fn find(code: &Arc<Code>, signature: interface::Kernel) -> Result<Self> {
        let name: Arc<str> = signature.name.as_str().into();
        let symbol = CString::new(signature.symbol.as_str()).unwrap_or_default();
        let (handle, limits) = code.context.call(format_args!("load kernel '{name}'"), || {
            // SAFETY: the module is loaded.
            let handle = unsafe { cuda::module::get_function(code.handle, symbol) }?;
            Ok((handle, limits(&code.context, handle)?))
        })?;
        Ok(Self { code: code.clone(), handle, name, signature, limits, opted_in: OnceLock::new() })
    }

    /// Lets the function have all the shared memory that the device offers.
    fn opt_in(&self) -> Result<()> {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let dynamic = (self.limits.shared_bytes - self.limits.static_shared_bytes) as i32;
        // SAFETY: the function's module is loaded.
        self.code.context.call("raise the limit on shared memory", || unsafe {
            cuda::function::set_function_attribute(self.handle, attribute, dynamic)
        })
    }

    /// How many of the launch's blocks the GPU can hold at once.
    fn resident_blocks(&self, launch: &Launch) -> Result<usize> {
        let (context, threads) = (&self.code.context, launch.block.0.iter().product::<usize>() as i32);
        // SAFETY: the function's module is loaded.
        let each = context.call("count the blocks that can be resident", || unsafe {
            cuda::occupancy::max_active_block_per_multiprocessor(self.handle, threads, launch.shared_bytes)
        })?;
        Ok(each as usize * context.properties.multiprocessors)
    }
}

fn limits(context: &Context, function: CUfunction) -> Result<Limits, DriverError> {
    use CUfunction_attribute::*;
    let device = &context.properties;
    let get = |attribute| {
        // SAFETY: the function's module is loaded.
        unsafe { cuda::function::get_function_attribute(function, attribute) }.map(|value| value as usize)
    };
    Ok(Limits {
        grid: device.grid,
        block: device.block,
        threads: device.threads,
        registers: Some((get(CU_FUNC_ATTRIBUTE_NUM_REGS)?, get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?)),
        shared_bytes: device.shared_bytes,
        static_shared_bytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
    })
}

impl Entry for Function {
    fn signature(&self) -> &interface::Kernel {
        &self.signature
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn launch(&self, launch: &Launch, arguments: &[Argument]) -> Result<()> {
        if self.limits.static_shared_bytes + launch.shared_bytes > SHARED_BYTES_BY_DEFAULT {
            self.opted_in.get_or_init(|| self.opt_in()).clone()?;
        }
        let start = if self.signature.cooperative {
            gate::check_resident(&self.signature, launch, self.resident_blocks(launch)?)?;
            cuda::launch_cooperative_kernel
        } else {
            cuda::launch_kernel
        };
        let mut pointers = SmallVec::<[*mut c_void; 64]>::new();
        for (parameter, argument) in self.signature.parameters.iter().zip(arguments) {
            abi::expand(parameter, argument, |value| pointers.push(value.as_ptr().cast_mut().cast()));
        }
        // The gate has held each number to a limit that fits 32 bits.
        let narrow = |Dim3([x, y, z])| (x as u32, y as u32, z as u32);
        let (grid, block, shared) = (narrow(launch.grid), narrow(launch.block), launch.shared_bytes as u32);
        let context = &self.code.context;
        // SAFETY: the gate has matched the arguments to the signature, so there is a pointer to a value of the right
        // size for each parameter. The driver only reads them, and does so before it returns.
        context.call(format_args!("launch '{}'", self.name), || unsafe {
            start(self.handle, grid, block, shared, cuda::stream::null(), &mut pointers)
        })?;
        context.note_launch(&self.name, &self.code);
        Ok(())
    }
}
