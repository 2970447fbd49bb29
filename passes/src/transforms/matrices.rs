//! Loads and stores of a warp's matrices, as ordinary ones of each lane's [fragment](kopt_program::fragment).

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::kernel::{self, MatrixRole};
use kopt_dialects::ops::{arith, memref};
use kopt_program::edit::{lanes, plus};
use kopt_program::fragment::Matrix;
use kopt_program::intrinsics::shared_pointer;

/// `first`, moved by a row and a column of a matrix along its last two dimensions.
pub fn moved<'c>(
    b: Builder<'c>,
    first: &[Value<'c>],
    transposed: bool,
    mut place: [Value<'c>; 2],
) -> Vec<Value<'c>> {
    place.rotate_left(transposed.into());
    let (outer, last) = first.split_at(first.len() - 2);
    outer
        .iter()
        .copied()
        .chain(last.iter().zip(place).map(|(first, more)| arith::addi(b, *first, more)))
        .collect()
}

pub fn load<'c>(b: Builder<'c>, op: kernel::MatrixLoadOp<'c>) -> Value<'c> {
    let matrix = Matrix { shape: Shape::of(*op), role: op.role(), element: op.result().ty().scalar() };
    let indices = |place| moved(b, &op.indices(), op.transposed(), place);
    let address = |place: [Value<'c>; 2], corner: [i64; 2]| {
        shared_pointer(b, op.array(), &indices([0, 1].map(|side| plus(b, place[side], corner[side]))))
    };
    op.aligned().then(|| matrix.load_aligned(b, op.transposed(), address)).flatten().unwrap_or_else(|| {
        let elements = matrix.places(b).into_iter().map(|place| memref::load(b, op.array(), &indices(place)));
        lanes::join(b, matrix.fragment(), &Vec::from_iter(elements))
    })
}

pub fn store<'c>(b: Builder<'c>, op: kernel::MatrixStoreOp<'c>) {
    let matrix = Matrix { shape: Shape::of(*op), role: MatrixRole::C, element: op.value().ty().scalar() };
    // Other lanes may have loaded these elements, if the matrix is updated in place.
    kernel::SyncWarpOp::build(b, b.i32(-1));
    for (element, place) in lanes::split(b, op.value()).into_iter().zip(matrix.places(b)) {
        memref::StoreOp::build(b, element, op.array(), &moved(b, &op.indices(), op.transposed(), place));
    }
}
