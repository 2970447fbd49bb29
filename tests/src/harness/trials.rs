//! Turns the corpus into tests: every case on every device, and every module for every architecture.

use std::sync::{Arc, LazyLock};

use kopt::{Arch, Device, ErrorKind, Merge, OptLevel, Options, Stage};
use libtest_mimic::{Failed, Trial};

use super::case::Case;
use super::module::Module;
use super::run::{has_no_warning, run};
use crate::device_lock::with_device_lock;

/// On the simulator `-O1` is only LLVM's optimisation for the host, which the other modes have too.
const DEVICES: &[(&str, &[Mode])] = &[("cpu", &[O0, O3, CHECK]), ("gpu", &[O0, O1, O3, CHECK])];
const ARCHITECTURES: &[&str] = &["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"];

/// A way to compile.
#[derive(Clone, Copy)]
struct Mode {
    name: &'static str,
    level: OptLevel,
    check: bool,
    fast_math: bool,
}

const O0: Mode = Mode { name: "O0", level: OptLevel::O0, check: false, fast_math: false };
const O1: Mode = Mode { name: "O1", level: OptLevel::O1, ..O0 };
const O3: Mode = Mode { name: "O3", level: OptLevel::O3, ..O0 };
const CHECK: Mode = Mode { name: "check", check: true, ..O1 };
/// Only assembled, since it changes the results.
const FAST_MATH: Mode = Mode { name: "fast_math", fast_math: true, ..O1 };

impl Mode {
    /// Without fusing, every device rounds as Rust does.
    fn options(self, module: &Module) -> Options {
        let mut options = Options::default();
        (options.opt_level, options.fma, options.check) =
            (self.level, false, self.check || module.needs_check);
        options.merge = Merge::Eager;
        if self.fast_math || module.fast_math { options.with_fast_math() } else { options }
    }
}

