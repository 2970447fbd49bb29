//! The arrays of a trial run: where each lives, and which cell an access means.

use std::rc::Rc;

use kopt_dialects::ir::{DYNAMIC, MemRef, Op, Type, Value};
use kopt_dialects::ops::{kernel, memref};
use kopt_program::space::Space;

use super::{Datum, GUESS, Thread};
use crate::accesses::is_local_array;
use crate::arrays::kept_dimensions;

/// The allocation behind a view, by the op that declares it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home<'c> {
    /// `None` is the launch's dynamic shared memory.
    Shared(Option<Op<'c>>),
    Local(Op<'c>),
    Elsewhere,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell<'c> {
    pub home: Home<'c>,
    byte: i64,
}

/// Element `i` is `offset + Σ i[d] * strides[d]` elements past the byte `base`.
#[derive(Clone)]
pub(super) struct View<'c> {
    home: Home<'c>,
    element_bytes: i64,
    base: i64,
    offset: i64,
    sizes: Vec<i64>,
    strides: Vec<i64>,
}

impl<'c> View<'c> {
    /// A contiguous array, if the type is an array's.
    pub fn whole(home: Home<'c>, ty: Type<'c>) -> Option<Datum<'c>> {
        let ty = ty.as_memref()?;
        let sizes = ty.shape.iter().map(|size| size.unwrap_or(GUESS)).collect();
        Some(Datum::Array(Rc::new(Self::contiguous(home, &ty, sizes))))
    }

    /// A kernel's array of these sizes.
    pub fn argument(ty: Type<'c>, sizes: Vec<i64>) -> Datum<'c> {
        let ty = ty.as_memref().expect("only an array has sizes");
        let sizes = ty.shape.iter().zip(sizes).map(|(fixed, size)| fixed.unwrap_or(size)).collect();
        Datum::Array(Rc::new(Self::contiguous(Home::Elsewhere, &ty, sizes)))
    }

    fn contiguous(home: Home<'c>, ty: &MemRef, sizes: Vec<i64>) -> Self {
        let stride = |axis: usize| sizes[axis + 1..].iter().copied().fold(1, i64::wrapping_mul);
        let strides = (0..sizes.len()).map(stride).collect();
        Self { home, element_bytes: ty.element.size_in_memory() as i64, base: 0, offset: 0, sizes, strides }
    }

    /// `None` outside the view, where only a wrong guess leads.
    pub fn cell(&self, indices: &[i64]) -> Option<Cell<'c>> {
        let is_inside = indices.iter().zip(&self.sizes).all(|(index, &size)| (0..size).contains(index));
        is_inside.then(|| Cell { home: self.home, byte: self.byte(indices) })
    }

    fn position(&self, indices: &[i64]) -> i64 {
        let terms = indices.iter().zip(&self.strides).map(|(index, stride)| index.wrapping_mul(*stride));
        terms.fold(self.offset, i64::wrapping_add)
    }

    fn byte(&self, indices: &[i64]) -> i64 {
        self.position(indices).wrapping_mul(self.element_bytes).wrapping_add(self.base)
    }
}

