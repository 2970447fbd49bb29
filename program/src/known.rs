//! What is known of one integer: a range and a factor.
//!
//! ```text
//! a thread's index in a block of 256     0 to 255,     a multiple of 1
//! four times that                        0 to 1020,    a multiple of 4
//! ```

use kopt_dialects::ir::{Attr, Cx};
use serde::{Deserialize, Serialize};

/// An integer from `min` to `max`, that is a multiple of a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Known {
    pub min: i64,
    pub max: i64,
    pub multiple: i64,
}

impl Known {
    pub const ANY: Self = Self::between(i64::MIN, i64::MAX);

    /// No multiple is followed past this.
    const MAX_MULTIPLE: i64 = 1 << 30;

    pub const fn between(min: i64, max: i64) -> Self {
        Self { min, max, multiple: 1 }
    }

    pub const fn exactly(value: i64) -> Self {
        Self { min: value, max: value, multiple: 1 << (value | Self::MAX_MULTIPLE).trailing_zeros() }
    }

    pub fn exact(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn holds(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value) && value & (self.multiple - 1) == 0
    }

    pub(crate) fn read(attribute: Option<Attr>) -> Vec<Self> {
        let numbers = attribute.and_then(Attr::as_i64s).unwrap_or_default();
        let known = |&[min, max, multiple]: &[i64; 3]| Self {
            min,
            max,
            multiple: Self::exactly(multiple.max(1)).multiple,
        };
        numbers.as_chunks().0.iter().map(known).collect()
    }

    pub(crate) fn write<'c, 'a>(cx: Cx<'c>, all: impl IntoIterator<Item = &'a Self>) -> Attr<'c> {
        Attr::i64s(
            cx,
            &Vec::from_iter(all.into_iter().flat_map(|known| [known.min, known.max, known.multiple])),
        )
    }
}

/// Arithmetic.
impl Known {
    /// Any signed integer of that width.
    pub fn of_width(bits: u32) -> Self {
        Self::between(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits))
    }

    /// `None` if the ends do not fit 64 bits, so that the number may have wrapped.
    pub fn spanning(min: i128, max: i128) -> Option<Self> {
        Some(Self::between(min.try_into().ok()?, max.try_into().ok()?))
    }

    pub fn ends(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub fn is_within(self, other: Self) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    pub fn with_multiple(self, multiple: i64) -> Self {
        self.and(Self { multiple: Self::exactly(multiple).multiple, ..Self::ANY })
    }

    /// Both hold. If they cannot, the code is dead, and this stays as it is.
    pub fn and(self, other: Self) -> Self {
        let multiple = self.multiple.max(other.multiple);
        let (min, max) = (self.min.max(other.min), self.max.min(other.max) & -multiple);
        match min.checked_add(multiple - 1).map(|min| min & -multiple) {
            Some(min) if min == max => Self::exactly(min),
            Some(min) if min < max => Self { min, max, multiple },
            _ => self,
        }
    }

    /// One of the two holds.
    pub fn or(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            multiple: self.multiple.min(other.multiple),
        }
    }

    /// The product, if it cannot wrap.
    pub fn times(self, other: Self) -> Option<Self> {
        let ((a, b), (c, d)) = (self.ends(), other.ends());
        let corners = [a * c, a * d, b * c, b * d];
        Self::spanning(corners.into_iter().min()?, corners.into_iter().max()?)
    }
}
