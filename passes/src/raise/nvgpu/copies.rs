//! Asynchronous copies, and the mbarriers that count their bytes.

use kopt_dialects::Function;
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::nvgpu::Any;
use kopt_dialects::ops::{gpu, kernel, llvm};
use kopt_program::edit::{index, is_defined_in};
use kopt_program::intrinsics::{call, pointer_into, shared_pointer};
use rustc_hash::FxHashSet;

const CLUSTER_MEMORY: u32 = 7;

pub fn raise<'c>(b: Builder<'c>, op: Any<'c>) -> Option<Vec<Value<'c>>> {
    let word = |value| b.resize(value, b.int(32));
    let barrier = |group, id| shared_pointer(b, group, &[id]);
    let map = |array| kernel::address_of(b, array, &[index(b, 0)]);
    let start = |array: Value<'c>| vec![index(b, 0); array.ty().as_memref().map_or(0, |ty| ty.rank())];
    let (token, truth) = ([b.int(64)], [b.int(1)]);
    // An intrinsic whose results nobody wants.
    let under = |predicate: Option<Value<'c>>, name: &str, results: &[_], operands: &[Value<'c>]| {
        match predicate {
            Some(predicate) => b.if_then(predicate, |b| _ = call(b, name, results, operands)),
            None => _ = call(b, name, results, operands),
        }
        Vec::new()
    };
    Some(match op {
        Any::DeviceAsyncCopy(op) => {
            let count = op.attribute("dstElements")?.as_i64()?;
            let (from, to) = (op.src_indices(), op.dst_indices());
            kernel::AsyncCopyOp::build(b, op.src(), &from, op.dst(), &to, op.src_elements())
                .set_count(count as i32);
            vec![b.i64(0)]
        }
        Any::DeviceAsyncCreateGroup(_) => {
            kernel::AsyncCommitOp::build(b);
            vec![b.i64(0)]
        }
        Any::DeviceAsyncWait(op) => {
            kernel::AsyncWaitOp::build(b).set_pending(op.num_groups().unwrap_or(0));
            Vec::new()
        }

        Any::MBarrierCreate(op) => vec![kernel::shared_array(b, op.result().ty())],
        Any::MBarrierGet(op) => {
            vec![llvm::ptrtoint(b, op.result().ty(), barrier(op.barriers(), op.mbar_id()))]
        }
        Any::MBarrierInit(op) => under(
            op.predicate(),
            "mbarrier.init.shared",
            &[],
            &[barrier(op.barriers(), op.mbar_id()), word(op.count())],
        ),
        Any::MBarrierArrive(op) => {
            call(b, "mbarrier.arrive.shared", &token, &[barrier(op.barriers(), op.mbar_id())])
        }
        Any::MBarrierArriveNoComplete(op) => call(
            b,
            "mbarrier.arrive.noComplete.shared",
            &token,
            &[barrier(op.barriers(), op.mbar_id()), word(op.count())],
        ),
        Any::MBarrierArriveExpectTx(op) => {
            let operands = [barrier(op.barriers(), op.mbar_id()), word(op.txcount())];
            under(op.predicate(), "mbarrier.arrive.expect.tx.scope.cta.space.cta", &token, &operands)
        }
        Any::MBarrierTestWait(op) => {
            call(b, "mbarrier.test.wait.shared", &truth, &[barrier(op.barriers(), op.mbar_id()), op.token()])
        }
        Any::MBarrierTryWaitParity(op) => {
            let operands = [barrier(op.barriers(), op.mbar_id()), word(op.phase_parity()), word(op.ticks())];
            let name = "mbarrier.try.wait.parity.tl.scope.cta.space.cta";
            b.do_while([], |b, []| (b.not(call(b, name, &truth, &operands)[0]), []));
            Vec::new()
        }

        Any::TmaFence(op) => acquire_map(b, op.tensor_map_descriptor()),
        Any::TmaPrefetch(op) => {
            under(op.predicate(), "prefetch.tensormap", &[], &[map(op.tensor_map_descriptor())])
        }
        Any::TmaAsyncLoad(op) => {
            let target = pointer_into(b, CLUSTER_MEMORY, op.dst(), &start(op.dst()));
            let mut operands =
                vec![target, barrier(op.barriers(), op.mbar_id()), map(op.tensor_map_descriptor())];
            operands.extend(op.coordinates().into_iter().map(word));
            // After the mask come a cache hint, whether each of the two is used, and the group of blocks.
            let mask = op.multicast_mask().unwrap_or(b.constant(b.int(16), 0));
            operands.extend([mask, b.i64(0), b.bool(op.multicast_mask().is_some()), b.bool(false), b.i32(0)]);
            under(
                op.predicate(),
                &format!("cp.async.bulk.tensor.g2s.tile.{}d", op.coordinates().len()),
                &[],
                &operands,
            )
        }
        Any::TmaAsyncStore(op) => {
            let mut operands =
                vec![shared_pointer(b, op.src(), &start(op.src())), map(op.tensor_map_descriptor())];
            operands.extend(op.coordinates().into_iter().map(word).chain([b.i64(0), b.bool(false)]));
            under(
                op.predicate(),
                &format!("cp.async.bulk.tensor.s2g.tile.{}d", op.coordinates().len()),
                &[],
                &operands,
            )
        }
        _ => return None,
    })
}

/// The driver copies tensor maps to global memory, perhaps over an earlier one that the GPU still has in its cache. CUDA
/// asks for a fence before a block uses such a map. It goes at the start of the kernel, if the map is known there.
pub fn acquire_maps<'c>(ops: impl Iterator<Item = Op<'c>>) {
    let mut done = FxHashSet::default();
    for op in ops {
        let map = match Any::of(op) {
            Some(Any::TmaAsyncLoad(op)) => op.tensor_map_descriptor(),
            Some(Any::TmaAsyncStore(op)) => op.tensor_map_descriptor(),
            _ => continue,
        };
        let kernel = op.ancestors().find(|outer| outer.is::<gpu::LaunchOp>() || outer.is::<Function>());
        let start = kernel
            .and_then(|kernel| kernel.region(0).entry())
            .filter(|entry| !is_defined_in(map, entry.parent()) || entry.arguments().contains(&map));
        match start {
            Some(start) if !done.insert((start, map)) => {}
            Some(start) => _ = acquire_map(Builder::at_start(start, op.location()), map),
            None => _ = acquire_map(Builder::before(op), map),
        }
    }
}

fn acquire_map<'c>(b: Builder<'c>, map: Value<'c>) -> Vec<Value<'c>> {
    let address = kernel::address_of(b, map, &[index(b, 0)]);
    call(b, "fence.proxy.tensormap_generic.acquire.sys", &[], &[address, b.i32(128)])
}
