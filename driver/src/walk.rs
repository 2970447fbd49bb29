//! A copy between two layouts, as the fewest loops around a run of adjacent bytes.
//!
//! The left half of a 100 × 8 array of f32, copied into an array of its own, has one axis:
//!
//! ```text
//! for 100 rows, with strides of 32 and 16 bytes: copy a run of 16 bytes
//! ```
#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::Array;

/// An end of a copy, and its position in each pair of a [`Walk`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    From,
    To,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Walk {
    /// The addresses of the first run.
    pub starts: [u64; 2],
    /// The outermost comes first.
    pub axes: SmallVec<[Axis; 4]>,
    pub run: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axis {
    pub count: usize,
    /// In bytes.
    pub strides: [isize; 2],
}

impl Walk {
    /// Visits the `lead` end in the order of its addresses. The arrays have one type and shape, which is not empty.
    pub fn new(from: &Array, to: &Array, lead: End) -> Self {
        let (size, lead) = (from.element().size(), lead as usize);
        let mut walk = Self { starts: [from.address, to.address], axes: SmallVec::new(), run: size };
        for (axis, &count) in from.shape().iter().enumerate().filter(|(_, count)| **count > 1) {
            let mut strides = [from, to].map(|array| array.strides()[axis] * size as isize);
            // Of the elements that are written to one place, only the last counts.
            let is_overwritten = strides[End::To as usize] == 0;
            if is_overwritten || strides[lead] < 0 {
                walk.starts = step(walk.starts, strides, count as isize - 1);
                strides = strides.map(|stride| -stride);
            }
            if !is_overwritten {
                walk.axes.push(Axis { count, strides });
            }
        }
        walk.axes.sort_by_key(|axis| Reverse(axis.strides[lead]));
        walk.axes.dedup_by(|inner, outer| {
            let continues =
                inner.strides.map(|stride| stride.wrapping_mul(inner.count as isize)) == outer.strides;
            if continues {
                *outer = Axis { count: outer.count * inner.count, strides: inner.strides };
            }
            continues
        });
        if let Some(&Axis { count, .. }) = walk.axes.last().filter(|axis| axis.strides == [size as isize; 2])
        {
            walk.run *= count;
            walk.axes.pop();
        }
        walk
    }

    pub fn bytes(&self) -> usize {
        self.axes.iter().fold(self.run, |bytes, axis| bytes.saturating_mul(axis.count))
    }

    pub fn is_one_run(&self) -> bool {
        self.axes.is_empty()
    }

    /// Whether each run of that end starts where the one before it stops.
    pub fn is_dense(&self, end: End) -> bool {
        let extend = |bytes: usize, axis: &Axis| {
            (axis.strides[end as usize] == bytes as isize).then(|| bytes * axis.count)
        };
        self.axes.iter().rev().try_fold(self.run, extend).is_some()
    }

    /// Copies some of the bytes, counted in the order of the walk.
    ///
    /// # Safety
    /// The host can use those bytes of both ends, and the ends do not overlap.
    pub unsafe fn copy_on_host(&self, Range { start: mut at, end }: Range<usize>) {
        let mut indices: SmallVec<[usize; 4]> = smallvec![0; self.axes.len()];
        let innermost = self.axes.last().copied().unwrap_or(Axis { count: 1, strides: [0; 2] });
        while at < end {
            let (mut rest, within) = (at / self.run, at % self.run);
            let mut starts = step(self.starts, [1; 2], within as isize);
            for (index, axis) in indices.iter_mut().zip(&self.axes).rev() {
                (*index, rest) = (rest % axis.count, rest / axis.count);
                starts = step(starts, axis.strides, *index as isize);
            }
            // A part of one run, or else whole runs to the end of the innermost axis.
            let run = (self.run - within).min(end - at);
            let left_in_row = innermost.count - indices.last().unwrap_or(&0);
            let count = if run < self.run { 1 } else { left_in_row.min((end - at) / run) };
            // SAFETY: these runs are within the range.
            unsafe { copy_row(starts, Axis { count, ..innermost }, run) };
            at += count * run;
        }
    }
}

/// The addresses after `count` strides.
pub(crate) fn step(starts: [u64; 2], strides: [isize; 2], count: isize) -> [u64; 2] {
    [0, 1].map(|end| starts[end].wrapping_add_signed((strides[end] * count) as i64))
}

/// The common sizes get loops of their own, in which a run is a load and a store and not a call.
unsafe fn copy_row(starts: [u64; 2], row: Axis, run: usize) {
    #[inline(always)]
    unsafe fn each([mut from, mut to]: [u64; 2], Axis { count, strides }: Axis, run: usize) {
        for _ in 0..count {
            // SAFETY: the caller vouches for each run.
            unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, run) };
            (from, to) = (from.wrapping_add(strides[0] as u64), to.wrapping_add(strides[1] as u64));
        }
    }
    // SAFETY: the conditions are the same.
    unsafe {
        match run {
            1 => each(starts, row, 1),
            2 => each(starts, row, 2),
            4 => each(starts, row, 4),
            8 => each(starts, row, 8),
            _ => each(starts, row, run),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    fn iota(count: u8) -> Array {
        Array::from_slice(&Device::cpu(), &Vec::from_iter(0..count)).unwrap()
    }

    #[test]
    fn layouts_that_agree_are_one_run() {
        let [from, to] = [iota(24), iota(24)].map(|x| x.view(5, &[6, 1, 4], &[-1, 7, 6]).unwrap());
        let walk = Walk::new(&from, &to, End::To);
        assert_eq!((walk.is_one_run(), walk.run, walk.starts[0]), (true, 24, from.address - 5));
    }

    #[test]
    fn a_copy_may_be_cut_anywhere() {
        let from = iota(60).view(31, &[2, 3, 4], &[-30, 10, 1]).unwrap();
        let expected = [31, 41, 51, 1, 11, 21].map(|first| [first, first + 1, first + 2, first + 3]).concat();
        for cut in 0..=24 {
            let to = iota(24).reshape(&[2, 3, 4]).unwrap();
            let walk = Walk::new(&from, &to, End::To);
            assert!(walk.is_dense(End::To) && !walk.is_dense(End::From));
            // SAFETY: both arrays are the host's, and live.
            [0..cut, cut..24].into_iter().for_each(|part| unsafe { walk.copy_on_host(part) });
            assert_eq!(to.to_vec::<u8>().unwrap(), expected);
        }
    }
}
