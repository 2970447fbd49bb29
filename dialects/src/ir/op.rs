//! Operations of any dialect.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::iter::{from_fn, successors};
use std::ops::Range;

use super::{Attr, Block, Cx, Location, Nullable, Region, Use, Value, erased, handle};
use crate::Error;
use crate::ffi::{self, MlirOpOperand, MlirOperation, MlirValue, lend, mlir};

const ERASED: &str = "the op has not been erased";

handle! {
    /// An operation. [`Op::cast`] gives its typed view.
    Op(MlirOperation), printed by mlirOperationPrint
}

/// A typed view of some ops.
pub trait View<'c>: Copy {
    /// The view of `op`, if it is such an op.
    fn of(op: Op<'c>) -> Option<Self>;
}

impl<'c> Op<'c> {
    pub fn cast<V: View<'c>>(self) -> Option<V> {
        V::of(self)
    }

    pub fn is<V: View<'c>>(self) -> bool {
        V::of(self).is_some()
    }

    /// The name with its dialect, for messages.
    pub fn name(self) -> &'c str {
        std::str::from_utf8(self.name_bytes()).unwrap_or_default()
    }

    /// Quicker to get than the [name](Self::name), which is checked to be UTF-8.
    pub(crate) fn name_bytes(self) -> &'c [u8] {
        ffi::bytes(mlir!(mlirIdentifierStr(mlir!(mlirOperationGetName(self.raw)))))
    }

    pub fn dialect(self) -> &'c str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn cx(self) -> Cx<'c> {
        Cx::wrap(mlir!(mlirOperationGetContext(self.raw)))
    }

    pub fn location(self) -> Location<'c> {
        Location::wrap(mlir!(mlirOperationGetLocation(self.raw)))
    }

    pub fn set_location(self, location: Location<'c>) {
        mlir!(mlirOperationSetLocation(self.raw, location.raw));
    }

    /// A message at the op's location.
    pub fn error(self, message: impl Into<String>) -> Error<'c> {
        self.location().error(message)
    }

    /// The C API's handle, for translation to LLVM IR.
    pub fn to_raw(self) -> MlirOperation {
        self.raw
    }

    /// As it displays, and with each op's location.
    pub fn text_with_locations(self) -> Vec<u8> {
        let flags = mlir!(mlirOpPrintingFlagsCreate());
        mlir!(mlirOpPrintingFlagsEnableDebugInfo(flags, true, false));
        let text =
            ffi::collect(|write, data| mlir!(mlirOperationPrintWithFlags(self.raw, flags, write, data)));
        mlir!(mlirOpPrintingFlagsDestroy(flags));
        text
    }

    /// Whether the op and all in it are valid. What is not goes to the context's diagnostics.
    #[must_use]
    pub fn verify(self) -> bool {
        mlir!(mlirOperationVerify(self.raw))
    }

    /// Whether the op has the `kernel` dialect's `Convergent` trait.
    pub fn is_convergent(self) -> bool {
        mlir!(koptIsConvergent(self.raw))
    }

    pub fn is_memory_effect_free(self) -> bool {
        mlir!(koptIsMemoryEffectFree(self.raw))
    }
}

