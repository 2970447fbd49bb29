//! Numba's simulator, in the `python3` on the `PATH`.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn is_installed() -> bool {
    python("import numba").output().is_ok_and(|output| output.status.success())
}

/// Numba's version, and its seconds for one tiled product of matrices of that size. The peer checks its own result.
pub fn matmul(size: usize) -> Result<(String, f64)> {
    let output = python(include_str!("../peers/cudasim.py")).arg(size.to_string()).output()?;
    ensure!(output.status.success(), "Numba failed:\n{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout)?;
    let (version, seconds) = printed.trim().split_once(' ').context("Numba's peer gave no time")?;
    Ok((version.into(), seconds.parse()?))
}

fn python(program: &str) -> Command {
    let mut command = Command::new("python3");
    command.env("NUMBA_ENABLE_CUDASIM", "1").args(["-c", program]);
    command
}
