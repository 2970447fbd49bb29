//! The lowering, as one list of named stages.

use std::sync::Once;

use kopt_dialects::Result;
use kopt_dialects::pass::{self, Pass, Run};

use crate::Arch;
use crate::conversion::{complex, finalize, flatten, kernel_to_gpu, kernel_to_nvvm, math, switches};
use crate::transforms::{
    check_bounds, check_program, define_results, expand_fp8, expand_ops, hoist_arrays, keep_rolled, lockstep,
    normalize, pin_convergent, place_buffers, raise_gpu, raise_llvm, raise_nvgpu, warn_divergence,
};

/// The project's passes, in the order that a program meets them.
pub fn passes() -> Vec<&'static Pass> {
    [EARLY_PASSES, crate::optimizer::PASSES, LATE_PASSES].concat()
}

static EARLY_PASSES: &[&Pass] = &[
    &LOWER_TO_NVVM,
    &LOWER_TO_GPU,
    &LOWER_GPU_TO_NVVM,
    &raise_nvgpu::PASS,
    &raise_gpu::PASS,
    &raise_llvm::PASS,
    &expand_fp8::PASS,
    &place_buffers::PASS,
    &check_program::PASS,
    &warn_divergence::PASS,
    &normalize::PASS,
    &lockstep::PASS,
    &check_bounds::PASS,
];

static LATE_PASSES: &[&Pass] = &[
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

/// Makes [`passes`], and the upstream passes that they run, known by name to the process.
pub fn register_passes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        pass::register_upstream();
        passes().into_iter().for_each(Pass::register);
    });
}

/// A registered pass, and when it runs.
pub struct Stage {
    /// The pass with its options, as in `--pass-pipeline`.
    pub pass: &'static str,
    /// The stage is skipped, to save the time of setting it up, if the program has no op of this dialect.
    pub only_for: Option<&'static str>,
    /// The stage is skipped unless the whole pipeline has the flag `check`.
    pub only_with_check: bool,
    /// The options of the whole pipeline that the pass takes too.
    pub options: &'static [&'static str],
}

impl Stage {
    pub const fn new(pass: &'static str) -> Self {
        Self { pass, only_for: None, only_with_check: false, options: &[] }
    }

    pub const fn only_for(self, dialect: &'static str) -> Self {
        Self { only_for: Some(dialect), ..self }
    }

    pub const fn only_with_check(self) -> Self {
        Self { only_with_check: true, ..self }
    }

    pub const fn with(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }
}

/// Leaves device code alone. A variant drops the other kernels after this.
pub(crate) const RAISE: &[Stage] = &[RAISE_NVGPU, Stage::new("kernel-raise-gpu").only_for("gpu")];

/// The one stage that would hide a race from the simulator's checker.
pub(crate) const LOCKSTEP: &str = "kernel-lockstep";

pub(crate) const RAISE_NVGPU: Stage = Stage::new("kernel-raise-nvgpu");
const EXPAND_FP8: Stage = Stage::new("kernel-expand-fp8");
const LOWER_LINALG: Stage = Stage::new("convert-linalg-to-loops").only_for("linalg");
const LOWER_AFFINE: Stage = Stage::new("lower-affine").only_for("affine");

/// What [host code](crate::host) takes before it has its requests, and after.
pub(crate) const HOST_TO_LOOPS: &[Stage] = &[LOWER_LINALG, LOWER_AFFINE, EXPAND_FP8];
pub(crate) const HOST_TO_KERNEL: &[Stage] = &[
    Stage::new("kernel-check-program"),
    Stage::new("kernel-normalize"),
    Stage::new("kernel-check-bounds").only_with_check(),
];

/// To the form that the optimiser takes.
pub(crate) const TO_KERNEL: &[Stage] = &[
    LOWER_LINALG,
    LOWER_AFFINE,
    EXPAND_FP8,
    Stage::new("kernel-place-buffers").only_for("memref"),
    Stage::new("kernel-check-program"),
    Stage::new("kernel-warn-divergence"),
    Stage::new("kernel-normalize"),
    Stage::new(LOCKSTEP),
    Stage::new("kernel-check-bounds").only_with_check(),
];

