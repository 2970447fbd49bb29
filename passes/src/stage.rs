//! One step of a pipeline, and the one way to run a list of them.

use kopt_dialects::pass::Run;
use kopt_dialects::{Error, Module, Result};

use crate::extension::{self, Point};
use crate::{Options, Route};

#[derive(Clone, Copy)]
pub struct Stage {
    work: Work,
    /// The stage is skipped, to save the time of setting it up, if the program has no op of this dialect.
    only_for: Option<&'static str>,
    when: When,
    /// The options of the whole pipeline that the pass takes too.
    options: &'static [&'static str],
}

#[derive(Clone, Copy)]
enum Work {
    /// A registered pass, as in `--pass-pipeline`.
    Pass(&'static str),
    Point(Point),
}

#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// Not for host code.
    Device,
    /// Not for the simulator either.
    Gpu,
    Checking,
    /// On a device, unless a checker is to find races.
    HidingRaces,
    Variant,
    /// A user's pass has run at [`Point::Kernel`].
    Extended,
}

impl Stage {
    pub const fn new(pass: &'static str) -> Self {
        Self { work: Work::Pass(pass), only_for: None, when: When::Always, options: &[] }
    }

    /// The passes that users have put there.
    pub const fn point(point: Point) -> Self {
        Self { work: Work::Point(point), ..Self::new("") }
    }

    pub const fn only_for(self, dialect: &'static str) -> Self {
        Self { only_for: Some(dialect), ..self }
    }

    pub const fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    pub const fn with(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }

    fn is_wanted(&self, options: &Options) -> bool {
        let is_device = options.route != Route::Host;
        match self.when {
            When::Always => true,
            When::Device => is_device,
            When::Gpu => options.route == Route::Gpu,
            When::Checking => options.check,
            When::HidingRaces => is_device && !options.keeps_races,
            When::Variant => options.variant.is_some(),
            When::Extended => is_device && options.passes.iter().any(|(point, _)| *point == Point::Kernel),
        }
    }
}

/// Runs stages as parts of a pass, with its options.
pub fn run_nested<'c>(run: &Run<'c>, stages: impl IntoIterator<Item = &'static Stage>) -> Result<'c> {
    let options = Options { check: run.flag("check")?, ..Options::default() };
    Runner::Pass(run).run(stages, &options).ok_or_else(Error::already_reported)
}

pub enum Runner<'a, 'c> {
    Module(&'a mut Module<'c>),
    /// So that `--mlir-print-ir-after-all` and its like see each stage.
    Pass(&'a Run<'c>),
}

impl Runner<'_, '_> {
    pub fn run(mut self, stages: impl IntoIterator<Item = &'static Stage>, options: &Options) -> Option<()> {
        for stage in stages.into_iter().filter(|stage| stage.is_wanted(options)) {
            match (stage.work, &mut self) {
                (Work::Point(point), Self::Module(module)) => extension::run(module, point, &options.passes)?,
                (Work::Point(_), Self::Pass(_)) => {}
                (Work::Pass(pass), _) => self.pass(pass, stage, options)?,
            }
        }
        Some(())
    }

    fn pass(&mut self, name: &str, stage: &Stage, options: &Options) -> Option<()> {
        let root = match self {
            Self::Module(module) => module.op(),
            Self::Pass(run) => run.root,
        };
        if stage.only_for.is_some_and(|dialect| !root.contains_dialect(dialect)) {
            return Some(());
        }
        let _span = tracing::debug_span!("pass", name).entered();
        let given =
            stage.options.iter().filter_map(|name| Some(format!("{name}={}", self.option(name, options)?)));
        let pass = match Vec::from_iter(given).join(" ") {
            given if given.is_empty() => name.to_owned(),
            given => format!("{name}{{{given}}}"),
        };
        match self {
            Self::Module(module) => module.run(&pass),
            Self::Pass(run) => run.nested(&pass).ok(),
        }
    }

    fn option(&self, name: &str, options: &Options) -> Option<String> {
        match (self, name) {
            (Self::Pass(run), _) => run.text(name),
            (_, "arch") => Some(options.arch.to_string()),
            (_, "approximate") => Some(options.approximate.to_string()),
            (_, "reassociate") => Some(options.reassociate.to_string()),
            (_, "merge") => options.variant.as_ref().map(|variant| variant.merge.to_string()),
            _ => unreachable!("no stage takes the option '{name}'"),
        }
    }
}