/// Operands and results.
impl<'c> Op<'c> {
    /// Its results, and the arguments of its blocks.
    pub fn definitions(self) -> impl Iterator<Item = Value<'c>> {
        self.results().chain(self.regions().flat_map(Region::blocks).flat_map(Block::arguments))
    }

    pub fn operand_count(self) -> usize {
        mlir!(mlirOperationGetNumOperands(self.raw)) as usize
    }

    pub fn operand(self, index: usize) -> Value<'c> {
        assert!(index < self.operand_count(), "{} has no operand {index}", self.name());
        Value::wrap(mlir!(mlirOperationGetOperand(self.raw, index as isize))).non_null().expect(ERASED)
    }

    pub fn operands(self) -> impl Iterator<Item = Value<'c>> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn operand_uses(self) -> impl Iterator<Item = Use<'c>> {
        (0..self.operand_count()).map(move |index| Use::wrap(mlir!(koptOperandUse(self.raw, index))))
    }

    pub fn set_operand(self, index: usize, value: Value<'c>) {
        assert!(index < self.operand_count(), "{} has no operand {index}", self.name());
        mlir!(mlirOperationSetOperand(self.raw, index as isize, value.raw));
    }

    pub fn set_operands(self, values: &[Value<'c>]) {
        mlir!(mlirOperationSetOperands(self.raw, values.len() as isize, values.as_ptr().cast()));
    }

    /// The operands of one group, in an op that records each group's size.
    pub(crate) fn segment(self, group: usize) -> Range<usize> {
        let sizes =
            self.attribute("operandSegmentSizes").and_then(Attr::as_i32s).expect("the op has segments");
        let start = sizes[..group].iter().sum::<i32>() as usize;
        start..start + sizes[group] as usize
    }

    pub fn results(self) -> impl Iterator<Item = Value<'c>> {
        let count = mlir!(mlirOperationGetNumResults(self.raw));
        (0..count).map(move |index| Value::wrap(mlir!(mlirOperationGetResult(self.raw, index))))
    }

    /// The first result.
    pub fn result(self) -> Value<'c> {
        self.results().next().expect("the op has a result")
    }

    /// Each operand that a branch or an op with regions passes on, with the block argument or result that it
    /// becomes. The operands of the regions' terminators are among them. The order is arbitrary.
    pub fn forwarded_operands(self) -> Vec<(Use<'c>, Value<'c>)> {
        extern "C" fn visit(operand: MlirOpOperand, value: MlirValue, data: *mut c_void) {
            // SAFETY: `data` is the vector below, which nothing else touches during the call.
            unsafe { &mut *data.cast::<Vec<(Use, Value)>>() }.push((Use::wrap(operand), Value::wrap(value)));
        }
        let mut edges = Vec::new();
        mlir!(koptForwardedOperands(self.raw, visit, (&raw mut edges).cast()));
        edges
    }
}

