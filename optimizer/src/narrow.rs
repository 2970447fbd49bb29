//! Does in 32 bits the 64-bit arithmetic whose operands and result are known to fit.
//!
//! ```text
//! muli %i, %n : index    →    extend(muli truncate(%i), truncate(%n) : i32)
//! ```
//!
//! A GPU has no 64-bit integer unit: such an addition is two instructions, a product several, and a division dozens.

use kopt_analysis::accesses::Access;
use kopt_analysis::integers::{Integers, counter, width};
use kopt_dialects::ir::{Builder, Mapping, Op, Use, Value};
use kopt_dialects::ops::arith::{self, Any, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use kopt_program::Program;
use kopt_program::facts::Known;

use super::simplify::remove_dead_code;
use super::{Kernel, pass, remark};

pub static PASS: Pass =
    pass!("kernel-narrow-indices", "Do index arithmetic in 32 bits where it fits", narrow);

fn narrow<'c>(_: &mut Program<'c>, kernel: &Kernel<'c>) {
    let integers = kernel.integers();
    let fitting = Vec::from_iter(kernel.descendants().into_iter().filter(|op| fits(&integers, *op)));
    let wraps = Vec::from_iter(
        kernel.all::<arith::SelectOp>().into_iter().filter(|op| is_short_wraparound(&integers, *op)),
    );
    if !fitting.is_empty() {
        remark(**kernel, "did the index arithmetic that fits in 32 bits");
    }
    for op in wraps {
        let b = Builder::before(*op);
        let index = b.resize_signed(op.false_value(), b.int(32));
        let size = b.resize_signed(arith::subi(b, op.true_value(), op.false_value()), b.int(32));
        let wrapped =
            arith::select(b, b.compare(index, CmpIPredicate::Slt, 0), arith::addi(b, index, size), index);
        op.replace(&[b.resize_signed(wrapped, op.result().ty())]);
    }
    for op in fitting {
        let b = Builder::before(op);
        match op.cast::<scf::ForOp>() {
            Some(op) => {
                (0..3).for_each(|bound| op.set_operand(bound, truncated(b, op.operand(bound))));
                shrink(Builder::at_start(counter(op).block(), b.location), counter(op));
            }
            None => {
                let mut mapping =
                    Mapping::from_iter(op.operands().map(|operand| (operand, truncated(b, operand))));
                let copy = b.clone_op(op, &mut mapping);
                op.replace(&[copy.result()]);
                if !copy.is::<arith::CmpIOp>() {
                    copy.promise_no_signed_wrap();
                    shrink(Builder::after(copy), copy.result());
                }
            }
        }
    }
    remove_dead_code(kernel.block());
}

fn fits<'c>(integers: &Integers<'_, 'c>, op: Op<'c>) -> bool {
    let within =
        |range, value: Value<'c>| width(value.ty()) == Some(64) && integers.known(value).is_within(range);
    let (signed, natural) = (Known::of_width(32), Known::between(0, i32::MAX.into()));
    let all = |range| op.operands().chain(op.results()).all(|value| within(range, value));
    if let Some(op) = op.cast::<scf::ForOp>() {
        let half = Known::of_width(31);
        return integers.trips(op).is_some()
            && within(signed, op.lower_bound())
            && integers
                .known(op.upper_bound())
                .max
                .checked_add(integers.known(op.step()).max)
                .is_some_and(|end| end <= signed.max)
            && within(signed, op.upper_bound())
            && within(half, op.step());
    }
    match Any::of(op) {
        // A constant that is added last becomes part of the address for nothing.
        Some(Any::AddI(add))
            if add.rhs().as_constant().is_some()
                && op.result().uses().any(|operand| Access::of(operand.owner()).is_some()) =>
        {
            false
        }
        Some(Any::AddI(_) | Any::SubI(_) | Any::MulI(_) | Any::MinSI(_) | Any::MaxSI(_)) => all(signed),
        Some(Any::DivUI(_) | Any::RemUI(_) | Any::AndI(_)) => all(natural),
        Some(Any::CmpI(compare)) => {
            use CmpIPredicate::*;
            let range = if matches!(compare.predicate(), Ult | Ule | Ugt | Uge) { natural } else { signed };
            op.operands().all(|operand| within(range, operand))
        }
        _ => false,
    }
}

/// Whether this is `i + n if i < 0 else i`, for an `i` that need not fit 32 bits, but does if its accesses are in bounds.
fn is_short_wraparound<'c>(integers: &Integers<'_, 'c>, op: arith::SelectOp<'c>) -> bool {
    let (index, natural) = (op.false_value(), Known::between(0, i32::MAX.into()));
    let tests_sign = |test: arith::CmpIOp<'c>| {
        test.predicate() == CmpIPredicate::Slt
            && test.rhs().as_constant() == Some(0)
            && integers.form(test.lhs()) == integers.form(index)
    };
    let is_short = |operand: Use<'c>| {
        let access = Access::of(operand.owner())?;
        let dimension = (operand.index() + access.indices.len()).checked_sub(access.op.operand_count())?;
        integers.size(access.array, dimension).filter(|size| size.is_within(natural))
    };
    width(index.ty()) == Some(64)
        && !integers.known(index).is_within(Known::of_width(32))
        && op.condition().defined_by().is_some_and(tests_sign)
        && integers.known_of(&(integers.form(op.true_value()) - integers.form(index))).is_within(natural)
        && op.result().uses().all(|operand| is_short(operand).is_some())
}

fn truncated<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    let extension =
        value.defining_op().filter(|op| op.is::<arith::IndexCastOp>() || op.is::<arith::ExtSIOp>());
    match (value.as_constant(), extension.map(|op| op.operand(0))) {
        (Some(number), _) => b.i32(number as i32),
        (_, Some(source)) if source.ty() == b.int(32) => source,
        _ => b.resize_signed(value, b.int(32)),
    }
}

/// Makes a value an i32, and gives its users the extension.
fn shrink<'c>(b: Builder<'c>, value: Value<'c>) {
    let (ty, uses) = (value.ty(), Vec::from_iter(value.uses()));
    value.set_type(b.int(32));
    let extended = b.resize_signed(value, ty);
    uses.into_iter().for_each(|operand| operand.owner().set_operand(operand.index(), extended));
}
