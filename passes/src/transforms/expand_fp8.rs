//! The two float types of 8 bits as their bits, on every device.
//!
//! Afterwards each such value and element is an `i8`. Arithmetic goes through f32, where it rounds twice without harm. The
//! conversions are spelled out, since the GPU's own, where it has them, saturate, and `arith.truncf` does not.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Builder, Float, MemRef, Op, Type, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{math, memref};
use kopt_dialects::pass::Pass;
use kopt_program::edit::lanes;

use super::check_program::check_rounding;
use super::normalize::reductions;
use super::retype::retype;

pub static PASS: Pass = Pass {
    name: "kernel-expand-fp8",
    summary: "Keep f8E4M3FN and f8E5M2 as bytes, and compute with them in f32",
    options: &[],
    run: |run| {
        let mut values = run.root.descendants().into_iter().flat_map(Op::definitions);
        if values.any(|value| as_bytes(value.ty()).is_some()) {
            reductions::lower(run.root);
            run.root.descendants().into_iter().try_for_each(expand)?;
            retype(run.root, as_bytes);
        }
        Ok(())
    },
};

#[derive(Clone, Copy)]
struct Format {
    mantissa_bits: i64,
    /// What a number that is too large becomes: infinity, or in a format without one, NaN.
    overflow: i64,
}

const NAN: i64 = 0x7f;

impl Format {
    fn of(ty: Type) -> Option<Self> {
        let mantissa_bits = ty.scalar().fp8_mantissa_bits()?;
        Some(Self { mantissa_bits, overflow: if mantissa_bits == 3 { NAN } else { 0x7c } })
    }

    fn bias(self) -> i64 {
        (1 << (6 - self.mantissa_bits)) - 1
    }

    /// The bits, moved to where an f16 has them, are the number times a power of two.
    fn widen<'c>(self, b: Builder<'c>, value: Value<'c>) -> Value<'c> {
        let bits = arith::extui(b, b.int(16), arith::bitcast(b, b.int(8), value));
        let number = |number| b.constant(b.int(16), number);
        let (sign, magnitude) = (arith::andi(b, bits, number(0x80)), arith::andi(b, bits, number(0x7f)));
        let moved = arith::shli(b, magnitude, number(10 - self.mantissa_bits));
        let moved = arith::select(b, b.compare(magnitude, CmpIPredicate::Eq, NAN), number(0x7e00), moved);
        let half = b.bitcast(arith::ori(b, arith::shli(b, sign, number(8)), moved), b.float(Float::F16));
        let single = b.resize_float(half, b.float(Float::F32));
        arith::mulf(b, single, b.float_constant(single.ty(), f64::from(1 << (15 - self.bias()))))
    }

    /// To the nearest, and a tie to the even one.
    fn round<'c>(self, b: Builder<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        let (float, own_bits, own_bias) = match value.ty().as_float() {
            Some(Float::F64) => (value.ty(), 52, 1023),
            _ => (b.float(Float::F32), 23, 127),
        };
        let (value, integer) = (b.resize_float(value, float), b.int(8 * float.size_in_memory() as u32));
        let (number, dropped) = (|number| b.constant(integer, number), own_bits - self.mantissa_bits);
        let magnitude = math::absf(b, value);
        let bits = b.bitcast(magnitude, integer);

        let odd = arith::andi(b, arith::shrui(b, bits, number(dropped)), number(1));
        let bias = (1 << (dropped - 1)) - 1 - ((own_bias - self.bias()) << own_bits);
        let normal =
            arith::shrui(b, arith::addi(b, arith::addi(b, bits, odd), number(bias)), number(dropped));
        // Beside this number, the unit in the last place is the least subnormal one.
        let anchor = number((own_bias + dropped + 1 - self.bias()) << own_bits);
        let subnormal =
            arith::subi(b, b.bitcast(arith::addf(b, magnitude, b.bitcast(anchor, float)), integer), anchor);

        let is_small = b.compare(bits, CmpIPredicate::Ult, (own_bias + 1 - self.bias()) << own_bits);
        let code = arith::select(b, is_small, subnormal, arith::minui(b, normal, number(self.overflow)));
        let is_nan = b.compare(bits, CmpIPredicate::Ugt, (2 * own_bias + 1) << own_bits);
        let code = b.resize(arith::select(b, is_nan, number(NAN), code), b.int(8));
        let is_negative = b.compare(b.bitcast(value, integer), CmpIPredicate::Slt, 0);
        let sign = arith::select(b, is_negative, b.constant(b.int(8), -0x80), b.constant(b.int(8), 0));
        arith::bitcast(b, ty, arith::ori(b, code, sign))
    }
}

