//! NVVM's intrinsics as `kernel` ops, in LLVM's forms and in those that only NVIDIA's specification has.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Axis, LaneRelation, ReduceKind, Scope, ShuffleMode, VoteKind};
use kopt_dialects::ops::llvm::{self, AtomicBinOp, AtomicOrdering};
use kopt_dialects::ops::{memref, nvvm};
use kopt_program::attributes::set_scope;
use kopt_program::edit::index;

/// `name` is what follows `llvm.nvvm.`.
pub fn raise<'c>(b: Builder<'c>, op: Op<'c>, name: &str) -> Option<Vec<Value<'c>>> {
    let x = Vec::from_iter(op.operands());
    let mode = |value: Value, modes: &[&'static str]| modes.get(value.as_constant()? as usize).copied();
    let nothing = |_: Op| Vec::new();
    Some(match (&name.split('.').collect::<Vec<_>>()[..], &x[..]) {
        (["read", "ptx", "sreg", register @ ..], []) => {
            vec![b.resize(special_register(b, register)?, op.result().ty())]
        }

        // Which of the 16 barriers it is makes no difference if the whole block waits there.
        (["barrier0" | "barrier"], []) | (["barrier", "cta", "sync", .., "all"], [_]) => {
            nothing(*kernel::BarrierOp::build(b))
        }
        (["barrier", "cta", "red", kind, .., "all"], &[_, predicate]) => {
            vec![counting_barrier(b, kind, predicate)?]
        }
        (["barrier"], &[predicate]) => {
            let kind = op.cast::<nvvm::BarrierOp>()?.reduction_op()?.to_string();
            vec![b.resize(counting_barrier(b, &kind, b.compare(predicate, CmpIPredicate::Ne, 0))?, b.int(32))]
        }
        (["bar", "warp", "sync"], &[mask]) => nothing(*kernel::SyncWarpOp::build(b, mask)),
        (["membar", scope], []) => nothing(*kernel::FenceOp::build(b, fence_scope(scope))),
        (["membar"], &[scope]) => {
            nothing(*kernel::FenceOp::build(b, fence_scope(mode(scope, &["gl", "cta", "sys"])?)))
        }
        (["nanosleep"], &[time]) => nothing(*kernel::NanosleepOp::build(b, time)),

        (["activemask"], []) => vec![kernel::active_mask(b)],
        (["shfl", "sync", "i32"], &[mask, kind, value, offset, lanes]) => {
            vec![shuffle(b, op, mode(kind, &["idx", "up", "down", "bfly"])?, [mask, value, offset, lanes])?]
        }
        (["shfl", "sync", kind, ..], &[mask, value, offset, lanes]) => {
            vec![shuffle(b, op, kind, [mask, value, offset, lanes])?]
        }
        (["vote", kind, "sync"], &[mask, predicate]) => vec![vote(b, kind, mask, predicate)?],
        (["vote", "sync"], &[mask, kind, predicate]) => {
            let answer = vote(b, mode(kind, &["all", "any", "uni", "ballot"])?, mask, predicate)?;
            vec![b.pack(&if answer.ty() == b.int(1) { [b.i32(0), answer] } else { [answer, b.bool(false)] })]
        }
        (["match", "any", ..], &[mask, value]) => vec![kernel::match_any(b, mask, value)],
        (["match", "all", ..], &[mask, value]) => {
            vec![b.pack(&Vec::from_iter(kernel::MatchAllOp::build(b, mask, value).results()))]
        }
        (["redux", "sync", kind], &[value, mask]) => {
            let kind = if matches!(*kind, "min" | "max") { &format!("s{kind}") } else { *kind };
            vec![kernel::warp_reduce(b, named::<ReduceKind>(ReduceKind::ALL, kind)?, mask, value)]
        }

        (["atomic", kind, "gen", _, scope, ..], _) => vec![scoped_atomic(b, kind, fence_scope(scope), &x)?],
        _ => return None,
    })
}

/// An index, or an i32 for a mask of lanes.
pub fn special_register<'c>(b: Builder<'c>, words: &[&str]) -> Option<Value<'c>> {
    let axis = |name| named(Axis::ALL, name);
    Some(match *words {
        ["tid", name] => kernel::thread_id(b, axis(name)?),
        ["ntid", name] => kernel::block_dim(b, axis(name)?),
        ["ctaid", name] => kernel::block_id(b, axis(name)?),
        ["nctaid", name] => kernel::grid_dim(b, axis(name)?),
        ["laneid"] => kernel::lane_id(b),
        ["warpsize"] => kernel::warp_size(b),
        ["lanemask", relation] => kernel::lane_mask(b, named(LaneRelation::ALL, relation)?),
        ["dynamic_smem_size"] | ["dynamic", "smem", "size"] => {
            let bytes = kernel::dynamic_shared(b, super::variables::flat(b.int(8), None));
            memref::dim(b, bytes, index(b, 0))
        }
        _ => return None,
    })
}