/// Down to a `gpu.module`. The GPU and the simulator share all so far.
pub(crate) const TO_GPU: &[Stage] = &[Stage::new("convert-kernel-to-gpu")];

/// What is the same on every device, once its own pass has lowered the `kernel` ops and the arrays.
///
/// All that merges blocks comes after the pins. `convert-to-llvm` goes before `convert-gpu-to-nvvm`, which would
/// make a libdevice call of every `math.fma` and `arith.maxnumf`.
pub const TO_LLVM: &[Stage] = &[
    Stage::new("kernel-define-results"),
    Stage::new("kernel-pin-convergent-ops"),
    Stage::new("convert-vector-to-llvm").only_for("vector"),
    Stage::new("kernel-narrow-switches").only_for("scf"),
    Stage::new("kernel-flatten-scf").only_for("scf"),
    Stage::new("convert-scf-to-cf").only_for("scf"),
    Stage::new("convert-to-llvm{filter-dialects=arith,cf,complex,func,index,math,ub}"),
];

/// Complex arithmetic becomes real arithmetic, and so calls of libdevice too.
pub const TO_LIBDEVICE: &[Stage] = &[
    Stage::new("convert-complex-to-real").with(&["approximate"]),
    Stage::new("convert-math-to-libdevice").with(&["approximate"]),
];

const TO_NVVM: &[&[Stage]] = &[
    // Upstream spells some `nvvm` ops as inline PTX. Kopt's own, which come later, are not among them.
    &[Stage::new("convert-nvvm-to-llvm").only_for("nvvm")],
    &[Stage::new("kernel-keep-loops-rolled").only_for("scf")],
    &[Stage::new("kernel-expand-ops").with(&["arch"]), Stage::new("convert-kernel-to-nvvm").with(&["arch"])],
    TO_LIBDEVICE,
    TO_LLVM,
    &[
        Stage::new("gpu.module(convert-gpu-to-nvvm{allowed-dialects=func})"),
        Stage::new("reconcile-unrealized-casts"),
        Stage::new("kernel-finalize"),
    ],
];

const CHECK: (&str, &str) = ("check", "assert that each access is in bounds");
const APPROXIMATE: (&str, &str) = ("approximate", "use libdevice's fast f32 functions");

static LOWER_TO_GPU: Pass = Pass {
    name: "kernel-lower-to-gpu",
    summary: "Pipeline: check a program, and lower it to a gpu.module",
    options: &[CHECK],
    run: |run| [RAISE, TO_KERNEL, TO_GPU].into_iter().try_for_each(|stages| run_stages(run, stages)),
};

static LOWER_GPU_TO_NVVM: Pass = Pass {
    name: "kernel-lower-gpu-to-nvvm",
    summary: "Pipeline: lower the result of kernel-lower-to-gpu to the llvm and nvvm dialects",
    options: &[Arch::OPTION, APPROXIMATE],
    run: |run| TO_NVVM.iter().try_for_each(|stages| run_stages(run, stages)),
};

static LOWER_TO_NVVM: Pass = Pass {
    name: "kernel-lower-to-nvvm",
    summary: "Pipeline: the whole lowering, to the llvm and nvvm dialects",
    options: &[Arch::OPTION, APPROXIMATE, CHECK],
    run: |run| (LOWER_TO_GPU.run)(run).and_then(|()| (LOWER_GPU_TO_NVVM.run)(run)),
};

/// Runs stages as parts of the pass `run`, each in a `tracing` span.
pub fn run_stages<'c>(run: &Run<'c>, stages: &[Stage]) -> Result<'c> {
    for stage in stages {
        let is_wanted = !stage.only_with_check || run.flag("check")?;
        if is_wanted && stage.only_for.is_none_or(|dialect| run.root.contains_dialect(dialect)) {
            let _span = tracing::debug_span!("pass", name = stage.pass).entered();
            let given = stage.options.iter().filter_map(|name| Some(format!("{name}={}", run.text(name)?)));
            match Vec::from_iter(given).join(" ") {
                options if options.is_empty() => run.nested(stage.pass)?,
                options => run.nested(&format!("{}{{{options}}}", stage.pass))?,
            }
        }
    }
    Ok(())
}
