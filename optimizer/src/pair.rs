//! Vectorises arithmetic on halves: a vector whose elements are all computed by the same op is computed by one vector op.
//!
//! ```text
//! (x[0] + y[0], x[1] + y[1])    →    x + y : vector<2xf16>
//! ```
//!
//! The ops work element by element and round alike at any width, and the hardware does two halves in one instruction.

use kopt_dialects::ir::{Builder, Mapping, Op, Type, Value};
use kopt_dialects::is_half;
use kopt_dialects::ops::{arith, kernel, vector};
use kopt_dialects::pass::Pass;

use super::{pass, remark};

pub static PASS: Pass =
    pass!("kernel-pair-halves", "Vectorise arithmetic on adjacent 16-bit floats", |_, kernel| {
        for op in kernel.all::<vector::FromElementsOp>() {
            let (ty, lanes) = (op.result().ty(), op.elements());
            if let Some(first) = is_half(ty).then(|| alike(&lanes)).flatten().map(|ops| ops[0]) {
                remark(first, "computed adjacent halves in pairs");
                op.replace(&[vectorize(Builder::before(*op), ty, &lanes, &mut Vec::new())]);
            }
        }
    });

/// `done` holds the vectors that have been built, so that one which is used twice is built once.
fn vectorize<'c>(
    b: Builder<'c>,
    ty: Type<'c>,
    lanes: &[Value<'c>],
    done: &mut Vec<(Vec<Value<'c>>, Value<'c>)>,
) -> Value<'c> {
    const MAX_OPS: usize = 256;
    if let Some((_, vector)) = done.iter().find(|(other, _)| other == lanes) {
        return *vector;
    }
    let whole = lanes[0]
        .defined_by::<vector::ToElementsOp>()
        .filter(|op| op.source().ty() == ty && op.results().eq(lanes.iter().copied()));
    let position = done.len();
    done.push((Vec::new(), lanes[0]));
    let vector = match (whole, alike(lanes).filter(|_| position < MAX_OPS)) {
        (Some(op), _) => op.source(),
        (_, Some(ops)) => {
            let operand =
                |index| vectorize(b, ty, &Vec::from_iter(ops.iter().map(|op| op.operand(index))), done);
            let operands = Vec::from_iter((0..ops[0].operand_count()).map(operand));
            let wide = b.clone_op(ops[0], &mut Mapping::default());
            wide.set_operands(&operands);
            wide.result().set_type(ty);
            wide.result()
        }
        _ => vector::from_elements(b, ty, lanes),
    };
    done[position] = (lanes.to_vec(), vector);
    vector
}

/// The ops that make the lanes, if they are of one kind that has a paired instruction.
fn alike<'c>(lanes: &[Value<'c>]) -> Option<Vec<Op<'c>>> {
    use {arith::Any as A, kernel::Any as K};
    let ops: Vec<_> = lanes.iter().map(|lane| lane.defining_op()).collect::<Option<_>>()?;
    let has_pairs = matches!(A::of(ops[0]), Some(A::AddF(_) | A::SubF(_) | A::MulF(_)))
        || matches!(
            K::of(ops[0]),
            Some(
                K::HAdd(_)
                    | K::HSub(_)
                    | K::HMul(_)
                    | K::HFma(_)
                    | K::HMax(_)
                    | K::HMin(_)
                    | K::HNeg(_)
                    | K::HAbs(_)
            )
        );
    let is_like_first = |op: &Op<'c>| op.name() == ops[0].name() && op.attributes().eq(ops[0].attributes());
    (has_pairs && ops.iter().all(is_like_first)).then_some(ops)
}
