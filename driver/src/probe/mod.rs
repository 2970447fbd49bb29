//! Starting the CUDA driver, and asking it about GPUs. None of this makes a context.
#![allow(unsafe_code)]

mod nvml;
pub(crate) mod process;

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};
use kopt_program::Arch;
use kopt_program::machine::Machine;

pub(crate) use self::process::refuse_after_fork;
use crate::{Error, ErrorKind, Properties, Result};

/// The oldest driver that has every function that this crate calls; cudarc panics on a missing one.
const OLDEST: (u32, u32) = (12, 0);

/// Why there is no GPU to use.
#[derive(Clone)]
enum NoGpu {
    /// The machine has no driver or no GPU, and the simulator may stand in.
    Absent(&'static str),
    Broken(String),
}

/// The newest CUDA release that the installed driver supports. The error says why there is no usable driver.
///
/// It does not start CUDA, so the process can still fork.
pub fn driver_version() -> Result<(u32, u32)> {
    load().map_err(NoGpu::into_error)
}

/// The number of GPUs that this process can use.
pub fn gpu_count() -> usize {
    try_gpu_count().unwrap_or(0)
}

/// As [`gpu_count`], but 0 means that there is no driver or no GPU. A driver that does not work is an error.
pub fn try_gpu_count() -> Result<usize> {
    match start() {
        Err(NoGpu::Absent(_)) => Ok(0),
        outcome => outcome.map_err(NoGpu::into_error),
    }
}

/// The number of the GPU whose own memory has this address. Pinned and managed memory is every GPU's, and gives `None`.
pub fn gpu_holding(address: u64) -> Option<usize> {
    use sys::CUpointer_attribute::*;
    start().ok()?;
    let get = |attribute| {
        let mut value = 0u32;
        // SAFETY: each of these attributes has at most 32 bits, and the driver only looks the address up.
        unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), attribute, address) }.result().ok()?;
        Some(value)
    };
    let is_own = get(CU_POINTER_ATTRIBUTE_MEMORY_TYPE)? == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32
        && get(CU_POINTER_ATTRIBUTE_IS_MANAGED)? == 0;
    get(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL).filter(|_| is_own).map(|ordinal| ordinal as usize)
}

/// The architecture of the first GPU, if kopt can compile for it.
///
/// It starts CUDA only if nothing else can tell which GPU is the first: where they differ, or without NVML.
pub(crate) fn first_usable_arch() -> Option<Arch> {
    static FIRST: OnceLock<Option<Arch>> = OnceLock::new();
    *FIRST.get_or_init(|| {
        load().ok()?;
        // A list that starts with no valid name hides every GPU.
        if env::var_os("CUDA_VISIBLE_DEVICES")
            .is_some_and(|list| list.is_empty() || list.as_bytes()[0] == b'-')
        {
            return None;
        }
        match nvml::architectures() {
            Some(all) if all.iter().all(|arch| *arch == all[0]) => {
                all.first().copied().filter(|arch| *arch >= Arch::OLDEST)
            }
            _ => inspect(0).ok()?.1.arch,
        }
    })
}

/// Loads the driver, and gives its version.
fn load() -> Result<(u32, u32), NoGpu> {
    static VERSION: OnceLock<Result<(u32, u32), NoGpu>> = OnceLock::new();
    let load = || {
        // SAFETY: loading libcuda has no conditions, and the symbols are only looked for.
        let is_whole = unsafe {
            // cudarc's probe unloads the library again, after which cuda-gdb no longer sees the process use it.
            std::mem::forget(libloading::Library::new("libcuda.so.1"));
            if !sys::is_culib_present() {
                return Err(NoGpu::Absent(
                    "cannot load libcuda; on a machine with an NVIDIA GPU, install its driver",
                ));
            }
            let exports = |name: &str| sys::culib().get::<*const ()>(name).is_ok();
            ["cuInit", "cuDriverGetVersion", "cuGetErrorName", "cuGetErrorString"].into_iter().all(exports)
        };
        if !is_whole {
            return Err(NoGpu::Broken(
                "libcuda lacks the functions of NVIDIA's driver; check LD_LIBRARY_PATH".into(),
            ));
        }
        let mut number = 0;
        // SAFETY: the function gets a place to write to.
        unsafe { sys::cuDriverGetVersion(&mut number) }.result().map_err(NoGpu::of)?;
        let version @ (major, minor) = (number as u32 / 1000, number as u32 % 1000 / 10);
        if version < OLDEST {
            let oldest = OLDEST.0;
            return Err(NoGpu::Broken(format!(
                "the driver is for CUDA {major}.{minor}; update it to one for CUDA {oldest}"
            )));
        }
        Ok(version)
    };
    VERSION.get_or_init(load).clone()
}

