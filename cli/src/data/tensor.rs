//! An array on the host, as NumPy would hold it: a vector's lanes are its last axis.

use std::fmt;

use kopt::ScalarType;

/// NumPy's own limit.
pub const MAX_RANK: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    /// In the host's byte order, which is little-endian wherever CUDA runs.
    pub bytes: Vec<u8>,
}

/// A kernel's type, with what the user's data says and the kernel does not care about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dtype {
    pub scalar: ScalarType,
    pub unsigned: bool,
    /// Whether a file of this type is big-endian.
    pub big_endian: bool,
}

impl Tensor {
    pub fn new(dtype: impl Into<Dtype>, shape: Vec<usize>, bytes: Vec<u8>) -> Self {
        Self { dtype: dtype.into(), shape, fortran_order: false, bytes }
    }

    pub fn into_row_major(self) -> Self {
        if !self.fortran_order {
            return self;
        }
        let size = self.dtype.scalar.size();
        let mut bytes = Vec::with_capacity(self.bytes.len());
        for mut rest in 0..self.bytes.len() / size {
            let mut position = 0;
            for extent in self.shape.iter().rev() {
                position = position * extent + rest % extent;
                rest /= extent;
            }
            bytes.extend_from_slice(&self.bytes[position * size..][..size]);
        }
        Self::new(self.dtype, self.shape, bytes)
    }
}

/// The bytes of an array, unless they overflow.
pub fn byte_count(scalar: ScalarType, shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(scalar.size(), |bytes, &size| bytes.checked_mul(size))
}

impl From<ScalarType> for Dtype {
    fn from(scalar: ScalarType) -> Self {
        Self { scalar, unsigned: false, big_endian: false }
    }
}

/// As MLIR spells it.
impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", if self.unsigned { "u" } else { "" }, self.scalar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reorders_from_fortran() {
        // np.arange(12).reshape(2, 3, 2).ravel("F")
        let bytes = vec![0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
        let tensor = Tensor { fortran_order: true, ..Tensor::new(ScalarType::I8, vec![2, 3, 2], bytes) };
        assert_eq!(
            tensor.into_row_major(),
            Tensor::new(ScalarType::I8, vec![2, 3, 2], Vec::from_iter(0..12))
        );
    }
}
