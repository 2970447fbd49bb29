//! A tensor map, as the simulator lays out its 128 bytes. CUDA's own layout is opaque.

pub const MAX_DIMENSIONS: usize = 5;

/// An array, and the tile of it that one instruction copies.
pub struct TensorMap {
    pub address: u64,
    pub element_bytes: u64,
    /// The bytes within which chunks of 16 are swizzled, or 0.
    pub swizzle: u64,
    /// The bits of an element outside the array.
    pub fill: u64,
    /// The last one of the array comes first.
    pub dimensions: Vec<Dimension>,
}

#[derive(Clone, Copy)]
pub struct Dimension {
    pub size: u32,
    pub tile: u32,
    /// In bytes.
    pub stride: u64,
}

impl TensorMap {
    pub fn to_words(&self) -> [u64; 16] {
        let mut words = [0; 16];
        words[..4].copy_from_slice(&[self.address, self.element_bytes, self.swizzle, self.fill]);
        for (pair, dimension) in words[4..].chunks_mut(2).zip(&self.dimensions) {
            pair.copy_from_slice(&[
                u64::from(dimension.tile) << 32 | u64::from(dimension.size),
                dimension.stride,
            ]);
        }
        words
    }

    /// A kernel may pass any bytes.
    pub(crate) fn from_words(words: [u64; 16]) -> Option<Self> {
        let [address, element_bytes, swizzle, fill, rest @ ..] = words;
        let dimension =
            |pair: &[u64]| Dimension { size: pair[0] as u32, tile: (pair[0] >> 32) as u32, stride: pair[1] };
        let dimensions =
            Vec::from_iter(rest.chunks(2).map(dimension).take_while(|dimension| dimension.tile > 0));
        let is_valid = matches!(element_bytes, 1 | 2 | 4 | 8)
            && matches!(swizzle, 0 | 32 | 64 | 128)
            && dimensions.iter().all(|dimension| dimension.tile <= 256);
        is_valid.then_some(Self { address, element_bytes, swizzle, fill, dimensions })
    }

    pub(crate) fn tile_elements(&self) -> u64 {
        self.dimensions.iter().map(|dimension| u64::from(dimension.tile)).product()
    }

    /// The address in the array of a tile's element, unless that is outside. `corner` is the tile's first.
    pub(crate) fn source(&self, corner: &[i64], mut element: u64) -> Option<u64> {
        self.dimensions.iter().zip(corner).try_fold(self.address, |address, (dimension, first)| {
            let index = first + (element % u64::from(dimension.tile)) as i64;
            element /= u64::from(dimension.tile);
            let index = u32::try_from(index).ok().filter(|index| *index < dimension.size)?;
            Some(address.wrapping_add(dimension.stride.wrapping_mul(index.into())))
        })
    }

    /// Where a byte of a tile lies: the number of its chunk is mixed with that of its 128 bytes.
    pub(crate) fn swizzled(&self, address: u64) -> u64 {
        address ^ (address >> 7 & (self.swizzle / 16).saturating_sub(1)) << 4
    }
}
