//! Random statements that one thread does alone: control flow, stores and atomic updates.

use super::choices::Chooser;
use super::plan::{Dimension, Id, Role, Spread, Type};
use super::writer::{Bounded, Turns, Value, Writer, emit, op};

/// A loop is kept short enough that the grid's threads make about this many turns of it in all.
const MAX_WORK: usize = 100_000;
const MAX_DEPTH: usize = 3;

impl Writer<'_> {
    pub fn body(&mut self) {
        if self.plan.length.is_some() {
            return self.group("statement", Self::visit);
        }
        let most = if self.plan.is_streaming && !self.one_in(8) { 0 } else { 2 };
        self.statements(most);
        self.group("statement", Self::visit);
        if !self.own_arrays().is_empty() {
            self.group("statement", Self::store_own);
        }
    }

    pub fn statements(&mut self, most: usize) {
        self.scope.depth += 1;
        self.several(most, "statement", Self::statement);
        self.scope.depth -= 1;
    }

    fn statement(&mut self) {
        let (nests, owns) =
            (usize::from(self.scope.depth < MAX_DEPTH), usize::from(!self.own_arrays().is_empty()));
        let has_target = !self.arrays(|role| matches!(role, Role::Target(_))).is_empty();
        let is_free = usize::from(!self.plan.is_streaming || self.one_in(12));
        let is_common = is_free * usize::from(!self.scope.is_divergent && self.scope.work < MAX_WORK);
        let kinds = [
            (1, Self::compute as fn(&mut Self)),
            (2 * owns, Self::store_own),
            (2 * nests * usize::from(!self.has_cell()), Self::visit),
            (3 * nests, Self::conditional),
            (3 * nests * is_free, Self::fold),
            (2 * nests * owns * is_free, Self::accumulate),
            (5 * nests * is_free * usize::from(self.scope.work * 200 < MAX_WORK), Self::nest),
            (8 * usize::from(has_target), Self::update),
            (owns, Self::update_own),
            (1, Self::local_array),
            (2 * usize::from(self.scope.regions == 0), Self::leave),
            (18 * is_common, Self::cooperate),
        ];
        self.weigh(&kinds)(self);
    }

    fn compute(&mut self) {
        let ty = self.pick(&[self.plan.theme, self.plan.word, Type::I32]);
        let value = self.expression(ty, 3);
        self.scope.values.push(value);
    }

    pub fn store_own(&mut self) {
        let array = self.pick(&Vec::from_iter(self.own_arrays().into_iter().rev()));
        let (value, place) = (self.digest(self.plan.arrays[array].element), self.own_place(array));
        self.store(value, &place);
    }

    /// Goes to each of the thread's cells, one dimension at a time, and ends with a store there.
    fn visit(&mut self) {
        let position = self.scope.cell.len();
        let Some(&dimension @ Dimension { size, axis, id, spread }) = self.plan.domain.get(position) else {
            if let Some(length) = self.plan.length {
                return self.along_lines(length);
            }
            self.statements(if self.plan.is_streaming { 2 } else { 3 });
            return self.group("statement", Self::store_own);
        };
        let (own, one) = (self.id(id, axis), self.word(1));
        let end = if self.one_in(3) { self.scalars[2 + position] } else { self.size(0, position) };
        let inside = |w: &mut Self, value| {
            w.scope.cell.push(Bounded { value, limit: size });
            if id == Id::Block && w.plan.length.is_none() {
                w.statements(2);
            }
            w.visit();
        };
        let results = self.scoped(|w| match spread {
            Spread::Direct => {
                w.guard(dimension, own, end, inside);
                Vec::new()
            }
            Spread::Strided => {
                w.scope.is_divergent |= id != Id::Block;
                let (turns, count) = (
                    Turns::UpTo { end, step: w.stride(id, axis) },
                    usize::from(w.one_in(if w.plan.is_streaming || w.plan.length.is_some() {
                        12
                    } else {
                        3
                    })),
                );
                w.carry(own.value, turns, size.div_ceil(own.limit), count, inside)
            }
            Spread::Chunks(length) => {
                let (zero, turns) = (w.word(0), Turns::UpTo { end: w.word(length), step: one });
                w.carry(zero, turns, length, 0, |w, value| {
                    let coordinate = w.flatten(own, Bounded { value, limit: length });
                    w.guard(dimension, coordinate, end, inside);
                })
            }
        });
        self.scope.values.extend(results);
    }

    fn stride(&mut self, id: Id, axis: usize) -> Value {
        match id {
            Id::Thread => self.special("block_dim", axis),
            Id::Block => self.special("grid_dim", axis),
            Id::Global if self.one_in(2) => {
                let (blocks, threads) = (self.stride(Id::Block, axis), self.stride(Id::Thread, axis));
                self.arith("muli", blocks, threads)
            }
            _ => self.special("grid_size", axis),
        }
    }

    /// Keeps a coordinate within its dimension: by a branch, by a return, or by the launch's fitting.
    fn guard(&mut self, dimension: Dimension, own: Bounded, end: Value, inside: impl Fn(&mut Self, Value)) {
        if own.limit <= dimension.size && self.one_in(2) {
            return inside(self, own.value);
        }
        let differs = dimension.id != Id::Block;
        if self.may_return(differs) && self.one_in(3) {
            let predicate = self.pick(&["sge", "uge"]);
            let is_outside = self.compare(predicate, own.value, end);
            self.return_if(is_outside, differs);
            return inside(self, own.value);
        }
        let predicate = self.pick(&["slt", "ult"]);
        let is_inside = self.compare(predicate, own.value, end);
        self.when(is_inside, |w| {
            w.scope.is_divergent |= differs;
            inside(w, own.value);
        });
    }

    /// `differs` is whether the condition may differ among a block's threads.
    fn may_return(&self, differs: bool) -> bool {
        self.scope.regions == 0 && !(self.scope.is_in_common_loop && (differs || self.scope.is_divergent))
    }

    fn return_if(&mut self, condition: Value, differs: bool) {
        self.has_returned |= differs || self.scope.is_divergent;
        self.leave_if(condition, None);
    }

    /// A `return` or a `break`.
    pub fn leave(&mut self) {
        let differs = !self.one_in(4);
        let mut condition = self.test(differs);
        // If all threads leave, what follows goes untested.
        if !self.one_in(4) {
            let position = if differs { self.position() } else { self.linear(Id::Block) }.value;
            let phase = self.arith_with("remsi", position, 3);
            let is_chosen = self.compare_with("eq", phase, 1);
            condition = self.arith("andi", condition, is_chosen);
        }
        match self.scope.exit.clone() {
            Some(exit) if !self.one_in(3) => self.leave_if(condition, Some(&exit)),
            _ if self.may_return(differs) => self.return_if(condition, differs),
            _ => {}
        }
    }

    fn test(&mut self, differs: bool) -> Value {
        if differs {
            return self.condition(1);
        }
        let (common, predicate) = (self.common_count().value, self.pick(&["sgt", "eq", "ne"]));
        self.compare_with(predicate, common, 1)
    }

    /// A small number that is the same for all of a block's threads.
    fn common_count(&mut self) -> Bounded {
        if self.one_in(2) {
            let block = self.linear(Id::Block).value;
            return Bounded { value: self.arith_with("remui", block, 3), limit: 3 };
        }
        Bounded { value: self.scalars[0], limit: self.plan.scalars[0] as usize + 1 }
    }

    fn conditional(&mut self) {
        let (differs, has_else) = (!self.one_in(3), self.one_in(2));
        let (condition, types) = (self.test(differs), vec![self.plan.theme; self.below(3)]);
        let results = self.branch(condition, &types, |w, holds| {
            w.scope.is_divergent |= differs;
            w.statements(if holds || has_else { 2 } else { 0 });
            types.iter().map(|&ty| w.digest(ty)).collect()
        });
        self.scope.values.extend(results);
    }

    fn fold(&mut self) {
        let count = 1 + self.below(2);
        self.count(count, |w| w.statements(2));
    }

    /// A short loop around a longer one that sums, as in a search for the nearest of several points.
    fn nest(&mut self) {
        let outer = if self.one_in(3) {
            self.common_count()
        } else {
            let end = self.pick(&[3, 2, 5, 9, 12]);
            Bounded { value: self.word(end), limit: end + 1 }
        };
        let (zero, one, length) = (self.word(0), self.word(1), self.pick(&[33, 40]));
        let (input, end) = (
            self.pick(&self.arrays(|role| !matches!(role, Role::Target(_) | Role::Scratch))),
            self.word(length),
        );
        let results = self.scoped(|w| {
            w.carry(zero, Turns::UpTo { end: outer.value, step: one }, outer.limit, 1, |w, value| {
                let outer = Bounded { value, limit: outer.limit };
                let totals = w.scoped(|w| {
                    let initial = w.constant(w.plan.theme, 0);
                    w.repeat(zero, Turns::UpTo { end, step: one }, length, &[initial], |w, value, carried| {
                        w.scope.counters.push(Bounded { value, limit: length });
                        let place = (w.plan.arrays[input].role == Role::Input).then(|| w.any_place(input));
                        let common = place.map_or(value, |place| w.load(&place));
                        let terms = [common, outer.value].map(|term| w.convert(term, initial.ty));
                        vec![terms.into_iter().fold(carried[0], |total, term| w.add(total, term))]
                    })
                });
                w.scope.counters.push(outer);
                w.scope.values.extend(totals);
                if !w.own_arrays().is_empty() && w.one_in(2) {
                    w.store_own();
                }
            })
        });
        self.scope.values.extend(results);
    }

    /// Sums into memory.
    fn accumulate(&mut self) {
        let array = self.pick(&self.own_arrays());
        let early = self.one_in(2).then(|| self.own_place(array));
        self.count(0, |w| {
            let late = early.is_none().then(|| w.own_place(array));
            let place = early.as_ref().or(late.as_ref()).expect("it is one or the other");
            let (old, term) = (w.load(place), w.expression(place.element, 2));
            let new = w.add(old, term);
            w.store(new, place);
            w.statements(1);
        });
    }

    /// A loop over a constant, an argument, the size of an input, or something that differs among threads.
    fn count(&mut self, carried: usize, body: impl FnOnce(&mut Self)) {
        let (inputs, room) = (self.arrays(|role| role == Role::Input), MAX_WORK / self.scope.work);
        let axes = inputs.into_iter().flat_map(|array| {
            self.plan.arrays[array].shape.iter().enumerate().map(move |(axis, &size)| (array, axis, size))
        });
        let (axes, form) = (Vec::from_iter(axes.filter(|&(.., size)| size <= room)), self.below(8));
        let end = match form {
            2..=4 if !axes.is_empty() => {
                let (array, axis, size) = self.pick(&axes);
                Bounded { value: self.size(array, axis), limit: size + 1 }
            }
            5 => self.common_count(),
            6 | 7 => {
                let any = if form == 6 { self.position().value } else { self.expression(self.plan.word, 1) };
                Bounded { value: self.arith_with("andi", any, 3), limit: 4 }
            }
            _ => {
                let end = self.pick(&[2, 0, 1, 3, 4, 8]).min(room.max(2));
                Bounded { value: self.word(end), limit: end + 1 }
            }
        };
        let (first, step) = self.pick(&[(0, 1), (0, 1), (0, 1), (1, 1), (0, 2), (2, 3)]);
        let (first, turns) = (self.word(first), Turns::UpTo { end: end.value, step: self.word(step) });
        let results = self.scoped(|w| {
            w.scope.is_divergent |= form >= 6 || w.one_in(4);
            w.carry(first, turns, end.limit - 1, carried, |w, value| {
                w.scope.counters.push(Bounded { value, limit: (end.limit - 1).max(1) });
                body(w);
            })
        });
        self.scope.values.extend(results);
    }

    /// A loop that carries so many sums.
    fn carry(
        &mut self,
        first: Value,
        turns: Turns,
        most: usize,
        count: usize,
        body: impl FnOnce(&mut Self, Value),
    ) -> Vec<Value> {
        let initial = Vec::from_iter((0..count).map(|_| self.expression(self.plan.theme, 0)));
        self.repeat(first, turns, most, &initial, |w, counter, carried| {
            w.scope.values.extend(carried);
            w.used.extend(carried);
            body(w, counter);
            let next = |&old: &Value| {
                let term = w.digest(old.ty);
                w.add(old, term)
            };
            carried.iter().map(next).collect()
        })
    }

    /// Floats are small whole numbers, whose sum is exact in any order.
    pub fn update(&mut self) {
        let array = self.pick(&self.arrays(|role| matches!(role, Role::Target(_))));
        let (Role::Target(kind), ty) = (self.plan.arrays[array].role, self.plan.arrays[array].element) else {
            return;
        };
        let integer = self.expression(if ty.is_float() { Type::I32 } else { ty }, 2);
        let (value, place) = (self.convert(integer, ty), self.any_place(array));
        op!(self, ty, "kernel.atomic {kind} {value}, {}", place.text);
    }

    /// No other thread comes to the cell, so any kind will do, and its result is certain.
    fn update_own(&mut self) {
        let array = self.pick(&self.own_arrays());
        let ty = self.plan.arrays[array].element;
        if self.one_in(8) {
            return emit!(self, "kernel.fence block");
        }
        if !matches!(ty, Type::I32 | Type::I64) {
            return self.store_own();
        }
        let (kind, value, place) =
            (self.pick(&["add", "exch", "inc", "umax"]), self.expression(ty, 1), self.own_place(array));
        let old = op!(self, ty, "kernel.atomic {kind} {value}, {}", place.text);
        if !self.one_in(2) {
            self.scope.values.push(old);
        }
    }

    fn local_array(&mut self) {
        let (name, element, length) = (format!("%local{}", self.name()), self.plan.theme, 1 + self.below(3));
        let ty = format!("memref<{length}x{element}>");
        emit!(self, "{name} = kernel.local_array : {ty}");
        for position in 0..=length {
            let index = if position < length {
                self.word(position)
            } else {
                self.coordinate(None, length, |w| w.word(length))
            };
            let (value, place) = (self.expression(element, 1), self.place(&name, &ty, element, &[index]));
            self.store(value, &place);
        }
        let index = self.coordinate(None, length, |w| w.word(length));
        let place = self.place(&name, &ty, element, &[index]);
        let value = self.load(&place);
        self.scope.values.push(value);
    }
}
