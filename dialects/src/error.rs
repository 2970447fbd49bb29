//! What a pass or a verifier has to say about a place in the program.

use crate::ffi::{self, lend, mlir};
use crate::ir::Location;
use crate::{Diagnostic, Severity};

/// The outcome of a pass or a verifier.
pub type Result<'c, T = ()> = std::result::Result<T, Error<'c>>;

/// A located message with its notes. Returned from a pass it is an error; it can also be emitted as something milder.
#[must_use]
pub struct Error<'c> {
    /// Empty if MLIR has reported the failure itself.
    messages: Vec<(Location<'c>, String)>,
}

impl<'c> Error<'c> {
    pub(crate) fn new(location: Location<'c>, message: String) -> Self {
        Self { messages: vec![(location, message)] }
    }

    /// What has no location of its own gets this one.
    pub(crate) fn of(diagnostic: &Diagnostic, otherwise: Location<'c>) -> Self {
        let message = |Diagnostic { location, message, .. }: &Diagnostic| {
            (
                location.as_ref().map_or(otherwise, |place| Location::in_file(otherwise.cx(), place)),
                message.clone(),
            )
        };
        Self { messages: [diagnostic].into_iter().chain(&diagnostic.notes).map(message).collect() }
    }

    /// For a failure that is among the context's diagnostics by now.
    pub fn already_reported() -> Self {
        Self { messages: Vec::new() }
    }

    /// Points to a second place.
    pub fn with_note(mut self, location: Location<'c>, message: impl Into<String>) -> Self {
        self.messages.push((location, message.into()));
        self
    }

    /// Hands the message to the context's diagnostic handler.
    pub fn emit(self, severity: Severity) {
        let severity = match severity {
            Severity::Error => ffi::MlirDiagnosticSeverity_MlirDiagnosticError,
            Severity::Warning => ffi::MlirDiagnosticSeverity_MlirDiagnosticWarning,
            Severity::Note | Severity::Remark => ffi::MlirDiagnosticSeverity_MlirDiagnosticRemark,
        };
        let messages: Vec<_> = self
            .messages
            .iter()
            .map(|(at, text)| ffi::Message { location: at.raw, text: lend(text) })
            .collect();
        if !messages.is_empty() {
            mlir!(koptEmit(severity, messages.as_ptr(), messages.len()));
        }
    }
}
