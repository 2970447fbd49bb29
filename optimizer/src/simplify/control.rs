//! Folding branches and loops.

use kopt_analysis::accesses::is_speculatable;
use kopt_analysis::integers::{counter, width};
use kopt_dialects::ir::{Builder, Op};
use kopt_dialects::ops::{arith, scf};
use kopt_program::edit::{body, is_defined_in, splice, statements, terminator};
use kopt_program::facts::Known;

use super::{Outcome, Simplifier};

/// A branch with no more ops than this in its arms, all cheap, becomes selects.
const MAX_SPECULATED: usize = 6;

impl<'c> Simplifier<'_, 'c> {
    pub(super) fn visit_control(&mut self, op: Op<'c>) -> Outcome {
        let b = Builder::before(op);
        let decided = match scf::Any::of(op) {
            Some(scf::Any::If(op)) => self.integers.truth(op.condition()).map(|holds| {
                op.region(usize::from(!holds)).entry().map(|block| splice(b, block)).unwrap_or_default()
            }),
            Some(scf::Any::For(op)) => {
                self.integers.trips(op).filter(|trips| trips.max == 0).map(|_| op.init_args())
            }
            _ => None,
        };
        if let Some(results) = decided {
            op.replace(&results);
            return Outcome::Rewritten;
        }
        if op.cast().and_then(|op| self.count_from_zero(op)).is_some() {
            return Outcome::Rewritten;
        }
        self.visit_regions(op);
        self.integers.define(op);
        match op.cast::<scf::IfOp>() {
            Some(op) if op.results().next().is_some() => select_results(b, op),
            _ => Outcome::Kept,
        }
    }

    /// Makes `range(i - 3, i + 4)` a loop that is the same for every `i`.
    fn count_from_zero(&self, op: scf::ForOp<'c>) -> Option<()> {
        let (lower, b) = (op.lower_bound(), Builder::before(*op));
        self.integers.trips(op).filter(|_| self.integers.form(lower).as_number().is_none())?;
        let span = self.integers.difference(op.upper_bound(), lower)?.exact()?;
        let end = span.checked_add(self.integers.known(op.step()).max)?;
        Known::of_width(width(lower.ty())?).holds(end).then_some(())?;
        let (own, uses) = (counter(op), Vec::from_iter(counter(op).uses()));
        let moved = arith::addi(Builder::at_start(own.block(), b.location), lower, own);
        uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), moved));
        [0, span]
            .into_iter()
            .enumerate()
            .for_each(|(at, bound)| op.set_operand(at, b.constant(lower.ty(), bound)));
        Some(())
    }
}

/// Makes a select of each result that both arms take from outside, and of all if the arms are short.
fn select_results<'c>(b: Builder<'c>, op: scf::IfOp<'c>) -> Outcome {
    let arms = [op.then_region(), op.else_region()].map(body);
    let ops = arms.map(statements).concat();
    let is_cheap = |inner: &Op| {
        inner.dialect() == "arith"
            && is_speculatable(*inner)
            && !inner.is::<arith::DivFOp>()
            && !inner.is::<arith::RemFOp>()
    };
    let is_short = ops.iter().all(is_cheap)
        && ops.iter().filter(|inner| inner.result().is_used()).count() <= MAX_SPECULATED;
    if is_short {
        ops.into_iter().for_each(|inner| b.take(inner));
    }
    let [yes, no] = arms.map(terminator);
    for (result, (yes, no)) in op.results().zip(yes.operands().zip(no.operands())) {
        if result.is_used() && !is_defined_in(yes, *op) && !is_defined_in(no, *op) {
            result.replace_uses(arith::select(Builder::after(*op), op.condition(), yes, no));
        }
    }
    if !is_short {
        return Outcome::Kept;
    }
    op.erase();
    Outcome::Rewritten
}