/// Starts CUDA, and counts its GPUs.
fn start() -> Result<usize, NoGpu> {
    static COUNT: OnceLock<Result<usize, NoGpu>> = OnceLock::new();
    if process::is_forked() {
        return Err(NoGpu::Broken(process::FORK_ADVICE.into()));
    }
    let start = || {
        let _span = tracing::info_span!("driver").entered();
        load()?;
        cuda::init().map_err(NoGpu::of)?;
        process::watch();
        cuda::device::get_count().map(|count| count as usize).map_err(NoGpu::of)
    };
    COUNT.get_or_init(start).clone()
}

impl NoGpu {
    fn of(error: DriverError) -> Self {
        use CUresult::*;
        Self::Broken(match error.0 {
            CUDA_ERROR_NO_DEVICE => {
                return Self::Absent("the driver sees none; check nvidia-smi and CUDA_VISIBLE_DEVICES");
            }
            CUDA_ERROR_STUB_LIBRARY => {
                "libcuda is a toolkit's stub; take its `stubs` folder out of LD_LIBRARY_PATH".into()
            }
            // Another library started it in the parent.
            CUDA_ERROR_NOT_INITIALIZED => {
                format!("the driver does not start; most likely {}", process::FORK_ADVICE)
            }
            CUDA_ERROR_SYSTEM_DRIVER_MISMATCH | CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => format!(
                "libcuda and the kernel's NVIDIA module are mismatched versions: {}; reboot after an update of the \
                 driver, or take a `compat` folder out of LD_LIBRARY_PATH",
                describe(error)
            ),
            _ => format!("the driver does not start: {}; check nvidia-smi", describe(error)),
        })
    }

    fn into_error(self) -> Error {
        match self {
            Self::Absent(why) => unavailable(why),
            Self::Broken(why) => unavailable(&why),
        }
    }
}

fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("no GPU is available: {why}"))
}

/// The driver's words for an error, and its name for it. A later driver has codes that cudarc's enum cannot name.
pub(crate) fn describe(error: DriverError) -> String {
    match (error.error_string(), error.error_name()) {
        (Ok(words), Ok(name)) => format!("{} ({})", words.to_string_lossy(), name.to_string_lossy()),
        _ => format!("error {}", error.0 as u32),
    }
}

/// The GPU of that number, if kopt can use it.
pub(crate) fn inspect(ordinal: usize) -> Result<(CUdevice, Properties)> {
    let count = start().map_err(NoGpu::into_error)?;
    if ordinal >= count {
        let message = format!("there is no GPU {ordinal}; the driver sees {count}, numbered from 0");
        return Err(Error::new(ErrorKind::Unavailable, message));
    }
    match query(ordinal).map_err(|error| unavailable(&describe(error)))? {
        (_, Properties { name, arch: Some(arch), .. }) if arch < Arch::OLDEST => {
            Err(unavailable(&format!("{name} is {arch}, and kopt needs {} or later", Arch::OLDEST)))
        }
        usable => Ok(usable),
    }
}

fn query(ordinal: usize) -> Result<(CUdevice, Properties), DriverError> {
    use CUdevice_attribute::*;
    let device = cuda::device::get(ordinal as i32)?;
    // SAFETY: the device came from the driver.
    let get =
        |attribute| unsafe { cuda::device::get_attribute(device, attribute) }.map(|value| value as usize);
    let [major, minor] =
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR].map(get);
    let along = |x, y, z| Ok::<_, DriverError>([get(x)?, get(y)?, get(z)?]);
    let properties = Properties {
        name: cuda::device::get_name(device)?,
        ordinal: Some(ordinal),
        arch: Some(Arch::new(major? as u32, minor? as u32)),
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        max_grid: along(
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        )?,
        max_block: along(
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
        )?,
        max_threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
    };
    Ok((device, properties))
}

pub(crate) fn machine(device: CUdevice) -> Result<Machine, DriverError> {
    use CUdevice_attribute::*;
    // SAFETY: the device came from the driver.
    let get = |attribute| unsafe { cuda::device::get_attribute(device, attribute) }.map(|value| value as u32);
    let arch = Arch::new(
        get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    let (usual, megahertz) = (Machine::of(arch), |clock| get(clock).map(|kilohertz| kilohertz / 1000));
    // The bus moves its width twice in each cycle.
    let bandwidth = megahertz(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?
        * get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?
        / 4000;
    Ok(Machine {
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        megahertz: megahertz(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        gigabytes_per_second: if bandwidth > 0 { bandwidth } else { usual.gigabytes_per_second },
        threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        blocks: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
        shared_kibibytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)? >> 10,
        f32_lanes: usual.f32_lanes,
        f64_lanes: usual.f32_lanes / get(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?.max(1),
    })
}
