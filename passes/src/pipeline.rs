//! The lowering, as one list of stages. GPUs, the simulator, host code and the `kopt` command all run parts of it.

use std::ops::RangeInclusive;
use std::sync::Once;

use kopt_dialects::pass::{Pass, Run};
use kopt_dialects::{Module, Result, upstream};
use kopt_program::Arch;

use crate::Options;
use crate::conversion::{complex, finalize, flatten, kernel_to_gpu, kernel_to_nvvm, math, switches};
use crate::extension::Point;
use crate::raise;
use crate::stage::{Runner, Stage, When};
use crate::transforms::{
    check_bounds, check_program, define_results, expand_fp8, expand_ops, heap, hoist_arrays, keep_rolled,
    lockstep, normalize, pin_convergent, place_buffers, warn_divergence,
};

/// A stretch of the list. Between two, whoever runs it may work on the module itself.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    Input,
    /// Leaves device code alone. A variant drops the other kernels after this.
    Raise,
    /// [Host code](crate::host) gets its requests after this.
    Loops,
    /// To the form that the optimiser takes. A variant gets its facts after this.
    Kernel,
    Optimize,
    /// Down to a `gpu.module`. The simulator lowers the `kernel` ops and the arrays itself after this.
    Gpu,
    Llvm,
}

const PIPELINE: &[(Phase, &[Stage])] = &[
    (Phase::Input, &[Stage::point(Point::Input)]),
    (
        Phase::Raise,
        &[
            Stage::new("kernel-raise-nvgpu"),
            Stage::new("kernel-raise-gpu").only_for("gpu").when(When::Device),
        ],
    ),
    (
        Phase::Loops,
        &[
            Stage::new("convert-linalg-to-loops").only_for("linalg"),
            LOWER_AFFINE,
            Stage::new("kernel-expand-fp8"),
        ],
    ),
    (
        Phase::Kernel,
        &[
            Stage::new("kernel-place-buffers").only_for("memref").when(When::Device),
            CHECK_PROGRAM,
            Stage::new("kernel-warn-divergence").when(When::Device),
            NORMALIZE,
            Stage::point(Point::Kernel).when(When::Device),
            // What a user's pass has added is held to the same rules.
            LOWER_AFFINE.when(When::Extended),
            CHECK_PROGRAM.when(When::Extended),
            NORMALIZE.when(When::Extended),
            Stage::new("kernel-lockstep").when(When::HidingRaces),
            Stage::new("kernel-check-bounds").when(When::Checking),
        ],
    ),
    (
        Phase::Optimize,
        &[
            Stage::new("kernel-optimize").with(&["merge", "reassociate"]).when(When::Variant),
            Stage::point(Point::Optimized),
        ],
    ),
    (
        Phase::Gpu,
        &[
            Stage::new("kernel-manage-heap").only_for("memref").when(When::Device),
            Stage::new("convert-kernel-to-gpu"),
            Stage::point(Point::Gpu).when(When::Device),
        ],
    ),
    (
        Phase::Llvm,
        &[
            // Upstream spells some `nvvm` ops as inline PTX. Kopt's own, which come later, are not among them.
            Stage::new("convert-nvvm-to-llvm").only_for("nvvm").when(When::Gpu),
            Stage::new("kernel-keep-loops-rolled").only_for("scf").when(When::Gpu),
            Stage::new("kernel-expand-ops").with(&["arch"]).when(When::Gpu),
            Stage::new("convert-kernel-to-nvvm").with(&["arch"]).when(When::Gpu),
            Stage::new("convert-complex-to-real").with(&["approximate"]),
            Stage::new("convert-math-to-libdevice").with(&["approximate"]),
            Stage::new("kernel-define-results"),
            // All that merges blocks comes after this.
            Stage::new("kernel-pin-convergent-ops"),
            Stage::new("convert-vector-to-llvm").only_for("vector"),
            Stage::new("kernel-narrow-switches").only_for("scf"),
            Stage::new("kernel-flatten-scf").only_for("scf"),
            Stage::new("convert-scf-to-cf").only_for("scf"),
            // Else `convert-gpu-to-nvvm` would make a libdevice call of every `math.fma` and `arith.maxnumf`.
            Stage::new("convert-to-llvm{filter-dialects=arith,cf,complex,func,index,math,ub}"),
            Stage::new("gpu.module(convert-gpu-to-nvvm{allowed-dialects=func})").when(When::Gpu),
            Stage::new("reconcile-unrealized-casts"),
            Stage::new("kernel-finalize"),
        ],
    ),
];

