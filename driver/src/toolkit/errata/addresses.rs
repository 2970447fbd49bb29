//! Keeps the code generator of CUDA 12.8 to 13.1, for targets before sm_100, from adding a constant to an address twice.
//!
//! Its strength reduction computes one address from an earlier one in the same array. If both have a constant part, and the
//! earlier one is in a loop whose stride is not known, the result may hold that part twice:
//!
//! ```text
//! for i in 1..41: a[i, y + 1] = …       →   p = &a[1, y + 1]; loop: *p = …; p += stride
//! … = a[u, y + 2]                           … = *(p + (u - 41) * stride + 2)         where + 1 is right
//! ```
//!
//! The PTX shows no sign of that. So the pass is run one level below its default of 4, the only level that has shown the fault.
//!
//! The switch is not documented. It is given to every release, since libNVVM 12.8 to 13.5 ignore one that they do not know.
//! libNVVM keeps the setting, also for its other users in the process.

use kopt_program::Arch;

/// For libNVVM.
pub fn generator_switches(arch: Arch) -> impl Iterator<Item = String> {
    let switches = ["-Xllc", "-do-base-address-strength-reduce=3"];
    switches.into_iter().filter(move |_| arch.number() < 100).map(String::from)
}

/// For NVRTC and for nvJitLink's optimiser, which each hold a copy of the code generator.
pub fn forwarded_switches(arch: Arch) -> impl Iterator<Item = String> {
    generator_switches(arch).map(|switch| format!("-Xnvvm={switch}"))
}
