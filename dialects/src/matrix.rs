//! The shapes of a warp's matrices, and the rules of the ops on them.

use crate::ir::{Float, Type, TypeKind, Value};
use crate::ops::kernel::{self, MatrixRole};
use crate::rule::{Verdict, one_index_for_each_dimension, require};

/// The m, n and k of a product.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub m: i64,
    pub n: i64,
    pub k: i64,
}

impl Shape {
    /// That of a matrix op, once it has been verified.
    pub fn of(op: crate::ir::Op) -> Self {
        Self::read(op).expect("it has been verified")
    }

    fn read(op: crate::ir::Op) -> Result<Self, String> {
        match op.attribute("shape").and_then(|shape| shape.as_i32s()).as_deref() {
            None => Ok(Self { m: 16, n: 16, k: 16 }),
            Some(&[m @ 1..=64, n @ 1..=64, k @ 1..=64]) if m % 8 == 0 && n % 8 == 0 => {
                Ok(Self { m: m.into(), n: n.into(), k: k.into() })
            }
            Some(other) => Err(format!(
                "needs a shape of m, n and k up to 64, with m and n multiples of 8, not {other:?}"
            )),
        }
    }

    /// The rows and the columns of one matrix.
    pub fn sides(self, role: MatrixRole) -> [i64; 2] {
        match role {
            MatrixRole::A => [self.m, self.k],
            MatrixRole::B => [self.k, self.n],
            MatrixRole::C => [self.m, self.n],
        }
    }

    /// The type of a lane's part of a matrix.
    pub fn fragment(self, role: MatrixRole, element: Type) -> Type {
        let [rows, columns] = self.sides(role);
        element.vector(&[rows * columns / 32])
    }

    fn check(self, role: MatrixRole, fragment: Type) -> Verdict {
        let element = fragment.scalar();
        let is_factor = matches!(element.kind(), TypeKind::Float(_) | TypeKind::Integer(8));
        let is_sum = matches!(
            element.kind(),
            TypeKind::Float(Float::F16 | Float::F32 | Float::F64) | TypeKind::Integer(32)
        );
        require(if role == MatrixRole::C { is_sum } else { is_factor }, || {
            format!("has no matrix {role} of {element}")
        })?;
        let least = 4 * per_register(element);
        require(role == MatrixRole::C || self.k % least == 0, || {
            format!("needs a k that is a multiple of {least} for {element}, not {}", self.k)
        })?;
        let expected = self.fragment(role, element);
        require(fragment == expected, || {
            format!("needs {expected} for matrix {role} of this shape, not {fragment}")
        })
    }
}

/// How many elements of a factor share a register.
pub fn per_register(element: Type) -> i64 {
    (4 / element.size_in_memory() as i64).max(1)
}

pub(crate) fn verify_access(
    op: crate::ir::Op,
    role: MatrixRole,
    fragment: Value,
    array: Value,
    indices: &[Value],
) -> Verdict {
    one_index_for_each_dimension(array, indices)?;
    let holds_it =
        array.ty().as_memref().is_some_and(|ty| ty.rank() >= 2 && ty.element == fragment.ty().scalar());
    require(holds_it, || {
        format!("needs an array of {} with two dimensions or more", fragment.ty().scalar())
    })?;
    Shape::read(op)?.check(role, fragment.ty())
}

pub(crate) fn verify_multiply(op: kernel::MatrixMultiplyOp) -> Verdict {
    let (shape, roles) = (Shape::read(*op)?, [MatrixRole::A, MatrixRole::B, MatrixRole::C]);
    roles.into_iter().zip(op.operands()).try_for_each(|(role, fragment)| shape.check(role, fragment.ty()))?;
    let [a, b, c] = [op.a(), op.b(), op.c()].map(|fragment| fragment.ty().scalar());
    let fits = match (a.as_float(), c.as_float()) {
        (Some(Float::F16 | Float::BF16), Some(Float::F32)) | (None, None) => true,
        _ => a == c,
    };
    require(a == b && fits, || format!("cannot add the product of {a} and {b} to {c}"))
}
