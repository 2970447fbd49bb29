//! NumPy's basic indexing: `[3:]`, `[::-1, 2]`, `[..., 1:-1]`.

use std::str::FromStr;

/// What stands between the brackets.
#[derive(Debug)]
pub struct Slices(Vec<Slice>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Slice {
    Index(isize),
    Range { start: Option<isize>, stop: Option<isize>, step: isize },
    Ellipsis,
}

const WHOLE: Slice = Slice::Range { start: None, stop: None, step: 1 };

/// A part of an array, counted in elements from its first.
#[derive(Debug, Default, PartialEq)]
pub struct View {
    pub offset: isize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

/// The empty text selects everything.
impl FromStr for Slices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let inside = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
        let slices: Option<Vec<_>> = inside.and_then(|inside| inside.split(',').map(Slice::parse).collect());
        match slices {
            Some(slices) if slices.iter().filter(|&&slice| slice == Slice::Ellipsis).count() <= 1 => {
                Ok(Self(slices))
            }
            _ => Err(format!("'{text}' is not a slice; write one like [3:] or [::-1, 0], with no step of 0")),
        }
    }
}

impl Slice {
    fn parse(text: &str) -> Option<Self> {
        if text.trim() == "..." {
            return Some(Self::Ellipsis);
        }
        let bound =
            |text: &str| if text.trim().is_empty() { Some(None) } else { text.trim().parse().ok().map(Some) };
        match *text.split(':').map(bound).collect::<Option<Vec<_>>>()? {
            [Some(index)] => Some(Self::Index(index)),
            [start, stop] | [start, stop, None] => Some(Self::Range { start, stop, step: 1 }),
            [start, stop, Some(step)] if step != 0 => Some(Self::Range { start, stop, step }),
            _ => None,
        }
    }
}

impl Slices {
    pub fn apply(&self, shape: &[usize], strides: &[isize]) -> Result<View, String> {
        let (rank, given) = (shape.len(), self.0.iter().filter(|&&slice| slice != Slice::Ellipsis).count());
        let spare = rank
            .checked_sub(given)
            .ok_or_else(|| format!("{given} indices are too many for shape {shape:?}"))?;
        let mut slices = self.0.clone();
        let gap =
            slices.iter().position(|&slice| slice == Slice::Ellipsis).map_or(given..given, |at| at..at + 1);
        slices.splice(gap, vec![WHOLE; spare]);

        let mut view = View::default();
        for (axis, slice) in slices.into_iter().enumerate() {
            let (size, stride) = (shape[axis] as isize, strides[axis]);
            let from_end = |index: isize| if index < 0 { index + size } else { index };
            match slice {
                Slice::Index(index) if (0..size).contains(&from_end(index)) => {
                    view.offset += from_end(index) * stride
                }
                Slice::Index(index) => {
                    return Err(format!("index {index} is outside axis {axis} of shape {shape:?}"));
                }
                Slice::Range { start, stop, step } => {
                    let (first, last) = if step > 0 { (0, size) } else { (size - 1, -1) };
                    let clamp = |index| from_end(index).clamp(first.min(last), first.max(last));
                    let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
                    let length =
                        (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
                    view.offset += if length > 0 { start * stride } else { 0 };
                    view.shape.push(length);
                    view.strides.push(if length > 1 { stride * step } else { stride });
                }
                Slice::Ellipsis => unreachable!("the ellipsis was replaced"),
            }
        }
        Ok(view)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(text: &str, shape: &[usize], strides: &[isize]) -> Result<View, String> {
        text.parse::<Slices>()?.apply(shape, strides)
    }

    #[test]
    fn ranges_are_pythons() {
        let cases: [(_, &[isize]); 10] = [
            ("", &[0, 1, 2, 3, 4]),
            ("[3:]", &[3, 4]),
            ("[-99:-2]", &[0, 1, 2]),
            ("[1:99:3]", &[1, 4]),
            ("[::-2]", &[4, 2, 0]),
            ("[99:1:-1]", &[4, 3, 2]),
            ("[-2:-99:-3]", &[3, 0]),
            ("[3:1]", &[]),
            ("[:-1:-1]", &[]),
            ("[::-9223372036854775808]", &[4]),
        ];
        for (text, expected) in cases {
            let view = apply(text, &[5], &[1]).unwrap();
            let indices = (0..view.shape[0] as isize).map(|i| view.offset + i * view.strides[0]);
            assert_eq!(Vec::from_iter(indices), expected, "{text}");
        }
    }

    #[test]
    fn an_index_drops_its_axis() {
        let view = |text| apply(text, &[2, 3, 4], &[12, 4, 1]).unwrap();
        assert_eq!(view("[-1]"), View { offset: 12, shape: vec![3, 4], strides: vec![4, 1] });
        assert_eq!(view("[..., 2]"), View { offset: 2, shape: vec![2, 3], strides: vec![12, 4] });
        assert_eq!(view("[1, ::-1, ..., 0]"), View { offset: 20, shape: vec![3], strides: vec![-4] });
    }

    #[test]
    fn refuses_what_numpy_refuses() {
        for text in ["[5]", "[-6]", "[::0]", "[:,:]", "[]", "[1:2:3:4]", "[...,...]", "[1", "[a:]"] {
            assert!(apply(text, &[5], &[1]).is_err(), "{text}");
        }
    }
}
