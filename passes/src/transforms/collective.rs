//! The `gpu` ops in which threads exchange values.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Mapping, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::gpu::{self, AllReduceOperation};
use kopt_dialects::ops::kernel::{self, AtomicKind, Axis, ReduceKind, ShuffleMode};
use kopt_dialects::ops::{math, memref};
use kopt_program::edit::atomic::combine;
use kopt_program::edit::lanes;

use crate::transforms::expand_ops::warp::in_order;

pub const WARP_SIZE: i32 = 32;
const MAX_WARPS: i64 = 32;

/// How two values become one.
#[derive(Clone, Copy)]
enum Reduction<'c> {
    Named(AllReduceOperation),
    Kind(ReduceKind),
    Body(gpu::AllReduceOp<'c>),
}

/// Unlike CUDA's, upstream's `width` is the number of lanes that take part, from lane 0.
pub fn shuffle<'c>(b: Builder<'c>, op: gpu::ShuffleOp<'c>, value: Value<'c>) -> Vec<Value<'c>> {
    let (lane, offset, width) = (lane(b), op.offset(), op.width());
    let source = match op.mode() {
        gpu::ShuffleMode::Xor => arith::xori(b, lane, offset),
        gpu::ShuffleMode::Up => arith::subi(b, lane, offset),
        gpu::ShuffleMode::Down => arith::addi(b, lane, offset),
        gpu::ShuffleMode::Idx => offset,
    };
    let [takes_part, in_range] = [lane, source].map(|lane| arith::cmpi(b, CmpIPredicate::Ult, lane, width));
    let source = arith::select(b, in_range, source, lane);
    let result = if width.as_constant() == Some(WARP_SIZE.into()) {
        read(b, b.i32(-1), value, source)
    } else {
        let members = |b: Builder<'c>| arith::shrui(b, b.i32(-1), arith::subi(b, b.i32(WARP_SIZE), width));
        b.if_else(takes_part, value.ty(), |b| read(b, members(b), value, source), |_| value)
    };
    vec![result, arith::andi(b, takes_part, in_range)]
}

pub fn rotate<'c>(b: Builder<'c>, op: gpu::RotateOp<'c>, value: Value<'c>) -> Vec<Value<'c>> {
    let (lane, width) = (lane(b), op.width().min(WARP_SIZE));
    let takes_part = b.compare(lane, CmpIPredicate::Ult, width.into());
    let source = arith::andi(b, arith::addi(b, lane, b.i32(op.offset())), b.i32(width - 1));
    let members = b.i32((u32::MAX >> (WARP_SIZE - width)).cast_signed());
    vec![b.if_else(takes_part, value.ty(), |b| read(b, members, value, source), |_| value), takes_part]
}

pub fn broadcast<'c>(b: Builder<'c>, op: gpu::SubgroupBroadcastOp<'c>, value: Value<'c>) -> Value<'c> {
    let members = kernel::active_mask(b);
    read(b, members, value, op.lane().unwrap_or_else(|| math::cttz(b, members)))
}

pub fn subgroup_reduce<'c>(
    b: Builder<'c>,
    op: gpu::SubgroupReduceOp<'c>,
    value: Value<'c>,
) -> Result<'c, Value<'c>> {
    let mut members =
        if op.uniform() { kernel::ballot(b, b.i32(-1), b.bool(true)) } else { kernel::active_mask(b) };
    if let Some(size) = op.cluster_size() {
        let stride = op.cluster_stride();
        if size.saturating_mul(stride) > WARP_SIZE || size.min(stride) < 1 {
            return Err(op.error(format!(
                "a cluster of {size} lanes with stride {stride} does not fit a warp of {WARP_SIZE}"
            )));
        }
        // Both are powers of two, so a cluster's lanes differ only in these bits.
        let first = arith::andi(b, lane(b), b.i32(!((size - 1) * stride)));
        let pattern = (0..size).fold(0, |pattern, member| pattern | 1 << (member * stride));
        members = arith::andi(b, members, arith::shli(b, b.i32(pattern), first));
    }
    Ok(Reduction::Named(op.op()).over_lanes(b, members, value))
}

