//! A verified program, kept as IR so that it can be compiled any number of ways.

use std::fmt;
use std::sync::Arc;

use kopt_dialects::extension::Pass;
use kopt_dialects::{Diagnostic, SourceLocation};
use kopt_passes::Source;
use kopt_passes::extension::{Dialect, Point};
use kopt_program::Arch;
use kopt_program::interface::{self, Interface};
use kopt_program::mangle::cpp_names;

use crate::artifact::Image;
use crate::bundle::{self, Bundle};
use crate::{Artifact, Cuda, Error, Options, Result, Stage, cache, compile, probe, reproducer};

/// A verified program. Clones are cheap, and threads may compile one module at the same time.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let module = Module::parse("k.mlir", "kernel.func @k(%n: i32) { kernel.return }")?;
/// assert_eq!(module.signature("k")?.parameters.len(), 1);
/// let lowered = module.compile(Stage::Gpu, &Options::default())?;
/// assert!(lowered.text().unwrap().contains("gpu.func @k"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    source: Source,
    interface: Arc<Interface>,
    /// What clang and the raising have said, which no later stage says again.
    diagnostics: Arc<[Diagnostic]>,
    /// Those that it was read with. Others may give another interface.
    dialects: Arc<[Dialect]>,
    passes: Arc<[(Point, Pass)]>,
    /// The source of a bundle is only a name.
    bundle: Option<Arc<Bundle>>,
    /// CUDA C++ depends on the target, so it is kept, with the options that it was read under.
    cuda: Option<Arc<(Cuda, Options)>>,
}

impl Module {
    /// Reads and verifies MLIR, as text or bytecode; or LLVM IR if `name` ends in `.ll` or `.bc`; or [CUDA C++](Cuda) if
    /// it ends in `.cu`. It also reads a [bundle](Module::bundle), whatever its name.
    ///
    /// `name` is the file name that diagnostics give; that file is not opened.
    pub fn parse(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::parse_with(name, bytes, &Options::default())
    }

    /// As [`Module::parse`], for a source that is a program only with the options' [dialects](Options::dialects) and
    /// [passes](Options::passes). Each compilation needs those again.
    pub fn parse_with(name: impl Into<String>, bytes: impl Into<Vec<u8>>, options: &Options) -> Result<Self> {
        match (name.into(), bytes.into()) {
            (name, bytes) if bundle::is_bundle(&bytes) => Self::of_bundle(name, &bytes),
            (name, bytes) if Source::names_cuda(&name) => Cuda::new(name, bytes).parse(options),
            (name, bytes) => Self::of(Source::new(name, bytes), Vec::new(), options),
        }
    }

    pub(crate) fn of(source: Source, earlier: Vec<Diagnostic>, options: &Options) -> Result<Self> {
        let _span = tracing::info_span!("verify").entered();
        let refuse = |error| Error::compile(vec![error]);
        source.check_size().map_err(refuse)?;
        let inspect = || {
            source.check_limits().map_err(refuse)?;
            kopt_passes::inspect(&source, &compile::lowering_options(options, Arch::OLDEST))
                .map_err(Error::compile)
        };
        let inspect = || {
            let (interface, diagnostics) = reproducer::guard(&source, || "--emit gpu".to_owned(), inspect)?;
            Ok(Image { bytes: Vec::new(), interface, diagnostics })
        };
        let Image { interface, mut diagnostics, .. } = match options.passes.is_empty() {
            true => cache::get_or(("interface", &source, &options.dialects), inspect)?,
            false => inspect()?,
        };
        diagnostics.retain(|diagnostic| !earlier.contains(diagnostic));
        Ok(Self {
            source,
            interface: Arc::new(interface),
            diagnostics: [earlier, diagnostics].concat().into(),
            dialects: options.dialects[..].into(),
            passes: options.passes[..].into(),
            bundle: None,
            cuda: None,
        })
    }

    fn of_bundle(name: String, bytes: &[u8]) -> Result<Self> {
        let file = || SourceLocation { file: name.clone(), line: 0, column: 0 };
        let bundle = Bundle::read(bytes).map_err(|why| Diagnostic::error(Some(file()), why))?;
        Ok(Self {
            source: Source::new(name, []),
            interface: Arc::new(bundle.interface().clone()),
            diagnostics: [].into(),
            dialects: [].into(),
            passes: [].into(),
            bundle: Some(Arc::new(bundle)),
            cuda: None,
        })
    }

    /// The module as it is with these options' dialects, passes and target. That is the `device`'s if they name none.
    pub(crate) fn under(&self, options: &Options, device: Option<Arch>) -> Result<Self> {
        let own = self.for_target(options.arch.or(device))?;
        match &own.bundle {
            Some(bundle) => bundle.admit(options).map(|()| own.clone()),
            None if *own.dialects == options.dialects && *own.passes == options.passes => Ok(own),
            None => Ok(Self { cuda: own.cuda, ..Self::of(own.source, own.diagnostics.to_vec(), options)? }),
        }
    }

    /// Reads CUDA C++ again if `__CUDA_ARCH__` was another target's.
    pub(crate) fn for_target(&self, arch: Option<Arch>) -> Result<Self> {
        match self.cuda.as_deref() {
            Some((cuda, read)) if arch.is_some() && arch != read.arch => {
                let (dialects, passes) = (self.dialects.to_vec(), self.passes.to_vec());
                cuda.parse(&Options { arch, dialects, passes, ..read.clone() })
            }
            _ => Ok(self.clone()),
        }
    }

