//! Kernels that are compiled together, and the cases that launch them.

use super::case::Case;

/// Makes a case. It is called only when the case runs, so large inputs cost nothing until then.
pub type Recipe = Box<dyn Fn(Case) -> Case + Send + Sync>;

/// MLIR text and its cases. It is compiled once for each device and level, however many cases it has.
pub struct Module {
    pub name: &'static str,
    pub source: String,
    pub(super) cases: Vec<(String, Recipe)>,
    pub(super) needs_check: bool,
    pub(super) has_races: bool,
    pub(super) needs_gpu: bool,
    pub(super) fast_math: bool,
    pub(super) oldest_arch: u32,
}

impl Module {
    pub fn new(name: &'static str, source: &str) -> Self {
        Self {
            name,
            source: source.to_owned(),
            cases: Vec::new(),
            needs_check: false,
            has_races: false,
            needs_gpu: false,
            fast_math: false,
            oldest_arch: 0,
        }
    }

    /// Compiles it only with `Options::check`, without which its kernels' behaviour is undefined.
    pub fn checked(self) -> Self {
        Self { needs_check: true, ..self }
    }

    /// Keeps it from the race checker.
    pub fn racy(self) -> Self {
        Self { has_races: true, ..self }
    }

    /// Keeps it from the simulator, for launches that would take minutes there, or be faults.
    pub fn gpu_only(self) -> Self {
        Self { needs_gpu: true, ..self }
    }

    /// Compiles it only for `sm_{number}` and later.
    pub fn with_oldest_arch(self, number: u32) -> Self {
        Self { oldest_arch: number, ..self }
    }

    pub fn with_fast_math(self) -> Self {
        Self { fast_math: true, ..self }
    }

    /// Appends `template` to the source, with each placeholder replaced in turn.
    pub fn instantiate(&mut self, template: &str, replacements: &[(&str, &str)]) {
        self.define(replacements.iter().fold(template.to_owned(), |text, (from, to)| text.replace(from, to)));
    }

    /// Appends generated functions to the source.
    pub fn define(&mut self, text: String) {
        self.source.extend([&text, "\n"]);
    }

    /// Adds a case. `recipe` starts from a launch of one thread of the kernel called `name`.
    pub fn case(&mut self, name: impl Into<String>, recipe: impl Fn(Case) -> Case + Send + Sync + 'static) {
        self.cases.push((name.into(), Box::new(recipe)));
    }

    pub(super) fn parse(&self) -> kopt::Result<kopt::Module> {
        kopt::Module::parse(self.name, self.source.as_str())
    }
}
