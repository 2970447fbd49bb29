//! The one error type: a kind for programs to match on, and diagnostics for people to read.

use std::fmt;

use kopt_dialects::{Diagnostic, SourceLocation};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It displays as its diagnostics, one to a line.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let error = Module::parse("k.mlir", "kernel.func @k() {\n  kernel.return %x\n}").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Compile);
/// let location = error.diagnostics()[0].location.as_ref().unwrap();
/// assert_eq!((location.file.as_str(), location.line), ("k.mlir", 2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    diagnostics: Vec<Diagnostic>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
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
    /// [`Device::cancel`](crate::Device::cancel) stopped the launch.
    Cancelled,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The messages, of which at least one is an error.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// An [`Invalid`](ErrorKind::Invalid) error, for the layers above this crate.
    #[doc(hidden)]
    pub fn refusal(message: &str) -> Self {
        Self::invalid(message)
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, diagnostics: vec![Diagnostic::error(None, message)] }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn compile(diagnostics: Vec<Diagnostic>) -> Self {
        Self { kind: ErrorKind::Compile, diagnostics }
    }

    pub(crate) fn fault(diagnostics: Vec<Diagnostic>) -> Self {
        Self { kind: ErrorKind::Fault, diagnostics }
    }

    /// Gives a place in the source to the messages that have none.
    #[must_use]
    pub(crate) fn at(mut self, location: Option<SourceLocation>) -> Self {
        for diagnostic in self.diagnostics.iter_mut().filter(|diagnostic| diagnostic.location.is_none()) {
            diagnostic.location.clone_from(&location);
        }
        self
    }

    #[must_use]
    pub(crate) fn with_note(mut self, message: impl Into<String>) -> Self {
        let last = self.diagnostics.pop();
        self.diagnostics.extend(last.map(|last| last.with_note(None, message)));
        self
    }
}

/// A fault in a program that its frontend has found. The kind is [`Compile`](ErrorKind::Compile).
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::compile(vec![diagnostic])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// Readable, because `unwrap` and a failing `main` show it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}
