//! `kernel.grid_sync`, on the counter that the CUDA driver gives each cooperative launch.
//!
//! The block meets at a barrier, one of its threads waits at the counter for the other blocks, and the block meets
//! again. That thread's release and acquire order the whole block's accesses, as the barriers are cumulative.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::gpu::{self, Dimension};
use kopt_dialects::ops::kernel::{self, Scope};
use kopt_dialects::ops::llvm::{self, AtomicBinOp, AtomicOrdering};
use kopt_dialects::ops::{cf, func, nvvm};
use kopt_program::Program;
use kopt_program::attributes::set_scope;
use kopt_program::fault::record;

use super::record::{Record, define_function, end_thread};
use crate::conversion::kernel_to_gpu::linear;

/// Half of the largest block.
const HIGHEST_THREAD_BIT: i64 = 512;

pub fn lower<'c>(program: &mut Program<'c>, record: Option<Record<'c>>) {
    let ops = program.op.all::<kernel::GridSyncOp>();
    let Some(first) = ops.first() else { return };
    let function = define_function(program, first.location(), "kopt_grid_sync", &[], |b, _| body(b, record));
    for op in ops {
        func::CallOp::build(Builder::before(*op), &[], function, &[]);
        op.erase();
    }
}

fn body<'c>(b: Builder<'c>, record: Option<Record<'c>>) {
    let has_failed = b.if_else(elect(b), b.int(1), |b| wait_for_blocks(b, record), |b| b.bool(false));
    if record.is_some() {
        let [end, go_on] = [(); 2].map(|()| b.parent().region(0).add_block(&[], b.location));
        cf::CondBranchOp::build(b, kernel::barrier_any(b, has_failed), &[], &[], end, go_on);
        end_thread(Builder::at_end(end, b.location));
        func::ReturnOp::build(Builder::at_end(go_on, b.location), &[]);
    } else {
        gpu::BarrierOp::build(b);
        func::ReturnOp::build(b, &[]);
    }
}

/// A barrier that gives true to the lowest thread that has not returned.
///
/// Usually that is thread 0. If not, barriers find its number bit by bit, which needs no shared memory.
fn elect(b: Builder) -> Value {
    let thread = linear(b, gpu::thread_id, gpu::block_dim);
    let is_first = b.compare(thread, CmpIPredicate::Eq, 0);
    b.if_else(kernel::barrier_any(b, is_first), b.int(1), |_| is_first, |b| is_lowest(b, thread))
}

/// Drops each candidate that has a bit which some other candidate lacks, from the highest bit down.
fn is_lowest<'c>(b: Builder<'c>, thread: Value<'c>) -> Value<'c> {
    let start = [b.bool(true), b.constant(b.index(), HIGHEST_THREAD_BIT)];
    let [is_last_left, _] = b.do_while(start, |b, [is_candidate, bit]| {
        let is_lower =
            arith::andi(b, is_candidate, b.compare(arith::andi(b, thread, bit), CmpIPredicate::Eq, 0));
        let is_candidate = arith::select(b, kernel::barrier_any(b, is_lower), is_lower, is_candidate);
        let bit = arith::shrui(b, bit, b.constant(b.index(), 1));
        (b.compare(bit, CmpIPredicate::Ne, 0), [is_candidate, bit])
    });
    is_last_left
}

/// Waits until every block has arrived or an assertion has failed, and says whether it gave up.
///
/// The blocks' shares add up to 2³¹. So the last arrival flips the counter's sign, and leaves the other bits zero
/// for the next wait, whatever the size of that grid. A block that gives up must therefore take its share back.
fn wait_for_blocks<'c>(b: Builder<'c>, record: Option<Record<'c>>) -> Value<'c> {
    let [x, y, z] = [Dimension::X, Dimension::Y, Dimension::Z].map(|axis| gpu::grid_dim(b, axis));
    let blocks = b.resize(arith::muli(b, arith::muli(b, x, y), z), b.int(32));
    let is_first = b.compare(linear(b, gpu::block_id, gpu::grid_dim), CmpIPredicate::Eq, 0);
    let share = arith::select(b, is_first, arith::subi(b, b.i32(i32::MIN + 1), blocks), b.i32(1));

    let counter = counter(b);
    let before = llvm::AtomicRMWOp::build(b, AtomicBinOp::Add, counter, share, AtomicOrdering::Release);
    set_scope(*before, Scope::Device);
    let [gave_up] = b.do_while([b.bool(false)], |b, [never]| {
        let now = llvm::LoadOp::build(b, b.int(32), counter).set_alignment(4);
        set_scope(*now.set_ordering(AtomicOrdering::Acquire), Scope::Device);
        let is_waiting = b.compare(arith::xori(b, before.result(), now.result()), CmpIPredicate::Sge, 0);
        let Some(record) = record else { return (is_waiting, [never]) };

        let (array, site) = record.word(b, record::SITE);
        let has_failed = b.compare(kernel::atomic_load(b, array, &site), CmpIPredicate::Ne, 0);
        let withdraw = |b| {
            let (without, relaxed) = (arith::subi(b, now.result(), share), AtomicOrdering::Monotonic);
            let swap = llvm::AtomicCmpXchgOp::build(b, counter, now.result(), without, relaxed, relaxed);
            set_scope(*swap, Scope::Device);
            b.field(swap.result(), 1)
        };
        let gave_up = b.if_else(arith::andi(b, is_waiting, has_failed), b.int(1), withdraw, |_| never);
        (arith::andi(b, is_waiting, b.not(gave_up)), [gave_up])
    });
    gave_up
}

/// The second word of the launch's workspace, whose address is in `%envreg1` and `%envreg2`.
///
/// Code from CUDA's `cooperative_groups` headers finds it there too, so no driver can move it.
fn counter(b: Builder) -> Value {
    let halves = [nvvm::read_ptx_sreg_envreg1(b, b.int(32)), nvvm::read_ptx_sreg_envreg2(b, b.int(32))];
    let [high, low] = halves.map(|half| arith::extui(b, b.int(64), half));
    let workspace = arith::ori(b, arith::shli(b, high, b.i64(32)), low);
    llvm::inttoptr(b, b.pointer(), arith::addi(b, workspace, b.i64(4)))
}