impl<'c> Thread<'_, 'c> {
    /// The first result of an op that makes an array or a view, or asks for a size.
    pub(super) fn view(&mut self, op: Op<'c>) -> Option<Datum<'c>> {
        use memref::Any;
        let result = op.results().next()?;
        if op.is::<kernel::DynamicSharedOp>() {
            // As long as any launch could make it.
            let view = View::contiguous(Home::Shared(None), &result.ty().as_memref()?, vec![GUESS * GUESS]);
            return Some(Datum::Array(Rc::new(view)));
        }
        let Some(Datum::Array(source)) = op.operands().next().map(|source| self.datum(source)) else {
            return View::whole(self.home(op), result.ty());
        };
        let ty = || result.ty().as_memref();
        if let Some(op) = op.cast::<kernel::ReinterpretOp>() {
            let base = source.byte(&[]).wrapping_add(self.datum(op.offset()).as_integer()?);
            return Some(Datum::Array(Rc::new(View {
                base,
                ..View::contiguous(source.home, &ty()?, Vec::new())
            })));
        }
        let view = match Any::of(op)? {
            Any::Dim(op) => {
                let dimension = self.datum(op.index()).as_integer()?;
                return source.sizes.get(dimension as usize).copied().map(Datum::Integer);
            }
            Any::Cast(_) | Any::MemorySpaceCast(_) | Any::AssumeAlignment(_) => View::clone(&source),
            Any::SubView(op) => self.subview(&source, op, &ty()?)?,
            Any::ReinterpretCast(op) => View {
                offset: self.mixed(op.static_offsets(), op.offsets())?[0],
                sizes: self.mixed(op.static_sizes(), op.sizes())?,
                strides: self.mixed(op.static_strides(), op.strides())?,
                ..View::clone(&source)
            },
            Any::ExtractStridedMetadata(_) => return self.metadata(op, &source),
            Any::View(op) => {
                let shape = ty()?.shape.iter().map(|size| size.unwrap_or(DYNAMIC)).collect();
                let view = View::contiguous(source.home, &ty()?, self.mixed(shape, op.sizes())?);
                View { base: source.byte(&[self.datum(op.byte_shift()).as_integer()?]), ..view }
            }
            Any::ExpandShape(op) => {
                let sizes = self.mixed(op.static_output_shape(), op.output_shape())?;
                View { base: source.byte(&[]), ..View::contiguous(source.home, &ty()?, sizes) }
            }
            Any::CollapseShape(_) => View {
                base: source.byte(&[]),
                ..View::contiguous(source.home, &ty()?, ty()?.static_shape()?)
            },
            _ => return None,
        };
        Some(Datum::Array(Rc::new(view)))
    }

    fn home(&self, op: Op<'c>) -> Home<'c> {
        let space = op.result().ty().as_memref().and_then(|ty| Space::of(&ty));
        match op.cast::<memref::GetGlobalOp>() {
            Some(op) if space == Some(Space::Shared) => {
                Home::Shared(self.program.lookup::<memref::GlobalOp>(op.name()).map(|global| *global))
            }
            None if op.is::<kernel::SharedArrayOp>() => Home::Shared(Some(op)),
            None if is_local_array(op) => Home::Local(op),
            _ => Home::Elsewhere,
        }
    }

    fn subview(&self, source: &View<'c>, op: memref::SubViewOp<'c>, ty: &MemRef) -> Option<View<'c>> {
        let offset = source.position(&self.mixed(op.static_offsets(), op.offsets())?);
        let sizes = self.mixed(op.static_sizes(), op.sizes())?;
        let steps = self.mixed(op.static_strides(), op.strides())?;
        let kept = kept_dimensions(op, ty);
        Some(View {
            offset,
            sizes: kept.iter().map(|&axis| sizes[axis]).collect(),
            strides: kept.iter().map(|&axis| source.strides[axis].wrapping_mul(steps[axis])).collect(),
            ..source.clone()
        })
    }

    /// Learns the numbers that follow the op's first result, and returns that.
    fn metadata(&mut self, op: Op<'c>, source: &View<'c>) -> Option<Datum<'c>> {
        let numbers = [&[source.offset], &source.sizes[..], &source.strides].concat();
        self.values.extend(op.results().skip(1).zip(numbers.into_iter().map(Datum::Integer)));
        Some(Datum::Array(Rc::new(View {
            offset: 0,
            sizes: Vec::new(),
            strides: Vec::new(),
            ..source.clone()
        })))
    }

    /// Numbers of which the op holds some, and takes the others as operands.
    fn mixed(&self, stored: Vec<i64>, given: Vec<Value<'c>>) -> Option<Vec<i64>> {
        let mut given = self.integers(given)?.into_iter();
        stored.into_iter().map(|number| MemRef::known(number).or_else(|| given.next())).collect()
    }
}
