//! Where an array's elements lie, counted in elements from the one whose indices are all 0.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Layout {
    /// `None` if the ranks differ, or if the number of elements or their reach does not fit an `isize`.
    pub fn new(shape: &[usize], strides: &[isize]) -> Option<Self> {
        let layout = Self { shape: shape.to_vec(), strides: strides.to_vec() };
        let (mut count, mut reach) = (1isize, 1isize);
        for (&size, &stride) in shape.iter().zip(strides) {
            let size = isize::try_from(size.max(1)).ok()?;
            count = count.checked_mul(size)?;
            reach = reach.checked_add(stride.checked_abs()?.checked_mul(size - 1)?)?;
        }
        (shape.len() == strides.len()).then_some(layout)
    }

    pub fn row_major(shape: &[usize]) -> Option<Self> {
        let mut strides = vec![1isize; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].checked_mul(shape[axis].max(1).try_into().ok()?)?;
        }
        Self::new(shape, &strides)
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether the elements lie one after another in row-major order.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if size > 1 && stride != expected {
                return self.count() == 0;
            }
            expected *= size as isize;
        }
        true
    }

    /// No two elements share a position if each stride steps over all that the shorter ones reach.
    pub fn may_overlap_itself(&self) -> bool {
        let axes = || {
            let all = self.shape.iter().zip(&self.strides).enumerate();
            all.filter(|(_, (size, _))| **size > 1)
                .map(|(axis, (size, stride))| (stride.unsigned_abs(), axis, size))
        };
        let reach_below =
            |axis| axes().filter(|other| *other < axis).map(|(stride, _, size)| stride * (size - 1)).sum();
        self.count() > 0 && axes().any(|axis| axis.0 <= reach_below(axis))
    }

    /// The smallest range that holds every element.
    pub fn span(&self) -> Range<isize> {
        if self.count() == 0 {
            return 0..0;
        }
        let reaches =
            self.shape.iter().zip(&self.strides).map(|(&size, stride)| (size as isize - 1) * stride);
        reaches.fold(0..1, |span, reach| span.start + reach.min(0)..span.end + reach.max(0))
    }

    /// The span in bytes, given the address of position 0; `None` if no process has such addresses.
    pub fn addresses(&self, origin: u64, element_bytes: usize) -> Option<Range<u64>> {
        let at =
            |position: isize| origin.checked_add_signed(position.checked_mul(element_bytes as isize)? as i64);
        let span = self.span();
        Some(at(span.start)?..at(span.end)?)
    }

    /// The same shape without gaps, with its axes in the same order. An axis that repeats an element still does.
    pub fn packed(&self) -> Self {
        let mut axes = Vec::from_iter((0..self.shape.len()).rev().filter(|&axis| self.strides[axis] != 0));
        axes.sort_by_key(|&axis| self.strides[axis].unsigned_abs());
        let (mut strides, mut next) = (vec![0; self.shape.len()], 1);
        for axis in axes {
            strides[axis] = next;
            next *= self.shape[axis].max(1) as isize;
        }
        Self { shape: self.shape.clone(), strides }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_stride_reaches_before_the_first_element() {
        let layout = Layout::new(&[2, 3], &[-4, 1]).unwrap();
        assert_eq!(layout.span(), -4..3);
    }

    #[test]
    fn packing_keeps_the_order_of_the_axes() {
        assert_eq!(Layout::new(&[2, 5, 3], &[2, 0, -100]).unwrap().packed().strides, [1, 0, 2]);
    }

    #[test]
    fn a_stride_that_is_never_taken_does_not_matter() {
        let contiguous = |shape, strides| Layout::new(shape, strides).unwrap().is_contiguous();
        assert!(contiguous(&[2, 1, 3], &[3, 99, 1]));
        assert!(contiguous(&[0, 3], &[1, 7]));
        assert!(contiguous(&[], &[]));
        assert!(!contiguous(&[2, 3], &[1, 2]));
    }

    #[test]
    fn finds_elements_that_share_a_position() {
        let overlaps = |shape, strides| Layout::new(shape, strides).unwrap().may_overlap_itself();
        assert!(overlaps(&[2], &[0]) && overlaps(&[2, 2], &[1, -1]) && overlaps(&[2, 3], &[2, 1]));
        assert!(!overlaps(&[2, 3], &[1, -2]) && !overlaps(&[1, 3], &[0, 1]) && !overlaps(&[0, 3], &[0, 0]));
    }

    #[test]
    fn refuses_what_overflows() {
        assert_eq!(Layout::row_major(&[1 << 32, 1 << 32]), None);
        assert_eq!(Layout::row_major(&[0, usize::MAX]), None);
        assert_eq!(Layout::new(&[3], &[isize::MAX / 2 + 1]), None);
    }
}
