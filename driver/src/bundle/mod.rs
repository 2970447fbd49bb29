//! Bundles: a module's general kernels and variants, compiled for several targets, in one file.
//!
//! A bundle is read as a [`Module`](crate::Module) that has no source. Where a device would compile, it finds its code here.

mod format;

use kopt_program::Arch;
use kopt_program::facts::Facts;
use kopt_program::interface::Interface;
use serde::{Deserialize, Serialize};

pub(crate) use self::format::is_bundle;
use crate::artifact::Image;
use crate::{Error, Options, Result};

/// The simulator's name among the targets.
pub(crate) const SIMULATOR: &str = "cpu";

pub(crate) struct Bundle {
    pub index: Index,
    /// All the code, end to end.
    pub code: Vec<u8>,
}

/// Its JSON is a part of the format. A new field needs a default, and any other change a new version.
#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    /// Its candidates are the kernels that have variants.
    pub interface: Interface,
    pub is_checked: bool,
    /// Those of one kernel are in the order in which to try them.
    pub variants: Vec<Variant>,
    pub targets: Vec<Target>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub kernel: String,
    pub assumptions: Facts,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub general: Code,
    /// One for each of the index's. `None` where the variant would be worse than the general kernel.
    pub variants: Vec<Option<Code>>,
}

/// A cubin, or for the simulator the text of a `gpu.module`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Code {
    pub interface: Interface,
    pub start: usize,
    pub end: usize,
}

impl Bundle {
    pub fn interface(&self) -> &Interface {
        &self.index.interface
    }

    pub fn is_checked(&self) -> bool {
        self.index.is_checked
    }

    /// Refuses the options that ask for checks or code that it does not have. The others have no bearing on it.
    pub fn admit(&self, options: &Options) -> Result<()> {
        let refusals = [
            (options.check && !self.is_checked(), "checks"),
            (!options.link.is_empty(), "links"),
            (!options.passes.is_empty(), "passes"),
        ];
        let Some((_, what)) = refusals.into_iter().find(|(applies, _)| *applies) else { return Ok(()) };
        Err(Error::invalid(format!(
            "{what} cannot be added to a bundle, which is compiled already; make it with them"
        )))
    }

    /// What the kernel's variants for a GPU, or for the simulator, assume.
    pub fn assumptions(&self, kernel: &str, gpu: Option<Arch>) -> impl Iterator<Item = &Facts> {
        let all =
            self.target(gpu).into_iter().flat_map(|target| self.index.variants.iter().zip(&target.variants));
        all.filter(move |(own, code)| own.kernel == kernel && code.is_some()).map(|(own, _)| &own.assumptions)
    }

    /// The general kernels, or the variant that the options are for, which has come from [`Self::assumptions`].
    pub fn image(&self, gpu: Option<Arch>, options: &Options) -> Result<Image> {
        let target = self.target(gpu)?;
        let code = options.variant().map_or(&target.general, |wanted| {
            let is_wanted = |own: &Variant| own.kernel == wanted.kernel && own.assumptions == wanted.facts;
            let found = self.index.variants.iter().zip(&target.variants).find(|(own, _)| is_wanted(own));
            found.and_then(|(_, code)| code.as_ref()).expect("the bundle has the variant")
        });
        let bytes = self.code[code.start..code.end].to_vec();
        Ok(Image { bytes, interface: code.interface.clone(), diagnostics: Vec::new() })
    }

    /// The latest that the device runs.
    fn target(&self, gpu: Option<Arch>) -> Result<&Target> {
        let arch = |target: &Target| target.name.parse::<Arch>().ok();
        let runs = |target: &&Target| match gpu {
            Some(gpu) => arch(target).is_some_and(|arch| gpu.runs_cubins_of(arch)),
            None => target.name == SIMULATOR,
        };
        self.index.targets.iter().filter(runs).max_by_key(|target| arch(target)).ok_or_else(|| {
            let names = Vec::from_iter(self.index.targets.iter().map(|target| &*target.name)).join(", ");
            let wanted = gpu.map_or(SIMULATOR.into(), |gpu| gpu.to_string());
            Error::invalid(format!("the bundle has code for {names}, and this device needs it for {wanted}"))
        })
    }
}
