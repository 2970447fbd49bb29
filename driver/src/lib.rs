//! Compiles with NVIDIA's libraries, and launches on a GPU or the simulator.
//!
//! The modules are in layers, and each imports only from its own and those above it:
//!
//! | layer | modules |
//! |---|---|
//! | plain data | `error`, `value`, `launch`, `properties`, `artifact` |
//! | NVIDIA's libraries | `probe`, `toolkit` |
//! | compiling | `link`, `options`, `cache`, `linker`, `manifest`, `compile`, `cuda`, `bundle`, `module` |
//! | memory and the order of work | `device`, `array`, `order`, `argument`, and `backend`, the traits that a kind of device implements |
//! | kinds of device | `gpu`, `cpu`, `open` |
//! | launching | `gate`, `variant`, `deferred`, `kernel`, `bundler`, and `host`, which runs host code |
//!
//! Only within the fourth do modules need each other: an array has a device, whose streams hold the arrays in use.

mod abi;
mod argument;
mod array;
mod artifact;
mod backend;
mod bundle;
mod bundler;
pub mod cache;
mod compile;
mod cpu;
mod cuda;
mod deferred;
mod device;
mod error;
mod exit;
mod gate;
mod gpu;
mod host;
mod kernel;
mod launch;
mod link;
mod linker;
mod manifest;
mod module;
mod open;
mod options;
mod order;
mod probe;
mod properties;
mod reproducer;
#[cfg(test)]
mod tests;
mod toolkit;
mod value;
mod variant;
mod walk;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use argument::{Argument, OwnedArgument};
pub use array::tensor_map::Tiles;
pub use array::{Array, MemoryKind};
pub use artifact::{Artifact, Stage};
pub use cuda::Cuda;
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use host::{HostFunction, Returned};
pub use kernel::{Explanation, Kernel, Program};
pub use launch::{Dim3, Launch};
pub use link::Link;
pub use module::Module;
pub use options::{DebugInfo, OptLevel, Options};
pub use order::{Event, Graph, Stream};
pub use probe::{driver_version, gpu_count, gpu_holding, try_gpu_count};
pub use properties::{Properties, Resources};
pub use toolkit::{Files, Toolkit, add_package_folder, cuda_to_cubin};
pub use value::{Element, Scalar};

/// Locks whatever a panic has left. Nothing here is half changed across a call that may panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
