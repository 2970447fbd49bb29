//! Measures kopt beside its peers. Each suite prints a table, with the hardware that it ran on.

mod allocations;
mod bundle;
mod compile;
mod cuda;
mod inputs;
mod kernels;
mod launch;
mod linalg;
mod measure;
mod numba;
mod nvcc;
mod outside;
mod python;
mod readers;
mod reference;
mod simulator;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Parser, ValueEnum};
use kopt::{Device, ErrorKind};

use crate::workloads::{Scale, Workload};

/// Measures kopt beside its peers. Fails if a result is wrong.
#[derive(Parser)]
#[command(name = "kopt-bench")]
struct Command {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    #[command(flatten)]
    choice: Choice,
}

/// What to measure of the benchmark kernels.
#[derive(Args)]
struct Choice {
    /// Only the kernels, jobs or groups of spellings whose names contain one of these
    #[arg(long, value_delimiter = ',', value_name = "PART,...")]
    only: Vec<String>,
    /// Leave out the kernels in Python
    #[arg(long)]
    no_python: bool,
    /// Draw the jobs of `outside` in this SVG file, each between nvcc and its ceiling
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
}

impl Choice {
    fn of(&self, scale: Scale) -> Result<Vec<Workload>> {
        self.among(workloads::all(scale), &[])
    }

    /// The chosen ones of `all`. A part may also be meant for one of `jobs`.
    fn among(&self, mut all: Vec<Workload>, jobs: &[String]) -> Result<Vec<Workload>> {
        for part in &self.only {
            let is_kernel = all.iter().any(|workload| workload.name.contains(part));
            ensure!(
                is_kernel || jobs.iter().any(|job| job.contains(part)),
                "no kernel's name contains `{part}`"
            );
        }
        all.retain(|workload| self.includes(workload.name));
        Ok(all)
    }

    fn includes(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.contains(part))
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Suite {
    /// The time from text to a cubin, beside NVRTC; the cache, threads, long kernels and memory
    Compile,
    /// The time to read LLVM IR, a bundle, host code and Python, at a usual size and at ten times that
    Readers,
    /// Kernel time on the GPU, beside the same kernels under nvcc -O3, rewritten by hand, and under numba-cuda
    Kernels,
    /// Kernel time on the GPU at small sizes, -O2 beside -O1
    Small,
    /// Kernel time on the GPU for jobs after PolyBench/GPU, Rodinia and llm.c, beside nvcc -O3 and numba-cuda
    Outside,
    /// The same jobs with sides that are not powers of two: 2000 for 2048, and so on
    Ragged,
    /// Kernel time on the GPU for several spellings of one computation
    Spellings,
    /// Kernel time on the GPU for plain products of halves and of bytes, beside cuBLAS
    Products,
    /// Host functions in linalg on the GPU, beside upstream's NVVM pipeline
    Linalg,
    /// No times: the kernels' results on the simulator, and that their CUDA C++ compiles
    Results,
    /// The host's time for a launch: from Rust beside the bare driver, and from Python beside CuPy
    Launch,
    /// A kernel from a bundle: its first launch and its later ones, beside those from source
    Bundle,
    /// The host's time to allocate, free and copy from Python, beside numba-cuda and CuPy
    Host,
    /// The simulator's time and memory, beside a plain loop and Numba's simulator
    Simulator,
}

/// Runs the suites that the command line names.
pub fn main() -> ExitCode {
    let Command { suites, choice } = Command::parse();
    kopt::cache::set_folder(None);
    let mut status = ExitCode::SUCCESS;
    for suite in if suites.is_empty() { Suite::value_variants() } else { &suites } {
        println!("== {suite:?}");
        let outcome = match suite {
            Suite::Compile => compile::run(),
            Suite::Readers => readers::run(),
            Suite::Kernels => on_gpu(|gpu| kernels::run(gpu, &choice)),
            Suite::Small => on_gpu(|gpu| kernels::run_small(gpu, &choice)),
            Suite::Outside => on_gpu(|gpu| outside::time(gpu, &choice, "full")),
            Suite::Ragged => on_gpu(|gpu| outside::time(gpu, &choice, "ragged")),
            Suite::Spellings => on_gpu(|gpu| outside::time_script(gpu, &choice, "run_spellings.py")),
            Suite::Products => on_gpu(|gpu| outside::time_script(gpu, &choice, "run_products.py")),
            Suite::Linalg => linalg::run(&choice),
            Suite::Results => reference::run(&choice),
            Suite::Launch => on_gpu(launch::from_rust).and_then(|()| launch::from_python()),
            Suite::Bundle => on_gpu(bundle::run),
            Suite::Host => on_gpu(|_| python::host_calls()),
            Suite::Simulator => simulator::run(),
        };
        if let Err(error) = outcome {
            eprintln!("failed: {error:#}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn on_gpu(suite: impl FnOnce(&Device) -> Result<()>) -> Result<()> {
    match Device::gpu(0) {
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            println!("skipped ({error})");
            Ok(())
        }
        gpu => suite(&gpu?),
    }
}
