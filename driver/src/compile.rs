//! From source to any stage: kopt's own lowering, then libNVVM, then nvJitLink.

use kopt_dialects::{Diagnostic, Severity, internal};
use kopt_passes::{Level, Lowered, Source};
use kopt_program::Arch;

use crate::artifact::Image;
use crate::linker::{Linker, Subject};
use crate::options::Purpose;
use crate::toolkit::{self, Format, Product, errata};
use crate::{
    Artifact, DebugInfo, Error, ErrorKind, Link, OptLevel, Options, Result, Stage, Toolkit, cache, manifest,
    probe, reproducer,
};

pub(crate) fn to_stage(source: &Source, stage: Stage, options: &Options) -> Result<Artifact> {
    let gpu = options.arch.is_none().then(probe::first_usable_arch).flatten();
    let Image { bytes, diagnostics, .. } = obtain(source, options, Goal::Stage(stage, gpu))?;
    Ok(Artifact::new(bytes, options.sift(diagnostics)))
}

/// What a GPU of this architecture loads.
pub(crate) fn image(source: &Source, options: &Options, gpu: Arch) -> Result<Image> {
    obtain(source, options, Goal::Load(gpu))
}

/// For the target that the options name.
pub(crate) fn cubin(source: &Source, options: &Options) -> Result<Image> {
    obtain(source, options, Goal::Stage(Stage::Cubin, None))
}

/// What to make, and for which GPU if the options name no target.
#[derive(Clone, Copy, Hash)]
enum Goal {
    Stage(Stage, Option<Arch>),
    Load(Arch),
}

/// A hit loads none of NVIDIA's libraries. Nothing says what a user's pass will do, so one always runs.
fn obtain(source: &Source, options: &Options, goal: Goal) -> Result<Image> {
    let flags = || {
        let (stage, gpu) = match goal {
            Goal::Stage(stage, gpu) => (stage, gpu),
            Goal::Load(gpu) => (Stage::Cubin, Some(gpu)),
        };
        let chosen = || Target::choose(options, gpu).map(|target| target.arch).ok().or(gpu);
        let options = Options { arch: options.arch.or_else(chosen), ..options.clone() };
        format!("--emit {} {}", stage.name(), options.flags())
    };
    let compile = || {
        reproducer::guard(source, flags, || match goal {
            Goal::Stage(stage, gpu) => compile_to_stage(source, options, stage, gpu),
            Goal::Load(gpu) => compile_to_load(source, options, gpu),
        })
    };
    if !options.passes.is_empty() || options.link.iter().any(Link::may_read_headers) {
        return compile();
    }
    cache::get_or(("image", source, options, goal, toolkit::stamps()), compile)
}

fn compile_to_stage(source: &Source, options: &Options, stage: Stage, gpu: Option<Arch>) -> Result<Image> {
    let without_toolkit = |level| {
        let arch = options.arch.or(gpu).unwrap_or(Arch::OLDEST);
        if arch < Arch::OLDEST {
            return Err(Error::invalid(format!("{arch} is too old; kopt needs {} or later", Arch::OLDEST)));
        }
        lower(source, &lowering_options(options, arch), level).map(Image::from)
    };
    let target = || Target::choose(options, gpu);
    let linked = |product| {
        let target = target()?;
        target.linked(source, target.nvvm_ir(source, options)?, options, target.arch, product)
    };
    match stage {
        Stage::Kernel => without_toolkit(Level::Kernel),
        Stage::Gpu => without_toolkit(Level::Gpu),
        Stage::Nvvm => without_toolkit(Level::Nvvm),
        Stage::Llvm => without_toolkit(Level::Llvm),
        Stage::NvvmIr => target()?.nvvm_ir(source, options).map(Image::from),
        Stage::Ptx if options.lto => Ok(linked(Product::Ptx)?.0),
        Stage::Ptx => target()?.alone(source, options, Format::Ptx),
        Stage::LtoIr => target()?.alone(source, &Options { lto: true, ..options.clone() }, Format::LtoIr),
        Stage::Cubin => target().and_then(|target| target.cubin(source, options, target.arch)),
        Stage::Manifest => {
            let (image, log) = linked(Product::Cubin)?;
            let manifest =
                manifest::write(&image.interface, &options.purpose, target()?.arch, &image.bytes, &log);
            Ok(Image { bytes: manifest.into_bytes(), ..image })
        }
    }
}

