//! Debug information, made from MLIR's locations.
//!
//! [`keep_variables`] runs while values still have the frontend's types, and [`attach_scopes`] once all is in the
//! `llvm` dialect. LLVM's own debug information carries the result to the NVVM IR printer.

mod scopes;
mod variables;

pub use scopes::attach_scopes;
pub use variables::keep_variables;
