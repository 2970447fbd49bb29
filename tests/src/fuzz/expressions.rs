//! Random values, whose bits are the same on every device, but for those of a NaN.

use super::choices::Chooser;
use super::plan::{Id, Type};
use super::writer::{Bounded, Value, Writer, list, op};

pub const AXES: [&str; 3] = ["x", "y", "z"];

/// Where narrowed arithmetic goes wrong.
const INTEGERS: [i64; 12] = [1, 0, 2, -1, 3, 4, 7, 100, -77, 1 << 20, i32::MAX as i64, (1 << 32) + 5];

impl Writer<'_> {
    /// A tree of ops that is at most `depth` deep.
    pub fn expression(&mut self, ty: Type, depth: usize) -> Value {
        self.group("expression", |w| match (w.below(if depth == 0 { 1 } else { 12 }), ty.is_float()) {
            (0..=2, _) => w.leaf(ty),
            (3, _) => {
                let condition = w.condition(depth - 1);
                let [yes, no] = w.operands(ty, depth);
                w.select(condition, yes, no)
            }
            (4, _) => {
                let other = w.pick(&[w.plan.word, Type::I32, Type::I64, Type::F32, Type::I8, Type::I16]);
                let [value] = w.operands(other, depth);
                w.convert(value, ty)
            }
            (_, true) => w.float_op(ty, depth),
            (_, false) => w.integer_op(ty, depth),
        })
    }

    pub fn condition(&mut self, depth: usize) -> Value {
        self.group("condition", |w| {
            let predicate = w.pick(&["slt", "eq", "ne", "sle", "sgt", "sge", "ult", "uge"]);
            match w.below(5) {
                0 | 1 => {
                    let position = w.position();
                    let bound = w.below(position.limit + 1);
                    w.compare_with(predicate, position.value, bound)
                }
                2 => {
                    let (position, period) = (w.position().value, 2 + w.below(3));
                    let phase = w.arith_with("remsi", position, period);
                    w.compare_with(predicate, phase, 1)
                }
                3 if depth > 0 => {
                    let (name, left, right) =
                        (w.pick(&["andi", "ori", "xori"]), w.condition(depth - 1), w.condition(depth - 1));
                    w.arith(name, left, right)
                }
                _ => {
                    let [left, right] = w.operands(w.plan.theme, depth + 1);
                    let predicate =
                        if left.ty.is_float() { w.pick(&["olt", "uge", "one"]) } else { predicate };
                    w.compare(predicate, left, right)
                }
            }
        })
    }

    /// A value that depends on those which nothing has read yet, so that a fault in them shows.
    pub fn digest(&mut self, ty: Type) -> Value {
        let mut total =
            if ty == Type::F16 && self.one_in(2) { self.float_op(ty, 2) } else { self.expression(ty, 2) };
        for value in self.scope.values.clone() {
            if self.used.insert(value) {
                let value = self.convert(value, ty);
                total = self.add(total, value);
            }
        }
        total
    }

    pub fn add(&mut self, left: Value, right: Value) -> Value {
        self.arith(if left.ty.is_float() { "addf" } else { "addi" }, left, right)
    }

    /// An id, a counter, or a coordinate of the thread's cell.
    pub fn position(&mut self) -> Bounded {
        let known = [&self.scope.counters[..], &self.scope.cell].concat();
        if !known.is_empty() && !self.one_in(if self.plan.is_streaming { 16 } else { 4 }) {
            return self.pick(&known);
        }
        let (id, axis) = (self.pick(&[Id::Global, Id::Thread, Id::Block]), self.pick(&self.plan.domain).axis);
        self.id(id, axis)
    }

    pub fn id(&mut self, id: Id, axis: usize) -> Bounded {
        let value = match id {
            Id::Thread => self.special("thread_id", axis),
            Id::Block => self.special("block_id", axis),
            Id::Global if self.one_in(2) => {
                let [block, size, thread] =
                    ["block_id", "block_dim", "thread_id"].map(|name| self.special(name, axis));
                let first = self.arith("muli", block, size);
                self.arith("addi", first, thread)
            }
            Id::Global => self.special("global_id", axis),
            Id::Quotient(by) | Id::Remainder(by) => {
                let names = if id == Id::Quotient(by) {
                    ["divui", "divsi", "floordivsi"]
                } else {
                    ["remui", "remsi", "remsi"]
                };
                let (whole, name) = (self.id(Id::Global, axis).value, self.pick(&names));
                self.arith_with(name, whole, by)
            }
        };
        Bounded { value, limit: self.plan.count(id, axis) }
    }

    /// The number of a thread in its block, or of a block in the grid.
    pub fn linear(&mut self, id: Id) -> Bounded {
        let axes = self.plan.domain.iter().map(|dimension| dimension.axis).max().unwrap_or(0);
        let outermost = self.id(id, axes);
        (0..axes).rev().fold(outermost, |outer, axis| {
            let inner = self.id(id, axis);
            self.flatten(outer, inner)
        })
    }

    pub fn flatten(&mut self, outer: Bounded, inner: Bounded) -> Bounded {
        let first = self.arith_with("muli", outer.value, inner.limit);
        Bounded { value: self.arith("addi", first, inner.value), limit: outer.limit * inner.limit }
    }

    pub fn special(&mut self, name: &str, axis: usize) -> Value {
        let index = op!(self, Type::Index, "kernel.{name} {}", AXES[axis]);
        self.convert(index, self.plan.word)
    }

    /// Between integers it keeps the number, if that fits.
    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        let is_wider = to.bytes() > value.ty.bytes();
        match (value.ty, to) {
            (from, _) if from == to => value,
            (from, _) if from.is_float() && to.is_float() => {
                self.cast(if is_wider { "extf" } else { "truncf" }, value, to)
            }
            (from, _) if from.is_float() && self.one_in(2) => self.edge_cast(value, to),
            (from, _) if from.is_float() => {
                let (is_nan, zero) = (self.compare("uno", value, value), self.constant(from, 0));
                let number = self.select(is_nan, zero, value);
                let single = self.convert(number, Type::F32);
                let bits = self.cast("bitcast", single, Type::I32);
                let high = self.arith_with("shrui", bits, 16);
                let folded = self.arith("xori", bits, high);
                self.convert(folded, to)
            }
            (Type::Index, _) if to.is_float() => {
                let integer = self.convert(value, Type::I64);
                self.convert(integer, to)
            }
            _ if to.is_float() => {
                let small = self.arith_with("remsi", value, 13);
                self.cast("sitofp", small, to)
            }
            (Type::Index, _) | (_, Type::Index) => self.cast("index_cast", value, to),
            _ => self.cast(if is_wider { "extsi" } else { "trunci" }, value, to),
        }
    }

    pub fn cast(&mut self, name: &str, value: Value, to: Type) -> Value {
        op!(self, to, "arith.{name} {value} : {} to {to}", value.ty)
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: usize) -> [Value; N] {
        [(); N].map(|()| self.expression(ty, depth - 1))
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let value = match self.below(12) {
            0 => {
                let (number, unused) = (self.pick(&INTEGERS), 64 - 8 * ty.bytes());
                self.constant(ty, if ty.is_float() { number % 101 } else { number << unused >> unused })
            }
            1 => self.position().value,
            2 => self.pick(&self.scalars.clone()),
            3..=5 if !self.scope.values.is_empty() => {
                let value = self.pick(&Vec::from_iter(self.scope.values.iter().rev().copied()));
                self.used.insert(value);
                value
            }
            _ => self.load_any(),
        };
        self.convert(value, ty)
    }

    fn float_op(&mut self, ty: Type, depth: usize) -> Value {
        let plain = [
            ("arith.addf", 2),
            ("arith.mulf", 2),
            ("arith.subf", 2),
            ("arith.divf", 2),
            ("arith.negf", 1),
            ("math.absf", 1),
        ];
        let halves = [
            ("kernel.hadd", 2),
            ("kernel.hmul", 2),
            ("kernel.hfma", 3),
            ("kernel.hsub", 2),
            ("kernel.hmax", 2),
        ];
        let (name, count) = match ty {
            Type::F16 if self.one_in(2) => self.pick(&halves),
            Type::F32 | Type::F64 if self.one_in(6) => ("math.fma", 3),
            _ => self.pick(&plain),
        };
        let operands = list((0..count).map(|_| self.expression(ty, depth - 1)));
        op!(self, ty, "{name} {operands} : {ty}")
    }

    fn integer_op(&mut self, ty: Type, depth: usize) -> Value {
        let [left] = self.operands(ty, depth);
        if self.one_in(6) {
            let [right] = self.operands(ty, depth);
            return self.edge_op(left, right);
        }
        if ty == Type::I64 && self.one_in(4) {
            let (name, offset) = (self.pick(&["minsi", "maxsi"]), self.leaf(ty));
            return self.operands::<2>(Type::I32, depth).into_iter().fold(left, |best, narrow| {
                let wide = self.cast("extsi", narrow, ty);
                let term = self.add(wide, offset);
                self.arith(name, best, term)
            });
        }
        if self.one_in(3) {
            let name = self.pick(&[
                "divsi",
                "remsi",
                "divui",
                "remui",
                "floordivsi",
                "shli",
                "shrsi",
                "shrui",
                "muli",
            ]);
            let right = 1 + self.below(7);
            return self.arith_with(name, left, right);
        }
        let name = self.pick(&[
            "addi", "addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui",
        ]);
        let [right] = self.operands(ty, depth);
        self.arith(name, left, right)
    }
}
