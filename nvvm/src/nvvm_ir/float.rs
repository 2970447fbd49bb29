//! Float arithmetic, comparisons and intrinsics, for every float type and for vectors.
//!
//! A 16-bit operation that the GPU lacks is done in `float` and rounded again. For `+`, `-`, `*`, `/` and
//! `sqrt` that equals rounding once, since `float` has at least twice the digits and two more.
//!
//! libNVVM's switch to flush subnormals also flushes halves, so under it those are computed in PTX.

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::{Scalar, Ty};
use crate::llvm::FloatOp;

#[derive(Clone, Copy)]
pub enum Extremum {
    Min,
    Max,
}

/// What a minimum or maximum makes of one NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Nan {
    Ignore,
    Propagate,
}

impl Builder {
    pub fn arithmetic(&mut self, op: FloatOp, flags: &str, lhs: &Operand, rhs: &Operand) -> Operand {
        let name = match op {
            FloatOp::Add => "add",
            FloatOp::Sub => "sub",
            FloatOp::Mul => "mul",
            FloatOp::Div if lhs.ty.scalar() == Scalar::Float && flags.contains("afn") => {
                return self.approximate_quotient(lhs, rhs);
            }
            FloatOp::Div => "div",
            FloatOp::Rem => return self.remainder(lhs, rhs),
        };
        let plain =
            |b: &mut Self, [lhs, rhs]: [&Operand; 2]| emit!(b, lhs.ty, "f{name} {flags}{lhs}, {}", rhs.text);
        match lhs.ty.scalar() {
            Scalar::Half if op != FloatOp::Div && self.options.ftz => {
                // The assembler may fuse what names no rounding.
                self.in_pairs(&format!("{name}{}", if self.options.fma { "" } else { ".rn" }), [lhs, rhs])
            }
            Scalar::Half if op != FloatOp::Div => self.in_native_half([lhs, rhs], plain),
            Scalar::BFloat if op != FloatOp::Div && self.has(90) => {
                self.in_pairs(&format!("{name}.rn"), [lhs, rhs])
            }
            _ => self.in_float([lhs, rhs], plain),
        }
    }

    /// `fma` or `fmuladd`.
    pub fn multiply_add(&mut self, name: &str, flags: &str, operands: [&Operand; 3]) -> Operand {
        let ty = operands[0].ty;
        let call = |b: &mut Self, operands: [&Operand; 3]| {
            b.call(&format!("llvm.{name}.{}", operands[0].ty.suffix()), flags, operands[0].ty, &operands)
        };
        match ty.scalar() {
            Scalar::Half if self.options.ftz => self.in_pairs("fma.rn", operands),
            Scalar::Half => self.in_native_half(operands, call),
            Scalar::BFloat if self.has(80) => self.in_pairs("fma.rn", operands),
            Scalar::BFloat => self.in_float(operands, |b, wide| b.rounded_to_odd("fma", "f32", wide)),
            _ => self.lanewise(ty, operands, call),
        }
    }

    pub fn fcmp(&mut self, predicate: &str, flags: &str, lhs: &Operand, rhs: &Operand) -> Operand {
        let [lhs, rhs] = [lhs, rhs].map(|value| match value.ty.scalar() {
            Scalar::Half if !self.options.ftz => self.reinterpret(value, value.ty.with(Scalar::NativeHalf)),
            _ => self.widen(value),
        });
        let holds = emit!(self, lhs.ty.with(Scalar::Int(1)), "fcmp {flags}{predicate} {lhs}, {}", rhs.text);
        // From sm_100 on libNVVM also makes a wrong minimum of halves, and there the PTX would not show it.
        if !(self.options.cautious || self.has(100) && lhs.ty.scalar() == Scalar::NativeHalf) {
            return holds;
        }
        self.lanewise(holds.ty, [&holds], |b, [lane]| b.ptx("mov.pred", lane.ty, &[lane]))
    }

    pub fn negate(&mut self, flags: &str, value: &Operand) -> Operand {
        if value.ty.scalar().is_narrow_float() {
            return self.binary_with("xor", value, value.sign_bit());
        }
        emit!(self, value.ty, "fsub {flags}{}, {}", value.like(value.sign_bit()), value.text)
    }

    pub fn fabs(&mut self, flags: &str, value: &Operand) -> Operand {
        if value.ty.scalar().is_narrow_float() {
            return self.binary_with("and", value, value.sign_bit() - 1);
        }
        self.float_function("fabs", flags, value)
    }

    pub fn copysign(&mut self, magnitude: &Operand, sign: &Operand) -> Operand {
        let scalar = sign.ty.scalar();
        if scalar.is_narrow_float() {
            let (magnitude, sign) =
                (self.fabs("", magnitude), self.binary_with("and", sign, sign.sign_bit()));
            return self.binary("or", &magnitude, &sign);
        }
        let symbol = format!("llvm.copysign.{}", scalar.suffix());
        self.lanewise(sign.ty, [magnitude, sign], |b, lanes| b.call(&symbol, "", Ty::Scalar(scalar), &lanes))
    }

