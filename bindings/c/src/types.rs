//! Element types as numbers: the scalar in the low byte, and a vector's lanes above it.

use kopt::{ElementType, ScalarType};

use crate::boundary::{Result, answer, invalid, need};
use crate::error::kopt_error;

/// The type of a scalar or of an array's elements: a `KOPT_TYPE_` constant, or what `kopt_type_vector` gives.
pub type kopt_type = u32;

/// A boolean, one byte in memory.
pub const KOPT_TYPE_I1: kopt_type = 1;
/// An 8-bit integer. Integers are signless.
pub const KOPT_TYPE_I8: kopt_type = 2;
/// A 16-bit integer.
pub const KOPT_TYPE_I16: kopt_type = 3;
/// A 32-bit integer.
pub const KOPT_TYPE_I32: kopt_type = 4;
/// A 64-bit integer; at a launch, also an `index` or an address.
pub const KOPT_TYPE_I64: kopt_type = 5;
/// IEEE half precision.
pub const KOPT_TYPE_F16: kopt_type = 6;
/// The upper half of a `float`.
pub const KOPT_TYPE_BF16: kopt_type = 7;
/// A `float`.
pub const KOPT_TYPE_F32: kopt_type = 8;
/// A `double`.
pub const KOPT_TYPE_F64: kopt_type = 9;
/// A complex number of two `float`s.
pub const KOPT_TYPE_COMPLEX64: kopt_type = 10;
/// A complex number of two `double`s.
pub const KOPT_TYPE_COMPLEX128: kopt_type = 11;

const SCALARS: [(kopt_type, ScalarType); 11] = [
    (KOPT_TYPE_I1, ScalarType::I1),
    (KOPT_TYPE_I8, ScalarType::I8),
    (KOPT_TYPE_I16, ScalarType::I16),
    (KOPT_TYPE_I32, ScalarType::I32),
    (KOPT_TYPE_I64, ScalarType::I64),
    (KOPT_TYPE_F16, ScalarType::F16),
    (KOPT_TYPE_BF16, ScalarType::BF16),
    (KOPT_TYPE_F32, ScalarType::F32),
    (KOPT_TYPE_F64, ScalarType::F64),
    (KOPT_TYPE_COMPLEX64, ScalarType::Complex64),
    (KOPT_TYPE_COMPLEX128, ScalarType::Complex128),
];

/// The type of a short vector, such as CUDA's `float4`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_type_vector(
    scalar: kopt_type,
    lanes: usize,
    result: Option<&mut kopt_type>,
) -> Option<Box<kopt_error>> {
    answer(result, || match (decode(scalar)?, u8::try_from(lanes)) {
        (ElementType { scalar, lanes: None }, Ok(lanes @ 1..)) => {
            Ok(encode(ElementType { scalar, lanes: Some(lanes) }))
        }
        (element, _) => Err(invalid(format!("there is no vector of {lanes} lanes of {element}"))),
    })
}

/// The type of each lane, and their number. A scalar gives itself, and 0.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_type_lanes(
    element: kopt_type,
    scalar: Option<&mut kopt_type>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || {
        let element = decode(element)?;
        *need(scalar, "scalar")? = encode(element.scalar.into());
        Ok(element.lanes.unwrap_or(0).into())
    })
}

/// The bytes that a value takes in memory. A 3-vector is padded to four lanes.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_type_size(element: kopt_type, result: Option<&mut usize>) -> Option<Box<kopt_error>> {
    answer(result, || Ok(decode(element)?.size()))
}

pub(crate) fn decode(code: kopt_type) -> Result<ElementType> {
    match (SCALARS.iter().find(|(own, _)| *own == code & 0xff), u8::try_from(code >> 8)) {
        (Some(&(_, scalar)), Ok(lanes)) => Ok(ElementType { scalar, lanes: (lanes > 0).then_some(lanes) }),
        _ => Err(invalid(format!("{code} is not a kopt_type"))),
    }
}

pub(crate) fn encode(element: ElementType) -> kopt_type {
    let (code, _) = SCALARS.iter().find(|(_, own)| *own == element.scalar).expect("every scalar has a code");
    code | u32::from(element.lanes.unwrap_or(0)) << 8
}
