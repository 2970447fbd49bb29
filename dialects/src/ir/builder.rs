//! Making ops.

use std::cmp::Ordering;
use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::{Attr, Block, Cx, Location, Nullable, Op, Region, Type, TypeKind, Value};
use crate::ffi::{lend, mlir};
use crate::ops::arith::CmpIPredicate;
use crate::ops::{arith, llvm, scf};

/// A place to insert ops, and the location to give them. Ops come out in the order that they are built.
///
/// It dereferences to its context, so `b.int(32)` is a type.
#[derive(Clone, Copy)]
pub struct Builder<'c> {
    cx: Cx<'c>,
    block: Block<'c>,
    /// `None` is the end of the block.
    before: Option<Op<'c>>,
    pub location: Location<'c>,
}

/// For each value that a clone must not use, the one to use in its place.
pub type Mapping<'c> = FxHashMap<Value<'c>, Value<'c>>;

/// An op as the generated builders describe it.
pub(crate) struct OpState<'a, 'c> {
    pub name: &'a str,
    /// In groups; `None` has MLIR infer them.
    pub results: Option<&'a [&'a [Type<'c>]]>,
    pub operands: &'a [&'a [Value<'c>]],
    /// Whether the op records the size of each group of operands.
    pub segmented: bool,
    pub attributes: &'a [(&'a str, Attr<'c>)],
    pub regions: usize,
    pub successors: &'a [Block<'c>],
}

impl<'c> Builder<'c> {
    /// Before `op`, with its location.
    pub fn before(op: Op<'c>) -> Self {
        Self { before: Some(op), ..Self::at_end(op.block(), op.location()) }
    }

    /// After `op`, with its location.
    pub fn after(op: Op<'c>) -> Self {
        Self { before: op.next(), ..Self::before(op) }
    }

    pub fn at_start(block: Block<'c>, location: Location<'c>) -> Self {
        Self { before: block.first(), ..Self::at_end(block, location) }
    }

    pub fn at_end(block: Block<'c>, location: Location<'c>) -> Self {
        Self { cx: location.cx(), block, before: None, location }
    }

    /// The op that holds the insertion point.
    pub fn parent(self) -> Op<'c> {
        self.block.parent()
    }

    /// Moves an op here.
    pub fn take(self, op: Op<'c>) {
        mlir!(mlirOperationRemoveFromParent(op.raw));
        self.insert(op);
    }

    /// Copies an op here, with its operands replaced by `mapping`, which learns the copy's results.
    pub fn clone_op(self, op: Op<'c>, mapping: &mut Mapping<'c>) -> Op<'c> {
        let copy = Op::wrap(mlir!(mlirOperationClone(op.raw)));
        self.insert(copy);
        for user in copy.descendants().into_iter().chain([copy]) {
            for (index, operand) in user.operands().enumerate() {
                user.set_operand(index, mapping.get(&operand).copied().unwrap_or(operand));
            }
        }
        mapping.extend(op.results().zip(copy.results()));
        copy
    }

    /// An op of another name, with the operands, result types and successors of `op`, and these of its attributes.
    pub fn respell(self, op: Op<'c>, name: &'static str, attributes: &[&'static str]) -> Op<'c> {
        let attributes = attributes.iter().filter_map(|&name| Some((name, op.attribute(name)?)));
        self.create(OpState {
            name,
            results: Some(&[&Vec::from_iter(op.results().map(Value::ty))]),
            operands: &[&Vec::from_iter(op.operands())],
            segmented: false,
            attributes: &Vec::from_iter(attributes),
            regions: 0,
            successors: &Vec::from_iter(op.successors()),
        })
    }

    pub(crate) fn create(self, op: OpState<'_, 'c>) -> Op<'c> {
        let mut state = mlir!(mlirOperationStateGet(lend(op.name), self.location.raw));
        match op.results {
            None => mlir!(mlirOperationStateEnableResultTypeInference(&mut state)),
            Some(groups) => groups.iter().for_each(|types| {
                mlir!(mlirOperationStateAddResults(&mut state, types.len() as isize, types.as_ptr().cast()));
            }),
        }
        for values in op.operands {
            mlir!(mlirOperationStateAddOperands(&mut state, values.len() as isize, values.as_ptr().cast()));
        }
        let segments = op.segmented.then(|| {
            let sizes: Vec<_> = op.operands.iter().map(|group| group.len() as i32).collect();
            ("operandSegmentSizes", Attr::i32s(self.cx, &sizes))
        });
        for (name, value) in op.attributes.iter().chain(&segments) {
            mlir!(mlirOperationStateAddAttributes(&mut state, 1, &value.named(name)));
        }
        for _ in 0..op.regions {
            mlir!(mlirOperationStateAddOwnedRegions(&mut state, 1, &mlir!(mlirRegionCreate())));
        }
        mlir!(mlirOperationStateAddSuccessors(
            &mut state,
            op.successors.len() as isize,
            op.successors.as_ptr().cast()
        ));
        let created = Op::wrap(mlir!(mlirOperationCreate(&mut state))).non_null();
        let created = created.unwrap_or_else(|| panic!("the operands of {} give it no result type", op.name));
        self.insert(created);
        created
    }

    fn insert(self, op: Op<'c>) {
        match self.before {
            Some(before) => mlir!(mlirBlockInsertOwnedOperationBefore(self.block.raw, before.raw, op.raw)),
            None => mlir!(mlirBlockAppendOwnedOperation(self.block.raw, op.raw)),
        }
    }
}