/// Each warp leaves its total in shared memory, and each thread combines those in the same order.
pub fn all_reduce<'c>(b: Builder<'c>, op: gpu::AllReduceOp<'c>, value: Value<'c>) -> Result<'c, Value<'c>> {
    if op.body().blocks().count() > 1 {
        return Err(
            op.error("the body of 'gpu.all_reduce' may have one block; use scf.if in place of branches")
        );
    }
    let reduction = op.op().map_or(Reduction::Body(op), Reduction::Named);
    if !op.uniform() {
        return Ok(partial_all_reduce(b, reduction, value));
    }
    Ok(whole_block(b, reduction, value))
}

pub fn block_reduce<'c>(b: Builder<'c>, op: kernel::BlockReduceOp<'c>) -> Value<'c> {
    whole_block(b, Reduction::Kind(op.kind()), op.value())
}

fn whole_block<'c>(b: Builder<'c>, reduction: Reduction<'c>, value: Value<'c>) -> Value<'c> {
    let totals = kernel::shared_array(b, value.ty().memref(&[MAX_WARPS], Attr::i64(*b, 0)));
    let total = reduction.over_lanes(b, kernel::ballot(b, b.i32(-1), b.bool(true)), value);
    b.if_then(b.compare(lane(b), CmpIPredicate::Eq, 0), |b| {
        memref::StoreOp::build(b, total, totals, &[warp_id(b)]);
    });
    kernel::BarrierOp::build(b);
    let ([zero, one], count) = ([0, 1].map(|number| b.constant(b.index(), number)), warp_count(b));
    let first = memref::load(b, totals, &[zero]);
    let with_others = |b: Builder<'c>| {
        b.do_while([first, one], |b, [total, warp]| {
            let (total, next) =
                (reduction.apply(b, total, memref::load(b, totals, &[warp])), arith::addi(b, warp, one));
            (arith::cmpi(b, CmpIPredicate::Ult, next, count), [total, next])
        })[0]
    };
    let result = b.if_else(b.compare(count, CmpIPredicate::Ugt, 1), value.ty(), with_others, |_| first);
    // In a loop, the next round must not overwrite what a slower warp has yet to read.
    kernel::BarrierOp::build(b);
    result
}

/// The threads that do not come here must end without another barrier. Whole warps may be among them, so those that do
/// come set their bits in a mask.
fn partial_all_reduce<'c>(b: Builder<'c>, reduction: Reduction<'c>, value: Value<'c>) -> Value<'c> {
    let totals = kernel::shared_array(b, value.ty().memref(&[MAX_WARPS], Attr::i64(*b, 0)));
    let present = kernel::shared_array(b, b.int(32).memref(&[], Attr::i64(*b, 0)));
    let members = kernel::ballot(b, b.i32(-1), b.bool(true));
    let total = reduction.over_lanes(b, members, value);
    let is_leader = arith::cmpi(b, CmpIPredicate::Eq, lane(b), math::cttz(b, members));
    b.if_then(is_leader, |b| {
        memref::StoreOp::build(b, total, totals, &[warp_id(b)]);
        kernel::atomic(b, AtomicKind::Exch, b.i32(0), present, &[]);
    });
    kernel::BarrierOp::build(b);
    b.if_then(is_leader, |b| {
        kernel::atomic(
            b,
            AtomicKind::Or,
            arith::shli(b, b.i32(1), b.resize(warp_id(b), b.int(32))),
            present,
            &[],
        );
    });
    kernel::BarrierOp::build(b);
    let result = in_order(
        b,
        memref::load(b, present, &[]),
        |b, warp| memref::load(b, totals, &[b.resize(warp, b.index())]),
        |b, total, next| reduction.apply(b, total, next),
    );
    kernel::BarrierOp::build(b);
    result
}

