//! `mlir-opt`, with the `kernel` dialect.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use melior::dialect::DialectRegistry;
use melior::utility::{register_all_dialects, register_all_passes};

use crate::ffi::{self, MlirOperation, MlirStringRef, lend, mlir};
use crate::ir::Op;
use crate::lift_arrays;

/// The input and the output of [`opt_main`]. Each method reports its own failure.
pub trait OptFiles {
    /// Gives the input, before anything is written to `output` or elsewhere.
    fn read(&mut self, path: &Path, output: &Path) -> Option<&[u8]>;
    /// Takes all that was printed, and says whether the whole run has succeeded.
    fn write(&mut self, path: &Path, bytes: &[u8], succeeded: bool) -> bool;
}

/// Runs `mlir-opt`'s main function with every upstream dialect and pass, and the passes registered so far.
///
/// It prints, and exits on a command line that it cannot parse, so it is for the `kopt` binary alone.
pub fn opt_main(arguments: &[CString], mut files: &mut dyn OptFiles) -> bool {
    let registry = DialectRegistry::new();
    register_all_dialects(&registry);
    register_all_passes();
    mlir!(koptRegisterDialects(registry.to_raw()));
    let argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    mlir!(koptOptMain(argv.len() as _, argv.as_ptr(), registry.to_raw(), &mut files, read, write, prepare))
}

/// Runs before each of upstream's passes, which copy any op that they like.
extern "C" fn prepare(root: MlirOperation) {
    lift_arrays(Op::wrap(root));
}

extern "C" fn read(
    files: &mut &mut dyn OptFiles,
    name: MlirStringRef,
    output: MlirStringRef,
) -> MlirStringRef {
    files.read(path(name), path(output)).map_or(MlirStringRef { data: std::ptr::null(), length: 0 }, lend)
}

extern "C" fn write(
    files: &mut &mut dyn OptFiles,
    name: MlirStringRef,
    bytes: MlirStringRef,
    succeeded: bool,
) -> bool {
    files.write(path(name), ffi::bytes(bytes), succeeded)
}

fn path<'a>(name: MlirStringRef) -> &'a Path {
    OsStr::from_bytes(ffi::bytes(name)).as_ref()
}
