//! Asynchronous copies, and NVVM's intrinsics for mbarriers, tensor copies and `ldmatrix`.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Any, ShuffleMode};
use kopt_dialects::ops::{gpu, llvm};
use kopt_passes::transforms::expand_ops::memory::{copy_at_once, copy_bytes};
use kopt_program::intrinsics::intrinsic_name;

use super::runtime::{Runtime, require};
use crate::site::{Action, Transfer};

/// Leaves any other op as it is.
pub fn lower<'c>(runtime: &mut Runtime<'c>, op: Op<'c>) {
    let b = Builder::before(op);
    let mut act = |transfer, words: &[Value<'c>]| {
        runtime.act(b, Action::Transfer(transfer), words);
        Some(Vec::new())
    };
    let results = match Any::of(op) {
        Some(Any::AsyncCopy(op)) => {
            copy_at_once(b, op);
            let target = kernel::address_of(b, op.target(), &op.target_indices());
            let source = kernel::address_of(b, op.source(), &op.source_indices());
            act(Transfer::Copied { bytes: copy_bytes(op) as u64 }, &[target, source])
        }
        Some(Any::AsyncCommit(_)) => act(Transfer::Commit, &[]),
        Some(Any::AsyncWait(op)) => act(Transfer::Await { pending: op.pending() as u32 }, &[]),
        _ if op.dialect() == "llvm" => {
            intrinsic_name(op).and_then(|name| intrinsic(runtime, b, op, name.strip_prefix("llvm.nvvm.")?))
        }
        _ => None,
    };
    results.into_iter().for_each(|results| op.replace(&results));
}

fn intrinsic<'c>(
    runtime: &mut Runtime<'c>,
    b: Builder<'c>,
    op: Op<'c>,
    name: &str,
) -> Option<Vec<Value<'c>>> {
    let (x, one) = (Vec::from_iter(op.operands()), || b.i32(1));
    let mut set_corner = |corner: &[Value<'c>]| {
        (0..).zip(corner).for_each(|(axis, first)| {
            _ = runtime.act(b, Action::Transfer(Transfer::Corner { axis }), &[*first])
        });
    };
    let name = name.trim_end_matches(".shared").trim_end_matches(".scope.cta.space.cta");
    let (transfer, words) = match (&Vec::from_iter(name.split('.'))[..], &x[..]) {
        (["cp", "async", "ca" | "cg", "shared", "global", bytes, ..], &[target, source, ref valid @ ..]) => {
            let bytes = bytes.parse().ok()?;
            copy_bytes_at_once(b, target, source, bytes, valid.first().copied());
            (Transfer::Copied { bytes: bytes as u64 }, vec![target, source])
        }
        (["cp", "async", "commit", "group"], _) => (Transfer::Commit, vec![]),
        (["cp", "async", "wait", "group"], &[pending]) => {
            (Transfer::Await { pending: pending.as_constant()? as u32 }, vec![])
        }
        (["cp", "async", "wait", "all"], _) => {
            runtime.act(b, Action::Transfer(Transfer::Commit), &[]);
            (Transfer::Await { pending: 0 }, vec![])
        }
        (["mbarrier", "init"], &[barrier, count]) => (Transfer::Init, vec![barrier, count]),
        (["mbarrier", "arrive"], &[barrier]) => (Transfer::Arrive, vec![barrier, one()]),
        (["mbarrier", "arrive"] | ["mbarrier", "arrive", "noComplete"], &[barrier, count]) => {
            (Transfer::Arrive, vec![barrier, count])
        }
        (["mbarrier", "arrive", "expect", "tx"], &[barrier, bytes]) => {
            (Transfer::Arrive, vec![barrier, one(), bytes])
        }
        (["mbarrier", "expect", "tx"], &[barrier, bytes]) => {
            (Transfer::Arrive, vec![barrier, b.i32(0), bytes])
        }
        // A token is the parity of its phase.
        (["mbarrier", kind @ ("test" | "try"), "wait", ..], &[barrier, parity, ..]) => {
            (Transfer::Test { waits: *kind == "try" }, vec![barrier, parity])
        }
        (
            ["cp", "async", "bulk", "tensor", "g2s", "tile", _],
            &[tile, barrier, map, ref corner @ .., _, _, to_many, _, _],
        ) if to_many.as_constant() == Some(0) => {
            set_corner(corner);
            (Transfer::Tile { rank: corner.len(), is_load: true }, vec![tile, map, barrier])
        }
        (["cp", "async", "bulk", "tensor", "s2g", "tile", _], &[tile, map, ref corner @ .., _, _]) => {
            set_corner(corner);
            (Transfer::Tile { rank: corner.len(), is_load: false }, vec![tile, map])
        }
        (["ldmatrix", "sync", "aligned", "m8n8", count, rest @ ..], &[row]) => {
            return Some(vec![load_rows(
                b,
                row,
                count.strip_prefix('x')?.parse().ok()?,
                rest.contains(&"trans"),
            )]);
        }
        // Copies are made at once, and there is only one way to memory.
        (["cp", "async", "bulk", "commit" | "wait", ..] | ["mbarrier", "inval"], _)
        | (["fence", "proxy" | "mbarrier_init", ..] | ["prefetch", ..], _) => return Some(Vec::new()),
        _ => return None,
    };
    let answer = runtime.act(b, Action::Transfer(transfer), &words);
    Some(op.results().map(|result| b.resize(answer, result.ty())).collect())
}

