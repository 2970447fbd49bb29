//! `kopt compile`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use kopt::Stage;

use crate::codegen::{Codegen, Input};
use crate::files;
use crate::report::{Reporter, Result, tell};
use crate::trace::Timings;

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    input: Input,
    /// Where to stop
    #[arg(long, value_name = "STAGE", default_value = "ptx")]
    emit: Emit,
    /// Where to write; a failed run leaves the file as it was
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Report the time of each stage
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    codegen: Codegen,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Gpu,
    Nvvm,
    Llvm,
    NvvmIr,
    Ptx,
    Ltoir,
    Cubin,
    Manifest,
}

impl Compile {
    pub fn execute(&self, reporter: &mut Reporter, timings: &Timings) -> Result<()> {
        let stage = match self.emit {
            Emit::Gpu => Stage::Gpu,
            Emit::Nvvm => Stage::Nvvm,
            Emit::Llvm => Stage::Llvm,
            Emit::NvvmIr => Stage::NvvmIr,
            Emit::Ptx => Stage::Ptx,
            Emit::Ltoir => Stage::LtoIr,
            Emit::Cubin => Stage::Cubin,
            Emit::Manifest => Stage::Manifest,
        };
        if matches!(stage, Stage::LtoIr | Stage::Cubin)
            && files::is_standard(&self.output)
            && std::io::stdout().is_terminal()
        {
            return Err("the output is not text; name a file with -o".to_owned().into());
        }
        let artifact = self.input.parse(reporter)?.compile(stage, &self.codegen.options()?)?;
        reporter.show(artifact.diagnostics());
        if self.time {
            tell(&timings.table());
        }
        files::write(&self.output, artifact.bytes())
    }
}
