//! `mlir-opt`, with the `kernel` dialect.

use std::ffi::CString;

use melior::dialect::DialectRegistry;
use melior::utility::{register_all_dialects, register_all_passes};

use crate::ffi::mlir;

/// Runs `mlir-opt`'s main function with every upstream dialect and pass, and the passes registered so far.
///
/// It prints, and exits on a command line that it cannot parse, so it is for the `kopt` binary alone.
pub fn opt_main(arguments: &[CString]) -> bool {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    register_all_passes();
    mlir!(koptRegisterDialects(registry.to_raw()));
    let argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    mlir!(koptOptMain(argv.len() as _, argv.as_ptr(), registry.to_raw()))
}
