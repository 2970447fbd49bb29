//! Turns the corpus into tests: every case on every device, and every module for every architecture.

use std::sync::{Arc, LazyLock};

use kopt::{Device, ErrorKind, OptLevel, Options, Stage};
use libtest_mimic::{Failed, Trial};

use super::case::Case;
use super::module::Module;
use super::run::run;

const DEVICES: &[&str] = &["gpu"];
const ARCHITECTURES: &[&str] = &["sm_75", "sm_90", "sm_100"];
const LEVELS: &[OptLevel] = &[OptLevel::O0, OptLevel::O2];

/// The functions that the CUDA driver supplies.
const SYSTEM_CALLS: &[&str] = &["vprintf"];

pub fn trials(modules: Vec<Module>) -> Vec<Trial> {
    let modules: Vec<_> = modules.into_iter().map(Arc::new).collect();
    let mut trials = Vec::new();
    for &name in DEVICES {
        let device = Device::open(name);
        let skip = device.as_ref().is_err_and(|error| excuses(name, error));
        for module in &modules {
            for &level in LEVELS {
                trials.extend(
                    launches(name, &device, module, level).map(|trial| trial.with_ignored_flag(skip)),
                );
            }
        }
    }
    for module in &modules {
        for &arch in ARCHITECTURES {
            for &level in LEVELS {
                let module = module.clone();
                let name = format!("cubin::{}::{arch}::{level:?}", module.name);
                trials.push(Trial::test(name, move || assemble(&module, arch, level)));
            }
        }
    }
    trials
}

/// Whether failing to open a device is a reason to skip its tests, which it then says.
fn excuses(device: &str, error: &kopt::Error) -> bool {
    let excused =
        error.kind() == ErrorKind::Unavailable && std::env::var_os("KOPT_TEST_REQUIRE_GPU").is_none();
    if excused {
        eprintln!("skipping the tests under {device}:: ({error})");
    }
    excused
}

/// A module's cases on one device. The first to run compiles it for all.
fn launches(
    device_name: &str,
    device: &kopt::Result<Device>,
    module: &Arc<Module>,
    level: OptLevel,
) -> impl Iterator<Item = Trial> {
    let loaded = Arc::new(LazyLock::new({
        let (device, module) = (device.clone(), module.clone());
        move || -> kopt::Result<_> {
            let device = device?;
            Ok((device.load(&module.parse()?, &options(level))?, device))
        }
    }));
    module.cases.iter().enumerate().map(move |(index, (name, _))| {
        let (loaded, module) = (loaded.clone(), module.clone());
        Trial::test(format!("{device_name}::{}::{name}::{level:?}", module.name), move || {
            let (program, device) = loaded.as_ref().as_ref()?;
            let (name, recipe) = &module.cases[index];
            run(&recipe(Case::new(name)), program, device)
        })
    })
}

/// libNVVM turns an intrinsic that it does not know into a call of an external function, without a word.
fn assemble(module: &Module, arch: &str, level: OptLevel) -> Result<(), Failed> {
    let (module, mut options) = (module.parse()?, options(level));
    options.arch = Some(arch.parse()?);
    let ptx = module.compile(Stage::Ptx, &options)?;
    if let Some(diagnostic) = ptx.diagnostics().first() {
        return Err(format!("a correct kernel compiles in silence, but: {diagnostic}").into());
    }
    let unresolved: Vec<_> = external_functions(ptx.text().ok_or("the PTX is not text")?)
        .filter(|function| !SYSTEM_CALLS.contains(function))
        .collect();
    if !unresolved.is_empty() {
        return Err(format!("the PTX leaves {unresolved:?} unresolved").into());
    }
    let cubin = module.compile(Stage::Cubin, &options)?;
    if cubin.bytes().starts_with(b"\x7fELF") { Ok(()) } else { Err("the cubin is not an ELF file".into()) }
}

/// Reads declarations of the form `.extern .func (.param .b32 result) name`, where the result is optional.
fn external_functions(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.split(".extern .func").skip(1).map(|rest| {
        let rest = rest.trim_start();
        let named =
            rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(rest, |(_, rest)| rest);
        named.trim_start().split([' ', '\n', '(', ';']).next().unwrap_or_default()
    })
}

/// Without fusing, every device rounds as Rust does.
fn options(level: OptLevel) -> Options {
    let mut options = Options::default();
    (options.opt_level, options.fma) = (level, false);
    options
}
