//! Loaded modules and their kernels.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use kopt::{Kernel, Program, Resources};
use num_enum::TryFromPrimitive;

use crate::array::kopt_array;
use crate::boundary::{answer, choice, free, make, need, text};
use crate::device::kopt_device;
use crate::error::{Diagnostics, kopt_diagnostic, kopt_error};
use crate::module::kopt_module;
use crate::options::kopt_options;
use crate::signature::kopt_signature;

/// A module that is loaded on a device, with its own instance of each device variable.
pub struct kopt_program {
    pub(crate) inner: Program,
    diagnostics: Diagnostics,
}

/// A kernel that is ready to launch.
pub struct kopt_kernel {
    pub(crate) inner: Kernel,
    signature: kopt_signature,
}

/// What `kopt_kernel_query` can tell.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_kernel_fact {
    /// The registers of each thread; 0 on the simulator.
    Registers,
    /// The local memory of each thread, spilled registers included; 0 on the simulator.
    LocalBytes,
    /// The shared memory that the kernel declares for each block.
    StaticSharedBytes,
    /// The most threads that a block can have, given the registers and the kernel's own bound.
    MaxThreads,
}

/// Compiles a module for a device, and loads it. NULL options are the defaults.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_program_load(
    device: Option<&kopt_device>,
    module: Option<&kopt_module>,
    options: Option<&kopt_options>,
    result: Option<&mut *mut kopt_program>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let inner = need(device, "device")?
            .inner
            .load(&need(module, "module")?.inner, &kopt_options::get(options))?;
        Ok(kopt_program { diagnostics: Diagnostics::new(inner.diagnostics()), inner })
    })
}

/// The kernel that the source calls `name`.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_program_kernel(
    program: Option<&kopt_program>,
    name: *const c_char,
    result: Option<&mut *mut kopt_kernel>,
) -> Option<Box<kopt_error>> {
    make(result, || {
        let inner = need(program, "program")?.inner.kernel(text(name, "name")?)?;
        Ok(kopt_kernel { signature: kopt_signature::new(inner.signature()), inner })
    })
}

/// The public `memref.global` of that name, for the host to read and write.
#[must_use]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_program_variable(
    program: Option<&kopt_program>,
    name: *const c_char,
    result: Option<&mut *mut kopt_array>,
) -> Option<Box<kopt_error>> {
    make(result, || Ok(kopt_array { inner: need(program, "program")?.inner.variable(text(name, "name")?)? }))
}

/// The first of its compilation's warnings and remarks, or NULL.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_program_diagnostics(program: Option<&kopt_program>) -> Option<&kopt_diagnostic> {
    program?.diagnostics.first()
}

/// Frees a program.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_program_free(program: Option<Box<kopt_program>>) {
    free(program);
}

/// Its name and parameters.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_kernel_signature(
    kernel: Option<&kopt_kernel>,
    result: Option<&mut *const kopt_signature>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(&raw const need(kernel, "kernel")?.signature))
}

/// A fact about what it takes of the device.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_kernel_query(
    kernel: Option<&kopt_kernel>,
    fact: MaybeUninit<kopt_kernel_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(choice(fact)?.of(need(kernel, "kernel")?.inner.resources())))
}

/// How many blocks, with these threads and dynamic shared bytes, the whole device holds at once.
/// It is the largest grid of a kernel that has a `grid_sync`, and 0 if no such block can be launched.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_kernel_resident_blocks(
    kernel: Option<&kopt_kernel>,
    threads: usize,
    shared_bytes: usize,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(kernel, "kernel")?.inner.resident_blocks(threads, shared_bytes)?))
}

/// Frees a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn kopt_kernel_free(kernel: Option<Box<kopt_kernel>>) {
    free(kernel);
}

impl kopt_kernel_fact {
    pub(crate) fn of(self, resources: &Resources) -> usize {
        match self {
            Self::Registers => resources.registers,
            Self::LocalBytes => resources.local_bytes,
            Self::StaticSharedBytes => resources.static_shared_bytes,
            Self::MaxThreads => resources.max_threads,
        }
    }
}
