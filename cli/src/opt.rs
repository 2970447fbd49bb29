//! `kopt [FLAGS] FILE`: a drop-in `mlir-opt`, with the `kernel` dialect and the project's passes.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use kopt_passes::passes;

pub fn main(args: &[OsString]) -> ExitCode {
    kopt_passes::register_passes();
    let args = args.iter().map(|arg| CString::new(arg.as_bytes()).expect("an argument holds no NUL"));
    if kopt_dialects::opt_main(&Vec::from_iter(args)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The end of `kopt --help`.
pub fn help() -> String {
    let names = passes().into_iter().map(|pass| pass.name).filter(|name| !name.starts_with("test-"));
    format!(
        "`kopt [FLAGS] FILE` runs passes as mlir-opt does; --help-hidden describes them all. kopt's own: {}",
        Vec::from_iter(names).join(", ")
    )
}
