//! The host's arrays on a GPU, for the length of one launch.
//!
//! Whole ranges of bytes are copied, and ranges that overlap share a copy. So the kernel sees the same strides,
//! alignment and aliasing as it would on the simulator.
#![allow(unsafe_code)]

use std::ops::Range;

use kopt::{Array, Device, Result, ScalarType, Stream};

/// A copy has its original's address, modulo this.
const ALIGNMENT: u64 = 256;

#[derive(Default)]
pub(crate) struct Staging {
    /// The bytes that a kernel may write: in the copy, and in the original.
    written: Vec<(Array, Array)>,
}

impl Staging {
    /// Replaces each array, which comes with whether it is written, by its copy.
    pub fn copy_in(stream: &Stream, mut arrays: Vec<(&mut Array, bool)>) -> Result<Self> {
        arrays.sort_by_key(|(array, _)| extent(array).start);
        let (mut staging, mut rest) = (Self::default(), &mut arrays[..]);
        while let Some((first, _)) = rest.first() {
            let (mut range, mut count) = (extent(first), 1);
            while let Some(next) =
                rest.get(count).map(|(array, _)| extent(array)).filter(|next| next.start < range.end)
            {
                (range.end, count) = (range.end.max(next.end), count + 1);
            }
            let (group, later) = rest.split_at_mut(count);
            staging.copy_group(stream, range, group)?;
            rest = later;
        }
        Ok(staging)
    }

    /// The arrays' extents together cover `range`.
    fn copy_group(
        &mut self,
        stream: &Stream,
        range: Range<u64>,
        group: &mut [(&mut Array, bool)],
    ) -> Result<()> {
        let (gpu, base) = (stream.device(), range.start - range.start % ALIGNMENT);
        let buffer = Array::zeros(gpu, ScalarType::I8, &[(range.end - base) as usize])?;
        let originals = Vec::from_iter(group.iter().map(|(array, _)| (**array).clone()));
        let pair = |Range { start, end }: Range<u64>| {
            let (shape, owner) = ([(end - start) as usize], originals.clone());
            // SAFETY: the bytes are within the originals' extents, and are written only for an array that may be.
            let original =
                unsafe { Array::from_raw(&Device::cpu(), start, ScalarType::I8, &shape, &[1], owner) };
            Result::Ok((buffer.view((start - base) as isize, &shape, &[1])?, original?))
        };
        if !range.is_empty() {
            pair(range).and_then(|(copy, original)| stream.copy(&original, &copy))?;
        }
        for (array, is_written) in group {
            if *is_written && !array.is_read_only() && !extent(array).is_empty() {
                self.written.push(pair(extent(array))?);
            }
            let (address, element) = (buffer.address() + (array.address() - base), array.element());
            // SAFETY: the buffer holds the array's whole extent, at this offset.
            let copy = unsafe {
                Array::from_raw(gpu, address, element, array.shape(), array.strides(), buffer.clone())
            }?;
            **array = if array.is_read_only() { copy.read_only() } else { copy };
        }
        Ok(())
    }

    pub fn copy_out(self, stream: &Stream) -> Result<()> {
        self.written.iter().try_for_each(|(copy, original)| stream.copy(copy, original))
    }
}

/// The addresses from the lowest element to the end of the highest.
fn extent(array: &Array) -> Range<u64> {
    let (first, size) = (array.address(), array.element().size() as u64);
    if array.shape().contains(&0) {
        return first..first;
    }
    array.shape().iter().zip(array.strides()).fold(first..first + size, |range, (&count, &stride)| {
        let reach = (count as u64 - 1) * stride.unsigned_abs() as u64 * size;
        if stride < 0 { range.start - reach..range.end } else { range.start..range.end + reach }
    })
}
