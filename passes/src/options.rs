//! What a lowering is asked for.

use kopt_dialects::extension::Pass;
use kopt_nvvm::nvvm_ir::DebugInfo;
use kopt_program::Arch;

use crate::extension::{Dialect, Point};
use crate::variant::Variant;

/// What a lowering depends on besides the source.
#[derive(Clone, Debug)]
pub struct Options {
    pub route: Route,
    pub arch: Arch,
    pub optimize: bool,
    /// Whether libNVVM will flush subnormal f32 values to zero.
    pub ftz: bool,
    /// Whether it may fuse a product with a sum.
    pub fma: bool,
    /// Whether `f32` functions such as the sine are libdevice's fast ones.
    pub approximate: bool,
    /// Whether the optimiser may reorder sums for the tensor cores.
    pub reassociate: bool,
    /// Whether every access checks its indices.
    pub check: bool,
    /// Whether races stay as they are written, for a checker to find.
    pub keeps_races: bool,
    pub debug: DebugInfo,
    /// Whether NVVM IR is [cautious](kopt_nvvm::nvvm_ir::Options::cautious).
    pub cautious: bool,
    /// What libNVVM's `nvvmIRVersion` returns.
    pub ir_version: [i32; 4],
    /// What to lower in place of the whole module.
    pub variant: Option<Variant>,
    /// Whether variants will borrow the module's variables.
    pub lends_variables: bool,
    /// At the least. A variant, and a level that the source is below, ask for more.
    pub raising: Raising,
    pub dialects: Vec<Dialect>,
    pub passes: Vec<(Point, Pass)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            route: Route::Gpu,
            arch: Arch::OLDEST,
            optimize: true,
            ftz: false,
            fma: true,
            approximate: false,
            reassociate: false,
            check: false,
            keeps_races: false,
            debug: DebugInfo::None,
            cautious: false,
            ir_version: [2, 0, 3, 1],
            variant: None,
            lends_variables: false,
            raising: Raising::None,
            dialects: Vec::new(),
            passes: Vec::new(),
        }
    }
}

/// What the code is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Gpu,
    Simulator,
    Host,
}

/// What becomes of code in LLVM IR, and in the `llvm` and `nvvm` dialects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Raising {
    /// It stays as it is.
    #[default]
    None,
    /// It is raised, and kernels keep their ABI.
    KeepingPointers,
    /// A kernel's pointer parameters become arrays too.
    ToArrays,
}
