//! Random statements that all of a block's threads do together: barriers, shared arrays and warp ops.

use super::accesses::Place;
use super::choices::Chooser;
use super::plan::{Id, Type};
use super::writer::{Bounded, Turns, Value, Writer, emit, op};

/// Leaves the optimiser some room in the 48 KiB that a kernel may declare.
const MAX_SHARED_BYTES: usize = 32 << 10;

struct Shared {
    name: String,
    ty: String,
    element: Type,
}

impl Writer<'_> {
    pub fn cooperate(&mut self) {
        let has_all = usize::from(!self.has_returned);
        let kinds = [
            (1, Self::poll as fn(&mut Self) -> _),
            (2 * has_all, Self::shuffle),
            (9 * has_all, Self::exchange),
            (has_all, Self::tree_sum),
            (has_all, Self::histogram),
        ];
        let value = self.weigh(&kinds)(self);
        self.scope.values.extend(value);
    }

    /// The ops in which a thread that has returned does not count.
    fn poll(&mut self) -> Option<Value> {
        let (mask, holds) = (self.constant(Type::I32, -1), self.condition(1));
        match self.below(4) {
            0 => {
                emit!(self, "kernel.barrier");
                None
            }
            1 => Some(op!(self, Type::I32, "kernel.barrier_count {holds}")),
            2 => Some(op!(self, Type::I32, "kernel.ballot {mask}, {holds}")),
            _ => {
                let (kind, value) = (self.pick(&["add", "xor", "smax"]), self.expression(Type::I32, 1));
                Some(op!(self, Type::I32, "kernel.warp_reduce {kind} {mask}, {value} : i32"))
            }
        }
    }

    /// In a partial warp, only the lanes below are sure to exist.
    fn shuffle(&mut self) -> Option<Value> {
        let mode = if self.plan.threads().is_multiple_of(32) {
            self.pick(&["up", "down", "xor", "idx"])
        } else {
            "up"
        };
        let (offset, value) = (self.pick(&[1, 2, 5, 16]), self.expression(self.plan.theme, 1));
        let (mask, offset) = (self.constant(Type::I32, -1), self.constant(Type::I32, offset));
        Some(op!(self, value.ty, "kernel.shuffle {mode} {mask}, {value}, {offset} : {}", value.ty))
    }

    /// Each thread fills its cell of a tile, and then reads others.
    fn exchange(&mut self) -> Option<Value> {
        let (z, y) = (self.id(Id::Thread, 2), self.id(Id::Thread, 1));
        let mut own = [if z.limit > 1 { self.flatten(z, y) } else { y }, self.id(Id::Thread, 0)];
        let mut shape = own.map(|coordinate| coordinate.limit);
        // With x along the columns of long rows, a warp's cells are in one bank.
        if !self.one_in(3) {
            (own, shape) = ([own[1], own[0]], [shape[1], shape[0].next_multiple_of(16)]);
        }
        let tile = self.shared(self.plan.theme, &shape)?;
        let (value, place) = (self.expression(tile.element, 1), self.cell(&tile, &own.map(|own| own.value)));
        self.store(value, &place);
        // A guard that tells blocks apart along one axis, as at the edge of a matrix.
        if self.one_in(2) {
            let (axis, bound) = (self.below(2), 1 + self.below(3));
            let block = self.id(Id::Block, axis).value;
            let is_inside = self.compare_with("slt", block, bound);
            self.when(is_inside, |w| {
                let other = if w.one_in(2) { w.load(&place) } else { w.expression(tile.element, 1) };
                let sum = w.add(value, other);
                w.store(sum, &place);
            });
        }
        emit!(self, "kernel.barrier");

        let add_other = |w: &mut Self, total| {
            let indices = own.map(|own| w.coordinate(Some(own), own.limit, |w| w.word(own.limit)));
            let place = w.cell(&tile, &indices);
            let other = w.load(&place);
            w.add(total, other)
        };
        let length = self.pick(&[1, own[0].limit.min(16), own[1].limit.min(16)]);
        let total = if length == 1 {
            add_other(self, value)
        } else {
            let (zero, turns) = (self.word(0), Turns::UpTo { end: self.word(length), step: self.word(1) });
            self.repeat(zero, turns, length, &[value], |w, value, carried| {
                w.scope.counters.push(Bounded { value, limit: length });
                vec![add_other(w, carried[0])]
            })[0]
        };
        Some(self.release(total))
    }

    fn tree_sum(&mut self) -> Option<Value> {
        let (thread, threads) = (self.linear(Id::Thread).value, self.plan.threads());
        let sums = self.shared(self.plan.theme, &[threads])?;
        let (value, own) = (self.expression(sums.element, 1), self.cell(&sums, &[thread]));
        self.store(value, &own);
        emit!(self, "kernel.barrier");
        let half = self.word(threads.next_power_of_two() / 2);
        self.repeat(half, Turns::Halving, 8, &[], |w, distance, _| {
            let partner = w.arith("addi", thread, distance);
            let (is_lower, exists) =
                (w.compare("slt", thread, distance), w.compare_with("slt", partner, threads));
            let takes_part = w.arith("andi", is_lower, exists);
            w.when(takes_part, |w| {
                let other = w.cell(&sums, &[partner]);
                let (left, right) = (w.load(&own), w.load(&other));
                let sum = w.add(left, right);
                w.store(sum, &own);
            });
            emit!(w, "kernel.barrier");
            Vec::new()
        });
        let zero = self.word(0);
        let first = self.cell(&sums, &[zero]);
        let total = self.load(&first);
        Some(self.release(total))
    }

    /// Each thread adds to any bin, and reads its own.
    fn histogram(&mut self) -> Option<Value> {
        let (thread, threads) = (self.linear(Id::Thread).value, self.plan.threads());
        let bins = self.shared(Type::I32, &[threads])?;
        let (zero, own) = (self.constant(Type::I32, 0), self.cell(&bins, &[thread]));
        self.store(zero, &own);
        emit!(self, "kernel.barrier");
        let bin = self.coordinate(None, threads, |w| w.word(threads));
        let (value, place) = (self.expression(Type::I32, 1), self.cell(&bins, &[bin]));
        op!(self, Type::I32, "kernel.atomic add {value}, {}", place.text);
        emit!(self, "kernel.barrier");
        Some(self.load(&own))
    }

    /// Before a loop's next turn writes to a shared array, all must have read it.
    fn release(&mut self, value: Value) -> Value {
        if self.scope.is_in_common_loop || self.one_in(3) {
            emit!(self, "kernel.barrier");
        }
        value
    }

    fn shared(&mut self, element: Type, shape: &[usize]) -> Option<Shared> {
        let bytes = self.shared_bytes + element.bytes() * shape.iter().product::<usize>();
        self.shared_bytes = Some(bytes).filter(|&bytes| bytes <= MAX_SHARED_BYTES)?;
        let sizes = String::from_iter(shape.iter().map(|size| format!("{size}x")));
        let (name, ty) = (format!("%shared{}", self.name()), format!("memref<{sizes}{element}>"));
        emit!(self, "{name} = kernel.shared_array : {ty}");
        Some(Shared { name, ty, element })
    }

    fn cell(&mut self, array: &Shared, indices: &[Value]) -> Place {
        self.place(&array.name, &array.ty, array.element, indices)
    }
}