fn named<T: Copy + ToString>(cases: &[T], name: &str) -> Option<T> {
    cases.iter().copied().find(|case| case.to_string() == name)
}

fn fence_scope(name: &str) -> Scope {
    match name {
        "cta" => Scope::Block,
        "sys" => Scope::System,
        _ => Scope::Device,
    }
}

fn counting_barrier<'c>(b: Builder<'c>, kind: &str, predicate: Value<'c>) -> Option<Value<'c>> {
    Some(match kind {
        "popc" => kernel::barrier_count(b, predicate),
        "and" => kernel::barrier_all(b, predicate),
        "or" => kernel::barrier_any(b, predicate),
        _ => return None,
    })
}

fn vote<'c>(b: Builder<'c>, kind: &str, mask: Value<'c>, predicate: Value<'c>) -> Option<Value<'c>> {
    Some(match kind {
        "ballot" => kernel::ballot(b, mask, predicate),
        "uni" => kernel::vote(b, VoteKind::Uniform, mask, predicate),
        _ => kernel::vote(b, named(VoteKind::ALL, kind)?, mask, predicate),
    })
}

/// `lanes` has the bits that select a segment from bit 8 on, and the lane that bounds it below them.
fn shuffle<'c>(b: Builder<'c>, op: Op<'c>, kind: &str, operands: [Value<'c>; 4]) -> Option<Value<'c>> {
    let [mask, value, offset, lanes] = operands;
    let mode = if kind == "bfly" { ShuffleMode::Xor } else { named(ShuffleMode::ALL, kind)? };
    let bound = if mode == ShuffleMode::Up { 0 } else { 31 };
    let mut widths = (0..6).map(|power| 1 << power);
    let width = widths.find(|width| lanes.as_constant() == Some((32 - width) << 8 | bound));
    let usual =
        width.map(|width| kernel::ShuffleOp::build(b, mode, mask, value, offset).set_width(width as i32));
    if op.result().ty() == value.ty()
        && let Some(usual) = usual
    {
        return Some(usual.result());
    }
    let (source, is_valid) = source_lane(b, mode, offset, lanes);
    let read =
        usual.map_or_else(|| kernel::shuffle(b, ShuffleMode::Idx, mask, value, source), |op| op.result());
    Some(if op.result().ty() == value.ty() { read } else { b.pack(&[read, is_valid]) })
}

/// By PTX's rule: the lane that is read, which is the thread's own if the one that it names is past the bound.
fn source_lane<'c>(
    b: Builder<'c>,
    mode: ShuffleMode,
    offset: Value<'c>,
    lanes: Value<'c>,
) -> (Value<'c>, Value<'c>) {
    let own = b.resize(kernel::lane_id(b), b.int(32));
    let [offset, bound, segment] =
        [offset, lanes, arith::shrui(b, lanes, b.i32(8))].map(|bits| arith::andi(b, bits, b.i32(31)));
    let in_own_segment =
        |lane| arith::ori(b, arith::andi(b, own, segment), arith::andi(b, lane, b.not(segment)));
    let (named, within) = match mode {
        ShuffleMode::Up => (arith::subi(b, own, offset), CmpIPredicate::Sge),
        ShuffleMode::Down => (arith::addi(b, own, offset), CmpIPredicate::Sle),
        ShuffleMode::Xor => (arith::xori(b, own, offset), CmpIPredicate::Sle),
        ShuffleMode::Idx => (in_own_segment(offset), CmpIPredicate::Sle),
    };
    let is_valid = arith::cmpi(b, within, named, in_own_segment(bound));
    (arith::select(b, is_valid, named, own), is_valid)
}

/// As LLVM's instruction, which is raised with the other accesses.
fn scoped_atomic<'c>(b: Builder<'c>, kind: &str, scope: Scope, operands: &[Value<'c>]) -> Option<Value<'c>> {
    const RELAXED: AtomicOrdering = AtomicOrdering::Monotonic;
    let (pointer, value) = (operands[0], operands[1]);
    let operation = match kind {
        "cas" => {
            let swap = llvm::AtomicCmpXchgOp::build(b, pointer, value, operands[2], RELAXED, RELAXED);
            set_scope(*swap, scope);
            return Some(b.field(swap.result(), 0));
        }
        "add" if value.ty().as_float().is_some() => AtomicBinOp::Fadd,
        "add" => AtomicBinOp::Add,
        "exch" => AtomicBinOp::Xchg,
        "max" => AtomicBinOp::Max,
        "min" => AtomicBinOp::Min,
        "inc" => AtomicBinOp::UincWrap,
        "dec" => AtomicBinOp::UdecWrap,
        "and" => AtomicBinOp::And,
        "or" => AtomicBinOp::Or,
        "xor" => AtomicBinOp::Xor,
        _ => return None,
    };
    let update = llvm::AtomicRMWOp::build(b, operation, pointer, value, RELAXED);
    set_scope(*update, scope);
    Some(update.result())
}
