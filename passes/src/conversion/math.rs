//! `math` ops as calls into libdevice.
//!
//! The exact functions become LLVM's intrinsics instead, and only `math.fma` and the integer ops are left. Since
//! the rest are opaque calls before any upstream pass sees them, none is folded with the host's libm. The simulator
//! shares this pass, and supplies the same functions for the host.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Float, Op, Value};
use kopt_dialects::ops::arith::{self, CmpFPredicate, CmpIPredicate};
use kopt_dialects::ops::llvm;
use kopt_dialects::ops::math::{self, Any};
use kopt_dialects::pass::Pass;
use kopt_program::edit::lanes;
use kopt_program::{Program, libdevice};

pub static PASS: Pass = Pass {
    name: "convert-math-to-libdevice",
    summary: "Turn the math ops that are no instruction into calls of libdevice",
    options: &[("approximate", "use libdevice's fast f32 functions, as if every op had the 'afn' flag")],
    run: |run| {
        let mut lowering =
            Lowering { program: Program::of(run.root)?, approximate: run.flag("approximate")? };
        lowering.program.op.descendants().into_iter().try_for_each(|op| lowering.lower(op))?;
        lowering.program.op.descendants().into_iter().try_for_each(lower_exact)
    },
};

struct Lowering<'c> {
    program: Program<'c>,
    approximate: bool,
}

impl<'c> Lowering<'c> {
    fn lower(&mut self, op: Op<'c>) -> Result<'c> {
        let b = Builder::before(op);
        let operands: Vec<_> = op.operands().collect();
        let results = match Any::of(op) {
            Some(Any::Sincos(_)) => vec![self.call(op, "sin", &operands)?, self.call(op, "cos", &operands)?],
            Some(Any::FPowI(_)) => vec![self.float_to_integer_power(op, operands[0], operands[1])?],
            Some(Any::IPowI(_)) => {
                vec![lanes::map(b, op.result().ty(), &operands, |x| Ok(integer_power(b, x[0], x[1])))?]
            }
            Some(Any::Sqrt(_)) if op.allows_approximation() && float_of(b, operands[0])? == Float::F32 => {
                let root = |lane: &[_]| Ok(intrinsic(b, "llvm.sqrt", Some(Attr::approximation(*b)), lane));
                vec![lanes::map(b, op.result().ty(), &operands, root)?]
            }
            Some(Any::ClampF(op)) => {
                vec![arith::maximumf(b, arith::minimumf(b, op.value(), op.max()), op.min())]
            }
            Some(view @ (Any::IsNaN(_) | Any::IsInf(_) | Any::IsFinite(_) | Any::IsNormal(_))) => {
                vec![classify(b, view, operands[0])?]
            }
            view => match view.and_then(libdevice_name).or(is_remainder(op).then_some("fmod")) {
                Some(name) => vec![self.call(op, name, &operands)?],
                None => return Ok(()),
            },
        };
        op.replace(&results);
        Ok(())
    }

    /// Calls libdevice for each lane. A 16-bit float goes through f32.
    fn call(&mut self, op: Op<'c>, name: &str, operands: &[Value<'c>]) -> Result<'c, Value<'c>> {
        let (b, ty) = (Builder::before(op), operands[0].ty());
        let (wide, bits) =
            if float_of(b, operands[0])? == Float::F64 { (Float::F64, 64) } else { (Float::F32, 32) };
        let (wide, name) =
            (b.float(wide), libdevice::symbol(name, bits, self.approximate || op.allows_approximation()));
        lanes::map(b, ty, operands, |lane| {
            let widen = |x: &Value<'c>| if x.ty() == ty.scalar() { b.resize_float(*x, wide) } else { *x };
            let call =
                self.program.call_import(b, &name, &Vec::from_iter(lane.iter().map(widen)), &[wide])?;
            Ok(b.resize_float(call.result(), ty.scalar()))
        })
    }

    fn float_to_integer_power(
        &mut self,
        op: Op<'c>,
        base: Value<'c>,
        exponent: Value<'c>,
    ) -> Result<'c, Value<'c>> {
        let (b, ty) = (Builder::before(op), base.ty());
        let i32 = ty.with_scalar(b.int(32));
        match exponent.ty().scalar().bits() {
            Some(32) => self.call(op, "powi", &[base, exponent]),
            Some(..32) => self.call(op, "powi", &[base, arith::extsi(b, i32, exponent)]),
            _ => {
                // As a float the exponent may lose its lowest bit, which decides the sign.
                let f64 = ty.with_scalar(b.float(Float::F64));
                let magnitude = b.resize_float(math::absf(b, base), f64);
                let power =
                    b.resize_float(self.call(op, "pow", &[magnitude, arith::sitofp(b, f64, exponent)])?, ty);
                let is_odd = b.resize(exponent, ty.with_scalar(b.int(1)));
                Ok(arith::select(b, is_odd, math::copysign(b, power, base), power))
            }
        }
    }
}

