//! NVIDIA's CUDA C++ compiler, from the `PATH`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kopt::Arch;

use crate::workloads::Workload;

/// Such as `13.0.88`.
pub fn version() -> Result<String> {
    let banner = run(Command::new("nvcc").arg("--version"))?;
    let version = banner.lines().find_map(|line| line.split_once(", V")).context("nvcc gave no version")?;
    Ok(version.1.to_owned())
}

/// The plain kernels as one file, since nvcc takes about a second to start.
pub fn plain_source(workloads: &[Workload]) -> String {
    workloads.iter().map(|workload| workload.cuda).collect()
}

pub fn cubin(source: &str, arch: Arch) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("kernel.cu"), folder.path().join("kernel.cubin"));
    fs::write(&input, source)?;
    let flags = ["-O3", "-std=c++17", "-cubin", "-arch", &arch.to_string()];
    run(Command::new("nvcc").args(flags).arg(&input).arg("-o").arg(&output))?;
    Ok(fs::read(output)?)
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run nvcc; put a CUDA toolkit's bin folder on the PATH")?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
