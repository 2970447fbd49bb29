//! Errors that are kopt's fault, and not the program's.

use std::any::Any;
use std::fmt::Display;

use crate::Diagnostic;

const OPENING: &str = "internal error in kopt: ";

/// The text of such an error.
pub fn message(cause: impl Display) -> String {
    format!("{OPENING}{cause}")
}

/// The text for a panic that was caught.
pub fn of_panic(panic: Box<dyn Any + Send>) -> String {
    message(cause(&*panic))
}

/// What a panic says.
pub fn cause(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a panic")
}

/// Whether a diagnostic is such an error.
pub fn is_internal(diagnostic: &Diagnostic) -> bool {
    diagnostic.message.starts_with(OPENING)
}
