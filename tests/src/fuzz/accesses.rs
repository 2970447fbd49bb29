//! Random places in the arguments: in bounds, and allowed by the array's role.

use super::choices::Chooser;
use super::plan::{Id, Role, Spread, Type};
use super::writer::{Bounded, Value, Writer, emit, list, op};

/// An element, as `%array[%indices]` and the array's type.
pub struct Place {
    pub element: Type,
    pub text: String,
}

impl Writer<'_> {
    pub fn load(&mut self, place: &Place) -> Value {
        op!(self, place.element, "memref.load {}", place.text)
    }

    pub fn store(&mut self, value: Value, place: &Place) {
        emit!(self, "memref.store {value}, {}", place.text);
    }

    pub fn place(&mut self, array: &str, ty: &str, element: Type, indices: &[Value]) -> Place {
        let indices = list(indices.iter().map(|&index| self.convert(index, Type::Index)));
        Place { element, text: format!("{array}[{indices}] : {ty}") }
    }

    pub fn has_cell(&self) -> bool {
        self.scope.cell.len() == self.plan.domain.len()
    }

    /// The positions of the arrays whose role is wanted.
    pub fn arrays(&self, is_wanted: impl Fn(Role) -> bool) -> Vec<usize> {
        (0..self.plan.arrays.len()).filter(|&array| is_wanted(self.plan.arrays[array].role)).collect()
    }

    /// The arrays in which the thread has something to write here.
    pub fn own_arrays(&self) -> Vec<usize> {
        self.arrays(|role| role == Role::Scratch || role == Role::Output && self.has_cell())
    }

    pub fn load_any(&mut self) -> Value {
        let mut arrays =
            self.arrays(|role| role == Role::Input || role == Role::InPlace && self.has_cell()).repeat(3);
        arrays.extend(self.own_arrays());
        if arrays.is_empty() {
            return self.position().value;
        }
        let array = self.pick(&arrays);
        if self.plan.arrays[array].role == Role::Input && self.one_in(12) {
            return self.load_neighbour(array);
        }
        let place = if self.plan.arrays[array].role == Role::Input {
            self.any_place(array)
        } else {
            self.own_place(array)
        };
        self.load(&place)
    }

    pub fn own_place(&mut self, array: usize) -> Place {
        if self.plan.arrays[array].role == Role::Scratch {
            let (block, thread) = (self.linear(Id::Block), self.linear(Id::Thread));
            let indices = [self.flatten(block, thread).value, self.coordinate(None, 2, |w| w.word(2))];
            return self.argument_place(array, &indices);
        }
        let mut indices = Vec::from_iter(self.scope.cell.iter().map(|coordinate| coordinate.value));
        for (position, dimension) in self.plan.domain.iter().enumerate() {
            // The cell of the loop's previous turn is the thread's too.
            if dimension.spread == Spread::Strided && self.one_in(24) {
                let stride = self.plan.count(dimension.id, dimension.axis);
                let (own, earlier) = (indices[position], self.arith_with("subi", indices[position], stride));
                let exists = self.compare_with("sge", earlier, 0);
                indices[position] = self.select(exists, earlier, own);
            }
        }
        self.argument_place(array, &indices)
    }

    pub fn any_place(&mut self, array: usize) -> Place {
        let shape = &self.plan.arrays[array].shape;
        let is_like_domain =
            shape.len() == self.plan.domain.len() && self.plan.arrays[array].role == Role::Input;
        let is_target = matches!(self.plan.arrays[array].role, Role::Target(_));
        let coordinate = |(axis, &size): (usize, &usize)| {
            let own = self.scope.cell.get(axis).copied().filter(|_| is_like_domain);
            if is_target && self.one_in(3) {
                let (any, size) = (self.expression(self.plan.word, 0), self.size(array, axis));
                return self.arith("remui", any, size);
            }
            self.coordinate(own, size, |w| w.size(array, axis))
        };
        let indices = Vec::from_iter(shape.iter().enumerate().map(coordinate));
        self.argument_place(array, &indices)
    }

    /// An index below `size`, which `measure` gives as a word. It is mostly `own`, or near it.
    pub fn coordinate(
        &mut self,
        own: Option<Bounded>,
        size: usize,
        measure: impl Fn(&mut Self) -> Value,
    ) -> Value {
        self.group("coordinate", |w| {
            let form = if w.plan.is_streaming && !w.one_in(30) { w.pick(&[0, 0, 8]) } else { w.below(16) };
            let last = w.scope.counters.last().copied();
            let mut base = match (form, own, last) {
                (0..=3, _, Some(counter)) => counter,
                (0..=11, Some(own), _) => own,
                (0..=5 | 12, _, Some(counter)) => counter,
                (0..=5 | 13, ..) => w.fixed(size),
                (14, ..) => Bounded { value: w.expression(w.plan.word, 1), limit: usize::MAX },
                _ => w.position(),
            };
            if base.limit != usize::MAX && matches!(form, 8..=10) {
                let reach = if w.plan.is_streaming { size.saturating_sub(base.limit).min(4) } else { 4 };
                let offset = last.filter(|_| form == 10).unwrap_or_else(|| w.fixed(reach + 1));
                base = Bounded {
                    value: w.arith("addi", base.value, offset.value),
                    limit: base.limit + offset.limit - 1,
                };
            }
            if base.limit > size {
                let size = measure(w);
                base.value = if base.limit == usize::MAX || w.one_in(2) {
                    w.arith("remui", base.value, size)
                } else {
                    let last = w.arith_with("subi", size, 1);
                    w.arith("minsi", base.value, last)
                };
            }
            if form == 11 {
                let (back, size) = (1 + w.below(size.min(3)), measure(w));
                let before = w.arith_with("subi", base.value, back);
                return w.wrap(before, size);
            }
            base.value
        })
    }

    pub fn size(&mut self, array: usize, axis: usize) -> Value {
        let axis = self.constant(Type::Index, axis as i64);
        let size =
            op!(self, Type::Index, "memref.dim %a{array}, {axis} : {}", self.plan.arrays[array].mlir_type());
        self.convert(size, self.plan.word)
    }

    fn fixed(&mut self, limit: usize) -> Bounded {
        let number = self.below(limit);
        Bounded { value: self.word(number), limit: number + 1 }
    }

    /// A stencil's load: of a cell nearby, or 0 past the edge.
    fn load_neighbour(&mut self, array: usize) -> Value {
        let (element, rank) = (self.plan.arrays[array].element, self.plan.arrays[array].shape.len());
        let (mut indices, mut inside) = (Vec::new(), op!(self, Type::I1, "arith.constant true"));
        for axis in 0..rank {
            let centre = self.scope.cell.get(axis).copied().unwrap_or_else(|| self.position()).value;
            let offset = self.pick(&[0, -1, 1, 2, -4]);
            let (offset, size) = (self.constant(centre.ty, offset), self.size(array, axis));
            indices.push(self.arith("addi", centre, offset));
            for test in [self.compare_with("sge", indices[axis], 0), self.compare("slt", indices[axis], size)]
            {
                inside = self.arith("andi", inside, test);
            }
        }
        let arm = |w: &mut Self, is_inside: bool| {
            let place = is_inside.then(|| w.argument_place(array, &indices));
            vec![if let Some(place) = place { w.load(&place) } else { w.constant(element, 0) }]
        };
        self.branch(inside, &[element], arm)[0]
    }

    fn wrap(&mut self, index: Value, size: Value) -> Value {
        let ty = index.ty;
        if self.one_in(4) {
            return op!(self, ty, "func.call @wrap({index}, {size}) : ({ty}, {ty}) -> {ty}");
        }
        let (is_negative, wrapped) = (self.compare_with("slt", index, 0), self.arith("addi", index, size));
        self.select(is_negative, wrapped, index)
    }

    /// Plainly; with a frontend's idle wraparound; or through a view of the row's end.
    pub fn argument_place(&mut self, position: usize, indices: &[Value]) -> Place {
        let (array, mut indices) = (&self.plan.arrays[position], indices.to_vec());
        let (name, ty, last) = (format!("%a{position}"), array.mlir_type(), indices.len() - 1);
        match self.below(if self.plan.is_streaming { 24 } else { 8 }) {
            5 | 6 | 20.. => {
                for (axis, index) in indices.iter_mut().enumerate() {
                    let size = self.size(position, axis);
                    *index = self.wrap(*index, size);
                }
            }
            7 => {
                let (own, size) = (indices[last], self.size(position, last));
                let (how, number) = self.pick(&[("minsi", 0), ("minsi", 1), ("divsi", 1), ("divsi", 2)]);
                indices[last] = self.arith_with(how, own, number);
                let (length, within) =
                    (self.arith("subi", size, indices[last]), self.arith("subi", own, indices[last]));
                let (offsets, length) = (
                    list(indices.iter().map(|&index| self.convert(index, Type::Index))),
                    self.convert(length, Type::Index),
                );
                let (view, ones, stride) = (
                    format!("%view{}", self.name()),
                    "1, ".repeat(last),
                    if array.has_layout { "?" } else { "1" },
                );
                let row = format!("memref<?x{}, strided<[{stride}], offset: ?>>", array.element);
                emit!(
                    self,
                    "{view} = memref.subview {name}[{offsets}] [{ones}{length}] [{ones}1] : {ty} to {row}"
                );
                return self.place(&view, &row, array.element, &[within]);
            }
            _ => {}
        }
        self.place(&name, &ty, array.element, &indices)
    }
}
