//! nvJitLink: PTX and compiled code to one cubin, which a driver older than the toolkit loads though it would refuse the PTX.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{c_char, c_void};
use std::path::Path;

use super::library::{Library, Output, c_name, with_c_strings};
use crate::Result;

type Handle = *mut c_void;
type Version = unsafe extern "C" fn(*mut u32, *mut u32) -> i32;

/// What an input holds. The numbers are those of `nvJitLinkInputType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Cubin = 1,
    Ptx = 2,
    LtoIr = 3,
    Fatbin = 4,
    Object = 5,
    Archive = 6,
}

pub(crate) struct Input<'a> {
    pub name: &'a str,
    pub format: Format,
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Cubin,
    /// What link-time optimisation gives, if every input is LTO-IR.
    Ptx,
}

pub(crate) struct JitLink {
    version: (u32, u32),
    create: unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> i32,
    destroy: unsafe extern "C" fn(*mut Handle) -> i32,
    add: unsafe extern "C" fn(Handle, i32, *const u8, usize, *const c_char) -> i32,
    complete: unsafe extern "C" fn(Handle) -> i32,
    cubin: Output<Handle>,
    ptx: Output<Handle>,
    info_log: Output<Handle>,
    error_log: Output<Handle>,
}

pub(crate) struct Linked {
    pub bytes: Vec<u8>,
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
            ptx: Output {
                size: function!("nvJitLinkGetLinkedPtxSize"),
                contents: function!("nvJitLinkGetLinkedPtx"),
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

    /// The error is the log.
    pub fn link(
        &self,
        inputs: &[Input],
        mut switches: Vec<String>,
        product: Product,
    ) -> Result<Linked, String> {
        let _span = tracing::info_span!("nvjitlink", ?switches).entered();
        let mut link = Link { jitlink: self, handle: std::ptr::null_mut() };
        // A hit in nvJitLink's own cache would skip the assembler, and so its part of the log.
        switches.extend(["-no-cache", "-verbose", "-Xptxas=-v"].map(String::from));
        switches.extend((product == Product::Ptx).then(|| "-ptx".to_owned()));
        let status = link.run(inputs, &switches);
        let log = |log: &Output<Handle>| {
            // SAFETY: a handle that is not null is live.
            (!link.handle.is_null()).then(|| unsafe { log.text(link.handle) }).flatten().unwrap_or_default()
        };
        // SAFETY: the link succeeded, so the handle is live.
        let bytes = status.map(|()| unsafe {
            match product {
                Product::Cubin => self.cubin.bytes(link.handle),
                Product::Ptx => self.ptx.text(link.handle).map(String::into_bytes),
            }
        });
        match (bytes, log(&self.error_log).trim()) {
            (Ok(Some(bytes)), _) => Ok(Linked { bytes, log: log(&self.info_log) }),
            (Err(code), "") => Err(format!("error {code}")),
            (_, log) => Err(log.to_owned()),
        }
    }
}

struct Link<'a> {
    jitlink: &'a JitLink,
    handle: Handle,
}

impl Link<'_> {
    fn run(&mut self, inputs: &[Input], switches: &[String]) -> Result<(), i32> {
        let check = |status| if status == 0 { Ok(()) } else { Err(status) };
        with_c_strings(switches, |switches| {
            // SAFETY: the pointer is to a place for the handle, and the array holds that many strings.
            check(unsafe {
                (self.jitlink.create)(&mut self.handle, switches.len() as u32, switches.as_ptr())
            })
        })?;
        // PTX must end in NUL, and nvJitLink may read an input again before it completes.
        let ended = |input: &Input| {
            let end: &[u8] = if input.format == Format::Ptx { b"\0" } else { b"" };
            ([&input.bytes, end].concat(), c_name(input.name), input.format as i32)
        };
        let inputs = Vec::from_iter(inputs.iter().map(ended));
        for (bytes, name, format) in &inputs {
            // SAFETY: the handle is live, and the bytes and the name outlive the link's completion.
            check(unsafe {
                (self.jitlink.add)(self.handle, *format, bytes.as_ptr(), bytes.len(), name.as_ptr())
            })?;
        }
        // SAFETY: the handle is live.
        check(unsafe { (self.jitlink.complete)(self.handle) })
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
