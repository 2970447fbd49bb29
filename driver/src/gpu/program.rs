//! Loading a module on a GPU, and launching its kernels.

use std::ffi::{CString, c_void};
use std::sync::{Arc, OnceLock};

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute};
use kopt_program::interface;
use smallvec::SmallVec;

use super::code::Code;
use super::context::Context;
use crate::backend::{Entry, Findings, Loaded, RawStream, Record};
use crate::probe::driver_version;
use crate::{Argument, Dim3, Launch, Module, Options, Resources, Result, Toolkit, abi};

/// The static and dynamic shared bytes that a block may have before its kernel opts in to more.
const SHARED_BYTES_BY_DEFAULT: usize = 48 * 1024;

pub(super) fn load(context: &Arc<Context>, module: &Module, options: &Options) -> Result<Loaded> {
    let arch = context.properties.arch.expect("a GPU has an architecture");
    // Code that will run only here may use what only this architecture has, such as `wgmma`.
    let image = module.image(options, arch).or_else(|error| {
        let Some(specific) = arch.specific().filter(|_| options.arch.is_none()) else { return Err(error) };
        module.image(&Options { arch: Some(specific), ..options.clone() }, arch).or(Err(error))
    })?;
    let mut interface = image.interface;
    // Only raising finds the variables of code at LLVM's level.
    if options.variant().is_none() {
        let unknown = module.interface().variables.iter().filter(|it| !interface.variables.contains(it));
        interface.variables.extend(Vec::from_iter(unknown.cloned()));
    }
    let code = Code::load(context, &image.bytes, interface.faults).map_err(|error| {
        match (Toolkit::find().and_then(Toolkit::version), driver_version()) {
            (Ok((toolkit, _)), Ok((driver, _))) if toolkit > driver => error.with_note(format!(
                "the libraries are of CUDA {toolkit} and the driver is for CUDA {driver}; \
             update the driver, or set KOPT_CUDA_HOME to a toolkit of CUDA {driver}"
            )),
            _ => error,
        }
    })?;
    let function = |kernel| Ok(Arc::new(Function::find(&code, kernel)?) as Arc<dyn Entry>);
    let variable =
        |variable: interface::Variable| code.variable(&variable.symbol).map(|address| (variable, address));
    Ok(Loaded {
        entries: interface.kernels.into_iter().map(function).collect::<Result<_>>()?,
        variables: interface.variables.into_iter().map(variable).collect::<Result<_>>()?,
        plan: interface.plan,
        owner: code,
        diagnostics: image.diagnostics,
    })
}

struct Function {
    code: Arc<Code>,
    record: Option<Arc<dyn Record>>,
    handle: CUfunction,
    name: Arc<str>,
    signature: interface::Kernel,
    resources: Resources,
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
        let (handle, mut resources) = code.context.call(format_args!("load kernel '{name}'"), || {
            // SAFETY: the module is loaded.
            let handle = unsafe { cuda::module::get_function(code.handle, symbol) }?;
            Ok((handle, resources(handle)?))
        })?;
        resources.static_shared_bytes += signature.extra_shared_bytes as usize;
        Ok(Self {
            code: code.clone(),
            record: code.record(),
            handle,
            name,
            signature,
            resources,
            opted_in: OnceLock::new(),
        })
    }

    /// The dynamic shared bytes to ask the driver for, given the user's. If a block then needs more than the default,
    /// the function is allowed all that the device offers.
    fn allow_shared(&self, dynamic_bytes: usize) -> Result<usize> {
        let (context, fixed) = (&self.code.context, self.resources.static_shared_bytes);
        let extra = self.signature.extra_shared_bytes as usize;
        if fixed + dynamic_bytes > SHARED_BYTES_BY_DEFAULT {
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let most = (context.properties.max_shared_bytes + extra - fixed) as i32;
            // SAFETY: the function's module is loaded.
            let raise = || unsafe { cuda::function::set_function_attribute(self.handle, attribute, most) };
            self.opted_in.get_or_init(|| context.call("raise the limit on shared memory", raise)).clone()?;
        }
        Ok(dynamic_bytes + extra)
    }
}

