//! LLVM's own intrinsics, and the functions of libdevice that are exact, as `arith` and `math` ops.

use kopt_dialects::ir::{Builder, Op, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{kernel, math};
use kopt_program::edit::zeroed;
use kopt_program::libdevice;

use super::arithmetic::copy_flags;
use super::output::fail;

pub fn raise<'c>(b: Builder<'c>, op: Op<'c>, name: &str) -> Option<Vec<Value<'c>>> {
    let words = Vec::from_iter(name.split('.').skip(1));
    let unknown = || op.results().map(|result| zeroed(b, result.ty())).collect();
    Some(match words[..] {
        [
            "assume" | "dbg" | "donothing" | "fake" | "invariant" | "lifetime" | "prefetch" | "sideeffect",
            ..,
        ]
        | ["experimental", "noalias", ..]
        | ["is", "constant", ..] => unknown(),
        ["expect" | "launder" | "strip", ..] => vec![op.operand(0)],
        ["objectsize", ..] => vec![b.constant(op.result().ty(), !op.operand(1).as_constant()?)],
        ["trap" | "ubsantrap" | "debugtrap"] => {
            fail(b, "the thread has reached a trap");
            Vec::new()
        }
        [operation, "with", "overflow", ..] => {
            vec![with_overflow(b, operation, op.operand(0), op.operand(1))?]
        }
        ["fmuladd", ..] => vec![arith::addf(b, arith::mulf(b, op.operand(0), op.operand(1)), op.operand(2))],
        [function, ..] => {
            let result =
                exact(b, function, op).or_else(|| Some(b.respell(op, inexact(function)?, &[]).result()))?;
            copy_flags(op, result.defining_op()?);
            vec![result]
        }
        [] => return None,
    })
}

/// The rest stay calls, which `--fast-math` leaves alone here as it does in the code as it was written.
pub fn raise_libdevice<'c>(b: Builder<'c>, op: Op<'c>, name: &str) -> Option<Vec<Value<'c>>> {
    let signature = libdevice::signature(name)?;
    let types = signature.parameters.iter().chain(&signature.result).map(|kind| kind.ty(*b));
    op.operands().chain(op.results()).map(Value::ty).eq(types).then_some(())?;
    let function = match name.strip_prefix(libdevice::PREFIX)? {
        "min" | "llmin" => "smin",
        "max" | "llmax" => "smax",
        "umin" | "ullmin" => "umin",
        "umax" | "ullmax" => "umax",
        "abs" | "llabs" => "abs",
        "popc" | "popcll" => "ctpop",
        "clz" | "clzll" => "ctlz",
        "brev" | "brevll" => "bitreverse",
        "fmin" | "fminf" => "minnum",
        "fmax" | "fmaxf" => "maxnum",
        "fabs" | "fabsf" => "fabs",
        "fma" | "fmaf" => "fma",
        "float_as_int" | "float_as_uint" | "int_as_float" | "uint_as_float" | "double_as_longlong"
        | "longlong_as_double" => return Some(vec![b.bitcast(op.operand(0), op.result().ty())]),
        _ => return None,
    };
    Some(vec![b.resize(exact(b, function, op)?, op.result().ty())])
}

fn exact<'c>(b: Builder<'c>, function: &str, op: Op<'c>) -> Option<Value<'c>> {
    let x = |index| op.operand(index);
    Some(match function {
        "smin" => arith::minsi(b, x(0), x(1)),
        "smax" => arith::maxsi(b, x(0), x(1)),
        "umin" => arith::minui(b, x(0), x(1)),
        "umax" => arith::maxui(b, x(0), x(1)),
        "abs" => math::absi(b, x(0)),
        "ctpop" => math::ctpop(b, x(0)),
        "ctlz" => math::ctlz(b, x(0)),
        "cttz" => math::cttz(b, x(0)),
        "bitreverse" if matches!(x(0).ty().kind(), TypeKind::Integer(8 | 16 | 32 | 64)) => {
            kernel::brev(b, x(0))
        }
        "minnum" | "minimumnum" => arith::minnumf(b, x(0), x(1)),
        "maxnum" | "maximumnum" => arith::maxnumf(b, x(0), x(1)),
        "minimum" => arith::minimumf(b, x(0), x(1)),
        "maximum" => arith::maximumf(b, x(0), x(1)),
        "fabs" => math::absf(b, x(0)),
        "copysign" => math::copysign(b, x(0), x(1)),
        "fma" => math::fma(b, x(0), x(1), x(2)),
        "floor" => math::floor(b, x(0)),
        "ceil" => math::ceil(b, x(0)),
        "trunc" => math::trunc(b, x(0)),
        "round" => math::round(b, x(0)),
        "rint" | "nearbyint" | "roundeven" => math::roundeven(b, x(0)),
        _ => return None,
    })
}

fn inexact(function: &str) -> Option<&'static str> {
    const OPS: &str = "math.acos math.asin math.atan math.atan2 math.cos math.cosh math.exp math.exp2 math.log math.log10 \
        math.log2 math.sin math.sinh math.sqrt math.tan math.tanh";
    match function {
        "pow" => Some("math.powf"),
        "powi" => Some("math.fpowi"),
        _ => OPS.split_whitespace().find(|name| name.strip_prefix("math.") == Some(function)),
    }
}

/// The result that wraps, and whether it differs from the one in twice the bits.
fn with_overflow<'c>(b: Builder<'c>, operation: &str, x: Value<'c>, y: Value<'c>) -> Option<Value<'c>> {
    let (ty, (sign, operation)) = (x.ty(), operation.split_at(1));
    let wide = ty.with_scalar(b.int(2 * ty.scalar().bits().filter(|bits| *bits <= 64)? as u32));
    let extend =
        |value| if sign == "s" { arith::extsi(b, wide, value) } else { arith::extui(b, wide, value) };
    let apply = match operation {
        "add" => arith::addi,
        "sub" => arith::subi,
        _ => arith::muli,
    };
    let wrapped = apply(b, x, y);
    Some(
        b.pack(&[
            wrapped,
            arith::cmpi(b, CmpIPredicate::Ne, extend(wrapped), apply(b, extend(x), extend(y))),
        ]),
    )
}