pub fn trials(modules: Vec<Module>) -> Vec<Trial> {
    let modules: Vec<_> = modules.into_iter().map(Arc::new).collect();
    let mut trials = vec![
        Trial::test("harness::unresolved_function", unresolved_function_fails_to_assemble),
        Trial::test("harness::a_failure_is_shrunk", crate::fuzz::a_failure_is_shrunk),
    ];
    for &(name, modes) in DEVICES {
        let device = Device::open(name);
        let skip = device.as_ref().is_err_and(|error| excuses(name, error));
        for (group, tests) in [
            ("runtime", crate::runtime::TESTS),
            ("runtime::faults", crate::runtime::faults::TESTS),
            ("runtime::host", crate::runtime::host::TESTS),
            ("runtime::memory", crate::runtime::memory::TESTS),
            ("variants", crate::variants::TESTS),
        ] {
            for &(test, run) in tests {
                let device = device.clone();
                let trial =
                    Trial::test(format!("{name}::{group}::{test}"), move || with_device_lock(&device?, run));
                trials.push(trial.with_ignored_flag(skip));
            }
        }
        for seed in crate::fuzz::seeds(0..300) {
            let device = device.clone();
            let trial =
                Trial::test(format!("{name}::fuzz::{seed}"), move || crate::fuzz::test(&device?, seed));
            trials.push(trial.with_ignored_flag(skip));
        }
        for seed in crate::fuzz::seeds(0..30) {
            let device = device.clone();
            let test = move || crate::fuzz::test_raised(&device?, seed);
            trials.push(Trial::test(format!("{name}::raised::{seed}"), test).with_ignored_flag(skip));
        }
        for seed in crate::fuzz::seeds(0..16) {
            let device = device.clone();
            let test = move || crate::fuzz::products::test(&device?, seed);
            trials.push(Trial::test(format!("{name}::products::{seed}"), test).with_ignored_flag(skip));
        }
        for module in modules.iter().filter(|module| name == "gpu" || !module.needs_gpu) {
            let skips_check = module.needs_check || module.has_races && name == "cpu";
            let modes = modes.iter().copied().filter(|mode| !(mode.check && skips_check));
            let launches = modes.flat_map(|mode| launches(name, &device, module, mode).enumerate());
            // Each case's modes are neighbours, so that the test threads compile them at the same time.
            let mut launches = Vec::from_iter(launches);
            launches.sort_by_key(|&(case, _)| case);
            trials.extend(launches.into_iter().map(|(_, trial)| trial.with_ignored_flag(skip)));
        }
    }
    for seed in crate::fuzz::seeds(0..20) {
        let arch = ARCHITECTURES[seed as usize % ARCHITECTURES.len()];
        trials.push(Trial::test(format!("cubin::fuzz::{seed}"), move || crate::fuzz::assemble(arch, seed)));
    }
    for module in &modules {
        let (name, shared) = (format!("levels::{}", module.name), module.clone());
        trials.push(Trial::test(name, move || compile_each_level(&shared)));
        let is_new_enough =
            |arch: &&&str| arch.parse().is_ok_and(|arch: Arch| arch.number() >= module.oldest_arch);
        for &arch in ARCHITECTURES.iter().filter(is_new_enough) {
            // libNVVM has one back end below sm_100, and another from there on.
            let fast_math = (!module.fast_math && ["sm_75", "sm_100"].contains(&arch)).then_some(FAST_MATH);
            for mode in [O0, O1].into_iter().chain(fast_math) {
                let module = module.clone();
                let name = format!("cubin::{}::{arch}::{}", module.name, mode.name);
                trials.push(Trial::test(name, move || assemble(&module, arch, mode)));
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
    mode: Mode,
) -> impl Iterator<Item = Trial> {
    let loaded = Arc::new(LazyLock::new({
        let (device, module) = (device.clone(), module.clone());
        move || -> kopt::Result<_> {
            let device = device?;
            Ok((device.load(&module.parse()?, &mode.options(&module))?, device))
        }
    }));
    module.cases.iter().enumerate().map(move |(index, (name, _))| {
        let (loaded, module) = (loaded.clone(), module.clone());
        Trial::test(format!("{device_name}::{}::{name}::{}", module.name, mode.name), move || {
            let (program, device) = loaded.as_ref().as_ref()?;
            has_no_warning(program.diagnostics())?;
            let (name, recipe) = &module.cases[index];
            let case = recipe(Case::new(name));
            run(&case, program, device)
        })
    })
}

/// libNVVM turns an intrinsic that it does not know into a call of an external function, which linking finds.
fn assemble(module: &Module, arch: &str, mode: Mode) -> Result<(), Failed> {
    let (module, mut options) = (module.parse()?, mode.options(module));
    options.arch = Some(arch.parse()?);
    let cubin = module.compile(Stage::Cubin, &options)?;
    has_no_warning(cubin.diagnostics())?;
    if cubin.bytes().starts_with(b"\x7fELF") { Ok(()) } else { Err("the cubin is not an ELF file".into()) }
}

/// What kopt prints at a level is a program with the same PTX. NVVM IR is upgraded on the way in, so it need only assemble.
fn compile_each_level(module: &Module) -> Result<(), Failed> {
    let (source, mut options) = (module.parse()?, O1.options(module));
    options.arch = Some("sm_90".parse()?);
    // libNVVM 13.0 compiles a call that passes on a kernel's struct in either of two ways, by the state of its heap.
    let is_llvm_ir = module.name.ends_with(".ll");
    let last = if is_llvm_ir { Stage::NvvmIr } else { Stage::Ptx };
    let expected = source.compile(last, &options)?;
    let levels = [
        (Stage::Gpu, "gpu.mlir"),
        (Stage::Nvvm, "nvvm.mlir"),
        (Stage::Llvm, "llvm.ll"),
        (Stage::NvvmIr, "nvvm.ll"),
    ];
    for (stage, name) in levels.into_iter().skip(if is_llvm_ir { 2 } else { 0 }) {
        let printed = kopt::Module::parse(name, source.compile(stage, &options)?.bytes())?;
        if launch_kinds(&printed) != launch_kinds(&source) {
            return Err(format!("{name} has other kernels, or ones that are launched in another way").into());
        }
        // The checks are in the text by now.
        let mut options = options.clone();
        options.check = false;
        if stage == Stage::NvvmIr {
            printed.compile(Stage::Cubin, &options)?;
            continue;
        }
        if printed.compile(last, &options)?.bytes() != expected.bytes() {
            return Err(format!("{name} compiles to other code").into());
        }
    }
    Ok(())
}

fn launch_kinds(module: &kopt::Module) -> Vec<(bool, u64)> {
    module.signatures().iter().map(|kernel| (kernel.cooperative, kernel.extra_shared_bytes)).collect()
}

fn unresolved_function_fails_to_assemble() -> Result<(), Failed> {
    let source = "func.func private @nowhere()
                  kernel.func @k() {
                    func.call @nowhere() : () -> ()
                    kernel.return
                  }";
    let failure = assemble(&Module::new("unresolved", source), "sm_90", O0).err();
    let message = failure.as_ref().and_then(Failed::message).ok_or("it assembled")?;
    if message.contains("nowhere") { Ok(()) } else { Err(message.into()) }
}
