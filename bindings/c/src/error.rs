//! Errors, and the diagnostics that they and compilations carry.

use std::ffi::{CString, c_char};
use std::ptr;

use kopt::{Diagnostic, ErrorKind, Severity};

use crate::boundary::{c_string, free};

/// Why a call failed.
pub struct kopt_error {
    kind: kopt_error_kind,
    message: CString,
    diagnostics: Diagnostics,
}

/// The broad cause of an error. Later versions may add more.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum kopt_error_kind {
    /// There is no error.
    None,
    /// The program is invalid, or cannot be compiled for the target.
    Compile,
    /// This machine lacks the library or the device that the call needs.
    Unavailable,
    /// The call's arguments were refused, and nothing was done.
    Invalid,
    /// A kernel failed while it ran.
    Fault,
    /// The device could not do what was asked; it may be out of memory, for one.
    Device,
    /// `kopt_device_cancel` stopped the launch.
    Cancelled,
    /// kopt itself is at fault.
    Internal,
}

/// One message about a program, in a list. Given NULL, its functions return NULL or 0.
pub struct kopt_diagnostic {
    severity: kopt_severity,
    message: CString,
    location: Option<(CString, u32, u32)>,
    notes: Diagnostics,
    /// Points into the same `Diagnostics`.
    next: *const kopt_diagnostic,
}

// SAFETY: a list never changes once it is made, and `next` stays within it.
unsafe impl Send for kopt_diagnostic {}
// SAFETY: as above.
unsafe impl Sync for kopt_diagnostic {}

/// How much a diagnostic matters.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum kopt_severity {
    /// There is no diagnostic.
    None,
    /// The work failed.
    Error,
    /// The work went on, but the program is probably wrong.
    Warning,
    /// More about another diagnostic.
    Note,
    /// What the compiler decided, and why.
    Remark,
}

/// The broad cause; `KOPT_ERROR_KIND_NONE` for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_error_get_kind(error: Option<&kopt_error>) -> kopt_error_kind {
    error.map_or(kopt_error_kind::None, |error| error.kind)
}

/// All of its diagnostics for people to read, one to a line; empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_error_message(error: Option<&kopt_error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// The first of its diagnostics. Every error has one.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_error_diagnostics(error: Option<&kopt_error>) -> Option<&kopt_diagnostic> {
    error?.diagnostics.first()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_error_free(error: Option<Box<kopt_error>>) {
    free(error);
}

/// The next in the list, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_next(diagnostic: Option<&kopt_diagnostic>) -> *const kopt_diagnostic {
    diagnostic.map_or(ptr::null(), |diagnostic| diagnostic.next)
}

/// The first of its notes, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_notes(diagnostic: Option<&kopt_diagnostic>) -> Option<&kopt_diagnostic> {
    diagnostic?.notes.first()
}

/// How much it matters.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_severity(diagnostic: Option<&kopt_diagnostic>) -> kopt_severity {
    diagnostic.map_or(kopt_severity::None, |diagnostic| diagnostic.severity)
}

/// The text, without location or severity.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_message(diagnostic: Option<&kopt_diagnostic>) -> *const c_char {
    diagnostic.map_or(ptr::null(), |diagnostic| diagnostic.message.as_ptr())
}

/// The file that it points into, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_file(diagnostic: Option<&kopt_diagnostic>) -> *const c_char {
    location(diagnostic).map_or(ptr::null(), |(file, ..)| file.as_ptr())
}

/// The line, counted from 1; 0 if it is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_line(diagnostic: Option<&kopt_diagnostic>) -> u32 {
    location(diagnostic).map_or(0, |&(_, line, _)| line)
}

/// The column in bytes, counted from 1; 0 if it is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_diagnostic_column(diagnostic: Option<&kopt_diagnostic>) -> u32 {
    location(diagnostic).map_or(0, |&(.., column)| column)
}

fn location(diagnostic: Option<&kopt_diagnostic>) -> Option<&(CString, u32, u32)> {
    diagnostic?.location.as_ref()
}

impl kopt_error {
    /// The first diagnostic's message.
    pub(crate) fn cause(&self) -> String {
        self.diagnostics.first().map_or(&self.message, |first| &first.message).to_string_lossy().into()
    }
    pub(crate) fn new(kind: kopt_error_kind, message: String) -> Box<Self> {
        let diagnostic = Diagnostic::error(None, message);
        let message = c_string(&diagnostic.to_string());
        Box::new(Self { kind, message, diagnostics: Diagnostics::new(&[diagnostic]) })
    }
}

impl From<kopt::Error> for Box<kopt_error> {
    fn from(error: kopt::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Compile => kopt_error_kind::Compile,
            ErrorKind::Unavailable => kopt_error_kind::Unavailable,
            ErrorKind::Invalid => kopt_error_kind::Invalid,
            ErrorKind::Fault => kopt_error_kind::Fault,
            ErrorKind::Device => kopt_error_kind::Device,
            ErrorKind::Cancelled => kopt_error_kind::Cancelled,
            _ => kopt_error_kind::Internal,
        };
        let (message, diagnostics) = (c_string(&error.to_string()), Diagnostics::new(error.diagnostics()));
        Box::new(kopt_error { kind, message, diagnostics })
    }
}

/// Owns a list that C walks.
pub(crate) struct Diagnostics(Vec<kopt_diagnostic>);

impl Diagnostics {
    pub(crate) fn new(diagnostics: &[Diagnostic]) -> Self {
        let mut list = Vec::from_iter(diagnostics.iter().map(kopt_diagnostic::new));
        for next in 1..list.len() {
            list[next - 1].next = list.as_ptr().wrapping_add(next);
        }
        Self(list)
    }

    pub(crate) fn first(&self) -> Option<&kopt_diagnostic> {
        self.0.first()
    }
}

impl kopt_diagnostic {
    fn new(diagnostic: &Diagnostic) -> Self {
        Self {
            severity: match diagnostic.severity {
                Severity::Error => kopt_severity::Error,
                Severity::Warning => kopt_severity::Warning,
                Severity::Note => kopt_severity::Note,
                Severity::Remark => kopt_severity::Remark,
            },
            message: c_string(&diagnostic.message),
            location: diagnostic.location.as_ref().map(|at| (c_string(&at.file), at.line, at.column)),
            notes: Diagnostics::new(&diagnostic.notes),
            next: ptr::null(),
        }
    }
}
