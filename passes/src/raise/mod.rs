//! Passes that take other dialects up to the `kernel` dialect, so that one optimiser and one checker serve them all.

pub mod gpu;
pub mod llvm;
pub mod nvgpu;
