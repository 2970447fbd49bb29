//! The `kernel.h*` ops as inline PTX, which no floating-point switch can flush, approximate or fuse.
//!
//! What the target lacks is done in f32 and rounded again. For `+`, `-`, `*`, `/` and the square root that equals
//! rounding once, since f32 has twice the digits and two more. The conversions keep subnormals under `--ftz` too.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Float, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{Any, Comparison};
use kopt_dialects::ops::{llvm, vector};
use kopt_program::edit::lanes;
use kopt_program::{Arch, Program};

pub fn lower_all<'c>(program: &mut Program<'c>, arch: Arch) -> Result<'c> {
    for op in program.op.descendants() {
        if let Some(result) = lower(program, arch, op)? {
            op.replace(&[result]);
        }
    }
    Ok(())
}

/// The result of `op`, or `None` if it is no half-precision op.
fn lower<'c>(program: &mut Program<'c>, arch: Arch, op: Op<'c>) -> Result<'c, Option<Value<'c>>> {
    let Some((view, half)) = Any::of(op).and_then(|view| Some((view, Half::of(op, arch)?))) else {
        return Ok(None);
    };
    let b = half.b;
    let exp2 = |x| half.f32_op("ex2.approx", &[x]);
    let log2 = |x| half.f32_op("lg2.approx", &[x]);
    let times = |x: Value<'c>, factor| half.f32_op("mul.rn", &[x, b.float_constant(x.ty(), factor)]);
    Ok(Some(match view {
        Any::HAdd(op) => half.arithmetic("add.rn", || [op.lhs(), half.constant(1.0), op.rhs()]),
        Any::HSub(op) => half.arithmetic("sub.rn", || [op.rhs(), half.constant(-1.0), op.lhs()]),
        Any::HMul(op) => half.arithmetic("mul.rn", || [op.lhs(), op.rhs(), half.constant(-0.0)]),
        Any::HFma(_) => half.fma(),
        Any::HMax(_) => half.extremum("max"),
        Any::HMin(_) => half.extremum("min"),
        Any::HCmp(op) => half.compare(op.comparison()),
        Any::HNeg(_) => half.on_bits(arith::xori, i16::MIN),
        Any::HAbs(_) => half.on_bits(arith::andi, i16::MAX),
        Any::HFloor(_) => half.integral("rmi"),
        Any::HCeil(_) => half.integral("rpi"),
        Any::HRint(_) => half.integral("rni"),
        Any::HTrunc(_) => half.integral("rzi"),
        Any::HDiv(_) => half.as_f32_op("div.rn"),
        Any::HRcp(_) => half.as_f32_op("rcp.rn"),
        Any::HSqrt(_) => half.as_f32_op("sqrt.rn"),
        // The approximations have over 20 good bits, and take and give subnormals.
        Any::HRsqrt(_) => half.as_f32_op("rsqrt.approx"),
        Any::HExp2(_) => half.in_f32(|x| exp2(x[0])),
        Any::HExp(_) => half.in_f32(|x| exp2(times(x[0], LOG2_E))),
        Any::HExp10(_) => half.in_f32(|x| exp2(times(x[0], LOG2_10))),
        Any::HLog2(_) => half.in_f32(|x| log2(x[0])),
        Any::HLog(_) => half.in_f32(|x| times(log2(x[0]), LN_2)),
        Any::HLog10(_) => half.in_f32(|x| times(log2(x[0]), LOG10_2)),
        // `sin.approx` bounds only the absolute error, and only near zero.
        Any::HSin(_) => half.keep_subnormals(half.call(program, "__nv_sinf")?),
        Any::HCos(_) => half.call(program, "__nv_cosf")?,
        _ => return Ok(None),
    }))
}

/// An op on halves, and where its replacement goes.
struct Half<'c> {
    b: Builder<'c>,
    arch: Arch,
    operands: Vec<Value<'c>>,
    /// The operands' type.
    ty: Type<'c>,
    is_f16: bool,
}

