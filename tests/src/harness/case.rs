//! One launch, and what must come of it.

use std::collections::BTreeMap;

use kopt::Scalar;

use super::array::{Array, Layout, Tolerance};
use super::element::Element;

/// A launch. Arguments come in the kernel's order; `shape`, `view` and the tolerances qualify the latest.
///
/// Results must match bit for bit, except that any NaN matches any other.
pub struct Case {
    pub(super) kernel: String,
    pub(super) grid: [usize; 3],
    pub(super) block: [usize; 3],
    pub(super) shared_bytes: usize,
    pub(super) arguments: Vec<Argument>,
    pub(super) failure: Vec<String>,
    pub(super) property: Option<Property>,
    pub(super) earlier: Option<Box<Case>>,
}

type Property = Box<dyn Fn(&Results)>;

/// The bytes of each array after a launch, by the argument's position.
pub struct Results(pub(super) BTreeMap<usize, Vec<u8>>);

impl Results {
    pub fn array<T: Element>(&self, position: usize) -> Vec<T> {
        T::TYPE.decode(&self.0[&position]).into_iter().map(T::with_bits).collect()
    }
}

pub enum Argument {
    Scalar(Scalar),
    Bytes(Vec<u8>),
    Array(Array),
    /// Another view of the array at that position.
    Alias(usize, Layout),
}

impl Case {
    pub(super) fn new(kernel: &str) -> Self {
        Self {
            kernel: kernel.to_owned(),
            grid: [1; 3],
            block: [1; 3],
            shared_bytes: 0,
            arguments: Vec::new(),
            failure: Vec::new(),
            property: None,
            earlier: None,
        }
    }

    pub fn kernel(self, name: impl Into<String>) -> Self {
        Self { kernel: name.into(), ..self }
    }

    pub fn grid<const N: usize>(self, sizes: [usize; N]) -> Self {
        Self { grid: dimensions(&sizes), ..self }
    }

    pub fn block<const N: usize>(self, sizes: [usize; N]) -> Self {
        Self { block: dimensions(&sizes), ..self }
    }

    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    pub fn scalar(mut self, value: impl Into<Scalar>) -> Self {
        self.arguments.push(Argument::Scalar(value.into()));
        self
    }

    /// A struct.
    pub fn bytes(mut self, bytes: Vec<u8>) -> Self {
        self.arguments.push(Argument::Bytes(bytes));
        self
    }

    /// An array that the kernel must leave as it is.
    pub fn input<T: Element>(self, values: &[T]) -> Self {
        self.inout(values, values)
    }

    /// An array that the kernel must fill. Every element starts out wrong.
    pub fn output<T: Element>(self, expected: &[T]) -> Self {
        let wrong: Vec<T> = expected.iter().map(|value| T::with_bits(!value.bits())).collect();
        self.inout(&wrong, expected)
    }

    pub fn inout<T: Element>(mut self, before: &[T], after: &[T]) -> Self {
        self.arguments.push(Argument::Array(Array::new(before, after)));
        self
    }

    /// An array that may end with any contents, as far as [`Self::verify`] allows.
    pub fn scratch<T: Element>(self, before: &[T]) -> Self {
        self.input(before).qualify(|array| array.tolerance = Tolerance::Any)
    }

    /// `length` elements of the array at `position`, from element `first`.
    pub fn alias(mut self, position: usize, first: usize, length: usize) -> Self {
        self.arguments
            .push(Argument::Alias(position, Layout { first, shape: vec![length], strides: vec![1] }));
        self
    }

    /// Passes each `lanes` elements as one vector. A shape or a view that follows counts in vectors.
    pub fn vectors(self, lanes: usize) -> Self {
        self.qualify(|array| array.group_as_vectors(lanes))
    }

    /// Passes each two floats as one complex number.
    pub fn complex(self) -> Self {
        self.qualify(Array::group_as_complex)
    }

    /// Passes the array in row-major order with this shape, instead of as one row.
    pub fn shape<const N: usize>(self, shape: [usize; N]) -> Self {
        let strides = std::array::from_fn(|axis| shape[axis + 1..].iter().product::<usize>() as isize);
        self.view(0, shape, strides)
    }

    /// Passes a view that starts at element `first`. The whole array is still checked.
    pub fn view<const N: usize>(self, first: usize, shape: [usize; N], strides: [isize; N]) -> Self {
        self.qualify(|array| array.layout = Layout { first, shape: shape.into(), strides: strides.into() })
    }

    pub fn within_ulps(self, ulps: u64) -> Self {
        self.qualify(|array| array.tolerance = Tolerance::Ulps(ulps))
    }

    /// Allows each element an absolute error.
    pub fn within(self, error: f64) -> Self {
        self.qualify(|array| array.tolerance = Tolerance::Absolute(error))
    }

    /// Accepts any permutation of the expected elements.
    pub fn in_any_order(self) -> Self {
        self.qualify(|array| array.ordered = false)
    }

    /// Expects a refusal or a fault whose message contains `text`, and that of each other such call.
    /// The arrays are checked all the same.
    pub fn fails(mut self, text: impl Into<String>) -> Self {
        self.failure.push(text.into());
        self
    }

    /// Asserts what no one list of values can say, because it depends on the order in which threads ran.
    pub fn verify(self, property: impl Fn(&Results) + 'static) -> Self {
        Self { property: Some(Box::new(property)), ..self }
    }

    /// Starts another launch, which follows this one in the same program.
    pub fn then(self, kernel: &str) -> Self {
        Self { earlier: Some(Box::new(self)), ..Self::new(kernel) }
    }

    pub(super) fn arrays(&self) -> impl Iterator<Item = (usize, &Array)> {
        self.arguments.iter().enumerate().filter_map(|(position, argument)| match argument {
            Argument::Array(array) => Some((position, array)),
            _ => None,
        })
    }

    /// As [`Self::vectors`], for every array so far.
    pub(super) fn all_vectors(mut self, lanes: usize) -> Self {
        for argument in &mut self.arguments {
            if let Argument::Array(array) = argument {
                array.group_as_vectors(lanes);
            }
        }
        self
    }

    fn qualify(mut self, change: impl FnOnce(&mut Array)) -> Self {
        match self.arguments.last_mut() {
            Some(Argument::Array(array)) => change(array),
            _ => panic!("a layout or a tolerance must follow the array that it is for"),
        }
        self
    }
}

fn dimensions(sizes: &[usize]) -> [usize; 3] {
    let mut padded = [1; 3];
    padded[..sizes.len()].copy_from_slice(sizes);
    padded
}
