//! What the bindings to NVIDIA's libraries share: loading, and strings across the C boundary.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::path::Path;

use super::namesake;
use super::search::OLDEST;
use crate::{Error, ErrorKind, Result};

/// A shared library that stays loaded for good, so that its functions can be copied out.
pub(super) struct Library<'a> {
    path: &'a Path,
    handle: &'static libloading::Library,
}

impl<'a> Library<'a> {
    /// Loads a library for kopt's own use.
    pub fn open(path: &'a Path) -> Result<Self> {
        Self::load(path, &namesake::harmless(path))
    }

    /// Loads a library that another will ask for by its name.
    pub fn provide(path: &'a Path) -> Result<Self> {
        Self::load(path, path)
    }

    fn load(path: &'a Path, file: &Path) -> Result<Self> {
        // SAFETY: NVIDIA's libraries have no conditions on running their initialisers.
        let handle = unsafe { libloading::Library::new(file) }.map_err(|why| {
            // The dynamic loader's own words are in the source.
            let why = std::error::Error::source(&why).map_or_else(|| why.to_string(), ToString::to_string);
            unusable(path, &why)
        })?;
        Ok(Self { path, handle: Box::leak(Box::new(handle)) })
    }

    /// The first of `names` that the library exports.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, names: &[&str]) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let found = names.iter().find_map(|name| unsafe { self.handle.get::<F>(*name) }.ok());
        found.map(|symbol| *symbol).ok_or_else(|| unusable(self.path, &format!("it lacks {}", names[0])))
    }
}

fn unusable(path: &Path, why: &str) -> Error {
    let (major, minor) = OLDEST;
    Error::new(ErrorKind::Unavailable, format!("cannot load {}: {why}", path.display())).with_note(format!(
        "reinstall it, or set KOPT_CUDA_HOME to a toolkit of CUDA {major}.{minor} or later"
    ))
}

/// A file's name, for a library's log.
pub(super) fn c_name(name: &str) -> CString {
    CString::new(name.replace('\0', "\\0")).expect("no NUL is left")
}

/// Calls `function` with the switches as a C array of strings.
pub(super) fn with_c_strings<T>(switches: &[String], function: impl FnOnce(&[*const c_char]) -> T) -> T {
    let strings = switches.iter().map(|switch| CString::new(switch.as_str()).expect("a switch has no NUL"));
    let strings: Vec<_> = strings.collect();
    function(&Vec::from_iter(strings.iter().map(|string| string.as_ptr())))
}

/// The pair of functions through which the libraries hand out bytes: one for the size, one for the contents.
pub(super) struct Output<Handle> {
    pub size: unsafe extern "C" fn(Handle, *mut usize) -> i32,
    pub contents: unsafe extern "C" fn(Handle, *mut u8) -> i32,
}

impl<Handle: Copy> Output<Handle> {
    /// # Safety
    /// `handle` is live, and no other thread uses it.
    pub unsafe fn bytes(&self, handle: Handle) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the handle is live.
        if unsafe { (self.size)(handle, &mut size) } != 0 {
            return None;
        }
        // Some sizes leave out the NUL that follows a text.
        let mut bytes = vec![0; size + 1];
        // SAFETY: the handle is live, and the buffer has the size that the library asked for.
        if size > 0 && unsafe { (self.contents)(handle, bytes.as_mut_ptr()) } != 0 {
            return None;
        }
        bytes.truncate(size);
        Some(bytes)
    }

    /// # Safety
    /// As for [`Self::bytes`].
    pub unsafe fn text(&self, handle: Handle) -> Option<String> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { self.bytes(handle) }?;
        Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }
}