/// Bytes past the `valid` ones become zeros.
fn copy_bytes_at_once<'c>(
    b: Builder<'c>,
    target: Value<'c>,
    source: Value<'c>,
    bytes: i64,
    valid: Option<Value<'c>>,
) {
    let byte = b.int(8);
    for each in 0..bytes {
        let load = |b: Builder<'c>| llvm::load(b, byte, b.offset(source, byte, b.i64(each)));
        let value = match valid {
            Some(valid) => {
                b.if_else(b.compare(valid, CmpIPredicate::Sgt, each), byte, load, |b| b.constant(byte, 0))
            }
            None => load(b),
        };
        llvm::StoreOp::build(b, value, b.offset(target, byte, b.i64(each)));
    }
}

/// Each lane asks for the addresses of the rows that hold its elements, and loads those itself.
fn load_rows<'c>(b: Builder<'c>, row: Value<'c>, count: i32, transposed: bool) -> Value<'c> {
    let (word, own) = (b.int(32), llvm::ptrtoint(b, b.int(32), row));
    let lane = b.resize(gpu::lane_id(b), word);
    let (group, member) = (arith::shrui(b, lane, b.i32(2)), arith::andi(b, lane, b.i32(3)));
    let load = |source, position, bytes: i32| {
        let theirs = kernel::shuffle(b, ShuffleMode::Idx, b.i32(-1), own, source);
        let is_aligned = b.compare(arith::andi(b, theirs, b.i32(15)), CmpIPredicate::Eq, 0);
        require(
            b,
            is_aligned,
            "misaligned access: a row of this matrix starts at no multiple of 16 bytes",
            &[],
        );
        let offset = arith::addi(b, arith::subi(b, theirs, own), arith::muli(b, position, b.i32(bytes)));
        let pointer = b.offset(row, b.int(8), arith::extsi(b, b.int(64), offset));
        b.resize(llvm::load(b, b.int(8 * bytes as u32), pointer), word)
    };
    let tile = |tile: i32| {
        let source = |row, more| arith::addi(b, row, b.i32(8 * tile + more));
        if !transposed {
            return load(source(group, 0), member, 4);
        }
        let [low, high] = [0, 1].map(|more| load(source(arith::shli(b, member, b.i32(1)), more), group, 2));
        arith::ori(b, low, arith::shli(b, high, b.i32(16)))
    };
    if count == 1 { tile(0) } else { b.pack(&Vec::from_iter((0..count).map(tile))) }
}
