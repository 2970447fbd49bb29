//! Tensor maps, by which one thread has a tile of an array copied.

use kopt_program::interface::ScalarType;
use kopt_simulator::tensor_map::{Dimension, MAX_DIMENSIONS, TensorMap};

use crate::{Array, Error, Result};

/// The tiles that a [tensor map](Array::tensor_map) copies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tiles {
    /// At most 256 along each dimension.
    pub shape: Vec<usize>,
    /// The bytes within which shared memory has its chunks of 16 swizzled: 0, 32, 64 or 128.
    pub swizzle: usize,
    /// Whether floats outside the array read as NaN, and not as zero.
    pub fills_nan: bool,
}

impl Tiles {
    /// Without a swizzle, and with zeros outside the array.
    pub fn new(shape: &[usize]) -> Self {
        Self { shape: shape.into(), swizzle: 0, fills_nan: false }
    }
}

impl Array {
    /// CUDA's `CUtensorMap` of this array, as 128 bytes on its device. A kernel takes it for a `!nvgpu.tensormap.descriptor`.
    ///
    /// The map keeps the array alive, and a launch that is given the map counts as using the array.
    pub fn tensor_map(&self, tiles: &Tiles) -> Result<Self> {
        let map =
            self.describe(tiles).map_err(|why| Error::invalid(format!("cannot make a tensor map: {why}")))?;
        let words = self.device().backend().encode(&map, self.element().scalar)?;
        let array =
            Self::from_slice(self.device(), &words)?.view_as(ScalarType::I8.into(), 0, &[128], &[1])?;
        array.memory().described.get_or_init(|| self.clone());
        Ok(array)
    }

    /// These are CUDA's rules.
    fn describe(&self, tiles: &Tiles) -> Result<TensorMap, String> {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_owned()) };
        let (rank, bytes, scalar) = (self.shape().len(), self.element().size(), self.element().scalar);
        require((1..=MAX_DIMENSIONS).contains(&rank), "the array must have 1 to 5 dimensions")?;
        require(tiles.shape.len() == rank, "a tile must have as many dimensions as the array")?;
        require(bytes == scalar.size() && bytes <= 8, "the elements must be real numbers")?;
        require(!self.is_read_only(), "the array is read-only")?;
        require(
            self.shape().iter().all(|size| (1..1 << 32).contains(size)),
            "each size must be from 1 to 2³² − 1",
        )?;
        let is_aligned = |stride: &isize| {
            (0..1 << 40).contains(&(stride * bytes as isize)) && stride * bytes as isize % 16 == 0
        };
        require(
            self.strides()[rank - 1] == 1
                && self.strides()[..rank - 1].iter().all(is_aligned)
                && self.address.is_multiple_of(16),
            "the array's rows must be contiguous, and start at multiples of 16 bytes",
        )?;
        require(
            tiles.shape.iter().all(|size| (1..=256).contains(size)),
            "a tile has 1 to 256 elements along each dimension",
        )?;
        let row = tiles.shape[rank - 1] * bytes;
        require(row.is_multiple_of(16), "a tile's rows must take a multiple of 16 bytes")?;
        require(matches!(tiles.swizzle, 0 | 32 | 64 | 128), "the swizzle must be 0, 32, 64 or 128")?;
        require(
            tiles.swizzle == 0 || row <= tiles.swizzle,
            "a tile's rows may take as many bytes as the swizzle at most",
        )?;
        let is_float =
            matches!(scalar, ScalarType::F16 | ScalarType::BF16 | ScalarType::F32 | ScalarType::F64);
        require(is_float || !tiles.fills_nan, "only floats can be NaN")?;

        let dimension = |axis: usize| Dimension {
            size: self.shape()[axis] as u32,
            tile: tiles.shape[axis] as u32,
            stride: self.strides()[axis] as u64 * bytes as u64,
        };
        Ok(TensorMap {
            address: self.address,
            element_bytes: bytes as u64,
            swizzle: tiles.swizzle as u64,
            fill: if tiles.fills_nan { u64::MAX } else { 0 },
            dimensions: (0..rank).rev().map(dimension).collect(),
        })
    }
}
