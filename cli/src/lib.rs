//! The `kopt` command, for a program that adds its own passes and dialects to it.
//!
//! ```no_run
//! use kopt::extend::Pass;
//!
//! fn main() -> std::process::ExitCode {
//!     let hello = Pass::new("hello", |module| Ok(module.remark("hello")));
//!     kopt_cli::Command::default().with_pass(hello).main()
//! }
//! ```
//!
//! It is a subcommand, which compiles and launches through the public API, or else a pass pipeline as `mlir-opt` would run it.
#![warn(missing_docs)]

mod bundle;
mod cache;
mod codegen;
mod compile;
mod data;
mod doctor;
mod files;
mod launch;
mod opt;
mod overwrite;
mod report;
mod run;
mod trace;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use kopt::extend::{Dialect, Pass, Point};

use crate::report::Reporter;

/// A GPU kernel compiler on MLIR
#[derive(Parser)]
#[command(name = "kopt", version, disable_help_subcommand = true, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Compile to PTX, a cubin, or any level before them; needs no GPU
    Compile(compile::Compile),
    /// Launch a kernel, or call a host function, on numbers, .npy files and generated arrays
    Run(run::Run),
    /// Compile kernels and variants into one file that runs without a compiler
    Bundle(bundle::Bundle),
    /// Show the libraries and GPUs that kopt finds, and try them
    Doctor,
    /// Show or clear the cache of compiled code
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Print the script that completes these commands in a shell
    Completions { shell: Shell },
}

/// The `kopt` command, with whatever has been added to it.
#[derive(Clone, Default)]
#[must_use]
pub struct Command {
    dialects: Vec<Dialect>,
    passes: Vec<(Option<Point>, Pass)>,
}

impl Command {
    /// Lets any input have ops of a dialect.
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        self.dialects.push(dialect);
        self
    }

    /// Makes a function's name a flag, and a word in pipelines. No other pass may have that name.
    pub fn with_pass(mut self, pass: Pass) -> Self {
        self.passes.push((None, pass));
        self
    }

    /// As [`Command::with_pass`], and the subcommands always run it at that point.
    pub fn with_pass_at(mut self, point: Point, pass: Pass) -> Self {
        self.passes.push((Some(point), pass));
        self
    }

    /// Runs the process's command line, with all of upstream's dialects and passes. The process should do nothing else.
    pub fn main(self) -> ExitCode {
        kopt::cuda::Toolkit::assume_sole_user();
        kopt_dialects::upstream::use_everything();
        self.run(&Vec::from_iter(std::env::args_os())).into()
    }

    /// Runs a command line, which starts with the program's name, and returns the exit status.
    /// Unlike [`Command::main`], it links only upstream's general and GPU passes.
    #[doc(hidden)]
    pub fn run(self, args: &[OsString]) -> u8 {
        if !self.passes.is_empty() {
            kopt_passes::register_passes();
            self.passes.iter().for_each(|(_, pass)| pass.register());
        }
        let first = args.get(1).and_then(|first| first.to_str()).unwrap_or_default();
        if !Task::has_subcommand(first) && !matches!(first, "-h" | "--help" | "-V" | "--version") {
            return opt::main(args, &self.dialects);
        }
        let own = self.passes.iter().map(|(_, pass)| pass.name());
        let matches = Arguments::command().after_help(opt::help(own)).try_get_matches_from(args);
        match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
            Ok(arguments) => self.execute(arguments.task),
            Err(error) => {
                // With its output closed, the exit status is all that is left to say.
                let _ = error.print();
                error.exit_code() as u8
            }
        }
    }

    fn execute(self, mut task: Task) -> u8 {
        if let Task::Compile(compile::Compile { codegen, .. })
        | Task::Run(run::Run { codegen, .. })
        | Task::Bundle(bundle::Bundle { codegen, .. }) = &mut task
        {
            let passes = self.passes.into_iter().filter_map(|(point, pass)| Some((point?, pass)));
            codegen.extend(self.dialects, passes);
        }
        let mut reporter = Reporter::default();
        let result = trace::observe(|timings| match &task {
            Task::Compile(compile) => compile.execute(&mut reporter, timings),
            Task::Run(run) => run.execute(&mut reporter, timings),
            Task::Bundle(bundle) => bundle.execute(&mut reporter),
            Task::Doctor => doctor::execute(),
            Task::Cache(cache) => cache.execute(),
            Task::Completions { shell } => files::print(completions(*shell)),
        });
        reporter.conclude(result)
    }
}

fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kopt", &mut script);
    script
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_added_pass_is_a_flag() {
        let folder = tempfile::tempdir().unwrap();
        let (input, output) = (folder.path().join("in.mlir"), folder.path().join("out.mlir"));
        fs::write(&input, "kernel.func @k() {\n kernel.barrier\n kernel.return\n}").unwrap();
        let drop_barriers = Pass::new("drop-barriers", |module| {
            module.walk().into_iter().filter(|op| op.name() == "kernel.barrier").try_for_each(|op| op.erase())
        });
        let args = ["kopt".into(), "--drop-barriers".into(), input.into(), "-o".into(), (&output).into()];
        assert_eq!(Command::default().with_pass(drop_barriers).run(&args), 0);
        let text = fs::read_to_string(output).unwrap();
        assert!(text.contains("kernel.func @k") && !text.contains("barrier"), "{text}");
    }
}
