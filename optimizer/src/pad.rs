//! Aligns shared arrays for wide accesses, and pads the rows of those that have bank conflicts.
//!
//! ```text
//! s: 32 × 32 of f32; s[thread, 0]    →    s: 32 × 33; s[thread, 0]      // 32 banks in place of one
//! ```
//!
//! Indices stay as they are, so this needs only that the array is used by plain accesses alone.

use kopt_analysis::accesses::Access;
use kopt_analysis::strides::StrideAnalysis;
use kopt_dialects::ir::MemRef;
use kopt_dialects::pass::Pass;
use kopt_program::Program;

use super::shared::{SharedArray, free_shared_bytes};
use super::{Kernel, banks, pass, remark};

pub static PASS: Pass =
    pass!("kernel-pad-shared", "Pad the rows of shared arrays to avoid bank conflicts", pad);

fn pad<'c>(program: &mut Program<'c>, kernel: &Kernel<'c>) {
    let mut free = free_shared_bytes(program, kernel);
    let arrays = Vec::from_iter(SharedArray::all(program, kernel).into_iter().flatten());
    arrays.iter().filter(|_| free > 0).for_each(SharedArray::align);
    if arrays.iter().all(|array| array.ty().rank() < 2) {
        return;
    }
    let integers = kernel.integers();
    let steps = StrideAnalysis::in_block(&integers, kernel.op, kernel.facts.block);
    for array in arrays.iter().filter(|array| array.ty().rank() > 1) {
        let padded = |elements: i64| {
            let mut ty = array.ty();
            ty.shape.last_mut().into_iter().flatten().for_each(|size| *size += elements);
            ty
        };
        let growth = |ty: &MemRef| {
            ty.size_in_memory().zip(array.ty().size_in_memory()).map_or(u64::MAX, |(new, old)| new - old)
        };
        let cycles = |ty: &MemRef| {
            array
                .accesses
                .iter()
                .map(|access| cycles(&steps, kernel.facts.block, access, ty) as usize)
                .sum::<usize>()
        };
        let best = [0, 4, 2, 1]
            .map(padded)
            .into_iter()
            .filter(|ty| growth(ty) <= free)
            .min_by_key(cycles)
            .expect("0 adds nothing");
        // An odd row costs the wide accesses, so it has to halve the cycles.
        if 2 * cycles(&best) <= cycles(&array.ty()) && growth(&best) > 0 {
            let shape = best.static_shape().unwrap_or_default();
            remark(
                *array.global,
                format!("padded this shared array to shape {shape:?}, against bank conflicts"),
            );
            free -= growth(&best);
            array.set_type(&best);
        }
    }
}

/// The cycles that a warp's access would take if its array had that type.
pub fn cycles<'c>(steps: &StrideAnalysis<'_, 'c>, block: [u32; 3], access: &Access<'c>, ty: &MemRef) -> f64 {
    let stride = |axis: usize| ty.shape[axis + 1..].iter().flatten().map(|size| *size as f64).product();
    let address = steps.address_with(access, &Vec::from_iter((0..ty.rank()).map(stride)));
    banks::cycles(block, [0, 1, 2].map(|axis| address.steps[axis]), access.element_bytes() as f64)
}
