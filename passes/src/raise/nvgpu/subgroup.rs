//! A warp's matrices: those of `gpu`, which have no layout, and those of `nvgpu`, which have the one that kopt uses.

use kopt_analysis::accesses::static_strides;
use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Op, TypeKind, Value};
use kopt_dialects::matrix::Shape;
use kopt_dialects::ops::gpu::{self, MMAElementwiseOp};
use kopt_dialects::ops::{arith, kernel, llvm, memref, nvgpu, vector};
use kopt_program::edit::{lanes, times, zero};
use kopt_program::fragment::{Matrix, from_words, load_rows};
use kopt_program::intrinsics::{call, shared_pointer};

use super::{Written, types};
use crate::transforms::matrices::moved;

pub fn raise<'c>(
    b: Builder<'c>,
    op: Op<'c>,
    view: gpu::Any<'c>,
    written: &Written<'c>,
) -> Result<'c, Vec<Value<'c>>> {
    use gpu::Any;
    let matrix = |position: usize| {
        types::matrix(written[position])
            .ok_or_else(|| op.error(format!("no tensor core takes a {}", written[position])))
    };
    let last = written.len() - 1;
    Ok(vec![match view {
        Any::SubgroupMmaLoadMatrix(op) => {
            let (matrix, _) = matrix(last)?;
            let cells = cells(b, *op, matrix, op.src_memref(), &op.indices()).into_iter();
            let elements = cells.map(|cell| match cell {
                Cell::At(indices) => memref::load(b, op.src_memref(), &indices),
                Cell::Behind(pointer) => llvm::load(b, matrix.element, pointer),
            });
            lanes::join(b, matrix.fragment(), &Vec::from_iter(elements))
        }
        Any::SubgroupMmaStoreMatrix(op) => {
            let cells = cells(b, *op, matrix(0)?.0, op.dst_memref(), &op.indices());
            // Upstream's op is a `.sync` one: any lane may have read an element before it, or may after.
            kernel::SyncWarpOp::build(b, b.i32(-1));
            for (element, cell) in lanes::split(b, op.src()).into_iter().zip(cells) {
                match cell {
                    Cell::At(indices) => _ = memref::StoreOp::build(b, element, op.dst_memref(), &indices),
                    Cell::Behind(pointer) => _ = llvm::StoreOp::build(b, element, pointer),
                }
            }
            kernel::SyncWarpOp::build(b, b.i32(-1));
            return Ok(Vec::new());
        }
        Any::SubgroupMmaCompute(op) => {
            let ((lhs, unsigned_a), (rhs, unsigned_b)) = (matrix(0)?, matrix(1)?);
            let new = multiply(b, Shape { n: rhs.shape.n, ..lhs.shape }, [op.op_a(), op.op_b(), op.op_c()]);
            unsigned_a.then(|| new.set_unsigned_a());
            unsigned_b.then(|| new.set_unsigned_b());
            new.result()
        }
        Any::SubgroupMmaConstantMatrix(_) => vector::broadcast(b, matrix(last)?.0.fragment(), op.operand(0)),
        Any::SubgroupMmaElementwise(view) => {
            let (from, _) = matrix(0)?;
            let is_same_layout =
                from.role == kernel::MatrixRole::C || from.element == matrix(last)?.0.element;
            let result = elementwise(b, view).filter(|_| is_same_layout);
            result.ok_or_else(|| op.error(format!("this operation on a {} is not supported", written[0])))?
        }
        _ => return Err(op.error(format!("kopt has no lowering for '{}'", op.name()))),
    }])
}

enum Cell<'c> {
    At(Vec<Value<'c>>),
    Behind(Value<'c>),
}

/// Where a lane's elements are. Rows are `leadDimension` elements apart, whatever the array's own shape is.
fn cells<'c>(
    b: Builder<'c>,
    op: Op<'c>,
    matrix: Matrix<'c>,
    array: Value<'c>,
    first: &[Value<'c>],
) -> Vec<Cell<'c>> {
    let lead = op.attribute("leadDimension").and_then(|lead| lead.as_i64()).expect("the op has one");
    let transposed = op.attribute("transpose").is_some();
    let holds_it = array.ty().as_memref().is_some_and(|ty| ty.element == matrix.element);
    let cell = |mut place: [Value<'c>; 2]| {
        if holds_it && static_strides(array).ends_with(&[Some(lead), Some(1)]) {
            return Cell::At(moved(b, first, transposed, place));
        }
        place.rotate_left(transposed.into());
        let offset = b.resize(arith::addi(b, times(b, place[0], lead), place[1]), b.int(64));
        Cell::Behind(b.offset(kernel::address_of(b, array, first), matrix.element, offset))
    };
    matrix.places(b).into_iter().map(cell).collect()
}

