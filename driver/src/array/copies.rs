//! Stand-ins for a launch's arrays, on which it can be tried any number of times.

use std::ops::Range;

use kopt_program::interface::ScalarType;

use super::Array;
use crate::Result;

/// What allocations are aligned to.
const ALIGNMENT: u64 = 256;

/// Arrays that overlap each other, and are aligned, just as their originals are.
pub(crate) struct Copies<'a> {
    pub arrays: Vec<Array>,
    /// Each range of the originals' memory that was copied, with an original in it and the bytes that stand for it.
    spans: Vec<(Range<u64>, &'a Array, Array)>,
}

impl<'a> Copies<'a> {
    /// Each original comes with whether it may be written. Memory that is only read stands for itself.
    pub fn of(originals: impl Iterator<Item = (&'a Array, bool)>) -> Result<Self> {
        let originals = Vec::from_iter(originals);
        let mut extents =
            Vec::from_iter(originals.iter().map(|&(array, is_written)| (array.extent(), array, is_written)));
        extents.retain(|(extent, ..)| !extent.is_empty());
        extents.sort_by_key(|(extent, ..)| extent.start);
        extents.dedup_by(|(next, _, next_is_written), (whole, _, is_written)| {
            let overlaps = next.start < whole.end;
            if overlaps {
                (whole.end, *is_written) = (whole.end.max(next.end), *is_written || *next_is_written);
            }
            overlaps
        });

        let mut spans = Vec::new();
        for (span, original, _) in extents.into_iter().filter(|(.., is_written)| *is_written) {
            let (skipped, length) = ((span.start % ALIGNMENT) as usize, (span.end - span.start) as usize);
            let memory = Array::zeros(original.device(), ScalarType::I8, &[skipped + length])?;
            spans.push((span, original, memory.view(skipped as isize, &[length], &[1])?));
        }
        let stand_in = |&(array, _): &(&Array, bool)| match spans
            .iter()
            .find(|(span, ..)| span.contains(&array.address))
        {
            Some((span, _, bytes)) => Array {
                allocation: bytes.allocation.clone(),
                address: bytes.address + (array.address - span.start),
                ..array.clone()
            },
            None => array.clone(),
        };
        Ok(Self { arrays: originals.iter().map(stand_in).collect(), spans })
    }

    /// Gives them the originals' contents, on the default stream.
    pub fn restore(&self) -> Result<()> {
        self.spans.iter().try_for_each(|(span, original, bytes)| {
            let (backend, addresses) = (original.device().backend().clone(), (span.start, bytes.address));
            let length = bytes.shape()[0];
            // SAFETY: the originals cover the span without a gap, and the caller holds them until it has waited.
            let copy = move |stream| unsafe { backend.copy(addresses.0, addresses.1, length, stream) };
            original.device().default_stream().start_copy([original, bytes], copy)
        })
    }
}
