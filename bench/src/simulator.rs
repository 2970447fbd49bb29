//! The simulator's time beside a plain loop, beside Numba's simulator and with `check`, and its memory.

use std::fs;
use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use kopt::{Argument, Array, Device, Kernel, Launch, Module, OptLevel, Options};

use crate::measure::{Target, heading, median_seconds, memory_mib, row};
use crate::numba;

const REPEATS: usize = 5;

/// Too long for the caches.
const LENGTH: usize = 1 << 24;
const MATRIX: usize = 256;
/// Numba's simulator takes seconds over this.
const SMALL_MATRIX: usize = 64;
const TILE: usize = 16;
const BLOCK: usize = 256;
/// The blocks of a small grid and of a huge one.
const GRIDS: [usize; 2] = [1 << 6, 1 << 18];

#[derive(Clone, Copy)]
enum Mode {
    Default,
    AsWritten,
    Checked,
}

pub fn run() -> Result<()> {
    let device = &Device::open("cpu")?;
    println!("{}, {} cores", device.name(), std::thread::available_parallelism()?);

    // First, while no memory that the others have freed can hide any growth.
    for blocks in GRIDS {
        println!("Peak memory of the process over {blocks} blocks: {:.1} MiB", peak_mib(device, blocks)?);
    }

    println!("Milliseconds, median of {REPEATS}; Numba runs once.");
    heading();
    let name = format!("saxpy 2^{}", LENGTH.ilog2());
    row(&name, saxpy(device, Mode::Default)?, "one Rust loop", plain_saxpy()?, Target::AtMostTimes(3.0));
    checking(&name, |mode| saxpy(device, mode))?;

    let name = format!("matmul {MATRIX}");
    row(&name, matmul(device, MATRIX, Mode::Default)?, "the budget", 0.2, Target::AtMostTimes(1.0));
    checking(&name, |mode| matmul(device, MATRIX, mode))?;

    if !numba::is_installed() {
        println!("Numba: skipped (python3 cannot import it; `make bench` installs it)");
        return Ok(());
    }
    let (ours, (version, theirs)) =
        (matmul(device, SMALL_MATRIX, Mode::Default)?, numba::matmul(SMALL_MATRIX)?);
    row(
        &format!("matmul {SMALL_MATRIX}"),
        ours,
        &format!("Numba {version}"),
        theirs,
        Target::TimesFaster(1e3),
    );
    Ok(())
}

/// The checker runs a kernel as it was written, so it also forgoes what the optimiser gains.
fn checking(name: &str, seconds: impl Fn(Mode) -> Result<f64>) -> Result<()> {
    let (job, checked) = (format!("{name}, check"), seconds(Mode::Checked)?);
    for (peer, mode) in [("as written", Mode::AsWritten), ("optimised", Mode::Default)] {
        row(&job, checked, peer, seconds(mode)?, Target::AtMostTimes(30.0));
    }
    Ok(())
}

fn plain_saxpy() -> Result<f64> {
    let (x, mut y) = (numbers(LENGTH, 1), numbers(LENGTH, 2));
    let seconds = median_seconds(REPEATS, || {
        let a = black_box(2.0);
        black_box(&mut y).iter_mut().zip(&x).for_each(|(y, x)| *y += a * x);
        Ok(())
    })?;
    ensure!(y == saxpy_result(), "the plain loop's result is wrong");
    Ok(seconds)
}

fn saxpy(device: &Device, mode: Mode) -> Result<f64> {
    let kernel = load(device, "saxpy", include_str!("../kernels/saxpy.mlir"), mode)?;
    let (x, y) =
        (Array::from_slice(device, &numbers(LENGTH, 1))?, Array::from_slice(device, &numbers(LENGTH, 2))?);
    let arguments = [2.0f32.into(), (&x).into(), (&y).into()];
    let seconds =
        median_seconds(REPEATS, || finish(device, &kernel, Launch::new(LENGTH / BLOCK, BLOCK), &arguments))?;
    ensure!(y.to_vec::<f32>()? == saxpy_result(), "saxpy's result is wrong");
    Ok(seconds)
}

/// Every timed run, and the one before them, adds `2 * x`.
fn saxpy_result() -> Vec<f32> {
    let a = 2.0 * (REPEATS + 1) as f32;
    numbers(LENGTH, 1).into_iter().zip(numbers(LENGTH, 2)).map(|(x, y)| a * x + y).collect()
}

fn matmul(device: &Device, size: usize, mode: Mode) -> Result<f64> {
    let kernel = load(device, "matmul_tiled", include_str!("../kernels/matmul_tiled.mlir"), mode)?;
    let [a, b, c] = [1, 2, 3].map(|seed| numbers(size * size, seed));
    let matrix = |values: &[f32]| Array::from_slice(device, values)?.reshape(&[size, size]);
    let arrays = [matrix(&a)?, matrix(&b)?, matrix(&c)?];
    let (launch, arguments) =
        (Launch::new([size / TILE; 2], [TILE; 2]), arrays.each_ref().map(Argument::from));
    let seconds = median_seconds(REPEATS, || finish(device, &kernel, launch, &arguments))?;

    let product =
        |cell: usize| (0..size).map(|k| a[cell / size * size + k] * b[k * size + cell % size]).sum();
    let expected: Vec<f32> = (0..size * size).map(product).collect();
    ensure!(arrays[2].to_vec::<f32>()? == expected, "the product of size {size} is wrong");
    Ok(seconds)
}

/// The most that is resident during one launch.
fn peak_mib(device: &Device, blocks: usize) -> Result<f64> {
    let kernel = load(device, "count", include_str!("../kernels/count.mlir"), Mode::Default)?;
    let total = Array::from_slice(device, &[0i64])?;
    // Linux starts the peak anew on reading a 5.
    fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak of memory")?;
    finish(device, &kernel, Launch::new(blocks, BLOCK), &[(&total).into()])?;
    let peak = memory_mib("VmHWM")?;
    ensure!(total.to_vec::<i64>()? == [(blocks * BLOCK) as i64], "the count of {blocks} blocks is wrong");
    Ok(peak)
}

fn load(device: &Device, name: &str, source: &str, mode: Mode) -> Result<Kernel> {
    let mut options = Options::default();
    match mode {
        Mode::Default => {}
        Mode::AsWritten => options.opt_level = OptLevel::O1,
        Mode::Checked => options.check = true,
    }
    Ok(device.load(&Module::parse(format!("{name}.mlir"), source)?, &options)?.kernel(name)?)
}

fn finish(device: &Device, kernel: &Kernel, launch: Launch, arguments: &[Argument]) -> Result<()> {
    kernel.launch(launch, arguments)?;
    Ok(device.synchronize()?)
}

/// Small whole numbers, whose sums of products are exact in any order, fused or not.
fn numbers(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i8(..).into()).collect()
}