fn multiply<'c>(
    b: Builder<'c>,
    Shape { m, n, k }: Shape,
    [lhs, rhs, sum]: [Value<'c>; 3],
) -> kernel::MatrixMultiplyOp<'c> {
    kernel::MatrixMultiplyOp::build(b, lhs, rhs, sum).set_shape(&[m, n, k].map(|side| side as i32))
}

fn elementwise<'c>(b: Builder<'c>, op: gpu::SubgroupMmaElementwiseOp<'c>) -> Option<Value<'c>> {
    use MMAElementwiseOp::*;
    let (operands, ty) = (op.args(), op.result().ty());
    Some(match (op.op_type(), &operands[..], ty.scalar().as_float().is_some()) {
        (Addf, &[x, y], true) => arith::addf(b, x, y),
        (Subf, &[x, y], true) => arith::subf(b, x, y),
        (Mulf, &[x, y], true) => arith::mulf(b, x, y),
        (Divf, &[x, y], true) => arith::divf(b, x, y),
        (Maxf, &[x, y], true) => arith::maximumf(b, x, y),
        (Minf, &[x, y], true) => arith::minimumf(b, x, y),
        (Negatef, &[x], true) => arith::negf(b, x),
        (Extf, &[x], true) => b.resize_float(x, ty),
        (Addi, &[x, y], false) => arith::addi(b, x, y),
        (Subi, &[x, y], false) => arith::subi(b, x, y),
        (Muli, &[x, y], false) => arith::muli(b, x, y),
        (Divs, &[x, y], false) => arith::divsi(b, x, y),
        (Divu, &[x, y], false) => arith::divui(b, x, y),
        (Negates, &[x], false) => arith::subi(b, zero(b, ty), x),
        _ => return None,
    })
    .filter(|result| result.ty() == ty)
}

/// `nvgpu` has a row of a vector for each register.
pub fn raise_warp_op<'c>(b: Builder<'c>, op: nvgpu::Any<'c>) -> Option<Vec<Value<'c>>> {
    let flat_type = |value: Value<'c>| match value.ty().kind() {
        TypeKind::Vector(shape, lane) => lane.vector(&[shape.iter().product()]),
        _ => value.ty(),
    };
    let flat = |value| vector::shape_cast(b, flat_type(value), value);
    let (result, ty) = match op {
        nvgpu::Any::LdMatrix(op) => {
            let row = shared_pointer(b, op.src_memref(), &op.indices());
            let words = load_rows(b, row, op.num_tiles() as usize, op.attribute("transpose")?.as_i64()? != 0);
            (from_words(b, flat_type(op.result()), &words), op.result().ty())
        }
        nvgpu::Any::MmaSync(op) if op.matrix_a().ty().scalar().bits() >= Some(8) => {
            let sides = op.attribute("mmaShape")?.as_array()?.into_iter().map(|side| side.as_i64());
            let [m, n, k] = sides.collect::<Option<Vec<_>>>()?[..] else { return None };
            let [x, y, sum] = [op.matrix_a(), op.matrix_b(), op.matrix_c()].map(flat);
            let add_to = |sum| multiply(b, Shape { m, n, k }, [x, y, sum]).result();
            // Upstream's integer product saturates. Its own terms are too few to overflow.
            let result = match sum.ty().scalar().as_float() {
                Some(_) => add_to(sum),
                None => saturating_add(b, sum, add_to(b.constant(sum.ty(), 0))),
            };
            (result, op.result().ty())
        }
        nvgpu::Any::Rcp(op) => {
            let inverse = |lane| call(b, "rcp.approx.ftz.f", &[op.result().ty().scalar()], &[lane]);
            let inverses = Vec::from_iter(lanes::split(b, flat(op.operand(0))).into_iter().flat_map(inverse));
            (lanes::join(b, flat_type(op.result()), &inverses), op.result().ty())
        }
        _ => return None,
    };
    Some(vec![vector::shape_cast(b, ty, result)])
}

fn saturating_add<'c>(b: Builder<'c>, x: Value<'c>, y: Value<'c>) -> Value<'c> {
    let [zero, least, most] = [0, i32::MIN, i32::MAX].map(|number| b.constant(x.ty(), number.into()));
    let lowest = arith::subi(b, least, arith::minsi(b, x, zero));
    let highest = arith::subi(b, most, arith::maxsi(b, x, zero));
    arith::addi(b, x, arith::minsi(b, arith::maxsi(b, y, lowest), highest))
}
