//! A general kernel that is compiled only when a launch first needs it. One whose launches all get variants never is.

use std::sync::{Arc, OnceLock};

use kopt_program::{Arch, interface};

use crate::backend::{Entry, Findings, Loaded, RawStream, Record};
use crate::{Argument, Device, Launch, Module, Options, Resources, Result, Stage};

struct Deferred {
    device: Device,
    module: Module,
    options: Options,
    /// What the source alone says, until the kernel has been compiled.
    declared: Resources,
    entry: OnceLock<Result<Arc<dyn Entry>>>,
}

/// `None` unless the module is one kernel whose variants need nothing of it.
pub(crate) fn load(device: &Device, module: &Module, options: &Options) -> Result<Option<Loaded>> {
    let interface = module.interface();
    let ([kernel], [candidate]) = (&interface.kernels[..], &interface.candidates[..]) else {
        return Ok(None);
    };
    if kernel.cooperative || !interface.variables.is_empty() || !candidate.variables.is_empty() {
        return Ok(None);
    }
    // The stages that warn about the program come first, and are quick.
    let early = Options { arch: device.arch().or(Some(Arch::OLDEST)), ..options.clone() };
    let diagnostics = match interface.is_unremarkable && options.passes.is_empty() {
        true => Vec::new(),
        false => module.compile(Stage::Kernel, &early)?.diagnostics,
    };
    let (declared, entry) = (Resources::declared(kernel, device.properties()), OnceLock::new());
    let deferred = Deferred {
        device: device.clone(),
        module: module.clone(),
        options: options.clone(),
        declared,
        entry,
    };
    let entries = vec![Arc::new(deferred) as _];
    Ok(Some(Loaded { entries, variables: Vec::new(), plan: None, owner: Arc::new(()), diagnostics }))
}

impl Deferred {
    fn entry(&self) -> Result<&Arc<dyn Entry>> {
        let load = || Ok(self.device.backend().load(&self.module, &self.options)?.entries.remove(0));
        self.entry.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl Entry for Deferred {
    fn signature(&self) -> &interface::Kernel {
        &self.module.signatures()[0]
    }

    fn resources(&self) -> &Resources {
        self.entry().map_or(&self.declared, |entry| entry.resources())
    }

    fn known_resources(&self) -> &Resources {
        if self.entry.get().is_some() { self.resources() } else { &self.declared }
    }

    fn compile(&self) -> Result<bool> {
        let was_compiled = self.entry.get().is_some();
        self.entry().map(|_| !was_compiled)
    }

    fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        self.entry()?.resident_blocks(threads, shared_bytes)
    }

    fn record(&self) -> Option<&Arc<dyn Record>> {
        self.entry().ok()?.record()
    }

    fn launch(&self, launch: &Launch, arguments: &[Argument], stream: RawStream) -> Result<Findings> {
        self.entry()?.launch(launch, arguments, stream)
    }
}
