//! Checks wherever the host would trap, run for ever, or let LLVM assume that something cannot happen.

use indexmap::IndexSet;
use kopt_dialects::Function;
use kopt_dialects::ir::{Attr, Block, Builder, Op, Region, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, llvm, scf, ub};
use kopt_passes::transforms::define_results::Division;
use kopt_program::Program;
use kopt_program::edit::lanes;

use super::functions::Calls;
use super::runtime::{Runtime, register, require, word};
use crate::site::Action;

/// A loop with constant bounds, no loop inside and at most this many iterations does not count them.
const SHORT_LOOP: i64 = 128;
/// For each `freeze` LLVM looks at every branch above it, so a function with more is left unoptimised.
const MAX_OPTIMIZED_BRANCHES: usize = 1500;

pub fn insert<'c>(program: &Program<'c>, calls: &Calls<'c>, runtime: &mut Runtime<'c>) {
    for op in program.op.descendants() {
        let b = Builder::before(op);
        for header in op.regions().flat_map(loop_headers).chain(repeated_block(op)) {
            burn_fuel(runtime, Builder::at_start(header, op.location()));
        }
        guard_division(b, op);
        watch_for_spinning(runtime, op);
        if op.is::<ub::UnreachableOp>() {
            require(b, b.bool(false), "the thread has reached 'ub.unreachable'", &[]);
        } else if op.is::<arith::SelectOp>() && op.result().ty().is_memref() {
            op.set_operand(0, llvm::freeze(b, op.operand(0)));
        }
    }
    calls.may_recurse().into_iter().for_each(|function| guard_stack(runtime, function));
}

/// Branching on poison is undefined behaviour, with which LLVM could remove any guard.
pub fn freeze_branches(root: Op) {
    for function in root.children() {
        let branches =
            Vec::from_iter(function.descendants().into_iter().filter(|op| op.successors().nth(1).is_some()));
        if branches.len() > MAX_OPTIMIZED_BRANCHES {
            ["optimize_none", "no_inline"]
                .iter()
                .for_each(|flag| function.set_attribute(flag, Attr::unit(root.cx())));
        }
        for branch in branches {
            branch.set_operand(0, llvm::freeze(Builder::before(branch), branch.operand(0)));
        }
    }
}

/// The blocks that a branch leads back to.
fn loop_headers(region: Region) -> IndexSet<Block> {
    let blocks = IndexSet::<_>::from_iter(region.blocks_in_dominance_order());
    let backwards = |(position, block): (usize, &Block<'_>)| {
        Vec::from_iter(
            block
                .successors()
                .iter()
                .filter_map(|next| blocks.get_index_of(next))
                .filter(|&next| next <= position),
        )
    };
    blocks.iter().enumerate().flat_map(backwards).map(|position| blocks[position]).collect()
}

/// A block that runs on every iteration of a structured loop that may be long.
fn repeated_block(op: Op) -> Option<Block> {
    match scf::Any::of(op)? {
        scf::Any::For(op) if is_short(op) => None,
        scf::Any::For(_) | scf::Any::While(_) | scf::Any::Parallel(_) | scf::Any::Forall(_) => {
            op.region(0).entry()
        }
        _ => None,
    }
}

fn is_short(op: scf::ForOp) -> bool {
    let small =
        |value: Value, least| value.as_constant().is_some_and(|value| (least..=SHORT_LOOP).contains(&value));
    let is_wide = op.step().ty().bits() >= Some(16);
    let is_innermost = || !op.descendants().into_iter().any(|op| op.is::<scf::ForOp>());
    small(op.lower_bound(), 0)
        && small(op.upper_bound(), 0)
        && small(op.step(), 1)
        && is_wide
        && is_innermost()
}

/// Yields now and then, so that other threads run and a launch can be cancelled.
fn burn_fuel<'c>(runtime: &mut Runtime<'c>, b: Builder<'c>) {
    let fuel = arith::subi(b, runtime.get(b, register!(fuel)), b.i64(1));
    runtime.set(b, register!(fuel), fuel);
    b.if_then(b.compare(fuel, CmpIPredicate::Eq, 0), |b| {
        runtime.act(b, Action::Yield, &[]);
    });
}

fn guard_stack<'c>(runtime: &mut Runtime<'c>, function: Function<'c>) {
    let b =
        Builder::at_start(function.entry().expect("a function that calls has a body"), function.location());
    let stack = llvm::CallIntrinsicOp::build(b, Some(b.pointer()), "llvm.stacksave", &[], &[], &[]).result();
    let has_room = arith::cmpi(b, CmpIPredicate::Ugt, word(b, stack), runtime.get(b, register!(stack_floor)));
    require(b, has_room, "stack overflow: the recursion is too deep", &[]);
    burn_fuel(runtime, b);
}

/// A thread that keeps reading the same value from a cell is waiting, and yields long before its fuel is gone.
fn watch_for_spinning<'c>(runtime: &mut Runtime<'c>, op: Op<'c>) {
    let indices = match kernel::Any::of(op) {
        Some(kernel::Any::Atomic(op)) => op.indices(),
        Some(kernel::Any::AtomicCas(op)) => op.indices(),
        Some(kernel::Any::AtomicLoad(op)) => op.indices(),
        // Only the volatile ones are left. A loop that polls a wider element yields when its fuel is gone.
        Some(kernel::Any::HintedLoad(op)) if is_word(op.result()) => op.indices(),
        _ => return,
    };
    if op.result().is_used() {
        let b = Builder::after(op);
        let mix = |digest, index| arith::addi(b, arith::muli(b, digest, b.i64(0x9E37_79B9)), word(b, index));
        runtime.act(b, Action::Poll, &[indices.into_iter().fold(word(b, op.result()), mix)]);
    }
}

fn is_word(value: Value) -> bool {
    let ty = value.ty();
    ty == ty.scalar() && ty.alignment_in_memory() == ty.size_in_memory() && ty.size_in_memory() <= 8
}

/// A GPU gives some number for these, which is hardly ever what the kernel's author meant.
fn guard_division<'c>(b: Builder<'c>, op: Op<'c>) {
    let Some(division) = Division::at_risk(op) else { return };
    let (ty, bits) = (op.result().ty(), op.result().ty().scalar().bits().unwrap_or(64));
    let freeze = |lane| b.resize(llvm::freeze(b, b.resize(lane, b.int(bits as u32))), ty.scalar());
    let [dividends, divisors] =
        [0, 1].map(|i| Vec::from_iter(lanes::split(b, op.operand(i)).into_iter().map(freeze)));
    for (&dividend, &divisor) in dividends.iter().zip(&divisors) {
        require(b, b.compare(divisor, CmpIPredicate::Ne, 0), "integer division by zero", &[]);
        if division == Division::SignedQuotient {
            let least = arith::shli(b, b.constant(ty.scalar(), 1), b.constant(ty.scalar(), bits as i64 - 1));
            let is_least = arith::cmpi(b, CmpIPredicate::Eq, dividend, least);
            let overflows = arith::andi(b, is_least, b.compare(divisor, CmpIPredicate::Eq, -1));
            let message = format!("integer overflow: the least {} is divided by -1", ty.scalar());
            require(b, b.not(overflows), &message, &[]);
        }
    }
    op.set_operands(&[lanes::join(b, ty, &dividends), lanes::join(b, ty, &divisors)]);
}
