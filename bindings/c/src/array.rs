//! Arrays in a device's memory, kopt's own or another library's.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use kopt::{Array, MemoryKind};
use num_enum::TryFromPrimitive;

use crate::boundary::{Result, answer, bytes, bytes_mut, choice, free, guard, invalid, list, make, need};
use crate::device::kopt_device;
use crate::error::kopt_error;
use crate::types::{decode, encode, kopt_type};

/// An array in a device's memory. Views share the memory, which lives as long as any of them, or any launch or
/// graph that has one. Strides and offsets count elements, and may be negative.
pub struct kopt_array {
    pub(crate) inner: Array,
}

/// Where a GPU's array lies. To the simulator all three are the same.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_memory {
    /// In the GPU's own memory.
    Device,
    /// In the host's memory, locked so that copies need not wait. Kernels can reach it too, slowly.
    Pinned,
    /// Moved to whichever of the host and the GPU touches it.
    Managed,
}

/// What `kopt_array_query` can tell.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_array_fact {
    /// The `kopt_type` of its elements.
    Type,
    /// The address in the device's memory of the element whose indices are all 0.
    Address,
    /// 1 if the elements lie one after another in row-major order.
    Contiguous,
    /// 1 if writes are refused.
    ReadOnly,
}

/// Tells the owner of something wrapped that kopt is done with it. Any thread may call it, and it must not unwind.
pub type kopt_release = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// A new array of zeros. Neither making an array nor freeing one waits for the device.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_new(
    device: Option<&kopt_device>,
    memory: MaybeUninit<kopt_memory>,
    element: kopt_type,
    rank: usize,
    shape: *const usize,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let kind = match choice(memory)? {
            kopt_memory::Device => MemoryKind::Device,
            kopt_memory::Pinned => MemoryKind::Pinned,
            kopt_memory::Managed => MemoryKind::Managed,
        };
        let (device, shape) = (&need(device, "device")?.inner, list(shape, rank, "shape")?);
        Ok(kopt_array { inner: Array::zeros_in(device, kind, decode(element)?, shape)? })
    })
}

/// Another library's array, without a copy. `address` is that of the element whose indices are all 0; for the
/// simulator it is an address in this process.
///
/// The memory must stay usable until `release(context)`, and until the launches and copies that use it have ended.
/// `release` is called once, when nothing has the array any more and a call finds that kopt's work on it has ended;
/// `kopt_device_synchronize` always does. It may be NULL, and is not called if this fails.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_wrap(
    device: Option<&kopt_device>,
    address: u64,
    element: kopt_type,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
    release: kopt_release,
    context: *mut c_void,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let (device, element) = (&need(device, "device")?.inner, decode(element)?);
        let (shape, strides) = (list(shape, rank, "shape")?, list(strides, rank, "strides")?);
        if address == 0 && !shape.contains(&0) {
            return Err(invalid("only an empty array may have the address 0"));
        }
        Loan::lend(release, context, |loan| {
            Ok(kopt_array { inner: Array::from_raw(device, address, element, shape, strides, loan)? })
        })
    })
}

/// A view that starts `offset` elements after the array's first, and must stay within the allocation.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_view(
    array: Option<&kopt_array>,
    offset: isize,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let (shape, strides) = (list(shape, rank, "shape")?, list(strides, rank, "strides")?);
        Ok(kopt_array { inner: need(array, "array")?.inner.view(offset, shape, strides)? })
    })
}

/// CUDA's `CUtensorMap` for copying tiles of the array, as 128 bytes on its device. It keeps the array alive.
/// `swizzle` is 0, 32, 64 or 128. What lies outside the array reads as zero, or with `fills_nan` as NaN.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_tensor_map(
    array: Option<&kopt_array>,
    rank: usize,
    tile: *const usize,
    swizzle: usize,
    fills_nan: bool,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let mut tiles = kopt::Tiles::new(list(tile, rank, "tile")?);
        (tiles.swizzle, tiles.fills_nan) = (swizzle, fills_nan);
        Ok(kopt_array { inner: need(array, "array")?.inner.tensor_map(&tiles)? })
    })
}

/// A view of a contiguous array's elements in another shape.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_reshape(
    array: Option<&kopt_array>,
    rank: usize,
    shape: *const usize,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        Ok(kopt_array { inner: need(array, "array")?.inner.reshape(list(shape, rank, "shape")?)? })
    })
}

/// A view that refuses writes: from the host, by a copy, and by any kernel that may write this argument.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_array_read_only(
    array: Option<&kopt_array>,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_array { inner: need(array, "array")?.inner.clone().read_only() }))
}

/// Waits for earlier launches, and copies every element to the host in row-major order. `size` is their bytes.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_read(
    array: Option<&kopt_array>,
    data: *mut c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(array, "array")?.inner.read_bytes(bytes_mut(data, size)?)?))
}

/// Waits for earlier launches, and overwrites every element in row-major order. `size` is their bytes.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_array_write(
    array: Option<&kopt_array>,
    data: *const c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| Ok(need(array, "array")?.inner.write_bytes(bytes(data, size)?)?))
}

/// The number of dimensions, and the size and the stride of each.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_array_layout(
    array: Option<&kopt_array>,
    rank: Option<&mut usize>,
    shape: Option<&mut *const usize>,
    strides: Option<&mut *const isize>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let array = &need(array, "array")?.inner;
        let (rank, shape, strides) = (need(rank, "rank")?, need(shape, "shape")?, need(strides, "strides")?);
        (*rank, *shape, *strides) = (array.shape().len(), array.shape().as_ptr(), array.strides().as_ptr());
        Ok(())
    })
}

/// A fact about the array.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_array_query(
    array: Option<&kopt_array>,
    fact: MaybeUninit<kopt_array_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || {
        let array = &need(array, "array")?.inner;
        Ok(match choice(fact)? {
            kopt_array_fact::Type => encode(array.element()) as usize,
            kopt_array_fact::Address => array.address() as usize,
            kopt_array_fact::Contiguous => array.is_contiguous().into(),
            kopt_array_fact::ReadOnly => array.is_read_only().into(),
        })
    })
}

/// Frees a handle to an array.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_array_free(array: Option<Box<kopt_array>>) {
    free(array);
}

/// Something of the caller's that kopt uses. Dropping it gives it back.
pub(crate) struct Loan {
    release: kopt_release,
    context: *mut c_void,
}

// SAFETY: the header says that any thread may call `release`, and nothing else is done with the context.
unsafe impl Send for Loan {}
// SAFETY: as above.
unsafe impl Sync for Loan {}

impl Loan {
    /// Gives `wrap` an owner, which holds the loan only once `wrap` has succeeded.
    pub(crate) unsafe fn lend<T>(
        release: kopt_release,
        context: *mut c_void,
        wrap: impl FnOnce(Arc<OnceLock<Self>>) -> Result<T>,
    ) -> Result<T> {
        let owner = Arc::new(OnceLock::new());
        let wrapped = wrap(owner.clone())?;
        owner.get_or_init(|| Self { release, context });
        Ok(wrapped)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the caller of `lend` gave this function for this context.
            unsafe { release(self.context) };
        }
    }
}
