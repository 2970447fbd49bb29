//! Makes accesses go to the array that a view was taken of, where the analyses can compare them.
//!
//! ```text
//! v = a[2:, :]; v[i, j]    →    a[2 + i, j]
//! ```

use kopt_analysis::accesses::Access;
use kopt_analysis::arrays::kept_dimensions;
use kopt_dialects::ir::{Builder, MemRef, Op, Value};
use kopt_dialects::ops::{arith, memref};
use kopt_program::edit::{Number, index};

/// Takes one view out from under an access or a `memref.dim`. Returns whether there was one.
pub fn fold(op: Op) -> bool {
    let b = Builder::before(op);
    match op.cast::<memref::DimOp>() {
        Some(op) => size(b, op).map(|size| op.replace(&[size])).is_some(),
        None => Access::of(op)
            .filter(|access| access.count == 1)
            .and_then(|access| redirect(b, &access))
            .is_some(),
    }
}

fn redirect<'c>(b: Builder<'c>, access: &Access<'c>) -> Option<()> {
    let view = access.array.defining_op().filter(|_| access.op.dialect() != "vector")?;
    let indices = match memref::Any::of(view)? {
        memref::Any::Cast(_) | memref::Any::MemorySpaceCast(_) => access.indices.clone(),
        memref::Any::SubView(op) => {
            let (mut indices, steps) = (
                numbers(b, op.static_offsets(), op.offsets()),
                numbers(b, op.static_strides(), op.strides()),
            );
            for (dimension, index) in
                kept_dimensions(op, &op.result().ty().as_memref()?).into_iter().zip(&access.indices)
            {
                indices[dimension] =
                    arith::addi(b, indices[dimension], arith::muli(b, *index, steps[dimension]));
            }
            indices
        }
        memref::Any::Transpose(op) => {
            let order = op.permutation().as_dimension_map()?;
            let at =
                |dimension| Some(access.indices[order.iter().position(|from| *from == Some(dimension))?]);
            (0..order.len()).map(at).collect::<Option<_>>()?
        }
        _ => return None,
    };
    access.redirect(view.operand(0), &indices);
    Some(())
}

fn size<'c>(b: Builder<'c>, op: memref::DimOp<'c>) -> Option<Value<'c>> {
    let (view, dimension) = (op.source().defining_op()?, usize::try_from(op.index().as_constant()?).ok()?);
    match memref::Any::of(view)? {
        memref::Any::Cast(_) | memref::Any::MemorySpaceCast(_) => {
            Some(memref::dim(b, view.operand(0), index(b, dimension as i64)))
        }
        memref::Any::SubView(op) => kept_dimensions(op, &op.result().ty().as_memref()?)
            .get(dimension)
            .map(|&kept| numbers(b, op.static_sizes(), op.sizes())[kept]),
        _ => None,
    }
}

fn numbers<'c>(b: Builder<'c>, statics: Vec<i64>, dynamics: Vec<Value<'c>>) -> Vec<Value<'c>> {
    Number::mixed(statics.into_iter().map(MemRef::known), dynamics)
        .into_iter()
        .map(|number| number.value(b))
        .collect()
}
