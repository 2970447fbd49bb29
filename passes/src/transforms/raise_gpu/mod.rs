//! Upstream's `gpu` ops as `kernel` ops, so that one lowering, one set of checks and the simulator serve both.
//!
//! It expects any program. Afterwards a file with a `gpu.module` has no host code, a `gpu.func` has no attributions,
//! and no shuffle or reduction of an element type is left. Each rewrite is the op's definition in upstream's
//! reference, with a subgroup being a warp.

mod collective;

use kopt_dialects::ir::{Attr, Builder, Layout, Op, Value};
use kopt_dialects::ops::gpu::{self, Any, Dimension};
use kopt_dialects::ops::{arith, kernel, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, check_array_type, check_element_type};

use crate::conversion::kernel_to_gpu::{MAX_THREADS, linear};
use crate::conversion::lanes;
use crate::program::Program;

pub static PASS: Pass = Pass {
    name: "kernel-raise-gpu",
    summary: "Drop host code, and turn gpu attributions, shuffles and reductions into kernel ops",
    options: &[],
    run: |run| raise(run.root),
};

const WARP_SIZE: i32 = 32;

fn raise(root: Op) -> Result {
    let program = Program::of(root)?.op;
    if program != root {
        // A misplaced kernel stays, to be refused.
        let host = root.children().into_iter().filter(|op| *op != program && !op.is::<kernel::FuncOp>());
        host.rev().for_each(Op::erase);
    }
    // Backwards, so that an op's regions are done before it is erased.
    program.descendants().into_iter().rev().try_for_each(raise_op)
}

fn raise_op(op: Op) -> Result {
    op.cast().into_iter().for_each(bound_block);
    let Some(view) = Any::of(op) else { return Ok(()) };
    let b = Builder::before(op);
    let results = match view {
        Any::GPUFunc(function) => return attributions(function),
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

/// Upstream takes a known size on trust, and another launch would compute nonsense. As a bound it is checked.
fn bound_block(function: Function) {
    for prefix in ["gpu.", ""] {
        let [block, grid] = ["block", "grid"].map(|what| format!("{prefix}known_{what}_size"));
        if let Some(sizes) =
            function.attribute(&block).and_then(Attr::as_i32s).filter(|_| function.is_kernel())
        {
            function.set_attribute(MAX_THREADS, Attr::i32s(function.cx(), &sizes));
        }
        [block, grid].iter().for_each(|name| function.remove_attribute(name));
    }
}

/// They are the entry block's arguments after the parameters: those of the workgroup, then the private ones.
fn attributions(function: gpu::GPUFuncOp) -> Result {
    const COUNT: &str = "workgroup_attributions";
    const DICTIONARIES: [&str; 2] = ["workgroup_attrib_attrs", "private_attrib_attrs"];
    let entry = function.body().entry().expect("a gpu.func has a body");
    let parameters = function.function_type().as_function().map_or(0, |(parameters, _)| parameters.len());
    let arguments = entry.arguments();
    let (shared, local) = arguments[parameters..]
        .split_at(function.attribute(COUNT).and_then(Attr::as_i64).unwrap_or(0) as usize);
    for (group, dictionaries, is_shared) in [(shared, DICTIONARIES[0], true), (local, DICTIONARIES[1], false)]
    {
        let dictionaries = function.attribute(dictionaries).and_then(Attr::as_array).unwrap_or_default();
        for (position, &argument) in group.iter().enumerate() {
            let b = Builder::at_start(entry, argument.location());
            let alignment = dictionaries.get(position).and_then(|all| all.entry("llvm.align")?.as_i32());
            argument.replace_uses(attribution(b, argument, is_shared, alignment)?);
            entry.erase_argument(argument);
        }
    }
    DICTIONARIES.into_iter().chain([COUNT]).for_each(|name| function.remove_attribute(name));
    Ok(())
}

fn attribution<'c>(
    b: Builder<'c>,
    argument: Value<'c>,
    is_shared: bool,
    alignment: Option<i32>,
) -> Result<'c, Value<'c>> {
    let ty = argument.ty();
    let array = check_array_type(ty).map_err(|reason| b.location.error(reason))?;
    let shape = array.static_shape().filter(|_| array.layout == Layout::Identity).ok_or_else(|| {
        b.location.error(format!("an attribution needs a static shape and the identity layout, unlike {ty}"))
    })?;
    let generic = array.element.memref(&shape, Attr::i64(*b, 0));
    let op = match is_shared {
        true => *kernel::SharedArrayOp::build(b, generic),
        false => *kernel::LocalArrayOp::build(b, generic),
    };
    alignment.into_iter().for_each(|bytes| op.set_attribute("alignment", Attr::i32(*b, bytes)));
    if !op.verify() {
        return Err(b.location.error("this attribution cannot be an array on the device"));
    }
    Ok(memref::memory_space_cast(b, ty, op.result()))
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

fn warp_id(b: Builder) -> Value {
    arith::divui(b, linear(b, gpu::thread_id, gpu::block_dim), b.constant(b.index(), WARP_SIZE.into()))
}

fn warp_count(b: Builder) -> Value {
    let [x, y, z] = [Dimension::X, Dimension::Y, Dimension::Z].map(|axis| gpu::block_dim(b, axis));
    let [slack, size] = [WARP_SIZE - 1, WARP_SIZE].map(|number| b.constant(b.index(), number.into()));
    arith::divui(b, arith::addi(b, arith::muli(b, arith::muli(b, x, y), z), slack), size)
}
