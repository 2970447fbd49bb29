//! Users' own dialects, and the points of the pipeline at which their passes run.

use std::fmt;
use std::str::FromStr;

use kopt_dialects::extension::Pass;
use kopt_dialects::ir::Op;
use kopt_dialects::ops::memref;
use kopt_dialects::{Context, Function, Module, Severity};
use kopt_program::variable::can_change;

use crate::Source;

/// A place in the lowering where a user's pass can run, for general kernels, variants and the simulator alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Point {
    /// The source as it was read, host code included. Only here may a pass add or remove a kernel, or change its parameters.
    Input,
    /// Checked device code in the `kernel` dialect, with one way to say each access. The last place to add a variable.
    Kernel,
    /// The same after the optimiser, which has changed only a variant.
    Optimized,
    /// A `gpu.module`: the last that GPUs and the simulator share.
    Gpu,
}

const POINTS: [Point; 4] = [Point::Input, Point::Kernel, Point::Optimized, Point::Gpu];

/// The definitions of some dialects, in [IRDL](https://mlir.llvm.org/docs/Dialects/IRDL/).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dialect(Source);

impl Dialect {
    /// `name` is the file name that diagnostics give. The text is checked when a module is read with it.
    pub fn new(name: impl Into<String>, irdl: impl Into<Vec<u8>>) -> Self {
        Self(Source::new(name, irdl))
    }

    #[doc(hidden)]
    pub fn source(&self) -> &Source {
        &self.0
    }
}

/// Parses a source of MLIR, which may use the dialects.
pub(crate) fn parse<'c>(context: &'c Context, source: &Source, dialects: &[Dialect]) -> Option<Module<'c>> {
    let _span = tracing::info_span!("parse").entered();
    for Dialect(definitions) in dialects {
        definitions.check_limits().map_err(|error| context.report(error)).ok()?;
        context.define_dialects(definitions.name(), definitions.bytes())?;
    }
    context.parse(source.name(), source.bytes())
}

/// Runs the passes of one point, in their order.
pub(crate) fn run(module: &mut Module, point: Point, passes: &[(Point, Pass)]) -> Option<()> {
    for (_, pass) in passes.iter().filter(|(own, _)| *own == point) {
        let _span = tracing::debug_span!("pass", name = pass.name()).entered();
        let (kernels_before, variables_before) = (kernels(module.op()), variables(module.op()));
        module.run_extension(pass)?;
        // A variant is launched with the general kernel's arguments, and borrows its variables.
        let (change, latest) = if kernels(module.op()) != kernels_before {
            ("changed the kernels or their parameters", Point::Input)
        } else if variables(module.op()).iter().any(|name| !variables_before.contains(name)) {
            ("added a device variable", Point::Kernel)
        } else {
            continue;
        };
        if point > latest {
            let message = format!(
                "the pass '{}' has {change}, which it can do at the point '{latest}', but not at '{point}'",
                pass.name()
            );
            module.op().error(message).emit(Severity::Error);
            return None;
        }
    }
    Some(())
}

/// Their names and types.
fn kernels(root: Op) -> Vec<String> {
    let describe = |kernel: Function| {
        let parameters = kernel.signature().0.into_iter().map(|ty| format!(" {ty}"));
        String::from_iter([kernel.symbol().to_owned()].into_iter().chain(parameters))
    };
    root.all::<Function>().into_iter().filter(|function| function.is_kernel()).map(describe).collect()
}

fn variables(root: Op) -> Vec<String> {
    let all = root.all::<memref::GlobalOp>().into_iter().filter(|global| can_change(*global));
    all.map(|global| global.sym_name().to_owned()).collect()
}

/// As in `input`.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Point {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = POINTS.map(|point| point.to_string()).join(", ");
        let found = POINTS.into_iter().find(|point| point.to_string() == text);
        found.ok_or_else(|| format!("'{text}' is not a point of the pipeline; write one of {all}"))
    }
}
