//! The kernels in Python, under numba-cuda and `kopt.cuda`, each in a fresh `python3` from the `PATH`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::slice;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::inputs::{self, Value};
use crate::measure::{self, Target, geometric_mean};
use crate::workloads::{self, CLASSIC, HEADLINE, Scale, Workload};

/// The column, the package with `cuda` and `types`, the module that shows it installed, and `cuda.jit`'s options.
const PEERS: [[&str; 4]; 3] = [
    ["numba-cuda", "numba", "numba_cuda", "{}"],
    ["kopt -O1", "kopt", "kopt", r#"{"opt": 1}"#],
    ["kopt -O2", "kopt", "kopt", r#"{"opt": 2}"#],
];

/// A kernel's time under kopt, by its time under numba-cuda.
const SLOWEST: Target = Target::AtMostTimes(1.03);

/// What `peers/gpu.py` prints.
#[derive(Deserialize)]
struct Report {
    import_ms: f64,
    first_ms: f64,
    launch_us: f64,
    rows: Vec<Row>,
    faults: Vec<String>,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    nvcc_us: f64,
    us: f64,
    compile_ms: f64,
}

/// Prints the table, and returns the faults. `cubin` has nvcc's kernels, which give the expected results.
pub fn compare(chosen: &[Workload], cubin: &[u8]) -> Result<Vec<String>> {
    if !is_installed("cupy") {
        println!("Python: skipped (python3 has no CuPy)");
        return Ok(Vec::new());
    }
    let folder = tempfile::tempdir()?;
    write_job(folder.path(), chosen)?;
    fs::write(folder.path().join("nvcc.cubin"), cubin)?;
    let (mut reports, mut faults) = (Vec::new(), Vec::new());
    for [column, package, module, options] in PEERS {
        if !is_installed(module) {
            println!("Python, {column}: skipped (python3 has no {module})");
            continue;
        }
        match time(folder.path(), package, options) {
            Ok(report) => {
                faults.extend(report.faults.iter().map(|fault| format!("Python, {column}, {fault}")));
                reports.push((column, report));
            }
            Err(error) => faults.push(format!("Python, {column}: {error:#}")),
        }
    }
    print_table(chosen, &reports);
    if let [(_, numba), (_, plain), (_, optimised)] = &reports[..] {
        print_targets(numba, plain, optimised);
    }
    Ok(faults)
}

/// Launches the workload's Python kernel on the simulator, as a variant, and updates the output.
pub fn simulate(workload: &Workload, values: &[Value]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |position: usize| folder.path().join(position.to_string());
    write_job(folder.path(), slice::from_ref(workload))?;
    for (position, value) in values.iter().enumerate() {
        if let Value::Array(_, array) = value {
            fs::write(file(position), array.to_bytes()?)?;
        }
    }
    run(&folder.path().join("simulate.py"), &[])?;
    Ok(inputs::output(values)?.1.write_bytes(&fs::read(file(values.len() - 1))?)?)
}

/// Prints the table of `peers/host.py`, which has its own targets.
pub fn host_calls() -> Result<()> {
    if !is_installed("cupy") || !is_installed("numba_cuda") {
        println!("skipped (python3 needs CuPy and numba-cuda)");
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("host.py");
    fs::write(&script, include_str!("../peers/host.py"))?;
    print!("{}", String::from_utf8_lossy(&run(&script, &[])?));
    Ok(())
}

/// The frontend's time for a kernel of each length.
pub fn compile_seconds(lines: [usize; 2], repeats: usize) -> Result<[f64; 2]> {
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("long_kernel.py");
    fs::write(&script, include_str!("../peers/long_kernel.py"))?;
    let words = [repeats, lines[0], lines[1]].map(|number| number.to_string());
    Ok(serde_json::from_slice(&run(&script, &words.each_ref().map(String::as_str))?)?)
}

pub fn is_installed(module: &str) -> bool {
    let probe = format!("import importlib.util; assert importlib.util.find_spec('{module}')");
    Command::new("python3").args(["-c", &probe]).output().is_ok_and(|output| output.status.success())
}

fn write_job(folder: &Path, chosen: &[Workload]) -> Result<()> {
    let describe = |Workload { name, launch, inputs, sizes, tolerance, .. }: &Workload| {
        let (grid, block) = (launch.grid.0, launch.block.0);
        json!({"name": name, "grid": grid, "block": block, "inputs": inputs, "sizes": sizes, "tolerance": tolerance})
    };
    fs::write(folder.join("workloads.json"), json!(Vec::from_iter(chosen.iter().map(describe))).to_string())?;
    fs::write(folder.join("simulate.py"), include_str!("../peers/simulate.py"))?;
    fs::write(folder.join("kernels.py"), include_str!("../peers/kernels.py"))?;
    fs::write(folder.join("accuracy.py"), include_str!("../peers/accuracy.py"))?;
    Ok(fs::write(folder.join("gpu.py"), include_str!("../peers/gpu.py"))?)
}

/// The process before the one that counts brings the compiler's files into the system's cache.
fn time(folder: &Path, package: &str, options: &str) -> Result<Report> {
    let script = folder.join("gpu.py");
    run(&script, &[package, options, "first"])?;
    Ok(serde_json::from_slice(&run(&script, &[package, options, "all"])?)?)
}

pub fn run(script: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = command(script).args(arguments).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// Runs the script with the compilers' caches off.
pub fn command(script: &Path) -> Command {
    let settings =
        [("CUDA_CACHE_DISABLE", "1"), ("KOPT_CACHE", "off"), ("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", "0")];
    let mut command = Command::new("python3");
    command.arg(script).env_remove("PYTHONDONTWRITEBYTECODE").envs(settings);
    command
}

fn print_table(chosen: &[Workload], reports: &[(&str, Report)]) {
    let cells = |digits: usize, figure: &dyn Fn(&Report) -> Option<f64>| -> String {
        let cell = |report| figure(report).map_or(String::new(), |figure| format!("{figure:.digits$}"));
        reports.iter().map(|(_, report)| format!("{:>12}", cell(report))).collect()
    };
    let columns: String = reports.iter().map(|(column, _)| format!("{column:>12}")).collect();
    println!(
        "From Python: microseconds in the kernel | milliseconds from source to first launch, caches off."
    );
    println!("{:14}{:>10}{columns} |{columns}", "kernel", "nvcc -O3");
    for Workload { name, .. } in chosen {
        let us = cells(1, &|report| Some(report.row(name)?.us));
        let nvcc =
            reports.iter().find_map(|(_, report)| report.row(name)).map_or(f64::NAN, |row| row.nvcc_us);
        println!("{name:14}{nvcc:10.1}{us} |{}", cells(0, &|report| Some(report.row(name)?.compile_ms)));
    }

    let all = workloads::all(Scale::Full);
    let speed_up = |report: &Report| report.mean(&all[..HEADLINE], |row| row.nvcc_us / row.us);
    let compile_ms = |report: &Report| report.mean(&all[..CLASSIC], |row| row.compile_ms);
    let blank = cells(0, &|_| None);
    println!("{:24}{} |", "first eleven, over nvcc", cells(2, &speed_up));
    println!("{:24}{} |", "one launch, on the host", cells(1, &|report| Some(report.launch_us)));
    println!("{:24}{blank} |{}", "first fourteen", cells(0, &compile_ms));
    println!("{:24}{blank} |{}", "first in a process", cells(0, &|report| Some(report.first_ms)));
    println!("{:24}{blank} |{}", "the import before it", cells(0, &|report| Some(report.import_ms)));
}

fn print_targets(numba: &Report, plain: &Report, optimised: &Report) {
    let row = |job: &str, ours: f64, theirs: f64, target| {
        measure::row(job, ours / 1e3, "numba-cuda", theirs / 1e3, target);
    };
    measure::heading();
    for (level, report, speed_up) in [("-O1", plain, 2.5), ("-O2", optimised, 1.3)] {
        let pairs =
            Vec::from_iter(report.rows.iter().filter_map(|ours| Some([ours, numba.row(&ours.name)?])));
        let [ours, theirs] =
            [0, 1].map(|side| geometric_mean(pairs.iter().map(|pair| pair[side].compile_ms)));
        row(&format!("{level}, to first launch"), ours, theirs, Target::TimesFaster(speed_up));
        row(&format!("{level}, first in process"), report.first_ms, numba.first_ms, Target::TimesFaster(5.0));
        let ratio = |[ours, theirs]: &[&Row; 2]| ours.us / theirs.us;
        if let Some([ours, theirs]) = pairs.iter().max_by(|a, b| ratio(a).total_cmp(&ratio(b))) {
            row(&format!("{level}, worst: {}", ours.name), ours.us / 1e3, theirs.us / 1e3, SLOWEST);
        }
    }
}

impl Report {
    fn row(&self, name: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.name == name)
    }

    /// The geometric mean, if the whole group was measured.
    fn mean(&self, group: &[Workload], figure: fn(&Row) -> f64) -> Option<f64> {
        let figures: Option<Vec<_>> =
            group.iter().map(|workload| self.row(workload.name).map(figure)).collect();
        figures.map(geometric_mean)
    }
}