    /// The module that a pass makes of this one, which must be MLIR. The result is checked as [`Module::parse`] does it.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # use kopt_dialects::extension::Pass;
    /// # cache::set_folder(None);
    /// let module = Module::parse("k.mlir", "kernel.func @k() { %unused = kernel.lane_id  kernel.return }")?;
    /// let simpler = module.run_passes(&Pass::pipeline("canonicalize"))?;
    /// assert!(!simpler.text().unwrap().contains("lane_id"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn run_passes(&self, pass: &Pass) -> Result<Self> {
        self.require_source("changed by a pass")?;
        if self.source.is_llvm_ir() {
            return Err(Error::invalid(format!(
                "{} is not MLIR; give the pass in the options instead",
                self.name()
            )));
        }
        let transform = || kopt_passes::transform(&self.source, &self.dialects, pass).map_err(Error::compile);
        let flags = || format!("--emit gpu --pass 'input={}'", pass.name());
        let (text, diagnostics) = reproducer::guard(&self.source, flags, transform)?;
        let options =
            Options { dialects: self.dialects.to_vec(), passes: self.passes.to_vec(), ..Options::default() };
        Self::of(Source::new(self.name(), text), [&self.diagnostics[..], &diagnostics].concat(), &options)
    }

    /// Its source, unless that is bytecode or it is a bundle. For CUDA C++, that is the LLVM IR.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.source.bytes()).ok().filter(|_| self.bundle.is_none())
    }

    /// The name that was given to [`Module::parse`].
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// The kernels' names and parameters, in source order.
    pub fn signatures(&self) -> &[interface::Kernel] {
        &self.interface.kernels
    }

    /// The parameters of the kernel that the source calls `name`.
    ///
    /// A kernel of C++ also answers to its symbol, to a name such as `scale<float>` if no other has that, and to
    /// `scale<float>(float*, int)`.
    pub fn signature(&self, name: &str) -> Result<&interface::Kernel> {
        let kernels = self.signatures();
        let tight = |name: &str| name.replace(' ', "");
        let in_cpp = |kernel: &&interface::Kernel| {
            kernel.symbol == name || cpp_names(&kernel.symbol).iter().any(|own| tight(own) == tight(name))
        };
        let only =
            || <[_; 1]>::try_from(Vec::from_iter(kernels.iter().filter(in_cpp))).ok().map(|[only]| only);
        let found = kernels.iter().find(|kernel| kernel.name == name).or_else(only);
        found.ok_or_else(|| no_such("kernel", name, kernels.iter().map(|it| &it.name)))
    }

    /// Compiles as far as `stage`. This needs no GPU.
    pub fn compile(&self, stage: Stage, options: &Options) -> Result<Artifact> {
        self.require_source("compiled again")?;
        let own = self.for_target(options.arch)?;
        let mut artifact = compile::to_stage(&own.source, stage, options)?;
        artifact.diagnostics = options.sift(own.before(artifact.diagnostics));
        Ok(artifact)
    }

    /// The module's own diagnostics, and then those of a compilation.
    pub(crate) fn before(&self, later: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let own = self.diagnostics.iter().filter(|diagnostic| !later.contains(diagnostic)).cloned();
        [own.collect(), later].concat()
    }

    /// What a GPU of this architecture loads.
    pub(crate) fn image(&self, options: &Options, gpu: Arch) -> Result<Image> {
        match &self.bundle {
            Some(bundle) => bundle.image(Some(gpu), options),
            None => compile::image(&self.source, options, gpu),
        }
    }

    pub(crate) fn as_bundle(&self) -> Option<&Bundle> {
        self.bundle.as_deref()
    }

    /// `done` completes "cannot be".
    pub(crate) fn require_source(&self, done: &str) -> Result<()> {
        let refusal = |_| {
            Err(Error::invalid(format!(
                "{} is a bundle, which has no source, and cannot be {done}",
                self.name()
            )))
        };
        self.bundle.as_ref().map_or(Ok(()), refusal)
    }

    pub(crate) fn interface(&self) -> &Interface {
        &self.interface
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }
}

impl Cuda {
    /// Runs clang. Three of the options reach the source itself: `arch`, as `__CUDA_ARCH__`; `approximate`; and `debug`.
    /// A later compilation for another target runs clang again.
    pub fn parse(&self, options: &Options) -> Result<Module> {
        let arch = options.arch.or_else(probe::first_usable_arch).or(Some(Arch::OLDEST));
        let options = Options { arch, ..options.clone() };
        let (source, diagnostics) = self.to_llvm_ir(&options)?;
        let module = Module::of(source, diagnostics, &options)?;
        Ok(Module { cuda: Some(Arc::new((self.clone(), options))), ..module })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.name()).finish_non_exhaustive()
    }
}

pub(crate) fn no_such<'a>(what: &str, name: &str, names: impl Iterator<Item = &'a String>) -> Error {
    let names = Vec::from_iter(names.map(|name| format!("'{name}'")));
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    Error::invalid(format!("no {what} is named '{name}'; the module has {names}"))
}
