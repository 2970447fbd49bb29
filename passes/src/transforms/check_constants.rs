//! The part of `kernel-check-program` that holds a constant of the `llvm` dialect to its type.
//!
//! Upstream's verifier lets many mismatches through. Its translation then crashes, or gives a value of another type.

use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Op, Type, TypeKind};
use kopt_dialects::ops::{arith, llvm};
use kopt_program::Program;

pub fn check<'c>(op: Op<'c>, program: &Program<'c>) -> Result<'c> {
    let value = op.attribute("value");
    // The translation says what is wrong with a global's own resource, and crashes on any other that it cannot read.
    let is_constant = op.is::<llvm::ConstantOp>() || op.is::<arith::ConstantOp>();
    if is_constant && value.is_some_and(Attr::is_resource) {
        return Err(op.error("only a global can hold a dense_resource; write dense<…>"));
    }
    let ty = match op.cast::<llvm::GlobalOp>() {
        Some(global) => global.global_type(),
        None if op.is::<llvm::ConstantOp>() => op.result().ty(),
        None => return Ok(()),
    };
    match value {
        Some(value) if !fits(value, ty, program) => {
            Err(op.error(format!("the value of this '{}' is no {ty}; {}", op.name(), remedy(ty))))
        }
        _ => Ok(()),
    }
}

fn fits<'c>(value: Attr<'c>, ty: Type<'c>, program: &Program<'c>) -> bool {
    if let (Some(number), TypeKind::Integer(bits)) = (value.as_i64(), ty.kind()) {
        // Upstream's conversions leave an `index`, or an integer of another width. `true` could be 1 or -1.
        let is_in_range =
            bits >= 64 || (-1 << bits.saturating_sub(1)..1 << bits).contains(&i128::from(number));
        is_in_range && (bits == 1 || value.value_type() != ty.cx().int(1))
    } else if value.is_number() {
        is_held_as(value.value_type(), ty)
    } else if let Some((shape, element)) = value.as_elements() {
        let (sizes, innermost) = nesting(ty);
        let has_shape = !sizes.is_empty() && (shape == sizes || shape.is_empty() && sizes == [1]);
        // Of floats, only those that LLVM lacks can be listed for integers.
        has_shape && is_held_as(element, innermost) && (element.as_float().is_none() || element == innermost)
    } else if let Some(bytes) = value.as_bytes() {
        ty.as_llvm_array() == Some((bytes.len() as i64, ty.cx().int(8)))
    } else if let Some(members) = value.as_array() {
        let array = ty.as_llvm_array().filter(|&(length, _)| length == members.len() as i64);
        let types = ty.fields().or(array.map(|(_, element)| vec![element; members.len()]));
        types.is_some_and(|types| {
            types.len() == members.len()
                && members.iter().zip(types).all(|(&it, ty)| !it.is_resource() && fits(it, ty, program))
        })
    } else if let Some(name) = value.as_symbol() {
        ty == ty.cx().pointer() && program.lookup::<llvm::LLVMFuncOp>(name).is_some()
    } else {
        matches!(&*value.to_string(), "#llvm.zero" | "#llvm.undef")
    }
}

/// Whether `ty` is how the dialect holds a number of the type `number`.
fn is_held_as<'c>(number: Type<'c>, ty: Type<'c>) -> bool {
    match (number.kind(), ty.kind()) {
        (TypeKind::Complex(part), _) => ty.fields() == Some(vec![part; 2]),
        (TypeKind::Index, TypeKind::Integer(bits)) => bits == 64,
        (_, TypeKind::Integer(bits)) => number == ty || number.float_width() == Some(bits),
        _ => number == ty && ty.float_width().is_some(),
    }
}

/// The sizes of nested arrays and vectors, and what the innermost holds.
fn nesting(mut ty: Type) -> (Vec<i64>, Type) {
    let mut sizes = Vec::new();
    while let Some((length, element)) = ty.as_llvm_array() {
        sizes.push(length);
        ty = element;
    }
    if let TypeKind::Vector(shape, _) = ty.kind() {
        sizes.extend(shape);
    }
    (sizes, ty.scalar())
}

fn remedy(ty: Type) -> String {
    match (ty.kind(), nesting(ty)) {
        (TypeKind::Integer(_) | TypeKind::Float(_), _) => format!("write a number of the type {ty}"),
        (TypeKind::Vector(..), (_, lane)) if !lane.is_pointer() => format!("write dense<…> : {ty}"),
        (_, (sizes, element)) if element.bits().is_some() && !element.is_pointer() => {
            format!("write dense<…> : {}", element.tensor(&sizes))
        }
        _ if ty.fields().is_some() => "write a list, with a value of its own type for each field".into(),
        _ => "build it from llvm.mlir.zero, llvm.mlir.addressof or llvm.insertvalue".into(),
    }
}
