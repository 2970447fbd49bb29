//! Kernel time under kopt and under nvcc, on the same arrays and with the same launch shapes.

use anyhow::{Context, Result, bail, ensure};
use kopt::{Argument, Array, Device, Module, Options, ScalarType};

use crate::cuda::Cuda;
use crate::nvcc;
use crate::workloads::{self, Value, Workload};

const REPEATS: usize = 15;

/// Filling this keeps the GPU busy while the host queues a launch, and empties the cache.
const BALLAST_BYTES: usize = 1 << 31;

/// The largest difference from nvcc's output, as a fraction of its largest element.
const TOLERANCE: f32 = 1e-5;

pub fn run(device: &Device) -> Result<()> {
    let ballast = || Array::zeros(device, ScalarType::I8, &[BALLAST_BYTES]);
    let bench = Bench { device, cuda: Cuda::open()?, ballast: ballast()? };
    let copy = ballast()?;
    let copy_us = bench.median_us(&|| bench.cuda.copy(&bench.ballast, &copy), &|| Ok(()))?;
    let bytes_per_us = 2.0 * BALLAST_BYTES as f64 / copy_us;
    drop(copy);

    let (major, minor) = kopt::cuda::driver_version()?;
    let (name, nvcc) = (device.name(), nvcc::version()?);
    println!("{name}, copy {:.2} TB/s, driver for CUDA {major}.{minor}, nvcc {nvcc}", bytes_per_us / 1e6);
    println!("Microseconds, median of {REPEATS}. The floor is the fewest bytes over the copy rate.");
    println!(
        "{:14} {:>9} {:>9} {:>9} {:>9} {:>9}",
        "kernel", "floor", "nvcc -O3", "kopt", "speed-up", "error"
    );

    let mut faulty = Vec::new();
    for workload in workloads::all() {
        let name = workload.name;
        let Row { nvcc_us, kopt_us, error } = bench.measure(&workload).context(name)?;
        let floor = workload.traffic.map(|bytes| bytes as f64 / bytes_per_us);
        let shown = floor.map_or(String::new(), |floor| format!("{floor:.0}"));
        println!("{name:14} {shown:>9} {nvcc_us:9.0} {kopt_us:9.0} {:8.2}x {error:9.0e}", nvcc_us / kopt_us);
        // Far below the floor, the clock cannot have seen all the work.
        if error.is_nan() || error > TOLERANCE || floor.is_some_and(|floor| kopt_us < 0.8 * floor) {
            faulty.push(name);
        }
    }
    ensure!(faulty.is_empty(), "wrong or impossibly fast: {}", faulty.join(", "));
    Ok(())
}

struct Bench<'a> {
    device: &'a Device,
    cuda: Cuda,
    ballast: Array,
}

struct Row {
    nvcc_us: f64,
    kopt_us: f64,
    error: f32,
}

/// Queues work on the GPU.
type Work<'a> = &'a dyn Fn() -> Result<()>;

impl Bench<'_> {
    fn measure(&self, workload: &Workload) -> Result<Row> {
        let &Workload { name, launch, size, .. } = workload;
        let mut rng = fastrand::Rng::with_seed(1);
        let values = workload.inputs.iter().map(|input| input.make(self.device, &mut rng));
        let values: Vec<Value> = values.collect::<kopt::Result<_>>()?;
        let Some(Value::Array(output)) = values.last() else { bail!("the last argument must be the output") };
        let initial = Array::zeros(self.device, output.element(), output.shape())?;
        self.cuda.copy(output, &initial)?;
        let reset = || self.cuda.copy(&initial, output);

        // The first launch gives the output, and takes any compilation out of the timed ones.
        let output_and_time = |work: Work| -> Result<_> {
            reset()?;
            work()?;
            Ok((output.to_bytes()?, self.median_us(work, &reset)?))
        };

        let arch = self.device.arch().context("the device is not a GPU")?;
        let function = self.cuda.load(&nvcc::cubin(workload.cuda, arch)?, name)?;
        let (expected, nvcc_us) = output_and_time(&|| self.cuda.launch(&function, launch, &values, size))?;
        ensure!(expected != initial.to_bytes()?, "nvcc's kernel left the output as it was");

        let module = Module::parse(format!("{name}.mlir"), workload.mlir)?;
        let kernel = self.device.load(&module, &Options::default())?.kernel(name)?;
        let arguments: Vec<Argument> = values.iter().map(Argument::from).collect();
        let (found, kopt_us) = output_and_time(&|| Ok(kernel.launch(launch, &arguments)?))?;
        Ok(Row { nvcc_us, kopt_us, error: relative_error(&found, &expected) })
    }

    /// Times `work` between CUDA events, queued behind the ballast so that the cost of launching is hidden.
    fn median_us(&self, work: Work, reset: Work) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            reset()?;
            self.cuda.fill(&self.ballast, 1)?;
            let mut outcome = Ok(());
            times.push(self.device.time(|| {
                outcome = work();
                Ok(())
            })?);
            outcome?;
        }
        times.sort();
        Ok(times[REPEATS / 2].as_secs_f64() * 1e6)
    }
}

/// Compares arrays of `f32`. A NaN in either, unless they are equal, gives NaN.
fn relative_error(found: &[u8], expected: &[u8]) -> f32 {
    fn numbers(bytes: &[u8]) -> impl Iterator<Item = f32> {
        bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes)
    }
    fn largest(numbers: impl Iterator<Item = f32>) -> f32 {
        numbers.map(f32::abs).max_by(f32::total_cmp).unwrap_or_default()
    }
    if found == expected {
        return 0.0;
    }
    largest(numbers(found).zip(numbers(expected)).map(|(a, b)| a - b)) / largest(numbers(expected))
}
