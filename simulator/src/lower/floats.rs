//! The float ops whose results the host's own instructions would not match.
//!
//! Half precision goes through f64. Rounding twice is then harmless, since 53 bits are more than twice a half's; the
//! one exception is a fused multiply-add.

use kopt_dialects::ir::{Builder, Float, Op, Value};
use kopt_dialects::ops::arith::{self, CmpFPredicate, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Any, Comparison};
use kopt_dialects::ops::{llvm, math};
use kopt_program::edit::lanes;
use kopt_program::rounding::saturated_width;

pub fn lower(op: Op) {
    let b = Builder::before(op);
    let result = match (kernel::Any::of(op), arith::Any::of(op)) {
        (Some(Any::HMax(_)), _) | (_, Some(arith::Any::MaxNumF(_))) => ignoring_nan(b, op, arith::maximumf),
        (Some(Any::HMin(_)), _) | (_, Some(arith::Any::MinNumF(_))) => ignoring_nan(b, op, arith::minimumf),
        (_, Some(arith::Any::FPToSI(_))) => to_integer(b, op, "llvm.fptosi.sat"),
        (_, Some(arith::Any::FPToUI(_))) => to_integer(b, op, "llvm.fptoui.sat"),
        (Some(Any::HNeg(_)), _) => on_bits(b, op.operand(0), arith::xori, i16::MIN),
        (Some(Any::HAbs(_)), _) => on_bits(b, op.operand(0), arith::andi, i16::MAX),
        (Some(Any::HCmp(op)), _) => arith::cmpf(b, predicate(op.comparison()), op.lhs(), op.rhs()),
        (Some(view), _) => match in_f64(b, op, view) {
            Some(wide) => b.resize_float(wide, op.result().ty()),
            None => return,
        },
        _ => return,
    };
    op.replace(&[result]);
}

type Binary<'c> = fn(Builder<'c>, Value<'c>, Value<'c>) -> Value<'c>;

fn in_f64<'c>(b: Builder<'c>, op: Op<'c>, view: Any<'c>) -> Option<Value<'c>> {
    let wide = op.results().next()?.ty().with_scalar(b.float(Float::F64));
    let x = |operand| b.resize_float(op.operand(operand), wide);
    Some(match view {
        Any::HAdd(_) => arith::addf(b, x(0), x(1)),
        Any::HSub(_) => arith::subf(b, x(0), x(1)),
        Any::HMul(_) => arith::mulf(b, x(0), x(1)),
        Any::HDiv(_) => arith::divf(b, x(0), x(1)),
        Any::HFma(_) => add_to_odd(b, arith::mulf(b, x(0), x(1)), x(2)),
        Any::HRcp(_) => arith::divf(b, b.float_constant(wide, 1.0), x(0)),
        Any::HSqrt(_) => math::sqrt(b, x(0)),
        Any::HRsqrt(_) => math::rsqrt(b, x(0)),
        Any::HSin(_) => math::sin(b, x(0)),
        Any::HCos(_) => math::cos(b, x(0)),
        Any::HLog(_) => math::log(b, x(0)),
        Any::HLog2(_) => math::log2(b, x(0)),
        Any::HLog10(_) => math::log10(b, x(0)),
        Any::HExp(_) => math::exp(b, x(0)),
        Any::HExp2(_) => math::exp2(b, x(0)),
        Any::HExp10(_) => math::powf(b, b.float_constant(wide, 10.0), x(0)),
        Any::HFloor(_) => math::floor(b, x(0)),
        Any::HCeil(_) => math::ceil(b, x(0)),
        Any::HRint(_) => math::roundeven(b, x(0)),
        Any::HTrunc(_) => math::trunc(b, x(0)),
        _ => return None,
    })
}

/// The sum if it is exact, and otherwise the neighbour whose last bit is set. That is never a tie in fewer bits.
fn add_to_odd<'c>(b: Builder<'c>, x: Value<'c>, y: Value<'c>) -> Value<'c> {
    let sum = arith::addf(b, x, y);
    // Knuth's two-sum. Beside an infinity the error is a NaN, and the sum stays.
    let y_part = arith::subf(b, sum, x);
    let error = arith::addf(b, arith::subf(b, x, arith::subf(b, sum, y_part)), arith::subf(b, y, y_part));
    let is_inexact = arith::cmpf(b, CmpFPredicate::One, error, b.float_constant(sum.ty(), 0.0));

    let integer = sum.ty().with_scalar(b.int(64));
    let [sum_bits, error_bits] = [sum, error].map(|value| b.bitcast(value, integer));
    let overshot = b.compare(arith::xori(b, sum_bits, error_bits), CmpIPredicate::Slt, 0);
    let odd = arith::ori(b, arith::subi(b, sum_bits, b.resize(overshot, integer)), b.constant(integer, 1));
    arith::select(b, is_inexact, b.bitcast(odd, sum.ty()), sum)
}

/// Unlike the host's, the GPU's minimum and maximum put −0 below +0.
fn ignoring_nan<'c>(b: Builder<'c>, op: Op<'c>, extreme: Binary<'c>) -> Value<'c> {
    let or_else = |x, other| arith::select(b, arith::cmpf(b, CmpFPredicate::Uno, x, x), other, x);
    extreme(b, or_else(op.operand(0), op.operand(1)), or_else(op.operand(1), op.operand(0)))
}

/// PTX takes a NaN to 0, or to the top bit alone if the float or the integer has 64 bits.
fn to_integer<'c>(b: Builder<'c>, op: Op<'c>, intrinsic: &str) -> Value<'c> {
    let (from, to) = (op.operand(0).ty().scalar().as_float(), op.result().ty());
    let bits = saturated_width(from == Some(Float::F16), to.scalar().bits().unwrap_or(64) as u32);
    let ty = b.int(bits);
    let top_bit = arith::shli(b, b.constant(ty, 1), b.constant(ty, i64::from(bits) - 1));
    let of_nan = if from == Some(Float::F64) || bits >= 64 { top_bit } else { b.constant(ty, 0) };
    let convert = |float| {
        // The intrinsic should give 0 itself, but from f16 to i16 LLVM's x86 code does not.
        let integer = llvm::CallIntrinsicOp::build(b, Some(ty), intrinsic, &[float], &[], &[]).result();
        let is_nan = arith::cmpf(b, CmpFPredicate::Uno, float, float);
        b.resize(arith::select(b, is_nan, of_nan, integer), to.scalar())
    };
    lanes::join(b, to, &Vec::from_iter(lanes::split(b, op.operand(0)).into_iter().map(convert)))
}

fn on_bits<'c>(b: Builder<'c>, half: Value<'c>, operation: Binary<'c>, mask: i16) -> Value<'c> {
    let integer = half.ty().with_scalar(b.int(16));
    b.bitcast(operation(b, b.bitcast(half, integer), b.constant(integer, mask.into())), half.ty())
}

fn predicate(comparison: Comparison) -> CmpFPredicate {
    match comparison {
        Comparison::Eq => CmpFPredicate::Oeq,
        Comparison::Ne => CmpFPredicate::One,
        Comparison::Lt => CmpFPredicate::Olt,
        Comparison::Le => CmpFPredicate::Ole,
        Comparison::Gt => CmpFPredicate::Ogt,
        Comparison::Ge => CmpFPredicate::Oge,
    }
}
