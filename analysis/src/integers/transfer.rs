//! The transfer functions: the form or the range of each op's result, from those of its operands.

use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::{arith, kernel, math, memref};
use kopt_program::facts::{Fact, Known};

use super::{Integers, LinearExpr, MAX_TERMS, width};

impl<'c> Integers<'_, 'c> {
    pub(super) fn define_result(&mut self, op: Op<'c>, result: Value<'c>) {
        let Some(bits) = width(result.ty()) else { return };
        let view = arith::Any::of(op);
        // In 64 bits a form may wrap, as the op does. In fewer it stands for the op only if neither does.
        let linear = view.map_or_else(|| self.magnitude(op), |view| self.linear(op, view, bits));
        let linear = linear
            .filter(|form| form.terms.len() <= MAX_TERMS)
            .map(|form| (self.known_of(&form), form))
            .filter(|(known, _)| known.is_within(Known::of_width(bits)));
        match linear {
            Some((known, form)) => {
                _ = self.values.insert(
                    result,
                    (known.exact().map_or_else(|| self.reduced(&form), LinearExpr::number), known),
                )
            }
            None => {
                let known = view.map_or_else(|| self.position(op), |view| self.range(op, view, bits));
                self.define_atom(result, known.unwrap_or(Known::ANY));
                if let Some((dividend, divisor)) = view.and_then(|view| self.quotient_of(op, view)) {
                    self.bound(&(dividend - &(self.form(result) * divisor)), Known::between(0, divisor - 1));
                }
            }
        }
    }

    /// The form with the atoms that have only one value here folded into its constant.
    fn reduced(&self, form: &LinearExpr) -> LinearExpr {
        let mut reduced = LinearExpr::number(form.constant);
        for &(atom, coefficient) in &form.terms {
            match self.atoms[atom.0].1.exact() {
                Some(number) => {
                    reduced.constant = reduced.constant.wrapping_add(number.wrapping_mul(coefficient))
                }
                None => reduced.terms.push((atom, coefficient)),
            }
        }
        reduced
    }

    fn operand(&self, op: Op<'c>, index: usize) -> Option<&LinearExpr> {
        width(op.operand(index).ty()).map(|_| self.form(op.operand(index)))
    }

    fn linear(&self, op: Op<'c>, view: arith::Any<'c>, bits: u32) -> Option<LinearExpr> {
        use arith::Any::*;
        let (x, y) = (|| self.operand(op, 0), || self.operand(op, 1));
        let known = |index| self.known(op.operand(index));
        Some(match view {
            Constant(_) => LinearExpr::number(op.result().as_constant()?),
            AddI(_) => x()? + y()?,
            SubI(_) => x()? - y()?,
            MulI(_) => match (x()?.as_number(), y()?.as_number()) {
                (_, Some(factor)) => x()? * factor,
                (factor, _) => y()? * factor?,
            },
            ShLI(_) => x()? * (1 << y()?.as_number().filter(|shift| (0..i64::from(bits)).contains(shift))?),
            OrI(_) if known(1).is_within(Known::between(0, known(0).multiple - 1)) => x()? + y()?,
            XOrI(_) => match y()?.as_number()? {
                0 => x()?.clone(),
                -1 => &LinearExpr::number(-1) - x()?,
                _ => return None,
            },
            ExtSI(_) | TruncI(_) | IndexCast(_) => x()?.clone(),
            Select(select) => self.operand(op, if self.truth(select.condition())? { 1 } else { 2 })?.clone(),
            ExtUI(_) | IndexCastUI(_) if x().is_none() => {
                LinearExpr::number(self.truth(op.operand(0))?.into())
            }
            ExtUI(_) | IndexCastUI(_) => {
                x().filter(|_| known(0).is_natural() || width(op.operand(0).ty()) >= Some(bits))?.clone()
            }
            MinSI(_) | MaxSI(_) | MinUI(_) | MaxUI(_) => {
                let is_signed =
                    matches!(view, MinSI(_) | MaxSI(_)) || known(0).is_natural() && known(1).is_natural();
                let gap = self
                    .difference(op.operand(0), op.operand(1))
                    .filter(|gap| is_signed && (gap.max <= 0 || gap.min >= 0))?;
                if (gap.max <= 0) == matches!(view, MinSI(_) | MinUI(_)) { x()? } else { y()? }.clone()
            }
            _ => match self.quotient_of(op, view) {
                Some((dividend, divisor)) => self.divide(dividend, divisor)?,
                None => {
                    let divisor = self.remainder_of(op, view)?;
                    x()? - &(&self.divide(x()?, divisor)? * divisor)
                }
            },
        })
    }

    fn magnitude(&self, op: Op<'c>) -> Option<LinearExpr> {
        let operand = op.cast::<math::AbsIOp>().map(|_| op.operand(0))?;
        self.known(operand).is_natural().then(|| self.form(operand).clone())
    }

    /// The dividend and the divisor, if the op divides by a positive constant and rounds down.
    fn quotient_of(&self, op: Op<'c>, view: arith::Any<'c>) -> Option<(&LinearExpr, i64)> {
        use arith::Any::*;
        let number = || self.operand(op, 1)?.as_number();
        let power = || {
            number()
                .filter(|shift| (0..i64::from(width(op.result().ty()).unwrap_or(0)) - 1).contains(shift))
                .map(|shift| 1 << shift)
        };
        let is_natural = || self.known(op.operand(0)).is_natural();
        let divisor = match view {
            FloorDivSI(_) => number(),
            ShRSI(_) => power(),
            DivSI(_) | DivUI(_) if is_natural() => number(),
            ShRUI(_) if is_natural() => power(),
            _ => None,
        };
        Some((divisor.filter(|&divisor| divisor > 0)?, self.operand(op, 0)?))
            .map(|(divisor, dividend)| (dividend, divisor))
    }

    /// The divisor, if the op gives what such a division leaves.
    fn remainder_of(&self, op: Op<'c>, view: arith::Any<'c>) -> Option<i64> {
        use arith::Any::*;
        let number = || self.operand(op, 1)?.as_number();
        match view {
            RemSI(_) | RemUI(_) if self.known(op.operand(0)).is_natural() => {
                number().filter(|&divisor| divisor > 0)
            }
            AndI(_) => number()?.checked_add(1).filter(|&power| power > 0 && power.count_ones() == 1),
            _ => None,
        }
    }

    /// The quotient, if the terms that the divisor does not divide never change it.
    fn divide(&self, dividend: &LinearExpr, divisor: i64) -> Option<LinearExpr> {
        self.interval(dividend)?;
        let (quotient, rest) = dividend.div_rem(divisor);
        let rest = self.interval(&rest)?;
        let constant = rest.min.div_euclid(divisor);
        (constant == rest.max.div_euclid(divisor)).then_some(LinearExpr { constant, ..quotient })
    }

    /// What is known of a result that is not linear.
    fn range(&self, op: Op<'c>, view: arith::Any<'c>, bits: u32) -> Option<Known> {
        use arith::Any::*;
        if let Some((_, divisor)) = self.quotient_of(op, view) {
            let dividend = self.known(op.operand(0));
            let multiple = if dividend.multiple % divisor == 0 { dividend.multiple / divisor } else { 1 };
            return Some(
                Known::between(dividend.min.div_euclid(divisor), dividend.max.div_euclid(divisor))
                    .with_multiple(multiple),
            );
        }
        let known = |index: usize| width(op.operand(index).ty()).map(|_| self.known(op.operand(index)));
        let natural = |index| known(index).filter(|known| known.is_natural());
        let positive = |index| known(index).filter(|known| known.min > 0);
        Some(match view {
            ExtUI(_) | IndexCastUI(_) => Known::between(
                0,
                (1 << op.operand(0).ty().bits().filter(|&from| from < u64::from(bits).min(63))?) - 1,
            ),
            MulI(_) => known(0)?
                .times(known(1)?)
                .unwrap_or(Known::ANY)
                .with_multiple(known(0)?.multiple * known(1)?.multiple),
            DivSI(_) | DivUI(_) | FloorDivSI(_) => {
                Known::between(natural(0)?.min / positive(1)?.max, natural(0)?.max / positive(1)?.min)
            }
            CeilDivSI(_) | CeilDivUI(_) => {
                positive(1).and(natural(0)).map(|dividend| Known::between(0, dividend.max))?
            }
            RemUI(_) => Known::between(0, positive(1)?.max - 1)
                .with_multiple(known(0)?.multiple.min(known(1)?.multiple)),
            RemSI(_) => Known::between(natural(0).map_or(1 - positive(1)?.max, |_| 0), positive(1)?.max - 1),
            AndI(_) => {
                let most = [natural(0), natural(1)].into_iter().flatten().map(|known| known.max).min();
                most.map_or(Known::ANY, |most| Known::between(0, most))
                    .with_multiple(known(0)?.multiple.max(known(1)?.multiple))
            }
            OrI(_) | XOrI(_) => Known::between(
                0,
                (u64::MAX >> (natural(0)?.max | natural(1)?.max | 1).leading_zeros()) as i64,
            ),
            ShRSI(_) | ShRUI(_) => natural(1)
                .filter(|shift| shift.max < bits.into())
                .and(natural(0))
                .map(|x| Known::between(0, x.max))?,
            MinSI(_) => Known { max: known(0)?.max.min(known(1)?.max), ..known(0)?.or(known(1)?) },
            MaxSI(_) => Known { min: known(0)?.min.max(known(1)?.min), ..known(0)?.or(known(1)?) },
            MinUI(_) | MaxUI(_) => known(0)?.or(known(1)?),
            Select(_) => known(1)?.or(known(2)?),
            _ => return None,
        })
    }

    /// What the facts say of a position or a size.
    fn position(&self, op: Op<'c>) -> Option<Known> {
        let (block, grid) = (self.facts.block, self.facts.grid);
        Some(match kernel::Any::of(op) {
            Some(kernel::Any::ThreadId(op)) => Known::between(0, i64::from(block[op.axis() as usize]) - 1),
            Some(kernel::Any::BlockId(op)) => {
                Known::between(0, grid[op.axis() as usize].max.clamp(1, i32::MAX.into()) - 1)
            }
            Some(kernel::Any::BlockDim(op)) => Known::exactly(block[op.axis() as usize].into()),
            Some(kernel::Any::GridDim(op)) => {
                grid[op.axis() as usize].and(Known::between(1, i32::MAX.into()))
            }
            Some(kernel::Any::LaneId(_)) => Known::between(0, i64::from(self.facts.threads().min(32)) - 1),
            Some(kernel::Any::WarpSize(_)) => Known::exactly(32),
            _ => {
                let op = op.cast::<memref::DimOp>()?;
                self.size(op.source(), self.form(op.index()).as_number()?.try_into().ok()?)?
            }
        })
    }

    /// The size of one of an array's dimensions.
    pub fn size(&self, array: Value<'c>, dimension: usize) -> Option<Known> {
        if let Some(size) = array.ty().as_memref()?.shape.get(dimension)? {
            return Some(Known::exactly(*size));
        }
        match &self.facts.parameters[self.parameters.iter().position(|parameter| *parameter == array)?] {
            Fact::Array(facts) => facts.sizes.get(dimension).copied(),
            _ => None,
        }
    }
}
