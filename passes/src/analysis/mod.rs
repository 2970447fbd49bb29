//! Facts about a program. Nothing here changes the IR.

pub mod accesses;
pub mod arrays;
pub mod calls;
mod flood;
pub mod integers;
pub mod interface;
pub mod llvm_kernels;
pub mod uniformity;
pub mod variance;
pub mod waits;
