//! A kernel from a bundle, beside the same one compiled at its first launch.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use kopt::{Argument, Array, Device, Kernel, Launch, Module, Options, OwnedArgument, ScalarType};

use crate::measure::{Target, heading, interleaved_medians, row};

const SOURCE: &str = include_str!("../kernels/matmul_naive.mlir");
const NAME: &str = "matmul_naive";
const SIDE: usize = 2048;
const FIRST_LAUNCH_SECONDS: f64 = 10e-3;
const REPEATS: usize = 21;

pub fn run(device: &Device) -> Result<()> {
    let ones =
        Array::from_slice(device, &vec![1f32; SIDE * SIDE])?.view(0, &[SIDE; 2], &[SIDE as isize, 1])?;
    let product = Array::zeros(device, ScalarType::F32, &[SIDE; 2])?;
    let arguments: [Argument; 3] = [(&ones).into(), (&ones).into(), (&product).into()];
    let (launch, options) = (Launch::new([SIDE / 16; 2], [16; 2]), Options::default());
    let target = device.arch().context("it is a GPU")?.to_string();
    let launches = [(NAME.into(), launch, arguments.iter().map(OwnedArgument::new).collect())];
    let bundle = Module::parse("matmul.mlir", SOURCE)?.bundle(&[&target], &launches, &options)?;

    let run =
        |kernel: &Kernel| anyhow::Ok(kernel.launch(launch, &arguments).and_then(|()| device.synchronize())?);
    let first_launch = |bytes: &[u8]| {
        let start = Instant::now();
        let kernel = device.load(&Module::parse("matmul", bytes)?, &options)?.kernel(NAME)?;
        run(&kernel).map(|()| (kernel, start.elapsed().as_secs_f64()))
    };
    let (shipped, shipped_first) = first_launch(bundle.bytes())?;
    ensure!(product.to_vec::<f32>()?.iter().all(|sum| *sum == SIDE as f32), "the product is wrong");
    let (compiled, compiled_first) = first_launch(SOURCE.as_bytes())?;
    let [ours, theirs] = interleaved_medians(REPEATS, [&mut || run(&shipped), &mut || run(&compiled)])?;

    println!(
        "{}; a bundle of {} KiB. A first launch is from the bytes to the result.",
        device.name(),
        bundle.bytes().len() >> 10
    );
    heading();
    row("first launch", shipped_first, "the budget", FIRST_LAUNCH_SECONDS, Target::AtMostTimes(1.0));
    row("first launch", shipped_first, "from source", compiled_first, Target::TimesFaster(10.0));
    row("later launches", ours, "from source", theirs, Target::AtMostTimes(1.05));
    Ok(())
}
