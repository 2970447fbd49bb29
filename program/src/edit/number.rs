//! Arithmetic on sizes that may be known.

use kopt_dialects::ir::{Builder, MemRef, Value};
use kopt_dialects::ops::arith;

/// A size, a stride or an offset. Arithmetic on static ones emits nothing; like `index`, it wraps.
#[derive(Clone, Copy, PartialEq)]
pub enum Number<'c> {
    Static(i64),
    /// A value of type `index`.
    Dynamic(Value<'c>),
}

impl<'c> Number<'c> {
    pub fn of(value: Value<'c>) -> Self {
        value.as_constant().map_or(Self::Dynamic(value), Self::Static)
    }

    /// Merges the two lists that MLIR keeps mixed numbers in.
    pub fn mixed(statics: impl IntoIterator<Item = Option<i64>>, dynamics: Vec<Value<'c>>) -> Vec<Self> {
        let mut dynamics = dynamics.into_iter().map(Self::of);
        statics.into_iter().filter_map(|known| known.map(Self::Static).or_else(|| dynamics.next())).collect()
    }

    /// The same, with the static numbers as an op's attribute has them.
    pub fn stored(statics: Vec<i64>, dynamics: Vec<Value<'c>>) -> Vec<Self> {
        Self::mixed(statics.into_iter().map(MemRef::known), dynamics)
    }

    /// The strides of dimensions that lie in row-major order, given the last one's.
    pub fn strides_over(b: Builder<'c>, sizes: &[Self], last: Self) -> Vec<Self> {
        let mut strides = vec![last; sizes.len()];
        for dimension in (1..sizes.len()).rev() {
            strides[dimension - 1] = strides[dimension].mul(b, sizes[dimension]);
        }
        strides
    }

    pub fn value(self, b: Builder<'c>) -> Value<'c> {
        match self {
            Self::Static(number) => b.constant(b.index(), number),
            Self::Dynamic(value) => value,
        }
    }

    pub fn i64(self, b: Builder<'c>) -> Value<'c> {
        match self {
            Self::Static(number) => b.i64(number),
            Self::Dynamic(value) => b.resize(value, b.int(64)),
        }
    }

    pub fn add(self, b: Builder<'c>, other: Self) -> Self {
        match (self, other) {
            (Self::Static(x), Self::Static(y)) => Self::Static(x.wrapping_add(y)),
            (Self::Static(0), sum) | (sum, Self::Static(0)) => sum,
            _ => Self::Dynamic(arith::addi(b, self.value(b), other.value(b))),
        }
    }

    pub fn mul(self, b: Builder<'c>, other: Self) -> Self {
        match (self, other) {
            (Self::Static(x), Self::Static(y)) => Self::Static(x.wrapping_mul(y)),
            (Self::Static(0), _) | (_, Self::Static(0)) => Self::Static(0),
            (Self::Static(1), product) | (product, Self::Static(1)) => product,
            _ => Self::Dynamic(arith::muli(b, self.value(b), other.value(b))),
        }
    }
}
