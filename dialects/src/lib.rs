//! The kernel dialect, and a thin typed layer over MLIR.

mod diagnostic;

pub use diagnostic::{Diagnostic, Severity, SourceLocation};
