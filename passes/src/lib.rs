//! Analyses and lowerings from the kernel dialect to NVVM IR.

pub mod interface;
pub mod llvm;
pub mod mangle;
pub mod nvvm_ir;
mod target;

pub use target::Arch;
