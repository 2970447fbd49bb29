//! One random kernel with its launch: running it as written and optimised, and describing it.

use std::cell::OnceCell;
use std::error::Error;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use half::f16;
use kopt::{
    Arch, Argument, Array, Artifact, Device, Diagnostic, Launch, Module, OptLevel, Options, Scalar, Severity,
    Stage,
};

use super::choices::{Choices, Chooser, Tree};
use super::plan::{self, Plan, Role, Type};
use super::tally::STRATEGIES;
use super::writer::Writer;
use crate::device_lock::with_device_lock;

/// After this long the simulator is in a loop that does not end.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sample {
    pub(super) plan: Plan,
    text: String,
    module: OnceCell<kopt::Result<Module>>,
}

pub enum Verdict {
    /// With the optimiser's remarks.
    Same(Vec<Diagnostic>),
    /// The optimised kernel is at fault.
    Differs(String),
    /// A fault has ruined the GPU's context, so every kernel fails from here on.
    Ruined(String),
    /// The kernel fails as it is written, so the generator is at fault.
    Invalid(String),
}

impl Verdict {
    pub(super) fn new(device: &Device, outcome: Result<Vec<Diagnostic>, String>) -> Self {
        // Any other fault is reported only once.
        let is_ruined = || with_device_lock(device, |device| (0..2).all(|_| device.synchronize().is_err()));
        match outcome {
            Ok(remarks) => Self::Same(remarks),
            Err(fault) if is_ruined() => Self::Ruined(fault),
            Err(fault) => Self::Differs(fault),
        }
    }
}

/// The bytes of each buffer after a run, and the variant's diagnostics.
type Outcome = (Vec<Vec<u8>>, Vec<Diagnostic>);

/// A plan's memory on a device.
pub struct Memory {
    pub buffers: Vec<Array>,
    arrays: Vec<Array>,
}

impl Sample {
    pub fn new(mut choices: Choices) -> (Self, Tree) {
        let plan = choices.group("plan", Plan::new);
        let text = choices.group("kernel", |choices| Writer::kernel(&plan, choices, Writer::body));
        (Self { plan, text, module: OnceCell::new() }, choices.into_tree())
    }

    /// Compares what a device gives with the kernel as written, which the simulator also checks for races.
    pub fn judge(&self, device: &Device) -> Verdict {
        let expected = match self.expected() {
            Ok(expected) => expected,
            Err(error) => return Verdict::Invalid(error.to_string()),
        };
        let compare = |opt_level| {
            let mut options = self.options();
            options.opt_level = opt_level;
            let (found, diagnostics) =
                self.run(device, &options).map_err(|error| format!("at {opt_level:?}: {error}"))?;
            // A kernel without races has no use for lockstep.
            let is_unexpected =
                |it: &&Diagnostic| it.severity != Severity::Remark || it.message.ends_with("lockstep");
            let warning = diagnostics.iter().find(is_unexpected);
            let fault = warning.map(Diagnostic::to_string).or_else(|| self.difference(&found, &expected));
            fault.map_or(Ok(diagnostics), |fault| Err(format!("at {opt_level:?}: {fault}")))
        };
        // The general kernel folds other things than a variant does, so a quarter of the kernels try each level of it.
        // On the simulator, `-O1` adds only LLVM's optimisation for the host.
        let levels = [Some(OptLevel::O0), device.arch().map(|_| OptLevel::O1), None, None];
        let general = levels[self.text.len() % levels.len()];
        let outcome = general.map(compare).transpose().and_then(|_| compare(OptLevel::O3));
        let is_strategy =
            |remark: &Diagnostic| STRATEGIES.iter().any(|start| remark.message.starts_with(start));
        let outcome = outcome.and_then(|remarks| match remarks.iter().any(is_strategy) {
            true => {
                self.check_variant().map(|()| remarks).map_err(|error| format!("in the variant: {error}"))
            }
            false => Ok(remarks),
        });
        Verdict::new(device, outcome)
    }

    pub(super) fn expected(&self) -> kopt::Result<Vec<Vec<u8>>> {
        Ok(self.run(&Device::cpu(), &checked())?.0)
    }

