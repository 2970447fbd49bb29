//! An array as SSA values, and the address of an element.

use kopt_dialects::ir::{Builder, Cx, Layout, MemRef, Type, TypeKind, Value};
use kopt_program::edit::Number;

/// Element `i` is at `base + offset + Σ i[d] * strides[d]`, counted in elements.
#[derive(Clone)]
pub struct Array<'c> {
    pub element: Type<'c>,
    /// A generic pointer. `memref.reinterpret_cast` counts from it, so the offset is not folded in.
    pub base: Value<'c>,
    pub offset: Number<'c>,
    pub sizes: Vec<Number<'c>>,
    pub strides: Vec<Number<'c>>,
    pub allocation: Option<Allocation<'c>>,
}

/// The whole of the memory that an array is a view of.
#[derive(Clone, Copy)]
pub struct Allocation<'c> {
    pub start: Value<'c>,
    pub bytes: Number<'c>,
}

impl<'c> Array<'c> {
    /// An array in row-major order.
    pub fn contiguous(b: Builder<'c>, element: Type<'c>, base: Value<'c>, sizes: Vec<Number<'c>>) -> Self {
        let strides = Number::strides_over(b, &sizes, Number::Static(1));
        Self { element, base, offset: Number::Static(0), sizes, strides, allocation: None }
    }

    /// The one place where indices become an address.
    pub fn address(&self, b: Builder<'c>, indices: &[Value<'c>]) -> Value<'c> {
        match self.position(b, indices.iter().map(|index| Number::of(*index))) {
            Number::Static(0) => self.base,
            position => b.offset(self.base, memory_type(self.element), position.value(b)),
        }
    }

    /// How many elements from the base these indices lead.
    pub fn position(&self, b: Builder<'c>, indices: impl IntoIterator<Item = Number<'c>>) -> Number<'c> {
        indices
            .into_iter()
            .zip(&self.strides)
            .fold(self.offset, |sum, (index, stride)| sum.add(b, index.mul(b, *stride)))
    }

    /// Takes the numbers that the type fixes from the type.
    pub fn with_static_parts(mut self, ty: &MemRef<'c>) -> Self {
        let fix = |number: &mut Number, known: Option<i64>| *number = known.map_or(*number, Number::Static);
        self.sizes.iter_mut().zip(&ty.shape).for_each(|(size, known)| fix(size, *known));
        match &ty.layout {
            Layout::Strided { strides, offset } => {
                self.strides.iter_mut().zip(strides).for_each(|(stride, known)| fix(stride, *known));
                fix(&mut self.offset, *offset);
            }
            _ => {
                let mut stride = Some(1i64);
                for (number, size) in self.strides.iter_mut().zip(&ty.shape).rev() {
                    fix(number, stride);
                    stride = stride.zip(*size).map(|(stride, size)| stride.wrapping_mul(size));
                }
                self.offset = Number::Static(0);
            }
        }
        self
    }

    /// The struct that an array travels in: base, offset, sizes, strides, and the allocation if it is tracked.
    pub fn packed_type(cx: Cx<'c>, ty: &MemRef<'c>, tracked: bool) -> Type<'c> {
        let mut fields = vec![cx.pointer()];
        fields.extend(vec![cx.int(64); 1 + 2 * ty.rank()]);
        fields.extend(tracked.then_some([cx.pointer(), cx.int(64)]).into_iter().flatten());
        cx.structure(&fields)
    }

    pub fn pack(&self, b: Builder<'c>) -> Value<'c> {
        let mut fields = vec![self.base];
        fields.extend(
            [&self.offset].into_iter().chain(&self.sizes).chain(&self.strides).map(|number| number.i64(b)),
        );
        fields.extend(
            self.allocation.into_iter().flat_map(|allocation| [allocation.start, allocation.bytes.i64(b)]),
        );
        b.pack(&fields)
    }

    pub fn unpack(b: Builder<'c>, packed: Value<'c>, ty: &MemRef<'c>, tracked: bool) -> Self {
        let number = |field| Number::Dynamic(b.resize(b.field(packed, field), b.index()));
        let (strides, end) = (2 + ty.rank(), 2 + 2 * ty.rank());
        let array = Self {
            element: ty.element,
            base: b.field(packed, 0),
            offset: number(1),
            sizes: (2..strides).map(number).collect(),
            strides: (strides..end).map(number).collect(),
            allocation: tracked.then(|| Allocation { start: b.field(packed, end), bytes: number(end + 1) }),
        };
        array.with_static_parts(ty)
    }
}

/// The LLVM type that holds an element type in memory, or as a kernel's parameter.
pub fn memory_type(ty: Type) -> Type {
    let cx = ty.cx();
    match ty.scalar().kind() {
        TypeKind::Integer(1) => ty.with_scalar(cx.int(8)),
        TypeKind::Index => ty.with_scalar(cx.int(64)),
        TypeKind::Complex(part) => cx.structure(&[part, part]),
        _ => ty,
    }
}
