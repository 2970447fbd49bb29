//! Readies each `gpu.launch` for upstream's outlining.
//!
//! That makes an argument of every value from outside, and a private copy of every variable inside. So a buffer in the
//! workgroup's or a thread's memory must move in, or all blocks would share it; and a variable that can change must
//! move out, or each launch would have its own.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Mapping, Op, Value};
use kopt_dialects::ops::{gpu, kernel, memref};
use kopt_program::space::{Space, is_on_chip};
use rustc_hash::FxHashSet;

/// Upstream's passes that make a `gpu.func` of each `gpu.launch`, with the constants that it uses inside.
pub const PASSES: &str = "gpu-launch-sink-index-computations,gpu-kernel-outlining";

/// Returns whether there is any launch to outline.
pub fn prepare(root: Op) -> Result<bool> {
    let is_device_code =
        |op: Op| op.is::<gpu::GPUModuleOp>() || op.is::<kernel::FuncOp>() || op.is::<gpu::LaunchOp>();
    let is_launch = |op: &Op| op.is::<gpu::LaunchOp>() || op.is::<gpu::LaunchFuncOp>();
    let launches = Vec::from_iter(root.descendants().into_iter().filter(is_launch));
    if let Some(nested) = launches.iter().find(|op| op.ancestors().any(is_device_code)) {
        return Err(nested.error("a kernel cannot launch another; launch both from the host"));
    }
    let variables = FxHashSet::from_iter(changing_variables(root).map(memref::GlobalOp::sym_name));
    let launches = Vec::from_iter(launches.into_iter().filter_map(Op::cast::<gpu::LaunchOp>));
    for &launch in &launches {
        let uses = launch.all::<memref::GetGlobalOp>().into_iter().filter(|op| variables.contains(op.name()));
        uses.for_each(|op| Builder::before(*launch).take(*op));
        sink_buffers(launch);
    }
    Ok(!launches.is_empty())
}

/// Those of a module that outlast a launch, and are not constant.
pub fn changing_variables<'c>(module: Op<'c>) -> impl Iterator<Item = memref::GlobalOp<'c>> {
    let is_global =
        |op: &memref::GlobalOp| op.r#type().as_memref().and_then(|ty| Space::of(&ty)) == Some(Space::Global);
    module.children().into_iter().filter_map(Op::cast).filter(is_global).filter(|op| !op.constant())
}

fn sink_buffers(launch: gpu::LaunchOp) {
    let start = Builder::at_start(launch.body().entry().expect("a launch has a body"), launch.location());
    let mut copies = Mapping::default();
    for operand in launch.descendants().into_iter().flat_map(Op::operand_uses) {
        operand.owner().set_operand(operand.index(), sunk(start, operand.value(), &mut copies));
    }
}

/// A copy at `b` of a buffer from outside the launch, or of a view of one; any other value as it is.
fn sunk<'c>(b: Builder<'c>, value: Value<'c>, copies: &mut Mapping<'c>) -> Value<'c> {
    let must_move =
        |op: &Op| is_on_chip(value.ty()) && op.dialect() == "memref" && !b.parent().is_ancestor_of(*op);
    let Some(op) = value.defining_op().filter(must_move) else { return value };
    if !copies.contains_key(&value) {
        op.operands().for_each(|source| _ = sunk(b, source, copies));
        b.clone_op(op, copies);
    }
    copies[&value]
}
