//! Warp ops in terms of those that the hardware has, which move 32 bits at a time.

use kopt_dialects::ir::{Builder, TypeKind, Value};
use kopt_dialects::ops::{arith, complex, kernel};

use super::lanes;

/// Leaves only shuffles of i32.
pub fn narrow_shuffle(op: kernel::ShuffleOp) {
    let b = Builder::before(*op);
    if op.value().ty() != b.int(32) {
        let shuffle = |word| {
            kernel::ShuffleOp::build(b, op.mode(), op.mask(), word, op.offset())
                .set_width(op.width())
                .result()
        };
        op.replace(&[map_words(b, op.value(), &shuffle)]);
    }
}

/// Cuts a value of any element type into i32 words, and puts it together again from what `word` makes of each.
fn map_words<'c>(b: Builder<'c>, value: Value<'c>, word: &impl Fn(Value<'c>) -> Value<'c>) -> Value<'c> {
    let ty = value.ty();
    match ty.kind() {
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
        TypeKind::Float(_) => {
            let bits = b.bitcast(value, b.int(8 * ty.size_in_memory() as u32));
            b.bitcast(map_words(b, bits, word), ty)
        }
        TypeKind::Integer(64) | TypeKind::Index => {
            let shift = b.constant(ty, 32);
            let [low, high] = [value, arith::shrui(b, value, shift)]
                .map(|half| b.resize(word(b.resize(half, b.int(32))), ty));
            arith::ori(b, low, arith::shli(b, high, shift))
        }
        _ => b.resize(word(b.resize(value, b.int(32))), ty),
    }
}
