//! Compiling a bundle.

use kopt_dialects::{Diagnostic, Severity};
use kopt_program::Arch;
use kopt_program::interface::{Interface, Variable};
use kopt_program::machine::Machine;

use crate::artifact::Image;
use crate::bundle::{Bundle, Code, Index, SIMULATOR, Target, Variant};
use crate::options::Purpose;
use crate::variant::{self, Assumptions, Sample};
use crate::{Artifact, Error, Launch, Module, Options, OwnedArgument, Result, compile, cpu};

impl Module {
    /// Compiles a bundle: one file with the general kernels, and a variant for each launch, for each target.
    ///
    /// A target is an architecture, or `cpu` for the simulator. A launch is given as for [`Module::compile_for`], after its
    /// kernel's name. Launches that differ only in their sizes also get one variant for all sizes between them.
    ///
    /// [`Module::parse`] reads the result. A GPU then loads and launches it without compiling, and without NVIDIA's compiler.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # cache::set_folder(None);
    /// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
    /// # let device = Device::cpu();
    /// # let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
    /// let (launch, arguments) = (Launch::new(1, 32), [3.0f32.into(), (&x).into(), (&y).into()]);
    /// let launches = [("saxpy".into(), launch, arguments.iter().map(OwnedArgument::new).collect())];
    /// let file = module.bundle(&["sm_80", "sm_90", "cpu"], &launches, &Options::default())?;
    ///
    /// let shipped = Module::parse("saxpy.kopt", file.bytes())?;
    /// let saxpy = device.load(&shipped, &Options::default())?.kernel("saxpy")?;
    /// assert_eq!(saxpy.explain(launch, &arguments)?.variant, Some(0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bundle(
        &self,
        targets: &[&str],
        launches: &[(String, Launch, Vec<OwnedArgument>)],
        options: &Options,
    ) -> Result<Artifact> {
        self.require_source("compiled again")?;
        make(&self.under(options, None)?, targets, launches, options)
    }
}

struct Maker<'a> {
    module: &'a Module,
    options: &'a Options,
    code: Vec<u8>,
    diagnostics: Vec<Diagnostic>,
}

fn make(
    module: &Module,
    targets: &[&str],
    launches: &[(String, Launch, Vec<OwnedArgument>)],
    options: &Options,
) -> Result<Artifact> {
    let targets = targets.iter().map(|name| target(name)).collect::<Result<Vec<_>>>()?;
    let module = &module.for_target(targets.iter().find_map(|gpu| *gpu))?;
    let modules = targets.iter().map(|&gpu| for_target(module, gpu)).collect::<Result<Vec<_>>>()?;
    let mut maker = Maker { module, options, code: Vec::new(), diagnostics: module.before(Vec::new()) };
    let generals = targets
        .iter()
        .zip(&modules)
        .map(|(&gpu, own)| maker.general(own, gpu))
        .collect::<Result<Vec<_>>>()?;
    let first = generals.first().ok_or_else(|| Error::invalid("a bundle needs a target, such as sm_90"))?;
    let samples = maker.samples(launches, &first.interface.variables)?;

    let target = |((gpu, own), general): ((Option<Arch>, &Module), Code)| {
        let variants = samples.iter().map(|sample| maker.variant(own, gpu, sample)).collect::<Result<_>>()?;
        Ok(Target { name: gpu.map_or(SIMULATOR.into(), |arch| arch.to_string()), general, variants })
    };
    let targets = targets.into_iter().zip(&modules).zip(generals).map(target).collect::<Result<_>>()?;
    let variant = |it: &Sample| Variant { kernel: it.candidate.kernel.clone(), assumptions: it.facts() };
    let variants = Vec::from_iter(samples.iter().map(variant));

    let mut interface: Interface = module.interface().clone();
    interface
        .candidates
        .retain(|candidate| variants.iter().any(|variant| variant.kernel == candidate.kernel));
    let index = Index { interface, is_checked: options.check, variants, targets };
    let bytes = Bundle { index, code: maker.code }.write();
    if bytes.len() > kopt_passes::Source::MAX_BYTES {
        return Err(Error::invalid("a bundle may have 256 MiB at most; make one for each target"));
    }
    Ok(Artifact::new(bytes, options.sift(maker.diagnostics)))
}