    /// Runs the optimiser's output as a program of its own, so that the simulator can check its bounds and look for races.
    fn check_variant(&self) -> Result<(), Box<dyn Error>> {
        let text = self.variant(Stage::Kernel, &self.options())?.text().unwrap_or_default().to_owned();
        let launch = planned_launch(&text, self.plan.grid).ok_or("it has no launch plan")?;
        let (device, module) = (Device::cpu(), Module::parse("variant.mlir", text)?);
        let memory = self.upload(&device)?;
        let arguments = [self.arguments(&memory)?, self.plan.grid.map(Argument::from).into()].concat();
        let kernel = device.load(&module, &checked())?.kernel("k")?;
        let outcome = with_device_lock(&device, |_| {
            kernel.launch(launch, &arguments).and_then(|()| memory.buffers[0].to_bytes())
        });
        match outcome {
            Err(error) if !joins_rows(&error.to_string()) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Takes the general kernel and the variant through NVIDIA's tools.
    pub fn assemble(&self, arch: Arch) -> kopt::Result<()> {
        let mut options = self.options();
        options.arch = Some(arch);
        self.module()?.compile(Stage::Cubin, &options)?;
        self.variant(Stage::Cubin, &options).map(drop)
    }

    fn variant(&self, stage: Stage, options: &Options) -> kopt::Result<Artifact> {
        let memory = self.upload(&Device::cpu())?;
        self.module()?.compile_for("k", self.launch(), &self.arguments(&memory)?, stage, options)
    }

    /// The kernel as the optimiser leaves it.
    pub fn optimised(&self) -> kopt::Result<String> {
        let artifact = self.variant(Stage::Kernel, &self.options())?;
        let remarks = String::from_iter(artifact.diagnostics().iter().map(|remark| format!("// {remark}\n")));
        Ok(remarks + artifact.text().unwrap_or_default())
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        (options.opt_level, options.fma, options.remarks) = (OptLevel::O3, false, true);
        (options.merge, options.exact_up_to) = (self.plan.merge, self.plan.exact_up_to);
        options
    }

    pub(super) fn module(&self) -> kopt::Result<Module> {
        self.module.get_or_init(|| Module::parse("fuzz.mlir", self.text.as_str())).clone()
    }

    fn launch(&self) -> Launch {
        Launch::new(self.plan.grid, self.plan.block)
    }

    fn run(&self, device: &Device, options: &Options) -> kopt::Result<Outcome> {
        self.run_as(&self.module()?, device, options, |memory| self.arguments(memory))
    }

    pub(super) fn run_as(
        &self,
        module: &Module,
        device: &Device,
        options: &Options,
        arguments: impl Fn(&Memory) -> kopt::Result<Vec<Argument>>,
    ) -> kopt::Result<Outcome> {
        let (kernel, memory) = (device.load_lazily(module, options)?.kernel("k")?, self.upload(device)?);
        let arguments = arguments(&memory)?;
        let diagnostics = kernel.explain(self.launch(), &arguments)?.diagnostics;
        with_device_lock(device, |device| {
            let (done, is_done) = mpsc::channel::<()>();
            std::thread::scope(|scope| {
                scope.spawn(move || is_done.recv_timeout(PATIENCE).map_err(|_| device.cancel()));
                let outcome = kernel.launch(self.launch(), &arguments);
                done.send(()).ok();
                outcome
            })?;
            Ok((memory.buffers.iter().map(Array::to_bytes).collect::<kopt::Result<_>>()?, diagnostics))
        })
    }

    fn upload(&self, device: &Device) -> kopt::Result<Memory> {
        let buffer = |(position, &(ty, length)): (usize, &(Type, usize))| {
            let is_target =
                |array: &plan::Array| array.buffer == position && matches!(array.role, Role::Target(_));
            let (is_whole, mut random) =
                (self.plan.arrays.iter().any(is_target), Rng::with_seed(position as u64));
            let bytes = (0..length)
                .flat_map(|_| element(ty, is_whole, &mut random).to_le_bytes().into_iter().take(ty.bytes()));
            Array::from_bytes(device, ty.scalar(), &[length], &Vec::from_iter(bytes))
        };
        let buffers: Vec<_> =
            self.plan.buffers.iter().enumerate().map(buffer).collect::<kopt::Result<_>>()?;
        let view = |array: &plan::Array| {
            buffers[array.buffer].view(array.first as isize, &array.shape, &array.strides)
        };
        Ok(Memory { arrays: self.plan.arrays.iter().map(view).collect::<kopt::Result<_>>()?, buffers })
    }

    pub(super) fn arguments<'a>(&self, memory: &'a Memory) -> kopt::Result<Vec<Argument<'a>>> {
        let word = self.plan.word;
        let scalar = |number: &i64| {
            Ok(Scalar::from_bytes(word.scalar(), &number.to_le_bytes()[..word.bytes()])?.into())
        };
        memory
            .arrays
            .iter()
            .map(|array| Ok(array.into()))
            .chain(self.plan.scalars.iter().map(scalar))
            .collect()
    }

    pub(super) fn difference(&self, found: &[Vec<u8>], expected: &[Vec<u8>]) -> Option<String> {
        let mut report = String::new();
        for (buffer, &(ty, length)) in self.plan.buffers.iter().enumerate() {
            let [found, expected] = [found, expected].map(|buffers| buffers[buffer].chunks(ty.bytes()));
            let pairs = found.zip(expected).enumerate().filter(|(_, (found, expected))| found != expected);
            let shown = pairs.map(|(index, (found, expected))| (index, show(ty, found), show(ty, expected)));
            if let wrong @ [(index, found, expected), ..] =
                &Vec::from_iter(shown.filter(|(_, found, expected)| found != expected))[..]
            {
                let count = wrong.len();
                writeln!(report, "buffer {buffer}: {count} of {length} elements differ; [{index}] is {found}, not {expected}").ok()?;
            }
        }
        Some(report).filter(|report| !report.is_empty())
    }

