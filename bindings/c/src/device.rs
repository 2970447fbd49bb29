//! Places where arrays live and kernels run.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use kopt::{Arch, Device};
use num_enum::TryFromPrimitive;

use crate::boundary::{answer, c_string, choice, free, guard, invalid, make, need, text};
use crate::error::kopt_error;

/// A GPU, or the simulator. Handles that were opened under the same name are the same device.
pub struct kopt_device {
    pub(crate) inner: Device,
    name: CString,
}

/// What `kopt_device_query` can tell. The simulator has an H100's limits.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_device_fact {
    /// 90 for sm_90, and 0 for the simulator.
    Arch,
    /// The number of a GPU, as in "gpu:N". The simulator has none.
    Ordinal,
    /// The number of multiprocessors.
    Multiprocessors,
    /// The most threads that one multiprocessor holds.
    MaxThreadsPerMultiprocessor,
    /// The most blocks of a grid along x.
    MaxGridX,
    /// The same along y.
    MaxGridY,
    /// The same along z.
    MaxGridZ,
    /// The most threads of a block along x.
    MaxBlockX,
    /// The same along y.
    MaxBlockY,
    /// The same along z.
    MaxBlockZ,
    /// The most threads of a block in all.
    MaxThreads,
    /// The most shared memory of a block, static and dynamic together.
    MaxSharedBytes,
    /// The bytes of memory that are free.
    FreeBytes,
    /// The bytes of memory in all.
    TotalBytes,
}

/// How many GPUs this machine has.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_gpu_count(result: Option<&mut usize>) -> Option<Box<kopt_error>> {
    answer(result, || Ok(kopt::cuda::gpu_count()))
}

/// Opens "cpu" (the simulator), "gpu", "gpu:N", or "auto": the first GPU, or the simulator if there is none.
/// "auto" fails where a driver is installed and does not work.
/// A GPU is used through its primary context, as other CUDA libraries in the process use it.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_device_open(
    name: *const c_char,
    result: Option<&mut *mut kopt_device>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let inner = Device::open(text(name, "name")?)?;
        Ok(kopt_device { name: c_string(inner.name()), inner })
    })
}

/// The product's name, for people.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_name(
    device: Option<&kopt_device>,
    result: Option<&mut *const c_char>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(device, "device")?.name.as_ptr()))
}

/// A fact about the device.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_query(
    device: Option<&kopt_device>,
    fact: MaybeUninit<kopt_device_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    use kopt_device_fact as Fact;
    answer(result, || {
        let device = &need(device, "device")?.inner;
        let properties = device.properties();
        Ok(match choice(fact)? {
            Fact::Arch => properties.arch.map_or(0, Arch::number) as usize,
            Fact::Ordinal => properties.ordinal.ok_or_else(|| invalid("only a GPU has an ordinal"))?,
            Fact::Multiprocessors => properties.multiprocessors,
            Fact::MaxThreadsPerMultiprocessor => properties.max_threads_per_multiprocessor,
            Fact::MaxGridX => properties.max_grid[0],
            Fact::MaxGridY => properties.max_grid[1],
            Fact::MaxGridZ => properties.max_grid[2],
            Fact::MaxBlockX => properties.max_block[0],
            Fact::MaxBlockY => properties.max_block[1],
            Fact::MaxBlockZ => properties.max_block[2],
            Fact::MaxThreads => properties.max_threads,
            Fact::MaxSharedBytes => properties.max_shared_bytes,
            Fact::FreeBytes => device.memory()?.0,
            Fact::TotalBytes => device.memory()?.1,
        })
    })
}

/// Waits for the device, and gives all memory that no array has back to the system.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_empty_pool(device: Option<&kopt_device>) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(device, "device")?.inner.empty_pool()?))
}

/// Sets the stack of each GPU thread, which only recursion needs more of than the driver's default of 1 KiB.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_set_stack_bytes(
    device: Option<&kopt_device>,
    bytes: usize,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(device, "device")?.inner.set_stack_bytes(bytes)?))
}

/// Waits for the work of every stream. A kernel's fault shows here, unless an earlier call has reported it.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_synchronize(device: Option<&kopt_device>) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(device, "device")?.inner.synchronize()?))
}

/// From another thread, stops every launch that is running on the simulator. Each then fails as
/// `KOPT_ERROR_KIND_CANCELLED`. A GPU cannot be interrupted, so there this does nothing.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_cancel(device: Option<&kopt_device>) -> Option<Box<kopt_error>> {
    guard(|| need(device, "device").map(|device| device.inner.cancel()))
}

/// Frees a handle to a device.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_device_free(device: Option<Box<kopt_device>>) {
    free(device);
}
