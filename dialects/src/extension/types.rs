//! Types and attributes, which last as long as the pass does.

use std::fmt;

use crate::ir::{self, Attr, Cx, TypeKind};
use crate::table::{Relation, Types};

/// A type. It displays as MLIR spells it, and [`Builder::ty`](super::Builder::ty) reads that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'p>(pub(super) ir::Type<'p>);

/// A constant of any kind. It displays as MLIR spells it, and [`Builder::attribute`](super::Builder::attribute) reads that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attribute<'p>(pub(super) Attr<'p>);

impl<'p> Type<'p> {
    /// An array's element, a vector's lane, or a complex number's part.
    pub fn element(self) -> Option<Self> {
        match self.0.kind() {
            TypeKind::MemRef(array) => Some(Self(array.element)),
            TypeKind::Vector(_, element) | TypeKind::Complex(element) => Some(Self(element)),
            _ => None,
        }
    }

    /// The sizes of an array or a vector. `None` stands for one that is known only at run time.
    pub fn shape(self) -> Option<Vec<Option<i64>>> {
        match self.0.kind() {
            TypeKind::MemRef(array) => Some(array.shape),
            TypeKind::Vector(shape, _) => Some(shape.into_iter().map(Some).collect()),
            _ => None,
        }
    }

    pub(super) fn unwrap(types: &[Self]) -> Vec<ir::Type<'p>> {
        types.iter().map(|ty| ty.0).collect()
    }
}

impl<'p> Attribute<'p> {
    /// An integer of at most 64 bits, sign-extended. A case of one of the `kernel` dialect's enums is its position.
    pub fn as_integer(self) -> Option<i64> {
        self.0.as_i64()
    }

    /// A float, rounded to an `f64`.
    pub fn as_float(self) -> Option<f64> {
        self.0.as_f64()
    }

    /// A string, or the name in a reference to a symbol.
    pub fn as_str(self) -> Option<&'p str> {
        self.0.as_string().or_else(|| self.0.as_symbol())
    }
}

impl<'p> Types for Cx<'p> {
    type Type = Type<'p>;

    fn named(&self, name: &str) -> Option<Type<'p>> {
        ir::Type::read(*self, name).map(Type)
    }

    fn rank(&self, ty: &Type<'p>) -> Option<usize> {
        ty.0.as_memref().map(|array| array.rank())
    }

    fn related(&self, ty: &Type<'p>, relation: Relation, count: usize) -> Option<Type<'p>> {
        let is_number = matches!(ty.0.kind(), TypeKind::Integer(_) | TypeKind::Index | TypeKind::Float(_));
        match relation {
            Relation::Same => Some(*ty),
            Relation::Element => ty.element(),
            Relation::Booleans => Some(Type(ty.0.with_scalar(self.int(1)))),
            Relation::Complex => ty.0.as_float().and_then(|_| self.named(&format!("complex<{ty}>"))),
            Relation::Vector => is_number.then(|| Type(ty.0.vector(&[count as i64]))),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Attribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
