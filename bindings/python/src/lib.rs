//! `kopt._native`: the Python package's classes, each a thin cover over the `kopt` crate's.
//!
//! A launch goes `kernel` or `dispatcher` and `call` → `argument` (what was passed) → `launch` (what the kernel takes).
//! The interpreter's lock is released for whatever compiles or waits. `kopt/_native.pyi` documents the classes.

mod argument;
mod array;
mod builder;
mod call;
mod classes;
mod copy;
mod data;
mod device;
mod dispatcher;
mod dtype;
mod export;
mod extend;
mod foreign;
mod host;
mod interrupt;
mod kernel;
mod launch;
mod module;
mod ordering;
mod scalar;
mod sequence;
mod staging;
mod stream;
mod torch;
mod view;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::builder::{Builder, Function, Global, Value, Variable, array_type};
    #[pymodule_export]
    use crate::classes::{Array, Device, Stream};
    #[pymodule_export]
    use crate::copy::{Pin, copy};
    use crate::data::Raise;
    #[pymodule_export]
    use crate::dispatcher::{Dispatcher, Launcher};
    #[pymodule_export]
    use crate::host::HostFunction;
    #[pymodule_export]
    use crate::kernel::{Kernel, Program};
    #[pymodule_export]
    use crate::module::{Link, Module};
    #[pymodule_export]
    use crate::stream::{Event, Graph};

    /// Its names are also those of the frontend's builder.
    #[pymodule]
    mod extend {
        #[pymodule_export]
        use crate::extend::{Attribute, Block, Builder, Op, Type, Value};
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn gpu_count(py: Python) -> usize {
        py.detach(kopt::cuda::gpu_count)
    }

    #[pyfunction]
    fn try_gpu_count(py: Python) -> PyResult<usize> {
        py.detach(kopt::cuda::try_gpu_count).raise(py)
    }

    #[pyfunction]
    fn driver_version(py: Python) -> PyResult<(u32, u32)> {
        py.detach(kopt::cuda::driver_version).raise(py)
    }

    #[pyfunction]
    fn toolkit_version(py: Python) -> PyResult<(u32, u32)> {
        py.detach(|| kopt::cuda::Toolkit::find()?.version()).raise(py)
    }

    #[pyfunction]
    fn cache_folder() -> Option<PathBuf> {
        kopt::cache::folder()
    }

    #[pyfunction]
    fn set_cache_folder(folder: Option<PathBuf>) {
        kopt::cache::set_folder(folder);
    }

    #[pyfunction]
    fn add_package_folder(folder: PathBuf) {
        kopt::cuda::add_package_folder(folder);
    }

    #[pyfunction]
    fn run_command(py: Python, args: Vec<OsString>) -> u8 {
        py.detach(|| kopt_cli::Command::default().run(&args))
    }
}