/// Constants, comparisons and casts.
impl<'c> Builder<'c> {
    /// An integer or an index, in every lane if `ty` is a vector.
    pub fn constant(self, ty: Type<'c>, value: i64) -> Value<'c> {
        self.splat(ty, Attr::integer(ty.scalar(), value))
    }

    /// A float, in every lane if `ty` is a vector.
    pub fn float_constant(self, ty: Type<'c>, value: f64) -> Value<'c> {
        self.splat(ty, Attr::float(ty.scalar(), value))
    }

    pub fn i32(self, value: i32) -> Value<'c> {
        self.constant(self.int(32), value.into())
    }

    pub fn i64(self, value: i64) -> Value<'c> {
        self.constant(self.int(64), value)
    }

    pub fn bool(self, value: bool) -> Value<'c> {
        self.constant(self.int(1), value.into())
    }

    /// Compares an integer with a constant.
    pub fn compare(self, value: Value<'c>, predicate: CmpIPredicate, constant: i64) -> Value<'c> {
        arith::cmpi(self, predicate, value, self.constant(value.ty(), constant))
    }

    pub fn not(self, value: Value<'c>) -> Value<'c> {
        arith::xori(self, value, self.constant(value.ty(), -1))
    }

    /// Truncates or zero-extends an integer or an index to `ty`.
    pub fn resize(self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        match (value.ty().scalar().kind(), ty.scalar().kind()) {
            (from, to) if from == to => value,
            (TypeKind::Integer(from), TypeKind::Integer(to)) if from < to => arith::extui(self, ty, value),
            (TypeKind::Integer(_), TypeKind::Integer(_)) => arith::trunci(self, ty, value),
            _ => arith::index_castui(self, ty, value),
        }
    }

    /// Truncates or sign-extends an integer or an index to `ty`.
    pub fn resize_signed(self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        match (value.ty().kind(), ty.kind()) {
            (from, to) if from == to => value,
            (TypeKind::Integer(from), TypeKind::Integer(to)) if from < to => arith::extsi(self, ty, value),
            (TypeKind::Integer(_), TypeKind::Integer(_)) => arith::trunci(self, ty, value),
            _ => arith::index_cast(self, ty, value),
        }
    }

    /// Rounds or extends a float to `ty`, which is the same type or has another width.
    pub fn resize_float(self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        match value.ty().bits().cmp(&ty.bits()) {
            Ordering::Less => arith::extf(self, ty, value),
            Ordering::Equal => value,
            Ordering::Greater => arith::truncf(self, ty, value),
        }
    }

    /// The same bits as another type of the same shape.
    pub fn bitcast(self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        if value.ty() == ty { value } else { arith::bitcast(self, ty, value) }
    }

    /// An `!llvm.struct` of these values.
    pub fn pack(self, fields: &[Value<'c>]) -> Value<'c> {
        let ty = self.structure(&Value::types(fields));
        (0..).zip(fields).fold(llvm::mlir_poison(self, ty), |packed, (i, field)| {
            llvm::insertvalue(self, packed, *field, &[i])
        })
    }

    /// A field of an `!llvm.struct`.
    pub fn field(self, packed: Value<'c>, index: usize) -> Value<'c> {
        llvm::extractvalue(self, packed.ty().field(index), packed, &[index as i64])
    }

    /// `pointer + index` elements of type `element`, wrapping like integers.
    pub fn offset(self, pointer: Value<'c>, element: Type<'c>, index: Value<'c>) -> Value<'c> {
        const GIVEN_AS_OPERAND: i32 = i32::MIN;
        llvm::getelementptr(
            self,
            pointer.ty(),
            pointer,
            &[self.resize(index, self.int(64))],
            &[GIVEN_AS_OPERAND],
            element,
        )
    }

    fn splat(self, ty: Type<'c>, lane: Attr<'c>) -> Value<'c> {
        arith::constant(self, if ty == ty.scalar() { lane } else { Attr::splat(ty, lane) })
    }
}

/// Structured control flow. Each closure builds a body and returns what it yields.
impl<'c> Builder<'c> {
    pub fn if_then(self, condition: Value<'c>, then: impl FnOnce(Self)) {
        let op = scf::IfOp::build(self, &[], condition);
        self.fill(op.then_region(), &[], |b, _| {
            then(b);
            Vec::new()
        });
    }

    pub fn if_else(
        self,
        condition: Value<'c>,
        ty: Type<'c>,
        then: impl FnOnce(Self) -> Value<'c>,
        otherwise: impl FnOnce(Self) -> Value<'c>,
    ) -> Value<'c> {
        let op = scf::IfOp::build(self, &[ty], condition);
        self.fill(op.then_region(), &[], |b, _| vec![then(b)]);
        self.fill(op.else_region(), &[], |b, _| vec![otherwise(b)]);
        op.result()
    }

    /// Runs `body` for each index from 0 up to `count`.
    pub fn for_each(self, count: Value<'c>, body: impl FnOnce(Self, Value<'c>)) {
        let [zero, one] = [0, 1].map(|value| self.constant(count.ty(), value));
        let op = scf::ForOp::build(self, &[], zero, count, one, &[]);
        self.fill(op.region(), &[count.ty()], |b, arguments| {
            body(b, arguments[0]);
            Vec::new()
        });
    }

    /// Runs `body` at least once. It returns whether to go again, and the next state; the last state is the result.
    pub fn do_while<const N: usize>(
        self,
        initial: [Value<'c>; N],
        body: impl FnOnce(Self, [Value<'c>; N]) -> (Value<'c>, [Value<'c>; N]),
    ) -> [Value<'c>; N] {
        let types = Value::types(&initial);
        let op = scf::WhileOp::build(self, &types, &initial);
        let block = op.before().add_block(&types, self.location);
        let (inner, state) = (Self::at_end(block, self.location), block.arguments());
        let (again, next) = body(inner, std::array::from_fn(|i| state[i]));
        scf::ConditionOp::build(inner, again, &next);
        self.fill(op.after(), &types, |_, state| state);
        let results: Vec<_> = op.results().collect();
        std::array::from_fn(|i| results[i])
    }

    fn fill(
        self,
        region: Region<'c>,
        arguments: &[Type<'c>],
        body: impl FnOnce(Self, Vec<Value<'c>>) -> Vec<Value<'c>>,
    ) {
        let block = region.add_block(arguments, self.location);
        let inner = Self::at_end(block, self.location);
        let results = body(inner, block.arguments());
        scf::YieldOp::build(inner, &results);
    }
}

impl<'c> Deref for Builder<'c> {
    type Target = Cx<'c>;

    fn deref(&self) -> &Cx<'c> {
        &self.cx
    }
}
