//! LLVM's instructions on numbers and vectors as those of `arith` and `vector`.
//!
//! Where LLVM's result is undefined or poison, any value will do: `undef` becomes 0, and [`freeze`](super::freeze) its operand.

use kopt_analysis::accesses::is_speculatable;
use kopt_dialects::ir::{Attr, Builder, DYNAMIC, Op, Type, TypeKind, Value};
use kopt_dialects::ops::{arith, vector};
use kopt_program::edit::{is_numeric, reinterpret, zeroed};

pub fn raise<'c>(b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
    let (ty, x) = (op.results().next()?.ty(), |index| op.operand(index));
    let name = op.name().strip_prefix("llvm.")?;
    let has_pointers = op.operands().any(|operand| operand.ty().scalar().is_pointer());
    Some(match name {
        "mlir.constant" => constant(b, ty, op.attribute("value")?)?,
        "mlir.zero" | "mlir.undef" | "mlir.poison" if is_numeric(ty) => zeroed(b, ty),
        "freeze" => x(0),
        "bitcast" => reinterpret(b, x(0), ty),
        "extractelement" => {
            let (dynamic, fixed) = lane(b, x(1), x(0));
            vector::extract(b, ty, x(0), dynamic.as_slice(), &[fixed])
        }
        "insertelement" => {
            let (dynamic, fixed) = lane(b, x(2), x(0));
            vector::insert(b, x(1), x(0), dynamic.as_slice(), &[fixed])
        }
        "shufflevector" => {
            let mask = op.attribute("mask")?.as_i32s()?.into_iter().map(|lane| lane.max(0).into());
            vector::shuffle(b, ty, x(0), x(1), &Vec::from_iter(mask))
        }
        "icmp" if has_pointers => return None,
        _ => {
            // Both dialects number their predicates alike.
            let new = b.respell(op, counterpart(op, name)?, &["predicate"]);
            copy_flags(op, new);
            new.result()
        }
    })
}

fn counterpart(op: Op, name: &str) -> Option<&'static str> {
    Some(match name {
        // These two are linear, as the flag shows.
        "or" if op.attribute("isDisjoint").is_some() => "arith.addi",
        "zext" if op.attribute("nonNeg").is_some() => "arith.extsi",
        "add" => "arith.addi",
        "sub" => "arith.subi",
        "mul" => "arith.muli",
        "sdiv" => "arith.divsi",
        "udiv" => "arith.divui",
        "srem" => "arith.remsi",
        "urem" => "arith.remui",
        "and" => "arith.andi",
        "or" => "arith.ori",
        "xor" => "arith.xori",
        "shl" => "arith.shli",
        "ashr" => "arith.shrsi",
        "lshr" => "arith.shrui",
        "fadd" => "arith.addf",
        "fsub" => "arith.subf",
        "fmul" => "arith.mulf",
        "fdiv" => "arith.divf",
        "frem" => "arith.remf",
        "fneg" => "arith.negf",
        "icmp" => "arith.cmpi",
        "fcmp" => "arith.cmpf",
        "select" => "arith.select",
        "sext" => "arith.extsi",
        "zext" => "arith.extui",
        "trunc" => "arith.trunci",
        "fpext" => "arith.extf",
        "fptrunc" => "arith.truncf",
        "sitofp" => "arith.sitofp",
        "uitofp" => "arith.uitofp",
        "fptosi" => "arith.fptosi",
        "fptoui" => "arith.fptoui",
        _ => return None,
    })
}

/// Keeps the fast-math flags, and the promise of no signed overflow, with which libNVVM widens a counter.
pub fn copy_flags<'c>(old: Op<'c>, new: Op<'c>) {
    const NO_SIGNED_WRAP: i64 = 1;
    let flags = old.attribute("fastmathFlags").and_then(Attr::as_arith_fastmath);
    if let Some(flags) = flags.filter(|_| new.attribute("fastmath").is_some()) {
        new.set_attribute("fastmath", flags);
    }
    if old.property("overflowFlags").and_then(Attr::as_i64).is_some_and(|flags| flags & NO_SIGNED_WRAP != 0) {
        new.promise_no_signed_wrap();
    }
}

fn constant<'c>(b: Builder<'c>, ty: Type<'c>, value: Attr<'c>) -> Option<Value<'c>> {
    match ty.kind() {
        _ if (value.is_number() || value.is_dense()) && value.value_type() == ty => {
            Some(arith::constant(b, value))
        }
        TypeKind::Integer(_) => Some(b.constant(ty, value.as_i64()?)),
        _ => None,
    }
}

/// A position in a vector, as `vector.extract` takes it.
fn lane<'c>(b: Builder<'c>, index: Value<'c>, vector: Value<'c>) -> (Option<Value<'c>>, i64) {
    let lanes = if let TypeKind::Vector(shape, _) = vector.ty().kind() { shape[0] } else { 0 };
    match index.as_constant().filter(|lane| (0..lanes).contains(lane)) {
        Some(lane) => (None, lane),
        None => (Some(b.resize(index, b.index())), DYNAMIC),
    }
}

/// The simulator reports a division by zero even if nothing uses the quotient.
pub fn cannot_fault(op: Op) -> bool {
    op.dialect() != "arith" || is_speculatable(op)
}
