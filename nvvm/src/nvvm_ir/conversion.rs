//! Conversions between floats and integers, each rounded once, and the ways to compute on 16-bit floats.

use kopt_program::rounding::saturated_width;

use super::Result;
use super::builder::Builder;
use super::operand::Operand;
use super::types::{Scalar, Ty};

impl Builder {
    /// `fpext` or `fptrunc`. No vector is ever extended whole: libNVVM folds that into a wide load, and
    /// forgets to convert.
    pub fn convert_float(&mut self, value: &Operand, to: Scalar) -> Operand {
        let ty = value.ty.with(to);
        match (value.ty.scalar(), to) {
            (from, _) if from == to => value.clone(),
            (Scalar::Half, _) => {
                let opcode = format!("cvt.{}.f16", to.suffix());
                self.lanewise(ty, [value], |b, lanes| b.ptx(&opcode, Ty::Scalar(to), &lanes))
            }
            (Scalar::BFloat, _) => {
                let bits = self.resize(value, 32, false);
                let bits = self.binary_with("shl", &bits, 16u32);
                let float = self.reinterpret(&bits, ty.with(Scalar::Float));
                self.convert_float(&float, to)
            }
            // When it flushes subnormals, libNVVM writes `cvt.rn.ftz.f16.f64`, which is no PTX.
            (Scalar::Double, Scalar::Half) => {
                self.lanewise(ty, [value], |b, lanes| b.ptx("cvt.rn.f16.f64", Ty::Scalar(to), &lanes))
            }
            (_, Scalar::Half) => {
                let native = self.cast("fptrunc", value, ty.with(Scalar::NativeHalf));
                self.reinterpret(&native, ty)
            }
            (Scalar::Float, Scalar::BFloat) => {
                self.lanewise(ty, [value], |b, [lane]| b.float_to_bfloat(lane))
            }
            (_, Scalar::BFloat) => self.wide_to_bfloat(value, "f64"),
            (_, Scalar::Double) => {
                self.lanewise(ty, [value], |b, [lane]| b.cast("fpext", lane, Ty::Scalar(to)))
            }
            _ => self.cast("fptrunc", value, ty),
        }
    }

    /// As PTX's `cvt`, where LLVM would have poison: a number that is out of range saturates.
    pub fn float_to_int(&mut self, value: &Operand, ty: Ty, signed: bool) -> Result<Operand> {
        let (from, width) = (value.ty.scalar(), ty.scalar().bits());
        check_widths(from, ty.scalar())?;
        let (value, saturated) = (self.widen(value), saturated_width(from == Scalar::Half, width));
        let integer = match saturated {
            ..32 => self.float_to_short(&value, saturated, signed),
            32 | 64 => self.float_to_register(&value, saturated, signed),
            _ => self.float_to_i128(&value, signed),
        };
        Ok(self.resize(&integer, width, signed))
    }

    fn float_to_short(&mut self, value: &Operand, width: u32, signed: bool) -> Operand {
        let opcode = format!("cvt.rzi.{}.{}", ptx_integer(width, signed), value.ty.scalar().suffix());
        self.lanewise(value.ty.with(Scalar::Int(16)), [value], |b, lanes| b.ptx(&opcode, Ty::int(16), &lanes))
    }

    /// libNVVM folds these intrinsics to what the instruction gives.
    fn float_to_register(&mut self, value: &Operand, width: u32, signed: bool) -> Operand {
        let from = if value.width() == 64 { "d" } else { "f" };
        let (sign, to) = (if signed { "" } else { "u" }, if width == 64 { "ll" } else { "i" });
        let symbol = format!("llvm.nvvm.{from}2{sign}{to}.rz");
        let ty = value.ty.with(Scalar::Int(width));
        self.lanewise(ty, [value], |b, lanes| b.call(&symbol, "", Ty::int(width), &lanes))
    }

