//! Edits of structured code that several passes make.

pub mod atomic;
mod bits;
pub mod lanes;
mod number;

use indexmap::IndexSet;
use kopt_dialects::ir::{Block, Builder, Mapping, Op, Region, Type, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{complex, scf};

pub use self::bits::{bits, is_numeric, reinterpret, zeroed};
pub use self::number::Number;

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

/// An op's operands and its captures.
pub fn inputs(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.operands().chain(captures(op))
}

/// An `scf.for`. `iteration` gets the counter and the carried values, and gives the next ones.
pub fn for_loop<'c>(
    b: Builder<'c>,
    [lower, upper, step]: [Value<'c>; 3],
    initial: &[Value<'c>],
    iteration: impl FnOnce(Builder<'c>, Value<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
) -> scf::ForOp<'c> {
    let types = Value::types(initial);
    let op = scf::ForOp::build(b, &types, lower, upper, step, initial);
    let block = op.region().add_block(&[&[lower.ty()], &types[..]].concat(), b.location);
    let (inner, arguments) = (Builder::at_end(block, b.location), block.arguments());
    scf::YieldOp::build(inner, &iteration(inner, arguments[0], &arguments[1..]));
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

/// Whether a loop's body runs at all.
pub fn is_entered<'c>(b: Builder<'c>, op: scf::ForOp<'c>) -> Value<'c> {
    let predicate = if op.unsigned_cmp() { CmpIPredicate::Ult } else { CmpIPredicate::Slt };
    arith::cmpi(b, predicate, op.lower_bound(), op.upper_bound())
}

/// Puts a loop under that condition, for the sake of a load that is to move before it.
pub fn guard_entry(op: scf::ForOp) {
    let (b, uses) =
        (Builder::after(*op), Vec::from_iter(op.results().map(|result| Vec::from_iter(result.uses()))));
    let guard = branch(b, is_entered(b, op), |b, runs| match runs {
        true => {
            b.take(*op);
            op.results().collect::<Vec<Value>>()
        }
        false => op.init_args(),
    });
    for (result, uses) in guard.results().zip(uses) {
        uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), result));
    }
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

pub fn times<'c>(b: Builder<'c>, value: Value<'c>, factor: i64) -> Value<'c> {
    arith::muli(b, value, index(b, factor))
}

pub fn plus<'c>(b: Builder<'c>, value: Value<'c>, term: i64) -> Value<'c> {
    arith::addi(b, value, index(b, term))
}

/// `Σ factor · value + constant`, as an index.
pub fn sum<'c>(
    b: Builder<'c>,
    terms: impl IntoIterator<Item = (Value<'c>, i64)>,
    constant: i64,
) -> Value<'c> {
    let add = |sum, (value, factor)| arith::addi(b, sum, times(b, b.resize_signed(value, b.index()), factor));
    terms.into_iter().fold(index(b, constant), add)
}

pub fn is_number(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Index | TypeKind::Integer(_) | TypeKind::Float(_) | TypeKind::Complex(_))
}

/// Of [a number](is_number).
pub fn zero<'c>(b: Builder<'c>, ty: Type<'c>) -> Value<'c> {
    match ty.kind() {
        TypeKind::Float(_) => b.float_constant(ty, 0.0),
        TypeKind::Complex(part) => complex::create(b, ty, zero(b, part), zero(b, part)),
        _ => b.constant(ty, 0),
    }
}
