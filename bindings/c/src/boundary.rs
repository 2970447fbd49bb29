//! Checks what comes from C, and keeps panics from going there.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{ptr, slice};

use num_enum::TryFromPrimitive;

use crate::error::{kopt_error, kopt_error_kind};

pub(crate) type Result<T> = std::result::Result<T, Box<kopt_error>>;

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<kopt_error>> {
    // The library has its own copy of Rust's runtime, so this silences no other code in the process.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| panic::set_hook(Box::new(|_| ())));
    panic::catch_unwind(AssertUnwindSafe(body)).map(Result::err).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        let message = format!("internal error in kopt: {}", cause.unwrap_or("a panic"));
        Some(kopt_error::new(kopt_error_kind::Internal, message))
    })
}

/// Runs a body that makes a handle. Without a place for the handle, nothing is done.
pub(crate) fn make<T: Send + Sync>(
    result: Option<&mut *mut T>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let result = need(result, "result")?;
        *result = ptr::null_mut();
        *result = Box::into_raw(Box::new(body()?));
        Ok(())
    })
}

/// Runs a body that answers with a number or a borrowed pointer.
pub(crate) fn answer<T: Copy>(
    result: Option<&mut T>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let result = need(result, "result")?;
        *result = body()?;
        Ok(())
    })
}

/// Frees a handle. C has no way to hear of a failure here.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

pub(crate) fn invalid(message: impl Into<String>) -> Box<kopt_error> {
    kopt_error::new(kopt_error_kind::Invalid, message.into())
}

pub(crate) fn need<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| invalid(format!("'{name}' must not be NULL")))
}

pub(crate) fn at<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    let count = items.len();
    items.get(index).ok_or_else(|| invalid(format!("there is no {what} {index}; the count is {count}")))
}

pub(crate) fn choice<T: TryFromPrimitive<Primitive = u32>>(raw: MaybeUninit<T>) -> Result<T> {
    // SAFETY: `T` is represented as a `u32`, and C has passed one.
    let number = unsafe { raw.as_ptr().cast::<u32>().read() };
    T::try_from_primitive(number).map_err(|_| invalid(format!("{number} is not a {}", T::NAME)))
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    need(pointer.as_ref(), name)?;
    CStr::from_ptr(pointer).to_str().map_err(|why| invalid(format!("'{name}' must be UTF-8: {why}")))
}

pub(crate) unsafe fn list<'a, T>(pointer: *const T, length: usize, name: &str) -> Result<&'a [T]> {
    Ok(slice::from_raw_parts(start(pointer.cast_mut(), length, name)?, length))
}

pub(crate) unsafe fn list_mut<'a, T>(pointer: *mut T, length: usize, name: &str) -> Result<&'a mut [T]> {
    Ok(slice::from_raw_parts_mut(start(pointer, length, name)?, length))
}

pub(crate) unsafe fn bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8]> {
    list(data.cast(), size, "data")
}

pub(crate) unsafe fn bytes_mut<'a>(data: *mut c_void, size: usize) -> Result<&'a mut [u8]> {
    list_mut(data.cast(), size, "data")
}

/// Where a slice of that length may start.
fn start<T>(pointer: *mut T, length: usize, name: &str) -> Result<*mut T> {
    if length == 0 {
        return Ok(ptr::dangling_mut());
    }
    if length > isize::MAX as usize / size_of::<T>() {
        return Err(invalid(format!("'{name}' cannot have the length {length}")));
    }
    need(Some(pointer).filter(|pointer| !pointer.is_null()), name)
}

/// A NUL would cut the text short, so it is spelled as MLIR spells it.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\00")).expect("no NUL is left")
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
