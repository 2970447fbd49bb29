//! Launches, put together by setters so that they can gain more.

use std::ffi::c_void;
use std::sync::{PoisonError, RwLock};

use kopt::{Argument, Dim3, Kernel, Launch, OwnedArgument};

use crate::arguments;
use crate::array::kopt_array;
use crate::boundary::{Result, at, bytes, free, guard, invalid, make, need};
use crate::error::kopt_error;
use crate::program::kopt_kernel;
use crate::stream::kopt_stream;
use crate::types::kopt_type;

/// A kernel with a grid, a block and arguments. It can be started any number of times, and changed in between.
pub struct kopt_launch {
    kernel: Kernel,
    settings: RwLock<Settings>,
}

struct Settings {
    grid: Option<Dim3>,
    block: Option<Dim3>,
    cluster: Dim3,
    shared_bytes: usize,
    arguments: Vec<Option<OwnedArgument>>,
}

/// A launch of the kernel. The grid, the block and every argument must be set before it starts.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_new(
    kernel: Option<&kopt_kernel>,
    result: Option<&mut *mut kopt_launch>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let kernel = need(kernel, "kernel")?.inner.clone();
        let arguments = kernel.signature().parameters.iter().map(|_| None).collect();
        let settings =
            Settings { grid: None, block: None, cluster: 1.into(), shared_bytes: 0, arguments }.into();
        Ok(kopt_launch { kernel, settings })
    })
}

/// Sets the blocks of the grid. An empty grid does nothing.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_set_grid(
    launch: Option<&kopt_launch>,
    x: usize,
    y: usize,
    z: usize,
) -> Option<Box<kopt_error>> {
    guard(|| change(launch, |settings| settings.grid = Some(Dim3([x, y, z]))))
}

/// Sets the threads of each block.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_set_block(
    launch: Option<&kopt_launch>,
    x: usize,
    y: usize,
    z: usize,
) -> Option<Box<kopt_error>> {
    guard(|| change(launch, |settings| settings.block = Some(Dim3([x, y, z]))))
}

/// Sets the blocks of each cluster, which is one at first. More need sm_90, and must divide the grid.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_set_cluster(
    launch: Option<&kopt_launch>,
    x: usize,
    y: usize,
    z: usize,
) -> Option<Box<kopt_error>> {
    guard(|| change(launch, |settings| settings.cluster = Dim3([x, y, z])))
}

/// Sets the dynamic shared memory of each block, which is 0 at first.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_set_shared_bytes(
    launch: Option<&kopt_launch>,
    bytes: usize,
) -> Option<Box<kopt_error>> {
    guard(|| change(launch, |settings| settings.shared_bytes = bytes))
}

/// Sets the argument at `index` to the value that has these bytes in memory.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_launch_set_scalar(
    launch: Option<&kopt_launch>,
    index: usize,
    element: kopt_type,
    data: *const c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| set(launch, index, arguments::scalar(element, data, size)?))
}

/// Sets the argument at `index` to an array, which the launch keeps alive.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_set_array(
    launch: Option<&kopt_launch>,
    index: usize,
    array: Option<&kopt_array>,
) -> Option<Box<kopt_error>> {
    guard(|| set(launch, index, OwnedArgument::Array(need(array, "array")?.inner.clone())))
}

/// Sets the argument at `index` to a struct as it lies in memory.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_launch_set_bytes(
    launch: Option<&kopt_launch>,
    index: usize,
    data: *const c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| set(launch, index, OwnedArgument::Bytes(bytes(data, size)?.into())))
}

/// Does all that `kopt_launch_start` would do before it starts the kernel, so that starting is quick.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_prepare(launch: Option<&kopt_launch>) -> Option<Box<kopt_error>> {
    guard(|| need(launch, "launch")?.with(Kernel::prepare))
}

/// Checks the launch against the kernel's parameters and the device's limits, and starts it. A NULL stream is the
/// default one. The call may return before the kernel ends.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_start(
    launch: Option<&kopt_launch>,
    stream: Option<&kopt_stream>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        need(launch, "launch")?.with(|kernel, shape, arguments| match stream {
            Some(stream) => kernel.launch_on(&stream.inner, shape, arguments),
            None => kernel.launch(shape, arguments),
        })
    })
}

/// Frees a launch.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_free(launch: Option<Box<kopt_launch>>) {
    free(launch);
}

fn change<T>(launch: Option<&kopt_launch>, change: impl FnOnce(&mut Settings) -> T) -> Result<T> {
    Ok(change(&mut need(launch, "launch")?.settings.write().unwrap_or_else(PoisonError::into_inner)))
}

/// The old argument is dropped outside the lock, since that may call the owner of foreign memory.
fn set(launch: Option<&kopt_launch>, index: usize, argument: OwnedArgument) -> Result<()> {
    at(&need(launch, "launch")?.kernel.signature().parameters, index, "parameter")?;
    change(launch, |settings| settings.arguments[index].replace(argument)).map(drop)
}

impl kopt_launch {
    pub(crate) fn with<T>(
        &self,
        work: impl FnOnce(&Kernel, Launch, &[Argument]) -> kopt::Result<T>,
    ) -> Result<T> {
        let settings = self.settings.read().unwrap_or_else(PoisonError::into_inner);
        let unset = |what: &str| invalid(format!("the launch's {what} is not set"));
        let grid = settings.grid.ok_or_else(|| unset("grid"))?;
        let block = settings.block.ok_or_else(|| unset("block"))?;
        let arguments = arguments::lend(&settings.arguments, "launch")?;
        let shape =
            Launch::new(grid, block).with_cluster(settings.cluster).with_shared_bytes(settings.shared_bytes);
        Ok(work(&self.kernel, shape, &arguments)?)
    }
}
