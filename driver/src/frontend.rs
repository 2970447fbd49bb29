//! Lets a frontend report its own errors as kopt does.

use kopt_dialects::Diagnostic;

use crate::Error;

/// A fault in a program that its frontend has found. The kind is [`Compile`](crate::ErrorKind::Compile).
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::compile(vec![diagnostic])
    }
}
