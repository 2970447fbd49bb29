//! The `kernel` ops that `gpu` cannot say, and all arrays, as `nvvm` and `llvm` ops.
//!
//! It expects the output of `convert-kernel-to-gpu` and `kernel-expand-ops`. Afterwards there is no `kernel` op and
//! no memref. Assertions and `grid_sync` go first, as they become calls of functions that use arrays and atomics.

mod assert;
mod c_abi;
mod grid_sync;
mod half;
mod memory;
mod printf;
mod record;
mod synchronisation;
mod warp;

use kopt_analysis::large_shared::LargeShared;
use kopt_dialects::ir::{Attr, Builder, Op};
use kopt_dialects::ops::kernel::{self, Any};
use kopt_dialects::ops::llvm;
use kopt_dialects::ops::nvvm::{self, BarrierReduction};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_program::mangle::stand_in;
use kopt_program::{Arch, Program, symbol};

use self::printf::Formats;
use self::record::Record;
use super::arrays::lower_arrays;
use crate::marks;

pub static PASS: Pass = Pass {
    name: "convert-kernel-to-nvvm",
    summary: "Lower arrays and the remaining kernel ops to the nvvm and llvm dialects",
    options: &[Arch::OPTION],
    run: |run| convert(&mut Program::of(run.root)?, run.option("arch")?.unwrap_or(Arch::OLDEST)),
};

fn convert<'c>(program: &mut Program<'c>, arch: Arch) -> Result<'c> {
    if let Some(kernel) = program.op.children().into_iter().find(|op| op.is::<kernel::FuncOp>()) {
        return Err(
            kernel.error("convert-kernel-to-nvvm expects gpu functions; run convert-kernel-to-gpu first")
        );
    }
    let large = LargeShared::of(program);
    marks::write(program, &large)?;
    let record = Record::define(program);
    if let Some(record) = record {
        assert::lower(program, record);
    }
    grid_sync::lower(program, record);
    synchronisation::lower_unaligned_barriers(program);
    let mut memory = memory::GpuMemory::new(large);
    lower_arrays(program, &mut memory)?;
    memory::define_variables(program, &memory)?;
    c_abi::adapt(program)?;
    program.functions().into_iter().for_each(keep_out_of_line);
    program.functions().into_iter().for_each(set_linkage);
    avoid_intrinsic_names(program.op);
    // The table of symbols held the `memref.global`s, which are gone.
    let (mut program, mut formats) = (Program::of(program.op)?, Formats::default());
    half::lower_all(&mut program, arch)?;
    program.op.descendants().into_iter().try_for_each(|op| convert_op(&mut program, &mut formats, op))
}

/// LLVM lets nothing be defined under a name that starts with `llvm.`, but for its own lists such as `llvm.used`.
fn avoid_intrinsic_names(program: Op) {
    let is_definition = |op: &Op| match op.cast::<Function>() {
        Some(function) => function.entry().is_some(),
        None => op.cast::<llvm::GlobalOp>().is_some_and(|global| global.addr_space() != 0),
    };
    for op in program.children().into_iter().filter(is_definition) {
        if let Some((old, new)) = symbol(op).and_then(|old| Some((old, stand_in(old)?))) {
            program.replace_symbol_uses(old, &new);
            op.set_attribute("sym_name", Attr::string(op.cx(), &new));
        }
    }
}

/// A private device function that is left visible would stay in the PTX after it has been inlined everywhere.
fn set_linkage(function: Function) {
    if !function.is_kernel() && !function.is_export() && function.entry().is_some() {
        function.set_attribute("llvm.linkage", Attr::linkage(function.cx(), false));
    }
}

/// Upstream's conversion drops `no_inline`.
fn keep_out_of_line(function: Function) {
    if function.attribute("no_inline").is_some() {
        marks::pass_through(*function, Attr::string(function.cx(), "noinline"));
    }
}

