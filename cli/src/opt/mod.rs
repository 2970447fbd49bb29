//! `kopt [FLAGS] FILE`: a drop-in `mlir-opt`, with the `kernel` dialect and the project's passes.

mod paths;

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use kopt_cli::{Reporter, files, overwrite};
use kopt_dialects::OptFiles;
use kopt_passes::{Source, passes};

use self::paths::Paths;

pub fn main(args: &[OsString]) -> ExitCode {
    kopt_passes::register_passes();
    let mut files = Files { others: Paths::of(args), ..Files::default() };
    let args = args.iter().map(|arg| CString::new(arg.as_bytes()).expect("an argument holds no NUL"));
    let succeeded = kopt_dialects::opt_main(&Vec::from_iter(args), &mut files);
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Reads and writes as the subcommands do.
#[derive(Default)]
struct Files {
    others: Paths,
    source: Option<Source>,
    reporter: Reporter,
}

impl OptFiles for Files {
    fn read(&mut self, path: &Path, output: &Path) -> Option<&[u8]> {
        self.others.read.push(path.into());
        self.others.written.push(output.into());
        let is_safe = overwrite::check(&self.others.read, &self.others.written);
        let checked = is_safe.and_then(|()| files::read_source(path)).and_then(|source| {
            self.reporter.set_input(&source);
            source.check_limits()?;
            self.source = Some(source);
            Ok(())
        });
        self.reporter.conclude(checked);
        self.source.as_ref().map(Source::bytes)
    }

    /// With `--split-input-file`, the parts that succeed are still shown.
    fn write(&mut self, path: &Path, bytes: &[u8], succeeded: bool) -> bool {
        if !succeeded && !files::is_standard(path) {
            return false;
        }
        self.reporter.conclude(files::write(path, bytes)) == 0 && succeeded
    }
}

/// The end of `kopt --help`.
pub fn help() -> String {
    let names = passes().into_iter().map(|pass| pass.name).filter(|name| !name.starts_with("test-"));
    format!(
        "`kopt [FLAGS] FILE` runs passes as mlir-opt does; --help-hidden describes them all. kopt's own: {}",
        Vec::from_iter(names).join(", ")
    )
}
