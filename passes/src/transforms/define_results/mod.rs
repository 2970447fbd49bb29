//! Gives a result to each op for which upstream and LLVM have none at the edge of its range.
//!
//! Such an op is poison or undefined behaviour, and a folder that meets one may delete the code around it. Whether one
//! does depends on what it knows, so the answer would change with `-O` and with a variant's facts.
//!
//! ```text
//! shli %x, %n    →    select (%n <u 32), (shli %x, %n), 0
//! ```
//!
//! Each result is the one that the GPU's own instruction gives. The pass runs after the optimiser, whose analyses
//! assume nothing of an op outside its range, and before anything that folds.

mod loops;

use kopt_dialects::ir::{Builder, DYNAMIC, Op, TypeKind, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::{llvm, scf, vector};
use kopt_dialects::pass::Pass;
use kopt_program::edit::lanes;

pub static PASS: Pass = Pass {
    name: "kernel-define-results",
    summary: "Define casts, shifts, divisions, lanes and loop counters at the edges of their ranges",
    options: &[],
    run: |run| {
        // Backwards, so that a loop's body is done before the loop is replaced.
        run.root.descendants().into_iter().rev().for_each(define);
        Ok(())
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    Unsigned,
    SignedQuotient,
    SignedRemainder,
}

impl Division {
    /// The kind of an integer division, unless its divisor is a positive constant.
    pub fn at_risk(op: Op) -> Option<Self> {
        use arith::Any::*;
        let division = match arith::Any::of(op)? {
            DivUI(_) | CeilDivUI(_) | RemUI(_) => Self::Unsigned,
            DivSI(_) | CeilDivSI(_) | FloorDivSI(_) => Self::SignedQuotient,
            RemSI(_) => Self::SignedRemainder,
            _ => return None,
        };
        op.operand(1).as_constant().is_none_or(|divisor| divisor <= 0).then_some(division)
    }
}

fn define(op: Op) {
    use {arith::Any as A, vector::Any as V};
    match (A::of(op), V::of(op)) {
        (Some(A::FPToSI(_) | A::FPToUI(_)), _) => keep_cast(op),
        (Some(A::ShLI(_) | A::ShRUI(_) | A::ShRSI(_)), _) => shift(op),
        (Some(_), _) => Division::at_risk(op).into_iter().for_each(|division| divide(op, division)),
        (_, Some(V::Extract(extract))) => drop(confine(op, extract.source(), &extract.static_position())),
        (_, Some(V::Insert(insert))) => {
            let is_inside = confine(op, insert.dest(), &insert.static_position());
            is_inside.into_iter().for_each(|is_inside| only_if(op, is_inside, insert.dest()));
        }
        _ => op.cast::<scf::ForOp>().into_iter().for_each(loops::stop_at_bound),
    }
}

/// Each device defines the cast itself, if it gets to see it: translation to LLVM IR folds the cast of a constant.
fn keep_cast(op: Op) {
    let (b, float) = (Builder::before(op), op.operand(0));
    let frozen = Vec::from_iter(lanes::split(b, float).into_iter().map(|lane| llvm::freeze(b, lane)));
    op.set_operand(0, lanes::join(b, float.ty(), &frozen));
}

/// The count is unsigned, and one of the width or more shifts every bit out.
fn shift(op: Op) {
    let (b, count) = (Builder::before(op), op.operand(1));
    let Some(last) = count.ty().scalar().bits().map(|bits| bits as i64 - 1) else { return };
    if count.as_constant().is_some_and(|count| (0..=last).contains(&count)) {
        return;
    }
    if op.is::<arith::ShRSIOp>() {
        op.set_operand(1, arith::minui(b, count, b.constant(count.ty(), last)));
    } else {
        only_if(op, b.compare(count, CmpIPredicate::Ule, last), b.constant(count.ty(), 0));
    }
}

/// A divisor of 0 sets every bit of the quotient and of the remainder. The least integer over −1 wraps.
fn divide(op: Op, division: Division) {
    let b = Builder::before(op);
    let (dividend, divisor) = (op.operand(0), op.operand(1));
    let constant = |number| b.constant(divisor.ty(), number);
    let is_nonzero = b.compare(divisor, CmpIPredicate::Ne, 0);
    let is_ordinary = match division {
        Division::Unsigned => is_nonzero,
        _ => arith::andi(b, is_nonzero, b.compare(divisor, CmpIPredicate::Ne, -1)),
    };
    op.set_operand(1, arith::select(b, is_ordinary, divisor, constant(1)));
    match division {
        Division::SignedQuotient => {
            let negated = arith::subi(b, constant(0), dividend);
            only_if(op, is_ordinary, arith::select(b, is_nonzero, negated, constant(-1)));
        }
        // The remainder by 1 is that by −1.
        _ => only_if(op, is_nonzero, constant(-1)),
    }
}

/// Makes 0 of each position that is given at run time and lies outside the vector. Returns whether none did.
fn confine<'c>(op: Op<'c>, vector: Value<'c>, position: &[i64]) -> Option<Value<'c>> {
    let TypeKind::Vector(shape, _) = vector.ty().kind() else { return None };
    let sizes = position.iter().zip(shape).filter(|(position, _)| **position == DYNAMIC);
    let (b, sizes) = (Builder::before(op), Vec::from_iter(sizes.map(|(_, size)| size)));
    let confine_one = |(operand, size)| {
        let index = op.operand(operand);
        let is_inside = b.compare(index, CmpIPredicate::Ult, size);
        op.set_operand(operand, arith::select(b, is_inside, index, b.constant(index.ty(), 0)));
        is_inside
    };
    let operands = op.operand_count() - sizes.len()..;
    operands.zip(sizes).map(confine_one).reduce(|all, next| arith::andi(b, all, next))
}

/// Gives the op's users `otherwise` in place of its result, unless `condition` holds.
fn only_if<'c>(op: Op<'c>, condition: Value<'c>, otherwise: Value<'c>) {
    let uses = Vec::from_iter(op.result().uses());
    let chosen = arith::select(Builder::after(op), condition, op.result(), otherwise);
    uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), chosen));
}