    /// No instruction does this.
    fn float_to_i128(&mut self, value: &Operand, signed: bool) -> Operand {
        let value = self.convert_float(value, Scalar::Double);
        let opcode = if signed { "fptosi" } else { "fptoui" };
        let integer = self.cast(opcode, &value, value.ty.with(Scalar::Int(128)));
        let (least, greatest) = if signed { (1 << 127, u128::MAX >> 1) } else { (0, u128::MAX) };
        let (below, above) = (if signed { i128::MIN as f64 } else { 0.0 }, greatest as f64);
        let cases = [("ole", below, least), ("oge", above, greatest), ("uno", 0.0, 1 << 127)];
        cases.into_iter().fold(integer, |integer, (predicate, bound, result)| {
            let applies = self.fcmp(predicate, "", &value, &value.like(bound.to_bits().into()));
            self.select(&applies, &integer.like(result), &integer)
        })
    }

    pub fn float_to_int_saturating(&mut self, value: &Operand, ty: Ty, signed: bool) -> Result<Operand> {
        let width = ty.scalar().bits();
        if width > 64 {
            return Err(format!("a saturating conversion may give 64 bits at most, not {width}"));
        }
        let (value, register) = (self.widen(value), Scalar::Int(register_width(width)));
        let opcode =
            format!("cvt.rzi.{}.{}", ptx_integer(register.bits(), signed), value.ty.scalar().suffix());
        let mut integer = self
            .lanewise(ty.with(register), [&value], |b, lanes| b.ptx(&opcode, Ty::Scalar(register), &lanes));
        if width < register.bits() {
            let largest = (1 << (width - u32::from(signed))) - 1;
            integer = self.pick(if signed { "slt" } else { "ult" }, &integer, &integer.like(largest));
            if signed {
                integer = self.pick("sgt", &integer, &integer.like(!largest));
            }
        }
        // PTX takes NaN to zero only when both types have 32 bits at most.
        if value.width() == 64 || register.bits() == 64 {
            let is_nan = self.fcmp("uno", "", &value, &value);
            integer = self.select(&is_nan, &integer.like(0), &integer);
        }
        Ok(self.resize(&integer, width, signed))
    }

    pub fn int_to_float(&mut self, value: &Operand, ty: Ty, signed: bool) -> Result<Operand> {
        check_widths(ty.scalar(), value.ty.scalar())?;
        let (op, width) = (if signed { "sitofp" } else { "uitofp" }, value.width());
        let register = self.resize(value, register_width(width), signed);
        Ok(match ty.scalar() {
            Scalar::BFloat if width > f32::MANTISSA_DIGITS => {
                self.wide_to_bfloat(&register, &ptx_integer(register.width(), signed))
            }
            Scalar::Half => {
                let native = self.cast(op, &register, ty.with(Scalar::NativeHalf));
                self.reinterpret(&native, ty)
            }
            Scalar::BFloat => {
                let exact = self.cast(op, &register, ty.with(Scalar::Float));
                self.convert_float(&exact, Scalar::BFloat)
            }
            _ => self.cast(op, &register, ty),
        })
    }

    /// A 16-bit float as a `float`; any other as it is.
    pub fn widen(&mut self, value: &Operand) -> Operand {
        if value.ty.scalar().is_narrow_float() {
            self.convert_float(value, Scalar::Float)
        } else {
            value.clone()
        }
    }

