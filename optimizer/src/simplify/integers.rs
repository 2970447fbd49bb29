//! Folding integers and truths.
//!
//! Every linear function of 64 bits is rebuilt from its form, as `index` arithmetic with the constant last. So equal
//! sums are one value however they were written, and `x[i + 1]` and `x[i + 2]` share `i`.

use kopt_analysis::accesses::is_pure;
use kopt_analysis::integers::{LinearExpr, width};
use kopt_dialects::ir::{Builder, Op, Type, Value};
use kopt_dialects::ops::arith::{self, Any, CmpIPredicate};
use kopt_dialects::ops::{ub, vector};

use super::Simplifier;

impl<'c> Simplifier<'_, 'c> {
    /// A value to use in place of the op's result, which may be that result.
    pub(super) fn fold(&mut self, op: Op<'c>) -> Option<Value<'c>> {
        let result = op.results().next().filter(|_| op.results().count() == 1)?;
        let (b, ty) = (Builder::before(op), result.ty());
        if let Some(number) = result.as_constant() {
            // One that is in a region would not reach all its new users.
            let is_first = op.block() == self.entry && !self.numbers.contains_key(&(number, ty));
            return Some(if is_first {
                *self.numbers.entry((number, ty)).or_insert(result)
            } else {
                self.number(b, ty, number)
            });
        }
        let simpler = match Any::of(op) {
            Some(Any::Select(op)) => self.select(b, op),
            Some(view) if ty == b.int(1) => self.truth(b, op, view),
            None => lane(op),
            _ => None,
        };
        if simpler.is_some() {
            return simpler;
        }
        let (bits, form) = (width(ty)?, self.integers.form(result).clone());
        if let Some(number) = form.as_number() {
            return is_pure(op).then(|| self.number(b, ty, number));
        }
        match form.as_atom().map(|atom| self.integers.value(atom)) {
            Some(atom) if atom == result => self.cheaper(b, op),
            Some(atom) if atom.ty() == ty => Some(atom),
            _ => self
                .sums
                .get(&(form.clone(), ty))
                .copied()
                .or_else(|| (bits == 64).then(|| self.sum(b, &form, ty))),
        }
    }

    fn number(&mut self, b: Builder<'c>, ty: Type<'c>, number: i64) -> Value<'c> {
        // An i1 that is true reads as −1.
        let number = if ty == b.int(1) { -(number & 1) } else { number };
        *self.numbers.entry((number, ty)).or_insert_with(|| {
            let constant = Builder::at_start(self.entry, b.location).constant(ty, number);
            self.integers.define(constant.defining_op().expect("it has just been made"));
            constant
        })
    }

    fn sum(&mut self, b: Builder<'c>, form: &LinearExpr, ty: Type<'c>) -> Value<'c> {
        if let Some(value) = self.sums.get(&(form.clone(), ty)) {
            return *value;
        }
        let index = b.index();
        let value = match form.terms[..] {
            _ if ty != index => b.resize_signed(self.sum(b, form, index), ty),
            _ if form.constant != 0 => arith::addi(
                b,
                self.sum(b, &form.with_constant(0), index),
                self.number(b, index, form.constant),
            ),
            [(atom, 1)] => b.resize_signed(self.integers.value(atom), index),
            [(atom, factor)] => {
                arith::muli(b, self.sum(b, &LinearExpr::term(atom, 1), index), self.number(b, index, factor))
            }
            [ref earlier @ .., (atom, factor)] => {
                let earlier = self.sum(b, &LinearExpr { terms: earlier.into(), constant: 0 }, index);
                arith::addi(b, earlier, self.sum(b, &LinearExpr::term(atom, factor), index))
            }
            [] => unreachable!("a constant is no sum"),
        };
        *self.sums.entry((form.clone(), ty)).or_insert(value)
    }

    /// An op that the hardware does faster, and that is the same on these operands.
    fn cheaper(&mut self, b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
        let view = Any::of(op)?;
        if let Some((condition, arms)) =
            op.operands().next().and_then(choice).filter(|_| matches!(view, Any::IndexCastUI(_)))
        {
            let [yes, no] = arms.map(|arm| (arm >= 0).then(|| self.number(b, op.result().ty(), arm)));
            return Some(arith::select(b, condition, yes?, no?));
        }
        let are_natural = || op.operands().all(|operand| self.integers.known(operand).is_natural());
        match view {
            Any::DivSI(_) | Any::FloorDivSI(_) if are_natural() => {
                Some(arith::divui(b, op.operand(0), op.operand(1)))
            }
            Any::RemSI(_) if are_natural() => Some(arith::remui(b, op.operand(0), op.operand(1))),
            Any::MinSI(_) | Any::MaxSI(_) => self.factor_offset(b, op),
            _ => None,
        }
    }

    /// `min(x + 1, y + 1)` is `min(x, y) + 1`, which takes no more bits than x and y have. A third term may come between.
    fn factor_offset(&self, b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
        let alike =
            |x, y| if op.is::<arith::MinSIOp>() { arith::minsi(b, x, y) } else { arith::maxsi(b, x, y) };
        let factored = |left: Value<'c>, right: Value<'c>| {
            let [first, second] = [left, right].map(|value| self.integers.form(value));
            self.integers.interval(first).and(self.integers.interval(second))?;
            let LinearExpr { terms, constant: 0 } = first - second else { return None };
            let ([(x, 1), (y, -1)] | [(y, -1), (x, 1)]) = terms[..] else { return None };
            let has_offset =
                first.as_atom().is_none() && first.coefficient(x) == 1 && second.coefficient(y) == 1;
            let [x, y] = [x, y].map(|atom| self.integers.value(atom));
            (has_offset && x.ty() == y.ty() && width(x.ty()) < width(left.ty())).then_some(())?;
            let [best, x] = [alike(x, y), x].map(|value| b.resize_signed(value, left.ty()));
            Some(arith::addi(b, left, arith::subi(b, best, x)))
        };
        let (left, right) = (op.operand(0), op.operand(1));
        factored(left, right).or_else(|| {
            let inner = left.defining_op().filter(|inner| inner.name() == op.name())?;
            (0..2).find_map(|at| Some(alike(factored(inner.operand(at), right)?, inner.operand(1 - at))))
        })
    }

    fn select(&mut self, b: Builder<'c>, op: arith::SelectOp<'c>) -> Option<Value<'c>> {
        let (condition, yes, no) = (op.condition(), op.true_value(), op.false_value());
        let is_poison = |value: Value| value.defined_by::<ub::PoisonOp>().is_some();
        match (condition.ty() == b.int(1)).then(|| self.integers.truth(condition))? {
            Some(holds) => Some(if holds { yes } else { no }),
            None if yes == no || is_poison(no) => Some(yes),
            None if is_poison(yes) => Some(no),
            None if yes.ty() == b.int(1) => {
                self.either(b, condition, [self.integers.truth(yes)?, self.integers.truth(no)?])
            }
            None => None,
        }
    }

    fn truth(&mut self, b: Builder<'c>, op: Op<'c>, view: Any<'c>) -> Option<Value<'c>> {
        if let Some(holds) = self.integers.truth(op.result()) {
            return Some(self.number(b, b.int(1), holds.into()));
        }
        let truths = Vec::from_iter(
            op.operands().map(|operand| self.integers.truth(operand).filter(|_| operand.ty() == b.int(1))),
        );
        let known = |index: usize| truths[index];
        let other = |neutral: bool| match (known(0), known(1)) {
            (Some(holds), _) => Some(if holds == neutral { (1, None) } else { (0, Some(holds)) }),
            (_, holds) => Some(if holds? == neutral { (0, None) } else { (1, holds) }),
        };
        match view {
            Any::AndI(_) if self.integers.implies(op.operand(1), op.operand(0)) => Some(op.operand(1)),
            Any::AndI(_) if self.integers.implies(op.operand(0), op.operand(1)) => Some(op.operand(0)),
            Any::AndI(_) | Any::OrI(_) => match other(matches!(view, Any::AndI(_)))? {
                (_, Some(holds)) => Some(self.number(b, b.int(1), holds.into())),
                (index, None) => Some(op.operand(index)),
            },
            Any::XOrI(_) => match (known(0), known(1)?) {
                (Some(first), second) => Some(self.number(b, b.int(1), (first != second).into())),
                (None, second) => (!second).then(|| op.operand(0)),
            },
            // Lifting branches leaves a flag that is chosen from two constants, and then tested.
            Any::TruncI(_) => choice(op.operand(0))
                .and_then(|(condition, arms)| self.either(b, condition, arms.map(|arm| arm & 1 == 1))),
            Any::CmpI(op) if matches!(op.predicate(), CmpIPredicate::Eq | CmpIPredicate::Ne) => {
                let ((condition, arms), number) = (choice(op.lhs())?, op.rhs().as_constant()?);
                self.either(
                    b,
                    condition,
                    arms.map(|arm| (arm == number) == (op.predicate() == CmpIPredicate::Eq)),
                )
            }
            _ => None,
        }
    }

    /// The truth that is the first of `arms` if the condition holds, and otherwise the second.
    fn either(&mut self, b: Builder<'c>, condition: Value<'c>, arms: [bool; 2]) -> Option<Value<'c>> {
        Some(match arms {
            [true, false] => condition,
            [false, true] => b.not(condition),
            [both, _] => self.number(b, b.int(1), both.into()),
        })
    }
}

/// The condition and the two constants that a value is selected from.
fn choice(value: Value) -> Option<(Value, [i64; 2])> {
    let op = value.defined_by::<arith::SelectOp>()?;
    Some((op.condition(), [op.true_value().as_constant()?, op.false_value().as_constant()?]))
}

/// A lane of a vector that has just been put together.
fn lane(op: Op) -> Option<Value> {
    let op = op.cast::<vector::ExtractOp>().filter(|op| op.dynamic_position().is_empty())?;
    let lanes = op.source().defined_by::<vector::FromElementsOp>()?.elements();
    let [position] = op.static_position()[..] else { return None };
    lanes.get(position as usize).copied().filter(|lane| lane.ty() == op.result().ty())
}