    /// A unary intrinsic that libNVVM has for `float` and `double`.
    pub fn float_function(&mut self, name: &str, flags: &str, value: &Operand) -> Operand {
        self.in_float([value], |b, [value]| {
            let symbol = format!("llvm.{name}.{}", value.ty.scalar().suffix());
            b.lanewise(value.ty, [value], |b, [lane]| b.call(&symbol, flags, lane.ty, &[lane]))
        })
    }

    /// Rounds ties away from zero. Below sm_100 libNVVM's own `llvm.round` takes them to even.
    pub fn round(&mut self, value: &Operand) -> Operand {
        self.in_float([value], |b, [value]| {
            let half = if value.width() == 32 { 0.5f32.to_bits().into() } else { 0.5f64.to_bits().into() };
            let half = b.copysign(&value.like(half), value);
            // Toward zero, or the float just below one half would reach one.
            let opcode = format!("add.rz.{}", value.ty.scalar().suffix());
            let sum = b.lanewise(value.ty, [value, &half], |b, lanes| b.ptx(&opcode, lanes[0].ty, &lanes));
            b.float_function("trunc", "", &sum)
        })
    }

    /// In PTX, which orders -0 below +0. libNVVM does not when it folds `llvm.minnum`.
    pub fn extremum(&mut self, which: Extremum, nan: Nan, lhs: &Operand, rhs: &Operand) -> Operand {
        let scalar = lhs.ty.scalar();
        let name = match which {
            Extremum::Min => "min",
            Extremum::Max => "max",
        };
        if nan == Nan::Propagate && (scalar == Scalar::Double || !self.has(80)) {
            let (number, unordered) =
                (self.extremum(which, Nan::Ignore, lhs, rhs), self.fcmp("uno", "", lhs, rhs));
            return self.select(&unordered, &lhs.like(lhs.sign_bit() - 1), &number);
        }
        let ftz = self.flushing(lhs.ty);
        let opcode = format!("{name}{ftz}{}", if nan == Nan::Propagate { ".NaN" } else { "" });
        if scalar.is_narrow_float() && self.has(80) {
            return self.in_pairs(&opcode, [lhs, rhs]);
        }
        self.in_float([lhs, rhs], |b, wide| {
            let opcode = format!("{opcode}.{}", wide[0].ty.scalar().suffix());
            b.lanewise(wide[0].ty, wide, |b, lanes| b.ptx(&opcode, lanes[0].ty, &lanes))
        })
    }

    /// `llvm.is.fpclass`. Each class is a range of bit patterns.
    pub fn is_class(&mut self, value: &Operand, classes: u32) -> Operand {
        let fraction_bits = match value.ty.scalar() {
            Scalar::BFloat => 7,
            Scalar::Float => 23,
            Scalar::Double => 52,
            _ => 10,
        };
        let (sign, normal) = (value.sign_bit(), 1u128 << fraction_bits);
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        // The bit of the class when positive and when negative, and its magnitudes.
        let table = [
            (6, 5, 0..1),
            (7, 4, 1..normal),
            (8, 3, normal..infinity),
            (9, 2, infinity..infinity + 1),
            (0, 0, infinity + 1..quiet),
            (1, 1, quiet..sign),
        ];
        let bits = self.bits(value);
        let magnitude = self.binary_with("and", &bits, sign - 1);
        let mut found = Operand::constant(value.ty.with(Scalar::Int(1)), 0);
        for (positive, negative, range) in table {
            let (subject, start) = match (classes >> positive & 1 != 0, classes >> negative & 1 != 0) {
                (true, true) => (&magnitude, range.start),
                (true, false) => (&bits, range.start),
                (false, true) => (&bits, range.start + sign),
                (false, false) => continue,
            };
            let offset = self.binary_with("sub", subject, start);
            let inside = self.icmp("ult", &offset, &offset.like(range.end - range.start));
            found = self.binary("or", &found, &inside);
        }
        found
    }

    /// The modifier of a PTX instruction that makes it treat subnormals of this type as libNVVM's own do.
    pub fn flushing(&self, ty: Ty) -> &'static str {
        if self.options.ftz && ty.scalar() == Scalar::Float { ".ftz" } else { "" }
    }

    /// From libdevice, since libNVVM's own `frem` is inexact.
    fn remainder(&mut self, lhs: &Operand, rhs: &Operand) -> Operand {
        self.in_float([lhs, rhs], |b, wide| {
            let symbol = if wide[0].width() == 32 { "__nv_fmodf" } else { "__nv_fmod" };
            b.lanewise(wide[0].ty, wide, |b, lanes| b.call(symbol, "", lanes[0].ty, &lanes))
        })
    }
}
