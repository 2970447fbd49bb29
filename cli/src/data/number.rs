//! One number, between its text and its bytes.

use half::{bf16, f16};
use kopt::ScalarType::{self, *};

use super::tensor::Dtype;

/// Appends the number's bytes. An integer may be in the signed or the unsigned range; a float is rounded to nearest.
pub fn parse(text: &str, scalar: ScalarType, bytes: &mut Vec<u8>) -> Result<(), String> {
    let parsed = match scalar {
        I1 => match text {
            "0" | "false" | "False" => Some(vec![0]),
            "1" | "true" | "True" => Some(vec![1]),
            _ => None,
        },
        I8 | I16 | I32 | I64 => {
            let bits = 8 * scalar.size();
            let value = integer(text).filter(|value| (-1 << (bits - 1)..1 << bits).contains(value));
            value.map(|value| value.to_le_bytes()[..scalar.size()].to_vec())
        }
        Complex64 | Complex128 => {
            let (real, imaginary) = complex(text);
            let parts = [real, imaginary].map(|part| float(part, component(scalar)));
            parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        }
        _ => float(text, scalar),
    };
    bytes.extend(parsed.ok_or_else(|| format!("'{text}' is not a value of {scalar}"))?);
    Ok(())
}

/// The shortest text that [`parse`] reads back as the same number.
pub fn format(bytes: &[u8], dtype: Dtype) -> String {
    match dtype.scalar {
        I1 => (bytes[0] != 0).to_string(),
        I8 | I16 | I32 | I64 => {
            let negative = !dtype.unsigned && bytes[bytes.len() - 1] >= 0x80;
            let mut extended = [if negative { 0xff } else { 0 }; 16];
            extended[..bytes.len()].copy_from_slice(bytes);
            i128::from_le_bytes(extended).to_string()
        }
        Complex64 | Complex128 => {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            let [real, imaginary] =
                [real, imaginary].map(|part| format(part, component(dtype.scalar).into()));
            format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
        }
        scalar => match widen(bytes, scalar) {
            value if value.is_nan() => "nan".to_owned(),
            value if scalar == F64 => format!("{value:?}"),
            value => {
                let rounded = (0..9).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
                let mut exact = rounded.filter(|&short| round(short, scalar).starts_with(bytes));
                format!("{:?}", exact.next().unwrap_or(value))
            }
        },
    }
}

/// The type of each half of a complex number; any other type is its own component.
pub fn component(scalar: ScalarType) -> ScalarType {
    match scalar {
        Complex64 => F32,
        Complex128 => F64,
        _ => scalar,
    }
}

/// The nearest value of a float type, in the first bytes.
pub fn round(value: f64, float: ScalarType) -> [u8; 8] {
    let to_odd = || kopt_program::rounding::round_to_odd(value);
    u64::to_le_bytes(match float {
        F16 => f16::from_f32(to_odd()).to_bits().into(),
        BF16 => bf16::from_f32(to_odd()).to_bits().into(),
        F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    })
}

fn widen(bytes: &[u8], float: ScalarType) -> f64 {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match float {
        F16 => f16::from_bits(bits as u16).into(),
        BF16 => bf16::from_bits(bits as u16).into(),
        F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
        None => text.parse().ok(),
    }
}

/// A finite number that the type can only hold as infinity is refused.
fn float(text: &str, float: ScalarType) -> Option<Vec<u8>> {
    let value = if float == F32 { text.parse::<f32>().ok()?.into() } else { text.parse().ok()? };
    let bytes = round(value, float)[..float.size()].to_vec();
    let overflowed = widen(&bytes, float).is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    (!overflowed).then_some(bytes)
}

/// The parts of Python's `1.5`, `2j` and `(1.5-2j)`.
fn complex(text: &str) -> (&str, &str) {
    let text = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text);
    let Some(text) = text.strip_suffix('j') else { return (text, "0") };
    let mut signs = text.rmatch_indices(['+', '-']).map(|(at, _)| at);
    match signs.find(|&at| at > 0 && !text[..at].ends_with(['e', 'E'])) {
        Some(at) => text.split_at(at),
        None => ("0", text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(text: &str, scalar: ScalarType) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        parse(text, scalar, &mut bytes).ok().map(|()| bytes)
    }

    #[test]
    fn integers_span_both_ranges() {
        for (text, byte) in [("-128", 0x80), ("-1", 0xff), ("255", 0xff), ("0x7f", 0x7f)] {
            assert_eq!(bytes(text, I8), Some(vec![byte]));
        }
        assert_eq!(bytes("18446744073709551615", I64), Some(vec![0xff; 8]));
        for text in ["-129", "256", "1.0", "", "0x-1"] {
            assert_eq!(bytes(text, I8), None, "{text}");
        }
    }

    #[test]
    fn floats_round_once() {
        // Just above the tie between 1 and the next f16; as an f32 it is the tie itself.
        assert_eq!(bytes("1.00048828126", F16), Some(0x3c01u16.to_le_bytes().to_vec()));
        assert_eq!(bytes("1.00048828125", F16), Some(0x3c00u16.to_le_bytes().to_vec()));
        assert_eq!(bytes("-0.0", F32), Some(vec![0, 0, 0, 0x80]));
        assert_eq!(bytes("-1e-60", BF16), Some(vec![0, 0x80]));
    }

    #[test]
    fn a_finite_number_never_becomes_infinite() {
        assert_eq!(bytes("70000", F16), None);
        assert_eq!(bytes("1e39", F32), None);
        assert_eq!(bytes("-inf", F16), Some(vec![0, 0xfc]));
    }

    #[test]
    fn complex_numbers_are_pythons() {
        let pair = |real: f32, imaginary: f32| Some([real.to_le_bytes(), imaginary.to_le_bytes()].concat());
        assert_eq!(bytes("(1e+2-2e-1j)", Complex64), pair(100.0, -0.2));
        assert_eq!(bytes("-2j", Complex64), pair(0.0, -2.0));
        assert_eq!(bytes("3", Complex64), pair(3.0, 0.0));
        assert_eq!(bytes("1+j", Complex64), None);
    }

    #[test]
    fn prints_the_shortest_text() {
        let cases = [("0.1", F16), ("0.1", F32), ("-0.0", BF16), ("1e300", F64), ("nan", F32), ("-inf", F16)];
        for (text, scalar) in cases.into_iter().chain([("1.5-2.0j", Complex128), ("-7", I16), ("true", I1)]) {
            assert_eq!(format(&bytes(text, scalar).unwrap(), scalar.into()), text);
        }
        assert_eq!(format(&[0xff], Dtype { unsigned: true, ..I8.into() }), "255");
    }
}
