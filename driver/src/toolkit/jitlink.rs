//! nvJitLink: PTX to a cubin, which a driver older than the toolkit loads though it would refuse the PTX.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::path::Path;

use kopt_passes::Arch;

use super::library::{Library, Output, with_c_strings};
use crate::{DebugInfo, Error, ErrorKind, Result};

type Handle = *mut c_void;
type Version = unsafe extern "C" fn(*mut u32, *mut u32) -> i32;

const INPUT_PTX: i32 = 2;

pub(crate) struct JitLink {
    version: (u32, u32),
    create: unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> i32,
    destroy: unsafe extern "C" fn(*mut Handle) -> i32,
    add: unsafe extern "C" fn(Handle, i32, *const u8, usize, *const c_char) -> i32,
    complete: unsafe extern "C" fn(Handle) -> i32,
    cubin: Output<Handle>,
    info_log: Output<Handle>,
    error_log: Output<Handle>,
}

pub(crate) struct Cubin {
    pub image: Vec<u8>,
    /// What each function uses, in the assembler's and the linker's words.
    pub log: String,
}

impl JitLink {
    pub fn open(path: &Path) -> Result<Self> {
        let _span = tracing::info_span!("toolkit").entered();
        let library = Library::open(path)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the type is that of `nvJitLink.h`, and the function gets two places to write to.
        unsafe { library.function::<Version>(&["nvJitLinkVersion"])?(&mut major, &mut minor) };
        // The header's functions are inline wrappers around symbols that carry the release in their names.
        macro_rules! function {
            ($name:literal) => {
                // SAFETY: each field's type is that of `nvJitLink.h`.
                unsafe { library.function(&[&format!("__{}_{major}_0", $name), $name])? }
            };
        }
        Ok(Self {
            version: (major, minor),
            create: function!("nvJitLinkCreate"),
            destroy: function!("nvJitLinkDestroy"),
            add: function!("nvJitLinkAddData"),
            complete: function!("nvJitLinkComplete"),
            cubin: Output {
                size: function!("nvJitLinkGetLinkedCubinSize"),
                contents: function!("nvJitLinkGetLinkedCubin"),
            },
            info_log: Output {
                size: function!("nvJitLinkGetInfoLogSize"),
                contents: function!("nvJitLinkGetInfoLog"),
            },
            error_log: Output {
                size: function!("nvJitLinkGetErrorLogSize"),
                contents: function!("nvJitLinkGetErrorLog"),
            },
        })
    }

    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    pub fn assemble(&self, ptx: &str, arch: Arch, debug: DebugInfo) -> Result<Cubin> {
        let _span = tracing::info_span!("nvjitlink", %arch).entered();
        let mut link = Link { jitlink: self, handle: std::ptr::null_mut() };
        // A hit in nvJitLink's own cache would skip the assembler, and so its part of the log.
        let switches = [&format!("-arch={arch}"), "-no-cache", "-verbose", "-Xptxas=-v"].map(String::from);
        let debug: &[_] = match debug {
            DebugInfo::None => &[],
            DebugInfo::Full => &["-g", "-O0"],
            _ => &["-lineinfo"],
        };
        let switches = Vec::from_iter(switches.into_iter().chain(debug.iter().map(|&switch| switch.into())));
        let status = link.run(ptx, &switches);
        let log = |log: &Output<Handle>| {
            // SAFETY: a handle that is not null is live.
            (!link.handle.is_null()).then(|| unsafe { log.text(link.handle) }).flatten().unwrap_or_default()
        };
        // SAFETY: the link succeeded, so the handle is live.
        match status.map(|()| unsafe { self.cubin.bytes(link.handle) }) {
            Ok(Some(image)) => Ok(Cubin { image, log: log(&self.info_log) }),
            failure => {
                let code = failure.err().map(|code| format!(" (error {code})")).unwrap_or_default();
                let log = log(&self.error_log);
                let message = format!("nvJitLink cannot make a cubin for {arch}{code}: {}", log.trim());
                Err(Error::new(ErrorKind::Compile, message))
            }
        }
    }
}

struct Link<'a> {
    jitlink: &'a JitLink,
    handle: Handle,
}

impl Link<'_> {
    fn run(&mut self, ptx: &str, switches: &[String]) -> Result<(), i32> {
        let check = |status| if status == 0 { Ok(()) } else { Err(status) };
        with_c_strings(switches, |switches| {
            // SAFETY: the pointer is to a place for the handle, and the array holds that many strings.
            check(unsafe {
                (self.jitlink.create)(&mut self.handle, switches.len() as u32, switches.as_ptr())
            })
        })?;
        let ptx = format!("{ptx}\0");
        // SAFETY: the handle is live, and the text, which ends in NUL, outlives both calls.
        unsafe {
            check((self.jitlink.add)(self.handle, INPUT_PTX, ptx.as_ptr(), ptx.len(), c"ptx".as_ptr()))?;
            check((self.jitlink.complete)(self.handle))
        }
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and this is its last use.
            unsafe { (self.jitlink.destroy)(&mut self.handle) };
        }
    }
}
