//! A module that is compiled for the host, and its launches.

use std::io;
use std::ops::Range;

use indexmap::IndexMap;
use kopt_dialects::{Context, Diagnostic, Module};
use kopt_nvvm::llvm;
use kopt_passes::{Level, Options, Raising, Source};
use kopt_program::{Arch, interface};
use tracing::info_span;

use crate::jit::Code;
use crate::lower::{self, ACT, ARGUMENT_BYTES, FAIL, Global, LOAD, Needs, STORE};
use crate::run::thread::{self, Entry};
use crate::run::{Grid, Region};
use crate::site::Site;
use crate::{conversions, libdevice};

/// A module's kernels as machine code, with its device variables.
pub struct Program {
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) globals: IndexMap<String, Global>,
    variables: Vec<interface::Variable>,
    /// For a variant, by how much its grid shrinks.
    pub plan: Option<kopt_program::launch::LaunchPlan>,
    pub(crate) sites: Vec<Site>,
    pub(crate) needs: Needs,
    pub(crate) checks: bool,
    _code: Code,
}

pub(crate) struct Kernel {
    pub signature: interface::Kernel,
    pub entry: Entry,
    pub dynamic_shared_offset: u64,
}

/// A launch that is within a GPU's limits.
pub struct Launch<'a> {
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub cluster: [u64; 3],
    pub shared_bytes: u64,
    pub arguments: Arguments,
    /// Asked often, from every core that takes part.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

/// The arguments of one launch, in order.
#[derive(Default)]
pub struct Arguments {
    pub(crate) bytes: Vec<u8>,
    regions: Vec<Region>,
}

/// Why a launch did not end well.
#[derive(Debug)]
pub enum Failure {
    /// The first fault; or, with checks, every distinct finding.
    Faults(Vec<Diagnostic>),
    Cancelled,
    OutOfMemory(io::Error),
}

/// A result with its warnings, or the errors.
type Compiled<T> = Result<(T, Vec<Diagnostic>), Vec<Diagnostic>>;

impl Program {
    /// With [`Options::check`], launches also look for races and the like. The diagnostics beside a program are warnings.
    pub fn compile(source: &Source, options: &Options) -> Compiled<Self> {
        // What a GPU refuses too has a better explanation than "use a GPU".
        let on_gpu = || {
            kopt_passes::lower(source, &Options { arch: Arch::new(9, 0), ..options.clone() }, Level::NvvmIr)
        };
        let compiled = kopt_passes::in_context(|context| {
            let (module, interface) = Self::lower_to_gpu(context, source, options)?;
            Self::from_gpu_module(context, module, interface, options)
        });
        compiled.map_err(|own| on_gpu().err().unwrap_or(own))
    }

    /// The part of [`Self::compile`] that does not depend on the host. It gives the text of a `gpu.module`.
    pub fn begin(source: &Source, options: &Options) -> Compiled<(Vec<u8>, interface::Interface)> {
        kopt_passes::in_context(|context| {
            let (module, interface) = Self::lower_to_gpu(context, source, options)?;
            Some((module.op().text_with_locations(), interface))
        })
    }

    /// The rest.
    pub fn finish(text: &[u8], interface: interface::Interface, options: &Options) -> Compiled<Self> {
        kopt_passes::in_context(|context| {
            Self::from_gpu_module(context, context.parse("<bundle>", text)?, interface, options)
        })
    }

