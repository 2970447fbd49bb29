//! The host's arrays on a GPU, for the length of one launch. Only their elements are copied, in and out.
//!
//! Arrays whose extents overlap share one buffer, so the kernel sees the same strides, alignment and aliasing as it would
//! on the simulator. Only an array that is mostly gaps, and overlaps no other, is packed.

use std::ops::Range;

use kopt::{Array, MemoryKind, Parameter, Result, ScalarType, Stream};

/// A copy has its original's address, modulo this.
const ALIGNMENT: u64 = 256;

#[derive(Default)]
pub(crate) struct Staging {
    /// The arrays that a kernel may write: the copy, and the original.
    written: Vec<(Array, Array)>,
}

impl Staging {
    /// Replaces each array by its copy.
    pub fn copy_in(stream: &Stream, mut arrays: Vec<(&mut Array, &Parameter)>) -> Result<Self> {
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
        group: &mut [(&mut Array, &Parameter)],
    ) -> Result<()> {
        if let [(array, parameter)] = group
            && is_worth_packing(array, parameter)
        {
            return self.replace(stream, array.packed_on(stream)?, array, parameter);
        }
        let base = range.start - range.start % ALIGNMENT;
        let buffer =
            Array::zeros_on(stream, MemoryKind::Device, ScalarType::I8, &[(range.end - base) as usize])?;
        group.iter_mut().try_for_each(|(array, parameter)| {
            let offset = (array.placement().0 - base) as isize;
            let copy = buffer.view_as(array.element(), offset, array.shape(), array.strides())?;
            self.replace(stream, copy, array, parameter)
        })
    }

    fn replace(
        &mut self,
        stream: &Stream,
        copy: Array,
        array: &mut Array,
        parameter: &Parameter,
    ) -> Result<()> {
        stream.copy(array, &copy)?;
        if parameter.is_written() && !array.is_read_only() {
            self.written.push((copy.clone(), array.clone()));
        }
        *array = if array.is_read_only() { copy.read_only() } else { copy };
        Ok(())
    }

    pub fn copy_out(self, stream: &Stream) -> Result<()> {
        self.written.iter().try_for_each(|(copy, original)| stream.copy(copy, original))
    }
}

/// Packing changes every stride but 0 and 1, so the parameter must leave those open.
fn is_worth_packing(array: &Array, parameter: &Parameter) -> bool {
    let Parameter::Array(wanted) = parameter else { return false };
    let (extent, count) = (extent(array), array.shape().iter().product::<usize>());
    let is_kept =
        |(wanted, &stride): (&Option<i64>, &isize)| wanted.is_none_or(|wanted| wanted == 1 && stride == 1);
    (extent.end - extent.start) as usize / 2 > count * array.element().size()
        && !array.may_overlap_itself()
        && wanted.strides.as_ref().is_some_and(|strides| strides.iter().zip(array.strides()).all(is_kept))
}

fn extent(array: &Array) -> Range<u64> {
    array.placement().1
}
