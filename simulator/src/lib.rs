//! Runs kernels on the CPU, and checks them.
//!
//! A [`Program`] is a second lowering (`lower`) of the same `gpu.module` that the GPU starts from, compiled for the
//! host (`jit`). A launch (`run`) spreads blocks over the cores, and gives a stack of its own to each thread that
//! must wait. With checks, every access also goes to the race detector (`check`).
//!
//! A [`HostProgram`] is host code, compiled in the same way and run as one thread.

#[allow(unsafe_code)]
mod buffer;
mod check;
mod conversions;
mod findings;
#[allow(unsafe_code)]
mod host;
#[allow(unsafe_code)]
mod jit;
mod libdevice;
mod lower;
#[allow(unsafe_code)]
mod program;
#[allow(unsafe_code)]
mod run;
mod site;
pub mod tensor_map;

pub use buffer::Buffer;
pub use host::{Call, HostArray, HostProgram};
pub use program::{Arguments, Failure, Launch, Program};
pub use run::resident_blocks;
