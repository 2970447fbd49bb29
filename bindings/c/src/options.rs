//! The choices that shape generated code.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;

use kopt::extend::Pass;
use kopt::{DebugInfo, Link, OptLevel, Options};
use num_enum::TryFromPrimitive;

use crate::boundary::{Result, bytes, choice, free, guard, invalid, list, lock, make, need, text};
use crate::error::kopt_error;

/// How to compile.
pub struct kopt_options {
    inner: Mutex<Options>,
}

/// What `kopt_options_set` can set. A switch takes 0 or 1.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_option {
    /// How hard to optimise, from 0 to 3. The default is 2.
    Level,
    /// What debuggers are told: 0 nothing, the default; 1 lines; 2 variables too, and nothing is optimised.
    Debug,
    /// Whether to check memory accesses as the kernel runs. Off by default.
    Check,
    /// Whether to optimise across the module and its links. Off by default.
    Lto,
    /// Sets the five switches that follow for speed over accuracy, or back to their defaults.
    FastMath,
    /// Whether `float` arithmetic flushes subnormals to zero. Off by default.
    Ftz,
    /// Whether `float` division rounds as IEEE 754 says. On by default.
    PrecDiv,
    /// Whether `float` square roots round as IEEE 754 says. On by default.
    PrecSqrt,
    /// Whether a multiplication and an addition may be fused. On by default.
    Fma,
    /// Whether `float` sines, logarithms, powers and the like are the hardware's approximations. Off by default.
    Approximate,
    /// Whether diagnostics include remarks: what the compiler did, and why it left the rest. Off by default.
    Remarks,
    /// 1 lets the tensor cores reorder sums of products of `f16` or `bf16`.
    Reassociate,
}

/// The default options.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_options_new(result: Option<&mut *mut kopt_options>) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_options { inner: Mutex::default() }))
}

/// Sets one option.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_options_set(
    options: Option<&kopt_options>,
    option: MaybeUninit<kopt_option>,
    value: i64,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let options = &mut *lock(&need(options, "options")?.inner);
        let switch = || pick([false, true], value);
        match choice(option)? {
            kopt_option::Level => {
                options.opt_level = pick([OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3], value)?
            }
            kopt_option::Debug => {
                options.debug = pick([DebugInfo::None, DebugInfo::Lines, DebugInfo::Full], value)?
            }
            kopt_option::Check => options.check = switch()?,
            kopt_option::Lto => options.lto = switch()?,
            kopt_option::FastMath => {
                let model = pick([Options::default(), Options::default().with_fast_math()], value)?;
                Options {
                    ftz: options.ftz,
                    prec_div: options.prec_div,
                    prec_sqrt: options.prec_sqrt,
                    fma: options.fma,
                    approximate: options.approximate,
                    ..
                } = model;
            }
            kopt_option::Ftz => options.ftz = switch()?,
            kopt_option::PrecDiv => options.prec_div = switch()?,
            kopt_option::PrecSqrt => options.prec_sqrt = switch()?,
            kopt_option::Fma => options.fma = switch()?,
            kopt_option::Reassociate => options.reassociate = switch()?,
            kopt_option::Approximate => options.approximate = switch()?,
            kopt_option::Remarks => options.remarks = switch()?,
        }
        Ok(())
    })
}

/// Sets the target, such as "sm_90". The default is the GPU in use, or the first one present, or else sm_75.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_options_set_arch(
    options: Option<&kopt_options>,
    arch: *const c_char,
) -> Option<Box<kopt_error>> {
    guard(|| {
        lock(&need(options, "options")?.inner).arch =
            Some(text(arch, "arch")?.parse::<kopt::Arch>().map_err(|why| invalid(why.to_string()))?);
        Ok(())
    })
}

/// Adds code that joins the module in its cubin. The ending of `name` says what it is: `.cu`, `.ptx`, `.cubin`,
/// `.fatbin`, `.ltoir`, `.o` or `.a`. CUDA C++ finds its headers in the folders that `includes` lists.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_options_link(
    options: Option<&kopt_options>,
    name: *const c_char,
    data: *const c_void,
    size: usize,
    includes: *const *const c_char,
    include_count: usize,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let mut link = Link::new(text(name, "name")?, bytes(data, size)?)?;
        for &folder in list(includes, include_count, "includes")? {
            link = link.with_include(text(folder, "includes")?);
        }
        lock(&need(options, "options")?.inner).link.push(link);
        Ok(())
    })
}

/// Adds passes, written as for `--pass-pipeline`, at a point of the lowering: "input", "kernel", "optimized" or "gpu".
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_options_add_passes(
    options: Option<&kopt_options>,
    point: *const c_char,
    pipeline: *const c_char,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let pass = (
            text(point, "point")?.parse().map_err(|why: String| invalid(why))?,
            Pass::pipeline(text(pipeline, "pipeline")?),
        );
        lock(&need(options, "options")?.inner).passes.push(pass);
        Ok(())
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_options_free(options: Option<Box<kopt_options>>) {
    free(options);
}

impl kopt_options {
    pub(crate) fn get(options: Option<&Self>) -> Options {
        options.map(|options| lock(&options.inner).clone()).unwrap_or_default()
    }
}

fn pick<T, const N: usize>(values: [T; N], value: i64) -> Result<T> {
    let picked = usize::try_from(value).ok().and_then(|position| values.into_iter().nth(position));
    picked.ok_or_else(|| invalid(format!("this option takes a value from 0 to {}, not {value}", N - 1)))
}
