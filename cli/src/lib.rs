//! The subcommands of `kopt`. They compile and launch through the public API, so any program that embeds kopt can offer them.

mod cache;
mod codegen;
mod compile;
mod data;
mod doctor;
pub mod files;
mod launch;
pub mod overwrite;
mod report;
mod run;
mod trace;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

pub use report::Reporter;

/// A GPU kernel compiler on MLIR
#[derive(Parser)]
#[command(name = "kopt", version, disable_help_subcommand = true, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile to PTX, a cubin, or any level before them; needs no GPU
    Compile(compile::Compile),
    /// Launch a kernel, or call a host function, on numbers, .npy files and generated arrays
    Run(run::Run),
    /// Show the libraries and GPUs that kopt finds, and try them
    Doctor,
    /// Show or clear the cache of compiled code
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Print the script that completes these commands in a shell
    Completions { shell: Shell },
}

/// Whether a command line, which starts with the program's name, is one for [`main`].
pub fn handles(args: &[OsString]) -> bool {
    let first = args.get(1).and_then(|first| first.to_str()).unwrap_or_default();
    Command::has_subcommand(first) || matches!(first, "-h" | "--help" | "-V" | "--version")
}

/// Runs a command line, which starts with the program's name, and returns the exit status. `epilogue` ends `--help`.
pub fn main(args: &[OsString], epilogue: &str) -> u8 {
    let matches = Arguments::command().after_help(epilogue.to_owned()).try_get_matches_from(args);
    let command = match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => arguments.command,
        Err(error) => {
            // With its output closed, the exit status is all that is left to say.
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let mut reporter = Reporter::default();
    let result = trace::observe(|timings| match &command {
        Command::Compile(compile) => compile.execute(&mut reporter, timings),
        Command::Run(run) => run.execute(&mut reporter, timings),
        Command::Doctor => doctor::execute(),
        Command::Cache(cache) => cache.execute(),
        Command::Completions { shell } => files::print(completions(*shell)),
    });
    reporter.conclude(result)
}

fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kopt", &mut script);
    script
}
