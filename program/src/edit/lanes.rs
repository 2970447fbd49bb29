//! Applying a scalar lowering to each lane of a vector.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Type, TypeKind, Value};
use kopt_dialects::ops::vector;

/// The lanes of a vector in row-major order; a scalar is its own only lane.
pub fn split<'c>(b: Builder<'c>, value: Value<'c>) -> Vec<Value<'c>> {
    match value.ty().kind() {
        TypeKind::Vector(shape, lane) => {
            vector::ToElementsOp::build(b, &vec![lane; shape.iter().product::<i64>() as usize], value)
                .results()
                .collect()
        }
        _ => vec![value],
    }
}

/// The inverse of [`split`].
pub fn join<'c>(b: Builder<'c>, ty: Type<'c>, lanes: &[Value<'c>]) -> Value<'c> {
    if ty == ty.scalar() { lanes[0] } else { vector::from_elements(b, ty, lanes) }
}

/// A value of type `ty` whose every lane is `scalar` of the operands' lanes there.
pub fn map<'c>(
    b: Builder<'c>,
    ty: Type<'c>,
    operands: &[Value<'c>],
    mut scalar: impl FnMut(&[Value<'c>]) -> Result<'c, Value<'c>>,
) -> Result<'c, Value<'c>> {
    let operands: Vec<_> = operands.iter().map(|operand| split(b, *operand)).collect();
    let lanes =
        (0..operands[0].len()).map(|lane| scalar(&Vec::from_iter(operands.iter().map(|all| all[lane]))));
    Ok(join(b, ty, &lanes.collect::<Result<Vec<_>>>()?))
}
