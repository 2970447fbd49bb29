//! SSA values and their uses.

use std::iter::successors;

use super::{Attr, Block, Location, Nullable, Op, Type, View, handle};
use crate::ffi::mlir;
use crate::ops::arith;

handle! {
    /// An op's result or a block's argument.
    Value(MlirValue)
}

handle! {
    /// One operand of one op.
    Use(MlirOpOperand)
}

impl<'c> Value<'c> {
    pub fn ty(self) -> Type<'c> {
        Type::wrap(mlir!(mlirValueGetType(self.raw)))
    }

    pub fn types(values: &[Self]) -> Vec<Type<'c>> {
        values.iter().map(|value| value.ty()).collect()
    }

    /// Changes the type in place. Mending the definition and the users is up to the caller.
    pub fn set_type(self, ty: Type<'c>) {
        mlir!(mlirValueSetType(self.raw, ty.raw));
    }

    pub fn location(self) -> Location<'c> {
        Location::wrap(mlir!(mlirValueGetLocation(self.raw)))
    }

    /// The op whose result this is; `None` for a block's argument.
    pub fn defining_op(self) -> Option<Op<'c>> {
        mlir!(mlirValueIsAOpResult(self.raw)).then(|| Op::wrap(mlir!(mlirOpResultGetOwner(self.raw))))
    }

    /// The op whose result this is, if it is a `V`.
    pub fn defined_by<V: View<'c>>(self) -> Option<V> {
        self.defining_op()?.cast()
    }

    /// The block that the value is defined in.
    pub fn block(self) -> Block<'c> {
        self.defining_op().map_or_else(|| Block::wrap(mlir!(mlirBlockArgumentGetOwner(self.raw))), Op::block)
    }

    /// The value of an integer `arith.constant`, sign-extended.
    pub fn as_constant(self) -> Option<i64> {
        self.defined_by::<arith::ConstantOp>().map(arith::ConstantOp::value).and_then(Attr::as_i64)
    }

    pub fn uses(self) -> impl Iterator<Item = Use<'c>> {
        let first = Use::wrap(mlir!(mlirValueGetFirstUse(self.raw))).non_null();
        successors(first, |operand| Use::wrap(mlir!(mlirOpOperandGetNextUse(operand.raw))).non_null())
    }

    pub fn is_used(self) -> bool {
        self.uses().next().is_some()
    }

    pub fn replace_uses(self, with: Self) {
        mlir!(mlirValueReplaceAllUsesOfWith(self.raw, with.raw));
    }
}

impl<'c> Use<'c> {
    pub fn owner(self) -> Op<'c> {
        Op::wrap(mlir!(mlirOpOperandGetOwner(self.raw)))
    }

    pub fn index(self) -> usize {
        mlir!(mlirOpOperandGetOperandNumber(self.raw)) as usize
    }

    pub fn value(self) -> Value<'c> {
        Value::wrap(mlir!(mlirOpOperandGetValue(self.raw))).non_null().expect("its op has not been erased")
    }
}
