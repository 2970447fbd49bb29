//! Kernel time under kopt and under nvcc, on the same arrays and with the same launch shapes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kopt::{Argument, Array, Device, OptLevel, ScalarType};

use crate::cuda::{Cuda, Module};
use crate::measure::geometric_mean;
use crate::workloads::{self, CLASSIC, HEADLINE, Scale, Workload};
use crate::{Choice, inputs, nvcc, python, reference};

const REPEATS: usize = 15;
/// A kernel that takes longer than this is steady enough to run only [`FEW_REPEATS`] times.
const SLOW: Duration = Duration::from_millis(4);
const FEW_REPEATS: usize = 3;
/// The launches that are timed together at small sizes, where one is too short for the clock.
const BATCH: usize = 20;

/// Filling this keeps the GPU busy while the host queues a launch, and empties the cache.
const BALLAST_BYTES: usize = 1 << 31;

const FORMS: [&str; 4] = ["nvcc -O3", "by hand", "kopt -O1", "kopt -O2"];

pub fn run(device: &Device, choice: &Choice) -> Result<()> {
    let (chosen, arch) = (choice.of(Scale::Full)?, device.arch().context("the device is not a GPU")?);
    let source = nvcc::plain_source(&chosen);
    let cubins = inputs::in_parallel([&source, workloads::BY_HAND], |source| nvcc::cubin(source, arch));
    let (cubins, bench) = (cubins.into_iter().collect::<Result<Vec<_>>>()?, Bench::new(device)?);
    let modules = [bench.cuda.load(&cubins[0])?, bench.cuda.load(&cubins[1])?];

    let (bytes_per_us, (major, minor)) = (bench.bytes_per_us()?, kopt::cuda::driver_version()?);
    let (name, nvcc) = (device.name(), nvcc::version()?);
    println!("{name}, copy {:.2} TB/s, driver for CUDA {major}.{minor}, nvcc {nvcc}", bytes_per_us / 1e6);
    println!(
        "Microseconds, median of {REPEATS} ({FEW_REPEATS} past {SLOW:?}). The floor is the fewest bytes over the copy rate."
    );
    let forms = FORMS.map(|form| format!("{form:>10}")).concat();
    println!("{:14}{:>10}{forms}{:>10}{:>10}{:>10}", "kernel", "floor", "nvcc/-O2", "hand/-O2", "error");

    let (mut rows, mut faults, mut staging) = (Vec::new(), Vec::new(), Default::default());
    for workload in &chosen {
        let (name, floor) = (workload.name, workload.traffic.map(|bytes| bytes as f64 / bytes_per_us));
        let outcomes = match bench.measure(workload, &modules, &mut staging) {
            Ok(outcomes) => outcomes,
            Err(error) => {
                faults.push(format!("{name}: {error:#}"));
                continue;
            }
        };
        for (form, &Outcome { us, error }) in FORMS.iter().zip(&outcomes) {
            if error.is_nan() || error > workload.tolerance {
                faults.push(format!("{name}, {form}: wrong by {error:.0e}"));
            }
            if floor.is_some_and(|floor| us < 0.8 * floor) {
                faults
                    .push(format!("{name}, {form}: so far below the floor that the clock missed some work"));
            }
        }
        let times @ [nvcc, by_hand, _, ours] = outcomes.map(|outcome| outcome.us);
        let error = outcomes.iter().map(|outcome| outcome.error).fold(0.0, f64::max);
        let floor = floor.map_or(String::new(), |floor| format!("{floor:.0}"));
        let shown = times.map(|us| format!("{us:10.1}")).concat();
        println!("{name:14}{floor:>10}{shown}{:9.2}x{:9.2}x{error:10.0e}", nvcc / ours, by_hand / ours);
        rows.push((name, times));
    }
    print_means(&rows);
    if !choice.no_python {
        faults.extend(python::compare(&chosen, &cubins[0])?);
    }
    ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
    Ok(())
}

/// -O2 beside -O1 where a kernel is so short that the optimiser could only hurt it.
pub fn run_small(device: &Device, choice: &Choice) -> Result<()> {
    let bench = Bench::new(device)?;
    println!("{}. Microseconds a launch in a row of {BATCH}, median of {REPEATS}.", device.name());
    println!("{:14}{:>10}{:>10}{:>10}", "kernel", "kopt -O1", "kopt -O2", "-O1/-O2");
    for workload in choice.of(Scale::Small)? {
        let time = |level| -> Result<f64> {
            let kernel = workload.load(device, level)?;
            let values = reference::check(&workload, &kernel)?;
            let arguments = Vec::from_iter(values.iter().map(Argument::from));
            let batch = || Ok((0..BATCH).try_for_each(|_| kernel.launch(workload.launch, &arguments))?);
            Ok(bench.median_us(&batch, &|| Ok(()))? / BATCH as f64)
        };
        let name = workload.name;
        let (plain, optimised) = (time(OptLevel::O1).context(name)?, time(OptLevel::O2).context(name)?);
        println!("{name:14}{plain:10.2}{optimised:10.2}{:9.2}x", plain / optimised);
    }
    Ok(())
}

