//! `kopt cache`.

use clap::Subcommand;
use kopt::cache::{self, Usage};

use crate::files;
use crate::report::Result;

#[derive(Subcommand)]
pub enum Cache {
    /// Show where the cache is, and how much it holds
    Info,
    /// Delete kopt's entries, and nothing else in the folder
    Clear,
}

impl Cache {
    pub fn execute(&self) -> Result<()> {
        if matches!(self, Self::Clear) {
            cache::clear()?;
        }
        files::print(describe()? + "\n")
    }
}

pub fn describe() -> kopt::Result<String> {
    let Some(folder) = cache::folder() else { return Ok("the cache is off".to_owned()) };
    let (Usage { entries, bytes, limit, .. }, folder) = (cache::usage()?, folder.display());
    let (mib, noun) = (bytes as f64 / f64::from(1 << 20), if entries == 1 { "entry" } else { "entries" });
    Ok(format!("{folder}: {entries} {noun}, {mib:.1} of at most {} MiB", limit >> 20))
}
