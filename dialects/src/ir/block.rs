//! Regions and blocks.

use std::iter::successors;

use rustc_hash::FxHashSet;

use super::{Location, Nullable, Op, Type, Value, handle};
use crate::ffi::mlir;

handle! {
    /// A list of blocks, of which the first is the entry.
    Region(MlirRegion)
}

handle! {
    /// Arguments, and a list of ops.
    Block(MlirBlock)
}

impl<'c> Region<'c> {
    pub fn entry(self) -> Option<Block<'c>> {
        Block::wrap(mlir!(mlirRegionGetFirstBlock(self.raw))).non_null()
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'c>> {
        successors(self.entry(), |block| block.next())
    }

    /// The reachable blocks in reverse post-order, then the rest. An edge that does not go forward in this
    /// order closes a loop, and every loop has such an edge.
    pub fn blocks_in_dominance_order(self) -> Vec<Block<'c>> {
        let Some(entry) = self.entry().filter(|entry| entry.next().is_some()) else {
            return self.blocks().collect();
        };
        let mut seen = FxHashSet::from_iter([entry]);
        let (mut order, mut path) = (Vec::new(), vec![(entry, entry.successors())]);
        while let Some((block, unvisited)) = path.last_mut() {
            match unvisited.pop() {
                Some(next) if seen.insert(next) => path.push((next, next.successors())),
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order.extend(self.blocks().filter(|block| !seen.contains(block)));
        order
    }

    /// Appends a block with arguments of these types.
    pub fn add_block(self, arguments: &[Type<'c>], location: Location<'c>) -> Block<'c> {
        let locations = vec![location.raw; arguments.len()];
        let block =
            mlir!(mlirBlockCreate(arguments.len() as isize, arguments.as_ptr().cast(), locations.as_ptr()));
        mlir!(mlirRegionAppendOwnedBlock(self.raw, block));
        Block::wrap(block)
    }

    /// Moves the blocks of `source` here, in place of any that were.
    pub fn take_body(self, source: Self) {
        mlir!(mlirRegionTakeBody(self.raw, source.raw));
    }
}

impl<'c> Block<'c> {
    pub fn parent(self) -> Op<'c> {
        Op::wrap(mlir!(mlirBlockGetParentOperation(self.raw)))
    }

    pub fn first(self) -> Option<Op<'c>> {
        Op::wrap(mlir!(mlirBlockGetFirstOperation(self.raw))).non_null()
    }

    pub fn ops(self) -> impl Iterator<Item = Op<'c>> {
        successors(self.first(), |op| op.next())
    }

    pub fn terminator(self) -> Option<Op<'c>> {
        Op::wrap(mlir!(mlirBlockGetTerminator(self.raw))).non_null()
    }

    pub fn successors(self) -> Vec<Self> {
        self.terminator().into_iter().flat_map(Op::successors).collect()
    }

    pub fn arguments(self) -> Vec<Value<'c>> {
        let count = mlir!(mlirBlockGetNumArguments(self.raw));
        (0..count).map(|index| Value::wrap(mlir!(mlirBlockGetArgument(self.raw, index)))).collect()
    }

    pub fn insert_argument(self, index: usize, ty: Type<'c>, location: Location<'c>) -> Value<'c> {
        assert!(index as isize <= mlir!(mlirBlockGetNumArguments(self.raw)), "no argument precedes {index}");
        Value::wrap(mlir!(mlirBlockInsertArgument(self.raw, index as isize, ty.raw, location.raw)))
    }

    /// Erases an unused argument.
    pub fn erase_argument(self, argument: Value<'c>) {
        assert!(argument.defining_op().is_none() && argument.block() == self && !argument.is_used());
        mlir!(mlirBlockEraseArgument(self.raw, mlir!(mlirBlockArgumentGetArgNumber(argument.raw)) as u32));
    }

    fn next(self) -> Option<Self> {
        Self::wrap(mlir!(mlirBlockGetNextInRegion(self.raw))).non_null()
    }
}
