//! `mlir-opt`, with the `kernel` dialect.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::ffi::{self, MlirStringRef, lend, mlir};
use crate::pass::prepare_for_upstream;
use crate::upstream;

/// The input and the output of [`opt_main`]. Each method reports its own failure.
pub trait OptFiles {
    /// Gives the input, before anything is written to `output` or elsewhere.
    fn read(&mut self, path: &Path, output: &Path) -> Option<&[u8]>;
    /// Gives the file of IRDL to load, in place of the one that the flags name. An empty path is none.
    fn dialects(&mut self, named: &Path) -> Option<&Path>;
    /// Takes all that was printed, and says whether the whole run has succeeded.
    fn write(&mut self, path: &Path, bytes: &[u8], succeeded: bool) -> bool;
}

/// Runs `mlir-opt`'s main function with what the process has of [`upstream`], and the passes registered so far.
///
/// It prints, and exits on a command line that it cannot parse, so it is for a command alone.
pub fn opt_main(arguments: &[CString], mut files: &mut dyn OptFiles) -> bool {
    let registry = upstream::registry();
    let argv: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    mlir!(koptOptMain(
        argv.len() as _,
        argv.as_ptr(),
        registry.to_raw(),
        &mut files,
        read,
        dialects,
        write,
        prepare_for_upstream
    ))
}

const REFUSED: MlirStringRef = MlirStringRef { data: std::ptr::null(), length: 0 };

extern "C" fn read(
    files: &mut &mut dyn OptFiles,
    name: MlirStringRef,
    output: MlirStringRef,
) -> MlirStringRef {
    files.read(path(name), path(output)).map_or(REFUSED, lend)
}

extern "C" fn dialects(files: &mut &mut dyn OptFiles, named: MlirStringRef) -> MlirStringRef {
    files.dialects(path(named)).map_or(REFUSED, |path| lend(path.as_os_str().as_bytes()))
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
