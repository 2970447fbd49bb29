//! The code that is specialised to a launch.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use kopt::{Explanation, Kernel, OwnedArgument};

use crate::boundary::{Result, answer, choice, free, list, make, need, text};
use crate::error::{Diagnostics, kopt_diagnostic, kopt_error};
use crate::launch::kopt_launch;
use crate::module::{kopt_artifact, kopt_module, kopt_stage};
use crate::options::kopt_options;
use crate::program::kopt_kernel_fact;

/// Which code serves a launch, and why.
pub struct kopt_explanation {
    inner: Explanation,
    diagnostics: Diagnostics,
}

/// As `kopt_launch_prepare`, and says which code the launch would run.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_explain(
    launch: Option<&kopt_launch>,
    result: Option<&mut *mut kopt_explanation>,
) -> Option<Box<kopt_error>> {
    make(result, || need(launch, "launch")?.with(Kernel::explain).map(Into::into))
}

/// Times several ways to compile the launch's variant, on copies of its arrays, and keeps the fastest: in this program,
/// and through the cache in later ones. A note in the result gives the times. A kernel with a bare pointer is refused.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_launch_tune(
    launch: Option<&kopt_launch>,
    result: Option<&mut *mut kopt_explanation>,
) -> Option<Box<kopt_error>> {
    make(result, || need(launch, "launch")?.with(Kernel::tune).map(Into::into))
}

/// The variant, counted from 0 in the order in which the kernel's were compiled; -1 for the general kernel.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_explanation_variant(
    explanation: Option<&kopt_explanation>,
    result: Option<&mut isize>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(explanation, "explanation")?.inner.variant.map_or(-1, usize::cast_signed)))
}

/// A fact about what that code takes of the device.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_explanation_query(
    explanation: Option<&kopt_explanation>,
    fact: MaybeUninit<kopt_kernel_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(choice(fact)?.of(&need(explanation, "explanation")?.inner.resources)))
}

/// The first diagnostic, or NULL: a warning if a variant could not be compiled, and any remarks.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_explanation_diagnostics(
    explanation: Option<&kopt_explanation>,
) -> Option<&kopt_diagnostic> {
    explanation?.diagnostics.first()
}

/// Frees an explanation.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_explanation_free(explanation: Option<Box<kopt_explanation>>) {
    free(explanation);
}

/// As `kopt_module_compile`, for the variant that is specialised to a launch of one of the module's kernels.
///
/// The launch may be on any device, and does not start. The manifest says which launches the result serves, and how to
/// start them. Where there can be no variant, the result is the whole module's, with a warning that says why.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_module_compile_for(
    module: Option<&kopt_module>,
    launch: Option<&kopt_launch>,
    stage: MaybeUninit<kopt_stage>,
    options: Option<&kopt_options>,
    result: Option<&mut *mut kopt_artifact>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let (module, stage) = (&need(module, "module")?.inner, choice(stage)?.into());
        let artifact = need(launch, "launch")?.with(|kernel, shape, arguments| {
            module.compile_for(&kernel.signature().name, shape, arguments, stage, &kopt_options::get(options))
        })?;
        Ok(kopt_artifact::new(artifact.bytes(), artifact.diagnostics()))
    })
}

/// Compiles a bundle: one file with the general kernels, and a variant for each launch, for each target.
///
/// A target is an architecture such as "sm_90", or "cpu" for the simulator. The launches may be on any device, and do not
/// start. `kopt_module_parse` reads the result, which a GPU then runs without NVIDIA's compiler.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_module_bundle(
    module: Option<&kopt_module>,
    targets: *const *const c_char,
    target_count: usize,
    launches: *const *const kopt_launch,
    launch_count: usize,
    options: Option<&kopt_options>,
    result: Option<&mut *mut kopt_artifact>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let targets = list(targets, target_count, "targets")?.iter().map(|&target| text(target, "targets"));
        let keep = |launch: &*const kopt_launch| {
            need(launch.as_ref(), "launches")?.with(|kernel, shape, arguments| {
                Ok((
                    kernel.signature().name.clone(),
                    shape,
                    Vec::from_iter(arguments.iter().map(OwnedArgument::new)),
                ))
            })
        };
        let launches =
            list(launches, launch_count, "launches")?.iter().map(keep).collect::<Result<Vec<_>>>()?;
        let (targets, options) = (targets.collect::<Result<Vec<_>>>()?, kopt_options::get(options));
        let artifact = need(module, "module")?.inner.bundle(&targets, &launches, &options)?;
        Ok(kopt_artifact::new(artifact.bytes(), artifact.diagnostics()))
    })
}

impl From<Explanation> for kopt_explanation {
    fn from(inner: Explanation) -> Self {
        Self { diagnostics: Diagnostics::new(&inner.diagnostics), inner }
    }
}
