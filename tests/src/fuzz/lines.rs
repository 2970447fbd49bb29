//! Random loops along the lines of arrays: products, folds, scans and maps, and near misses of each.

use super::accesses::Place;
use super::choices::Chooser;
use super::plan::{Role, Type};
use super::writer::{Bounded, Turns, Value, Writer, op};

/// One loop over a part of a line.
#[derive(Clone, Copy)]
struct Sweep {
    length: usize,
    first: Value,
    end: Value,
    step: usize,
    /// The counter is at least this.
    least: usize,
    is_backwards: bool,
}

impl Writer<'_> {
    /// What the kernel does at each of its cells.
    pub fn along_lines(&mut self, length: usize) {
        if length < 8 && !self.one_in(6) {
            let other = |w: &mut Self| if w.one_in(3) { w.line_statement(length) } else { w.store_own() };
            self.several(1, "statement", other);
            self.record(length);
            return self.several(1, "statement", other);
        }
        let only_maps = self.one_in(5);
        let statement = |w: &mut Self| if only_maps { w.map(length) } else { w.line_statement(length) };
        self.group("statement", statement);
        self.several(if only_maps { 1 } else { 2 }, "statement", statement);
        if !only_maps || self.one_in(8) {
            self.group("statement", Self::store_own);
        }
    }

    fn line_statement(&mut self, length: usize) {
        let nests = self.scope.depth < 2;
        self.scope.depth += 1;
        match self.below(16) {
            0..8 => self.product(length),
            8..12 => self.scan(length),
            12 => self.map(length),
            13 if nests => {
                let condition = self.condition(1);
                let results = self.branch(condition, &[self.plan.theme], |w, holds| {
                    if holds || w.one_in(2) {
                        w.line_statement(length);
                    }
                    vec![w.digest(w.plan.theme)]
                });
                self.scope.values.extend(results);
            }
            14 if nests => self.outer_loop(length),
            _ if self.scope.regions == 0 && self.one_in(2) => self.leave(),
            _ => self.store_own(),
        }
        self.scope.depth -= 1;
    }

    fn outer_loop(&mut self, length: usize) {
        let count = self.position().value;
        let end = if self.one_in(4) { self.arith_with("andi", count, 3) } else { self.scalars[0] };
        let (zero, step, initial) = (self.word(0), self.word(1), self.constant(self.plan.theme, 1));
        let results = self.scoped(|w| {
            w.repeat(zero, Turns::UpTo { end, step }, 6, &[initial], |w, value, carried| {
                w.scope.counters.push(Bounded { value, limit: 7 });
                w.scope.values.extend(carried);
                w.line_statement(length);
                vec![w.digest(w.plan.theme)]
            })
        });
        self.scope.values.extend(results);
    }

    /// A fold over inputs alone.
    fn product(&mut self, length: usize) {
        let (sweep, count) = (self.sweep(length), 1 + self.below(2));
        self.fold_along(sweep, count, |w, at, carried| {
            let (left, right) = (w.operand(at), w.operand(at));
            let step = |old: &Value| {
                let [left, right] = [left, right].map(|value| w.convert(value, old.ty));
                let term = if w.one_in(12) { w.expression(old.ty, 1) } else { w.combine(left, right) };
                w.advance(*old, term, at)
            };
            carried.iter().map(step).collect()
        });
    }

    /// A recurrence that also reads and writes the cell's lines.
    fn scan(&mut self, length: usize) {
        let (sweep, count) = (self.sweep(length), self.pick(&[1, 1, 2, 0]));
        self.fold_along(sweep, count, |w, at, carried| {
            let term = w.line_term(sweep, at);
            if w.one_in(5) {
                w.store_line(term, at);
            }
            let step = |old: &Value| {
                let term = w.convert(term, old.ty);
                w.advance(*old, term, at)
            };
            let next = Vec::from_iter(carried.iter().map(step));
            let stored = w.pick(&[&next, carried, &[term]].concat());
            match w.below(10) {
                0..6 => w.store_line(stored, at),
                6 if !w.arrays(|role| matches!(role, Role::Target(_))).is_empty() => w.update(),
                7 => w.store_own(),
                _ => {}
            }
            next
        });
    }

    /// A loop that carries nothing, perhaps around a product.
    fn map(&mut self, length: usize) {
        let sweep = self.sweep(length);
        self.fold_along(sweep, 0, |w, at, _| {
            let mut value = w.line_term(sweep, at);
            if w.scope.work * length < 2_000_000 && w.one_in(3) {
                w.product(length);
                value = w.digest(value.ty);
            }
            w.store_line(value, at);
            Vec::new()
        });
    }

    /// Stores each field of a short line, or all but one.
    fn record(&mut self, length: usize) {
        let array = self.lines();
        for field in usize::from(self.one_in(12))..length {
            let (at, element) = (self.word(field), self.plan.arrays[array].element);
            let value = if self.one_in(4) { self.load_line(array, at) } else { self.digest(element) };
            let (term, place) = (self.expression(element, 0), self.line_place(array, at));
            let value = self.combine(value, term);
            self.store(value, &place);
        }
    }

    fn sweep(&mut self, length: usize) -> Sweep {
        let (cell, whole) = (self.pick(&self.scope.cell.clone()).value, self.word(length));
        let least = self.pick(&[0, 0, 0, 1, 1, 1, 2, 4]);
        let (first, step) = match self.below(12) {
            0 => (self.arith_with("addi", cell, least), 1),
            1 => (self.word(least), self.pick(&[2, 3])),
            _ => (self.word(least), 1),
        };
        let end = match self.below(12) {
            4 if least > 0 => return self.window(length, cell),
            0 | 1 => self.arith("minsi", cell, whole),
            2 => {
                let any = self.expression(self.plan.word, 0);
                self.arith("remui", any, whole)
            }
            3 => self.arith("subi", whole, self.scalars[0]),
            _ => whole,
        };
        Sweep { length, first, end, step, least, is_backwards: self.one_in(10) }
    }

    /// A few places around the cell's own, as far as the line has them.
    fn window(&mut self, length: usize, cell: Value) -> Sweep {
        let (before, after) = (self.arith_with("subi", cell, 2), self.arith_with("addi", cell, 3));
        let (first, end) = (self.arith_with("maxsi", before, 0), self.arith_with("minsi", after, length));
        Sweep { length, first, end, step: 1, least: 0, is_backwards: false }
    }

    /// `body` gets the place in the line, and so many carried values.
    fn fold_along(
        &mut self,
        sweep: Sweep,
        count: usize,
        body: impl FnOnce(&mut Self, Bounded, &[Value]) -> Vec<Value>,
    ) {
        let initial = |w: &mut Self| {
            let ty = w.pick(&[w.plan.theme, w.plan.theme, Type::F64, Type::I64]);
            match ty == Type::F64 && w.one_in(2) {
                true => op!(w, ty, "arith.constant {} : f64", w.pick(&["0.1", "-0.7", "1.0e300", "0.0"])),
                false => w.expression(ty, 0),
            }
        };
        let initial = Vec::from_iter((0..count).map(|_| initial(self)));
        let turns = Turns::UpTo { end: sweep.end, step: self.word(sweep.step) };
        let results = self.scoped(|w| {
            w.repeat(sweep.first, turns, sweep.length, &initial, |w, counter, carried| {
                let last = w.word(sweep.length - 1);
                let value = if sweep.is_backwards { w.arith("subi", last, counter) } else { counter };
                let at = Bounded { value, limit: sweep.length };
                w.scope.counters.push(at);
                body(w, at, carried)
            })
        });
        self.scope.values.extend(results);
    }

    /// A load from an input's line, and sometimes a little work on it.
    fn operand(&mut self, at: Bounded) -> Value {
        let inputs = self.arrays(|role| role == Role::Input).into_iter();
        let array =
            self.pick(&Vec::from_iter(inputs.filter(|array| !self.plan.arrays[*array].sides.is_empty())));
        let value = match self.below(16) {
            // A window that slides with the cell, and is cut off at either end.
            0 | 1 => {
                let (cell, end) = (self.pick(&self.scope.cell.clone()).value, self.word(at.limit));
                let (moved, element) = (self.arith("addi", at.value, cell), self.plan.arrays[array].element);
                let moved = self.arith_with("subi", moved, 3);
                let is_inside = self.compare("ult", moved, end);
                self.branch(is_inside, &[element], |w, is_inside| {
                    vec![if is_inside { w.load_line(array, moved) } else { w.constant(element, 0) }]
                })[0]
            }
            2 => {
                let any = self.coordinate(None, at.limit, |w| w.word(at.limit));
                self.load_line(array, any)
            }
            _ => self.load_line(array, at.value),
        };
        if !self.one_in(4) {
            return value;
        }
        let other = self.expression(value.ty, 0);
        self.combine(value, other)
    }

    /// An operand, mostly with something from one of the cell's own lines: at this place, an earlier one, or any.
    fn line_term(&mut self, sweep: Sweep, at: Bounded) -> Value {
        let (operand, array) = (self.operand(at), self.lines());
        let place = match self.below(8) {
            0..2 => at.value,
            2..6 if sweep.least > 0 => {
                let distance = 1 + self.below(sweep.least.min(2));
                self.arith_with(if sweep.is_backwards { "addi" } else { "subi" }, at.value, distance)
            }
            6 if self.one_in(2) => self.coordinate(None, at.limit, |w| w.word(at.limit)),
            _ => return operand,
        };
        let own = self.load_line(array, place);
        let operand = self.convert(operand, own.ty);
        self.combine(own, operand)
    }

    fn combine(&mut self, left: Value, right: Value) -> Value {
        let name = self.pick(if left.ty.is_float() {
            &["mulf", "addf", "subf"]
        } else {
            &["muli", "xori", "minsi"]
        });
        self.arith(name, left, right)
    }

    /// A step of a recurrence whose order shows in the result.
    fn advance(&mut self, old: Value, term: Value, at: Bounded) -> Value {
        let sum = |w: &mut Self| match old.ty.is_float() {
            true => w.arith("subf", term, old),
            false => {
                let scaled = w.arith_with("muli", old, 3);
                w.add(scaled, term)
            }
        };
        match self.below(8) {
            3 | 4 if old.ty == Type::F64 => {
                let (narrow, name) =
                    (self.convert(term, Type::F32), self.pick(&["minnumf", "maxnumf", "olt", "ogt"]));
                let term = self.convert(narrow, old.ty);
                if name.len() > 3 {
                    return self.arith(name, old, term);
                }
                let is_better = self.compare(name, term, old);
                self.select(is_better, term, old)
            }
            0 | 1 => {
                let is_less = self.compare(if old.ty.is_float() { "olt" } else { "slt" }, term, old);
                self.select(is_less, term, old)
            }
            2 => {
                let condition =
                    if self.one_in(2) { self.condition(0) } else { self.compare_with("sgt", at.value, 2) };
                self.branch(condition, &[old.ty], |w, holds| vec![if holds { sum(w) } else { old }])[0]
            }
            _ => sum(self),
        }
    }

    /// Mostly the same one, so that a loop reads what it writes.
    fn lines(&mut self) -> usize {
        let all = self.arrays(|role| role == Role::Lines);
        if self.one_in(3) { self.pick(&all) } else { all[0] }
    }

    fn load_line(&mut self, array: usize, at: Value) -> Value {
        let place = self.line_place(array, at);
        self.load(&place)
    }

    fn store_line(&mut self, value: Value, at: Bounded) {
        let array = self.lines();
        let (value, place) =
            (self.convert(value, self.plan.arrays[array].element), self.line_place(array, at.value));
        self.store(value, &place);
    }

    fn line_place(&mut self, array: usize, at: Value) -> Place {
        let (sides, rank) = (&self.plan.arrays[array].sides, self.plan.arrays[array].shape.len());
        let coordinate = |&(limit, dimension): &(usize, Option<usize>)| Bounded {
            value: dimension.map_or(at, |dimension| self.scope.cell[dimension].value),
            limit,
        };
        let mut coordinates = Vec::from_iter(sides.iter().map(coordinate));
        if rank < sides.len() {
            coordinates =
                Vec::from_iter(coordinates.into_iter().reduce(|outer, inner| self.flatten(outer, inner)));
        }
        self.argument_place(array, &Vec::from_iter(coordinates.iter().map(|it| it.value)))
    }
}
