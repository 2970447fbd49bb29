//! Warp ops in terms of those that the hardware has, which move 32 bits at a time.

use kopt_dialects::ir::{Builder, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, ReduceKind, ShuffleMode};
use kopt_dialects::ops::{complex, math, vector};
use kopt_program::edit::atomic::combine;
use kopt_program::edit::{bits, lanes};

use super::Hardware;

pub fn narrow_shuffle<'c>(b: Builder<'c>, op: kernel::ShuffleOp<'c>) -> Option<Value<'c>> {
    let shuffle = |word| {
        kernel::ShuffleOp::build(b, op.mode(), op.mask(), word, op.offset()).set_width(op.width()).result()
    };
    (op.value().ty() != b.int(32)).then(|| map_words(b, op.value(), &shuffle))
}

pub fn reduce<'c>(b: Builder<'c>, op: kernel::WarpReduceOp<'c>, hardware: Hardware) -> Option<Value<'c>> {
    let (kind, value) = (op.kind(), op.value());
    if hardware.arch.is_some_and(kopt_program::Arch::has_redux) && value.ty() == b.int(32) {
        return None;
    }
    if hardware.arch.is_some_and(kopt_program::Arch::has_redux)
        && matches!(kind, ReduceKind::And | ReduceKind::Or | ReduceKind::Xor)
    {
        return Some(map_words(b, value, &|word| kernel::warp_reduce(b, kind, op.mask(), word)));
    }
    // Even a full mask may name lanes that do not exist or have returned.
    let members = kernel::ballot(b, op.mask(), b.bool(true));
    let is_full = b.compare(members, CmpIPredicate::Eq, -1);
    Some(b.if_else(
        is_full,
        value.ty(),
        |b| as_tree(b, kind, value),
        |b| {
            let read = |b, lane| shuffle(b, ShuffleMode::Idx, members, value, lane);
            in_order(b, members, read, |b, total, next| combine(b, kind.into(), total, next))
        },
    ))
}

fn as_tree<'c>(b: Builder<'c>, kind: ReduceKind, value: Value<'c>) -> Value<'c> {
    let all = b.i32(-1);
    let total = [16, 8, 4, 2, 1].into_iter().fold(value, |total, distance| {
        combine(b, kind.into(), total, shuffle(b, ShuffleMode::Xor, all, total, b.i32(distance)))
    });
    // Lanes may disagree on a float: by a zero's sign, a NaN's payload, or a product fused into the first sum.
    match value.ty().as_float() {
        Some(_) => shuffle(b, ShuffleMode::Idx, all, total, b.i32(0)),
        None => total,
    }
}

/// A reduction in which every member reads every member, from the lowest lane up.
pub fn in_order<'c>(
    b: Builder<'c>,
    members: Value<'c>,
    read: impl Fn(Builder<'c>, Value<'c>) -> Value<'c>,
    combine: impl Fn(Builder<'c>, Value<'c>, Value<'c>) -> Value<'c>,
) -> Value<'c> {
    let take_first = |b: Builder<'c>, left: Value<'c>| {
        (read(b, math::cttz(b, left)), arith::andi(b, left, arith::subi(b, left, b.i32(1))))
    };
    let (first, left) = take_first(b, members);
    let with_others = |b: Builder<'c>| {
        b.do_while([first, left], |b, [total, left]| {
            let (next, left) = take_first(b, left);
            (b.compare(left, CmpIPredicate::Ne, 0), [combine(b, total, next), left])
        })[0]
    };
    b.if_else(b.compare(left, CmpIPredicate::Ne, 0), first.ty(), with_others, |_| first)
}

fn shuffle<'c>(
    b: Builder<'c>,
    mode: ShuffleMode,
    mask: Value<'c>,
    value: Value<'c>,
    offset: Value<'c>,
) -> Value<'c> {
    map_words(b, value, &|word| kernel::shuffle(b, mode, mask, word, offset))
}

/// Cuts a value of any element type into i32 words, and puts it together again from what `word` makes of each.
fn map_words<'c>(b: Builder<'c>, value: Value<'c>, word: &impl Fn(Value<'c>) -> Value<'c>) -> Value<'c> {
    let ty = value.ty();
    match ty.kind() {
        // Narrow lanes share words.
        TypeKind::Vector(_, lane)
            if matches!(lane.bits(), Some(8 | 16)) && ty.size_in_memory().is_multiple_of(4) =>
        {
            let words = vector::bitcast(b, b.int(32).vector(&[ty.size_in_memory() as i64 / 4]), value);
            vector::bitcast(b, ty, map_words(b, words, word))
        }
        TypeKind::Vector(..) => lanes::join(
            b,
            ty,
            &Vec::from_iter(lanes::split(b, value).into_iter().map(|lane| map_words(b, lane, word))),
        ),
        TypeKind::Complex(_) => {
            let [re, im] =
                [complex::re(b, value), complex::im(b, value)].map(|part| map_words(b, part, word));
            complex::create(b, ty, re, im)
        }
        TypeKind::Float(_) => b.bitcast(map_words(b, bits(b, value), word), ty),
        TypeKind::Integer(64) | TypeKind::Index => {
            let shift = b.constant(ty, 32);
            let [low, high] = [value, arith::shrui(b, value, shift)]
                .map(|half| b.resize(word(b.resize(half, b.int(32))), ty));
            arith::ori(b, low, arith::shli(b, high, shift))
        }
        _ => b.resize(word(b.resize(value, b.int(32))), ty),
    }
}
