//! LLVM's mathematical intrinsics as calls of libdevice, and the approximations that `afn` allows.

use kopt_program::libdevice;

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::{Scalar, Ty};

impl Builder {
    /// The results of the intrinsic `llvm.{name}`, if libdevice has it.
    pub fn math(&mut self, name: &str, flags: &str, operands: &[&Operand]) -> Option<Vec<Operand>> {
        Some(match (name, operands) {
            (
                "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2"
                | "exp10" | "log" | "log2" | "log10",
                &[value],
            ) => vec![self.libdevice(name, flags, [value])],
            ("pow" | "atan2", &[lhs, rhs]) => vec![self.libdevice(name, flags, [lhs, rhs])],
            ("sqrt", &[value]) => vec![self.square_root(flags, value)],
            ("sincos", &[value]) => ["sin", "cos"].map(|name| self.libdevice(name, flags, [value])).into(),
            ("powi" | "ldexp", &[value, exponent]) if exponent.width() <= 32 => {
                vec![self.with_exponent(name, value, exponent)]
            }
            ("modf", &[value]) => self.split_whole(value).into(),
            ("frexp", &[value]) => self.split_exponent(value).into(),
            _ => return None,
        })
    }

    /// libNVVM reads `afn` on no division.
    pub fn approximate_quotient(&mut self, lhs: &Operand, rhs: &Operand) -> Operand {
        self.lanewise(lhs.ty, [lhs, rhs], |b, lanes| b.call("__nv_fast_fdividef", "", lanes[0].ty, &lanes))
    }

    fn libdevice<const N: usize>(&mut self, name: &str, flags: &str, operands: [&Operand; N]) -> Operand {
        let fast = self.options.approximate || flags.contains("afn");
        self.in_float(operands, |b, wide| {
            let symbol = symbol(name, fast, wide[0]);
            b.lanewise(wide[0].ty, wide, |b, lanes| b.call(&symbol, "", lanes[0].ty, &lanes))
        })
    }

    /// Only libdevice's obeys `-prec-sqrt`, which is for `float` alone.
    fn square_root(&mut self, flags: &str, value: &Operand) -> Operand {
        match value.ty.scalar() {
            Scalar::Float if flags.contains("afn") => {
                let opcode = format!("sqrt.approx{}.f32", self.flushing(value.ty));
                self.lanewise(value.ty, [value], |b, lanes| b.ptx(&opcode, lanes[0].ty, &lanes))
            }
            Scalar::Float => self.libdevice("sqrt", "", [value]),
            _ => self.float_function("sqrt", flags, value),
        }
    }

    /// `powi` has one exponent for all lanes.
    fn with_exponent(&mut self, name: &str, value: &Operand, exponent: &Operand) -> Operand {
        let mut exponent = self.resize(exponent, 32, true);
        if value.ty.lanes().is_some() && exponent.ty.lanes().is_none() {
            exponent = self.vector(value.ty.with(Scalar::Int(32)), |_, _| exponent.clone());
        }
        self.in_float([value], |b, [wide]| {
            let symbol = symbol(name, false, wide);
            b.lanewise(wide.ty, [wide, &exponent], |b, lanes| b.call(&symbol, "", lanes[0].ty, &lanes))
        })
    }

    /// The fraction and the whole part, both with the value's sign.
    fn split_whole(&mut self, value: &Operand) -> [Operand; 2] {
        let fraction = self.in_float([value], |b, [wide]| {
            let whole = b.float_function("trunc", "", wide);
            let (rest, is_whole) = (b.binary("fsub", wide, &whole), b.fcmp("oeq", "", wide, &whole));
            let rest = b.select(&is_whole, &wide.like(0), &rest);
            b.copysign(&rest, wide)
        });
        [fraction, self.float_function("trunc", "", value)]
    }

    /// libdevice's own `frexp` writes through a pointer, which would need an `alloca` in the entry block.
    fn split_exponent(&mut self, value: &Operand) -> [Operand; 2] {
        const INFINITE_OR_NAN_OR_ZERO: u32 = 0b10_0110_0111;
        let (wide, ty) = (self.widen(value), value.ty.with(Scalar::Int(32)));
        let symbol = symbol("ilogb", false, &wide);
        let logarithm = self.lanewise(ty, [&wide], |b, lanes| b.call(&symbol, "", Ty::int(32), &lanes));
        let (exponent, zero) = (self.binary_with("add", &logarithm, 1u8), Operand::constant(ty, 0));
        let is_special = self.is_class(value, INFINITE_OR_NAN_OR_ZERO);
        let exponent = self.select(&is_special, &zero, &exponent);
        let negated = emit!(self, ty, "sub {zero}, {}", exponent.text);
        [self.with_exponent("ldexp", value, &negated), exponent]
    }
}

fn symbol(name: &str, fast: bool, operand: &Operand) -> String {
    libdevice::symbol(name, operand.width().into(), fast)
}
