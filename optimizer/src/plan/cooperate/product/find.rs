//! Finds a loop that is a matrix product which the tensor cores may compute.

use kopt_analysis::accesses::{Access, is_speculatable};
use kopt_dialects::ir::{Float, Op, Value};
use kopt_dialects::ops::{arith, kernel, math, scf};
use kopt_program::edit::{body, is_defined_in, terminator};

use super::super::nest_analysis::{Candidate, NestAnalysis};
use crate::remark;

/// A value of 8 or 16 bits that follows from the loop's counter and from only one of the two axes.
#[derive(Clone, Copy)]
pub struct Factor<'c> {
    pub value: Value<'c>,
    pub axis: usize,
    pub is_unsigned: bool,
}

/// `may_reassociate` stands for that flag on every op.
pub fn factors<'c>(
    analysis: &NestAnalysis<'_, 'c>,
    candidate: Candidate<'c>,
    may_reassociate: bool,
) -> Option<[Factor<'c>; 2]> {
    let op = candidate.op;
    let [_, sum] = body(op.region()).arguments()[..] else { return None };
    let next = terminator(body(op.region())).operand(0);
    let pair = match sum.ty().as_float() {
        Some(Float::F32) => of_halves(sum, next)?,
        Some(_) => return None,
        None => of_bytes(sum, next)?,
    };

    let [x, y] = pair.map(|(value, _)| {
        analysis.recipes.of(value).filter(|inputs| inputs.has_loads && is_defined_in(value, *op))
    });
    let bounds =
        analysis.recipes.of_index(op.lower_bound())?.axes | analysis.recipes.of_index(op.upper_bound())?.axes;
    let own = [(x?, y?), (y?, x?)].map(|(own, other)| own.axes & !other.axes & !bounds);
    let longest = |axes| {
        let all = (0..analysis.axes.len()).filter(|axis| axes >> axis & 1 == 1);
        all.max_by(|a, b| analysis.axes[*a].typical.total_cmp(&analysis.axes[*b].typical))
    };
    let axes = [longest(own[0])?, longest(own[1])?];
    if let Some(why) = obstacle(analysis, candidate, sum) {
        remark_refused(op, why);
        return None;
    }
    if sum.ty().as_float().is_some() && !may_reassociate && !next.defining_op()?.may_reassociate() {
        remark(
            *op,
            "this sum of products is not given to the tensor cores, which would reorder it; allow that with --reassociate",
        );
        return None;
    }
    Some([0, 1].map(|each| Factor { value: pair[each].0, axis: axes[each], is_unsigned: pair[each].1 }))
}

pub fn remark_refused(op: scf::ForOp, why: &str) {
    remark(*op, format!("this sum of products is not given to the tensor cores: {why}"));
}

/// Why a loop that computes a matrix product in `sum` must stay.
fn obstacle<'c>(
    analysis: &NestAnalysis<'_, 'c>,
    candidate: Candidate<'c>,
    sum: Value<'c>,
) -> Option<&'static str> {
    let Candidate { op, step, .. } = candidate;
    let is_harmless = |op: Op<'c>| {
        Access::of(op).map_or(is_speculatable(op) || op.dialect() == "scf", |load| !load.writes())
    };
    let mut around = op.ancestors().take_while(|outer| *outer != analysis.top());
    // The tensor cores sum in 32 bits, so a wider sum must be one that fits them.
    let fits =
        || analysis.integers.trips(op).is_some_and(|trips| trips.max <= i64::from(i32::MAX) / (255 * 255));
    if step != 1 {
        Some("the loop's step is not 1")
    } else if around.any(|outer| outer.is::<scf::ForOp>()) {
        Some("it is inside another loop")
    } else if !op.descendants().into_iter().all(is_harmless) {
        Some("the loop writes to memory, or may fault")
    } else {
        (sum.ty().bits() == Some(64) && !fits()).then_some("the sum may not fit in 32 bits")
    }
}

/// A product that was rounded to 16 bits no longer is, as when it is fused with its sum.
fn of_halves<'c>(sum: Value<'c>, next: Value<'c>) -> Option<[(Value<'c>, bool); 2]> {
    let narrow = |value: Value<'c>| value.defined_by::<arith::ExtFOp>().map_or(value, |op| op.operand(0));
    let product = match next.defined_by::<math::FmaOp>() {
        Some(op) => Some(*op).filter(|op| op.operand(2) == sum)?,
        None => {
            let term = other_operand(*next.defined_by::<arith::AddFOp>()?, |operand| operand == sum)?;
            narrow(term).defining_op().filter(|op| op.is::<arith::MulFOp>() || op.is::<kernel::HMulOp>())?
        }
    };
    let [x, y] = [0, 1].map(|operand| narrow(product.operand(operand)));
    (x.ty() == y.ty() && matches!(x.ty().as_float(), Some(Float::F16 | Float::BF16)))
        .then_some([(x, false), (y, false)])
}

/// The low 32 bits of a sum of products follow from those of its terms.
fn of_bytes<'c>(sum: Value<'c>, next: Value<'c>) -> Option<[(Value<'c>, bool); 2]> {
    let bits = sum.ty().bits().filter(|bits| matches!(bits, 32 | 64))?;
    // Goes back through the casts that keep all of the sum's bits.
    let peel = |mut value: Value<'c>| {
        while let Some((from, is_unsigned)) = cast_of(value)
            && let (old, new) = (from.ty().bits(), value.ty().bits())
            && old.min(new) >= Some(32)
            && (bits == 32 || old == new || old < new && !is_unsigned)
        {
            value = from;
        }
        value
    };
    let total =
        peel(next).defined_by::<arith::AddIOp>().filter(|op| op.result().ty().bits() >= Some(bits))?;
    let product =
        peel(other_operand(*total, |operand| peel(operand) == sum)?).defined_by::<arith::MulIOp>()?;
    let byte = |operand| cast_of(peel(operand)).filter(|(from, _)| from.ty().bits() == Some(8));
    (product.result().ty().bits() >= Some(32)).then_some([byte(product.lhs())?, byte(product.rhs())?])
}

/// The integer that a value is a cast of, and whether that adds zeros.
fn cast_of(value: Value<'_>) -> Option<(Value<'_>, bool)> {
    use arith::Any::*;
    let op = value.defining_op()?;
    match arith::Any::of(op)? {
        ExtSI(_) | IndexCast(_) | TruncI(_) => Some((op.operand(0), false)),
        ExtUI(_) | IndexCastUI(_) => Some((op.operand(0), true)),
        _ => None,
    }
}

fn other_operand<'c>(op: Op<'c>, is_known: impl Fn(Value<'c>) -> bool) -> Option<Value<'c>> {
    (0..2).find(|&operand| is_known(op.operand(operand))).map(|operand| op.operand(1 - operand))
}
