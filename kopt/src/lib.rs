//! A GPU kernel compiler on MLIR.
//!
//! Parse or [`build`] a [`Module`]. Then either [`compile`](Module::compile) it to any [`Stage`], which needs no GPU,
//! or [`load`](Device::load) it on a [`Device`] and [`launch`](Kernel::launch) a kernel on numbers and [`Array`]s.
//!
//! ```
//! use kopt::{Array, Device, Launch, Module, Options};
//!
//! # kopt::cache::set_folder(None);
//! let text = "kernel.func @scale(%a: f32, %x: memref<?xf32>) {
//!     %i = kernel.thread_id x
//!     %old = memref.load %x[%i] : memref<?xf32>
//!     %new = arith.mulf %a, %old : f32
//!     memref.store %new, %x[%i] : memref<?xf32>
//!     kernel.return
//! }";
//! let module = Module::parse("scale.mlir", text)?;
//! let device = Device::open("auto")?;
//! let scale = device.load(&module, &Options::default())?.kernel("scale")?;
//! let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! scale.launch(Launch::new(1, 3), &[2.0f32.into(), (&x).into()])?;
//! assert_eq!(x.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), kopt::Error>(())
//! ```
//!
//! Bad input is an [`Error`], which carries [`Diagnostic`]s as data; nothing here exits, and nothing prints
//! but a kernel's fault that is still unread when the process ends. Every type may be
//! shared between threads. Each stage of a compilation is a [`tracing`](https://docs.rs/tracing) span.
//!
//! Kernels are trusted as C functions are: on a GPU, one may reach whatever address it computes. Ordering the uses of
//! one array by several threads or streams is up to the caller.
//!
//! What these pages do not show is for kopt's own command, bindings and tests, and may change in any release. So may
//! the form that `serde` gives a type.
//!
//! The features `melior` and `cudarc` each add a module of that name, for programs that use those crates.
#![warn(missing_docs)]

pub mod build;
#[cfg(feature = "cudarc")]
pub mod cudarc;
#[cfg(feature = "melior")]
pub mod melior;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;

pub use kopt_dialects::{Diagnostic, Severity, SourceLocation};
pub use kopt_driver::{
    Argument, Array, Artifact, Cuda, DebugInfo, Device, Dim3, Element, Error, ErrorKind, Event, Explanation,
    Graph, HostFunction, Kernel, Launch, Link, MemoryKind, Module, OptLevel, Options, OwnedArgument, Program,
    Properties, Resources, Result, Returned, Scalar, Stage, Stream, Tiles,
};
#[doc(hidden)]
pub use kopt_program::Merge;
pub use kopt_program::interface::{ArrayType, ElementType, Kernel as Signature, Parameter, ScalarType};
pub use kopt_program::{Arch, ParseArchError};

/// The cache on disk, which [`Module::parse`], [`Module::compile`] and [`Device::load`] look in first.
pub mod cache {
    pub use kopt_driver::cache::{Usage, clear, folder, set_folder, usage};
}

/// Passes and dialects of one's own. The manual's page on extending kopt says where they run.
///
/// ```
/// use kopt::extend::{Builder, Pass, Point};
/// use kopt::{Module, Options, Stage};
///
/// # kopt::cache::set_folder(None);
/// # let module = Module::parse("saxpy.mlir", include_str!("../../examples/saxpy.mlir"))?;
/// let unfuse = Pass::new("unfuse", |module| {
///     for op in module.walk().into_iter().filter(|op| op.name() == "math.fma") {
///         let (b, operands) = (Builder::before(op), op.operands());
///         let product = b.op("arith.mulf", &operands[..2])?;
///         op.replace(&[b.op("arith.addf", &[product, operands[2]])?])?;
///     }
///     Ok(())
/// });
/// let mut options = Options::default();
/// options.passes.push((Point::Kernel, unfuse));
/// assert!(module.compile(Stage::Gpu, &options)?.text().unwrap().contains("arith.mulf"));
/// # Ok::<(), kopt::Error>(())
/// ```
pub mod extend {
    pub use kopt_dialects::extension::{Attribute, Block, Builder, Op, Pass, Result, Type, Value};
    pub use kopt_passes::extension::{Dialect, Point};
}

/// What this machine has of NVIDIA's: the driver, and GPUs.
pub mod cuda {
    #[doc(hidden)]
    pub use kopt_driver::{Files, Toolkit, add_package_folder};
    pub use kopt_driver::{driver_version, gpu_count, gpu_holding, try_gpu_count};
}
