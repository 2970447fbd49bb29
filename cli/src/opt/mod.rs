//! `kopt [FLAGS] FILE`: a drop-in `mlir-opt`, with the `kernel` dialect and the project's passes.

mod paths;

use std::ffi::{CString, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kopt::extend::Dialect;
use kopt_dialects::OptFiles;
use kopt_passes::{Source, passes};
use tempfile::NamedTempFile;

use self::paths::Paths;
use crate::report::{Reporter, Result};
use crate::{files, overwrite};

pub fn main(args: &[OsString], dialects: &[Dialect]) -> u8 {
    kopt_passes::register_passes();
    let mut files = Files { others: Paths::of(args), dialects: dialects.to_vec(), ..Files::default() };
    let args = args.iter().map(|arg| CString::new(arg.as_bytes()).expect("an argument holds no NUL"));
    u8::from(!kopt_dialects::opt_main(&Vec::from_iter(args), &mut files))
}

/// Reads and writes as the subcommands do.
#[derive(Default)]
struct Files {
    others: Paths,
    source: Option<Source>,
    reporter: Reporter,
    /// The command's own.
    dialects: Vec<Dialect>,
    /// The one file of IRDL that upstream reads.
    irdl: PathBuf,
    joined: Option<NamedTempFile>,
}

impl Files {
    /// Upstream takes one file, so the command's dialects and the user's go into one.
    fn join(&mut self, named: &Path) -> Result<()> {
        if self.dialects.is_empty() {
            self.irdl = named.into();
            return Ok(());
        }
        let theirs = (named != Path::new("")).then(|| files::read_source(named)).transpose()?;
        let sources = theirs.iter().chain(self.dialects.iter().map(Dialect::source));
        let text = Vec::from_iter(sources.map(Source::bytes)).join(&b'\n');
        let file = NamedTempFile::with_suffix(".irdl.mlir")
            .and_then(|mut file| file.write_all(&text).map(|()| file));
        let file = self.joined.insert(file.map_err(|why| format!("cannot write a temporary file: {why}"))?);
        self.irdl = file.path().into();
        Ok(())
    }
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

    fn dialects(&mut self, named: &Path) -> Option<&Path> {
        let joined = self.join(named);
        (self.reporter.conclude(joined) == 0).then_some(&self.irdl)
    }

    /// With `--split-input-file`, the parts that succeed are still shown.
    fn write(&mut self, path: &Path, bytes: &[u8], succeeded: bool) -> bool {
        if !succeeded && !files::is_standard(path) {
            return false;
        }
        self.reporter.conclude(files::write(path, bytes)) == 0 && succeeded
    }
}

/// The end of `kopt --help`. `added` are the passes that a user's command has.
pub fn help<'a>(added: impl Iterator<Item = &'a str>) -> String {
    let names = passes().into_iter().map(|pass| pass.name).filter(|name| !name.starts_with("test-"));
    format!(
        "`kopt [FLAGS] FILE` runs passes as mlir-opt does; --help-hidden describes them all. kopt's own: {}",
        Vec::from_iter(added.chain(names.map(|name| name as &str))).join(", ")
    )
}
