//! `kopt doctor`: what kopt finds on this machine, and whether it works.

use kopt::cuda::{self, Toolkit};
use kopt::{Arch, Array, Device, Launch, Module, Options, Stage};

use crate::files;
use crate::report::{Failure, Result};

const TINY_KERNEL: &str = "
kernel.func @double(%x: memref<?xf32>) {
  %i = kernel.global_id x
  %old = memref.load %x[%i] : memref<?xf32>
  %new = arith.addf %old, %old : f32
  memref.store %new, %x[%i] : memref<?xf32>
  kernel.return
}";

/// Fails if the libraries are missing or a trial goes wrong. A machine without a GPU is healthy.
pub fn execute() -> Result<()> {
    line("kopt", env!("CARGO_PKG_VERSION"))?;
    line("cache", &crate::cache::describe().unwrap_or_else(|error| describe(&error)))?;
    // A trial that the cache answers shows nothing.
    let folder = kopt::cache::folder();
    kopt::cache::set_folder(None);
    let outcome = try_all();
    kopt::cache::set_folder(folder);
    outcome
}

fn try_all() -> Result<()> {
    let module = Module::parse("<doctor>", TINY_KERNEL)?;
    let mut healthy = check_toolkit(&module)?;
    match (cuda::try_gpu_count(), cuda::driver_version()) {
        (Err(error), _) => healthy &= verdict("driver", Err(describe(&error)))?,
        (_, Err(error)) => line("driver", &describe(&error))?,
        (Ok(0), Ok((major, minor))) => {
            line(
                "driver",
                &format!(
                    "for CUDA {major}.{minor}, and sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"
                ),
            )?;
        }
        (_, Ok((major, minor))) => line("driver", &format!("for CUDA {major}.{minor}"))?,
    }
    for ordinal in 0..cuda::gpu_count() {
        healthy &= verdict(
            &format!("gpu:{ordinal}"),
            Device::gpu(ordinal)
                .map_err(|error| describe(&error))
                .and_then(|device| try_device(&device, &module)),
        )?;
    }
    healthy &= verdict("cpu", try_device(&Device::cpu(), &module))?;
    if healthy { Ok(()) } else { Err(Failure::silent(1)) }
}

fn check_toolkit(module: &Module) -> Result<bool> {
    let found = Toolkit::find().and_then(|toolkit| Ok((toolkit, toolkit.version()?)));
    let (toolkit, (major, minor)) = match found {
        Ok(found) => found,
        Err(error) => return verdict("toolkit", Err(describe(&error))),
    };
    let (files, (ir_major, ir_minor)) = (toolkit.files(), toolkit.ir_version());
    line("toolkit", &format!("CUDA {major}.{minor}, from {}", files.origin))?;
    line("libNVVM", &format!("{}, for NVVM IR {ir_major}.{ir_minor}", files.nvvm.display()))?;
    line("libdevice", &files.libdevice.to_string_lossy())?;
    line("nvJitLink", &files.jitlink.to_string_lossy())?;
    let missing = "none, so CUDA C++ cannot be linked".into();
    line("NVRTC", &files.nvrtc.as_ref().map_or(missing, |nvrtc| nvrtc.to_string_lossy()))?;
    line("targets", &Vec::from_iter(toolkit.targets().iter().map(Arch::to_string)).join(" "))?;
    let cubin = module.compile(Stage::Cubin, &Options::default());
    verdict(
        "compiler",
        cubin.map(|_| "compiled a kernel to a cubin".to_owned()).map_err(|error| describe(&error)),
    )
}

fn try_device(device: &Device, module: &Module) -> Result<String, String> {
    let launch = || {
        let kernel = device.load(module, &Options::default())?.kernel("double")?;
        let x = Array::from_slice(device, &[1.0f32, 2.0, 3.0, 4.0])?;
        kernel.launch(Launch::new(2, 2), &[(&x).into()])?;
        x.to_vec::<f32>()
    };
    let name = device.arch().map_or(device.name().to_owned(), |arch| format!("{} ({arch})", device.name()));
    match launch() {
        Ok(doubled) if doubled == [2.0, 4.0, 6.0, 8.0] => Ok(format!("{name} ran a kernel")),
        Ok(wrong) => Err(format!("{name} doubled [1, 2, 3, 4] to {wrong:?}")),
        Err(error) => Err(format!("{name}: {}", describe(&error))),
    }
}

fn verdict(subject: &str, outcome: Result<String, String>) -> Result<bool> {
    match &outcome {
        Ok(text) => line(subject, &format!("ok: {text}"))?,
        Err(text) => line(subject, &format!("FAILED: {text}"))?,
    }
    Ok(outcome.is_ok())
}

/// The messages and their notes, without severities.
fn describe(error: &kopt::Error) -> String {
    let diagnostics =
        error.diagnostics().iter().flat_map(|diagnostic| [diagnostic].into_iter().chain(&diagnostic.notes));
    Vec::from_iter(diagnostics.map(|diagnostic| diagnostic.message.as_str())).join("\n")
}

fn line(subject: &str, text: &str) -> Result<()> {
    const MARGIN: usize = 11;
    files::print(format!("{subject:MARGIN$}{}\n", text.replace('\n', &format!("\n{:MARGIN$}", ""))))
}
