//! Loads, stores and atomic updates: which element each touches, and whether two can touch the same one.
//!
//! An access has a [root](Root), which is the allocation behind its array, and a [place](Place) in that array:
//!
//! ```text
//! a[y, x]    a[y, x + 1]    one root, and places that are 1 apart: disjoint
//! a[i]       a[j]           one root, and places at no known distance: they may overlap
//! a[i]       b[j]           two arguments: disjoint if the launch facts say that either is exclusive
//! ```

mod aliases;
mod effects;

use kopt_dialects::ir::{Layout, Op, Value};

pub use self::aliases::{AliasAnalysis, Root};
pub use self::effects::{Effect, effect, is_foreign, is_local_array, is_pure, is_speculatable};
use crate::integers::{Integers, LinearExpr};

#[derive(Clone)]
pub struct Access<'c> {
    pub op: Op<'c>,
    pub array: Value<'c>,
    pub indices: Vec<Value<'c>>,
    pub kind: Kind,
    /// The elements that it covers.
    pub count: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Load,
    Store,
    /// A relaxed update whose result is unused, through which no thread learns anything.
    Update,
}

/// An element, as far as forms can say. Two places that differ only in `offset`'s constant are that far apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place<'c> {
    pub array: Value<'c>,
    /// The indices of the dimensions whose strides are not static.
    pub rows: Vec<LinearExpr>,
    /// The elements that the other dimensions add.
    pub offset: LinearExpr,
}

impl<'c> Access<'c> {
    pub fn of(op: Op<'c>) -> Option<Self> {
        if let Effect::Access(access) = effect(op) { Some(access) } else { None }
    }

    /// The op, if it is an access, or those within it.
    pub fn all(op: Op<'c>) -> Vec<Self> {
        op.descendants().into_iter().chain([op]).filter_map(Self::of).collect()
    }

    /// The accesses within an op, unless something there orders memory or has unknown effects.
    pub fn all_unordered(op: Op<'c>) -> Option<Vec<Self>> {
        let mut accesses = Vec::new();
        for inner in op.descendants() {
            match effect(inner) {
                Effect::Access(access) => accesses.push(access),
                Effect::Synchronizes | Effect::Opaque => return None,
                Effect::Pure | Effect::NonMemory => {}
            }
        }
        Some(accesses)
    }

    pub fn writes(&self) -> bool {
        self.kind != Kind::Load
    }

    /// Whether it takes one element, and says nothing of the address that another access or layout might not keep.
    pub fn is_plain(&self) -> bool {
        self.op.dialect() != "vector" && self.op.attribute("alignment").is_none()
    }

    /// The value that is loaded, stored or combined.
    pub fn value(&self) -> Value<'c> {
        if self.writes() { self.op.operand(0) } else { self.op.result() }
    }

    pub fn element_bytes(&self) -> i64 {
        self.array.ty().as_memref().expect("it is an array").element.size_in_memory() as i64
    }

    /// Makes the op use another element.
    pub fn redirect(&self, array: Value<'c>, indices: &[Value<'c>]) {
        let stored = self.writes().then(|| self.value());
        self.op
            .set_operands(&Vec::from_iter(stored.into_iter().chain([array]).chain(indices.iter().copied())));
    }

    pub fn place(&self, integers: &Integers<'_, 'c>) -> Place<'c> {
        let mut place = Place { array: self.array, rows: Vec::new(), offset: LinearExpr::default() };
        for (index, stride) in self.indices.iter().zip(static_strides(self.array)) {
            match stride {
                Some(stride) => place.offset = &place.offset + &(integers.form(*index) * stride),
                None => place.rows.push(integers.form(*index).clone()),
            }
        }
        place
    }
}

impl Place<'_> {
    /// The place from which this one is a constant distance.
    pub fn origin(&self) -> Self {
        Self { offset: self.offset.with_constant(0), ..self.clone() }
    }

    /// Whether `count` elements from here share none with `other_count` from there.
    pub fn is_disjoint(&self, count: i64, other: &Self, other_count: i64) -> bool {
        let distance = other.offset.constant.wrapping_sub(self.offset.constant);
        (self.array, &self.rows, &self.offset.terms) == (other.array, &other.rows, &other.offset.terms)
            && (distance >= count || distance <= -other_count)
    }
}

/// The strides that an array's type fixes.
pub fn static_strides(array: Value) -> Vec<Option<i64>> {
    let ty = array.ty().as_memref().expect("it is an array");
    match ty.layout {
        Layout::Strided { strides, .. } => strides,
        _ => (0..ty.shape.len())
            .map(|axis| ty.shape[axis + 1..].iter().try_fold(1i64, |all, size| all.checked_mul((*size)?)))
            .collect(),
    }
}

/// The last dimension along which elements are adjacent in memory, or else the last.
pub fn adjacent_dimension(array: Value) -> usize {
    let strides = static_strides(array);
    strides.iter().rposition(|stride| *stride == Some(1)).unwrap_or(strides.len().saturating_sub(1))
}
