//! Passes that take a program one level down.

pub mod arrays;
pub mod complex;
pub mod finalize;
pub mod flatten;
pub mod kernel_to_gpu;
pub mod kernel_to_nvvm;
pub mod math;
pub mod switches;
