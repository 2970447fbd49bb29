//! Atomic updates that no instruction makes, as loops around a compare-and-swap.

use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::kernel::{self, LaneRelation, Order, Scope};
use kopt_dialects::ops::math;
use kopt_program::edit::{bits, captures, is_defined_in, is_numeric};

/// On the loops that are made here.
const RETRIES: &str = "kernel.retries";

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
        old.defining_op().expect("it is the loop's result").set_attribute(RETRIES, Attr::unit(*b));
        old
    }

    fn swap(&self, b: Builder<'c>, expected: Value<'c>, value: Value<'c>) -> Value<'c> {
        let swap = kernel::AtomicCasOp::build(b, expected, value, self.array, &self.indices);
        swap.set_scope(self.scope).set_order(self.order).result()
    }
}

/// Keeps what those loops read out of the registers that a whole warp shares.
///
/// On sm_90, CUDA 13.0's assembler may hold the cell's address in such a register, and yet let the lanes that have finished
/// run ahead. They overwrite it, and the others then swap at a wrong address. So the address, and each number that comes
/// from outside the loop, gets a zero that the assembler takes to differ among lanes. A `sync_warp` after the loop would
/// not do, since the assembler may put its mask in that very register.
pub fn avoid_uniform_registers(program: Op) {
    for op in program.descendants().into_iter().filter(|op| op.attribute(RETRIES).is_some()) {
        op.remove_attribute(RETRIES);
        let b = Builder::before(op);
        let zero = arith::subi(b, math::ctpop(b, kernel::lane_mask(b, LaneRelation::Eq)), b.i32(1));
        for swap in op.all::<kernel::AtomicCasOp>() {
            if swap.indices().into_iter().chain([swap.array()]).any(|value| is_defined_in(value, op)) {
                continue;
            }
            let address = b.offset(kernel::address_of(b, swap.array(), &swap.indices()), b.int(8), zero);
            let cell = kernel::array_at(b, swap.result().ty().memref(&[], Attr::i64(*b, 0)), address);
            let new = kernel::AtomicCasOp::build(
                Builder::before(*swap),
                swap.operand(0),
                swap.operand(1),
                cell,
                &[],
            );
            swap.replace(&[new.set_scope(swap.scope()).set_order(swap.order()).result()]);
        }
        let is_number = |value: &Value| is_numeric(value.ty()) && value.ty() == value.ty().scalar();
        for value in captures(op).into_iter().filter(is_number) {
            if value.defined_by::<arith::ConstantOp>().is_none() {
                let word = b.int(value.ty().bits().unwrap_or(64) as u32);
                let own = b.bitcast(arith::xori(b, b.bitcast(value, word), b.resize(zero, word)), value.ty());
                let inside = value.uses().filter(|it| it.owner().ancestors().any(|outer| outer == op));
                Vec::from_iter(inside).into_iter().for_each(|it| it.owner().set_operand(it.index(), own));
            }
        }
    }
}
