//! What starting a kernel costs the host: from Rust beside the bare driver, and from Python beside CuPy.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use kopt::{Array, Device, Launch, Module, OptLevel, Options, Scalar, Stage};

use crate::allocations;
use crate::cuda::Cuda;

const SAXPY: &str = include_str!("../../examples/saxpy.mlir");
const SIZE: usize = 256;
/// Few enough that the driver's queue does not fill.
const LAUNCHES: usize = 500;
const ROUNDS: usize = 41;
const MAX_RATIO: f64 = 1.15;
/// What finding a variant may add to a launch.
const MAX_DISPATCH_US: f64 = 0.5;

pub fn from_rust(device: &Device) -> Result<()> {
    let (module, cuda) = (Module::parse("saxpy.mlir", SAXPY)?, Cuda::open()?);
    let kernel = device.load(&module, &Options::default())?.kernel("saxpy")?;
    let mut options = Options::default();
    options.opt_level = OptLevel::O3;
    let specialised = device.load(&module, &options)?.kernel("saxpy")?;
    let function =
        cuda.load(module.compile(Stage::Cubin, &Options::default())?.bytes())?.function("saxpy")?;
    let (x, y) = (Array::from_slice(device, &[1f32; SIZE])?, Array::from_slice(device, &[0f32; SIZE])?);
    let launch = Launch::new(1, SIZE);

    let parameters: [Scalar; 5] =
        [1f32.into(), x.address().into(), SIZE.into(), y.address().into(), SIZE.into()];
    let mut pointers = parameters.each_ref().map(|scalar| scalar.bytes().as_ptr().cast_mut().cast());
    let ours = || Ok(kernel.launch(launch, &[1f32.into(), (&x).into(), (&y).into()])?);
    let variant = || Ok(specialised.launch(launch, &[1f32.into(), (&x).into(), (&y).into()])?);
    let mut bare = || cuda.start(&function, launch, &mut pointers);

    // They take turns, so that a change in the machine's speed meets all.
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(microseconds(device, ours)?);
        times[1].push(microseconds(device, &mut bare)?);
        times[2].push(microseconds(device, variant)?);
    }
    let [ours_us, bare_us, variant_us] =
        times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    let before = allocations::count();
    (0..LAUNCHES).try_for_each(|_| ours().and_then(|()| variant()))?;
    let allocations = allocations::count() - before;
    let launches = (3 * ROUNDS + 2) * LAUNCHES;
    ensure!(y.to_vec::<f32>()? == [launches as f32; SIZE], "not every launch ran");

    let (ratio, verdict) = (ours_us / bare_us, |is_met| if is_met { "met" } else { "MISSED" });
    println!("{}", device.name());
    println!(
        "Kernel::launch {ours_us:.2} us, cuLaunchKernel {bare_us:.2} us: {ratio:.2}x, at most {MAX_RATIO}x: {}",
        verdict(ratio <= MAX_RATIO)
    );
    let dispatch_us = variant_us - ours_us;
    println!(
        "a variant adds {dispatch_us:.2} us, at most {MAX_DISPATCH_US}: {}",
        verdict(dispatch_us <= MAX_DISPATCH_US)
    );
    println!(
        "{allocations} allocations in {LAUNCHES} launches of each, at most 0: {}",
        verdict(allocations == 0)
    );
    Ok(())
}

fn microseconds(device: &Device, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    (0..LAUNCHES).try_for_each(|_| launch())?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / LAUNCHES as f64)
}

/// In the `python3` on the `PATH`, which must be able to import kopt.
pub fn from_python() -> Result<()> {
    let status = Command::new("python3").args(["-c", include_str!("../peers/launch.py"), SAXPY]).status()?;
    ensure!(status.success(), "the launches from Python failed");
    Ok(())
}
