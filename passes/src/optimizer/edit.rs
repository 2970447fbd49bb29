//! Edits of structured code that several passes make.

use indexmap::IndexSet;
use kopt_dialects::ir::{Block, Builder, Mapping, Op, Region, Type, Value};
use kopt_dialects::ops::scf;

use crate::analysis::accesses::is_speculatable;

/// The one block of a region of structured code.
pub fn body(region: Region) -> Block {
    region.entry().expect("the region has a block")
}

pub fn terminator(block: Block) -> Op {
    block.terminator().expect("the block is complete")
}

/// A block's ops, without its terminator.
pub fn statements(block: Block) -> Vec<Op> {
    Vec::from_iter(block.ops().filter(|op| op.next().is_some()))
}

/// Moves a block's ops to `b`, and returns what it yields.
pub fn splice<'c>(b: Builder<'c>, block: Block<'c>) -> Vec<Value<'c>> {
    statements(block).into_iter().for_each(|op| b.take(op));
    terminator(block).operands().collect()
}

/// Copies a block's ops to `b`, with these values for its arguments, and returns what the copy yields.
pub fn copy<'c>(
    b: Builder<'c>,
    block: Block<'c>,
    arguments: &[Value<'c>],
    mapping: &mut Mapping<'c>,
) -> Vec<Value<'c>> {
    mapping.extend(block.arguments().into_iter().zip(arguments.iter().copied()));
    statements(block).into_iter().for_each(|op| _ = b.clone_op(op, mapping));
    terminator(block).operands().map(|value| mapped(mapping, value)).collect()
}

pub fn mapped<'c>(mapping: &Mapping<'c>, value: Value<'c>) -> Value<'c> {
    mapping.get(&value).copied().unwrap_or(value)
}

pub fn is_defined_in(value: Value, op: Op) -> bool {
    op.is_ancestor_of(value.block().parent())
}

/// The values from outside an op that its regions use.
pub fn captures(op: Op) -> IndexSet<Value> {
    op.descendants().into_iter().flat_map(Op::operands).filter(|value| !is_defined_in(*value, op)).collect()
}

/// Whether `value` could be computed before `op`, which it is defined in or before.
pub fn is_invariant(value: Value, op: Op) -> bool {
    fn search(value: Value, op: Op, budget: &mut usize) -> bool {
        *budget = budget.saturating_sub(1);
        let is_movable = |inner: Op| {
            *budget > 0
                && is_speculatable(inner)
                && inner.operands().all(|operand| search(operand, op, budget))
        };
        !is_defined_in(value, op) || value.defining_op().is_some_and(is_movable)
    }
    search(value, op, &mut 256)
}

/// Moves the computation of an [invariant](is_invariant) value to before `op`.
pub fn hoist<'c>(value: Value<'c>, op: Op<'c>) -> Value<'c> {
    if let Some(inner) = value.defining_op().filter(|_| is_defined_in(value, op)) {
        inner.operands().for_each(|operand| _ = hoist(operand, op));
        Builder::before(op).take(inner);
    }
    value
}

/// An `scf.for`. `turn` gets the counter and the carried values, and gives the next ones.
pub fn for_loop<'c>(
    b: Builder<'c>,
    [lower, upper, step]: [Value<'c>; 3],
    initial: &[Value<'c>],
    turn: impl FnOnce(Builder<'c>, Value<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
) -> scf::ForOp<'c> {
    let types = Value::types(initial);
    let op = scf::ForOp::build(b, &types, lower, upper, step, initial);
    let block = op.region().add_block(&[&[lower.ty()], &types[..]].concat(), b.location);
    let (inner, arguments) = (Builder::at_end(block, b.location), block.arguments());
    scf::YieldOp::build(inner, &turn(inner, arguments[0], &arguments[1..]));
    op
}

/// An `scf.if` with any number of results. `arm` builds each of the two.
pub fn branch<'c>(
    b: Builder<'c>,
    condition: Value<'c>,
    mut arm: impl FnMut(Builder<'c>, bool) -> Vec<Value<'c>>,
) -> scf::IfOp<'c> {
    let draft = scf::IfOp::build(b, &[], condition);
    let [types, _] = [true, false].map(|taken| {
        let inner = Builder::at_end(draft.region(usize::from(!taken)).add_block(&[], b.location), b.location);
        let results = arm(inner, taken);
        scf::YieldOp::build(inner, &results);
        Value::types(&results)
    });
    let op = scf::IfOp::build(b, &types, condition);
    op.regions().zip(draft.regions()).for_each(|(region, built)| region.take_body(built));
    draft.erase();
    op
}

/// A loop like `op` that carries `initial`. It takes over the body, whose arguments and yield are the caller's to mend.
pub fn with_carried<'c>(op: scf::ForOp<'c>, initial: &[Value<'c>]) -> scf::ForOp<'c> {
    let new = scf::ForOp::build(
        Builder::before(*op),
        &Value::types(initial),
        op.lower_bound(),
        op.upper_bound(),
        op.step(),
        initial,
    );
    if op.unsigned_cmp() {
        new.set_unsigned_cmp();
    }
    op.copy_discardable_attributes(*new);
    new.region().take_body(op.region());
    new
}

pub fn index<'c>(b: Builder<'c>, number: i64) -> Value<'c> {
    b.constant(b.index(), number)
}

/// Of an integer or a float.
pub fn zero<'c>(b: Builder<'c>, ty: Type<'c>) -> Value<'c> {
    if ty.as_float().is_some() { b.float_constant(ty, 0.0) } else { b.constant(ty, 0) }
}