fn as_bytes(ty: Type) -> Option<Type> {
    match ty.as_memref() {
        Some(array) => Some(MemRef { element: as_bytes(array.element)?, ..array }.to_type()),
        None => Format::of(ty).map(|_| ty.with_scalar(ty.cx().int(8))),
    }
}

fn expand(op: Op) -> Result {
    if let Some(global) = op.cast::<memref::GlobalOp>() {
        as_bytes(global.r#type()).into_iter().for_each(|ty| _ = global.set_type(ty));
    }
    for name in ["value", "initial_value"] {
        op.attribute(name)
            .and_then(constant_bytes)
            .into_iter()
            .for_each(|bytes| op.set_attribute(name, bytes));
    }
    check_rounding(op)?;
    if is_arithmetic(op) {
        compute_in_f32(op);
    } else if op.operands().any(|operand| Format::of(operand.ty()).is_some()) && needs_the_number(op) {
        return Err(op.error(format!("'{}' cannot take a float of 8 bits; extend it first", op.name())));
    }
    Ok(())
}

fn is_arithmetic(op: Op) -> bool {
    let is_moved = op.is::<arith::ConstantOp>() || op.is::<arith::SelectOp>() || op.is::<arith::BitcastOp>();
    matches!(op.dialect(), "arith" | "math") && !is_moved
        || matches!(op.name(), "vector.reduction" | "vector.fma" | "vector.outerproduct")
}

/// Whether an op that is no arithmetic does more than move its operands' bits. Reductions and atomics have a `kind`.
fn needs_the_number(op: Op) -> bool {
    match op.cast::<memref::AtomicRMWOp>() {
        Some(op) => op.kind() != memref::AtomicRMWKind::Assign,
        None => {
            op.attribute("kind").is_some()
                || op.name().ends_with(".printf")
                || op.name().starts_with("vector.contract")
        }
    }
}

fn compute_in_f32(op: Op) {
    let b = Builder::before(op);
    let (single, ty) = (b.float(Float::F32), op.result().ty());
    for (position, operand) in op.operands().enumerate() {
        if let Some(format) = Format::of(operand.ty()) {
            let wide = lanes::split(b, operand).into_iter().map(|lane| format.widen(b, lane));
            op.set_operand(position, lanes::join(b, operand.ty().with_scalar(single), &Vec::from_iter(wide)));
            if op.is::<arith::ExtFOp>() {
                return op.replace(&[b.resize_float(op.operand(0), ty)]);
            }
        }
    }
    let Some(format) = Format::of(ty) else { return };
    let (b, uses) = (Builder::after(op), Vec::from_iter(op.result().uses()));
    let is_conversion = op.is::<arith::TruncFOp>();
    op.result().set_type(ty.with_scalar(single));
    let exact = lanes::split(b, if is_conversion { op.operand(0) } else { op.result() });
    let rounded =
        lanes::join(b, ty, &Vec::from_iter(exact.into_iter().map(|lane| format.round(b, lane, ty.scalar()))));
    uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), rounded));
    is_conversion.then(|| op.erase());
}

fn constant_bytes(value: Attr) -> Option<Attr> {
    let byte = value.cx().int(8);
    if value.is_number() {
        Format::of(value.value_type())?;
        let bytes = Attr::splat(value.value_type().vector(&[1]), value).as_dense_bytes()?;
        return Some(Attr::integer(byte, i64::from(bytes[0] as i8)));
    }
    let (shape, _) = value.as_elements().filter(|(_, element)| Format::of(*element).is_some())?;
    let ty = as_bytes(value.value_type()).unwrap_or(byte.tensor(&shape));
    let bytes = value.as_dense_bytes()?.into_iter().cycle().take(shape.iter().product::<i64>() as usize);
    Some(Attr::dense(ty, &Vec::from_iter(bytes)))
}
