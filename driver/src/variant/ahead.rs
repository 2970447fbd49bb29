//! The variant for one launch, ahead of time: alone, or for a [bundle](crate::bundle).

use kopt_dialects::{Diagnostic, Severity};
use kopt_passes::variant::Variant;
use kopt_program::Merge;
use kopt_program::facts::Facts;
use kopt_program::interface::{self, Candidate, Parameter, Variable};
use kopt_program::machine::Machine;

use super::profile::{Assumptions, Profile};
use super::{Views, as_parameter, attempts, candidate, dropped, not_specialised};
use crate::options::{Purpose, Reason};
use crate::{
    Argument, Array, Artifact, Device, Launch, Module, Options, Resources, Result, Stage, compile, gate,
};

impl Module {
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
        self.require_source("compiled again")?;
        compile_ahead(&self.under(options, None)?, kernel, launch, arguments, stage, options)
    }
}

/// What a launch that will not start says of its variant.
#[derive(Clone)]
pub(crate) struct Sample<'a> {
    module: &'a Module,
    kernel: &'a interface::Kernel,
    pub candidate: &'a Candidate,
    pub assumptions: Assumptions,
    /// The variables that it borrows.
    borrowed: Vec<(String, Parameter)>,
    device: Device,
    /// The bytes that the launch leaves for shared arrays.
    room: usize,
}

/// Alone, it keeps its variables, and whoever launches it answers for its facts.
fn compile_ahead(
    module: &Module,
    name: &str,
    launch: Launch,
    arguments: &[Argument],
    stage: Stage,
    options: &Options,
) -> Result<Artifact> {
    let mut diagnostics = Vec::new();
    let special = match Sample::of(module, name, launch, arguments, None, options)? {
        Ok(sample) => {
            let machine = options.arch.map_or(sample.device.backend().machine(), Machine::of);
            sample.choose(machine, options, |variant| Purpose::Ahead(variant, launch), &mut diagnostics)?
        }
        Err(reason) => {
            diagnostics.push(not_specialised(Severity::Warning, name, reason));
            None
        }
    };
    Ok(module.compile(stage, special.as_ref().unwrap_or(options))?.after(options.sift(diagnostics)))
}

impl<'a> Sample<'a> {
    /// With `lent`, the variables of the general module, the variant borrows those that it uses.
    pub fn of(
        module: &'a Module,
        name: &str,
        launch: Launch,
        arguments: &[Argument],
        lent: Option<&[Variable]>,
        options: &Options,
    ) -> Result<Result<Self, Reason>> {
        let kernel = module.signature(name)?;
        let device =
            arguments.iter().find_map(Argument::array).map_or_else(Device::cpu, |it| it.device().clone());
        gate::check(&device, kernel, &Resources::declared(kernel, device.properties()), &launch, arguments)?;

        Ok(candidate(module, kernel, options).and_then(|candidate| {
            if launch.grid.0.contains(&0) {
                return Err("the grid is empty");
            }
            if lent.is_some() && launch.has_clusters() {
                return Err("its launch has clusters");
            }
            let (mut profile, mut views) = (Profile::default(), Views::default());
            views.take(&kernel.parameters, &candidate.parameters, arguments)?;
            let variables = lent.map_or(Vec::new(), |lent| stand_ins(candidate, lent));
            let own = candidate.parameters.iter().zip(views.apply(arguments));
            let all = own.chain(variables.iter().map(|(_, parameter, array)| (parameter, array.into())));
            profile.read(&launch, all, candidate.has_pointers)?;
            Ok(Self {
                module,
                kernel,
                candidate,
                assumptions: profile.tightest(options.exact_up_to),
                borrowed: variables.into_iter().map(|(name, parameter, _)| (name, parameter)).collect(),
                room: device.properties().max_shared_bytes - launch.shared_bytes,
                device,
            })
        }))
    }

    /// The same launch of the module as it is for another target.
    pub fn in_module(&self, module: &'a Module) -> Self {
        Self { module, ..self.clone() }
    }

    pub fn facts(&self) -> Facts {
        let borrowed = self.borrowed.iter().map(|(_, parameter)| parameter);
        self.assumptions.to_facts(self.candidate.parameters.iter().chain(borrowed))
    }

    pub fn variant(&self, machine: Machine, merge: Merge) -> Variant {
        let borrowed = self.borrowed.iter().map(|(name, _)| name.clone()).collect();
        Variant { kernel: self.candidate.kernel.clone(), borrowed, facts: self.facts(), machine, merge }
    }

    /// The options for the first attempt that is no worse than the general kernel. Each other one gets a remark.
    pub fn choose(
        &self,
        machine: Machine,
        options: &Options,
        purpose: impl Fn(Variant) -> Purpose,
        remarks: &mut Vec<Diagnostic>,
    ) -> Result<Option<Options>> {
        for merge in attempts(options.merge) {
            let special = options.with_purpose(purpose(self.variant(machine, merge)));
            if matches!(merge, Merge::Drawn(_)) || self.is_acceptable(options, &special)? {
                return Ok(Some(special));
            }
            remarks.push(dropped(&self.kernel.name, merge));
        }
        Ok(None)
    }

    /// Whether the variant fits the room for shared arrays, and spills no more than the general kernel.
    ///
    /// Without NVIDIA's libraries, which the early stages do not need, nothing is known against it.
    fn is_acceptable(&self, general: &Options, special: &Options) -> Result<bool> {
        let usage = |options| {
            let manifest = compile::to_stage(self.module.source(), Stage::Manifest, options)?;
            let manifest: serde_json::Value = serde_json::from_slice(manifest.bytes()).unwrap_or_default();
            let mut kernels = manifest["kernels"].as_array().into_iter().flatten();
            let kernel = kernels.find(|kernel| kernel["symbol"] == self.kernel.symbol);
            Result::<_>::Ok(["stack_bytes", "static_shared_bytes"].map(|key| kernel?[key].as_u64()))
        };
        match usage(special) {
            Ok([_, shared]) if shared > Some(self.room as u64) => Ok(false),
            Ok([None | Some(0), _]) => Ok(true),
            Ok([stack, _]) => Ok(stack <= usage(general)?[0]),

            // The stage that was asked for says so too, unless it comes before the failure.
            Err(_) => Ok(true),
        }
    }
}

/// Arrays like the variables that a kernel borrows: apart from all others, and no better aligned than they must be.
fn stand_ins(candidate: &Candidate, lent: &[Variable]) -> Vec<(String, Parameter, Array)> {
    let stand_in = |(number, (name, written)): (u64, &(String, bool))| {
        let variable = lent.iter().find(|variable| variable.name == *name).expect("the module lends it");
        let address = (1 << 60) + (number << 40) + variable.element.alignment() as u64;
        let array = Array::over(&Device::cpu(), address, variable.element, &variable.shape, None);
        let array = array.expect("the variable has been compiled");
        (name.clone(), as_parameter(&array, *written), array)
    };
    (0..).zip(&candidate.variables).map(stand_in).collect()
}
