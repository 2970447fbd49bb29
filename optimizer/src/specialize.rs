//! Writes the facts that are exact into the kernel: the block's size, and the sizes and strides of arrays.
//!
//! ```text
//! %a: memref<?xf32>    →    %a: memref<1024xf32>
//! global_id x          →    block_id x * 256 + thread_id x
//! ```
//!
//! A parameter's type becomes as static as the facts allow, so the kernel ABI no longer passes those numbers.

use kopt_dialects::ir::{Builder, Layout, Value};
use kopt_dialects::ops::kernel::{self, Any};
use kopt_dialects::ops::{arith, memref};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result};
use kopt_program::Program;
use kopt_program::edit::index;
use kopt_program::facts::{ArrayFacts, Fact, Known};

use super::{Kernel, kernels};

pub static PASS: Pass = Pass {
    name: "kernel-specialize",
    summary: "Replace the block size, and known array sizes and strides, by constants",
    options: &[],
    run: |run| specialize_all(&Program::of(run.root)?),
};

fn specialize_all<'c>(program: &Program<'c>) -> Result<'c> {
    for kernel in kernels(program) {
        let parameters = kernel.block().arguments();
        for (parameter, fact) in parameters.iter().zip(&kernel.facts.parameters) {
            if let Fact::Array(facts) = fact {
                retype(*parameter, facts);
            }
        }
        kernel
            .cast::<Function>()
            .expect("a kernel is a function")
            .set_signature(&Value::types(&parameters), &[]);
        kernel.op.set_max_threads(kernel.facts.threads() as i32);
        fix_positions(&kernel);
    }
    Ok(())
}

fn retype(parameter: Value, facts: &ArrayFacts) {
    let (old, uses) = (parameter.ty(), Vec::from_iter(parameter.uses()));
    let mut ty = old.as_memref().expect("only an array has such facts");
    let fix = |(number, known): (&mut Option<i64>, &Known)| *number = number.or(known.exact());
    ty.shape.iter_mut().zip(&facts.sizes).for_each(fix);
    if let Layout::Strided { strides, .. } = &mut ty.layout {
        strides.iter_mut().zip(&facts.strides).filter(|(_, known)| known.exact() != Some(0)).for_each(fix);
    }
    if ty.to_type() != old {
        parameter.set_type(ty.to_type());
        let cast = memref::cast(Builder::at_start(parameter.block(), parameter.location()), old, parameter);
        uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), cast));
    }
}

/// Leaves only thread ids, block ids and the grid's size, and lane ids in a block whose rows are not whole warps.
pub(super) fn fix_positions(kernel: &Kernel) {
    let block = kernel.facts.block;
    for op in kernel.descendants() {
        let b = Builder::before(op);
        let size = |axis: kernel::Axis| index(b, block[axis as usize].into());
        let value = match Any::of(op) {
            Some(Any::BlockDim(op)) => size(op.axis()),
            Some(Any::GridSize(op)) => arith::muli(b, kernel::grid_dim(b, op.axis()), size(op.axis())),
            Some(Any::GlobalId(op)) => arith::addi(
                b,
                arith::muli(b, kernel::block_id(b, op.axis()), size(op.axis())),
                kernel::thread_id(b, op.axis()),
            ),
            Some(Any::LaneId(_)) if block[0].is_multiple_of(32) || block[0] == kernel.facts.threads() => {
                arith::andi(b, kernel::thread_id(b, kernel::Axis::X), index(b, 31))
            }
            _ => continue,
        };
        op.replace(&[value]);
    }
}
