//! Values as their bits.

use kopt_dialects::ir::{Builder, Type, TypeKind, Value};
use kopt_dialects::ops::{arith, llvm, vector};

/// A number's bits, as an integer.
pub fn bits<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    b.bitcast(value, b.int(8 * value.ty().size_in_memory() as u32))
}

/// Whether it is a number or a vector of numbers.
pub fn is_numeric(ty: Type) -> bool {
    matches!(ty.scalar().kind(), TypeKind::Integer(_) | TypeKind::Float(_))
}

/// The same bits, as any number, vector of numbers or pointer of the same size.
pub fn reinterpret<'c>(b: Builder<'c>, value: Value<'c>, to: Type<'c>) -> Value<'c> {
    let from = value.ty();
    let as_vector = |ty: Type<'c>| if ty == ty.scalar() { ty.vector(&[1]) } else { ty };
    match () {
        () if from == to => value,
        () if from.is_pointer() => reinterpret(b, llvm::ptrtoint(b, b.int(64), value), to),
        () if to.is_pointer() => llvm::inttoptr(b, to, reinterpret(b, value, b.int(64))),
        () if from.with_scalar(to.scalar()) == to => arith::bitcast(b, to, value),
        () if from != as_vector(from) => reinterpret(b, vector::broadcast(b, as_vector(from), value), to),
        () if to != as_vector(to) => vector::extract(b, to, reinterpret(b, value, as_vector(to)), &[], &[0]),
        () => vector::bitcast(b, to, value),
    }
}

/// A value of any type, all of whose bits are 0.
pub fn zeroed<'c>(b: Builder<'c>, ty: Type<'c>) -> Value<'c> {
    match ty.scalar().as_float() {
        Some(_) => b.float_constant(ty, 0.0),
        None if is_numeric(ty) => super::zero(b, ty),
        None => llvm::mlir_zero(b, ty),
    }
}
