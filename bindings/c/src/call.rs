//! Calls of host functions.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kopt::{HostFunction, OwnedArgument};

use crate::arguments;
use crate::array::kopt_array;
use crate::boundary::{Result, answer, at, bytes, bytes_mut, free, guard, invalid, make, need, text};
use crate::error::kopt_error;
use crate::program::kopt_program;
use crate::signature::kopt_signature;
use crate::types::kopt_type;

/// A host function with its arguments, and the results of its last run. It can be run any number of times.
pub struct kopt_call {
    function: HostFunction,
    signature: kopt_signature,
    arguments: Mutex<Vec<Option<OwnedArgument>>>,
    results: Mutex<Vec<OwnedArgument>>,
}

/// Compiles the host function that the source calls `name`. Every argument must be set before the call runs.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_call_new(
    program: Option<&kopt_program>,
    name: *const c_char,
    result: Option<&mut *mut kopt_call>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let function = need(program, "program")?.inner.function(text(name, "name")?)?;
        let arguments = vec![None; function.signature().parameters.len()].into();
        Ok(kopt_call {
            signature: kopt_signature::new(function.signature()),
            function,
            arguments,
            results: Mutex::default(),
        })
    })
}

/// The function's name and parameters.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_call_signature(
    call: Option<&kopt_call>,
    result: Option<&mut *const kopt_signature>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(&raw const need(call, "call")?.signature))
}

/// Sets the argument at `index` to the value that has these bytes in memory.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_call_set_scalar(
    call: Option<&kopt_call>,
    index: usize,
    element: kopt_type,
    data: *const c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| set(call, index, arguments::scalar(element, data, size)?))
}

/// Sets the argument at `index` to an array, which the call keeps alive.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_call_set_array(
    call: Option<&kopt_call>,
    index: usize,
    array: Option<&kopt_array>,
) -> Option<Box<kopt_error>> {
    guard(|| set(call, index, OwnedArgument::Array(need(array, "array")?.inner.clone())))
}

/// Sets the argument at `index` to a struct as it lies in memory.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_call_set_bytes(
    call: Option<&kopt_call>,
    index: usize,
    data: *const c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| set(call, index, OwnedArgument::Bytes(bytes(data, size)?.into())))
}

/// Checks the arguments, runs the function, and waits for all the work that it has started.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_call_run(call: Option<&kopt_call>) -> Option<Box<kopt_error>> {
    guard(|| {
        let call = need(call, "call")?;
        let kept = lock(&call.arguments).clone();
        let results = call.function.call(&arguments::lend(&kept, "call")?)?.results;
        // They are dropped outside the lock, since that may call the owner of foreign memory.
        let _earlier = std::mem::replace(&mut *lock(&call.results), results);
        Ok(())
    })
}

/// The last run's result at `index`, which is an array.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_call_result_array(
    call: Option<&kopt_call>,
    index: usize,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || match result_at(call, index)? {
        OwnedArgument::Array(inner) => Ok(kopt_array { inner }),
        _ => Err(invalid(format!("result {index} is not an array"))),
    })
}

/// Copies out the last run's result at `index`, which is a scalar or a struct of `size` bytes.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_call_result_value(
    call: Option<&kopt_call>,
    index: usize,
    data: *mut c_void,
    size: usize,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let value = match result_at(call, index)? {
            OwnedArgument::Scalar(scalar) => scalar.bytes().to_vec(),
            OwnedArgument::Bytes(bytes) => bytes,
            OwnedArgument::Array(_) => return Err(invalid(format!("result {index} is an array"))),
        };
        if value.len() != size {
            return Err(invalid(format!("result {index} has {} bytes, not {size}", value.len())));
        }
        bytes_mut(data, size)?.copy_from_slice(&value);
        Ok(())
    })
}

/// Frees a call.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_call_free(call: Option<Box<kopt_call>>) {
    free(call);
}

fn set(call: Option<&kopt_call>, index: usize, argument: OwnedArgument) -> Result<()> {
    let call = need(call, "call")?;
    at(&call.function.signature().parameters, index, "parameter")?;
    let _earlier = lock(&call.arguments)[index].replace(argument);
    Ok(())
}

fn result_at(call: Option<&kopt_call>, index: usize) -> Result<OwnedArgument> {
    at(&lock(&need(call, "call")?.results), index, "result").cloned()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
