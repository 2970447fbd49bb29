//! `kernel.matrix_multiply` as the target's `mma.sync` instructions, or else as shuffles.

use kopt_dialects::ir::{Builder, Float, Type, Value};
use kopt_dialects::matrix::{Shape, per_register};
use kopt_dialects::ops::kernel::{self, ShuffleMode};
use kopt_dialects::ops::{arith, gpu, math};
use kopt_program::Arch;
use kopt_program::edit::{for_loop, lanes, reinterpret, zero};
use kopt_program::intrinsics::call;

use crate::transforms::expand_ops::warp::narrow_shuffle;

/// The three matrices, each as its tiles, and those as a lane's elements.
struct Product<'c> {
    op: kernel::MatrixMultiplyOp<'c>,
    /// The tiles along m, n and k.
    counts: [usize; 3],
    a: Vec<Value<'c>>,
    b: Vec<Value<'c>>,
    c: Vec<Value<'c>>,
}

/// Without an `arch` there are no tensor cores.
pub fn expand<'c>(b: Builder<'c>, op: kernel::MatrixMultiplyOp<'c>, arch: Option<Arch>) -> Value<'c> {
    let (Shape { m, n, k }, element) = (Shape::of(*op), op.a().ty().scalar());
    let run = per_register(element);
    let registers = |fragment| {
        let elements = lanes::split(b, fragment);
        Vec::from_iter(
            elements.chunks(run as usize).map(|run| lanes::join(b, element.vector(&[run.len() as i64]), run)),
        )
    };
    let counts = [m / 8, n / 8, k / (4 * run)].map(|count| count as usize);
    let product =
        Product { op, counts, a: registers(op.a()), b: registers(op.b()), c: lanes::split(b, op.c()) };
    let sums = match arch {
        Some(arch) if arch.number() >= 80 || element.as_float() == Some(Float::F16) => {
            product.by_instructions(b, arch)
        }
        _ => product.by_shuffles(b),
    };
    lanes::join(b, op.c().ty(), &sums)
}

