//! Analyses and lowerings from the kernel dialect to NVVM IR.

pub mod interface;
mod target;

pub use target::Arch;
