//! `kopt run`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use kopt::{Device, ErrorKind, Kernel, Module, Options, OwnedArgument, Program, Signature};

use crate::codegen::{Codegen, Input};
use crate::data::{self, Arguments, Contents, npy, print};
use crate::files;
use crate::launch::LaunchFlags;
use crate::report::{Failure, Reporter, Result, tell};
use crate::trace::{self, Timings};

#[derive(Args)]
#[command(
    override_usage = "kopt run [OPTIONS] --grid <X[,Y[,Z]]> --block <X[,Y[,Z]]> <FILE>\n       kopt run [OPTIONS] --entry <NAME> <FILE>"
)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Call this host function, in place of launching a kernel
    #[arg(long, value_name = "NAME", conflicts_with_all = ["kernel", "grid", "block", "cluster", "shared", "tune"])]
    entry: Option<String>,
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
    pub codegen: Codegen,
}

impl Run {
    pub fn execute(&self, reporter: &mut Reporter, timings: &Timings) -> Result<()> {
        // Whatever can be refused without a device is refused first.
        let prints = !self.print.is_empty() || self.save.is_empty();
        let outputs = self.save.iter().map(|(_, path)| path.clone()).chain(prints.then(|| "-".into()));
        self.input.protect(&self.codegen, std::slice::from_ref(&self.launch), &Vec::from_iter(outputs))?;
        let (module, options) = self.input.parse(&self.codegen, reporter)?;
        match &self.entry {
            Some(name) => self.call(&module, &options, name, reporter, timings),
            None => self.launch(&module, &options, reporter, timings),
        }
    }

    fn launch(
        &self,
        module: &Module,
        options: &Options,
        reporter: &Reporter,
        timings: &Timings,
    ) -> Result<()> {
        let signature = self.launch.choose_kernel(module)?;
        let values = data::read(signature, &self.launch.args, Contents::Used)?;
        self.check_positions(signature, 0)?;

        let (device, program) = self.load(module, options, reporter)?;
        let kernel = program.kernel(&signature.name)?;
        let arguments = Arguments::upload(&device, &signature.parameters, values)?;
        let (launch, list) = (self.launch.shape(), arguments.for_launch());
        let prepare = if self.tune { Kernel::tune } else { Kernel::explain };
        reporter.show(&prepare(&kernel, launch, &list)?.diagnostics);
        kernel.launch(launch, &list)?;
        device.synchronize()?;

        self.write_results(kernel.signature(), &arguments, &[])?;
        self.time(timings, &device, ["kernel", "launches"], &arguments, || kernel.launch(launch, &list))
    }

    fn call(
        &self,
        module: &Module,
        options: &Options,
        name: &str,
        reporter: &Reporter,
        timings: &Timings,
    ) -> Result<()> {
        let (device, program) = self.load(module, options, reporter)?;
        let function = program.function(name)?;
        let signature = function.signature();
        let values = data::read(signature, &self.launch.args, Contents::Used)?;
        self.check_positions(signature, function.results().len())?;

        let arguments = Arguments::upload(&device, &signature.parameters, values)?;
        let list = arguments.for_launch();
        let returned = function.call(&list)?;
        reporter.show(&returned.diagnostics);

        self.write_results(signature, &arguments, &returned.results)?;
        self.time(timings, &device, ["function", "calls"], &arguments, || function.call(&list).map(drop))
    }

    fn load(&self, module: &Module, options: &Options, reporter: &Reporter) -> Result<(Device, Program)> {
        let device = Device::open(&self.device).map_err(|error| match error.kind() {
            ErrorKind::Invalid => Failure::from(error).usage(),
            _ => error.into(),
        })?;
        if self.device == "auto" && device == Device::cpu() {
            tell("note: there is no GPU, so this runs on the simulator\n");
        }
        let program = device.load(module, options)?;
        reporter.show(program.diagnostics());
        Ok((device, program))
    }

    /// Does the work again, each time from the first one's arguments. Device variables carry over.
    fn time(
        &self,
        timings: &Timings,
        device: &Device,
        [subject, runs]: [&str; 2],
        arguments: &Arguments,
        mut work: impl FnMut() -> kopt::Result<()>,
    ) -> Result<()> {
        const MOST: usize = 25;
        const PATIENCE: Duration = Duration::from_secs(1);
        if !self.time {
            return Ok(());
        }
        tell(&timings.table());
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || (times.len() < MOST && start.elapsed() < PATIENCE) {
            arguments.restore()?;
            times.push(device.time(&mut work)?);
        }
        times.sort();
        let name = format!("{subject}, the median of {} {runs} on {}", times.len(), device.name());
        tell(&trace::row(&name, times[times.len() / 2]));
        Ok(())
    }

    fn check_positions(&self, signature: &Signature, results: usize) -> Result<(), String> {
        let (name, count) = (&signature.name, signature.parameters.len() + results);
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

    /// A function's results are counted after its arguments.
    fn write_results(
        &self,
        signature: &Signature,
        arguments: &Arguments,
        results: &[OwnedArgument],
    ) -> Result<()> {
        let count = signature.parameters.len();
        let download = |position: usize| match position.checked_sub(count) {
            Some(result) => data::download(&results[result]),
            None => arguments.download(position),
        };
        for (position, path) in &self.save {
            files::write(path, &npy::encode(&download(*position)?))?;
        }
        for &position in &self.print {
            files::print(print::in_full(&download(position)?))?;
        }
        if !self.save.is_empty() || !self.print.is_empty() {
            return Ok(());
        }
        let written =
            (0..count).filter(|&at| signature.parameters[at].is_written() && arguments.is_array(at));
        for position in written.chain(count..count + results.len()) {
            let (tensor, role) = (download(position)?, if position < count { "argument" } else { "result" });
            let (dtype, shape, summary) = (tensor.dtype, &tensor.shape, print::summary(&tensor));
            files::print(format!("{role} {position}, {dtype} {shape:?}:\n{summary}"))?;
        }
        Ok(())
    }
}

fn destination(text: &str) -> Result<(usize, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let parsed = parts.and_then(|(position, path)| Some((position.parse().ok()?, path.into())));
    parsed.ok_or("write a position and a file, like 2=out.npy")
}