impl<'c> Product<'c> {
    /// An instruction takes two tiles along m, of which the second may be zeros, and one or two along k. That of f64 takes one.
    fn by_instructions(mut self, b: Builder<'c>, arch: Arch) -> Vec<Value<'c>> {
        let ([ms, ns, ks], element, sum) =
            (self.counts, self.op.a().ty().scalar(), self.op.c().ty().scalar());
        let sign = |is_unsigned| if is_unsigned { "u8" } else { "s8" };
        let (types, register) = match element.as_float() {
            Some(Float::F16) => (format!("{sum}.{sum}"), element.vector(&[2])),
            Some(Float::BF16) => ("bf16".into(), b.int(32)),
            Some(Float::F32) => ("tf32".into(), b.int(32)),
            Some(Float::F64) => ("f64".into(), element),
            None if self.op.unsigned_a() == self.op.unsigned_b() => {
                (sign(self.op.unsigned_a()).into(), b.int(32))
            }
            None => (format!("{}.{}", sign(self.op.unsigned_a()), sign(self.op.unsigned_b())), b.int(32)),
        };
        let height = if register == element { 1 } else { 2 };
        let depth = if ks % 2 == 0 && arch.number() >= 80 { height } else { 1 };
        let name =
            format!("mma.m{}n8k{}.row.col.{types}", 8 * height, 4 * per_register(element) * depth as i64);
        let nothing = reinterpret(b, zero(b, b.int(register.bits().unwrap_or(32) as u32)), register);
        // Halves are summed in pairs.
        let group = if sum.bits() == Some(16) { sum.vector(&[2]) } else { sum };
        for k in (0..ks).step_by(depth) {
            for (n, m) in (0..ns).flat_map(|n| (0..ms).step_by(height).map(move |m| (n, m))) {
                let tiles = (k..k + depth).flat_map(|k| (m..m + height).map(move |m| (k, m)));
                let lhs =
                    tiles.map(
                        |(k, m)| if m < ms { reinterpret(b, self.a[k * ms + m], register) } else { nothing },
                    );
                let rhs = (k..k + depth).map(|k| reinterpret(b, self.b[n * ks + k], register));
                let own = 2 * (n * ms + m)..2 * (n * ms + ms.min(m + height));
                let padded = Vec::from_iter(self.c[own.clone()].iter().copied().cycle().take(2 * height));
                let old = Vec::from_iter(
                    padded.chunks(if group == sum { 1 } else { 2 }).map(|it| lanes::join(b, group, it)),
                );
                let new = call(
                    b,
                    &name,
                    &Value::types(&old),
                    &Vec::from_iter(lhs.chain(rhs).chain(old.iter().copied())),
                );
                let new = new.into_iter().flat_map(|sums| lanes::split(b, sums));
                self.c[own].iter_mut().zip(new).for_each(|(old, new)| *old = new);
            }
        }
        self.c
    }

    /// A lane's row of `a` lies in its own group of four lanes, and each of its two columns of `b` in another.
    fn by_shuffles(self, b: Builder<'c>) -> Vec<Value<'c>> {
        let ([ms, ns, ks], sum) = (self.counts, self.op.c().ty().scalar());
        let wide = if sum.bits() == Some(16) { b.float(Float::F32) } else { sum };
        let resize = |value, ty| if sum == wide { value } else { b.resize_float(value, ty) };
        let lane = b.resize(gpu::lane_id(b), b.int(32));
        let row = arith::andi(b, lane, b.i32(!3));
        let column = arith::shli(b, arith::andi(b, lane, b.i32(3)), b.i32(3));
        let initial = Vec::from_iter(self.c.iter().map(|value| resize(*value, wide)));
        let iterations = for_loop(b, [0, 4, 1].map(|bound| b.i32(bound)), &initial, |b, member, sums| {
            let (mut sums, source) =
                (sums.to_vec(), |group, more| arith::addi(b, arith::addi(b, group, member), b.i32(more)));
            let fetch = |register, lane, is_unsigned| {
                let shuffle = kernel::ShuffleOp::build(b, ShuffleMode::Idx, b.i32(-1), register, lane);
                let theirs = narrow_shuffle(b, shuffle)
                    .inspect(|_| shuffle.erase())
                    .unwrap_or_else(|| shuffle.result());
                Vec::from_iter(
                    lanes::split(b, theirs).into_iter().map(|factor| widen(b, factor, wide, is_unsigned)),
                )
            };
            for k in 0..ks {
                let rows = Vec::from_iter(
                    (0..ms).map(|m| fetch(self.a[k * ms + m], source(row, 0), self.op.unsigned_a())),
                );
                for (n, side) in (0..ns).flat_map(|n| [(n, 0), (n, 1)]) {
                    let column =
                        fetch(self.b[n * ks + k], source(column, 4 * side as i32), self.op.unsigned_b());
                    for (m, row) in rows.iter().enumerate() {
                        let own = &mut sums[2 * (n * ms + m) + side];
                        *own = row.iter().zip(&column).fold(*own, |sum, (&x, &y)| match wide.as_float() {
                            Some(_) => math::fma(b, x, y, sum),
                            None => arith::addi(b, sum, arith::muli(b, x, y)),
                        });
                    }
                }
            }
            sums
        });
        iterations.results().map(|value| resize(value, sum)).collect()
    }
}

fn widen<'c>(b: Builder<'c>, factor: Value<'c>, ty: Type<'c>, is_unsigned: bool) -> Value<'c> {
    const TF32: i32 = !0 << 13;
    match factor.ty().as_float() {
        Some(Float::F32) => b.bitcast(arith::andi(b, b.bitcast(factor, b.int(32)), b.i32(TF32)), ty),
        Some(_) => b.resize_float(factor, ty),
        None if is_unsigned => b.resize(factor, ty),
        None => b.resize_signed(factor, ty),
    }
}