    /// Computes on widened operands, and rounds the result to their first type.
    pub fn in_float<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        compute: impl FnOnce(&mut Self, [&Operand; N]) -> Operand,
    ) -> Operand {
        let wide = operands.map(|operand| self.widen(operand));
        let result = compute(self, wide.each_ref());
        self.convert_float(&result, operands[0].ty.scalar())
    }

    /// Below sm_100 libNVVM gives a load or a store the type that its value is cast to or from, joins neighbours, and
    /// then fails on four or more halves. A move hides the casts from memory, and the assembler removes the move.
    pub fn hide_halves(&mut self, value: &Operand) -> Operand {
        if self.has(100) || !matches!(value.ty, Ty::Scalar(Scalar::Half) | Ty::Vector(_, Scalar::Half)) {
            return value.clone();
        }
        let words = match value.ty.lanes() {
            Some(2) => Ty::int(32),
            Some(lanes) if lanes % 2 == 0 => Ty::Vector(lanes / 2, Scalar::Int(32)),
            _ => value.ty.as_integer(),
        };
        let words = self.reinterpret(value, words);
        let opcode = format!("mov.b{}", words.width());
        let moved = self.lanewise(words.ty, [&words], |b, word| b.ptx(&opcode, word[0].ty, &word));
        self.reinterpret(&moved, value.ty)
    }

    /// Computes on halves that libNVVM sees as such.
    pub fn in_native_half<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        compute: impl FnOnce(&mut Self, [&Operand; N]) -> Operand,
    ) -> Operand {
        let ty = operands[0].ty;
        let native = operands.map(|operand| self.reinterpret(operand, ty.with(Scalar::NativeHalf)));
        let result = compute(self, native.each_ref());
        self.reinterpret(&result, ty)
    }

    /// Applies a PTX instruction to 16-bit floats, two at a time if they pair up.
    pub fn in_pairs<const N: usize>(&mut self, opcode: &str, operands: [&Operand; N]) -> Operand {
        let ty = operands[0].ty;
        let (packed, pairs) = match ty.lanes() {
            Some(2) => (Ty::int(32), "x2"),
            Some(lanes) if lanes.is_multiple_of(2) => (Ty::Vector(lanes / 2, Scalar::Int(32)), "x2"),
            _ => (ty, ""),
        };
        let opcode = format!("{opcode}.{}{pairs}", ty.scalar().suffix());
        let registers = operands.map(|operand| self.reinterpret(operand, packed));
        let result =
            self.lanewise(packed, registers.each_ref(), |b, lanes| b.ptx(&opcode, lanes[0].ty, &lanes));
        self.reinterpret(&result, ty)
    }

    /// The `float` result of a PTX instruction, rounded to whichever neighbour is odd. An inexact result then
    /// never looks like a tie, so rounding it to a shorter type gives what rounding the exact one would.
    pub fn rounded_to_odd<const N: usize>(
        &mut self,
        name: &str,
        types: &str,
        operands: [&Operand; N],
    ) -> Operand {
        self.lanewise(operands[0].ty.with(Scalar::Float), operands, |b, lanes| {
            let [below, above] =
                ["rm", "rp"].map(|mode| b.ptx(&format!("{name}.{mode}.{types}"), Ty::FLOAT, &lanes));
            let bits = b.bits(&below);
            let is_odd = b.resize(&bits, 1, false);
            b.select(&is_odd, &below, &above)
        })
    }

    /// From the PTX type `source`, which has more digits than `float`.
    fn wide_to_bfloat(&mut self, value: &Operand, source: &str) -> Operand {
        let float = self.rounded_to_odd("cvt", &format!("f32.{source}"), [value]);
        self.convert_float(&float, Scalar::BFloat)
    }

    fn float_to_bfloat(&mut self, value: &Operand) -> Operand {
        let ty = Ty::Scalar(Scalar::BFloat);
        if self.has(80) {
            return self.ptx("cvt.rn.bf16.f32", ty, &[value]);
        }
        // Adding just under half a unit, and the last bit that stays, carries exactly when the nearest even
        // is above.
        let bits = self.bits(value);
        let kept = self.binary_with("lshr", &bits, 16u32);
        let last = self.binary_with("and", &kept, 1u32);
        let bias = self.binary_with("add", &last, 0x7FFFu32);
        let sum = self.binary("add", &bits, &bias);
        let rounded = self.binary_with("lshr", &sum, 16u32);
        let (rounded, is_nan) = (self.cast("trunc", &rounded, ty), self.fcmp("uno", "", value, value));
        self.select(&is_nan, &rounded.like(0x7FFF), &rounded)
    }
}

fn check_widths(float: Scalar, integer: Scalar) -> Result<()> {
    match integer.bits() {
        bits @ 65.. if float.is_narrow_float() => {
            Err(format!("a 16-bit float converts to and from integers of 64 bits at most, not {bits}"))
        }
        _ => Ok(()),
    }
}

/// The width at which an integer is converted: 32, 64 or 128.
fn register_width(width: u32) -> u32 {
    width.next_power_of_two().max(32)
}

fn ptx_integer(width: u32, signed: bool) -> String {
    format!("{}{width}", if signed { 's' } else { 'u' })
}
