//! Asks NVIDIA's management library about the GPUs. Unlike CUDA, it can be asked before a fork.

use std::ffi::{c_int, c_uint, c_void};

use kopt_program::Arch;
use libloading::Library;

type Handle = *mut c_void;

/// The architecture of every GPU of the machine, whichever CUDA will show and in whatever order.
pub(super) fn architectures() -> Option<Vec<Arch>> {
    let ok = |status: c_int| (status == 0).then_some(());
    // SAFETY: these are the functions' types in `nvml.h`, and each gets places to write to.
    unsafe {
        // It may leave threads behind, so it stays loaded.
        let library = Box::leak(Box::new(Library::new("libnvidia-ml.so.1").ok()?));
        let start = library.get::<unsafe extern "C" fn() -> c_int>("nvmlInit_v2").ok()?;
        let stop = library.get::<unsafe extern "C" fn() -> c_int>("nvmlShutdown").ok()?;
        let count =
            library.get::<unsafe extern "C" fn(*mut c_uint) -> c_int>("nvmlDeviceGetCount_v2").ok()?;
        let find = library
            .get::<unsafe extern "C" fn(c_uint, *mut Handle) -> c_int>("nvmlDeviceGetHandleByIndex_v2")
            .ok()?;
        let capability = library
            .get::<unsafe extern "C" fn(Handle, *mut c_int, *mut c_int) -> c_int>(
                "nvmlDeviceGetCudaComputeCapability",
            )
            .ok()?;

        let architecture = |index| {
            let (mut gpu, mut major, mut minor) = (std::ptr::null_mut(), 0, 0);
            ok(find(index, &mut gpu))?;
            ok(capability(gpu, &mut major, &mut minor))?;
            Some(Arch::new(major as u32, minor as u32))
        };
        ok(start())?;
        let mut gpus = 0;
        // One that this process may not open is not CUDA's either.
        let all = ok(count(&mut gpus)).map(|()| (0..gpus).filter_map(architecture).collect());
        stop();
        all
    }
}
