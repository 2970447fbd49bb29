//! What a device offers, and what a kernel takes of it.

use kopt_program::{Arch, interface};

/// What does not change about a device. The simulator has an H100's limits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The product's name, for people.
    pub name: String,
    /// The number of a GPU, as in `gpu:N`.
    pub ordinal: Option<usize>,
    /// The architecture of a GPU.
    pub arch: Option<Arch>,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The most threads that one multiprocessor holds.
    pub max_threads_per_multiprocessor: usize,
    /// The most blocks of a grid along x, y and z.
    pub max_grid: [usize; 3],
    /// The most threads of a block along x, y and z.
    pub max_block: [usize; 3],
    /// The most threads of a block in all.
    pub max_threads: usize,
    /// The most shared memory of a block, static and dynamic together.
    pub max_shared_bytes: usize,
}

/// What a kernel takes of its device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The registers of each thread; 0 on the simulator.
    pub registers: usize,
    /// The local memory of each thread, spilled registers included; 0 on the simulator.
    pub local_bytes: usize,
    /// The shared memory that the kernel declares for each block.
    pub static_shared_bytes: usize,
    /// The most threads that a block can have, given the registers and the kernel's own bound.
    pub max_threads: usize,
}

impl Resources {
    /// What the source alone says.
    pub(crate) fn declared(kernel: &interface::Kernel, limits: &Properties) -> Self {
        Self {
            registers: 0,
            local_bytes: 0,
            static_shared_bytes: kernel.static_shared_bytes as usize,
            max_threads: limits.max_threads.min(kernel.max_threads.unwrap_or(u32::MAX) as usize),
        }
    }
}
