//! A kernel's variants: which one serves a launch, and when another is compiled.
//!
//! The list only grows, so a launch reads it without a lock. Whatever goes wrong, the general kernel runs.

mod ahead;
mod profile;
mod tune;
mod views;

use std::sync::{Arc, Mutex, OnceLock};

use kopt_dialects::{Diagnostic, Severity};
use kopt_passes::variant;
use kopt_program::Merge;
use kopt_program::facts::Facts;
use kopt_program::interface::{self, ArrayType, Candidate, Parameter};
use kopt_program::launch::LaunchPlan;
use kopt_program::mangle::mangle;
use smallvec::SmallVec;

pub(crate) use self::ahead::Sample;
pub(crate) use self::profile::Assumptions;
use self::profile::Profile;
use self::tune::Choice;
pub(crate) use self::views::Views;
use crate::backend::Entry;
use crate::options::{Purpose, Reason};
use crate::{Argument, Array, Device, Error, Launch, Module, OptLevel, Options, Result, Stream, lock};

/// The most variants of one kernel.
const MOST: usize = 10;
/// Those after so many set no upper bound on the numbers that vary, and so serve more launches.
const MAX_NARROW: usize = 6;
/// At `-O2`, a launch pays for a variant if it has this many threads, or its arrays span this many bytes.
const BIG_THREADS: usize = 1 << 16;
const BIG_BYTES: u64 = 1 << 22;

pub(crate) struct Variants {
    device: Device,
    module: Module,
    options: Options,
    candidate: Candidate,
    /// The general module's variables, which follow the launch's own arguments.
    borrowed: Vec<(Parameter, Array)>,
    list: [OnceLock<Box<Variant>>; MOST],
    compiling: Mutex<()>,
    /// A bundle's, in place of the list. Each is loaded when it is first needed.
    bundled: Option<Vec<(Assumptions, OnceLock<Variant>)>>,
}

pub(crate) struct Variant {
    pub number: usize,
    assumptions: Assumptions,
    first: Outcome,
    tuned: OnceLock<Outcome>,
}

/// What came of compiling a variant.
#[derive(Default)]
pub(crate) struct Outcome {
    /// `None` if no attempt was better than the general kernel.
    pub code: Option<Code>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) struct Code {
    pub entry: Arc<dyn Entry>,
    plan: Option<LaunchPlan>,
}

/// The kernel's entry among the module's candidates, if it may have variants under these options.
pub(crate) fn candidate<'a>(
    module: &'a Module,
    kernel: &interface::Kernel,
    options: &Options,
) -> Result<&'a Candidate, Reason> {
    if let Some(reason) = options.bars_variants() {
        return Err(reason);
    }
    if kernel.cooperative {
        return Err("it has a kernel.grid_sync");
    }
    let is_its = |candidate: &&Candidate| {
        candidate.kernel == kernel.name || mangle(&candidate.kernel) == kernel.symbol
    };
    let found = module.interface().candidates.iter().find(is_its);
    found.ok_or(match module.as_bundle() {
        Some(_) => "its bundle has no variant of it",
        None => "some of its LLVM IR has no equivalent in the kernel dialect, or it calls a function by address and uses device variables",
    })
}

impl Variants {
    /// `variables` are the general module's, with those that it lends.
    pub fn new(
        device: &Device,
        module: &Module,
        options: &Options,
        candidate: &Candidate,
        variables: &[(String, Array)],
    ) -> Self {
        let borrow = |(name, written): &(String, bool)| {
            let (_, array) = variables.iter().find(|(own, _)| own == name).expect("the module lends it");
            (as_parameter(array, *written), array.clone())
        };
        let stored = |facts| (Assumptions::of_facts(facts), OnceLock::new());
        Self {
            device: device.clone(),
            module: module.clone(),
            options: options.clone(),
            candidate: candidate.clone(),
            borrowed: candidate.variables.iter().map(borrow).collect(),
            list: Default::default(),
            compiling: Mutex::default(),
            bundled: module
                .as_bundle()
                .map(|it| it.assumptions(&candidate.kernel, device.arch()).map(stored).collect()),
        }
    }

