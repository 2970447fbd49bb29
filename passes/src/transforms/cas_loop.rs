//! Atomic updates that no instruction makes, as loops around a compare-and-swap.

use kopt_dialects::ir::{Builder, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, Order, Scope};
use kopt_program::edit::bits;

/// An element of an array, and how it is to be updated.
pub struct Cell<'c> {
    pub array: Value<'c>,
    pub indices: Vec<Value<'c>>,
    pub scope: Scope,
    pub order: Order,
}

impl<'c> Cell<'c> {
    /// Replaces the cell with `new` of its value, and returns the value that was replaced.
    pub fn update(&self, b: Builder<'c>, new: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>) -> Value<'c> {
        self.retry(b, |b, old| self.swap(b, old, new(b, old)))
    }

    /// Stores `value` if `wins` holds of the cell's value, and returns the value that decided it.
    pub fn replace_if(
        &self,
        b: Builder<'c>,
        value: Value<'c>,
        wins: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>,
    ) -> Value<'c> {
        match self.order {
            // Only a write releases, so even a value that loses must swap.
            Order::Release | Order::AcqRel => {
                self.update(b, |b, old| arith::select(b, wins(b, old), value, old))
            }
            Order::Relaxed | Order::Acquire => self
                .retry(b, |b, old| b.if_else(wins(b, old), old.ty(), |b| self.swap(b, old, value), |_| old)),
        }
    }

    /// Repeats `attempt`, which takes a guess at the cell and gives what it saw, until the guess was right.
    fn retry(&self, b: Builder<'c>, attempt: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>) -> Value<'c> {
        // This load is all that an update which never swaps has to acquire with.
        let order = if self.order == Order::Acquire { Order::Acquire } else { Order::Relaxed };
        let first =
            kernel::AtomicLoadOp::build(b, self.array, &self.indices).set_scope(self.scope).set_order(order);
        let [old] = b.do_while([first.result()], |b, [guess]| {
            let seen = attempt(b, guess);
            // As floats, a NaN would never equal itself.
            (arith::cmpi(b, CmpIPredicate::Ne, bits(b, seen), bits(b, guess)), [seen])
        });
        old
    }

    fn swap(&self, b: Builder<'c>, expected: Value<'c>, value: Value<'c>) -> Value<'c> {
        let swap = kernel::AtomicCasOp::build(b, expected, value, self.array, &self.indices);
        swap.set_scope(self.scope).set_order(self.order).result()
    }
}
