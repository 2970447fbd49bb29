//! Programs in linalg, once upstream's passes have made launches of them: under kopt, and under upstream's NVVM pipeline.
//!
//! kopt's time is that of the whole host function. Upstream's kernels are launched bare, which spares them the stream
//! that its host code would make for each.

use std::ffi::c_void;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use kopt::{Argument, Array, Device, Launch, Module, Options, Parameter};
use kopt_dialects::ops::gpu;

use crate::cuda::Cuda;
use crate::measure::{geometric_mean, interleaved_medians};
use crate::{Choice, on_gpu};

const PROGRAMS: [&str; 5] = ["matmul", "convolution", "row_sums", "transpose", "chain"];
const REPEATS: usize = 11;
const MIN_SPEED_UP: f64 = 3.0;

struct Program {
    name: &'static str,
    module: Module,
    steps: Vec<Step>,
}

/// One launch of upstream's code.
struct Step {
    ptx: Vec<u8>,
    kernel: String,
    launch: Launch,
    /// Which of the host function's arrays it takes.
    arrays: Vec<usize>,
}

pub fn run(choice: &Choice) -> Result<()> {
    let folder: PathBuf = std::env::current_exe()?.with_file_name("linalg");
    ensure!(folder.is_dir(), "{} is missing; `make bench` writes it", folder.display());
    let chosen = PROGRAMS.into_iter().filter(|name| choice.includes(name));
    let programs =
        chosen.map(|name| Program::read(&folder, name).context(name)).collect::<Result<Vec<_>>>()?;
    on_gpu(|device| {
        println!("{}. Microseconds on the host's clock, median of {REPEATS}.", device.name());
        println!("{:14}{:>10}{:>10}{:>10}", "program", "upstream", "kopt", "speed-up");
        let (cuda, mut speed_ups) = (Cuda::open()?, Vec::new());
        for program in &programs {
            let [theirs, ours] =
                program.measure(device, &cuda).context(program.name)?.map(|seconds| seconds * 1e6);
            println!("{:14}{theirs:10.1}{ours:10.1}{:9.2}x", program.name, theirs / ours);
            speed_ups.push(theirs / ours);
        }
        if programs.len() == PROGRAMS.len() {
            let mean = geometric_mean(speed_ups);
            let verdict = if mean >= MIN_SPEED_UP { "met" } else { "MISSED" };
            println!("geometric mean {mean:.2}x; at least {MIN_SPEED_UP}x: {verdict}");
        }
        Ok(())
    })
}

impl Program {
    fn read(folder: &Path, name: &'static str) -> Result<Self> {
        let text = fs::read(folder.join(format!("{name}.mlir")))?;
        let steps = kopt_passes::in_context(|context| {
            let module = context.parse(name, &text)?;
            module.op().all().into_iter().map(|launch| Step::of(folder, launch)).collect::<Option<Vec<_>>>()
        });
        let (steps, _) =
            steps.map_err(|_| anyhow!("a launch has no PTX, no constant shape, or more than arrays"))?;
        Ok(Self { name, module: Module::parse(name, text)?, steps })
    }

    /// Upstream's seconds, and kopt's. The elements are small integers, so both results must be exact and the same.
    fn measure(&self, device: &Device, cuda: &Cuda) -> Result<[f64; 2]> {
        let function = device.load(&self.module, &Options::default())?.function(self.name)?;
        let inputs = || {
            (0..).zip(&function.signature().parameters).map(|(seed, ty)| input(device, ty, seed)).collect()
        };
        let (theirs, ours): (Result<Vec<_>>, Result<Vec<_>>) = (inputs(), inputs());
        let (theirs, ours) = (theirs?, ours?);
        let load = |step: &Step| cuda.load(&step.ptx)?.function(&step.kernel);
        let kernels = self.steps.iter().map(load).collect::<Result<Vec<_>>>()?;
        let addresses = Vec::from_iter(theirs.iter().map(Array::address));
        let mut upstream = || {
            for (step, kernel) in self.steps.iter().zip(&kernels) {
                let pointer =
                    |&array: &usize| std::ptr::from_ref(&addresses[array]).cast_mut().cast::<c_void>();
                cuda.start(kernel, step.launch, &mut Vec::from_iter(step.arrays.iter().map(pointer)))?;
            }
            Ok(device.synchronize()?)
        };
        let arguments = Vec::from_iter(ours.iter().map(Argument::from));
        let seconds =
            interleaved_medians(REPEATS, [&mut upstream, &mut || Ok(function.call(&arguments).map(drop)?)])?;
        for (theirs, ours) in theirs.iter().zip(&ours) {
            ensure!(theirs.to_bytes()? == ours.to_bytes()?, "the results differ");
        }
        Ok(seconds)
    }
}

impl Step {
    fn of(folder: &Path, op: gpu::LaunchFuncOp) -> Option<Self> {
        let (module, kernel) = op.kernel().as_nested_symbol()?;
        let ptx = [fs::read(folder.join(format!("{module}.ptx"))).ok()?, vec![0]].concat();
        // Without tokens, these are its first operands.
        let sizes = op
            .operands()
            .take(6)
            .map(|size| size.as_constant()?.try_into().ok())
            .collect::<Option<Vec<usize>>>()?;
        let ([grid, block], _) = sizes.as_chunks::<3>().0.split_first_chunk()?;
        let parameters = op.block().arguments();
        let position = |array| parameters.iter().position(|parameter| *parameter == array);
        let arrays = op.kernel_operands().into_iter().map(position).collect::<Option<_>>()?;
        Some(Self { ptx, kernel: kernel.into(), launch: Launch::new(*grid, *block), arrays })
    }
}

fn input(device: &Device, parameter: &Parameter, seed: u64) -> Result<Array> {
    let Parameter::Array(array) = parameter else { return Err(anyhow!("a parameter is no array")) };
    let shape = Vec::from_iter(array.shape.iter().flatten().map(|&size| size as usize));
    let mut random = fastrand::Rng::with_seed(seed);
    let values = Vec::from_iter((0..shape.iter().product()).map(|_: usize| f32::from(random.u8(..4))));
    Ok(Array::from_slice(device, &values)?.reshape(&shape)?)
}