    /// The variant for a launch that has passed the gate, which is compiled if need be.
    pub fn find(
        &self,
        general: &dyn Entry,
        launch: &Launch,
        arguments: &[Argument],
        views: &mut Views,
    ) -> Result<&Variant, Reason> {
        if self.options.opt_level < OptLevel::O3 && self.bundled.is_none() && !is_big(launch, arguments) {
            return Err("the launch is too small to pay for it at -O2");
        }
        views.take(&general.signature().parameters, &self.candidate.parameters, arguments)?;
        let own = self.candidate.parameters.iter().zip(views.apply(arguments));
        let all = own.chain(self.borrowed.iter().map(|(parameter, array)| (parameter, array.into())));
        let mut profile = Profile::default();
        profile.read(launch, all, self.candidate.has_pointers)?;

        let variant = match &self.bundled {
            Some(all) => self.unpack(general, all, &profile)?,
            None => self.choose(&profile).unwrap_or_else(|| {
                let _guard = lock(&self.compiling);
                self.choose(&profile).unwrap_or_else(|| Ok(self.add(general, &profile)))
            })?,
        };
        let fits = variant.outcome().code.as_ref().is_none_or(|code| self.has_room(code, launch));
        if fits {
            Ok(variant)
        } else {
            Err("its variant leaves no room for the launch's grid or shared memory")
        }
    }

    /// A launch's own arguments, and then the variables.
    pub fn with_borrowed<'a>(
        &'a self,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> impl Iterator<Item = Argument<'a>> {
        arguments.chain(self.borrowed.iter().map(|(_, array)| array.into()))
    }

    fn has_room(&self, code: &Code, launch: &Launch) -> bool {
        code.entry.resources().static_shared_bytes + launch.shared_bytes
            <= self.device.properties().max_shared_bytes
            && launch.planned(code.plan.as_ref()).is_some()
    }

    fn compiled(&self) -> impl Iterator<Item = &Variant> {
        self.list.iter().map_while(|slot| Some(&**slot.get()?))
    }

    /// `None` if it is time for another. Of the compatible ones, a later one assumes less.
    fn choose(&self, profile: &Profile) -> Option<Result<&Variant, Reason>> {
        let holding = || self.compiled().filter(|variant| variant.assumptions.hold(profile));
        let any = || holding().find(|variant| variant.outcome().code.is_some());
        let past_the_cap = || any().ok_or("it has all the variants that it may have, and none fits");
        let is_full = self.list[MOST - 1].get().is_some();
        holding()
            .find(|variant| variant.assumptions.is_compatible(profile))
            .map(Ok)
            .or_else(|| is_full.then(past_the_cap))
    }

    fn add(&self, general: &dyn Entry, profile: &Profile) -> &Variant {
        let _span = tracing::info_span!("variant", kernel = self.candidate.kernel).entered();
        let compatible =
            self.compiled().map(|variant| &variant.assumptions).filter(|other| other.is_compatible(profile));
        let number = self.compiled().count();
        let assumptions = compatible.last().map_or_else(
            || profile.tightest(self.options.exact_up_to),
            |previous| profile.loosen(previous, number >= MAX_NARROW),
        );
        let facts = self.facts(&assumptions);
        let (choice, remark) = self.remembered(&facts).unzip();
        let mut first = self.compile(general, &facts, choice.unwrap_or(Some(self.options.merge)));
        first.diagnostics.extend(remark);
        self.list[number]
            .get_or_init(|| Box::new(Variant { number, assumptions, first, tuned: OnceLock::new() }))
    }

