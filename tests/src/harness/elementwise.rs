//! The operands and the results of ops that map values to a value.
//!
//! Operands are loaded at run time, because constant folding would hide a wrong lowering.

use super::case::Case;
use super::element::{Element, random};

/// How many random operands follow the edge cases.
const RANDOM: usize = 1000;

/// What an op should compute.
pub trait Reference<A, R>: Fn(A) -> R + Send + Sync + 'static {}

impl<A, R, F: Fn(A) -> R + Send + Sync + 'static> Reference<A, R> for F {}

/// A reference's result: a value, or an `Option` that is `None` for operands where the op is undefined.
pub trait Outcome {
    type Value: Element;
    fn defined(self) -> Option<Self::Value>;
}

impl<T: Element> Outcome for T {
    type Value = T;
    fn defined(self) -> Option<T> {
        Some(self)
    }
}

impl<T: Element> Outcome for Option<T> {
    type Value = T;
    fn defined(self) -> Self {
        self
    }
}

/// One value, or a tuple of two or three.
pub trait Operands: Copy + 'static {
    const TYPES: &[&str];
    fn samples() -> Vec<Self>;
    /// Adds an input array for each operand.
    fn pass(case: Case, samples: &[Self]) -> Case;
}

impl<A: Element> Operands for A {
    const TYPES: &[&str] = &[A::MLIR];

    /// Every value of a narrow type.
    fn samples() -> Vec<A> {
        match A::TYPE.size {
            size @ ..=2 => (0..1 << (8 * size)).map(A::with_bits).collect(),
            _ => [A::edges(), random(RANDOM)].concat(),
        }
    }

    fn pass(case: Case, samples: &[A]) -> Case {
        case.input(samples)
    }
}

impl<A: Element, B: Element> Operands for (A, B) {
    const TYPES: &[&str] = &[A::MLIR, B::MLIR];

    fn samples() -> Vec<Self> {
        let (a, b) = (random(RANDOM), random(2 * RANDOM));
        product(A::edges(), B::edges()).chain((0..RANDOM).map(|i| (a[i], b[RANDOM + i]))).collect()
    }

    fn pass(case: Case, samples: &[Self]) -> Case {
        let (a, b): (Vec<A>, Vec<B>) = samples.iter().copied().unzip();
        case.input(&a).input(&b)
    }
}

impl<A: Element, B: Element, C: Element> Operands for (A, B, C) {
    const TYPES: &[&str] = &[A::MLIR, B::MLIR, C::MLIR];

    fn samples() -> Vec<Self> {
        let (a, b, c) = (random(RANDOM), random(2 * RANDOM), random(3 * RANDOM));
        let edges = product(product(A::edges(), B::edges()), C::edges()).map(|((a, b), c)| (a, b, c));
        edges.chain((0..RANDOM).map(|i| (a[i], b[RANDOM + i], c[2 * RANDOM + i]))).collect()
    }

    fn pass(case: Case, samples: &[Self]) -> Case {
        let (a, b, c): (Vec<A>, Vec<B>, Vec<C>) = samples.iter().copied().collect();
        case.input(&a).input(&b).input(&c)
    }
}

fn product<A: Copy, B: Copy>(a: impl IntoIterator<Item = A>, b: Vec<B>) -> impl Iterator<Item = (A, B)> {
    a.into_iter().flat_map(move |a| b.clone().into_iter().map(move |b| (a, b)))
}
