//! Upstream's `gpu` dialect as the `kernel` dialect, so that one optimiser, one set of checks and the simulator serve both.
//!
//! It expects any program. Afterwards a file with a `gpu.module` or a `gpu.launch` has one `gpu.module` and no host code.
//! Its kernels are `kernel.func`s, and no id, barrier, shuffle or reduction of the `gpu` dialect is left in them. Each
//! rewrite is the op's definition in upstream's reference, with a subgroup being a warp.

mod functions;
pub mod modules;
pub mod outline;

use kopt_analysis::uniformity::{Uniformities, Uniformity};
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::gpu::{self, Any, Dimension};
use kopt_dialects::ops::kernel::{self, Axis};
use kopt_dialects::ops::{arith, cf};
use kopt_dialects::pass::{Pass, Run};
use kopt_dialects::{Function, Result, check_element_type};
use kopt_program::Program;
use kopt_program::edit::lanes;
use rustc_hash::FxHashSet;

use crate::transforms::collective::{self, WARP_SIZE, warp_count, warp_id};

pub static PASS: Pass = Pass {
    name: "kernel-raise-gpu",
    summary: "Outline launches, join the gpu.modules, drop host code, and turn gpu ops into kernel ops",
    options: &[],
    run: raise,
};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

fn raise<'c>(run: &Run<'c>) -> Result<'c> {
    let root = run.root;
    if outline::prepare(root)? {
        run.nested(outline::PASSES)?;
    }
    let has_launches = !root.all::<gpu::LaunchFuncOp>().is_empty();
    modules::join(root)?;
    let program = Program::of(root)?;
    if program.op != root {
        // A misplaced kernel stays, to be refused.
        let host = root.children().into_iter().filter(|op| *op != program.op && !op.is::<kernel::FuncOp>());
        host.rev().for_each(Op::erase);
    }
    let own_masks = FxHashSet::from_iter(program.op.all::<kernel::ActiveMaskOp>().into_iter().map(|op| *op));
    for function in program.functions() {
        if has_launches {
            function.all().into_iter().for_each(|assertion| announce_failure(function, assertion));
        }
        // Backwards, so that an op's regions are done before it is erased.
        function.descendants().into_iter().rev().try_for_each(raise_op)?;
        functions::raise(function)?;
    }
    let mut masks = program.op.all::<kernel::ActiveMaskOp>();
    masks.retain(|op| !own_masks.contains(&**op));
    if !masks.is_empty() {
        converge(&Program::of(root)?, masks);
    }
    Ok(())
}

/// Lanes need not have met again after a branch, and `active_mask` does not wait for them. So where the whole warp is known
/// to come, a ballot gathers the lanes of an op that is not marked `uniform`.
fn converge<'c>(program: &Program<'c>, mut masks: Vec<kernel::ActiveMaskOp<'c>>) {
    let uniformities = Uniformities::new(program);
    masks.retain(|op| uniformities.of_control(**op) <= Uniformity::Warp);
    for op in masks {
        let b = Builder::before(*op);
        op.replace(&[kernel::ballot(b, b.i32(-1), b.bool(true))]);
    }
}

fn raise_op(op: Op) -> Result {
    let Some(view) = Any::of(op) else { return Ok(()) };
    let b = Builder::before(op);
    let results = match view {
        Any::ThreadId(op) => vec![kernel::thread_id(b, axis(op.dimension()))],
        Any::BlockId(op) => vec![kernel::block_id(b, axis(op.dimension()))],
        Any::BlockDim(op) => vec![kernel::block_dim(b, axis(op.dimension()))],
        Any::GridDim(op) => vec![kernel::grid_dim(b, axis(op.dimension()))],
        Any::GlobalId(op) => vec![kernel::global_id(b, axis(op.dimension()))],
        Any::ClusterId(op) => vec![kernel::cluster_id(b, axis(op.dimension()))],
        Any::ClusterBlockId(op) => vec![kernel::cluster_block_id(b, axis(op.dimension()))],
        Any::ClusterDimBlocks(op) => vec![kernel::cluster_dim(b, axis(op.dimension()))],
        Any::ClusterDim(op) => {
            let [blocks, each] =
                [kernel::grid_dim, kernel::cluster_dim].map(|size| size(b, axis(op.dimension())));
            vec![arith::divui(b, blocks, each)]
        }
        Any::LaneId(_) => vec![kernel::lane_id(b)],
        Any::Barrier(_) => Vec::from_iter(kernel::BarrierOp::build(b).results()),
        Any::SubgroupSize(_) => vec![b.constant(b.index(), WARP_SIZE.into())],
        Any::SubgroupId(_) => vec![warp_id(b)],
        Any::NumSubgroups(_) => vec![warp_count(b)],
        Any::Shuffle(op) => collective::shuffle(b, op, exchanged(*op)?),
        Any::Rotate(op) => collective::rotate(b, op, exchanged(*op)?),
        Any::SubgroupBroadcast(op) => vec![each_lane(*op, |value| Ok(collective::broadcast(b, op, value)))?],
        Any::SubgroupReduce(op) => vec![each_lane(*op, |value| collective::subgroup_reduce(b, op, value))?],
        Any::AllReduce(op) => vec![each_lane(*op, |value| collective::all_reduce(b, op, value))?],
        _ => return Ok(()),
    };
    op.replace(&results);
    Ok(())
}

fn axis(dimension: Dimension) -> Axis {
    match dimension {
        Dimension::X => Axis::X,
        Dimension::Y => Axis::Y,
        Dimension::Z => Axis::Z,
    }
}

/// In a whole program of upstream's, each thread that fails an assertion prints CUDA's line for it. Its tests read that.
fn announce_failure<'c>(function: Function<'c>, assertion: cf::AssertOp<'c>) {
    let (b, frame) = (Builder::before(*assertion), assertion.location().named_frames().into_iter().next());
    let (file, line) = frame.as_ref().map_or(("(unknown)", 0), |frame| (&frame.place.file, frame.place.line));
    let name = frame.as_ref().and_then(|frame| frame.name.as_deref()).unwrap_or(function.symbol());
    let [file, name, message] =
        [file, name, assertion.msg()].map(|text| text.replace('%', "%%").replace('\0', ""));
    let format = format!(
        "{file}:{line}: {name}: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `{message}` failed.\n"
    );
    b.if_then(b.not(assertion.arg()), |b| {
        let ids =
            [kernel::block_id, kernel::thread_id].map(|id| AXES.map(|axis| b.resize(id(b, axis), b.int(32))));
        kernel::PrintfOp::build(b, &format, ids.as_flattened());
    });
}

/// The value that `op` sends to other threads.
fn exchanged(op: Op) -> Result<Value> {
    check_element_type(op.operand(0).ty().scalar()).map_err(|reason| op.error(reason))?;
    Ok(op.operand(0))
}

fn each_lane<'c>(op: Op<'c>, scalar: impl Fn(Value<'c>) -> Result<'c, Value<'c>>) -> Result<'c, Value<'c>> {
    let value = exchanged(op)?;
    lanes::map(Builder::before(op), value.ty(), &[value], |lane| scalar(lane[0]))
}