/// Attributes, inherent or discardable.
impl<'c> Op<'c> {
    pub fn attribute(self, name: &str) -> Option<Attr<'c>> {
        Attr::wrap(mlir!(mlirOperationGetAttributeByName(self.raw, lend(name)))).non_null()
    }

    pub fn set_attribute(self, name: &str, value: Attr<'c>) {
        mlir!(mlirOperationSetAttributeByName(self.raw, lend(name), value.raw));
    }

    pub fn remove_attribute(self, name: &str) {
        mlir!(mlirOperationRemoveAttributeByName(self.raw, lend(name)));
    }

    /// Each attribute, after the identity of its name.
    pub fn attributes(self) -> impl Iterator<Item = (*const c_void, Attr<'c>)> {
        (0..mlir!(mlirOperationGetNumAttributes(self.raw))).map(move |index| {
            let named = mlir!(mlirOperationGetAttribute(self.raw, index));
            (named.name.ptr, Attr::wrap(named.attribute))
        })
    }

    /// Whether the op's `fastmath` flags allow approximate functions.
    pub fn allows_approximation(self) -> bool {
        let flags = self.attribute("fastmath").map(|flags| flags.to_string()).unwrap_or_default();
        flags.split(['<', ',', '>']).any(|flag| matches!(flag.trim(), "afn" | "fast"))
    }

    /// Lets LLVM assume that an `arith` op does not wrap as a signed number, if the op can say so.
    pub fn promise_no_signed_wrap(self) {
        if self.attribute("overflowFlags").is_some() {
            self.set_attribute("overflowFlags", Attr::parse(self.cx(), "#arith.overflow<nsw>"));
        }
    }

    /// Takes from an op of `arith` or `math` the flags by which its result may be poison.
    pub fn drop_poison_flags(self) {
        for (name, none) in
            [("overflowFlags", "#arith.overflow<none>"), ("fastmath", "#arith.fastmath<none>")]
        {
            let flags = self.attribute(name).map(|flags| flags.to_string()).unwrap_or_default();
            if ["nsw", "nuw", "nnan", "ninf", "<fast>"].iter().any(|flag| flags.contains(flag)) {
                self.set_attribute(name, Attr::parse(self.cx(), none));
            }
        }
    }

    /// Whether an `arith` op's result is poison if it wraps as a signed number.
    pub fn promises_no_signed_wrap(self) -> bool {
        self.attribute("overflowFlags").is_some_and(|flags| flags.to_string().contains("nsw"))
    }

    /// Whether a float op's fast-math flags let it be regrouped with others.
    pub fn may_reassociate(self) -> bool {
        self.attribute("fastmath")
            .is_some_and(|flags| ["reassoc", "<fast>"].iter().any(|flag| flags.to_string().contains(flag)))
    }

    /// Takes back an `arith` op's promises not to wrap or to leave a remainder, so that no operands make it poison.
    pub fn withdraw_promises(self) {
        if self.attribute("overflowFlags").is_some() {
            self.set_attribute("overflowFlags", Attr::parse(self.cx(), "#arith.overflow<none>"));
        }
        self.remove_attribute("isExact");
    }

    /// For an `llvm.intr` op with fast-math flags and no other attribute, LLVM's name for it and those flags.
    pub fn float_intrinsic(self) -> Option<(String, Attr<'c>)> {
        let name = self.name().strip_prefix("llvm.intr.")?;
        Some((format!("llvm.{name}"), self.attribute("fastmathFlags")?))
    }

    /// A property that is not stored as an attribute, in its attribute form.
    pub fn property(self, name: &str) -> Option<Attr<'c>> {
        Attr::wrap(mlir!(koptProperties(self.raw))).non_null()?.entry(name)
    }

    /// Sets a property that is not stored as an attribute, from its attribute form.
    pub(crate) fn set_property(self, name: &str, value: Attr<'c>) {
        assert!(
            mlir!(koptSetProperty(self.raw, lend(name), value.raw)),
            "{} has no such {name}",
            self.name()
        );
    }

    /// The attributes that the op has beyond those of its record, with their names.
    pub fn discardable_attributes(self) -> impl Iterator<Item = (&'c str, Attr<'c>)> {
        (0..mlir!(mlirOperationGetNumDiscardableAttributes(self.raw)))
            .map(move |index| Attr::unnamed(mlir!(mlirOperationGetDiscardableAttribute(self.raw, index))))
    }

    pub fn copy_discardable_attributes(self, other: Self) {
        self.discardable_attributes().for_each(|(name, value)| other.set_attribute(name, value));
    }
}

