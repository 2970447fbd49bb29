//! Which allocation each pointer is into.
//!
//! ```text
//! %p = getelementptr %a, %i      into %a
//! %q = select %c, %p, %a         into %a
//! %r = select %c, %a, %b         unknown, so its accesses stay as they are
//! ```
//!
//! A pointer keeps its allocation through `getelementptr`s and casts, and through selects, branches and loops as long as
//! every way there leads from the same one. The analysis is optimistic, so it follows `p = p + 1` round a loop. Any other
//! pointer, such as one that is loaded or made of an integer, may be into anything.

use kopt_dialects::Function;
use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::{arith, llvm};
use kopt_program::Program;
use rustc_hash::FxHashMap;

use super::addresses::Displacement;
use super::variables::Global;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Allocation<'c> {
    /// Whatever a kernel is given for this parameter.
    Parameter(Value<'c>),
    /// An `alloca` of a constant size in a function's first block.
    Local(llvm::AllocaOp<'c>),
    Variable(llvm::GlobalOp<'c>),
    /// As one function sees it. Each may take it for an array of another type.
    DynamicShared(Function<'c>),
}

/// The pointers of a function whose allocation is known.
pub type Pointers<'c> = FxHashMap<Value<'c>, Allocation<'c>>;

/// `is_array` says which of the function's parameters count as allocations.
pub fn trace<'c>(
    program: &Program<'c>,
    function: Function<'c>,
    is_array: impl Fn(Value<'c>) -> bool,
) -> Pointers<'c> {
    let ops = function.descendants();
    let mut edges = FxHashMap::<Value, Vec<Value>>::default();
    let mut is_derived = FxHashMap::default();
    for (from, to) in ops.iter().flat_map(|op| derivations(*op)) {
        edges.entry(from).or_default().push(to);
        is_derived.insert(to, ());
    }
    let pointers = function.definitions().chain(ops.iter().flat_map(|op| op.definitions()));
    let sources = pointers.filter(|value| value.ty().is_pointer() && !is_derived.contains_key(value));
    let allocation = |value: Value<'c>| match value.defining_op() {
        Some(op) => allocated_by(program, function, op),
        None => is_array(value).then_some(Allocation::Parameter(value)),
    };
    let mut pending =
        Vec::from_iter(sources.filter(|value| !is_undefined(*value)).map(|it| (it, allocation(it))));

    // `None` is the top of the lattice, and a missing entry its bottom.
    let mut found = FxHashMap::<Value, Option<Allocation>>::default();
    while let Some((pointer, arriving)) = pending.pop() {
        let joined = found.get(&pointer).map_or(arriving, |known| arriving.filter(|_| *known == arriving));
        if found.insert(pointer, joined) != Some(joined) {
            pending.extend(edges.get(&pointer).into_iter().flatten().map(|next| (*next, joined)));
        }
    }
    found.into_iter().filter_map(|(pointer, allocation)| Some((pointer, allocation?))).collect()
}

/// Each pointer that an op makes or passes on, after the one that it comes from.
fn derivations(op: Op<'_>) -> Vec<(Value<'_>, Value<'_>)> {
    let pairs = match op.cast::<arith::SelectOp>() {
        Some(op) => vec![(op.true_value(), op.result()), (op.false_value(), op.result())],
        None if Displacement::of(op).is_some() => vec![(op.operand(0), op.result())],
        None => op.forwarded_operands().into_iter().map(|(from, to)| (from.value(), to)).collect(),
    };
    pairs.into_iter().filter(|(from, _)| from.ty().is_pointer()).collect()
}

fn allocated_by<'c>(program: &Program<'c>, function: Function<'c>, op: Op<'c>) -> Option<Allocation<'c>> {
    if let Some(alloca) = op.cast::<llvm::AllocaOp>() {
        return local_bytes(alloca)
            .filter(|_| function.entry() == Some(op.block()))
            .map(|_| Allocation::Local(alloca));
    }
    let global = program.lookup(op.cast::<llvm::AddressOfOp>()?.global_name())?;
    Some(if Global(global).is_dynamic_shared() {
        Allocation::DynamicShared(function)
    } else {
        Allocation::Variable(global)
    })
}

pub fn local_bytes(alloca: llvm::AllocaOp) -> Option<u64> {
    let count = u64::try_from(alloca.array_size().as_constant()?).ok()?;
    count.checked_mul(alloca.elem_type().llvm_layout()?.size() as u64).filter(|bytes| *bytes < 1 << 40)
}

fn is_undefined(value: Value) -> bool {
    value.defining_op().is_some_and(|op| op.is::<llvm::UndefOp>() || op.is::<llvm::PoisonOp>())
}
