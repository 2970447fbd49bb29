//! Rounding a double to a 16-bit float on the host.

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
