//! Launches a kernel that kopt has linked but did not write, as another host program would.
#![allow(unsafe_code)]

use cudarc::driver::{CudaContext, DriverError, result as driver};
use kopt::{Array, Artifact};

/// Runs `k(float *)` to its end, with a thread for each element.
pub fn launch(cubin: &Artifact, x: &Array) -> Result<(), DriverError> {
    let context = CudaContext::new(0)?;
    let (mut address, block) = (x.address(), (x.shape()[0] as u32, 1, 1));
    // SAFETY: the cubin is whole, its kernel takes one pointer, and both live until the kernel has ended.
    unsafe {
        let module = driver::module::load_data(cubin.bytes().as_ptr().cast())?;
        let function = driver::module::get_function(module, c"k".into())?;
        let parameters = &mut [(&raw mut address).cast()];
        driver::launch_kernel(function, (1, 1, 1), block, 0, driver::stream::null(), parameters)?;
        context.synchronize()?;
        driver::module::unload(module)
    }
}
