//! The choices that shape generated code.

use kopt_dialects::extension::Pass;
use kopt_dialects::{Diagnostic, Severity};
pub use kopt_nvvm::nvvm_ir::DebugInfo;
use kopt_passes::extension::{Dialect, Point};
use kopt_passes::variant::Variant;
use kopt_program::{Arch, Merge};

use crate::{Launch, Link};

/// Why a launch gets the general kernel. It completes "… is not specialised, as".
pub(crate) type Reason = &'static str;

/// The largest number that a variant assumes exactly.
pub(crate) const MAX_EXACT: i64 = 1 << 14;

/// How to compile. Start from [`Options::default`] and set fields.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
/// let mut options = Options::default().with_fast_math();
/// options.arch = "sm_90".parse().ok();
/// options.opt_level = OptLevel::O1;
/// let ptx = module.compile(Stage::Ptx, &options)?;
/// assert!(ptx.text().unwrap().contains(".target sm_90"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The target. The default is the GPU in use, or the first one present, or else `sm_75`.
    pub arch: Option<Arch>,
    /// How hard to optimise.
    pub opt_level: OptLevel,
    /// Whether `f32` arithmetic flushes subnormals to zero. Off by default.
    pub ftz: bool,
    /// Whether `f32` division rounds as IEEE 754 says. On by default.
    pub prec_div: bool,
    /// Whether `f32` square roots round as IEEE 754 says. On by default.
    pub prec_sqrt: bool,
    /// Whether a multiplication and an addition may be fused. On by default.
    pub fma: bool,
    /// Whether `f32` sines, logarithms, powers and the like are the hardware's approximations. Off by default.
    pub approximate: bool,
    /// Whether a variant may reorder a sum of products of `f16` or `bf16`, to run it on the tensor cores.
    pub reassociate: bool,
    /// Whether to check memory accesses as the kernel runs. Off by default.
    pub check: bool,
    /// What debuggers and profilers are told about the source. Nothing by default.
    pub debug: DebugInfo,
    /// The files that join the module in its cubin.
    pub link: Vec<Link>,
    /// Whether to optimise across the module and its links, and so inline calls between them. Off by default.
    pub lto: bool,
    /// Whether diagnostics include remarks: what the compiler did, and why it left the rest. Off by default.
    pub remarks: bool,
    /// Dialects of the user's own that the source has ops of. A pass must lower those.
    pub dialects: Vec<Dialect>,
    /// Passes of the user's own, each with the point at which it runs. Those of one point run in this order.
    pub passes: Vec<(Point, Pass)>,
    /// Overrides the cost model, for kopt's own tests. It may change in any release.
    #[doc(hidden)]
    pub merge: Merge,
    /// The largest number that a variant may assume exactly, for kopt's own tests. It may change in any release.
    #[doc(hidden)]
    pub exact_up_to: u32,
    pub(crate) purpose: Purpose,
}

/// What a module is compiled as. The driver sets it in its own copy of the user's options.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Whole,
    /// The whole module, whose variables its variants will borrow.
    General,
    Variant(Variant),
    /// A variant that its user launches, with the launch that it was made for.
    Ahead(Variant, Launch),
}

/// How hard to optimise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum OptLevel {
    /// No optimisation.
    O0,
    /// One kernel that serves every launch.
    O1,
    /// Also allows a variant for a launch that is big enough to pay for it: 65,536 threads, or arrays of 4 MiB.
    #[default]
    O2,
    /// Allows a variant for any launch.
    O3,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            arch: None,
            opt_level: OptLevel::default(),
            ftz: false,
            prec_div: true,
            prec_sqrt: true,
            fma: true,
            approximate: false,
            reassociate: false,
            check: false,
            debug: DebugInfo::None,
            link: Vec::new(),
            lto: false,
            remarks: false,
            dialects: Vec::new(),
            passes: Vec::new(),
            merge: Merge::Auto,
            exact_up_to: MAX_EXACT as u32,
            purpose: Purpose::Whole,
        }
    }
}

impl Options {
    /// Sets the floating-point switches for speed over accuracy.
    #[must_use]
    pub fn with_fast_math(self) -> Self {
        Self { ftz: true, prec_div: false, prec_sqrt: false, fma: true, approximate: true, ..self }
    }

    /// The floating-point switches, by the names that the command and NVIDIA's tools give them.
    pub(crate) fn float_switches(&self) -> [(&'static str, bool); 4] {
        [("ftz", self.ftz), ("prec-div", self.prec_div), ("prec-sqrt", self.prec_sqrt), ("fma", self.fma)]
    }

    /// The flags of `kopt compile` that say the same, but for the links, which come after all of kopt's own work.
    pub(crate) fn flags(&self) -> String {
        let Self {
            arch,
            opt_level,
            ftz: _,
            prec_div: _,
            prec_sqrt: _,
            fma: _,
            approximate,
            reassociate,
            check,
            debug,
            link: _,
            lto,
            remarks: _,
            ref dialects,
            ref passes,
            merge: _,
            exact_up_to: _,
            purpose: _,
        } = *self;
        let mut flags = vec![format!("-O{}", opt_level as u8)];
        flags.extend(arch.map(|arch| format!("--arch {arch}")));
        flags.extend(self.float_switches().map(|(name, on)| format!("--{name}={on}")));
        let (lines, full) = (debug == DebugInfo::Lines, debug == DebugInfo::Full);
        let bare = [
            ("--fast-math", approximate),
            ("--reassociate", reassociate),
            ("--check", check),
            ("--line-info", lines),
            ("-g", full),
            ("--lto", lto),
        ];
        flags.extend(bare.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned()));
        flags.extend(dialects.iter().map(|dialect| format!("--irdl-file '{}'", dialect.source().name())));
        flags.extend(passes.iter().map(|(point, pass)| format!("--pass '{point}={}'", pass.name())));
        let launch = |variant: &Variant| format!("--merge {} and the launch's flags", variant.merge);
        flags.extend(self.variant().map(launch));
        flags.join(" ")
    }

    pub(crate) fn with_purpose(&self, purpose: Purpose) -> Self {
        Self { purpose, ..self.clone() }
    }

    /// The same, for a whole module that lends its variables if it may have variants.
    pub(crate) fn for_general_kernels(&self) -> Self {
        self.with_purpose(if self.bars_variants().is_some() { Purpose::Whole } else { Purpose::General })
    }

    pub(crate) fn variant(&self) -> Option<&Variant> {
        match &self.purpose {
            Purpose::Variant(variant) | Purpose::Ahead(variant, _) => Some(variant),
            Purpose::Whole | Purpose::General => None,
        }
    }

    /// Why no kernel has variants, if none has.
    pub(crate) fn bars_variants(&self) -> Option<Reason> {
        let bars = [
            (self.effective_level() < OptLevel::O2, "the level is below -O2"),
            (self.check, "its accesses are checked"),
            (!self.link.is_empty(), "the module has links, which may hold state"),
        ];
        bars.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Those of the diagnostics that were asked for.
    pub(crate) fn sift(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        diagnostics.retain(|diagnostic| self.remarks || diagnostic.severity != Severity::Remark);
        diagnostics
    }

    /// The level that applies. Full debug information with optimisation has crashed libNVVM.
    pub(crate) fn effective_level(&self) -> OptLevel {
        if self.debug == DebugInfo::Full { OptLevel::O0 } else { self.opt_level }
    }
}
