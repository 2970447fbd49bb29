//! The ops that make an array, or a view of one, or ask about its shape.

use std::iter::successors;
use std::ops::Range;

use kopt_analysis::arrays::kept_dimensions;
use kopt_dialects::ir::{Attr, Builder, Layout, MemRef, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::memref::{self, Any};
use kopt_dialects::ops::{kernel, llvm};
use kopt_dialects::{Result, check_array_type};
use kopt_program::attributes;
use kopt_program::edit::Number;

use super::{Allocation, Array, Lowering, Memory};

impl<'c, M: Memory<'c>> Lowering<'_, 'c, M> {
    /// Lowers `op` if it is such an op.
    pub(super) fn lower_view(&mut self, op: Op<'c>) -> Result<'c, bool> {
        let b = Builder::before(op);
        if let Some(answer) = self.query(b, op) {
            op.replace(&[answer]);
            return Ok(true);
        }
        let Some(result) = op.results().find(|result| result.ty().is_memref()) else { return Ok(false) };
        let ty = check_array_type(result.ty()).map_err(|reason| op.error(reason))?;
        let array = match self.allocate(b, op, &ty)? {
            Some(array) => array,
            None => {
                let Some(view) = self.view(b, op, &ty) else { return Ok(false) };
                let view = view.with_static_parts(&ty);
                // The last two only name an address, which an empty array also has.
                if !op.is::<memref::MemorySpaceCastOp>()
                    && !op.is::<memref::ExtractStridedMetadataOp>()
                    && !op.is::<kernel::ReinterpretOp>()
                {
                    self.memory.view(b, &view);
                }
                view
            }
        };
        self.arrays.insert(result, array);
        self.dead.push(op);
        Ok(true)
    }

    fn query(&self, b: Builder<'c>, op: Op<'c>) -> Option<Value<'c>> {
        let source = || self.array(op.operand(0));
        if attributes::is_heap_cast(op)
            && op.operand_count() == 1
            && op.results().map(Value::ty).eq([b.pointer()])
        {
            return self.arrays.get(&op.operand(0)).map(|array| array.base);
        }
        Some(match Any::of(op)? {
            Any::Rank(_) => b.constant(b.index(), source().sizes.len() as i64),
            Any::Dim(op) => size(b, &source().sizes, op.index()),
            Any::ExtractAlignedPointerAsIndex(_) => {
                b.resize(llvm::ptrtoint(b, b.int(64), source().base), b.index())
            }
            _ => return None,
        })
    }

    fn allocate(&mut self, b: Builder<'c>, op: Op<'c>, ty: &MemRef<'c>) -> Result<'c, Option<Array<'c>>> {
        let bytes =
            || ty.size_in_memory().ok_or_else(|| op.error(format!("'{}' needs a static shape", op.name())));
        let base = match (Any::of(op), kernel::Any::of(op)) {
            (Some(Any::GetGlobal(op)), _) => {
                let global = self.program.lookup(op.name()).expect("the verifier has found the global");
                self.memory.variable(self.program, b, global)?
            }
            (Some(Any::Alloca(op)), _) => self.local(*op, bytes()?, ty, op.alignment())?,
            (_, Some(kernel::Any::LocalArray(op))) => {
                self.local(*op, bytes()?, ty, op.alignment().map(i64::from))?
            }
            (_, Some(kernel::Any::DynamicShared(op))) => return self.dynamic_shared(b, op, ty).map(Some),
            (_, Some(kernel::Any::ArrayAt(op))) => return Ok(Some(self.at_pointer(b, op.pointer(), ty))),
            _ if attributes::is_heap_cast(op) && op.results().count() == 1 => {
                return Ok(self.on_heap(b, op, ty));
            }
            _ => return Ok(None),
        };
        let array = Array::contiguous(b, ty.element, base, Number::mixed(ty.shape.clone(), Vec::new()));
        let allocation = Allocation { start: base, bytes: Number::Static(bytes()? as i64) };
        Ok(Some(Array { allocation: M::TRACKS_ALLOCATIONS.then_some(allocation), ..array }))
    }

    /// A pointer that evidently comes from an array keeps its allocation, however far it has moved.
    fn at_pointer(&mut self, b: Builder<'c>, pointer: Value<'c>, ty: &MemRef<'c>) -> Array<'c> {
        let mut sources = successors(Some(pointer), |it| Some(it.defined_by::<llvm::GEPOp>()?.base()));
        let known = sources.find_map(|source| self.pointers.get(&source).copied());
        let allocation = known.or_else(|| self.memory.locate(b, pointer));
        Array { allocation, ..Array::contiguous(b, ty.element, pointer, Vec::new()) }
    }

    fn on_heap(&mut self, b: Builder<'c>, cast: Op<'c>, ty: &MemRef<'c>) -> Option<Array<'c>> {
        let &[start, bytes, ref sizes @ ..] = &Vec::from_iter(cast.operands())[..] else { return None };
        let sizes = Number::mixed(ty.shape.clone(), sizes.to_vec());
        let are_indices = cast.operands().skip(1).all(|number| number.ty() == b.index());
        (start.ty() == b.pointer() && are_indices && sizes.len() == ty.rank()).then_some(())?;
        let allocation = Allocation { start, bytes: Number::Dynamic(bytes) };
        self.memory.adopt(b, allocation);
        let array = Array::contiguous(b, ty.element, start, sizes);
        Some(Array { allocation: M::TRACKS_ALLOCATIONS.then_some(allocation), ..array })
    }

    fn dynamic_shared(
        &mut self,
        b: Builder<'c>,
        op: kernel::DynamicSharedOp<'c>,
        ty: &MemRef<'c>,
    ) -> Result<'c, Array<'c>> {
        let alignment = op.alignment().unwrap_or(1).max(16) as u64;
        let (start, bytes) = self.memory.dynamic_shared(self.program, b, alignment)?;
        let length = arith::divui(b, bytes, b.constant(b.index(), ty.element.size_in_memory() as i64));
        let array = Array::contiguous(b, ty.element, start, vec![Number::Dynamic(length)]);
        let allocation = Allocation { start, bytes: Number::Dynamic(bytes) };
        Ok(Array { allocation: M::TRACKS_ALLOCATIONS.then_some(allocation), ..array })
    }

    /// In the entry block, so that a loop does not grow the stack.
    fn local(
        &mut self,
        op: Op<'c>,
        bytes: u64,
        ty: &MemRef<'c>,
        alignment: Option<i64>,
    ) -> Result<'c, Value<'c>> {
        if ty.layout != Layout::Identity {
            return Err(op.error("a local array must have the identity layout"));
        }
        let entry = Builder::at_start(self.function.entry().expect("the function has a body"), op.location());
        self.memory.local(
            self.program,
            entry,
            bytes,
            ty.element.alignment_in_memory().max(alignment.unwrap_or(1) as u64),
        )
    }

    fn view(&self, b: Builder<'c>, op: Op<'c>, ty: &MemRef<'c>) -> Option<Array<'c>> {
        let source = self.arrays.get(&op.operands().next()?)?.clone();
        if let Some(op) = op.cast::<kernel::ReinterpretOp>() {
            let base = b.offset(source.address(b, &[]), b.int(8), op.offset());
            return Some(Array {
                allocation: source.allocation,
                ..Array::contiguous(b, ty.element, base, Vec::new())
            });
        }
        Some(match Any::of(op)? {
            Any::Cast(_) | Any::MemorySpaceCast(_) | Any::AssumeAlignment(_) => source,
            Any::SubView(op) => subview(b, source, op, ty),
            Any::ReinterpretCast(op) => Array {
                offset: Number::stored(op.static_offsets(), op.offsets())[0],
                sizes: Number::stored(op.static_sizes(), op.sizes()),
                strides: Number::stored(op.static_strides(), op.strides()),
                ..source
            },
            Any::ExtractStridedMetadata(op) => {
                let numbers =
                    [source.offset].into_iter().chain(source.sizes.clone()).chain(source.strides.clone());
                op.results()
                    .skip(1)
                    .zip(numbers)
                    .for_each(|(result, number)| result.replace_uses(number.value(b)));
                Array { offset: Number::Static(0), sizes: Vec::new(), strides: Vec::new(), ..source }
            }
            Any::Transpose(op) => {
                let order: Vec<_> =
                    op.permutation().as_dimension_map()?.into_iter().collect::<Option<_>>()?;
                let permute = |numbers: &[Number<'c>]| order.iter().map(|&from| numbers[from]).collect();
                Array { sizes: permute(&source.sizes), strides: permute(&source.strides), ..source }
            }
            Any::CollapseShape(op) => collapse(b, source, &groups(op.reassociation())?),
            Any::ExpandShape(op) => {
                let sizes = Number::stored(op.static_output_shape(), op.output_shape());
                let mut strides = vec![Number::Static(1); sizes.len()];
                for (group, stride) in groups(op.reassociation())?.into_iter().zip(&source.strides) {
                    strides[group.clone()].copy_from_slice(&Number::strides_over(b, &sizes[group], *stride));
                }
                Array { sizes, strides, ..source }
            }
            Any::View(op) => {
                let (base, sizes) =
                    (source.address(b, &[op.byte_shift()]), Number::mixed(ty.shape.clone(), op.sizes()));
                Array { allocation: source.allocation, ..Array::contiguous(b, ty.element, base, sizes) }
            }
            _ => return None,
        })
    }
}

/// The size of a dimension; 0 for one that the array does not have.
fn size<'c>(b: Builder<'c>, sizes: &[Number<'c>], dimension: Value<'c>) -> Value<'c> {
    if let Some(size) = dimension.as_constant().and_then(|dimension| sizes.get(dimension as usize)) {
        return size.value(b);
    }
    (0..).zip(sizes).fold(b.constant(b.index(), 0), |otherwise, (index, size)| {
        arith::select(b, b.compare(dimension, CmpIPredicate::Eq, index), size.value(b), otherwise)
    })
}

fn subview<'c>(b: Builder<'c>, source: Array<'c>, op: memref::SubViewOp<'c>, ty: &MemRef<'c>) -> Array<'c> {
    let offset = source.position(b, Number::stored(op.static_offsets(), op.offsets()));
    let (all_sizes, steps) =
        (Number::stored(op.static_sizes(), op.sizes()), Number::stored(op.static_strides(), op.strides()));
    let kept = kept_dimensions(op, ty).into_iter();
    let (sizes, strides) =
        kept.map(|axis| (all_sizes[axis], source.strides[axis].mul(b, steps[axis]))).unzip();
    Array { offset, sizes, strides, ..source }
}

fn collapse<'c>(b: Builder<'c>, source: Array<'c>, groups: &[Range<usize>]) -> Array<'c> {
    let merge = |group: &Range<usize>| {
        let dimensions =
            group.clone().rev().map(|dimension| (source.sizes[dimension], source.strides[dimension]));
        // The stride is that of the innermost dimension that is longer than 1: the others' may be anything.
        dimensions.fold(
            (Number::Static(1), Number::Static(1)),
            |(inner_size, inner_stride), (size, stride)| {
                let stride = match inner_size {
                    Number::Static(1) => stride,
                    Number::Static(_) => inner_stride,
                    Number::Dynamic(inner_size) => {
                        let is_unit = b.compare(inner_size, CmpIPredicate::Eq, 1);
                        Number::Dynamic(arith::select(b, is_unit, stride.value(b), inner_stride.value(b)))
                    }
                };
                (inner_size.mul(b, size), stride)
            },
        )
    };
    let (sizes, strides) = groups.iter().map(merge).unzip();
    Array { sizes, strides, ..source }
}

/// The runs of dimensions that a reshape joins or splits.
fn groups(reassociation: Attr) -> Option<Vec<Range<usize>>> {
    let range = |group: Attr| {
        let dimensions = group.as_array()?;
        let first = dimensions.first()?.as_i64()? as usize;
        Some(first..first + dimensions.len())
    };
    reassociation.as_array()?.into_iter().map(range).collect()
}
