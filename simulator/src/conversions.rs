//! The conversions of 16-bit floats that LLVM's code calls, where the host has no instruction.
//!
//! The system's library may lack them. Such a float travels in the low bits of a float register, as if in an `f32`.

use half::{bf16, f16};
use kopt_program::rounding::round_to_odd;

pub fn all() -> [(&'static str, *const ()); 5] {
    [
        ("__extendhfsf2", f16_to_f32 as _),
        ("__truncsfhf2", f32_to_f16 as _),
        ("__truncsfbf2", f32_to_bf16 as _),
        ("__truncdfhf2", f64_to_f16 as _),
        ("__truncdfbf2", f64_to_bf16 as _),
    ]
}

extern "C" fn f16_to_f32(register: f32) -> f32 {
    f16::from_bits(register.to_bits() as u16).to_f32()
}

extern "C" fn f32_to_f16(x: f32) -> f32 {
    f32::from_bits(f16::from_f32(x).to_bits().into())
}

/// LLVM also sends a bf16 that it only moves through this, so an exact one keeps its bits, even as a signalling NaN.
extern "C" fn f32_to_bf16(x: f32) -> f32 {
    if x.to_bits() as u16 == 0 {
        return f32::from_bits(x.to_bits() >> 16);
    }
    f32::from_bits(bf16::from_f32(x).to_bits().into())
}

extern "C" fn f64_to_f16(x: f64) -> f32 {
    f32_to_f16(round_to_odd(x))
}

extern "C" fn f64_to_bf16(x: f64) -> f32 {
    f32_to_bf16(round_to_odd(x))
}