impl<'c> Half<'c> {
    fn of(op: Op<'c>, arch: Arch) -> Option<Self> {
        let ty = op.operands().next()?.ty();
        let is_f16 = ty.scalar().as_float()? == Float::F16;
        Some(Self { b: Builder::before(op), arch, operands: op.operands().collect(), ty, is_f16 })
    }

    /// `as_fma` gives the operands of a multiply-add with the same result, the sign of a zero included.
    fn arithmetic(&self, opcode: &str, as_fma: impl FnOnce() -> [Value<'c>; 3]) -> Value<'c> {
        if self.has_arithmetic() {
            self.native(opcode, &self.operands)
        } else if self.arch.has_bf16_fma() {
            self.native("fma.rn", &as_fma())
        } else {
            self.as_f32_op(opcode)
        }
    }

    fn fma(&self) -> Value<'c> {
        if self.is_f16 || self.arch.has_bf16_fma() {
            return self.native("fma.rn", &self.operands);
        }
        // The odd neighbour of an inexact result never looks like a tie, so rounding it is as rounding once.
        let b = self.b;
        self.in_f32(|x| {
            let [below, above] = ["fma.rm", "fma.rp"].map(|opcode| self.f32_op(opcode, x));
            arith::select(b, b.resize(b.bitcast(below, b.int(32)), b.int(1)), below, above)
        })
    }

    fn extremum(&self, opcode: &str) -> Value<'c> {
        if self.arch.has_half_extrema() {
            self.native(opcode, &self.operands)
        } else {
            self.as_f32_op(opcode)
        }
    }

