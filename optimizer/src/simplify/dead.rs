//! Removes the ops, the results of branches and the carried values that nothing uses.

use kopt_analysis::accesses::{Access, is_pure};
use kopt_dialects::ir::{Block, Builder, Op, Value};
use kopt_dialects::ops::scf;
use kopt_program::edit::{body, statements, terminator, with_carried};

pub fn remove_dead_code(block: Block) {
    for op in statements(block).into_iter().rev() {
        let op = match scf::Any::of(op) {
            Some(scf::Any::If(op)) => trim_branch(op),
            Some(scf::Any::For(op)) => trim_loop(op),
            _ => op,
        };
        op.regions().filter_map(|region| region.entry()).for_each(remove_dead_code);
        if !op.results().any(Value::is_used) && does_nothing(op) {
            op.erase();
        }
    }
}

/// A `while` may never end, which is something.
fn does_nothing(op: Op) -> bool {
    match scf::Any::of(op) {
        Some(scf::Any::If(_) | scf::Any::For(_)) => {
            op.regions().filter_map(|region| region.entry()).all(|block| statements(block).is_empty())
        }
        _ => is_pure(op) || Access::of(op).is_some_and(|access| !access.writes()),
    }
}

fn trim_branch(op: scf::IfOp) -> Op {
    let keep = Vec::from_iter(op.results().map(Value::is_used));
    if !keep.contains(&false) {
        return *op;
    }
    let new =
        scf::IfOp::build(Builder::before(*op), &Value::types(&kept(&keep, op.results())), op.condition());
    new.regions().zip(op.regions()).for_each(|(region, old)| region.take_body(old));
    hand_over(*op, *new, &keep)
}

fn trim_loop(op: scf::ForOp) -> Op {
    let (block, end) = (body(op.region()), terminator(body(op.region())));
    let carried = block.arguments().split_off(1);
    let is_read = |position: usize| {
        carried[position].uses().any(|operand| operand.owner() != end || operand.index() != position)
    };
    let keep = Vec::from_iter(
        op.results().enumerate().map(|(position, result)| result.is_used() || is_read(position)),
    );
    if !keep.contains(&false) {
        return *op;
    }
    let new = hand_over(*op, *with_carried(op, &kept(&keep, op.init_args())), &keep);
    carried
        .into_iter()
        .zip(keep)
        .filter(|(_, keep)| !keep)
        .for_each(|(argument, _)| block.erase_argument(argument));
    new
}

/// `new` has the regions of `old`, and those of its results that are kept.
fn hand_over<'c>(old: Op<'c>, new: Op<'c>, keep: &[bool]) -> Op<'c> {
    new.regions()
        .map(|region| terminator(body(region)))
        .for_each(|end| end.set_operands(&kept(keep, end.operands())));
    kept(keep, old.results())
        .into_iter()
        .zip(new.results())
        .for_each(|(result, value)| result.replace_uses(value));
    old.erase();
    new
}

fn kept<'c>(keep: &[bool], values: impl IntoIterator<Item = Value<'c>>) -> Vec<Value<'c>> {
    values.into_iter().zip(keep).filter(|(_, keep)| **keep).map(|(value, _)| value).collect()
}
