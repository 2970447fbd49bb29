//! `kopt run`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use kopt::{Device, ErrorKind, Kernel, Launch, Signature};

use crate::codegen::{Codegen, Input};
use crate::data::{self, Arguments, Contents, npy, print};
use crate::files;
use crate::launch::LaunchFlags;
use crate::report::{Failure, Reporter, Result, tell};
use crate::trace::{self, Timings};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: LaunchFlags,
    /// cpu for the simulator, gpu, gpu:N, or auto: the GPU if there is one
    #[arg(long, env = "KOPT_DEVICE", default_value = "auto")]
    device: String,
    /// Write argument N, counted from 0, after the launch
    #[arg(long, value_name = "N=OUT.npy", value_parser = destination)]
    save: Vec<(usize, PathBuf)>,
    /// Print argument N in full after the launch
    #[arg(long, value_name = "N")]
    print: Vec<usize>,
    /// Report the time of each stage, and the kernel's median time over more launches
    #[arg(long)]
    time: bool,
    /// First time several variants on copies of the arguments, and remember the fastest
    #[arg(long)]
    tune: bool,
    #[command(flatten)]
    codegen: Codegen,
}

impl Run {
    pub fn execute(&self, reporter: &mut Reporter, timings: &Timings) -> Result<()> {
        // Whatever can be refused without a device is refused first.
        let prints = !self.print.is_empty() || self.save.is_empty();
        let outputs = self.save.iter().map(|(_, path)| path.clone()).chain(prints.then(|| "-".into()));
        self.input.protect(&self.codegen, Some(&self.launch), &Vec::from_iter(outputs))?;
        let module = self.input.parse(reporter)?;
        let signature = self.launch.choose_kernel(&module)?;
        let values = data::read(signature, &self.launch.args, Contents::Used)?;
        self.check_positions(signature)?;

        let device = Device::open(&self.device).map_err(|error| match error.kind() {
            ErrorKind::Invalid => Failure::from(error).usage(),
            _ => error.into(),
        })?;
        if self.device == "auto" && device == Device::cpu() {
            tell("note: there is no GPU, so this runs on the simulator\n");
        }
        let program = device.load(&module, &self.codegen.options()?)?;
        reporter.show(program.diagnostics());
        let kernel = program.kernel(&signature.name)?;
        let arguments = Arguments::upload(&device, &signature.parameters, values)?;
        let launch = self.launch.shape();
        let prepare = if self.tune { Kernel::tune } else { Kernel::explain };
        reporter.show(&prepare(&kernel, launch, &arguments.for_launch())?.diagnostics);
        kernel.launch(launch, &arguments.for_launch())?;
        device.synchronize()?;

        self.write_results(kernel.signature(), &arguments)?;
        if self.time {
            tell(&timings.table());
            let times = repeat(&device, &kernel, launch, &arguments)?;
            let name = format!("kernel, the median of {} launches on {}", times.len(), device.name());
            tell(&trace::row(&name, times[times.len() / 2]));
        }
        Ok(())
    }

    fn check_positions(&self, signature: &Signature) -> Result<(), String> {
        let (name, count) = (&signature.name, signature.parameters.len());
        match self
            .save
            .iter()
            .map(|(position, _)| position)
            .chain(&self.print)
            .find(|&&position| position >= count)
        {
            Some(position) => {
                Err(format!("there is no argument {position}; '{name}' has {count}, counted from 0"))
            }
            None => Ok(()),
        }
    }

    fn write_results(&self, signature: &Signature, arguments: &Arguments) -> Result<()> {
        for (position, path) in &self.save {
            files::write(path, &npy::encode(&arguments.download(*position)?))?;
        }
        for &position in &self.print {
            files::print(print::in_full(&arguments.download(position)?))?;
        }
        if !self.save.is_empty() || !self.print.is_empty() {
            return Ok(());
        }
        for (position, parameter) in signature.parameters.iter().enumerate() {
            if parameter.is_written() && arguments.is_array(position) {
                let tensor = arguments.download(position)?;
                let (dtype, shape, summary) = (tensor.dtype, &tensor.shape, print::summary(&tensor));
                files::print(format!("argument {position}, {dtype} {shape:?}:\n{summary}"))?;
            }
        }
        Ok(())
    }
}

/// The sorted times of more launches. Each starts from the first one's arguments; device variables carry over.
fn repeat(device: &Device, kernel: &Kernel, launch: Launch, arguments: &Arguments) -> Result<Vec<Duration>> {
    const MOST: usize = 25;
    const PATIENCE: Duration = Duration::from_secs(1);
    let (start, list, mut times) = (Instant::now(), arguments.for_launch(), Vec::new());
    while times.is_empty() || (times.len() < MOST && start.elapsed() < PATIENCE) {
        arguments.restore()?;
        times.push(device.time(|| kernel.launch(launch, &list))?);
    }
    times.sort();
    Ok(times)
}

fn destination(text: &str) -> Result<(usize, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let parsed = parts.and_then(|(position, path)| Some((position.parse().ok()?, path.into())));
    parsed.ok_or("write a position and a file, like 2=out.npy")
}
