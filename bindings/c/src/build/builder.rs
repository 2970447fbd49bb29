//! The builder's life, its locations, and what all of its functions share.

use std::collections::HashSet;
use std::ffi::{CString, c_char};
use std::sync::Mutex;
use std::{mem, ptr};

use kopt::build::{Builder, Type, Value};

use crate::boundary::{Result, c_string, free, guard, invalid, list, list_mut, lock, make, need, text};
use crate::error::kopt_error;
use crate::module::{kopt_artifact, kopt_module};

/// A module under construction.
///
/// Errors are sticky: after the first misuse every `kopt_build_` function does nothing, and `kopt_builder_finish`
/// returns it. Each `begin` opens a construct, and `kopt_build_end` closes the innermost. A type is a string as MLIR
/// spells it, such as "index" or "memref<?xf32>". A list of results must have exactly the right length.
pub struct kopt_builder {
    inner: Mutex<Builder>,
    name: String,
    /// The strings that `kopt_builder_type_of` has lent.
    types: Mutex<HashSet<CString>>,
}

/// A number, a pointer or an array. It never changes, and lives until the end of the construct that it was made in.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct kopt_value {
    /// 0 stands for nothing, and is what a call that failed gives.
    pub bits: u64,
}

/// An empty module. Diagnostics give `name` until `kopt_build_location` is called.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_builder_new(
    name: *const c_char,
    result: Option<&mut *mut kopt_builder>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let name = text(name, "name")?;
        Ok(kopt_builder { inner: Builder::new(name).into(), name: name.into(), types: Mutex::default() })
    })
}

/// Verifies the module, or returns the first misuse of the builder. Either way the builder is then as new.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_builder_finish(
    builder: Option<&kopt_builder>,
    result: Option<&mut *mut kopt_module>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let builder = need(builder, "builder")?;
        let finished = mem::replace(&mut *lock(&builder.inner), Builder::new(&builder.name));
        Ok(finished.finish()?.into())
    })
}

/// The text that `kopt_builder_finish` would verify.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_builder_to_mlir(
    builder: Option<&kopt_builder>,
    result: Option<&mut *mut kopt_artifact>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_artifact::new(lock(&need(builder, "builder")?.inner).to_mlir()?.as_bytes(), &[])))
}

/// The first misuse so far. Only `kopt_builder_finish` checks all of an op's rules.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_builder_check(builder: Option<&kopt_builder>) -> Option<Box<kopt_error>> {
    guard(|| lock(&need(builder, "builder")?.inner).error().map_or(Ok(()), |error| Err(error.clone().into())))
}

/// The type of a value; NULL if this builder did not make it.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_builder_type_of(builder: Option<&kopt_builder>, value: kopt_value) -> *const c_char {
    let Some(builder) = builder else { return ptr::null() };
    let name = lock(&builder.inner).type_of(value.into()).map(|ty| c_string(&ty.to_string()));
    let Some(name) = name else { return ptr::null() };
    let mut types = lock(&builder.types);
    types.insert(name.clone());
    types.get(&name).map_or(ptr::null(), |name| name.as_ptr())
}

/// Frees a builder.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_builder_free(builder: Option<Box<kopt_builder>>) {
    free(builder);
}

/// Reports the frontend's own error at the current location, unless there has been one already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_fail(builder: Option<&kopt_builder>, message: *const c_char) {
    step(builder, |b| text(message, "message").map(|message| b.fail(message)));
}

/// Says where in the frontend's source the next ops come from. Lines and columns count from 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_location(
    builder: Option<&kopt_builder>,
    file: *const c_char,
    line: u32,
    column: u32,
) {
    step(builder, |b| text(file, "file").map(|file| b.set_location(file, line, column)))
}

/// Says that the next ops are those of `callee`, which the frontend inlines at the current location.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_push_call_site(builder: Option<&kopt_builder>, callee: *const c_char) {
    step(builder, |b| text(callee, "callee").map(|callee| b.push_call_site(callee)))
}

/// Goes back to the location of the last `kopt_build_push_call_site`.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_build_pop_call_site(builder: Option<&kopt_builder>) {
    plain(builder, Builder::pop_call_site)
}

/// Runs the body of a `kopt_build_` function, and makes its refusal the builder's error.
pub(crate) fn step<T: Default>(
    builder: Option<&kopt_builder>,
    body: impl FnOnce(&mut Builder) -> Result<T>,
) -> T {
    let mut made = T::default();
    let Some(builder) = builder else { return made };
    let builder = &mut *lock(&builder.inner);
    if let Some(error) = guard(|| body(builder).map(|result| made = result)) {
        builder.fail(error.cause());
    }
    made
}

/// The same, for a body that has nothing to check.
pub(crate) fn plain<T: Default>(builder: Option<&kopt_builder>, body: impl FnOnce(&mut Builder) -> T) -> T {
    step(builder, |b| Ok(body(b)))
}

pub(crate) unsafe fn parse_type(name: *const c_char) -> Result<Type> {
    Ok(text(name, "type")?.parse()?)
}

pub(crate) unsafe fn parse_types(names: *const *const c_char, count: usize) -> Result<Vec<Type>> {
    list(names, count, "types")?.iter().map(|&name| parse_type(name)).collect()
}

pub(crate) unsafe fn gather(values: *const kopt_value, count: usize, name: &str) -> Result<Vec<Value>> {
    Ok(list(values, count, name)?.iter().map(|&value| value.into()).collect())
}

/// Hands what `build` makes to C, or zeros. The list is written last, so it may be one that `build` reads.
pub(crate) unsafe fn scatter(
    results: *mut kopt_value,
    count: usize,
    build: impl FnOnce() -> Result<Vec<Value>>,
) -> Result<()> {
    let made = build();
    let results = list_mut(results, count, "results")?;
    results.fill(kopt_value::default());
    let made = made?;
    if made.len() != count {
        return Err(invalid(format!("the list of results must have the length {}, not {count}", made.len())));
    }
    results.iter_mut().zip(made).for_each(|(result, value)| *result = value.into());
    Ok(())
}

impl From<Value> for kopt_value {
    fn from(value: Value) -> Self {
        Self { bits: value.to_bits() }
    }
}

impl From<kopt_value> for Value {
    fn from(value: kopt_value) -> Self {
        Self::from_bits(value.bits)
    }
}
