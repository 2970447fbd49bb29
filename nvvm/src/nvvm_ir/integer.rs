//! Integer intrinsics, most of which LLVM 7 lacks.

use super::Result;
use super::builder::Builder;
use super::operand::Operand;
use super::types::Ty;

impl Builder {
    /// `lhs` if it compares to `rhs` by `predicate`, else `rhs`: a minimum or a maximum.
    pub fn pick(&mut self, predicate: &str, lhs: &Operand, rhs: &Operand) -> Operand {
        let first = self.icmp(predicate, lhs, rhs);
        self.select(&first, lhs, rhs)
    }

    pub fn abs(&mut self, value: &Operand) -> Operand {
        let (negative, negated) = (self.is_negative(value), self.binary("sub", &value.like(0), value));
        self.select(&negative, &negated, value)
    }

    /// -1, 0 or 1.
    pub fn three_way(&mut self, ty: Ty, signed: bool, lhs: &Operand, rhs: &Operand) -> Operand {
        let [above, below] = if signed { ["sgt", "slt"] } else { ["ugt", "ult"] }.map(|predicate| {
            let holds = self.icmp(predicate, lhs, rhs);
            self.cast("zext", &holds, ty)
        });
        self.binary("sub", &above, &below)
    }

    /// The wrapped result of `add`, `sub` or `mul`, and whether it overflowed.
    pub fn with_overflow(
        &mut self,
        op: &str,
        signed: bool,
        lhs: &Operand,
        rhs: &Operand,
    ) -> Result<[Operand; 2]> {
        let result = self.binary(op, lhs, rhs);
        let overflowed = match (op, signed) {
            ("add", false) => self.icmp("ult", &result, lhs),
            ("sub", false) => self.icmp("ult", lhs, rhs),
            // The result moved from `lhs` in the direction that the sign of `rhs` forbids.
            ("add" | "sub", true) => {
                let moved = self.icmp(if op == "add" { "slt" } else { "sgt" }, &result, lhs);
                let negative = self.is_negative(rhs);
                self.binary("xor", &moved, &negative)
            }
            _ if lhs.width() > 64 => {
                return Err(format!(
                    "a multiplication that reports overflow may have 64 bits at most, not {}",
                    lhs.width()
                ));
            }
            _ => {
                let width = (2 * lhs.width()).next_power_of_two().max(32);
                let [lhs, rhs, wrapped] = [lhs, rhs, &result].map(|value| self.resize(value, width, signed));
                let exact = self.binary("mul", &lhs, &rhs);
                self.icmp("ne", &exact, &wrapped)
            }
        };
        Ok([result, overflowed])
    }

    /// `add` or `sub` that stops at the ends of the range.
    pub fn saturating(&mut self, op: &str, signed: bool, lhs: &Operand, rhs: &Operand) -> Result<Operand> {
        let [result, overflowed] = self.with_overflow(op, signed, lhs, rhs)?;
        let limit = if !signed && op == "sub" { lhs.like(0) } else { self.limit_beyond(signed, lhs) };
        Ok(self.select(&overflowed, &limit, &result))
    }

    pub fn saturating_shift(&mut self, signed: bool, value: &Operand, count: &Operand) -> Operand {
        let shifted = self.binary("shl", value, count);
        let restored = self.binary(if signed { "ashr" } else { "lshr" }, &shifted, count);
        let (fits, limit) = (self.icmp("eq", &restored, value), self.limit_beyond(signed, value));
        self.select(&fits, &shifted, &limit)
    }

    pub fn funnel_shift(&mut self, left: bool, high: &Operand, low: &Operand, count: &Operand) -> Operand {
        let width = high.width();
        if width == 32 {
            let opcode = if left { "shf.l.wrap.b32" } else { "shf.r.wrap.b32" };
            return self.lanewise(high.ty, [low, high, count], |b, lanes| b.ptx(opcode, Ty::int(32), &lanes));
        }
        let (kept, toward, other, away) =
            if left { (high, "shl", low, "lshr") } else { (low, "lshr", high, "shl") };
        if width == 1 {
            return kept.clone();
        }
        // Two steps for the other half, since a shift by the full width is poison.
        let count = self.binary_with("urem", count, width);
        let rest = self.binary("sub", &count.like((width - 1).into()), &count);
        let other = self.binary_with(away, other, 1u32);
        let (kept, other) = (self.binary(toward, kept, &count), self.binary(away, &other, &rest));
        self.binary("or", &kept, &other)
    }

    /// `ctpop`, `ctlz`, `cttz`, `bitreverse` or `bswap`, which libNVVM has for scalars other than `i1`.
    pub fn bit_scan(&mut self, name: &str, value: &Operand) -> Operand {
        if value.width() == 1 {
            return self.binary_with("xor", value, matches!(name, "ctlz" | "cttz"));
        }
        let symbol = format!("llvm.{name}.{}", value.ty.scalar().suffix());
        self.lanewise(value.ty, [value], |b, [lane]| match name {
            "ctlz" | "cttz" => b.call(&symbol, "", lane.ty, &[lane, &Operand::constant(Ty::BOOL, 0)]),
            _ => b.call(&symbol, "", lane.ty, &[lane]),
        })
    }

    pub fn is_negative(&mut self, value: &Operand) -> Operand {
        self.icmp("slt", value, &value.like(0))
    }

    /// The end of the range that lies beyond `value`, as seen from zero.
    fn limit_beyond(&mut self, signed: bool, value: &Operand) -> Operand {
        if !signed {
            return value.like(u128::MAX);
        }
        let negative = self.is_negative(value);
        self.select(&negative, &value.like(value.sign_bit()), &value.like(value.sign_bit() - 1))
    }
}
