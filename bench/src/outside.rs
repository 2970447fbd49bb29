//! The suites that are all Python: jobs after PolyBench/GPU, Rodinia and llm.c, the spellings and the products.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use kopt::Device;
use tempfile::TempDir;

use crate::{Choice, nvcc, python};

macro_rules! peers {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../peers/", $path)))),*]
    };
}

/// Each file's path under `peers/`, and its text.
const FILES: &[(&str, &str)] = peers![
    "accuracy.py",
    "gpu.py",
    "kernels.py",
    "outside/__init__.py",
    "outside/cpp.py",
    "outside/everyday.cu",
    "outside/everyday.py",
    "outside/everyday_jobs.py",
    "outside/job.py",
    "outside/llm.cu",
    "outside/llm.py",
    "outside/llm_jobs.py",
    "outside/measure.py",
    "outside/picture.py",
    "outside/polybench.cu",
    "outside/polybench.py",
    "outside/polybench_jobs.py",
    "outside/report.py",
    "outside/rodinia.cu",
    "outside/rodinia.py",
    "outside/rodinia_jobs.py",
    "outside/row.py",
    "outside/simulate.py",
    "outside/timing.py",
    "run_outside.py",
    "run_products.py",
    "run_spellings.py",
    "spellings.py",
];

/// The bundle has this beside the binary: the twins as clang left them.
const TWINS: &str = "twins.ll";

/// Prints the jobs' table and verdicts. `sizes` is `full` or `ragged`.
pub fn time(device: &Device, choice: &Choice, sizes: &str) -> Result<()> {
    if is_skipped(choice) {
        return Ok(());
    }
    let jobs = names()?;
    // This fails if a part of a name fits no job.
    choice.among(Vec::new(), &jobs)?;
    println!("{}, nvcc {}", device.name(), nvcc::version()?);
    let folder = unpack()?;
    let chosen = jobs.iter().filter(|job| choice.includes(job));
    let picture = choice.picture.as_ref().filter(|_| sizes == "full").map(std::path::absolute).transpose()?;
    let mut command = python::command(&folder.path().join("run_outside.py"));
    show(command.args(["report", sizes]).arg(picture.unwrap_or_default()).args(chosen))
}

/// Runs one of the scripts that print a table of their own.
pub fn time_script(device: &Device, choice: &Choice, script: &str) -> Result<()> {
    if is_skipped(choice) {
        return Ok(());
    }
    println!("{}", device.name());
    let folder = unpack()?;
    show(python::command(&folder.path().join(script)).args(&choice.only))
}

/// Runs the chosen ones of `jobs` at their small sizes on the simulator: optimised, not optimised, and in C++.
pub fn simulate(choice: &Choice, jobs: &[String]) -> Result<()> {
    let folder = unpack()?;
    let chosen = Vec::from_iter(jobs.iter().filter(|job| choice.includes(job)));
    show(python::command(&folder.path().join("run_outside.py")).arg("simulate").args(&chosen))?;
    println!(
        "{} outside jobs give the same results on the simulator at opt=0, at opt=3 and in C++",
        chosen.len()
    );
    Ok(())
}

pub fn names() -> Result<Vec<String>> {
    let folder = unpack()?;
    let printed = python::run(&folder.path().join("run_outside.py"), &["list"])?;
    Ok(String::from_utf8(printed)?.split_whitespace().map(String::from).collect())
}

/// Every job's kernels in CUDA C++, as one file.
pub fn twins() -> String {
    FILES.iter().filter(|(path, _)| path.ends_with(".cu")).map(|&(_, text)| text).collect()
}

fn is_skipped(choice: &Choice) -> bool {
    let can_run = !choice.no_python && python::is_installed("cupy") && python::is_installed("kopt");
    if !can_run {
        println!("skipped (it needs python3, with CuPy and kopt)");
    }
    !can_run
}

fn unpack() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("outside"))?;
    for (path, text) in FILES {
        fs::write(folder.path().join(path), text)?;
    }
    let carried = std::env::current_exe()?.with_file_name(TWINS);
    if carried.exists() {
        fs::copy(carried, folder.path().join("outside").join(TWINS))?;
    }
    Ok(folder)
}

/// The script prints as it goes, so a run that is cut short still shows its rows.
fn show(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "a job failed or was wrong; see above");
    Ok(())
}
