//! The `kopt` binary: a subcommand, or else a pass pipeline as `mlir-opt` would run it.

mod opt;

use std::process::ExitCode;

fn main() -> ExitCode {
    kopt::cuda::Toolkit::assume_sole_user();
    kopt_dialects::Context::read_every_dialect();
    let args = Vec::from_iter(std::env::args_os());
    if kopt_cli::handles(&args) { kopt_cli::main(&args, &opt::help()).into() } else { opt::main(&args) }
}
