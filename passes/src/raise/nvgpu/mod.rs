//! `gpu.subgroup_mma_*` and the `nvgpu` dialect as `kernel` ops, and as NVVM's intrinsics where the dialect has no equal.
//!
//! It expects any program, host code included. Afterwards none of their types is left:
//!
//! | type | becomes |
//! |---|---|
//! | a matrix, or a warpgroup's accumulator | a lane's fragment |
//! | a group of mbarriers | a shared array of `i64` |
//! | a tensor map | an array of 128 bytes |
//! | a token or a matrix descriptor | an `i64` |
//!
//! Upstream's own lowering works on its descriptors of arrays, which kopt does not have, and would leave nothing for the
//! simulator to run.

mod copies;
mod subgroup;
mod types;
mod warpgroup;

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Float, Op, Type, Value};
use kopt_dialects::ops::{gpu, nvgpu};
use kopt_dialects::pass::Pass;
use rustc_hash::FxHashMap;

pub use self::types::TensorMap;
use crate::transforms::retype::retype;

pub static PASS: Pass = Pass {
    name: "kernel-raise-nvgpu",
    summary: "Turn nvgpu ops and gpu.subgroup_mma ops into kernel ops and intrinsics",
    options: &[],
    run: |run| raise(run.root),
};

/// The types that an op's operands, and then its results, had in the source.
type Written<'c> = [Type<'c>];

fn raise<'c>(root: Op<'c>) -> Result<'c> {
    let is_ours = |op: &Op| op.dialect() == "nvgpu" || op.name().starts_with("gpu.subgroup_mma");
    let written = |op: Op<'c>| (op, Vec::from_iter(op.operands().chain(op.results()).map(Value::ty)));
    let ops = Vec::from_iter(root.descendants().into_iter().filter(is_ours).map(written));
    if ops.is_empty() {
        return Ok(());
    }
    let mut plain = FxHashMap::default();
    for value in root.descendants().into_iter().flat_map(Op::definitions) {
        plain.entry(value.ty()).or_insert_with_key(|ty| types::plain(*ty));
    }
    retype(root, |ty| plain.get(&ty).copied().flatten());
    copies::acquire_maps(ops.iter().map(|(op, _)| *op));
    for (op, written) in ops {
        let b = Builder::before(op);
        let results = match (gpu::Any::of(op), nvgpu::Any::of(op)) {
            (Some(view), _) => subgroup::raise(b, op, view, &written)?,
            // Host code makes a request of it.
            (_, Some(nvgpu::Any::TmaCreateDescriptor(_))) => {
                TensorMap::of(written[written.len() - 1]).map_err(|why| op.error(why))?.attach(op);
                continue;
            }
            (_, Some(nvgpu::Any::MmaSync(_)))
                if is_f32(written[0]) && op.attribute("tf32Enabled").is_none() =>
            {
                return Err(op.error("the tensor cores cut f32 to tf32; add tf32Enabled to allow that"));
            }
            (_, Some(view)) => match subgroup::raise_warp_op(b, view).or_else(|| copies::raise(b, view)) {
                Some(results) => results,
                None => warpgroup::raise(b, op, view, &written)?,
            },
            _ => continue,
        };
        op.replace(&results);
    }
    Ok(())
}

fn is_f32(ty: Type) -> bool {
    ty.scalar().as_float() == Some(Float::F32)
}
