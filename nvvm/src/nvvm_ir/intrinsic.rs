//! The list of LLVM's target-independent intrinsics that have an expansion.

use super::Result;
use super::builder::{Builder, emit};
use super::float::{Extremum, Nan};
use super::operand::Operand;
use super::ptx::Effect;
use super::types::{GENERIC, Ty};
use crate::llvm::FloatOp;

impl Builder {
    /// Expands the intrinsic `name`, given without its type suffixes. `flags` are its fast-math flags.
    pub fn intrinsic(
        &mut self,
        name: &str,
        flags: &str,
        results: &[Ty],
        operands: &[&Operand],
    ) -> Result<Vec<Operand>> {
        let short = name.strip_prefix("llvm.").unwrap_or(name);
        let ty = results.first().copied().unwrap_or(Ty::Void);
        let unsupported = || format!("the intrinsic '{name}' is not supported");
        if let (Some(op), &[lhs, rhs]) = (short.strip_suffix(".with.overflow"), operands) {
            return Ok(self.with_overflow(&op[1..], op.starts_with('s'), lhs, rhs)?.into());
        }
        if let Some(op) = short.strip_prefix("vector.reduce.") {
            // Lane by lane from the start value, which is the order that a strict sum demands.
            let mut lanes =
                operands.iter().flat_map(|operand| self.lanes(operand)).collect::<Vec<_>>().into_iter();
            let first = lanes.next().ok_or_else(unsupported)?;
            let total = lanes.try_fold(first, |total, lane| self.combine(op, flags, &total, &lane));
            return Ok(vec![total.ok_or_else(unsupported)?]);
        }
        if let Some(mut values) = self.math(short, flags, operands) {
            if let ("frexp", [_, exponent]) = (short, &mut values[..]) {
                *exponent = self.resize(exponent, results[1].scalar().bits(), true);
            }
            return Ok(values);
        }
        Ok(vec![match (short, operands) {
            ("abs", &[value, _]) => self.abs(value),
            ("scmp" | "ucmp", &[lhs, rhs]) => self.three_way(ty, short == "scmp", lhs, rhs),
            ("sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat", &[lhs, rhs]) => {
                self.saturating(&short[1..4], short.starts_with('s'), lhs, rhs)?
            }
            ("sshl.sat" | "ushl.sat", &[value, count]) => {
                self.saturating_shift(short == "sshl.sat", value, count)
            }
            ("fshl" | "fshr", &[high, low, count]) => self.funnel_shift(short == "fshl", high, low, count),
            ("ctpop" | "bitreverse" | "bswap", &[value]) | ("ctlz" | "cttz", &[value, _]) => {
                self.bit_scan(short, value)
            }

            ("fma" | "fmuladd", &[a, b, c]) => self.multiply_add(short, flags, [a, b, c]),
            ("fabs", &[value]) => self.fabs(flags, value),
            ("copysign", &[magnitude, sign]) => self.copysign(magnitude, sign),
            ("floor" | "ceil" | "trunc" | "rint", &[value]) => self.float_function(short, flags, value),
            ("roundeven" | "nearbyint", &[value]) => self.float_function("rint", flags, value),
            ("round", &[value]) => self.round(value),
            ("lround" | "llround" | "lrint" | "llrint", &[value]) => {
                let whole = if short.ends_with("round") {
                    self.round(value)
                } else {
                    self.float_function("rint", "", value)
                };
                self.float_to_int(&whole, ty, true)?
            }
            ("is.fpclass", &[value, classes]) => {
                self.is_class(value, classes.text.parse().map_err(|_| unsupported())?)
            }
            ("fptosi.sat" | "fptoui.sat", &[value]) => {
                self.float_to_int_saturating(value, ty, short == "fptosi.sat")?
            }

            ("expect" | "expect.with.probability", &[value, ..]) => value.clone(),
            ("launder.invariant.group" | "strip.invariant.group", &[pointer]) => pointer.clone(),
            // Both may always answer that they do not know.
            ("is.constant", _) => Operand::constant(ty, 0),
            ("objectsize", &[_, least, ..]) => {
                Operand::constant(ty, if &*least.text == "true" { 0 } else { u128::MAX })
            }
            ("trap" | "ubsantrap", _) => self.call("llvm.trap", "", ty, &[]),
            ("stacksave", []) => self.ptx_template("stacksave.u64 $0;", Effect::Memory, ty, &[]),
            ("stackrestore", &[top]) => self.ptx_template("stackrestore.u64 $0;", Effect::Memory, ty, &[top]),
            ("convert.from.fp16", &[bits]) => self.ptx(&format!("cvt.f{}.f16", ty.bits()), ty, &[bits]),
            ("convert.to.fp16", &[value]) => {
                self.ptx(&format!("cvt.rn.f16.f{}", value.ty.bits()), ty, &[value])
            }
            ("debugtrap", []) => self.ptx_template("brkpt;", Effect::Volatile, ty, &[]),
            ("lifetime.start" | "lifetime.end", &[pointer]) => {
                let pointer = self.cast("addrspacecast", pointer, Ty::pointer(GENERIC));
                self.call(
                    &format!("{name}.p0i8"),
                    "",
                    ty,
                    &[&Operand::constant(Ty::int(64), u128::MAX), &pointer],
                )
            }
            ("ptrmask", &[pointer, mask]) => {
                // An offset keeps the pointer's origin in view, which a round trip through an integer would
                // not.
                let address = self.bits(pointer);
                let masked = self.binary("and", &address, mask);
                let offset = self.binary("sub", &masked, &address);
                emit!(self, ty, "getelementptr i8, {pointer}, {offset}")
            }
            (_, &[lhs, rhs]) => self.combine(short, flags, lhs, rhs).ok_or_else(unsupported)?,
            _ => return Err(unsupported()),
        }])
    }

    /// A binary intrinsic, or one step of the reduction, named `op`.
    fn combine(&mut self, op: &str, flags: &str, lhs: &Operand, rhs: &Operand) -> Option<Operand> {
        Some(match op {
            "add" | "mul" | "and" | "or" | "xor" => self.binary(op, lhs, rhs),
            "smin" => self.pick("slt", lhs, rhs),
            "smax" => self.pick("sgt", lhs, rhs),
            "umin" => self.pick("ult", lhs, rhs),
            "umax" => self.pick("ugt", lhs, rhs),
            "fadd" => self.arithmetic(FloatOp::Add, flags, lhs, rhs),
            "fmul" => self.arithmetic(FloatOp::Mul, flags, lhs, rhs),
            "minnum" | "minimumnum" | "fmin" => self.extremum(Extremum::Min, Nan::Ignore, lhs, rhs),
            "maxnum" | "maximumnum" | "fmax" => self.extremum(Extremum::Max, Nan::Ignore, lhs, rhs),
            "minimum" | "fminimum" => self.extremum(Extremum::Min, Nan::Propagate, lhs, rhs),
            "maximum" | "fmaximum" => self.extremum(Extremum::Max, Nan::Propagate, lhs, rhs),
            _ => return None,
        })
    }
}
