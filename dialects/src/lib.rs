//! The `kernel` dialect, and a thin typed layer over MLIR.
//!
//! [`ir`] has handles to the IR and a builder, [`ops`] has a view of each op that is generated from its ODS
//! record, and [`pass`] makes a Rust function into an MLIR pass. So code that works on MLIR needs no `unsafe`,
//! and builds no IR from text. [`extension`] is the part that users' own passes get.

mod context;
mod diagnostic;
mod element;
mod error;
pub mod extension;
pub mod facts;
mod ffi;
mod foreign;
pub mod format;
mod function;
pub mod internal;
pub mod ir;
pub mod matrix;
pub mod ops;
mod opt_main;
pub mod pass;
mod rule;
pub mod table;
pub mod upstream;
mod verify;

pub use context::{Context, Module};
pub use diagnostic::{Diagnostic, Severity, SourceLocation};
pub use element::{check_array_type, check_element_type, check_parameter_type, is_half};
pub use error::{Error, Result};
pub use foreign::register_dialects;
pub use function::{Function, lift_arrays};
pub use opt_main::{OptFiles, opt_main};
