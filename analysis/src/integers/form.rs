//! Linear expressions, and their arithmetic.

use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;

/// An integer that is no linear function of others, by the order in which the analysis met it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(pub(super) usize);

/// Atoms in ascending order, each with a coefficient that is not 0.
pub type Terms = SmallVec<[(Atom, i64); 4]>;

/// `Σ coefficient · atom + constant`, modulo 2⁶⁴. Every integer is read as signed, whatever its width.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinearExpr {
    pub terms: Terms,
    pub constant: i64,
}

impl LinearExpr {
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

    /// Splits it into `divisor · quotient + rest`. The rest has the constant, and the terms that do not divide evenly.
    pub fn div_rem(&self, divisor: i64) -> (Self, Self) {
        let (whole, rest): (Terms, Terms) =
            self.terms.iter().copied().partition(|term| term.1 % divisor == 0);
        let terms = whole.into_iter().map(|(atom, coefficient)| (atom, coefficient / divisor)).collect();
        (Self { terms, constant: 0 }, Self { terms: rest, constant: self.constant })
    }

    pub fn with_constant(&self, constant: i64) -> Self {
        Self { terms: self.terms.clone(), constant }
    }
}

impl Add for &LinearExpr {
    type Output = LinearExpr;

    fn add(self, other: Self) -> LinearExpr {
        let mut terms = self.terms.clone();
        for &(atom, coefficient) in &other.terms {
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(found) => terms[found].1 = terms[found].1.wrapping_add(coefficient),
                Err(place) => terms.insert(place, (atom, coefficient)),
            }
        }
        terms.retain(|term| term.1 != 0);
        LinearExpr { terms, constant: self.constant.wrapping_add(other.constant) }
    }
}

impl Sub for &LinearExpr {
    type Output = LinearExpr;

    fn sub(self, other: Self) -> LinearExpr {
        self + &(other * -1)
    }
}

impl Mul<i64> for &LinearExpr {
    type Output = LinearExpr;

    fn mul(self, factor: i64) -> LinearExpr {
        let terms = self.terms.iter().map(|&(atom, coefficient)| (atom, coefficient.wrapping_mul(factor)));
        LinearExpr {
            terms: terms.filter(|term| term.1 != 0).collect(),
            constant: self.constant.wrapping_mul(factor),
        }
    }
}