/// CUDA C++ is read for each target, but a bundle has one interface for all.
fn for_target(module: &Module, gpu: Option<Arch>) -> Result<Module> {
    let own = module.for_target(gpu)?;
    let outside = |it: &Module| {
        let mut kernels = it.signatures().to_vec();
        kernels.iter_mut().for_each(|it| (it.static_shared_bytes, it.extra_shared_bytes) = (0, 0));
        (kernels, it.interface().variables.clone())
    };
    match gpu.filter(|_| outside(&own) != outside(module)) {
        Some(gpu) => Err(Error::invalid(format!(
            "{} has other kernels, parameters, launch bounds or variables for {gpu}; make that target a bundle of its own",
            module.name()
        ))),
        None => Ok(own),
    }
}

/// `None` for the simulator.
fn target(name: &str) -> Result<Option<Arch>> {
    let arch = (name != SIMULATOR).then(|| name.parse::<Arch>());
    arch.transpose().map_err(|why| Error::invalid(format!("{why}, or {SIMULATOR} for the simulator")))
}

impl<'a> Maker<'a> {
    fn general(&mut self, module: &Module, gpu: Option<Arch>) -> Result<Code> {
        let options = Options { arch: gpu, ..self.options.for_general_kernels() };
        self.compile(module, &options)
    }

    /// One for each launch, and then for each kind of launch that has several, one that spans them.
    fn samples(
        &mut self,
        launches: &[(String, Launch, Vec<OwnedArgument>)],
        variables: &[Variable],
    ) -> Result<Vec<Sample<'a>>> {
        let (mut exact, mut spans) = (Vec::<Sample>::new(), Vec::<Sample>::new());
        for (name, launch, arguments) in launches {
            let arguments = Vec::from_iter(arguments.iter().map(OwnedArgument::lend));
            match Sample::of(self.module, name, *launch, &arguments, Some(variables), self.options)? {
                Ok(sample) => exact.push(sample),
                Err(reason) => {
                    self.diagnostics.push(variant::not_specialised(Severity::Warning, name, reason))
                }
            }
        }
        for sample in &exact {
            let span = |other: &Sample| Assumptions::span(&other.assumptions, &sample.assumptions);
            let mut same_kernel = spans.iter_mut().filter(|other| other.candidate == sample.candidate);
            match same_kernel.find_map(|other| Some((span(other)?, other))) {
                Some((wider, other)) => other.assumptions = wider,
                None => spans.push(sample.clone()),
            }
        }
        let mut samples = Vec::<Sample>::new();
        for sample in exact.into_iter().chain(spans) {
            if !samples
                .iter()
                .any(|other| other.candidate == sample.candidate && other.facts() == sample.facts())
            {
                samples.push(sample);
            }
        }
        Ok(samples)
    }

    fn variant(&mut self, module: &Module, gpu: Option<Arch>, sample: &Sample) -> Result<Option<Code>> {
        if !module.interface().candidates.contains(sample.candidate) {
            return Ok(None);
        }
        let sample = sample.in_module(module);
        let (options, machine) =
            (Options { arch: gpu, ..self.options.clone() }, gpu.map_or(Machine::H100, Machine::of));
        let special = match gpu {
            Some(_) => sample.choose(machine, &options, Purpose::Variant, &mut self.diagnostics)?,
            None => Some(options.with_purpose(Purpose::Variant(sample.variant(machine, options.merge)))),
        };
        special.map(|special| self.compile(module, &special)).transpose()
    }

    /// For the simulator if the options have no target.
    fn compile(&mut self, module: &Module, options: &Options) -> Result<Code> {
        let Image { bytes, mut interface, diagnostics } = match options.arch {
            Some(_) => compile::cubin(module.source(), options)?,
            None => cpu::lower(module.source(), options)?,
        };
        interface.candidates.clear();
        for diagnostic in diagnostics {
            if !self.diagnostics.contains(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
        }
        let start = self.code.len();
        self.code.extend(bytes);
        Ok(Code { interface, start, end: self.code.len() })
    }
}
