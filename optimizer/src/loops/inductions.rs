//! Writes a carried integer that rises by a fixed amount in terms of the loop's counter, where the analyses can follow it.
//!
//! ```text
//! for i in range(n): x[p] = 0; p += m    →    for i in range(n): x[p + i * m] = 0
//! ```
//!
//! Both forms wrap alike. A pointer that is carried round a loop arrives here as such an integer.

use kopt_analysis::integers::{counter, width};
use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::{body, terminator};

use crate::Kernel;
use crate::invariants::{hoist, is_invariant};

/// A longer chain of additions is not followed.
const MAX_TERMS: usize = 8;

struct Induction<'c> {
    op: scf::ForOp<'c>,
    position: usize,
    /// What an iteration adds, each as its operand of an addition.
    terms: Vec<(Op<'c>, usize)>,
}

/// Returns whether there were any.
pub fn rewrite(kernel: &Kernel) -> bool {
    let positions = |op: scf::ForOp<'_>| 0..op.init_args().len();
    let loops = kernel.all::<scf::ForOp>().into_iter();
    let mut found =
        Vec::from_iter(loops.flat_map(|op| positions(op).filter_map(move |at| Induction::of(op, at))));
    if !found.is_empty() {
        let integers = kernel.integers();
        found.retain(|induction| integers.is_counted(induction.op));
    }
    found.iter().for_each(Induction::rewrite);
    !found.is_empty()
}

impl<'c> Induction<'c> {
    fn of(op: scf::ForOp<'c>, position: usize) -> Option<Self> {
        // Any other step would take a division in each iteration.
        op.step().as_constant().filter(|step| step.count_ones() == 1)?;
        let block = body(op.region());
        let (carried, mut next) = (block.arguments()[position + 1], terminator(block).operand(position));
        width(carried.ty())?;
        let mut terms = Vec::new();
        // The counter of a loop that was a `while` is carried too, for the sake of its last value.
        let is_counter = |next, terms: &[(Op<'c>, usize)]| {
            next == counter(op)
                && op.init_args()[position] == op.lower_bound()
                && matches!(terms, [(sum, term)] if sum.operand(*term) == op.step())
        };
        while next != carried && !is_counter(next, &terms) {
            let sum = *next.defined_by::<arith::AddIOp>().filter(|_| terms.len() < MAX_TERMS)?;
            let term = (0..2).rev().find(|&operand| is_invariant(sum.operand(operand), *op))?;
            terms.push((sum, term));
            next = sum.operand(1 - term);
        }
        let is_used = carried.is_used() || op.results().nth(position)?.is_used();
        (is_used && !terms.is_empty()).then_some(Self { op, position, terms })
    }

    fn rewrite(&self) {
        let (op, block) = (self.op, body(self.op.region()));
        let (b, carried) = (Builder::before(*op), block.arguments()[self.position + 1]);
        let terms = self.terms.iter().map(|(sum, term)| hoist(sum.operand(*term), *op));
        let rise = terms.reduce(|sum, term| arith::addi(b, sum, term)).expect("it has a term");
        let step = op.step().as_constant().expect("it has been tested");
        // The value once the counter has come so far, which is a whole number of steps.
        let at = |b: Builder<'c>, distance: Value<'c>| {
            let iterations = || arith::shrui(b, distance, b.constant(distance.ty(), step.ilog2().into()));
            let (count, each) = match rise.as_constant().filter(|rise| rise % step == 0) {
                Some(rise) => (distance, b.constant(carried.ty(), rise / step)),
                None => (iterations(), rise),
            };
            arith::addi(
                b,
                op.init_args()[self.position],
                arith::muli(b, b.resize_signed(count, carried.ty()), each),
            )
        };
        let from_start = |b: Builder<'c>, value| {
            let [value, lower] = [value, op.lower_bound()].map(|value| b.resize_signed(value, b.index()));
            arith::subi(b, value, lower)
        };

        let inner = Builder::at_start(block, b.location);
        carried.replace_uses(at(inner, from_start(inner, counter(op))));
        terminator(block).set_operand(self.position, carried);

        let number = |number| b.constant(b.index(), number);
        let span = from_start(b, arith::maxsi(b, op.upper_bound(), op.lower_bound()));
        let rounded = arith::andi(b, arith::addi(b, span, number(step - 1)), number(-step));
        op.results().nth(self.position).expect("it is carried").replace_uses(at(b, rounded));
    }
}