/// A cubin if the toolkit knows the GPU's generation. If not, the driver is the newer, and compiles the PTX itself.
fn compile_to_load(source: &Source, options: &Options, gpu: Arch) -> Result<Image> {
    let target = Target::choose(options, Some(gpu))?;
    if target.arch.number() > gpu.number() {
        return Err(Error::invalid(format!("the GPU is {gpu}, and cannot run code for {}", target.arch)));
    }
    let closest = target.toolkit.closest(gpu)?;
    if closest.number() / 10 == gpu.number() / 10 {
        // `sm_90a` sorts after `sm_90`, and its PTX assembles for nothing else.
        return target.cubin(source, options, closest.max(target.arch));
    }
    if !options.link.is_empty() {
        let message = format!("NVIDIA's libraries are too old to link for {gpu}; install a later release");
        return Err(Error::new(ErrorKind::Unavailable, message));
    }
    let mut image = target.alone(source, options, Format::Ptx)?;
    image.bytes = [&toolkit::tables::widen(&image.bytes, true), &b"\0"[..]].concat();
    Ok(image)
}

/// An architecture, with a toolkit that supports it.
struct Target {
    toolkit: &'static Toolkit,
    arch: Arch,
}

impl Target {
    /// The architecture that the options name, or else the closest to `gpu`'s.
    fn choose(options: &Options, gpu: Option<Arch>) -> Result<Self> {
        let toolkit = Toolkit::find()?;
        let arch = match options.arch {
            Some(arch) => toolkit.require(arch)?,
            None => toolkit.closest(gpu.unwrap_or(Arch::OLDEST))?,
        };
        Ok(Self { toolkit, arch })
    }

    /// After users' passes, the cache is asked for what NVIDIA's libraries make of their result.
    fn cubin(&self, source: &Source, options: &Options, arch: Arch) -> Result<Image> {
        let mut lowered = self.nvvm_ir(source, options)?;
        let link = |lowered| Ok(self.linked(source, lowered, options, arch, Product::Cubin)?.0);
        if options.passes.is_empty() || options.link.iter().any(Link::may_read_headers) {
            return link(lowered);
        }
        let (interface, earlier) = (lowered.interface.clone(), std::mem::take(&mut lowered.diagnostics));
        let key = ("cubin", source, lowered.text.clone(), options, self.arch, arch, toolkit::stamps());
        let Image { bytes, diagnostics, .. } = cache::get_or(key, || link(lowered))?;
        Ok(Image { bytes, interface, diagnostics: [earlier, diagnostics].concat() })
    }

    /// The module joined with its links, as code for `arch`, and nvJitLink's log.
    fn linked(
        &self,
        source: &Source,
        mut lowered: Lowered,
        options: &Options,
        arch: Arch,
        product: Product,
    ) -> Result<(Image, String)> {
        let kernels = lowered.interface.kernels.clone();
        let mut linker = Linker::new(self.toolkit, Subject { source, kernels: &kernels, arch }, options);
        linker.add_compiled(source.name(), |format| self.generate(source, &mut lowered, options, format))?;
        let (linked, warnings) = linker.finish(product)?;
        lowered.diagnostics.extend(warnings);
        Ok((Image { bytes: linked.bytes, ..lowered.into() }, linked.log))
    }

