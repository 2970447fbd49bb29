//! NVRTC: CUDA C++ to PTX, LTO-IR or a cubin.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use super::Format;
use super::library::{Library, Output, c_name, with_c_strings};
use crate::Result;

type Handle = *mut c_void;
type Strings = *const *const c_char;
type Version = unsafe extern "C" fn(*mut i32, *mut i32) -> i32;

/// The first release that has a cache, and knows the switch against it.
const HAS_CACHE: (i32, i32) = (12, 9);

pub(crate) struct Nvrtc {
    version: (i32, i32),
    create: unsafe extern "C" fn(*mut Handle, *const u8, *const c_char, i32, Strings, Strings) -> i32,
    destroy: unsafe extern "C" fn(*mut Handle) -> i32,
    compile: unsafe extern "C" fn(Handle, i32, Strings) -> i32,
    ptx: Output<Handle>,
    lto_ir: Output<Handle>,
    cubin: Output<Handle>,
    log: Output<Handle>,
}

impl Nvrtc {
    pub fn open(path: &Path) -> Result<Self> {
        let _span = tracing::info_span!("toolkit").entered();
        let library = Library::open(path)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the types are those of `nvrtc.h`, and `nvrtcVersion` gets two places to write to.
        unsafe {
            library.function::<Version>(&["nvrtcVersion"])?(&mut major, &mut minor);
            // NVRTC asks the dynamic loader for this by name alone, which finds it once it is loaded.
            Library::provide(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")))?;
            let output = |what| -> Result<_> {
                Ok(Output {
                    size: library.function(&[&format!("nvrtcGet{what}Size")])?,
                    contents: library.function(&[&format!("nvrtcGet{what}")])?,
                })
            };
            Ok(Self {
                version: (major, minor),
                create: library.function(&["nvrtcCreateProgram"])?,
                destroy: library.function(&["nvrtcDestroyProgram"])?,
                compile: library.function(&["nvrtcCompileProgram"])?,
                ptx: output("PTX")?,
                lto_ir: output("LTOIR")?,
                cubin: output("CUBIN")?,
                log: output("ProgramLog")?,
            })
        }
    }

    /// The code and the log, or the log of a failure. Headers are also sought in the folder of `name`.
    pub fn compile(
        &self,
        name: &str,
        source: &[u8],
        switches: &[String],
        format: Format,
    ) -> Result<(Vec<u8>, String), String> {
        let _span = tracing::info_span!("nvrtc", name, ?switches).entered();
        let mut switches = switches.to_vec();
        // NVRTC's own cache would start the CUDA driver.
        switches.extend((self.version >= HAS_CACHE).then(|| "--no-cache".to_owned()));
        switches.extend((format == Format::LtoIr).then(|| "-dlto".to_owned()));
        let output = match format {
            Format::LtoIr => &self.lto_ir,
            Format::Cubin => &self.cubin,
            _ => &self.ptx,
        };
        let (source, name, mut handle) = ([source, b"\0"].concat(), c_name(name), null_mut());
        // SAFETY: both strings end in NUL, there are no headers in memory, and the array holds that many switches.
        // The handle is live until it is destroyed; for a null one, every call returns an error.
        let (status, bytes, log) = unsafe {
            let status = match (self.create)(&mut handle, source.as_ptr(), name.as_ptr(), 0, null(), null()) {
                0 => with_c_strings(&switches, |all| (self.compile)(handle, all.len() as i32, all.as_ptr())),
                failure => failure,
            };
            let outcome = (status, output.bytes(handle), self.log.text(handle).unwrap_or_default());
            (self.destroy)(&mut handle);
            outcome
        };
        match (status, bytes, log.trim().to_owned()) {
            (0, Some(bytes), log) => Ok((bytes, log)),
            (_, _, log) if log.is_empty() => Err(format!("error {status}")),
            (_, _, log) => Err(log),
        }
    }
}
