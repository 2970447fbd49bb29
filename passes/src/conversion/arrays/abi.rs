//! How values lie in memory, and how arrays pass into functions.

use kopt_dialects::ir::{Attr, Builder, Layout, MemRef, Type, TypeKind, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::complex;
use kopt_dialects::{Result, check_array_type};
use kopt_program::edit::Number;

use super::{Allocation, Array, Lowering, Memory};
use crate::conversion::arrays::array::memory_type;

pub fn to_memory<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    match value.ty().kind() {
        TypeKind::Complex(_) => b.pack(&[complex::re(b, value), complex::im(b, value)]),
        _ => b.resize(value, memory_type(value.ty())),
    }
}

/// The inverse of [`to_memory`]. Any byte but 0 is true.
pub fn from_memory<'c>(b: Builder<'c>, stored: Value<'c>, ty: Type<'c>) -> Value<'c> {
    match ty.scalar().kind() {
        TypeKind::Integer(1) => b.compare(stored, CmpIPredicate::Ne, 0),
        TypeKind::Complex(_) => complex::create(b, ty, b.field(stored, 0), b.field(stored, 1)),
        _ => b.resize(stored, ty),
    }
}

impl<'c, M: Memory<'c>> Lowering<'_, 'c, M> {
    /// Gives a kernel the parameters of the kernel ABI, and returns the old ones, which are still in use.
    pub(super) fn expand_kernel_parameters(&mut self) -> Result<'c, Vec<Value<'c>>> {
        let entry = self.function.entry().expect("a kernel has a body");
        let (b, old) = (Builder::at_start(entry, self.function.location()), entry.arguments());
        let (mut types, mut attributes) = (Vec::new(), Vec::new());
        for (parameter, dictionary) in old.iter().zip(self.function.parameter_attributes()) {
            let mut dictionary = Some(dictionary);
            let mut add = |ty| {
                types.push(ty);
                attributes.push(dictionary.take().unwrap_or_else(|| Attr::dictionary(*b, &[])));
                entry.insert_argument(old.len() + types.len() - 1, ty, parameter.location())
            };
            let ty = parameter.ty();
            if ty.is_memref() {
                let ty = check_array_type(ty).map_err(|reason| parameter.location().error(reason))?;
                self.arrays.insert(*parameter, array_parameter(b, &ty, M::TRACKS_ALLOCATIONS, add));
            } else {
                parameter.replace_uses(from_memory(b, add(memory_type(ty)), ty));
            }
        }
        self.function.set_signature(&types, &[]);
        self.function.set_parameter_attributes(&attributes);
        Ok(old)
    }

    /// A device function takes and returns its arrays packed.
    pub(super) fn pack_signature(&mut self) -> Result<'c> {
        let function = self.function;
        let pack = |ty: Type<'c>| match ty.is_memref() {
            true => {
                check_array_type(ty).map(|ty| Array::packed_type(function.cx(), &ty, M::TRACKS_ALLOCATIONS))
            }
            false => Ok(ty),
        };
        let pack_all = |types: Vec<_>| {
            types
                .into_iter()
                .map(|ty| pack(ty).map_err(|why| function.error(why)))
                .collect::<Result<Vec<_>>>()
        };
        let (parameters, results) = function.signature();
        function.set_signature(&pack_all(parameters)?, &pack_all(results)?);
        Ok(())
    }
}

/// The pointer to the first element, then the dynamic sizes, then the layout's dynamic strides.
fn array_parameter<'c>(
    b: Builder<'c>,
    ty: &MemRef<'c>,
    tracked: bool,
    mut add: impl FnMut(Type<'c>) -> Value<'c>,
) -> Array<'c> {
    let first = add(b.pointer());
    let mut number = |known: &Option<i64>| {
        known.map_or_else(|| Number::Dynamic(b.resize(add(b.int(64)), b.index())), Number::Static)
    };
    let sizes = ty.shape.iter().map(&mut number).collect();
    let mut array = match &ty.layout {
        Layout::Strided { strides, offset } => {
            let offset = offset.unwrap_or(0);
            let base = if offset == 0 {
                first
            } else {
                b.offset(first, memory_type(ty.element), b.i64(offset.wrapping_neg()))
            };
            let strides = strides.iter().map(number).collect();
            Array {
                element: ty.element,
                base,
                offset: Number::Static(offset),
                sizes,
                strides,
                allocation: None,
            }
        }
        _ => Array::contiguous(b, ty.element, first, sizes),
    };
    if tracked {
        let (start, bytes) = (add(b.pointer()), add(b.int(64)));
        array.allocation = Some(Allocation { start, bytes: Number::Dynamic(b.resize(bytes, b.index())) });
    }
    array
}
