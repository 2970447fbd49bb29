//! LLVM IR, which is where the lowering ends and where some inputs begin.
//!
//! [`llvm`] is a safe layer over LLVM, [`kernels`] reads a module's interface, and [`nvvm_ir`] prints it for libNVVM.

pub mod kernels;
pub mod llvm;
pub mod nvvm_ir;
