//! Loaded modules and their kernels.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use kopt_dialects::{Diagnostic, Severity};
use kopt_program::interface;
use kopt_program::mangle::source_name;

use crate::backend::Entry;
use crate::module::no_such;
use crate::options::{Purpose, Reason};
use crate::variant::{self, Outcome, Variant, Variants, Views};
use crate::{
    Argument, Array, Device, Error, Launch, Module, Options, Resources, Result, Stream, deferred, gate,
};

/// A module that is loaded on a device, with its own instance of each device variable.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let device = Device::cpu();
/// let module = Module::parse("k.mlir", "memref.global @limits : memref<2xi32> = dense<[3, 4]>")?;
/// let program = device.load(&module, &Options::default())?;
/// assert_eq!(program.variable("limits")?.to_vec::<i32>()?, [3, 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) device: Device,
    pub(crate) module: Module,
    pub(crate) options: Options,
    kernels: Vec<Kernel>,
    variables: Vec<(String, Array)>,
    diagnostics: Vec<Diagnostic>,
}

impl Device {
    /// Compiles a module for this device, and loads it.
    pub fn load(&self, module: &Module, options: &Options) -> Result<Program> {
        Program::load(self, module, options, false)
    }

    /// As [`Device::load`], for a caller that is about to launch. A lone kernel is compiled only if that launch, or a later
    /// one, gets no variant; its errors come then, and the assembler's warnings do not.
    #[doc(hidden)]
    pub fn load_lazily(&self, module: &Module, options: &Options) -> Result<Program> {
        Program::load(self, module, options, true)
    }
}

impl Program {
    fn load(device: &Device, module: &Module, options: &Options, is_lazy: bool) -> Result<Self> {
        let (module, general) = (&module.under(options, device.arch())?, options.for_general_kernels());
        let is_lazy = is_lazy && general.purpose == Purpose::General && module.as_bundle().is_none();
        let deferred = if is_lazy { deferred::load(device, module, &general)? } else { None };
        let loaded = deferred.map_or_else(|| device.backend().load(module, &general), Ok)?;
        let variable = |(variable, address): (interface::Variable, u64)| {
            let array =
                Array::over(device, address, variable.element, &variable.shape, Some(loaded.owner.clone()))?;
            Ok((variable.name, if variable.constant { array.read_only() } else { array }))
        };
        let mut variables = loaded.variables.into_iter().map(variable).collect::<Result<Vec<_>>>()?;
        // The rest are public only to variants.
        let is_public = |name: &str| module.interface().variables.iter().any(|public| public.name == name);
        let public =
            Arc::from_iter(variables.iter().filter(|(name, _)| is_public(name)).map(|it| it.1.clone()));
        let signatures = HashMap::<_, _>::from_iter(module.signatures().iter().map(|it| (&it.symbol, it)));
        let is_known = |entry: &Arc<dyn Entry>| signatures.contains_key(&entry.signature().symbol);
        if loaded.entries.len() != signatures.len() || !loaded.entries.iter().all(is_known) {
            return Err(Error::invalid("a pass has made other kernels of the module than it did before"));
        }
        let kernel = |entry: Arc<dyn Entry>| {
            let signature = Arc::new(signatures[&entry.signature().symbol].clone());
            let variants = variant::candidate(module, &signature, options)
                .map(|candidate| Arc::new(Variants::new(device, module, options, candidate, &variables)));
            let (stream, variables) = (device.default_stream(), Arc::clone(&public));
            Kernel { default_stream: stream, signature, entry, variants, variables, remarks: options.remarks }
        };
        let kernels = loaded.entries.into_iter().map(kernel).collect();
        variables.retain(|(name, _)| is_public(name));
        let diagnostics = options.sift(module.before(loaded.diagnostics));
        Ok(Self {
            device: device.clone(),
            module: module.clone(),
            options: options.clone(),
            kernels,
            variables,
            diagnostics,
        })
    }

