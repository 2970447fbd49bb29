//! Passes that leave a program at the level where they found it.

pub mod cas_loop;
pub mod check_bounds;
mod check_constants;
pub mod check_program;
pub(crate) mod collective;
pub mod define_results;
pub mod expand_fp8;
pub mod expand_ops;
pub mod heap;
pub mod hoist_arrays;
pub mod keep_rolled;
pub mod lockstep;
pub mod matrices;
pub mod normalize;
pub mod pin_convergent;
pub mod place_buffers;
pub(crate) mod retype;
pub mod warn_divergence;

use kopt_dialects::ir::{Builder, Layout, MemRef, Value};
use kopt_dialects::ops::memref;

/// The size of one of an array's dimensions.
pub(crate) fn size<'c>(b: Builder<'c>, array: Value<'c>, dimension: usize) -> Value<'c> {
    memref::dim(b, array, b.constant(b.index(), dimension as i64))
}

/// A ranked array's offset, then its sizes, then its strides.
pub(crate) fn metadata<'c>(b: Builder<'c>, array: Value<'c>) -> Vec<Value<'c>> {
    let ty = array.ty().as_memref().expect("it has a rank");
    let indices = vec![b.index(); ty.rank()];
    let base = MemRef { shape: Vec::new(), layout: Layout::Identity, ..ty }.to_type();
    memref::ExtractStridedMetadataOp::build(b, base, b.index(), &indices, &indices, array)
        .results()
        .skip(1)
        .collect()
}
