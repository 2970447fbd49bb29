//! Rust's numbers as a kernel's values.

use kopt_program::interface::{ElementType, ScalarType};

use crate::{Error, Result};

/// The size of the largest value, a vector of four 64-bit numbers.
const LARGEST: usize = 32;

/// A value of any element type, for a scalar parameter.
///
/// ```
/// # use kopt_driver::*;
/// # cache::set_folder(None);
/// let pair = Scalar::from([1i16, 2]);
/// assert_eq!(pair.element().to_string(), "vector<2xi16>");
/// assert_eq!(pair, Scalar::from_bytes(<[i16; 2]>::TYPE, &[1, 0, 2, 0])?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    element: ElementType,
    bytes: [u8; LARGEST],
}

impl Scalar {
    /// The value that has these bytes in memory. Any byte but 0 is a true `i1`.
    pub fn from_bytes(element: impl Into<ElementType>, bytes: &[u8]) -> Result<Self> {
        let (element, given) = (element.into(), bytes.len());
        let size = element.size();
        if size > LARGEST {
            return Err(Error::invalid(format!(
                "a value has at most {LARGEST} bytes, but {element} has {size}"
            )));
        }
        if given != size {
            return Err(Error::invalid(format!("{element} has {size} bytes, but {given} were given")));
        }
        let mut scalar = Self { element, bytes: [0; LARGEST] };
        scalar.bytes[..size].copy_from_slice(bytes);
        if element.scalar == ScalarType::I1 {
            scalar.bytes = scalar.bytes.map(|byte| u8::from(byte != 0));
        }
        Ok(scalar)
    }

    /// Its type.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Its bytes in memory.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.element.size()]
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        let mut bytes = [0; LARGEST];
        value.store(&mut bytes[..size_of::<T>()]);
        Self { element: T::TYPE, bytes }
    }
}

/// A Rust type that stands for an element type.
///
/// These are `bool`, the integers of up to 64 bits (signed or not, since a kernel's are signless), `f32`, `f64`,
/// the `half` crate's `f16` and `bf16`, and short arrays of those numbers, for vectors. Complex numbers go as bytes.
pub trait Element: Copy + Bytes {
    /// The element type.
    const TYPE: ElementType;
}

/// Conversion to and from exactly `size_of::<Self>()` bytes. It is not exported, which seals [`Element`].
pub trait Bytes {
    #[doc(hidden)]
    fn store(self, bytes: &mut [u8]);
    #[doc(hidden)]
    fn load(bytes: &[u8]) -> Self;
}

impl Element for bool {
    const TYPE: ElementType = ElementType { scalar: ScalarType::I1, lanes: None };
}

impl Bytes for bool {
    fn store(self, bytes: &mut [u8]) {
        bytes[0] = self.into();
    }

    fn load(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }
}

impl<T: Element, const N: usize> Bytes for [T; N] {
    fn store(self, bytes: &mut [u8]) {
        self.into_iter()
            .zip(bytes.chunks_exact_mut(size_of::<T>()))
            .for_each(|(lane, bytes)| lane.store(bytes));
    }

    fn load(bytes: &[u8]) -> Self {
        std::array::from_fn(|lane| T::load(&bytes[lane * size_of::<T>()..][..size_of::<T>()]))
    }
}

macro_rules! numbers {
    ($($number:ty: $scalar:ident, vectors of $($lanes:literal)*;)*) => {$(
        impl Element for $number {
            const TYPE: ElementType = ElementType { scalar: ScalarType::$scalar, lanes: None };
        }

        $(impl Element for [$number; $lanes] {
            const TYPE: ElementType = ElementType { scalar: ScalarType::$scalar, lanes: Some($lanes) };
        })*

        impl Bytes for $number {
            #[inline]
            fn store(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_ne_bytes());
            }

            #[inline]
            fn load(bytes: &[u8]) -> Self {
                Self::from_ne_bytes(std::array::from_fn(|i| bytes[i]))
            }
        }
    )*};
}

numbers! {
    i8: I8, vectors of 1 2 3 4;
    u8: I8, vectors of 1 2 3 4;
    i16: I16, vectors of 1 2 3 4;
    u16: I16, vectors of 1 2 3 4;
    i32: I32, vectors of 1 2 3 4;
    u32: I32, vectors of 1 2 3 4;
    i64: I64, vectors of 1 2 3 4;
    u64: I64, vectors of 1 2 3 4;
    isize: I64, vectors of;
    usize: I64, vectors of;
    half::f16: F16, vectors of 1 2 3 4 8;
    half::bf16: BF16, vectors of 1 2 3 4 8;
    f32: F32, vectors of 1 2 3 4;
    f64: F64, vectors of 1 2 3 4;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_of_three_is_padded() {
        assert_eq!(Scalar::from([1u8, 2, 3]).bytes(), [1, 2, 3, 0]);
    }

    #[test]
    fn bytes_must_fill_the_type() {
        assert_eq!(Scalar::from_bytes(ScalarType::I16, &(-2i16).to_ne_bytes()), Ok(Scalar::from(-2i16)));
        let error = Scalar::from_bytes(ScalarType::F32, &[0; 8]).unwrap_err();
        assert_eq!(error.to_string(), "error: f32 has 4 bytes, but 8 were given");
    }
}
