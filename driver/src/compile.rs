//! From source to any stage: kopt's own lowering, then libNVVM, then nvJitLink.

use kopt_dialects::{Diagnostic, Severity};
use kopt_passes::interface::Interface;
use kopt_passes::{Arch, Level, Lowered, Source};

use crate::{DebugInfo, Error, ErrorKind, Module, OptLevel, Options, Result, Toolkit, gpu, manifest};

/// Where compilation stops. The stages from [`Stage::NvvmIr`] on need NVIDIA's libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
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
    /// Machine code, as an ELF file.
    Cubin,
    /// JSON that says how to launch the cubin's kernels, and what they use.
    Manifest,
}

/// What a compilation produced.
#[derive(Clone, Debug)]
pub struct Artifact {
    bytes: Vec<u8>,
    diagnostics: Vec<Diagnostic>,
}

impl Artifact {
    /// The output.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The output as text, which every stage but [`Stage::Cubin`] is.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|text| !text.starts_with("\x7fELF"))
    }

    /// The warnings and remarks.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

pub(crate) fn to_stage(source: &Source, stage: Stage, options: &Options) -> Result<Artifact> {
    let without_toolkit = |level| {
        let arch = options.arch.or_else(gpu::first_usable_arch).unwrap_or(Arch::OLDEST);
        if arch < Arch::OLDEST {
            return Err(Error::invalid(format!("{arch} is too old; kopt needs {} or later", Arch::OLDEST)));
        }
        lower(source, &lowering_options(options, arch), level)
    };
    let target = || Target::choose(options, gpu::first_usable_arch);
    let lowered = match stage {
        Stage::Gpu => without_toolkit(Level::Gpu)?,
        Stage::Nvvm => without_toolkit(Level::Nvvm)?,
        Stage::Llvm => without_toolkit(Level::Llvm)?,
        Stage::NvvmIr => target()?.nvvm_ir(source, options)?,
        Stage::Ptx => target()?.ptx(source, options)?,
        Stage::Cubin | Stage::Manifest => {
            let target = target()?;
            let ptx = target.ptx(source, options)?;
            let cubin = target.toolkit.jitlink()?.assemble(&ptx.text, target.arch, options.debug)?;
            let bytes = match stage {
                Stage::Manifest => manifest::write(&ptx.interface, target.arch, &cubin.log).into_bytes(),
                _ => cubin.image,
            };
            return Ok(Artifact { bytes, diagnostics: ptx.diagnostics });
        }
    };
    Ok(Artifact { bytes: lowered.text.into_bytes(), diagnostics: lowered.diagnostics })
}

/// What a GPU loads.
pub(crate) struct Image {
    /// A cubin, or PTX that ends in NUL.
    pub bytes: Vec<u8>,
    pub interface: Interface,
    pub diagnostics: Vec<Diagnostic>,
}

/// A cubin if the toolkit knows the GPU's generation. If not, the driver is the newer, and compiles the PTX itself.
pub(crate) fn image(module: &Module, options: &Options, gpu: Arch) -> Result<Image> {
    let target = Target::choose(options, || Some(gpu))?;
    if target.arch.number() > gpu.number() {
        return Err(Error::invalid(format!("the GPU is {gpu}, and cannot run code for {}", target.arch)));
    }
    let Lowered { text, interface, diagnostics, .. } = target.ptx(module.source(), options)?;
    let closest = target.toolkit.closest(gpu)?;
    let bytes = if closest.number() / 10 == gpu.number() / 10 {
        // `sm_90a` sorts after `sm_90`, and its PTX assembles for nothing else.
        target.toolkit.jitlink()?.assemble(&text, closest.max(target.arch), options.debug)?.image
    } else {
        format!("{text}\0").into_bytes()
    };
    Ok(Image { bytes, interface, diagnostics })
}

/// An architecture, with a toolkit that supports it.
struct Target {
    pub toolkit: &'static Toolkit,
    pub arch: Arch,
}

impl Target {
    /// The architecture that the options name, or else the closest to `gpu`'s.
    pub fn choose(options: &Options, gpu: impl FnOnce() -> Option<Arch>) -> Result<Self> {
        let toolkit = Toolkit::find()?;
        let arch = match options.arch {
            Some(arch) => toolkit.require(arch)?,
            None => toolkit.closest(gpu().unwrap_or(Arch::OLDEST))?,
        };
        Ok(Self { toolkit, arch })
    }

    /// Lowers the source, and replaces the text with its PTX.
    pub fn ptx(&self, source: &Source, options: &Options) -> Result<Lowered> {
        let mut lowered = self.nvvm_ir(source, options)?;
        let libdevice = lowered.uses_libdevice.then(|| self.toolkit.libdevice()).transpose()?;
        let mut switches = vec![
            format!("-arch={}", self.arch.virtual_name()),
            format!("-opt={}", if options.effective_level() == OptLevel::O0 { 0 } else { 3 }),
            format!("-ftz={}", u8::from(options.ftz)),
            format!("-prec-div={}", u8::from(options.prec_div)),
            format!("-prec-sqrt={}", u8::from(options.prec_sqrt)),
            format!("-fma={}", u8::from(options.fma)),
        ];
        switches.extend(match options.debug {
            DebugInfo::None => None,
            DebugInfo::Full => Some("-g".into()),
            _ => Some("-generate-line-info".into()),
        });
        let (ptx, log) = self.toolkit.nvvm().compile(&lowered.text, libdevice, &switches).map_err(|log| {
            Error::new(ErrorKind::Compile, format!("libNVVM cannot compile {}: {log}", source.name()))
                .with_note("its log refers to the text of the nvvm-ir stage")
        })?;
        if !log.is_empty() {
            lowered.diagnostics.push(Diagnostic::new(Severity::Warning, None, format!("libNVVM: {log}")));
        }
        lowered.text = ptx;
        Ok(lowered)
    }

    fn nvvm_ir(&self, source: &Source, options: &Options) -> Result<Lowered> {
        let mut lowering = lowering_options(options, self.arch);
        lowering.ir_version = self.toolkit.nvvm().ir_version();
        lower(source, &lowering, Level::NvvmIr)
    }
}

pub(crate) fn lowering_options(options: &Options, arch: Arch) -> kopt_passes::Options {
    kopt_passes::Options {
        arch,
        optimize: options.effective_level() > OptLevel::O0,
        ftz: options.ftz,
        check: options.check,
        debug: options.debug,
        ..Default::default()
    }
}

fn lower(source: &Source, options: &kopt_passes::Options, level: Level) -> Result<Lowered> {
    let _span = tracing::info_span!("lower", arch = %options.arch).entered();
    kopt_passes::lower(source, options, level).map_err(Error::compile)
}
