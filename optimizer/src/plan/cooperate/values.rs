//! What it takes to hold a value in registers, or to pass it through shared memory.

use kopt_dialects::ir::{Op, TypeKind, Value};
use kopt_dialects::ops::arith;

use crate::WIDEST_ACCESS;

/// The registers that a value fills.
pub fn words(value: Value) -> f64 {
    (value.ty().size_in_memory() as f64 / 4.0).max(1.0)
}

/// How many such values one access can take.
pub fn widest(value: Value) -> i64 {
    (WIDEST_ACCESS / value.ty().size_in_memory() as i64).max(1)
}

/// Whether a shared array can hold such a value.
pub fn is_storable(value: Value) -> bool {
    matches!(
        value.ty().kind(),
        TypeKind::Integer(1 | 8 | 16 | 32 | 64) | TypeKind::Index | TypeKind::Float(_) | TypeKind::Complex(_)
    )
}

/// Whether a value is best computed from its operands by the thread that uses it: they are smaller, or it may be fused.
pub fn stays_with_user(value: Value) -> bool {
    let is_extension =
        |op: Op| op.is::<arith::ExtSIOp>() || op.is::<arith::ExtUIOp>() || op.is::<arith::IndexCastOp>();
    may_be_fused(value) || value.defining_op().is_some_and(is_extension)
}

/// Whether a value is a product that NVIDIA's tools may fuse with a sum. It must stay beside that sum, to round the same.
fn may_be_fused(value: Value) -> bool {
    let is_sum = |op: Op| {
        op.is::<arith::AddFOp>()
            || op.is::<arith::SubFOp>()
            || op.is::<arith::NegFOp>()
            || op.dialect() == "complex"
    };
    let is_product = |op: Op| op.is::<arith::MulFOp>() || op.is::<arith::NegFOp>();
    value.defining_op().is_some_and(is_product) && value.uses().any(|operand| is_sum(operand.owner()))
}
