//! A verified program, kept as IR so that it can be compiled any number of ways.

use std::fmt;
use std::sync::Arc;

use kopt_dialects::Diagnostic;
use kopt_passes::Source;
use kopt_passes::interface::{self, Interface};
use kopt_passes::mangle::cpp_names;

use crate::compile::{self, Image};
use crate::{Argument, Artifact, Cuda, Error, Launch, Options, Result, Stage, cache, reproducer, variant};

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
}

impl Module {
    /// Reads and verifies MLIR, as text or bytecode; or LLVM IR if `name` ends in `.ll` or `.bc`; or [CUDA C++](Cuda) if
    /// it ends in `.cu`.
    ///
    /// `name` is the file name that diagnostics give; that file is not opened.
    pub fn parse(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        match name.into() {
            name if Source::names_cuda(&name) => Cuda::new(name, bytes).parse(&Options::default()),
            name => Self::of(Source::new(name, bytes), Vec::new()),
        }
    }

    pub(crate) fn of(source: Source, earlier: Vec<Diagnostic>) -> Result<Self> {
        let _span = tracing::info_span!("verify").entered();
        let refuse = |error| Error::compile(vec![error]);
        source.check_size().map_err(refuse)?;
        let inspect = || {
            source.check_limits().map_err(refuse)?;
            kopt_passes::inspect(&source).map_err(Error::compile)
        };
        let Image { interface, diagnostics, .. } = cache::get_or(("interface", &source), || {
            let (interface, diagnostics) = reproducer::guard(&source, || "--emit gpu".to_owned(), inspect)?;
            Ok(Image { bytes: Vec::new(), interface, diagnostics })
        })?;
        Ok(Self {
            source,
            interface: Arc::new(interface),
            diagnostics: [earlier, diagnostics].concat().into(),
        })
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
        let mut artifact = compile::to_stage(&self.source, stage, options)?;
        artifact.diagnostics = options.sift(self.before(artifact.diagnostics));
        Ok(artifact)
    }

    /// The module's own diagnostics, and then those of a compilation.
    pub(crate) fn before(&self, later: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let own = self.diagnostics.iter().filter(|diagnostic| !later.contains(diagnostic)).cloned();
        [own.collect(), later].concat()
    }

    /// Compiles the variant of one kernel that is specialised to a launch, however small that is.
    ///
    /// The arrays are never read, and may be on any device. The [manifest](Stage::Manifest) says which launches the
    /// result serves, and how to start them. Where there can be no variant, the result is the whole module's, with a
    /// warning that says why.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # cache::set_folder(None);
    /// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
    /// # let device = Device::cpu();
    /// # let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
    /// let (launch, arguments) = (Launch::new(1, 32), [3.0f32.into(), (&x).into(), (&y).into()]);
    /// let manifest = module.compile_for("saxpy", launch, &arguments, Stage::Manifest, &Options::default())?;
    /// assert!(manifest.text().unwrap().contains("assumptions"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn compile_for(
        &self,
        kernel: &str,
        launch: Launch,
        arguments: &[Argument],
        stage: Stage,
        options: &Options,
    ) -> Result<Artifact> {
        variant::compile_ahead(self, kernel, launch, arguments, stage, options)
    }

    pub(crate) fn interface(&self) -> &Interface {
        &self.interface
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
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
