//! The command in a process of its own, so that a crash or a hang is one failed test.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use libtest_mimic::Failed;
use tempfile::TempDir;

/// The seconds of processor time, and the KiB of memory, that one command gets.
const SECONDS: u32 = 20;
const MEMORY: u32 = 8 << 20;
const SIGXCPU: i32 = 24;

/// A scratch folder, which is kept if a command fails in it.
pub struct Folder(TempDir);

impl Folder {
    /// The test binary is the command when it is called `kopt`.
    pub fn new() -> Result<Self, Failed> {
        let folder = tempfile::Builder::new().prefix("kopt-damage-").tempdir()?;
        symlink(std::env::current_exe()?, folder.path().join("kopt"))?;
        Ok(Self(folder))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(fs::write(self.path(name), bytes)?)
    }

    /// What the command prints if it succeeds, and `None` if it refuses in words. Any other end is a failure.
    pub fn kopt(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>, Failed> {
        self.judge(arguments, self.start(arguments, SECONDS, Stdio::piped())?)
    }

    /// Runs a kernel, which has the right not to end.
    pub fn launch(&self, arguments: &[&str]) -> Result<(), Failed> {
        let output = self.start(arguments, 2, Stdio::null())?;
        if output.status.signal() == Some(SIGXCPU) { Ok(()) } else { self.judge(arguments, output).map(drop) }
    }

    /// A failure that names a copy of the files.
    pub fn failure(&self, cause: &str) -> Failed {
        let kept = self.0.path().with_extension("kept");
        match fs::rename(self.0.path(), &kept) {
            Ok(()) => format!("{cause}\nthe files are in {}", kept.display()).into(),
            Err(why) => format!("{cause}\nthe files are lost: {why}").into(),
        }
    }

    fn start(&self, arguments: &[&str], seconds: u32, stdout: Stdio) -> std::io::Result<Output> {
        let script = format!("ulimit -c 0; ulimit -S -t {seconds}; ulimit -d {MEMORY}; exec ./kopt \"$@\"");
        Command::new("sh")
            .args(["-c", &script, "sh"])
            .args(arguments)
            .current_dir(&self.0)
            .envs([("KOPT_CACHE", self.path("cache")), ("TMPDIR", self.path(""))])
            .stdout(stdout)
            .output()
    }

    fn judge(&self, arguments: &[&str], output: Output) -> Result<Option<Vec<u8>>, Failed> {
        let said = String::from_utf8_lossy(&output.stderr);
        let is_own_fault =
            ["internal error in kopt", "panicked", "LLVM ERROR"].iter().any(|it| said.contains(it));
        match output.status.code() {
            Some(0) if !is_own_fault => Ok(Some(output.stdout)),
            Some(1 | 2) if !is_own_fault && said.contains("error: ") => Ok(None),
            _ => Err(self.failure(&format!("kopt {arguments:?} ended with {}\n{said:.1500}", output.status))),
        }
    }
}
