//! nvJitLink: PTX and compiled code to one cubin, which a driver older than the toolkit loads though it would refuse the PTX.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{c_char, c_void};
use std::path::Path;

use super::library::{Library, Output, c_name, with_c_strings};
use super::stderr;
use crate::Result;

type Handle = *mut c_void;
type Version = unsafe extern "C" fn(*mut u32, *mut u32) -> i32;

/// The first release that writes its figures only to the log, and not to standard error too.
const IS_QUIET: (u32, u32) = (12, 9);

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
    /// A line for each, in the tools' own words.
    pub warnings: Vec<String>,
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
    ///
    /// nvJitLink may report an error and then succeed. It writes those that it finds as it takes an input, such as a
    /// second definition, to standard error alone.
    pub fn link(&self, inputs: &[Input], switches: &[String], product: Product) -> Result<Linked, String> {
        let _span = tracing::info_span!("nvjitlink", ?switches).entered();
        let attempt = || self.attempt(inputs, switches.to_vec(), product);
        let (Attempt { bytes, info_log, error_log }, written) = match inputs {
            [_] if self.version >= IS_QUIET => (attempt(), String::new()),
            _ => stderr::capture(attempt).map_err(|why| why.to_string())?,
        };
        let said = written.lines().chain(error_log.lines()).map(untagged);
        let complaints = Vec::from_iter(said.filter(|line| !line.starts_with("info ")));
        match (bytes, complaints.join("\n").trim()) {
            (Ok(Some(bytes)), _) if !complaints.iter().any(|line| is_error(line)) => {
                let warnings = info_log.lines().filter(|line| line.contains("warning :")).chain(complaints);
                let warnings = warnings.filter(|line| !line.is_empty()).map(str::to_owned).collect();
                Ok(Linked { bytes, warnings, log: info_log })
            }
            (Err(code), "") => Err(format!("error {code}")),
            (_, log) => Err(log.to_owned()),
        }
    }

    fn attempt(&self, inputs: &[Input], mut switches: Vec<String>, product: Product) -> Attempt {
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
        Attempt { bytes, info_log: log(&self.info_log), error_log: log(&self.error_log) }
    }
}

struct Attempt {
    bytes: Result<Option<Vec<u8>>, i32>,
    info_log: String,
    error_log: String,
}

/// Without the mark of its severity, such as `@E@`, that a line on standard error may open with.
fn untagged(line: &str) -> &str {
    line.strip_prefix('@').and_then(|rest| rest.split_once('@')).map_or(line, |(_, text)| text).trim()
}

fn is_error(line: &str) -> bool {
    line.starts_with("ERROR") || ["error   :", "fatal   :", "error:"].iter().any(|mark| line.contains(mark))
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
