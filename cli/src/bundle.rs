//! `kopt bundle`.

use std::path::PathBuf;

use clap::{Args, Parser};

use crate::codegen::{Codegen, Input};
use crate::data::{self};
use crate::files;
use crate::launch::LaunchFlags;
use crate::report::{Reporter, Result};

#[derive(Args)]
#[command(mut_arg("arch", |arch| arch.hide(true).conflicts_with("target")))]
pub struct Bundle {
    #[command(flatten)]
    input: Input,
    /// The architectures, such as sm_80,sm_90, and cpu for the simulator
    #[arg(long, value_name = "TARGET,...", value_delimiter = ',', required = true)]
    target: Vec<String>,
    /// A launch that gets a variant, as one word: '--kernel k --grid 64 --block 256 --arg zeros:16384'; repeats
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = launch)]
    launch: Vec<LaunchFlags>,
    /// Where to write; a failed run leaves the file as it was
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    pub codegen: Codegen,
}

impl Bundle {
    pub fn execute(&self, reporter: &mut Reporter) -> Result<()> {
        self.input.protect(&self.codegen, &self.launch, std::slice::from_ref(&self.output))?;
        // CUDA C++ may be valid only for the targets that are named.
        let first = self.target.iter().find_map(|target| target.trim().parse().ok());
        let (module, options) = self.input.parse_for(first, &self.codegen, reporter)?;
        let read = |flags: &LaunchFlags| {
            let kernel = flags.choose_kernel(&module)?;
            Ok((kernel.name.clone(), flags.shape(), data::describe(kernel, &flags.args)?))
        };
        let launches = self.launch.iter().map(read).collect::<Result<Vec<_>>>()?;
        let targets = Vec::from_iter(self.target.iter().map(|target| target.trim()));
        let artifact = module.bundle(&targets, &launches, &options)?;
        reporter.show(artifact.diagnostics());
        files::write(&self.output, artifact.bytes())
    }
}

fn launch(text: &str) -> Result<LaunchFlags, String> {
    #[derive(Parser)]
    #[command(name = "--launch", no_binary_name = true)]
    struct Line {
        #[command(flatten)]
        flags: LaunchFlags,
    }
    let words = shlex::split(text).ok_or("a quotation mark is not closed")?;
    let cause = |error: clap::Error| {
        let text = error.to_string();
        let first = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        Vec::from_iter(first.split_whitespace()).join(" ")
    };
    Line::try_parse_from(words).map(|line| line.flags).map_err(cause)
}
