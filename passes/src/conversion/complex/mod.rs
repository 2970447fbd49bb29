//! Complex arithmetic as real arithmetic.
//!
//! Of the `complex` dialect only `create`, `re`, `im` and `constant` are left, and there is no `kernel.cmath`.
//! Upstream's `convert-complex-to-standard` is accurate only relative to a result's modulus: its `sin(1e-20i)` is 0.
//! Here each part is accurate by itself, nothing overflows or underflows before the result does, and infinities,
//! NaNs and zeros are those of Annex G of C11. Where that leaves a sign open, it is the one of Python's `cmath`.
//!
//! The formulas hold whether or not the device fuses a product with a sum. They do not survive reassociation, so of
//! an op's `fastmath` flags they take only `afn`.

mod exact;
mod exponential;
mod inverse;
mod logarithm;
mod modulus;
mod number;
mod power;
mod quotient;
mod real;

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Float, Op, TypeKind, Value};
use kopt_dialects::ops::complex::{self, Any};
use kopt_dialects::ops::kernel::{CmathOp, ComplexFunction};
use kopt_dialects::pass::Pass;

use self::number::Complex;
use self::real::{Emitter, Real};

pub static PASS: Pass = Pass {
    name: "convert-complex-to-real",
    summary: "Turn complex arithmetic and functions into arith and math ops",
    options: &[("approximate", "prefer speed to the last digits, as if every op had the 'afn' flag")],
    run: |run| {
        let approximate = run.flag("approximate")?;
        for op in run.root.descendants().into_iter().filter(|op| is_lowered_here(*op)) {
            check_parts(op)?;
            lower(op, approximate);
        }
        Ok(())
    },
};

fn is_lowered_here(op: Op) -> bool {
    match Any::of(op) {
        Some(Any::Create(_) | Any::Re(_) | Any::Im(_) | Any::Constant(_) | Any::Bitcast(_)) => false,
        Some(_) => true,
        None => op.is::<CmathOp>(),
    }
}

fn check_parts(op: Op) -> Result {
    match op.operand(0).ty().kind() {
        TypeKind::Complex(part) if part.as_float().is_none() => {
            Err(op.error(format!("complex ops take parts of f16, bf16, f32 and f64, not {part}")))
        }
        _ => Ok(()),
    }
}

fn lower(op: Op, approximate: bool) {
    let b = Builder::before(op);
    let with_all_flags = Emitter::new(b, op.attribute("fastmath"), approximate);
    let afn = op.allows_approximation().then(|| Attr::arith_approximation(*b));
    let with_afn = Emitter::new(b, afn, approximate || afn.is_some());
    op.replace(&[arithmetic(op, &with_all_flags).unwrap_or_else(|| function(op, &with_afn))]);
}

/// The ops that are a few instructions in the type of their parts, and keep all their flags.
fn arithmetic<'c>(op: Op<'c>, emitter: &'c Emitter<'c>) -> Option<Value<'c>> {
    let z = |operand| Complex::of(emitter, op.operand(operand));
    let result = match Any::of(op)? {
        Any::Add(_) => z(0) + z(1),
        Any::Sub(_) => z(0) - z(1),
        Any::Mul(_) => z(0) * z(1),
        Any::Neg(_) => -z(0),
        Any::Conj(_) => z(0).conj(),
        Any::Equal(_) => return Some(z(0).equals(z(1)).value),
        Any::NotEqual(_) => return Some((!z(0).equals(z(1))).value),
        _ => return None,
    };
    Some(complex::create(emitter.builder(), op.result().ty(), result.re.value, result.im.value))
}

/// The other ops. A 16-bit float goes through f32.
fn function<'c>(op: Op<'c>, emitter: &'c Emitter<'c>) -> Value<'c> {
    let (b, ty) = (emitter.builder(), op.result().ty());
    let given = Complex::of(emitter, op.operand(0));
    let part = given.re.value.ty();
    let working = if part.as_float() == Some(Float::F64) { part } else { b.float(Float::F32) };
    let z = given.resize(working);
    let w = || Complex::of(emitter, op.operand(1)).resize(working);
    let result = match Any::of(op) {
        Some(Any::Abs(_)) => return modulus::abs(z).resize(part).value,
        Some(Any::Angle(_)) => return z.arg().resize(part).value,
        Some(Any::Sign(_)) => modulus::sign(z),
        Some(Any::Sqrt(_)) => modulus::sqrt(z),
        Some(Any::Rsqrt(_)) => modulus::rsqrt(z),
        Some(Any::Div(_)) => quotient::divide(z, w()),
        Some(Any::Exp(_)) => exponential::exp(z),
        Some(Any::Expm1(_)) => z.in_f64(exponential::expm1),
        Some(Any::Cos(_)) => exponential::cosh(z.times_i()),
        Some(Any::Sin(_)) => exponential::sinh(z.times_i()).over_i(),
        Some(Any::Tan(_)) => exponential::tanh(z.times_i()).over_i(),
        Some(Any::Tanh(_)) => exponential::tanh(z),
        Some(Any::Log(_)) => logarithm::log(z),
        Some(Any::Log1p(_)) => logarithm::log1p(z),
        Some(Any::Atan2(_)) => z.in_f64(|z| inverse::atan2(z, w().resize(z.re.value.ty()))),
        Some(Any::Pow(_)) => power::pow(z, w()),
        Some(Any::Powi(_)) => {
            let exponent = Real::of_integer(emitter, op.operand(1), b.float(Float::F64));
            power::pow(z, Complex::new(exponent, exponent.constant(0.0)))
        }
        _ => cmath(op.cast::<CmathOp>().expect("every complex op has a lowering").function(), z),
    };
    let result = result.resize(part);
    complex::create(b, ty, result.re.value, result.im.value)
}

fn cmath(function: ComplexFunction, z: Complex) -> Complex {
    match function {
        ComplexFunction::Acos => inverse::acos(z),
        ComplexFunction::Acosh => inverse::acosh(z),
        ComplexFunction::Asin => inverse::asinh(z.times_i()).over_i(),
        ComplexFunction::Asinh => inverse::asinh(z),
        ComplexFunction::Atan => inverse::atanh(z.times_i()).over_i(),
        ComplexFunction::Atanh => inverse::atanh(z),
        ComplexFunction::Cosh => exponential::cosh(z),
        ComplexFunction::Sinh => exponential::sinh(z),
        ComplexFunction::Exp2 => z.in_f64(exponential::exp2),
        ComplexFunction::Log2 => logarithm::log(z).map(|part| part / std::f64::consts::LN_2),
        ComplexFunction::Log10 => logarithm::log(z).map(|part| part / std::f64::consts::LN_10),
    }
}