/// The op's place in the tree.
impl<'c> Op<'c> {
    pub fn block(self) -> Block<'c> {
        Block::wrap(mlir!(mlirOperationGetBlock(self.raw))).non_null().expect("the op is in a block")
    }

    pub fn parent(self) -> Option<Self> {
        Self::wrap(mlir!(mlirOperationGetParentOperation(self.raw))).non_null()
    }

    /// The ops around this one, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |op| op.parent())
    }

    /// The nearest op around this one that is a `V`.
    pub fn enclosing<V: View<'c>>(self) -> Option<V> {
        self.ancestors().find_map(V::of)
    }

    pub fn next(self) -> Option<Self> {
        Self::wrap(mlir!(mlirOperationGetNextInBlock(self.raw))).non_null()
    }

    pub fn previous(self) -> Option<Self> {
        Self::wrap(mlir!(koptPreviousOp(self.raw))).non_null()
    }

    pub fn is_ancestor_of(self, other: Self) -> bool {
        successors(Some(other), |op| op.parent()).any(|op| op == self)
    }

    pub fn regions(self) -> impl Iterator<Item = Region<'c>> {
        let count = mlir!(mlirOperationGetNumRegions(self.raw));
        (0..count).map(move |index| Region::wrap(mlir!(mlirOperationGetRegion(self.raw, index))))
    }

    pub fn region(self, index: usize) -> Region<'c> {
        self.regions().nth(index).expect("the op has the region")
    }

    pub fn successors(self) -> impl DoubleEndedIterator<Item = Block<'c>> {
        let count = mlir!(mlirOperationGetNumSuccessors(self.raw));
        (0..count).map(move |index| {
            Block::wrap(mlir!(mlirOperationGetSuccessor(self.raw, index))).non_null().expect(ERASED)
        })
    }

    /// The ops directly in this op's regions.
    pub fn children(self) -> Vec<Self> {
        self.regions().flat_map(Region::blocks).flat_map(Block::ops).collect()
    }

    /// The ops nested in this one at any depth, each before those nested in it. Blocks come in
    /// [dominance order](Region::blocks_in_dominance_order), so a definition comes before its uses.
    ///
    /// It is a snapshot: a loop over it may insert ops, and may erase the current one if that has no regions.
    pub fn descendants(self) -> Vec<Self> {
        self.walk().collect()
    }

    /// Whether any op nested in this one is of the dialect.
    pub fn contains_dialect(self, dialect: &str) -> bool {
        self.walk().any(|op| op.name_bytes().split(|&byte| byte == b'.').next() == Some(dialect.as_bytes()))
    }

    /// The [descendants](Self::descendants) that are `V`s.
    pub fn all<V: View<'c>>(self) -> Vec<V> {
        self.walk().filter_map(V::of).collect()
    }

    /// Reaches each descendant only when it is due, so that a module too big for the cache is fetched once.
    /// The IR must not change meanwhile.
    fn walk(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        let visit = move || {
            let op = pending.pop()?;
            if op != self {
                pending.extend(op.next());
            }
            let start = pending.len();
            pending.extend(op.regions().flat_map(Region::blocks_in_dominance_order).filter_map(Block::first));
            pending[start..].reverse();
            Some(op)
        };
        from_fn(visit).skip(1)
    }

    /// Takes the op out of the IR for good. Its results must be unused.
    pub fn erase(self) {
        assert!(!self.results().any(Value::is_used), "{} is erased while in use", self.name());
        assert!(self.parent().is_some(), "{} is erased twice, or is the root", self.name());
        erased::keep(self);
    }

    /// Makes the users of each result use the value in its place, and erases the op.
    pub fn replace(self, values: &[Value<'c>]) {
        assert_eq!(self.results().count(), values.len(), "{} needs a value for each result", self.name());
        self.results().zip(values).for_each(|(result, value)| result.replace_uses(*value));
        self.erase();
    }

    /// Makes the ops in this symbol table refer to `new` where they did to `old`.
    pub fn replace_symbol_uses(self, old: &str, new: &str) {
        mlir!(mlirSymbolTableReplaceAllSymbolUses(lend(old), lend(new), self.raw));
    }

    /// Erases the blocks, at any depth, that no branch leads to.
    pub fn erase_unreachable_blocks(self) {
        mlir!(koptEraseUnreachableBlocks(self.raw));
    }

    /// Lowers the sequential `scf` ops nested in this one to `cf`, with upstream's patterns.
    pub fn flatten_scf(self) {
        mlir!(koptFlattenScf(self.raw));
    }

    /// Replaces these `vector.multi_reduction`s, `scan`s and `contract`s with simpler ops, by upstream's patterns.
    pub fn lower_vector_reductions(ops: &[Self]) {
        if !ops.is_empty() {
            mlir!(koptLowerVectorReductions(ops.as_ptr().cast(), ops.len()));
        }
    }
}
