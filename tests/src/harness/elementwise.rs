//! One-line cases for ops that map values to a value.
//!
//! Operands are loaded at run time, because constant folding would hide a wrong lowering.

use super::case::Case;
use super::element::{Element, random};
use super::menu::{Choice, Menu};

/// How many random operands follow the edge cases.
const RANDOM: usize = 1000;

impl Menu {
    /// Checks an op against `reference`, on every combination of edge cases and on random operands.
    ///
    /// In `op`, the operands are `%a`, `%b` and `%c`; `$A` is the type of `%a`, and `$R` the result's.
    /// The case is named after the text: `arith.cmpi slt, %a, %b : $A` gives `cmpi_slt_i32`.
    pub fn op<A: Operands, R: Outcome>(&mut self, op: &str, reference: impl Reference<A, R>) {
        self.inexact_op(op, 0, reference);
    }

    /// As [`Self::op`], allowing an error of `ulps`.
    pub fn inexact_op<A: Operands, R: Outcome>(
        &mut self,
        op: &str,
        ulps: u64,
        reference: impl Reference<A, R>,
    ) {
        self.add(Choice::new(name::<A, R>(op), format!("%result = {op}")).within_ulps(ulps), reference);
    }

    /// As [`Self::inexact_op`], on vectors: `reference` gives each of the `lanes`.
    pub fn vector_op<A: Operands, R: Outcome>(
        &mut self,
        lanes: usize,
        op: &str,
        ulps: u64,
        reference: impl Reference<A, R>,
    ) {
        let choice = Choice::new(format!("{}x{lanes}", name::<A, R>(op)), format!("%result = {op}"));
        self.add(choice.lanes(Some(lanes)).within_ulps(ulps), reference);
    }

    /// As [`Self::op`], for several ops that define `%result`. The name may hold `$A` and `$R` too.
    pub fn ops<A: Operands, R: Outcome>(&mut self, title: &str, body: &str, reference: impl Reference<A, R>) {
        self.add(Choice::new(name::<A, R>(title), body), reference);
    }
}

fn name<A: Operands, R: Outcome>(op: &str) -> String {
    let op = op.replace("$A", A::TYPES[0]).replace("$R", R::Value::MLIR);
    let (_dialect, rest) = op.split_once('.').unwrap_or(("", &op));
    let words = rest.split(|c: char| !c.is_alphanumeric() && c != '%');
    words.filter(|word| !word.is_empty() && !word.starts_with('%')).collect::<Vec<_>>().join("_")
}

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
