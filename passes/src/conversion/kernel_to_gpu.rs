//! From the `kernel` dialect to upstream's `gpu` dialect.
//!
//! The program moves into a `gpu.module`, and each op that `gpu` can say becomes that op. The rest stay as they
//! are: `gpu.shuffle` has no mask, and `memref.atomic_rmw` has no scope or ordering.

use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::kernel::{self, Any, Axis};
use kopt_dialects::ops::{arith, gpu, llvm, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::attributes::{MAX_REGISTERS, MAX_THREADS, MIN_BLOCKS};
use kopt_program::space::Space;

use crate::transforms::hoist_arrays::hoist_arrays;

pub static PASS: Pass = Pass {
    name: "convert-kernel-to-gpu",
    summary: "Move the program into a gpu.module, and use gpu ops where they exist",
    options: &[],
    run: |run| convert(run.root),
};

fn convert(root: Op) -> Result {
    if !Program::of(root)?.op.is::<gpu::GPUModuleOp>() {
        wrap_in_gpu_module(root);
    }
    if let Some(outside) =
        root.children().into_iter().find(|op| op.is::<kernel::FuncOp>() && !root.is::<gpu::GPUModuleOp>())
    {
        return Err(outside
            .error("this kernel is outside the file's gpu.module, where only host code is; move it in"));
    }
    let mut program = Program::of(root)?;
    hoist_arrays(&mut program)?;
    align_for_tensor_copies(&program);
    program.op.descendants().into_iter().for_each(convert_op);
    Ok(())
}

/// A tensor copy needs 128 bytes, and a swizzle repeats after 1,024. Programs count on both without asking.
fn align_for_tensor_copies(program: &Program) {
    let is_copy = |call: llvm::CallIntrinsicOp| call.intrin().starts_with("llvm.nvvm.cp.async.bulk.tensor");
    if !program.op.all().into_iter().any(is_copy) {
        return;
    }
    for global in program.op.all::<memref::GlobalOp>() {
        let ty = global.r#type().as_memref().filter(|ty| Space::of(ty) == Some(Space::Shared));
        let wanted = match ty.and_then(|ty| ty.size_in_memory()) {
            Some(0 | 1024..) => 1024,
            Some(16..) => 128,
            _ => continue,
        };
        global.set_alignment(global.alignment().unwrap_or(1).max(wanted));
    }
    program.op.all::<kernel::DynamicSharedOp>().into_iter().for_each(|op| _ = op.set_alignment(1024));
}

fn wrap_in_gpu_module(root: Op) {
    let b = Builder::at_end(root.region(0).entry().expect("a module has a body"), root.location());
    let contents = root.children();
    let body = gpu::GPUModuleOp::build(b, "kernels").body_region().add_block(&[], b.location);
    contents.into_iter().for_each(|op| Builder::at_end(body, b.location).take(op));
}

fn convert_op(op: Op) {
    let b = Builder::before(op);
    match Any::of(op) {
        Some(Any::Func(op)) => function(b, op),
        Some(Any::Return(_)) => {
            gpu::ReturnOp::build(b, &[]);
            op.erase();
        }
        Some(Any::Barrier(_)) => {
            gpu::BarrierOp::build(b);
            op.erase();
        }
        view => {
            if let Some(value) = view.and_then(|view| position(b, view)) {
                op.replace(&[value]);
            }
        }
    }
}

fn function<'c>(b: Builder<'c>, op: kernel::FuncOp<'c>) {
    let function = gpu::GPUFuncOp::build(b, op.function_type());
    function.body().take_body(op.body());
    op.copy_discardable_attributes(*function);
    let attributes = [
        ("sym_name", Some(Attr::string(*b, op.sym_name()))),
        ("arg_attrs", op.arg_attrs()),
        (Function::GPU_KERNEL, Some(Attr::unit(*b))),
        (MAX_THREADS, op.max_threads().map(|threads| Attr::i32s(*b, &[threads]))),
        (MIN_BLOCKS, op.min_blocks().map(|blocks| Attr::i32(*b, blocks))),
        (MAX_REGISTERS, op.max_registers().map(|registers| Attr::i32(*b, registers))),
    ];
    for (name, value) in attributes {
        value.into_iter().for_each(|value| function.set_attribute(name, value));
    }
    op.erase();
}

fn position<'c>(b: Builder<'c>, op: Any<'c>) -> Option<Value<'c>> {
    let dimension = |axis| match axis {
        Axis::X => gpu::Dimension::X,
        Axis::Y => gpu::Dimension::Y,
        Axis::Z => gpu::Dimension::Z,
    };
    Some(match op {
        Any::ThreadId(op) => gpu::thread_id(b, dimension(op.axis())),
        Any::BlockId(op) => gpu::block_id(b, dimension(op.axis())),
        Any::BlockDim(op) => gpu::block_dim(b, dimension(op.axis())),
        Any::GridDim(op) => gpu::grid_dim(b, dimension(op.axis())),
        Any::GlobalId(op) => global_id(b, dimension(op.axis())),
        Any::GridSize(op) => {
            arith::muli(b, gpu::grid_dim(b, dimension(op.axis())), gpu::block_dim(b, dimension(op.axis())))
        }
        Any::LaneId(_) => gpu::lane_id(b),
        Any::WarpSize(_) => b.constant(b.index(), 32),
        _ => return None,
    })
}

pub fn global_id(b: Builder, dimension: gpu::Dimension) -> Value {
    let first = arith::muli(b, gpu::block_id(b, dimension), gpu::block_dim(b, dimension));
    arith::addi(b, first, gpu::thread_id(b, dimension))
}

type Query<'c> = fn(Builder<'c>, gpu::Dimension) -> Value<'c>;

/// A position as one number, with x running fastest.
pub fn linear<'c>(b: Builder<'c>, position: Query<'c>, size: Query<'c>) -> Value<'c> {
    use gpu::Dimension::{X, Y, Z};
    [Y, X].into_iter().fold(position(b, Z), |outer, axis| {
        arith::addi(b, arith::muli(b, outer, size(b, axis)), position(b, axis))
    })
}
