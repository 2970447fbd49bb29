//! Ops at the edges of their ranges, where LLVM has poison and kopt has a result.

use super::choices::Chooser;
use super::plan::Type;
use super::writer::{Value, Writer, emit, op};

const FLOATS: [f64; 12] = [
    300.5,
    -1.5,
    65536.0,
    -32769.0,
    2147483648.0,
    -3e9,
    4294967296.0,
    1e19,
    -1e19,
    1e30,
    f64::INFINITY,
    f64::NAN,
];

impl Writer<'_> {
    /// Converts a float that is often too big, and sometimes a constant that a folder can see.
    pub fn edge_cast(&mut self, value: Value, to: Type) -> Value {
        let bits = self.pick(&FLOATS).to_bits();
        let edge = op!(self, Type::F64, "arith.constant {bits:#x} : f64");
        let edge = self.convert(edge, value.ty);
        let operand = match self.below(3) {
            0 => value,
            1 => edge,
            _ => self.arith("mulf", value, edge),
        };
        let name = self.pick(&["fptosi", "fptoui"]);
        let integer = self.cast(name, operand, if to == Type::Index { Type::I64 } else { to });
        self.convert(integer, to)
    }

    pub fn edge_op(&mut self, left: Value, right: Value) -> Value {
        let (ty, width) = (left.ty, 8 * left.ty.bytes() as i64);
        let least = -1 << (width - 1);
        let edge = self.pick(&[width, width - 1, width + 1, -1, least, !least]);
        let right = if self.one_in(2) { self.constant(ty, edge) } else { right };
        match self.below(5) {
            0..=2 => {
                let name = self.pick(&["shli", "shrsi", "shrui"]);
                self.arith(name, left, right)
            }
            3 => {
                // The simulator reports a divisor of 0, and the least integer over -1.
                let name =
                    self.pick(&["remsi", "divui", "remui", "ceildivui", "divsi", "floordivsi", "ceildivsi"]);
                let mut divisor = self.arith_with("ori", right, 2);
                if name.ends_with("divsi") {
                    let even = self.constant(ty, -2);
                    divisor = self.arith("andi", divisor, even);
                }
                self.arith(name, left, divisor)
            }
            _ => self.last_steps(left, right, !least),
        }
    }

    /// Adds up the counters of a short loop that ends within a step of the greatest integer.
    fn last_steps(&mut self, initial: Value, slack: Value, greatest: i64) -> Value {
        let ty = initial.ty;
        let [first, greatest] = [greatest - 20, greatest].map(|number| self.constant(ty, number));
        let slack = self.arith_with("andi", slack, 3);
        let (end, step) = (self.arith("subi", greatest, slack), self.pick(&[7, 2, 100]));
        let step = self.constant(ty, step);
        let n = self.name();
        let header = format!("scf.for %i{n} = {first} to {end} step {step} iter_args(%sum{n} = {initial})");
        let total = op!(self, ty, "{header} -> ({ty}) : {ty} {{");
        emit!(self, "%more{n} = arith.addi %sum{n}, %i{n} : {ty}");
        emit!(self, "scf.yield %more{n} : {ty}");
        emit!(self, "}}");
        total
    }
}
