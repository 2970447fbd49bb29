//! The `index` dialect's ops as `arith`'s, which mean the same since an index has 64 bits.

use kopt_dialects::ir::{Builder, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::index::{Any, IndexCmpPredicate};

pub fn to_arith<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
    let view = Any::of(op)?;
    let ty = op.result().ty();
    let binary = match view {
        Any::Add(_) => arith::addi,
        Any::Sub(_) => arith::subi,
        Any::Mul(_) => arith::muli,
        Any::DivS(_) => arith::divsi,
        Any::DivU(_) => arith::divui,
        Any::CeilDivS(_) => arith::ceildivsi,
        Any::CeilDivU(_) => arith::ceildivui,
        Any::FloorDivS(_) => arith::floordivsi,
        Any::RemS(_) => arith::remsi,
        Any::RemU(_) => arith::remui,
        Any::MaxS(_) => arith::maxsi,
        Any::MaxU(_) => arith::maxui,
        Any::MinS(_) => arith::minsi,
        Any::MinU(_) => arith::minui,
        Any::Shl(_) => arith::shli,
        Any::ShrS(_) => arith::shrsi,
        Any::ShrU(_) => arith::shrui,
        Any::And(_) => arith::andi,
        Any::Or(_) => arith::ori,
        Any::XOr(_) => arith::xori,
        Any::Cmp(op) => return Some(arith::cmpi(b, predicate(op.pred()), op.lhs(), op.rhs())),
        Any::Constant(_) | Any::BoolConstant(_) => return Some(arith::constant(b, op.attribute("value")?)),
        Any::SizeOf(_) => return Some(b.constant(ty, 64)),
        // These also take integers with a sign in their type, which `arith` does not.
        Any::CastS(_) | Any::CastU(_) if ty.bits().and(op.operand(0).ty().bits()).is_none() => return None,
        Any::CastS(_) => return Some(b.resize_signed(op.operand(0), ty)),
        Any::CastU(_) => return Some(b.resize(op.operand(0), ty)),
    };
    Some(binary(b, op.operand(0), op.operand(1)))
}

fn predicate(predicate: IndexCmpPredicate) -> CmpIPredicate {
    match predicate {
        IndexCmpPredicate::Eq => CmpIPredicate::Eq,
        IndexCmpPredicate::Ne => CmpIPredicate::Ne,
        IndexCmpPredicate::Slt => CmpIPredicate::Slt,
        IndexCmpPredicate::Sle => CmpIPredicate::Sle,
        IndexCmpPredicate::Sgt => CmpIPredicate::Sgt,
        IndexCmpPredicate::Sge => CmpIPredicate::Sge,
        IndexCmpPredicate::Ult => CmpIPredicate::Ult,
        IndexCmpPredicate::Ule => CmpIPredicate::Ule,
        IndexCmpPredicate::Ugt => CmpIPredicate::Ugt,
        IndexCmpPredicate::Uge => CmpIPredicate::Uge,
    }
}