const LOWER_AFFINE: Stage = Stage::new("lower-affine").only_for("affine");
const CHECK_PROGRAM: Stage = Stage::new("kernel-check-program");
const NORMALIZE: Stage = Stage::new("kernel-normalize");

/// Runs some phases on a module.
pub fn run(module: &mut Module, phases: RangeInclusive<Phase>, options: &Options) -> Option<()> {
    Runner::Module(module).run(stages(phases), options)
}

fn stages(phases: RangeInclusive<Phase>) -> impl Iterator<Item = &'static Stage> {
    PIPELINE.iter().filter(move |(phase, _)| phases.contains(phase)).flat_map(|(_, stages)| *stages)
}

/// The project's passes, in the order that a program meets them.
pub fn passes() -> Vec<&'static Pass> {
    [EARLY_PASSES, kopt_optimizer::PASSES, LATE_PASSES].concat()
}

static EARLY_PASSES: &[&Pass] = &[
    &LOWER_TO_NVVM,
    &LOWER_TO_GPU,
    &LOWER_GPU_TO_NVVM,
    &raise::nvgpu::PASS,
    &raise::gpu::PASS,
    &raise::llvm::PASS,
    &expand_fp8::PASS,
    &place_buffers::PASS,
    &check_program::PASS,
    &warn_divergence::PASS,
    &normalize::PASS,
    &lockstep::PASS,
    &check_bounds::PASS,
];

static LATE_PASSES: &[&Pass] = &[
    &heap::PASS,
    &hoist_arrays::PASS,
    &kernel_to_gpu::PASS,
    &keep_rolled::PASS,
    &expand_ops::PASS,
    &kernel_to_nvvm::PASS,
    &complex::PASS,
    &math::PASS,
    &define_results::PASS,
    &pin_convergent::PASS,
    &switches::PASS,
    &flatten::PASS,
    &finalize::PASS,
    &warn_divergence::TEST_PASS,
];

/// Makes [`passes`], and upstream's general ones, known by name to the process.
pub fn register_passes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        upstream::register_passes();
        passes().into_iter().for_each(Pass::register);
    });
}

const CHECK: (&str, &str) = ("check", "assert that each access is in bounds");
const APPROXIMATE: (&str, &str) = ("approximate", "use libdevice's fast f32 functions");

static LOWER_TO_GPU: Pass = Pass {
    name: "kernel-lower-to-gpu",
    summary: "Pipeline: check a program, and lower it to a gpu.module",
    options: &[CHECK],
    run: |run| as_pass(run, Phase::Input..=Phase::Gpu),
};

static LOWER_GPU_TO_NVVM: Pass = Pass {
    name: "kernel-lower-gpu-to-nvvm",
    summary: "Pipeline: lower the result of kernel-lower-to-gpu to the llvm and nvvm dialects",
    options: &[Arch::OPTION, APPROXIMATE],
    run: |run| as_pass(run, Phase::Llvm..=Phase::Llvm),
};

static LOWER_TO_NVVM: Pass = Pass {
    name: "kernel-lower-to-nvvm",
    summary: "Pipeline: the whole lowering, to the llvm and nvvm dialects",
    options: &[Arch::OPTION, APPROXIMATE, CHECK],
    run: |run| as_pass(run, Phase::Input..=Phase::Llvm),
};

fn as_pass<'c>(run: &Run<'c>, phases: RangeInclusive<Phase>) -> Result<'c> {
    crate::stage::run_nested(run, stages(phases))
}
