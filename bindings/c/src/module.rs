//! Modules, and what compiling them gives.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use kopt::extend::Pass;
use kopt::{Diagnostic, Module, Stage};
use num_enum::TryFromPrimitive;

use crate::boundary::{answer, at, bytes, choice, free, guard, list, make, need, text};
use crate::error::{Diagnostics, kopt_diagnostic, kopt_error};
use crate::options::kopt_options;
use crate::signature::kopt_signature;

/// A verified program, which can be compiled any number of ways.
pub struct kopt_module {
    pub(crate) inner: Module,
    signatures: Vec<kopt_signature>,
}

/// What a compilation produced.
pub struct kopt_artifact {
    /// With a NUL at the end.
    bytes: Vec<u8>,
    diagnostics: Diagnostics,
}

/// Where compilation stops. The stages from `KOPT_STAGE_NVVM_IR` on need NVIDIA's libraries, and none needs a GPU.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_stage {
    /// MLIR in the `kernel` dialect; from `kopt_module_compile_for`, as the optimiser leaves it.
    Kernel,
    /// MLIR in the `gpu` dialect.
    Gpu,
    /// MLIR in the `llvm` and `nvvm` dialects.
    Nvvm,
    /// LLVM IR.
    Llvm,
    /// The text that libNVVM is given.
    NvvmIr,
    /// PTX.
    Ptx,
    /// NVIDIA's input to link-time optimisation.
    LtoIr,
    /// Machine code, as an ELF file.
    Cubin,
    /// JSON that says how to launch the cubin's kernels, and what they use.
    Manifest,
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn kopt_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Moves the whole process's cache on disk to another folder. NULL turns it off.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_cache_set_folder(folder: *const c_char) -> Option<Box<kopt_error>> {
    guard(|| {
        let folder = (!folder.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(folder).to_bytes()).into());
        kopt::cache::set_folder(folder);
        Ok(())
    })
}

/// Reads and verifies MLIR, as text or bytecode, or LLVM IR or CUDA C++ if `name` ends in `.ll`, `.bc` or `.cu`.
/// It also reads a bundle. `name` is the file name that diagnostics give; that file is not opened.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_module_parse(
    name: *const c_char,
    data: *const c_void,
    size: usize,
    result: Option<&mut *mut kopt_module>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(Module::parse(text(name, "name")?, bytes(data, size)?)?.into()))
}

/// Reads CUDA C++ through clang, with folders of headers, and macros given as `NAME` or `NAME=VALUE`.
/// The target of `options`, which may be NULL, sets `__CUDA_ARCH__`.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_module_parse_cuda(
    name: *const c_char,
    data: *const c_void,
    size: usize,
    includes: *const *const c_char,
    include_count: usize,
    defines: *const *const c_char,
    define_count: usize,
    options: Option<&kopt_options>,
    result: Option<&mut *mut kopt_module>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let mut cuda = kopt::Cuda::new(text(name, "name")?, bytes(data, size)?);
        for &folder in list(includes, include_count, "includes")? {
            cuda = cuda.with_include(text(folder, "includes")?);
        }
        for &definition in list(defines, define_count, "defines")? {
            cuda = cuda.with_define(text(definition, "defines")?);
        }
        Ok(cuda.parse(&kopt_options::get(options))?.into())
    })
}

/// The module that passes make of one of MLIR. They are written as for `--pass-pipeline`, such as "canonicalize,cse".
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_module_run_passes(
    module: Option<&kopt_module>,
    pipeline: *const c_char,
    result: Option<&mut *mut kopt_module>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        Ok(need(module, "module")?.inner.run_passes(&Pass::pipeline(text(pipeline, "pipeline")?))?.into())
    })
}

/// How many kernels it has.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_module_kernel_count(
    module: Option<&kopt_module>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(module, "module")?.signatures.len()))
}

/// A kernel's name and parameters. Kernels are in source order.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_module_signature(
    module: Option<&kopt_module>,
    index: usize,
    result: Option<&mut *const kopt_signature>,
) -> Option<Box<kopt_error>> {
    answer(result, || at(&need(module, "module")?.signatures, index, "kernel").map(ptr::from_ref))
}

/// Compiles as far as `stage`. NULL options are the defaults.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_module_compile(
    module: Option<&kopt_module>,
    stage: MaybeUninit<kopt_stage>,
    options: Option<&kopt_options>,
    result: Option<&mut *mut kopt_artifact>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let stage = choice(stage)?.into();
        let artifact = need(module, "module")?.inner.compile(stage, &kopt_options::get(options))?;
        Ok(kopt_artifact::new(artifact.bytes(), artifact.diagnostics()))
    })
}

/// Frees a module.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_module_free(module: Option<Box<kopt_module>>) {
    free(module);
}

/// The output and its size. A NUL follows it, so text can be used as a string.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_artifact_data(
    artifact: Option<&kopt_artifact>,
    data: Option<&mut *const c_char>,
    size: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let (bytes, data, size) =
            (&need(artifact, "artifact")?.bytes, need(data, "data")?, need(size, "size")?);
        (*data, *size) = (bytes.as_ptr().cast(), bytes.len() - 1);
        Ok(())
    })
}

/// The first of the warnings and remarks, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_artifact_diagnostics(artifact: Option<&kopt_artifact>) -> Option<&kopt_diagnostic> {
    artifact?.diagnostics.first()
}

/// Frees an artifact.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_artifact_free(artifact: Option<Box<kopt_artifact>>) {
    free(artifact);
}

impl kopt_artifact {
    pub(crate) fn new(bytes: &[u8], diagnostics: &[Diagnostic]) -> Self {
        Self { bytes: [bytes, &[0]].concat(), diagnostics: Diagnostics::new(diagnostics) }
    }
}

impl From<kopt_stage> for Stage {
    fn from(stage: kopt_stage) -> Self {
        match stage {
            kopt_stage::Gpu => Self::Gpu,
            kopt_stage::Nvvm => Self::Nvvm,
            kopt_stage::Llvm => Self::Llvm,
            kopt_stage::NvvmIr => Self::NvvmIr,
            kopt_stage::Ptx => Self::Ptx,
            kopt_stage::LtoIr => Self::LtoIr,
            kopt_stage::Cubin => Self::Cubin,
            kopt_stage::Manifest => Self::Manifest,
            kopt_stage::Kernel => Self::Kernel,
        }
    }
}

impl From<Module> for kopt_module {
    fn from(inner: Module) -> Self {
        Self { signatures: inner.signatures().iter().map(kopt_signature::new).collect(), inner }
    }
}