    fn lower_to_gpu<'c>(
        context: &'c Context,
        source: &Source,
        options: &Options,
    ) -> Option<(Module<'c>, interface::Interface)> {
        let raising = if options.variant.is_some() { Raising::ToArrays } else { Raising::KeepingPointers };
        kopt_passes::lower_to_gpu(
            context,
            source,
            &Options { keeps_races: options.check, raising, ..options.clone() },
        )
    }

    pub(crate) fn from_gpu_module(
        context: &Context,
        mut module: Module,
        interface: interface::Interface,
        options: &Options,
    ) -> Option<Self> {
        let lowered = info_span!("host").in_scope(|| lower::lower(&mut module, options))?;
        let _span = info_span!("jit").entered();
        let report =
            |cause| context.report(Diagnostic::error(None, format!("cannot compile for this host: {cause}")));

        let declared = module.op().children().into_iter().filter_map(kopt_program::symbol);
        let from_libdevice = declared.filter_map(|name| Some((name, libdevice::host_function(name)?)));
        let runtime = [
            (ACT, thread::act as *const ()),
            (FAIL, thread::act as _),
            (LOAD, thread::access::<false> as _),
            (STORE, thread::access::<true> as _),
        ];
        let imports = runtime.into_iter().chain(conversions::all());
        let code = Code::compile(
            llvm::Module::translate(module.op())?,
            options.optimize,
            imports.chain(from_libdevice),
        );
        let code = code.map_err(report).ok()?;

        let kernel = |(number, (signature, dynamic_shared_offset))| {
            let address = code.lookup(&lower::entry_name(number))?;
            // SAFETY: the lowering gives each entry this type, and the program keeps the code loaded.
            let entry = unsafe { std::mem::transmute::<usize, Entry>(address) };
            Ok(Kernel { signature, entry, dynamic_shared_offset })
        };
        let kernels =
            interface.kernels.into_iter().zip(lowered.dynamic_shared_offsets).enumerate().map(kernel);
        Some(Self {
            kernels: kernels.collect::<Result<_, _>>().map_err(report).ok()?,
            globals: lowered.globals,
            variables: interface.variables,
            plan: interface.plan,
            sites: lowered.sites,
            needs: lowered.needs,
            checks: options.check,
            _code: code,
        })
    }

    /// The kernels, in source order.
    pub fn signatures(&self) -> impl Iterator<Item = &interface::Kernel> {
        self.kernels.iter().map(|kernel| &kernel.signature)
    }

    /// The kernel at that position among them.
    pub fn signature(&self, kernel: usize) -> &interface::Kernel {
        &self.kernels[kernel].signature
    }

    /// The public device variables, with their addresses.
    pub fn variables(&self) -> Vec<(interface::Variable, u64)> {
        let address = |name: &str| self.globals[name].buffer.addresses().start;
        self.variables.iter().map(|variable| (variable.clone(), address(&variable.name))).collect()
    }

    /// Runs a kernel to its end.
    ///
    /// # Safety
    /// The arguments must match the kernel's signature, and their allocations must be live.
    pub unsafe fn launch(&self, kernel: usize, launch: &Launch) -> Result<(), Failure> {
        let variables = self
            .globals
            .values()
            .map(|global| Region { addresses: global.buffer.addresses(), written: !global.is_constant });
        Grid::new(
            self,
            &self.kernels[kernel],
            launch,
            variables.chain(launch.arguments.regions.clone()).collect(),
        )
        .run()
    }
}

impl Arguments {
    /// Adds the next value of the kernel ABI: a scalar's bytes, or an array's pointer, size or stride.
    pub fn push(&mut self, value: &[u8]) {
        self.bytes.extend(value);
        self.bytes.resize(self.bytes.len().next_multiple_of(ARGUMENT_BYTES), 0);
    }

    /// Ends an array with the allocation that it is a view of.
    pub fn push_allocation(&mut self, addresses: Range<u64>, written: bool) {
        [addresses.start, addresses.end - addresses.start]
            .iter()
            .for_each(|word| self.push(&word.to_ne_bytes()));
        self.allow(addresses, written);
    }

    /// Lets the kernel reach an allocation, which a bare pointer points into.
    pub fn allow(&mut self, addresses: Range<u64>, written: bool) {
        // Foreign arrays may overlap without being the same, and the checker needs one region for each byte.
        let mut whole = Region { addresses: addresses.clone(), written };
        let overlaps = |other: &mut Region| {
            other.addresses.start < addresses.end && addresses.start < other.addresses.end
        };
        for part in self.regions.extract_if(.., overlaps) {
            whole.addresses =
                whole.addresses.start.min(part.addresses.start)..whole.addresses.end.max(part.addresses.end);
            whole.written |= part.written;
        }
        self.regions.push(whole);
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::OutOfMemory(error)
    }
}