impl<'c> Reduction<'c> {
    /// Every one of `members` must run this.
    fn over_lanes(self, b: Builder<'c>, members: Value<'c>, value: Value<'c>) -> Value<'c> {
        if let Some(kind) = self
            .kind()
            .filter(|_| matches!(self, Self::Kind(_)) || matches!(value.ty().bits(), Some(32 | 64)))
        {
            return kernel::warp_reduce(b, kind, members, value);
        }
        in_order(
            b,
            members,
            |b, lane| read(b, members, value, lane),
            |b, total, next| self.apply(b, total, next),
        )
    }

    fn kind(self) -> Option<ReduceKind> {
        use AllReduceOperation::*;
        let name = match self {
            Self::Named(name) => name,
            Self::Kind(kind) => return Some(kind),
            Self::Body(_) => return None,
        };
        Some(match name {
            Add => ReduceKind::Add,
            And => ReduceKind::And,
            Or => ReduceKind::Or,
            Xor => ReduceKind::Xor,
            Maxsi => ReduceKind::Smax,
            Minsi => ReduceKind::Smin,
            Maxui => ReduceKind::Umax,
            Minui => ReduceKind::Umin,
            Maxnumf => ReduceKind::Nanmax,
            Minnumf => ReduceKind::Nanmin,
            Mul | Maximumf | Minimumf => return None,
        })
    }

    fn apply(self, b: Builder<'c>, lhs: Value<'c>, rhs: Value<'c>) -> Value<'c> {
        use AllReduceOperation::*;
        let name = match self {
            Self::Kind(kind) => return combine(b, kind.into(), lhs, rhs),
            Self::Named(name) => name,
            Self::Body(op) => {
                let body = op.body().entry().expect("the verifier wants a name or a body");
                let mut mapping = Mapping::from_iter(body.arguments().into_iter().zip([lhs, rhs]));
                let copies = Vec::from_iter(body.ops().map(|op| b.clone_op(op, &mut mapping)));
                let last = *copies.last().expect("the body ends in a yield");
                let yielded = last.operand(0);
                last.erase();
                return yielded;
            }
        };
        let is_float = lhs.ty().as_float().is_some();
        let combine = match name {
            Add if is_float => arith::addf,
            Mul if is_float => arith::mulf,
            Add => arith::addi,
            Mul => arith::muli,
            And => arith::andi,
            Or => arith::ori,
            Xor => arith::xori,
            Maxsi => arith::maxsi,
            Minsi => arith::minsi,
            Maxui => arith::maxui,
            Minui => arith::minui,
            Maxnumf => arith::maxnumf,
            Minnumf => arith::minnumf,
            Maximumf => arith::maximumf,
            Minimumf => arith::minimumf,
        };
        combine(b, lhs, rhs)
    }
}

/// The `value` of lane `source`.
fn read<'c>(b: Builder<'c>, members: Value<'c>, value: Value<'c>, source: Value<'c>) -> Value<'c> {
    let read = |part| kernel::shuffle(b, ShuffleMode::Idx, members, part, source);
    lanes::join(b, value.ty(), &Vec::from_iter(lanes::split(b, value).into_iter().map(read)))
}

fn lane(b: Builder) -> Value {
    b.resize(kernel::lane_id(b), b.int(32))
}

pub fn warp_id(b: Builder) -> Value {
    let thread = [Axis::Y, Axis::X].into_iter().fold(kernel::thread_id(b, Axis::Z), |outer, axis| {
        arith::addi(b, arith::muli(b, outer, kernel::block_dim(b, axis)), kernel::thread_id(b, axis))
    });
    arith::divui(b, thread, b.constant(b.index(), WARP_SIZE.into()))
}

pub fn warp_count(b: Builder) -> Value {
    let [x, y, z] = [Axis::X, Axis::Y, Axis::Z].map(|axis| kernel::block_dim(b, axis));
    let [slack, size] = [WARP_SIZE - 1, WARP_SIZE].map(|number| b.constant(b.index(), number.into()));
    arith::divui(b, arith::addi(b, arith::muli(b, arith::muli(b, x, y), z), slack), size)
}