    /// PTX's comparisons of these names are all false on a NaN.
    fn compare(&self, comparison: Comparison) -> Value<'c> {
        let (b, half) = (self.b, self.ty.scalar());
        let (bool, result) = (b.int(1), self.ty.with_scalar(b.int(1)));
        if !self.has_arithmetic() {
            return self
                .each_lane(result, |x| ptx(b, &format!("setp.{comparison}.f32"), bool, &self.widen(x)));
        }
        self.in_pairs(
            result,
            &self.operands,
            |x| ptx(b, &format!("setp.{comparison}.{half}"), bool, x),
            |x| {
                let masks = ptx(b, &format!("set.{comparison}.u32.{half}x2"), b.int(16).vector(&[2]), x);
                b.resize(masks, bool.vector(&[2]))
            },
        )
    }

    fn on_bits(&self, op: fn(Builder<'c>, Value<'c>, Value<'c>) -> Value<'c>, mask: i16) -> Value<'c> {
        let bits = self.bits();
        self.b.bitcast(op(self.b, bits, self.b.constant(bits.ty(), mask.into())), self.ty)
    }

    /// `cvt` has no form for pairs.
    fn integral(&self, rounding: &str) -> Value<'c> {
        let half = self.ty.scalar();
        if self.has_arithmetic() {
            self.each_lane(self.ty, |x| ptx(self.b, &format!("cvt.{rounding}.{half}.{half}"), half, x))
        } else {
            self.as_f32_op(&format!("cvt.{rounding}.f32"))
        }
    }

    fn call(&self, program: &mut Program<'c>, function: &str) -> Result<'c, Value<'c>> {
        let b = self.b;
        lanes::map(b, self.ty, &self.operands, |x| {
            let call = program.call_import(b, function, &self.widen(x), &[b.float(Float::F32)])?;
            Ok(b.resize_float(call.result(), self.ty.scalar()))
        })
    }

    /// The operand where it is subnormal, and `result` elsewhere: under `--ftz` libdevice flushes such a bf16.
    fn keep_subnormals(&self, result: Value<'c>) -> Value<'c> {
        const EXPONENT: i64 = 0x7F80;
        if self.is_f16 {
            return result;
        }
        let (b, bits) = (self.b, self.bits());
        let exponent = arith::andi(b, bits, b.constant(bits.ty(), EXPONENT));
        arith::select(b, b.compare(exponent, CmpIPredicate::Eq, 0), self.operands[0], result)
    }

    /// Whether the target adds, multiplies, compares and rounds this type.
    fn has_arithmetic(&self) -> bool {
        self.is_f16 || self.arch.has_bf16_arithmetic()
    }

    fn native(&self, opcode: &str, operands: &[Value<'c>]) -> Value<'c> {
        let (b, half) = (self.b, self.ty.scalar());
        self.in_pairs(
            self.ty,
            operands,
            |x| ptx(b, &format!("{opcode}.{half}"), half, x),
            |x| ptx(b, &format!("{opcode}.{half}x2"), half.vector(&[2]), x),
        )
    }

    /// Gives `pair` vectors of two lanes, and `single` any lane that is left over.
    fn in_pairs(
        &self,
        ty: Type<'c>,
        operands: &[Value<'c>],
        single: impl Fn(&[Value<'c>]) -> Value<'c>,
        pair: impl Fn(&[Value<'c>]) -> Value<'c>,
    ) -> Value<'c> {
        let (b, two) = (self.b, self.ty.scalar().vector(&[2]));
        if self.ty == two {
            return pair(operands);
        }
        let operands = Vec::from_iter(operands.iter().map(|operand| lanes::split(b, *operand)));
        let results = (0..operands[0].len()).step_by(2).flat_map(|first| {
            let rests = operands.iter().map(|lanes| &lanes[first..]);
            if first + 1 == operands[0].len() {
                return vec![single(&Vec::from_iter(rests.map(|rest| rest[0])))];
            }
            lanes::split(
                b,
                pair(&Vec::from_iter(rests.map(|rest| vector::from_elements(b, two, &rest[..2])))),
            )
        });
        lanes::join(b, ty, &Vec::from_iter(results))
    }

    fn as_f32_op(&self, opcode: &str) -> Value<'c> {
        self.in_f32(|x| self.f32_op(opcode, x))
    }

    /// Computes each lane from widened operands, and rounds it.
    fn in_f32(&self, compute: impl Fn(&[Value<'c>]) -> Value<'c>) -> Value<'c> {
        self.each_lane(self.ty, |x| self.b.resize_float(compute(&self.widen(x)), self.ty.scalar()))
    }

    fn each_lane(&self, ty: Type<'c>, scalar: impl Fn(&[Value<'c>]) -> Value<'c>) -> Value<'c> {
        let Ok(result) = lanes::map(self.b, ty, &self.operands, |x| Ok(scalar(x))) else {
            unreachable!("no lane fails")
        };
        result
    }

    fn f32_op(&self, opcode: &str, operands: &[Value<'c>]) -> Value<'c> {
        ptx(self.b, &format!("{opcode}.f32"), self.b.float(Float::F32), operands)
    }

    fn widen(&self, lanes: &[Value<'c>]) -> Vec<Value<'c>> {
        lanes.iter().map(|lane| self.b.resize_float(*lane, self.b.float(Float::F32))).collect()
    }

    /// Those of the first operand.
    fn bits(&self) -> Value<'c> {
        self.b.bitcast(self.operands[0], self.ty.with_scalar(self.b.int(16)))
    }

    fn constant(&self, value: f64) -> Value<'c> {
        self.b.float_constant(self.ty, value)
    }
}

/// One pure instruction, whose result and operands each fit a register of 32 bits at most.
fn ptx<'c>(b: Builder<'c>, opcode: &str, result: Type<'c>, operands: &[Value<'c>]) -> Value<'c> {
    let class = |ty: Type| match ty.bits() {
        Some(1) => "b",
        Some(16) => "h",
        _ if ty.as_float().is_some() => "f",
        _ => "r",
    };
    let classes = Vec::from_iter([result].into_iter().chain(Value::types(operands)).map(class));
    let registers = Vec::from_iter((0..classes.len()).map(|index| format!("${index}")));
    let text = format!("{opcode} {};", registers.join(", "));
    llvm::InlineAsmOp::build(b, Some(result), operands, &text, &format!("={}", classes.join(","))).result()
}