/// `convert-gpu-to-nvvm` would call libdevice for these ops, and refuses the `llvm` dialect's own ops for them.
fn lower_exact(op: Op) -> Result {
    let name = match Any::of(op) {
        Some(Any::AbsF(_)) => "llvm.fabs",
        Some(Any::Ceil(_)) => "llvm.ceil",
        Some(Any::CopySign(_)) => "llvm.copysign",
        Some(Any::Floor(_)) => "llvm.floor",
        Some(Any::Round(_)) => "llvm.round",
        Some(Any::RoundEven(_)) => "llvm.roundeven",
        Some(Any::Trunc(_)) => "llvm.trunc",
        _ => {
            call_by_name(op);
            return Ok(());
        }
    };
    let (b, operands) = (Builder::before(op), Vec::from_iter(op.operands()));
    op.replace(&[lanes::map(b, op.result().ty(), &operands, |lane| Ok(intrinsic(b, name, None, lane)))?]);
    Ok(())
}

/// Says one of the source's `llvm.intr` ops on floats in a way that `convert-gpu-to-nvvm` lets pass.
fn call_by_name(op: Op) {
    if let Some((name, flags)) = op.float_intrinsic() {
        let (b, operands) = (Builder::before(op), Vec::from_iter(op.operands()));
        let call = llvm::CallIntrinsicOp::build(b, Some(op.result().ty()), &name, &operands, &[], &[]);
        op.replace(&[call.set_fastmath_flags(flags).result()]);
    }
}

/// Calls an intrinsic whose result has the type of its first operand.
fn intrinsic<'c>(b: Builder<'c>, name: &str, flags: Option<Attr<'c>>, operands: &[Value<'c>]) -> Value<'c> {
    let call = llvm::CallIntrinsicOp::build(b, Some(operands[0].ty()), name, operands, &[], &[]);
    flags.map_or(call, |flags| call.set_fastmath_flags(flags)).result()
}

fn is_remainder(op: Op) -> bool {
    op.is::<arith::RemFOp>() || op.is::<llvm::FRemOp>()
}

fn libdevice_name(op: Any) -> Option<&'static str> {
    Some(match op {
        Any::Acos(_) => "acos",
        Any::Acosh(_) => "acosh",
        Any::Asin(_) => "asin",
        Any::Asinh(_) => "asinh",
        Any::Atan(_) => "atan",
        Any::Atan2(_) => "atan2",
        Any::Atanh(_) => "atanh",
        Any::Cbrt(_) => "cbrt",
        Any::Cos(_) => "cos",
        Any::Cosh(_) => "cosh",
        Any::Erf(_) => "erf",
        Any::Erfc(_) => "erfc",
        Any::Exp(_) => "exp",
        Any::Exp2(_) => "exp2",
        Any::ExpM1(_) => "expm1",
        Any::Log(_) => "log",
        Any::Log10(_) => "log10",
        Any::Log1p(_) => "log1p",
        Any::Log2(_) => "log2",
        Any::PowF(_) => "pow",
        Any::Rsqrt(_) => "rsqrt",
        Any::Sin(_) => "sin",
        Any::Sinh(_) => "sinh",
        // LLVM's intrinsic would ignore libNVVM's `-prec-sqrt`.
        Any::Sqrt(_) => "sqrt",
        Any::Tan(_) => "tan",
        Any::Tanh(_) => "tanh",
        _ => return None,
    })
}

fn float_of<'c>(b: Builder<'c>, value: Value<'c>) -> Result<'c, Float> {
    let ty = value.ty().scalar();
    ty.as_float().ok_or_else(|| b.location.error(format!("math ops take f16, bf16, f32 and f64, not {ty}")))
}

fn classify<'c>(b: Builder<'c>, op: Any<'c>, value: Value<'c>) -> Result<'c, Value<'c>> {
    let smallest_normal = match float_of(b, value)? {
        Float::F16 => 2f64.powi(-14),
        Float::BF16 | Float::F32 => f32::MIN_POSITIVE.into(),
        Float::F64 => f64::MIN_POSITIVE,
    };
    let magnitude_is = |predicate, bound| {
        arith::cmpf(b, predicate, math::absf(b, value), b.float_constant(value.ty(), bound))
    };
    Ok(match op {
        Any::IsNaN(_) => arith::cmpf(b, CmpFPredicate::Uno, value, value),
        Any::IsInf(_) => magnitude_is(CmpFPredicate::Oeq, f64::INFINITY),
        Any::IsFinite(_) => magnitude_is(CmpFPredicate::Olt, f64::INFINITY),
        _ => arith::andi(
            b,
            magnitude_is(CmpFPredicate::Olt, f64::INFINITY),
            magnitude_is(CmpFPredicate::Oge, smallest_normal),
        ),
    })
}

/// By repeated squaring. A negative power is 0, rounded towards zero, unless the base is 1 or −1.
fn integer_power<'c>(b: Builder<'c>, base: Value<'c>, exponent: Value<'c>) -> Value<'c> {
    let [zero, one] = [0, 1].map(|value| b.constant(base.ty(), value));
    let [power, ..] = b.do_while([one, base, exponent], |b, [power, square, bits]| {
        let power = arith::select(b, b.resize(bits, b.int(1)), arith::muli(b, power, square), power);
        let bits = arith::shrui(b, bits, one);
        (b.compare(bits, CmpIPredicate::Ne, 0), [power, arith::muli(b, square, square), bits])
    });
    let is_unit =
        arith::ori(b, b.compare(base, CmpIPredicate::Eq, 1), b.compare(base, CmpIPredicate::Eq, -1));
    arith::select(b, arith::ori(b, is_unit, b.compare(exponent, CmpIPredicate::Sge, 0)), power, zero)
}
