//! Finds the least or the greatest of some f32s as an f32, where the source keeps it in an f64, as after `best = math.inf`.
//!
//! ```text
//! for …: best = min(best, f64(x))    →    for …: least = min(least, x)
//!                                         best = min(best, f64(least))
//! ```
//!
//! Widening keeps order, so the result is the same. A GPU converts far more slowly than it compares.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpFPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::edit::{body, terminator};

use super::{pass, remark};

pub static PASS: Pass =
    pass!("kernel-narrow-extrema", "Keep a running minimum or maximum of f32s in an f32", |_, kernel| {
        for op in kernel.all::<scf::ForOp>() {
            for slot in (0..op.init_args().len()).filter_map(|position| Slot::of(op, position)) {
                if slot.narrow_function().or_else(|| slot.narrow_choice()).is_some() {
                    remark(*op, "narrowed this loop's extremum to float32");
                }
            }
        }
    });

/// An f64 that a loop carries, and that one op either keeps or replaces by a widened f32.
struct Slot<'c> {
    op: scf::ForOp<'c>,
    position: usize,
    old: Value<'c>,
    update: Op<'c>,
    wide: Value<'c>,
    narrow: Value<'c>,
}

impl<'c> Slot<'c> {
    fn of(op: scf::ForOp<'c>, position: usize) -> Option<Self> {
        let block = body(op.region());
        let (old, update) =
            (block.arguments()[position + 1], terminator(block).operand(position).defining_op()?);
        let widened = |wide: Value<'c>| Some((wide, wide.defined_by::<arith::ExtFOp>()?.operand(0)));
        let (wide, narrow) = update.operands().find_map(widened)?;
        let is_fit = [old, narrow].map(|value| value.ty().as_float().and(value.ty().bits()))
            == [Some(64), Some(32)]
            && update.operands().any(|operand| operand == old)
            && update.results().flat_map(Value::uses).count() == 1;
        is_fit.then_some(Self { op, position, old, update, wide, narrow })
    }

    /// These two functions ignore a NaN, so the loop starts with one.
    fn narrow_function(&self) -> Option<()> {
        let is_least = self.update.is::<arith::MinNumFOp>();
        ((is_least || self.update.is::<arith::MaxNumFOp>()) && self.old.uses().count() == 1).then_some(())?;
        let first = self.op.init_args()[self.position];
        self.narrow(f32::NAN, &[self.update], |b, last| {
            let last = b.resize_float(last, first.ty());
            if is_least { arith::minnumf(b, first, last) } else { arith::maxnumf(b, first, last) }
        });
        Some(())
    }

    /// `if x < best: best = x`, from a constant. The nearest f32 on the far side of it lets the same numbers in.
    fn narrow_choice(&self) -> Option<()> {
        let choice = self.update.cast::<arith::SelectOp>().filter(|op| op.false_value() == self.old)?;
        let (test, first) =
            (choice.condition().defined_by::<arith::CmpFOp>()?, self.op.init_args()[self.position]);
        let is_least = match (test.predicate(), [test.lhs(), test.rhs()]) {
            (CmpFPredicate::Olt | CmpFPredicate::Ogt, pair)
                if pair == [self.wide, self.old] || pair == [self.old, self.wide] =>
            {
                (test.predicate() == CmpFPredicate::Olt) == (pair[0] == self.wide)
            }
            _ => return None,
        };
        let number = first.defined_by::<arith::ConstantOp>()?.value().as_f64()?;
        let start = match number as f32 {
            near if is_least && f64::from(near) < number => near.next_up(),
            near if !is_least && f64::from(near) > number => near.next_down(),
            near => near,
        };
        // A subnormal may be flushed.
        (self.old.uses().count() == 2 && !start.is_subnormal()).then_some(())?;
        self.narrow(start, &[*test, self.update], |b, last| {
            let is_unchanged =
                arith::cmpf(b, CmpFPredicate::Oeq, last, b.float_constant(last.ty(), start.into()));
            arith::select(b, is_unchanged, first, b.resize_float(last, first.ty()))
        });
        Some(())
    }

    /// `users` are those of the carried value. `widen` gives the loop's old result from its new one.
    fn narrow(&self, start: f32, users: &[Op<'c>], widen: impl FnOnce(Builder<'c>, Value<'c>) -> Value<'c>) {
        let (ty, result) = (self.narrow.ty(), self.op.results().nth(self.position).expect("it is carried"));
        self.op.set_operand(3 + self.position, Builder::before(*self.op).float_constant(ty, start.into()));
        let operands =
            users.iter().flat_map(|user| user.operand_uses()).filter(|operand| operand.value() == self.wide);
        Vec::from_iter(operands)
            .into_iter()
            .for_each(|operand| operand.owner().set_operand(operand.index(), self.narrow));
        let uses = Vec::from_iter(result.uses());
        [self.old, self.update.result(), result].into_iter().for_each(|value| value.set_type(ty));
        let wide = widen(Builder::after(*self.op), result);
        uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), wide));
    }
}
