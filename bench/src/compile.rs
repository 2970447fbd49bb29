//! The time from text to a cubin beside NVRTC's, and what the cache, threads, length and repetition do to it.

use std::fmt::Write;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use kopt::cuda::Toolkit;
use kopt::{Arch, Artifact, Module, OptLevel, Options, Stage};

use crate::measure::{Target, geometric_mean, heading, interleaved_medians, median_seconds, memory_mib, row};
use crate::workloads::{self, CLASSIC, Scale, Workload};

const REPEATS: usize = 11;
const BESIDE_NVRTC: Target = Target::AtMostTimes(0.7);
const HIT_SECONDS: f64 = 2e-3;
/// A short kernel's ops, and a small module's kernels. Each is set against ten times as many.
const OPS: usize = 1000;
const KERNELS: usize = 100;
pub const OPS_IN_STEP: usize = 6;
const MAX_THREADS: usize = 8;
const ROUNDS: usize = 10_000;

pub fn run() -> Result<()> {
    let ((major, minor), cores) = (Toolkit::find()?.version()?, thread::available_parallelism()?.get());
    println!("CUDA {major}.{minor}, {cores} cores, -O1 for {}", arch());
    // First, while no memory that the others have freed can hide any growth.
    memory()?;
    println!("Milliseconds from text, median of {REPEATS}. kopt's own stages end at NVVM IR.");
    heading();
    let times: Vec<_> =
        workloads::all(Scale::Full)[..CLASSIC].iter().map(beside_nvrtc).collect::<Result<_>>()?;
    let [whole, nvrtc, own, hit] =
        [0, 1, 2, 3].map(|part| geometric_mean(times.iter().map(|times| times[part])));
    row("geometric mean", whole, "NVRTC", nvrtc, BESIDE_NVRTC);
    row("  own stages", own, "all stages", whole, Target::AtMostTimes(0.15));
    row("  cache hit", hit, "the budget", HIT_SECONDS, Target::AtMostTimes(1.0));

    growth()?;
    threads(cores.min(MAX_THREADS))
}

/// Time should grow in step with the input.
fn growth() -> Result<()> {
    let long = |ops: usize| chain("k0", ops / OPS_IN_STEP);
    let many = |kernels| String::from_iter((0..kernels).map(|number| chain(&format!("k{number}"), 2)));
    for (noun, few, text) in [("ops", OPS, &long as &dyn Fn(usize) -> String), ("kernels", KERNELS, &many)] {
        let (small, large, peer) = (text(few), text(10 * few), format!("{few} {noun}"));
        let own: fn(&str) -> Result<()> = |text| compile(text, Stage::NvvmIr).map(drop);
        for (job, work) in [(&*format!("{} {noun}, own", 10 * few), own), ("  the optimiser", optimise)] {
            let [slow, quick] = interleaved_medians(REPEATS, [&mut || work(&large), &mut || work(&small)])?;
            row(job, slow, &peer, quick, Target::AtMostTimes(12.0));
        }
    }
    Ok(())
}

/// Takes each kernel through the optimiser, with the facts of a large launch.
fn optimise(text: &str) -> Result<()> {
    let with_facts =
        "memref<?xf32> {kernel.exclusive, kernel.known = array<i64: 1048576, 2097151, 16>}) attributes {
        kernel.block = array<i64: 256, 1, 1>, kernel.grid = array<i64: 1024, 2047, 16, 1, 1, 1, 1, 1, 1>}";
    let text = text.replace("memref<?xf32>)", with_facts);
    kopt_passes::in_context(|context| context.parse("kernel.mlir", text.as_bytes())?.run("kernel-optimize"))
        .map_err(|errors| anyhow!("{errors:?}"))?;
    Ok(())
}

/// The seconds of all stages, of NVRTC, of kopt's own stages, and of a cache hit.
fn beside_nvrtc(&Workload { name, mlir, cuda, .. }: &Workload) -> Result<[f64; 4]> {
    let [whole, nvrtc] = interleaved_medians(
        REPEATS,
        [&mut || compile(mlir, Stage::Cubin).map(drop), &mut || {
            Ok(kopt_driver::cuda_to_cubin(cuda, arch()).map(drop)?)
        }],
    )?;
    row(name, whole, "NVRTC", nvrtc, BESIDE_NVRTC);

    let (compiled, folder) = (compile(mlir, Stage::Cubin)?, tempfile::tempdir()?);
    kopt::cache::set_folder(Some(folder.path().to_owned()));
    let (hit, cached) = (seconds(mlir, Stage::Cubin), compile(mlir, Stage::Cubin));
    kopt::cache::set_folder(None);
    ensure!(cached?.bytes() == compiled.bytes(), "the cache gave another cubin for {name}");
    Ok([whole, nvrtc, seconds(mlir, Stage::NvvmIr)?, hit?])
}

fn threads(count: usize) -> Result<()> {
    let texts = Vec::from_iter((0..count * 8).map(|number| chain(&format!("k{number}"), 10)));
    let on = |threads: usize| {
        let share =
            |texts: &[String]| texts.iter().try_for_each(|text| compile(text, Stage::Cubin).map(drop));
        median_seconds(3, || {
            thread::scope(|scope| {
                let workers =
                    texts.chunks(texts.len() / threads).map(|texts| scope.spawn(move || share(texts)));
                Vec::from_iter(workers).into_iter().try_for_each(|worker| worker.join().expect("no panic"))
            })
        })
    };
    let job = format!("{} on {count} threads", texts.len());
    row(&job, on(count)?, "one thread", on(1)?, Target::TimesFaster(count as f64 / 2.0));
    Ok(())
}

/// Each round has names and constants of its own, which a context would keep.
fn memory() -> Result<()> {
    let mut resident = Vec::new();
    for round in 1..=ROUNDS {
        compile(&chain(&format!("k{round}"), 1).replace("0.5", &format!("{round}.5")), Stage::NvvmIr)?;
        if round % (ROUNDS / 5) == 0 {
            resident.push(format!("{:.1} after {round}", memory_mib("VmRSS")?));
        }
    }
    println!("Resident MiB over rounds of kopt's own stages: {}", resident.join(", "));
    Ok(())
}

/// A kernel in which each step loads, computes, and stores under a condition.
pub fn chain(name: &str, steps: usize) -> String {
    let mut text = format!(
        "kernel.func @{name}(%x: memref<?xf32>) {{
  %i0 = kernel.global_id x
  %stride = kernel.block_dim x
  %v0 = arith.constant 0.5 : f32\n"
    );
    for (last, step) in (0..).zip(1..=steps) {
        let _ = writeln!(
            text,
            "  %i{step} = arith.addi %i{last}, %stride : index
  %old{step} = memref.load %x[%i{step}] : memref<?xf32>
  %v{step} = arith.mulf %v{last}, %old{step} : f32
  %grew{step} = arith.cmpf ogt, %v{step}, %old{step} : f32
  scf.if %grew{step} {{
    memref.store %v{step}, %x[%i{last}] : memref<?xf32>
  }}"
        );
    }
    text + "  kernel.return\n}\n"
}

fn seconds(text: &str, stage: Stage) -> Result<f64> {
    median_seconds(REPEATS, || compile(text, stage).map(drop))
}

fn compile(text: &str, stage: Stage) -> Result<Artifact> {
    let mut options = Options::default();
    (options.arch, options.opt_level) = (Some(arch()), OptLevel::O1);
    Ok(Module::parse("kernel.mlir", text)?.compile(stage, &options)?)
}

fn arch() -> Arch {
    Arch::new(9, 0)
}
