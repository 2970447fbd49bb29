//! Lets a frontend report its own errors as kopt does.

use kopt_dialects::Diagnostic;

use crate::Error;

/// A fault in a program that its frontend has found. The kind is [`Compile`](crate::ErrorKind::Compile).
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::compile(vec![diagnostic])
    }
}

impl Error {
    /// An [`Invalid`](crate::ErrorKind::Invalid) error, for the layers above this crate.
    #[doc(hidden)]
    pub fn refusal(message: &str) -> Self {
        Self::invalid(message)
    }
}