    /// The module without its links, as PTX or LTO-IR.
    fn alone(&self, source: &Source, options: &Options, format: Format) -> Result<Image> {
        let mut lowered = self.nvvm_ir(source, options)?;
        let code = self.generate(source, &mut lowered, options, format)?;
        let bytes = if format == Format::Ptx { errata::mend(&code) } else { code };
        Ok(Image { bytes, ..lowered.into() })
    }

    /// libNVVM's code for the lowered source, or for cautious text if that code may be wrong.
    fn generate(
        &self,
        source: &Source,
        lowered: &mut Lowered,
        options: &Options,
        format: Format,
    ) -> Result<Vec<u8>> {
        let code = self.run_libnvvm(lowered, options, format)?;
        if options.lto || !errata::may_be_miscompiled(&lowered.text, &String::from_utf8_lossy(&code)) {
            return Ok(code);
        }
        lowered.text = self.print(source, options, true)?.text;
        self.run_libnvvm(lowered, options, format)
    }

    /// Adds libNVVM's warnings to the lowering's.
    fn run_libnvvm(&self, lowered: &mut Lowered, options: &Options, format: Format) -> Result<Vec<u8>> {
        let libdevice = lowered.uses_libdevice.then(|| self.toolkit.libdevice()).transpose()?;
        let mut switches = vec![
            format!("-arch={}", self.arch.virtual_name()),
            format!("-opt={}", if options.effective_level() == OptLevel::O0 { 0 } else { 3 }),
        ];
        switches.extend(options.float_switches().map(|(name, on)| format!("-{name}={}", u8::from(on))));
        switches.extend(match options.debug {
            DebugInfo::None => None,
            DebugInfo::Full => Some("-g".into()),
            _ => Some("-generate-line-info".into()),
        });
        switches.extend(errata::generator_switches(self.arch));
        switches.extend((format == Format::LtoIr).then(|| "-gen-lto".into()));
        let refused = |log| {
            let message = internal::message(format!("libNVVM refuses the NVVM IR: {log}"));
            Error::new(ErrorKind::Compile, message)
                .with_note("its log refers to the text of the nvvm-ir stage")
        };
        let compiled = self.toolkit.nvvm().compile(&lowered.text, libdevice, &switches);
        let (mut code, log) = compiled.map_err(refused)?;
        code.pop_if(|last| format == Format::Ptx && *last == 0);
        let warning = Diagnostic::new(Severity::Warning, None, format!("libNVVM: {log}"));
        if !log.is_empty() && !lowered.diagnostics.contains(&warning) {
            lowered.diagnostics.push(warning);
        }
        Ok(code)
    }

    /// For link-time optimisation it is cautious at once, since a fault would show only after the link.
    fn nvvm_ir(&self, source: &Source, options: &Options) -> Result<Lowered> {
        self.print(source, options, options.lto)
    }

    fn print(&self, source: &Source, options: &Options, cautious: bool) -> Result<Lowered> {
        let ir_version = self.toolkit.nvvm().ir_version();
        let lowering = kopt_passes::Options { cautious, ir_version, ..lowering_options(options, self.arch) };
        lower(source, &lowering, Level::NvvmIr)
    }
}

pub(crate) fn lowering_options(options: &Options, arch: Arch) -> kopt_passes::Options {
    kopt_passes::Options {
        arch,
        optimize: options.effective_level() > OptLevel::O0,
        ftz: options.ftz,
        fma: options.fma,
        approximate: options.approximate,
        reassociate: options.reassociate,
        check: options.check,
        debug: options.debug,
        variant: options.variant().cloned(),
        lends_variables: options.purpose == Purpose::General,
        dialects: options.dialects.clone(),
        passes: options.passes.clone(),
        ..Default::default()
    }
}

fn lower(source: &Source, options: &kopt_passes::Options, level: Level) -> Result<Lowered> {
    let _span = tracing::info_span!("lower", arch = %options.arch).entered();
    kopt_passes::lower(source, options, level).map_err(Error::compile)
}