    /// The kernel that the source calls `name`. It may outlive the program.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let symbol = &self.module.signature(name)?.symbol;
        let found = self.kernels.iter().find(|kernel| kernel.signature().symbol == *symbol);
        Ok(found.expect("each kernel of the module is loaded").clone())
    }

    /// The public `memref.global` of that name, for the host to read and write. It may outlive the program.
    pub fn variable(&self, name: &str) -> Result<Array> {
        let found = self.variables.iter().find(|(own, _)| own == name || source_name(own) == name);
        found.map(|(_, array)| array.clone()).ok_or_else(|| {
            no_such("public device variable", name, self.variables.iter().map(|(name, _)| name))
        })
    }

    /// The warnings and remarks of its compilation.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// A kernel that is ready to launch. Clones are cheap.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
/// # let device = Device::cpu();
/// let saxpy = device.load(&module, &Options::default())?.kernel("saxpy")?;
/// let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
/// let (launch, arguments) = (Launch::new(1, 32), [3.0f32.into(), (&x).into(), (&y).into()]);
/// saxpy.prepare(launch, &arguments)?;
/// saxpy.launch(launch, &arguments)?;
/// assert_eq!(y.to_vec::<f32>()?, [13.0, 26.0]);
/// assert_eq!(saxpy.launch(launch, &arguments[1..]).unwrap_err().kind(), ErrorKind::Invalid);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    default_stream: Stream,
    /// The module's, which knows more of pointers and names than the code that is loaded.
    signature: Arc<interface::Kernel>,
    /// The general kernel, which serves any launch.
    entry: Arc<dyn Entry>,
    variants: Result<Arc<Variants>, Reason>,
    /// The module's public ones.
    variables: Arc<[Array]>,
    remarks: bool,
}

/// Which code serves a launch, and why.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The variant, counted in the order in which the kernel's were compiled; `None` for the general kernel.
    pub variant: Option<usize>,
    /// What that code takes of the device.
    pub resources: Resources,
    /// A warning if a variant could not be compiled, and with [`Options::remarks`] what the optimiser did.
    pub diagnostics: Vec<Diagnostic>,
}

impl Kernel {
    /// Its name and parameters.
    pub fn signature(&self) -> &interface::Kernel {
        &self.signature
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        self.default_stream.device()
    }

    /// What it takes of the device.
    pub fn resources(&self) -> &Resources {
        self.entry.resources()
    }