fn convert_op<'c>(program: &mut Program<'c>, formats: &mut Formats<'c>, op: Op<'c>) -> Result<'c> {
    use Any::*;
    let Some(view) = Any::of(op) else { return Ok(()) };
    let b = Builder::before(op);
    let too_early = |pass| Err(op.error(format!("'{}' is lowered by {pass}; run that first", op.name())));
    let results = match view {
        Shuffle(op) if op.value().ty() == b.int(32) => vec![warp::shuffle(b, op)],
        Vote(op) => vec![warp::vote(b, op)],
        Ballot(op) => vec![warp::ballot(b, op)],
        MatchAny(op) if op.value().ty().as_float().is_none() => vec![warp::match_any(b, op)],
        MatchAll(op) if op.value().ty().as_float().is_none() => warp::match_all(b, op),
        WarpReduce(op) if op.value().ty() == b.int(32) => vec![warp::reduce(b, op)],
        ActiveMask(_) => vec![warp::active_mask(b)],
        LaneMask(op) => vec![warp::lane_mask(b, op)],

        BarrierCount(_) => vec![synchronisation::reducing_barrier(b, op, BarrierReduction::Popc)],
        BarrierAll(_) => vec![synchronisation::reducing_barrier(b, op, BarrierReduction::And)],
        BarrierAny(_) => vec![synchronisation::reducing_barrier(b, op, BarrierReduction::Or)],
        Fence(op) => {
            synchronisation::fence(b, op.scope());
            Vec::new()
        }
        SyncWarp(op) => {
            nvvm::SyncWarpOp::build(b, op.mask());
            Vec::new()
        }
        Nanosleep(op) => {
            nvvm::NanosleepOp::build(b, op.nanoseconds());
            Vec::new()
        }
        Printf(op) if printf::is_widened(op) => {
            printf::lower(program, formats, b, op)?;
            Vec::new()
        }

        HAdd(_) | HSub(_) | HMul(_) | HDiv(_) | HMax(_) | HMin(_) | HFma(_) | HNeg(_) | HAbs(_) | HSin(_)
        | HCos(_) | HLog(_) | HLog2(_) | HLog10(_) | HExp(_) | HExp2(_) | HExp10(_) | HFloor(_)
        | HCeil(_) | HRint(_) | HTrunc(_) | HSqrt(_) | HRsqrt(_) | HRcp(_) | HCmp(_) => {
            unreachable!("the half-precision ops have been lowered");
        }

        // It is lowered with the `complex` dialect.
        Cmath(_) => return Ok(()),

        Func(_) | Return(_) | Barrier(_) | SharedArray(_) | ConstArray(_) | ThreadId(_) | BlockId(_)
        | BlockDim(_) | GridDim(_) | GlobalId(_) | GridSize(_) | LaneId(_) | WarpSize(_) => {
            return too_early("convert-kernel-to-gpu");
        }
        Shuffle(_) | MatchAny(_) | MatchAll(_) | WarpReduce(_) | Brev(_) | Ffs(_) | Printf(_) => {
            return too_early("kernel-expand-ops");
        }
        MatrixMultiply(_) | AsyncCopy(_) | AsyncCommit(_) | AsyncWait(_) | ClusterDim(_)
        | ClusterBarrier(_) => {
            return too_early("kernel-expand-ops");
        }
        BlockReduce(_) | ClusterId(_) | ClusterBlockId(_) | HintedLoad(_) | HintedStore(_)
        | MatrixLoad(_) | MatrixStore(_) => {
            return too_early("kernel-normalize");
        }
        // Those in functions have been lowered.
        Assert(_) | GridSync(_) | LocalArray(_) | DynamicShared(_) | AddressOf(_) | ArrayAt(_)
        | Reinterpret(_) | Atomic(_) | AtomicCas(_) | AtomicLoad(_) | AtomicStore(_) => {
            return Err(op.error(format!("'{}' must be in a kernel.func or a func.func", op.name())));
        }
    };
    op.replace(&results);
    Ok(())
}