/// Each form's speed-up over nvcc, for each group of kernels that was measured whole.
fn print_means(rows: &[(&str, [f64; 4])]) {
    let all = workloads::all(Scale::Full);
    for (label, group) in [("first eleven", &all[..HEADLINE]), ("further eight", &all[CLASSIC..])] {
        let times = group.iter().map(|workload| Some(rows.iter().find(|row| row.0 == workload.name)?.1));
        if let Some(times) = times.collect::<Option<Vec<_>>>() {
            let mean = |form: usize| geometric_mean(times.iter().map(|us| us[0] / us[form]));
            let means = [0, 1, 2, 3].map(|form| format!("{:9.2}x", mean(form))).concat();
            println!("{label:24}{means}  geometric mean");
        }
    }
}

struct Bench<'a> {
    device: &'a Device,
    cuda: Cuda,
    ballast: Array,
}

#[derive(Clone, Copy)]
struct Outcome {
    us: f64,
    /// Against nvcc's result.
    error: f64,
}

/// Queues work on the GPU.
type Work<'a> = &'a dyn Fn() -> Result<()>;

impl<'a> Bench<'a> {
    fn new(device: &'a Device) -> Result<Self> {
        Ok(Self {
            device,
            cuda: Cuda::open()?,
            ballast: Array::zeros(device, ScalarType::I8, &[BALLAST_BYTES])?,
        })
    }

    fn bytes_per_us(&self) -> Result<f64> {
        let copy = Array::zeros(self.device, ScalarType::I8, &[BALLAST_BYTES])?;
        Ok(2.0 * BALLAST_BYTES as f64
            / self.median_us(&|| self.cuda.copy(&self.ballast, &copy), &|| Ok(()))?)
    }

    /// The outcome of each of the [`FORMS`].
    fn measure(
        &self,
        workload: &Workload,
        [plain, by_hand]: &[Module; 2],
        [staging, kept]: &mut [Vec<u8>; 2],
    ) -> Result<[Outcome; 4]> {
        let &Workload { name, launch, ref sizes, .. } = workload;
        let values = inputs::make(&workload.inputs, self.device, staging)?;
        let (element, output) = inputs::output(&values)?;
        let initial = Array::zeros(self.device, output.element(), output.shape())?;
        self.cuda.copy(output, &initial)?;
        let reset = || self.cuda.copy(&initial, output);

        let (plain, by_hand) = (plain.function(name)?, by_hand.function(name)?);
        let peer = || self.cuda.launch(&plain, launch, &values, sizes);
        peer()?;
        let expected = inputs::read(output, kept)?;
        ensure!(expected.iter().any(|&byte| byte != 0), "nvcc's kernel gave only zeros");

        // The first launch gives the output, and takes any compilation out of the timed ones.
        let mut outcome = |work: Work| -> Result<_> {
            reset()?;
            work()?;
            let error = element.error(inputs::read(output, staging)?, expected);
            Ok(Outcome { us: self.median_us(work, &reset)?, error })
        };
        let arguments = Vec::from_iter(values.iter().map(Argument::from));
        let (o1, o2) = (workload.load(self.device, OptLevel::O1)?, workload.load(self.device, OptLevel::O2)?);
        Ok([
            Outcome { us: self.median_us(&peer, &reset)?, error: 0.0 },
            outcome(&|| self.cuda.launch(&by_hand, workload.launch_by_hand(), &values, sizes))?,
            outcome(&|| Ok(o1.launch(launch, &arguments)?))?,
            outcome(&|| Ok(o2.launch(launch, &arguments)?))?,
        ])
    }

    /// Times `work` between CUDA events, queued behind the ballast so that the cost of launching is hidden.
    fn median_us(&self, work: Work, reset: Work) -> Result<f64> {
        let mut times = Vec::new();
        while times.len() < if times.iter().all(|&time| time > SLOW) { FEW_REPEATS } else { REPEATS } {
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
        Ok(times[times.len() / 2].as_secs_f64() * 1e6)
    }
}
