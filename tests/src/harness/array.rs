//! An array argument: its contents before and after a launch, and how closely they must match.

use kopt::{ElementType, ScalarType};
use libtest_mimic::Trial;

use super::element::{Element, Type};

/// Elements are held as their bits.
pub struct Array {
    pub element: Type,
    /// What the kernel sees: the same elements, or groups of them as vectors or complex numbers.
    pub seen_as: ElementType,
    pub before: Vec<u64>,
    pub after: Vec<u64>,
    pub layout: Layout,
    pub tolerance: Tolerance,
    pub ordered: bool,
}

/// The part of an allocation that the kernel is given, in elements.
pub struct Layout {
    pub first: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    Ulps(u64),
    Absolute(f64),
    Any,
}

/// An element that is not as expected.
pub struct Mismatch {
    pub index: usize,
    pub found: u64,
    pub expected: u64,
}

impl Array {
    pub fn new<T: Element>(before: &[T], after: &[T]) -> Self {
        assert_eq!(before.len(), after.len(), "a launch cannot change an array's length");
        let bits = |values: &[T]| values.iter().map(|value| value.bits()).collect();
        Self {
            element: T::TYPE,
            seen_as: T::TYPE.scalar.into(),
            before: bits(before),
            after: bits(after),
            layout: Layout { first: 0, shape: vec![before.len()], strides: vec![1] },
            tolerance: Tolerance::Ulps(0),
            ordered: true,
        }
    }

    pub fn group_as_vectors(&mut self, lanes: usize) {
        self.group(ElementType { scalar: self.element.scalar, lanes: Some(lanes as u8) });
    }

    pub fn group_as_complex(&mut self) {
        self.group(
            if self.element.size == 4 { ScalarType::Complex64 } else { ScalarType::Complex128 }.into(),
        );
    }

    fn group(&mut self, element: ElementType) {
        self.seen_as = element;
        self.layout.shape = vec![self.length()];
    }

    /// How many elements the kernel sees in the allocation.
    pub fn length(&self) -> usize {
        self.before.len() * self.element.size / self.seen_as.size()
    }

    pub fn mismatches(&self, bytes: &[u8]) -> Vec<Mismatch> {
        let (mut found, mut expected) = (self.element.decode(bytes), self.after.clone());
        assert_eq!(found.len(), expected.len(), "the whole array is read back");
        if !self.ordered {
            found.sort_unstable();
            expected.sort_unstable();
        }
        let pairs = found.into_iter().zip(expected).enumerate();
        pairs
            .filter(|&(_, (found, expected))| !self.accepts(found, expected))
            .map(|(index, (found, expected))| Mismatch { index, found, expected })
            .collect()
    }

    fn accepts(&self, found: u64, expected: u64) -> bool {
        match (self.tolerance, self.element.float_value.map(|value| (value(found), value(expected)))) {
            (Tolerance::Any, _) => true,
            (_, None) => found == expected,
            (_, Some((a, b))) if !a.is_finite() || !b.is_finite() => {
                found == expected || a.is_nan() && b.is_nan()
            }
            (Tolerance::Ulps(ulps), _) => self.rank(found).abs_diff(self.rank(expected)) <= ulps,
            (Tolerance::Absolute(error), Some((a, b))) => (a - b).abs() <= error,
        }
    }

    /// A float's place among all of its type, in order; -0 comes just before +0.
    fn rank(&self, bits: u64) -> i64 {
        let sign = 1 << (8 * self.element.size - 1);
        let magnitude = (bits & !sign) as i64;
        if bits & sign == 0 { magnitude } else { !magnitude }
    }
}

/// A comparison that accepted too much would let the whole corpus pass.
pub fn self_tests() -> Vec<Trial> {
    fn verdict<T: Element>(name: &str, expected: T, found: T, tolerance: Tolerance, accepted: bool) -> Trial {
        let array = Array { tolerance, ..Array::new(&[expected], &[expected]) };
        let bytes = T::TYPE.encode(&[found.bits()]);
        Trial::test(format!("harness::{name}"), move || {
            assert_eq!(array.mismatches(&bytes).is_empty(), accepted);
            Ok(())
        })
    }
    use Tolerance::*;
    vec![
        verdict("integers_are_exact", i64::MIN, i64::MIN + 1, Ulps(1), false),
        verdict("zeros_differ", 0.0f32, -0.0, Ulps(0), false),
        verdict("nans_match", f32::NAN, -f32::NAN, Ulps(0), true),
        verdict("nan_is_no_number", 1.0, f64::NAN, Absolute(f64::INFINITY), false),
        verdict("infinity_is_near_nothing", f32::MAX, f32::INFINITY, Ulps(1), false),
        verdict("at_the_last_ulp", -1.0f64, (-1.0f64).next_up(), Ulps(1), true),
        verdict("past_the_last_ulp", 1.0f32, 1f32.next_up().next_up(), Ulps(1), false),
        verdict("past_an_absolute_error", 1.0f32, 0.5, Absolute(0.25), false),
    ]
}