    /// An array as `--arg` says it, if it can.
    fn flag(&self, position: usize) -> Option<String> {
        let (array, earlier) = (&self.plan.arrays[position], &self.plan.arrays[..position]);
        let is_plain = !array.has_layout && (array.first * array.element.bytes()).is_multiple_of(16);
        match earlier.iter().position(|other| other.buffer == array.buffer) {
            Some(other) => (earlier[other].first == array.first).then(|| format!("@{other}")),
            None => is_plain.then(|| format!("random:{}", joined(&array.shape, "x"))),
        }
    }
}

impl Hash for Sample {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.plan, &self.text).hash(state);
    }
}

/// The kernel, and then its launch in comments.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Plan { grid, block, arrays, scalars, merge, exact_up_to, .. } = &self.plan;
        f.write_str(&self.text)?;
        for (position, plan::Array { buffer, first, shape, strides, .. }) in arrays.iter().enumerate() {
            writeln!(
                f,
                "// %a{position}: buffer {buffer} from element {first}, shape {shape:?}, strides {strides:?}"
            )?;
        }
        let (grid, block) = (joined(grid, ","), joined(block, ","));
        write!(
            f,
            "// kopt run fuzz.mlir -O3 --fma=false --merge {merge} --exact-up-to {exact_up_to} --grid {grid} --block {block}"
        )?;
        let arrays = (0..arrays.len())
            .map(|position| self.flag(position).unwrap_or_else(|| format!("<%a{position}>")));
        arrays.chain(scalars.iter().map(i64::to_string)).try_for_each(|value| write!(f, " --arg {value}"))
    }
}

fn checked() -> Options {
    let mut options = Options::default();
    (options.opt_level, options.fma, options.check) = (OptLevel::O0, false, true);
    options
}

/// Whether the check has stopped at a vector that lies within its array but across rows, as a joined access may.
fn joins_rows(error: &str) -> bool {
    let is_inside = || {
        let numbers = error
            .split_once("a vector of ")?
            .1
            .lines()
            .next()?
            .split(|c: char| !c.is_ascii_digit() && c != '-');
        let numbers = Vec::from_iter(numbers.filter_map(|number| number.parse::<i64>().ok()));
        let (count, rest) = numbers.split_first()?;
        let (index, shape) = rest.split_at(rest.len() / 2);
        let first = index.iter().zip(shape).fold(0, |outer, (at, size)| outer * size + at);
        Some(rest.len() % 2 == 0 && first >= 0 && first + count <= shape.iter().product())
    };
    is_inside() == Some(true)
}

/// Follows a kernel's `kernel.launch_plan`: its block, and then the factors of its grid.
fn planned_launch(text: &str, users: [usize; 3]) -> Option<Launch> {
    let (list, _) = text.split_once("kernel.launch_plan = array<i64: ")?.1.split_once('>')?;
    let numbers: Vec<isize> = list.split(", ").map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let ((block, factors), mut grid) = (numbers.split_first_chunk::<3>()?, [1; 3]);
    for &[place, axis, times, over] in factors.as_chunks().0 {
        let blocks = usize::try_from(axis).map_or(1, |axis| users[axis]);
        grid[place as usize] *= (blocks * times as usize).div_ceil(over as usize);
    }
    Some(Launch::new(grid, block.map(|size| size as usize)))
}

fn joined(numbers: &[usize], separator: &str) -> String {
    Vec::from_iter(numbers.iter().map(usize::to_string)).join(separator)
}

/// The bits of a random element.
fn element(ty: Type, is_whole: bool, random: &mut Rng) -> u64 {
    let float = match random.u32(..100) {
        0..10 if is_whole => -0.0,
        _ if is_whole => random.i32(-9..9).into(),
        0 => [-0.0, 0.0, f64::INFINITY, f64::NAN][random.usize(..4)],
        _ => 8.0 * random.f64() - 4.0,
    };
    match ty {
        Type::F16 => f16::from_f64(float).to_bits().into(),
        Type::F32 => (float as f32).to_bits().into(),
        Type::F64 => float.to_bits(),
        _ => (random.i64(..) >> [0, 56][random.usize(..2)]) as u64,
    }
}

/// All NaNs look alike, and nothing else does.
fn show(ty: Type, bytes: &[u8]) -> String {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match ty {
        Type::F16 => format!("{:?}", f16::from_bits(bits as u16)),
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits)),
        _ => format!("{bits:#x}"),
    }
}
