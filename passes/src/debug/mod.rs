//! Debug information, made from MLIR's locations.
//!
//! [`keep_variables`] runs while values still have the frontend's types, and [`attach_scopes`] once all is in the
//! `llvm` dialect. LLVM's own debug information carries the result to the NVVM IR printer.

mod scopes;
mod variables;

pub use scopes::attach_scopes;
pub use variables::keep_variables;

/// What debuggers and profilers are told about the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DebugInfo {
    /// Nothing.
    #[default]
    None,
    /// The file and line of each instruction. The code stays the same.
    Lines,
    /// Also parameters and variables. Nothing is optimised, whatever the level.
    Full,
}
