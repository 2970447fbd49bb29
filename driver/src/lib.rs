//! Compiles with NVIDIA's libraries, and launches on a GPU or the simulator.
//!
//! Compiling goes `module` → `compile` → `toolkit`. Running goes `device` → `kernel` → `gate` → `variant`, then `order`, and
//! then through the traits of `backend`, which are all that a kind of device implements. `host` runs host code on top of all that.

mod abi;
mod array;
mod backend;
mod bundle;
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
mod manifest;
mod module;
mod options;
mod order;
mod reproducer;
#[cfg(test)]
mod tests;
mod toolkit;
mod value;
mod variant;
mod walk;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use array::tensor_map::Tiles;
pub use array::{Array, MemoryKind};
pub use compile::{Artifact, Stage};
pub use cuda::Cuda;
pub use device::{Device, Properties};
pub use error::{Error, ErrorKind, Result};
pub use gpu::{driver_version, gpu_count, gpu_holding, try_gpu_count};
pub use host::{HostFunction, Returned};
pub use kernel::{Explanation, Kernel, Program, Resources};
pub use launch::{Argument, Dim3, Launch, OwnedArgument};
pub use link::Link;
pub use module::Module;
pub use options::{DebugInfo, OptLevel, Options};
pub use order::{Event, Graph, Stream};
pub use toolkit::{Files, Toolkit, add_package_folder, cuda_to_cubin};
pub use value::{Element, Scalar};

/// Locks whatever a panic has left. Nothing here is half changed across a call that may panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
