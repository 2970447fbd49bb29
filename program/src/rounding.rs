//! The rules of conversions that the host and the devices share.

/// The f32 that rounds to a 16-bit float as `value` does.
///
/// Rounding to nearest twice could land on a tie and go the wrong way, so an inexact result has its last bit set.
pub fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | 1)
}

/// The width at which a cast from a float to an integer of `width` bits saturates, before it is truncated to those.
///
/// It is Numba's on a GPU, where only an f16 is converted straight to a byte.
pub fn saturated_width(is_f16: bool, width: u32) -> u32 {
    width.next_power_of_two().max(if is_f16 { 8 } else { 16 })
}