    /// The occupancy: how many blocks, with these threads and dynamic shared bytes, the whole device holds at once.
    ///
    /// It is the largest grid of a kernel that has a `grid_sync`, and 0 if no such block can be launched.
    pub fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        let room =
            self.device().properties().max_shared_bytes.checked_sub(self.resources().static_shared_bytes);
        let fits = (1..=self.resources().max_threads).contains(&threads) && room >= Some(shared_bytes);
        if fits { self.entry.resident_blocks(threads, shared_bytes) } else { Ok(0) }
    }

    /// Checks the launch against the kernel's parameters and the device's limits, and starts it on the default stream.
    ///
    /// The call may return before the kernel ends; see [`Device::synchronize`]. An empty grid does nothing.
    /// If this thread's earlier launch on the stream has failed by now, or any with these arrays, the call reports
    /// that fault and starts nothing. The first launch of its kind may first compile a variant; see [`Kernel::prepare`].
    pub fn launch(&self, launch: Launch, arguments: &[Argument]) -> Result<()> {
        self.launch_on(&self.default_stream, launch, arguments)
    }

    /// As [`Kernel::launch`], on a stream of the kernel's device.
    pub fn launch_on(&self, stream: &Stream, launch: Launch, arguments: &[Argument]) -> Result<()> {
        stream.require_on(self.device())?;
        if !self.admit(&launch, arguments)? {
            return Ok(());
        }
        let views = &mut Views::default();
        if let Ok((variants, variant)) = self.variant(&launch, arguments, views)
            && let Some(code) = &variant.outcome().code
        {
            return code.launch(stream, &launch, variants.with_borrowed(views.apply(arguments)));
        }
        self.admit_general(&launch, arguments)?;
        stream.launch(&self.entry, launch, arguments, &self.variables)
    }

    /// Does all that [`Kernel::launch`] would do before it starts the kernel, so that the launch itself is quick.
    pub fn prepare(&self, launch: Launch, arguments: &[Argument]) -> Result<()> {
        self.explain(launch, arguments).map(drop)
    }

    /// As [`Kernel::prepare`], and says which code the launch would run.
    ///
    /// ```
    /// # use kopt_driver::*;
    /// # cache::set_folder(None);
    /// # let module = Module::parse("saxpy.mlir", std::fs::read("../examples/saxpy.mlir").unwrap())?;
    /// # let device = Device::cpu();
    /// # let (x, y) = (Array::from_slice(&device, &[1.0f32, 2.0])?, Array::from_slice(&device, &[10.0f32, 20.0])?);
    /// let mut options = Options::default();
    /// options.opt_level = OptLevel::O3;
    /// let saxpy = device.load(&module, &options)?.kernel("saxpy")?;
    /// let explanation = saxpy.explain(Launch::new(1, 32), &[3.0f32.into(), (&x).into(), (&y).into()])?;
    /// assert_eq!(explanation.variant, Some(0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn explain(&self, launch: Launch, arguments: &[Argument]) -> Result<Explanation> {
        let has_threads = self.admit(&launch, arguments)?;
        let found = if has_threads {
            self.variant(&launch, arguments, &mut Views::default())
        } else {
            Err("the grid is empty")
        };
        let (chosen, mut diagnostics) = match found {
            Ok((_, variant)) => {
                let Outcome { code, diagnostics, .. } = variant.outcome();
                (code.as_ref().map(|code| (variant.number, code)), diagnostics.clone())
            }
            Err(why) => (None, vec![variant::not_specialised(Severity::Remark, &self.signature().name, why)]),
        };
        diagnostics.retain(|diagnostic| self.remarks || diagnostic.severity != Severity::Remark);
        if chosen.is_none() {
            self.admit_general(&launch, arguments)?;
        }
        let resources = chosen.map_or_else(|| self.resources(), |(_, code)| code.entry.resources()).clone();
        Ok(Explanation { variant: chosen.map(|(number, _)| number), resources, diagnostics })
    }

    /// Times several ways to compile the launch's variant, and keeps the fastest for all launches that the variant
    /// serves: in this program, and through the cache in later ones. A note gives the times.
    ///
    /// The kernel runs on copies of the arrays and device variables that it may write, so one that takes a bare
    /// pointer is refused. The call waits for the device. A launch that gets no variant has nothing to tune.
    pub fn tune(&self, launch: Launch, arguments: &[Argument]) -> Result<Explanation> {
        let views = &mut Views::default();
        if self.admit(&launch, arguments)?
            && let Ok((variants, variant)) = self.variant(&launch, arguments, views)
        {
            variants.tune(&self.entry, variant, &launch, &Vec::from_iter(views.apply(arguments)))?;
        }
        self.explain(launch, arguments)
    }

    /// `views` gets the arrays that the variant takes in place of arguments.
    fn variant(
        &self,
        launch: &Launch,
        arguments: &[Argument],
        views: &mut Views,
    ) -> Result<(&Variants, &Variant), Reason> {
        let variants = self.variants.as_deref().map_err(|reason| *reason)?;
        if launch.has_clusters() {
            return Err("its launch has clusters");
        }
        Ok((variants, variants.find(&*self.entry, launch, arguments, views)?))
    }

    /// A kernel that is compiled only now may have too many registers for the block.
    fn admit_general(&self, launch: &Launch, arguments: &[Argument]) -> Result<()> {
        if self.entry.compile()? { self.admit(launch, arguments).map(drop) } else { Ok(()) }
    }

    /// Returns whether the launch has any threads.
    fn admit(&self, launch: &Launch, arguments: &[Argument]) -> Result<bool> {
        gate::check(self.device(), self.signature(), self.entry.known_resources(), launch, arguments)?;
        if self.signature().cooperative {
            let most = self.resident_blocks(launch.block.0.iter().product(), launch.shared_bytes)?;
            gate::check_resident(self.signature(), launch, most)?;
        }
        Ok(!launch.grid.0.contains(&0))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("name", &self.signature().name).field("device", self.device()).finish()
    }
}
