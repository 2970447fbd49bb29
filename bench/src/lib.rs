//! Measures kopt beside its peers. Each suite prints a table, with the hardware that it ran on.

mod allocations;
mod compile;
mod cuda;
mod kernels;
mod launch;
mod measure;
mod numba;
mod nvcc;
mod simulator;
mod workloads;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use kopt::{Device, ErrorKind};

/// Measures kopt beside its peers. Fails if a result is wrong.
#[derive(Parser)]
#[command(name = "kopt-bench")]
struct Command {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Suite {
    /// The time from text to a cubin, beside NVRTC; the cache, threads, long kernels and memory
    Compile,
    /// Kernel time on the GPU, beside the same kernels in CUDA C++ under nvcc -O3
    Kernels,
    /// The host's time for a launch: from Rust beside the bare driver, and from Python beside CuPy
    Launch,
    /// The simulator's time and memory, beside a plain loop and Numba's simulator
    Simulator,
}

/// Runs the suites that the command line names.
pub fn main() -> ExitCode {
    let Command { suites } = Command::parse();
    kopt::cache::set_folder(None);
    let mut status = ExitCode::SUCCESS;
    for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
        println!("== {suite:?}");
        let outcome = match suite {
            Suite::Compile => compile::run(),
            Suite::Kernels => on_gpu(kernels::run),
            Suite::Launch => on_gpu(launch::from_rust).and_then(|()| launch::from_python()),
            Suite::Simulator => simulator::run(),
        };
        if let Err(error) = outcome {
            eprintln!("failed: {error:#}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn on_gpu(suite: fn(&Device) -> Result<()>) -> Result<()> {
    match Device::gpu(0) {
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            println!("skipped ({error})");
            Ok(())
        }
        gpu => suite(&gpu?),
    }
}