fn resources(function: CUfunction) -> Result<Resources, DriverError> {
    use CUfunction_attribute::*;
    let get = |attribute| {
        // SAFETY: the function's module is loaded.
        unsafe { cuda::function::get_function_attribute(function, attribute) }.map(|value| value as usize)
    };
    Ok(Resources {
        registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
        local_bytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
        static_shared_bytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
    })
}

impl Entry for Function {
    fn signature(&self) -> &interface::Kernel {
        &self.signature
    }

    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        let shared_bytes = self.allow_shared(shared_bytes)?;
        let context = &self.code.context;
        // SAFETY: the function's module is loaded.
        let each = context.call("count the blocks that can be resident", || unsafe {
            cuda::occupancy::max_active_block_per_multiprocessor(self.handle, threads as i32, shared_bytes)
        })?;
        Ok(each as usize * context.properties.multiprocessors)
    }

    fn record(&self) -> Option<&Arc<dyn Record>> {
        self.record.as_ref()
    }

    fn launch(&self, launch: &Launch, arguments: &[Argument], stream: RawStream) -> Result<Findings> {
        let shared = self.allow_shared(launch.shared_bytes)? as u32;
        let mut pointers = SmallVec::<[*mut c_void; 64]>::new();
        for (parameter, argument) in self.signature.parameters.iter().zip(arguments) {
            abi::expand(parameter, argument, |value| pointers.push(value.as_ptr().cast_mut().cast()));
        }
        // The gate has held each number to a limit that fits 32 bits.
        let narrow = |Dim3([x, y, z])| (x as u32, y as u32, z as u32);
        let (grid, block) = (narrow(launch.grid), narrow(launch.block));
        let context = &self.code.context;
        let function =
            if self.signature.cooperative { cuda::launch_cooperative_kernel } else { cuda::launch_kernel };
        // SAFETY: the gate has matched the arguments to the signature, so there is a pointer to a value of the right
        // size for each parameter. The driver only reads them, and does so before it returns.
        let call = || unsafe {
            match launch.has_clusters() {
                true => launch_clusters(
                    self.handle,
                    [grid, block, narrow(launch.cluster)],
                    shared,
                    stream,
                    &mut pointers,
                ),
                false => function(self.handle, grid, block, shared, stream as _, &mut pointers),
            }
        };
        context.call_harmless(format_args!("launch '{}'", self.name), call)?;
        context.note_launch(&self.name);
        Ok(Findings::new())
    }
}

/// As `cuda::launch_kernel`, whose conditions hold of it too.
unsafe fn launch_clusters(
    function: sys::CUfunction,
    [grid, block, (x, y, z)]: [(u32, u32, u32); 3],
    shared_bytes: u32,
    stream: RawStream,
    parameters: &mut [*mut c_void],
) -> Result<(), cudarc::driver::DriverError> {
    // SAFETY: zeros are a valid attribute, and the configuration outlives the call.
    unsafe {
        let mut cluster: sys::CUlaunchAttribute = std::mem::zeroed();
        cluster.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        (cluster.value.clusterDim.x, cluster.value.clusterDim.y, cluster.value.clusterDim.z) = (x, y, z);
        let configuration = sys::CUlaunchConfig {
            gridDimX: grid.0,
            gridDimY: grid.1,
            gridDimZ: grid.2,
            blockDimX: block.0,
            blockDimY: block.1,
            blockDimZ: block.2,
            sharedMemBytes: shared_bytes,
            hStream: stream as _,
            attrs: &mut cluster,
            numAttrs: 1,
        };
        sys::cuLaunchKernelEx(&configuration, function, parameters.as_mut_ptr(), std::ptr::null_mut())
            .result()
    }
}
