//! Linear forms, and arithmetic on what is known of a number.

use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;

use crate::facts::Known;

/// An integer that is no linear function of others, by the order in which the analysis met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(pub(super) usize);

/// Atoms in ascending order, each with a coefficient that is not 0.
pub type Terms = SmallVec<[(Atom, i64); 4]>;

/// `Σ coefficient · atom + constant`, modulo 2⁶⁴. Every integer is read as signed, whatever its width.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form {
    pub terms: Terms,
    pub constant: i64,
}

impl Form {
    pub fn number(constant: i64) -> Self {
        Self { terms: Terms::new(), constant }
    }

    pub fn term(atom: Atom, coefficient: i64) -> Self {
        Self { terms: Terms::from_slice(&[(atom, coefficient)]), constant: 0 }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_atom(&self) -> Option<Atom> {
        match self.terms[..] {
            [(atom, 1)] if self.constant == 0 => Some(atom),
            _ => None,
        }
    }

    pub fn coefficient(&self, atom: Atom) -> i64 {
        self.terms.iter().find(|term| term.0 == atom).map_or(0, |term| term.1)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().map(|term| term.0)
    }

    pub fn with_constant(&self, constant: i64) -> Self {
        Self { terms: self.terms.clone(), constant }
    }
}

impl Add for &Form {
    type Output = Form;

    fn add(self, other: Self) -> Form {
        let mut terms = self.terms.clone();
        for &(atom, coefficient) in &other.terms {
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(found) => terms[found].1 = terms[found].1.wrapping_add(coefficient),
                Err(place) => terms.insert(place, (atom, coefficient)),
            }
        }
        terms.retain(|term| term.1 != 0);
        Form { terms, constant: self.constant.wrapping_add(other.constant) }
    }
}

impl Sub for &Form {
    type Output = Form;

    fn sub(self, other: Self) -> Form {
        self + &(other * -1)
    }
}

impl Mul<i64> for &Form {
    type Output = Form;

    fn mul(self, factor: i64) -> Form {
        let terms = self.terms.iter().map(|&(atom, coefficient)| (atom, coefficient.wrapping_mul(factor)));
        Form {
            terms: terms.filter(|term| term.1 != 0).collect(),
            constant: self.constant.wrapping_mul(factor),
        }
    }
}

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