    /// The first of a bundle's variants whose assumptions hold.
    fn unpack<'a>(
        &self,
        general: &dyn Entry,
        all: &'a [(Assumptions, OnceLock<Variant>)],
        profile: &Profile,
    ) -> Result<&'a Variant, Reason> {
        let number = all.iter().position(|(assumptions, _)| assumptions.hold(profile));
        let number = number.ok_or("no variant in its bundle serves this launch")?;
        let (assumptions, variant) = &all[number];
        Ok(variant.get_or_init(|| {
            let first = self.compile(general, &self.facts(assumptions), Some(Merge::Off));
            Variant { number, assumptions: assumptions.clone(), first, tuned: OnceLock::new() }
        }))
    }

    /// Those of each variant: the kernel's own, and then the variables.
    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.candidate.parameters.iter().chain(self.borrowed.iter().map(|(parameter, _)| parameter))
    }

    fn facts(&self, assumptions: &Assumptions) -> Facts {
        assumptions.to_facts(self.parameters())
    }

    /// Keeps the first attempt that spills no more than the general kernel does.
    fn compile(&self, general: &dyn Entry, facts: &Facts, choice: Choice) -> Outcome {
        let mut outcome = Outcome::default();
        for merge in choice.into_iter().flat_map(attempts) {
            let (code, remarks) = match self.load(facts, merge) {
                Ok(loaded) => loaded,
                Err(error) => {
                    outcome.diagnostics.push(self.failure(&error));
                    continue;
                }
            };
            let own = code.entry.resources();
            let threads =
                code.plan.as_ref().map_or(facts.threads() as usize, |plan| plan.block.iter().product());
            // The general kernel may not have been compiled yet, and is asked only if it must be.
            if own.max_threads >= threads
                && (own.local_bytes == 0 || own.local_bytes <= general.resources().local_bytes)
            {
                outcome.diagnostics.extend(remarks);
                return Outcome { code: Some(code), ..outcome };
            }
            outcome.diagnostics.push(dropped(&self.candidate.kernel, merge));
        }
        outcome
    }

    /// With its remarks. Its warnings are the general module's over again.
    fn load(&self, facts: &Facts, merge: Merge) -> Result<(Code, Vec<Diagnostic>)> {
        let Candidate { kernel, variables, .. } = self.candidate.clone();
        let borrowed = variables.into_iter().map(|(name, _)| name).collect();
        let (facts, machine) = (facts.clone(), self.device.backend().machine());
        let purpose = Purpose::Variant(variant::Variant { kernel, borrowed, facts, machine, merge });
        let mut loaded = self.device.backend().load(&self.module, &self.options.with_purpose(purpose))?;
        let entry = loaded.entries.pop().expect("a variant has its kernel");
        loaded.diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Remark);
        Ok((Code { entry, plan: loaded.plan }, loaded.diagnostics))
    }

    fn failure(&self, error: &Error) -> Diagnostic {
        let message = format!("a variant of '{}' cannot be compiled, and is left out", self.candidate.kernel);
        tracing::warn!("{message}: {error}");
        let mut warning = Diagnostic::new(Severity::Warning, None, message);
        warning.notes.extend_from_slice(error.diagnostics());
        warning
    }
}

impl Variant {
    pub fn outcome(&self) -> &Outcome {
        self.tuned.get().unwrap_or(&self.first)
    }
}

impl Code {
    /// Starts the launch that the user asked for. The arguments include the borrowed variables.
    pub fn launch<'a>(
        &self,
        stream: &Stream,
        launch: &Launch,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> Result<()> {
        let mut all = SmallVec::<[Argument; 32]>::new();
        all.extend(arguments);
        all.extend(self.plan.iter().flat_map(|_| launch.grid.0).map(Argument::from));
        let launch = launch.planned(self.plan.as_ref()).expect("the variant was found to fit");
        stream.launch(&self.entry, launch, &all, &[])
    }
}

/// What a variant takes a borrowed variable as.
fn as_parameter(variable: &Array, is_written: bool) -> Parameter {
    let shape = variable.shape().iter().map(|&size| Some(size as i64)).collect();
    let mut ty = ArrayType::new(variable.element(), shape, None);
    ty.written = is_written;
    Parameter::Array(ty)
}

/// The ways to merge a variant, in the order that they are tried until one fits its registers.
fn attempts(first: Merge) -> impl Iterator<Item = Merge> {
    let half = (first == Merge::Auto).then_some(Merge::Scaled(50));
    [first].into_iter().chain(half).chain((first != Merge::Off).then_some(Merge::Off))
}

pub(crate) fn not_specialised(severity: Severity, kernel: &str, reason: Reason) -> Diagnostic {
    Diagnostic::new(severity, None, format!("'{kernel}' is not specialised, as {reason}"))
}

fn dropped(kernel: &str, merge: Merge) -> Diagnostic {
    let next = match merge {
        Merge::Auto => "it is compiled again with half the merging",
        Merge::Off => "the general kernel runs",
        _ => "it is compiled again without merging",
    };
    let message =
        format!("a variant of '{kernel}' needs more registers or memory than it can have, so {next}");
    Diagnostic::new(Severity::Remark, None, message)
}

fn is_big(launch: &Launch, arguments: &[Argument]) -> bool {
    let bytes = |argument: &Argument| match argument {
        Argument::Array(array) => array.extent(),
        _ => 0..0,
    };
    launch.grid.0.into_iter().chain(launch.block.0).fold(1, usize::saturating_mul) >= BIG_THREADS
        || arguments.iter().map(bytes).fold(0, |all: u64, own| all.saturating_add(own.end - own.start))
            >= BIG_BYTES
}
