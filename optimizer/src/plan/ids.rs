//! Recognises what numbers a kernel's iterations: its global ids, and the loops that have been [spread](super::spread).

use kopt_analysis::accesses::is_pure;
use kopt_analysis::integers::{Integers, LinearExpr};
use kopt_dialects::ir::{Block, Value};
use kopt_dialects::ops::kernel::{self, Axis};
use kopt_dialects::ops::scf;
use kopt_program::edit::{body, statements};

use crate::{Kernel, SPREAD};

pub const MAX_SPREAD_LOOPS: usize = 2;

/// The loops that have been spread, from the outside in, and the block that holds the rest of the kernel.
pub fn spread_loops<'c>(kernel: &Kernel<'c>) -> (Vec<scf::ForOp<'c>>, Block<'c>) {
    let (mut loops, mut block) = (Vec::new(), kernel.block());
    let is_axis = |op: &scf::ForOp| {
        let bounds = [op.lower_bound(), op.upper_bound(), op.step()].map(Value::as_constant);
        let is_plain = op.init_args().is_empty() && op.step().ty() == op.cx().index();
        op.attribute(SPREAD).is_some() && is_plain && matches!(bounds, [Some(0), Some(2..), Some(1)])
    };
    while loops.len() < MAX_SPREAD_LOOPS
        && let Some((last, earlier)) = statements(block).split_last()
        && let Some(op) = last.cast().filter(is_axis).filter(|_| earlier.iter().all(|op| is_pure(*op)))
    {
        loops.push(op);
        block = body(op.region());
    }
    (loops, block)
}

/// Splits a form into a multiple of the global id along `axis`, and a rest without ids of that axis.
pub fn split_global_id<'c>(
    kernel: &Kernel<'c>,
    integers: &Integers<'_, 'c>,
    form: &LinearExpr,
    axis: Axis,
) -> Option<(i64, LinearExpr)> {
    let (mut rest, mut thread, mut block) = (LinearExpr::number(form.constant), 0, 0);
    for &(atom, coefficient) in &form.terms {
        match integers.value(atom).defining_op().and_then(kernel::Any::of) {
            Some(kernel::Any::ThreadId(op)) if op.axis() == axis => thread = coefficient,
            Some(kernel::Any::BlockId(op)) if op.axis() == axis => block = coefficient,
            _ => rest.terms.push((atom, coefficient)),
        }
    }
    match kernel.facts.block[axis as usize] {
        1 => Some((block, rest)),
        size => (thread.checked_mul(size.into()) == Some(block)).then_some((thread, rest)),
    }
}
