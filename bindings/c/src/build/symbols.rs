//! Builds kernels, device functions and device variables.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use kopt::build::{Bound, Builder, Function, Global, Type, Value};
use num_enum::TryFromPrimitive;

use super::builder::{gather, kopt_builder, kopt_value, parse_type, parse_types, plain, scatter, step};
use crate::boundary::{Result, bytes, choice, list, text};

/// Something to call.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct kopt_function {
    /// 0 stands for nothing.
    pub bits: u64,
}

/// A device variable.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct kopt_global {
    /// 0 stands for nothing.
    pub bits: u64,
}

/// A promise about a kernel's launches, or a limit on what it may use.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_bound {
    /// The most threads in a block, from 1 to 1024. A larger launch is refused.
    MaxThreads,
    /// How many blocks must fit a multiprocessor. It needs `KOPT_BOUND_MAX_THREADS`.
    MinBlocks,
    /// The most registers for each thread, from 1 to 255.
    MaxRegisters,
}

/// Begins an entry point with `count` parameters, whose values go to `parameters`.
/// Their `names` are for debuggers, and the list may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_begin_kernel(
    builder: Option<&kopt_builder>,
    name: *const c_char,
    types: *const *const c_char,
    names: *const *const c_char,
    parameters: *mut kopt_value,
    count: usize,
) {
    step(builder, |b| {
        scatter(parameters, count, || Ok(b.begin_kernel(text(name, "name")?, &named(types, names, count)?)))
    })
}

/// Begins a device function, with parameters as for a kernel. It can be called at once, from itself too.
/// If it is `exported`, linked code can call it by `name`, with the CUDA C ABI.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_begin_function(
    builder: Option<&kopt_builder>,
    name: *const c_char,
    types: *const *const c_char,
    names: *const *const c_char,
    parameters: *mut kopt_value,
    count: usize,
    result_types: *const *const c_char,
    result_count: usize,
    exported: bool,
) -> kopt_function {
    let begin = if exported { Builder::begin_export } else { Builder::begin_function };
    step(builder, |b| {
        let mut function = Function::default();
        scatter(parameters, count, || {
            let results = parse_types(result_types, result_count)?;
            let values: Vec<Value>;
            (function, values) = begin(b, text(name, "name")?, &named(types, names, count)?, &results);
            Ok(values)
        })?;
        Ok(kopt_function { bits: function.to_bits() })
    })
}

/// Bounds the kernel that is being built.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_bound(
    builder: Option<&kopt_builder>,
    bound: MaybeUninit<kopt_bound>,
    limit: u32,
) {
    step(builder, |b| {
        let bound = match choice(bound)? {
            kopt_bound::MaxThreads => Bound::MaxThreads,
            kopt_bound::MinBlocks => Bound::MinBlocks,
            kopt_bound::MaxRegisters => Bound::MaxRegisters,
        };
        b.set_bound(bound, limit);
        Ok(())
    })
}

/// Declares a function with the C ABI: one of libdevice's `__nv_*`, or one from a linked file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_import(
    builder: Option<&kopt_builder>,
    name: *const c_char,
    types: *const *const c_char,
    count: usize,
    result_types: *const *const c_char,
    result_count: usize,
) -> kopt_function {
    step(builder, |b| {
        let (parameters, results) = (parse_types(types, count)?, parse_types(result_types, result_count)?);
        Ok(kopt_function { bits: b.import(text(name, "name")?, &parameters, &results).to_bits() })
    })
}

/// Calls a device function or an import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_call(
    builder: Option<&kopt_builder>,
    function: kopt_function,
    arguments: *const kopt_value,
    count: usize,
    results: *mut kopt_value,
    result_count: usize,
) {
    let function = Function::from_bits(function.bits);
    step(builder, |b| {
        scatter(results, result_count, || Ok(b.call(function, &gather(arguments, count, "arguments")?)))
    })
}

/// Defines a device variable: an array with a static shape, which starts as `data`, or as zeros if `size` is 0.
/// It keeps its contents between launches, and the host can reach it by `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_global(
    builder: Option<&kopt_builder>,
    name: *const c_char,
    array_type: *const c_char,
    data: *const c_void,
    size: usize,
) -> kopt_global {
    step(builder, |b| {
        let contents = Some(bytes(data, size)?).filter(|bytes| !bytes.is_empty());
        Ok(kopt_global { bits: b.global(text(name, "name")?, parse_type(array_type)?, contents).to_bits() })
    })
}

/// A device variable, as an array.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_get_global(builder: Option<&kopt_builder>, global: kopt_global) -> kopt_value {
    plain(builder, |b| b.get_global(Global::from_bits(global.bits)).into())
}

unsafe fn named<'a>(
    types: *const *const c_char,
    names: *const *const c_char,
    count: usize,
) -> Result<Vec<(&'a str, Type)>> {
    let types = parse_types(types, count)?;
    let names = if names.is_null() { &[] } else { list(names, count, "names")? };
    let name = |position: usize| names.get(position).map_or(Ok(""), |&name| text(name, "names"));
    types.into_iter().enumerate().map(|(position, ty)| Ok((name(position)?, ty))).collect()
}
