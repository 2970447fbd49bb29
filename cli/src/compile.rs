//! `kopt compile`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use kopt::{Artifact, Module, Options, OwnedArgument, Stage};

use crate::codegen::{Codegen, Input};
use crate::data::{self};
use crate::files;
use crate::launch::LaunchFlags;
use crate::report::{Reporter, Result, tell};
use crate::trace::Timings;

#[derive(Args)]
#[command(mut_arg("grid", |grid| grid.required(false)), mut_arg("block", |block| block.required(false)))]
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
    #[command(flatten, next_help_heading = "The launch to specialise to, if any")]
    launch: Option<LaunchFlags>,
    #[command(flatten)]
    pub codegen: Codegen,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Kernel,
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
            Emit::Kernel => Stage::Kernel,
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
        self.input.protect(&self.codegen, self.launch.as_slice(), std::slice::from_ref(&self.output))?;
        let (module, options) = self.input.parse(&self.codegen, reporter)?;
        let artifact = match &self.launch {
            Some(launch) => compile_variant(&module, launch, stage, &options)?,
            None => module.compile(stage, &options)?,
        };
        reporter.show(artifact.diagnostics());
        if self.time {
            tell(&timings.table());
        }
        files::write(&self.output, artifact.bytes())
    }
}

fn compile_variant(
    module: &Module,
    flags: &LaunchFlags,
    stage: Stage,
    options: &Options,
) -> Result<Artifact> {
    let kernel = flags.choose_kernel(module)?;
    let arguments = data::describe(kernel, &flags.args)?;
    let arguments = Vec::from_iter(arguments.iter().map(OwnedArgument::lend));
    Ok(module.compile_for(&kernel.name, flags.shape(), &arguments, stage, options)?)
}
