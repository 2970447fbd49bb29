//! Ops, values and blocks.

use std::fmt;

use super::{Attribute, Result, Type};
use crate::{Diagnostic, Severity, SourceLocation, ir};

/// An operation. Its methods panic once it has been [erased](Op::is_erased), which fails the pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Op<'p> {
    inner: ir::Op<'p>,
    root: ir::Op<'p>,
}

/// An op's result, or a block's argument. It goes when its op is erased.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'p> {
    inner: ir::Value<'p>,
    root: ir::Op<'p>,
}

/// Arguments, and a list of ops. It goes when its op is erased.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block<'p> {
    inner: ir::Block<'p>,
    root: ir::Op<'p>,
}

impl<'p> Op<'p> {
    /// The name with its dialect, such as `memref.load`.
    pub fn name(self) -> &'p str {
        self.live().name()
    }

    /// Where in the source it comes from.
    pub fn location(self) -> Option<SourceLocation> {
        self.live().location().source()
    }

    /// In MLIR's order: an array comes before its indices.
    pub fn operands(self) -> Vec<Value<'p>> {
        self.live().operands().map(|inner| self.value(inner)).collect()
    }

    /// The values that it defines.
    pub fn results(self) -> Vec<Value<'p>> {
        self.live().results().map(|inner| self.value(inner)).collect()
    }

    /// The attribute or property of that name.
    pub fn attribute(self, name: &str) -> Option<Attribute<'p>> {
        self.live().attribute(name).map(Attribute)
    }

    /// The op around it, unless this is the module that the pass was given.
    pub fn parent(self) -> Option<Self> {
        self.live().parent().filter(|_| self.inner != self.root).map(|inner| self.other(inner))
    }

    /// The blocks of each region.
    pub fn regions(self) -> Vec<Vec<Block<'p>>> {
        let blocks =
            |region: ir::Region<'p>| region.blocks().map(|inner| Block { inner, root: self.root }).collect();
        self.live().regions().map(blocks).collect()
    }

    /// The ops in it at any depth, each before those in it and before its users. The list does not follow later edits.
    pub fn walk(self) -> Vec<Self> {
        self.live().descendants().into_iter().map(|inner| self.other(inner)).collect()
    }

    /// Whether it has been erased or replaced, itself or with an op around it.
    pub fn is_erased(self) -> bool {
        !self.root.is_ancestor_of(self.inner)
    }
}

/// Edits.
impl<'p> Op<'p> {
    /// Makes it use another value.
    pub fn set_operand(self, position: usize, value: Value<'p>) -> Result {
        if position >= self.live().operand_count() {
            return Err(self.error(format!("'{}' has no operand {position}", self.name())));
        }
        self.inner.set_operand(position, value.within(self));
        Ok(())
    }

    /// Sets an attribute or a property; `None` removes it.
    pub fn set_attribute(self, name: &str, value: Option<Attribute<'p>>) {
        assert!(!name.is_empty(), "an attribute needs a name");
        match value {
            Some(value) => self.live().set_attribute(name, value.0),
            None => self.live().remove_attribute(name),
        }
    }

    /// Appends a block with such arguments to one of its regions.
    pub fn add_block(self, region: usize, arguments: &[Type<'p>]) -> Result<Block<'p>> {
        let missing = || self.error(format!("'{}' has no region {region}", self.name()));
        let region = self.live().regions().nth(region).ok_or_else(missing)?;
        Ok(Block {
            inner: region.add_block(&Type::unwrap(arguments), self.inner.location()),
            root: self.root,
        })
    }

    /// Takes it out of the module, with all that is in it. Nothing else may still use its results.
    pub fn erase(self) -> Result {
        self.require_unused(self.live().results())?;
        self.require_erasable()?;
        self.inner.erase();
        Ok(())
    }

    /// Makes the users of each result use the value in its place, and erases it.
    pub fn replace(self, values: &[Value<'p>]) -> Result {
        let (count, values) =
            (self.results().len(), Vec::from_iter(values.iter().map(|value| value.within(self))));
        if values.len() != count {
            return Err(self.error(format!("'{}' has {count} results, not {}", self.name(), values.len())));
        }
        if values.iter().any(|value| self.inner.is_ancestor_of(owner(*value))) {
            return Err(
                self.error(format!("'{}' cannot be replaced by a value that goes with it", self.name()))
            );
        }
        self.require_erasable()?;
        self.inner.replace(&values);
        Ok(())
    }

    fn require_erasable(self) -> Result {
        self.parent().ok_or_else(|| self.error("a pass cannot erase its module"))?;
        let results = self.inner.results().count();
        let nested = self.inner.descendants().into_iter().flat_map(ir::Op::definitions);
        self.require_unused(self.inner.definitions().skip(results).chain(nested))
    }

    fn require_unused(self, values: impl Iterator<Item = ir::Value<'p>>) -> Result {
        let mut users = values.flat_map(ir::Value::uses).map(ir::Use::owner);
        let Some(user) = users.find(|user| !self.inner.is_ancestor_of(*user)) else { return Ok(()) };
        let error = self.error(format!("'{}' cannot be erased while its values are used", self.name()));
        Err(error.with_note(user.location().source(), "one is used here"))
    }
}

/// Reports.
impl<'p> Op<'p> {
    /// An error at its place in the source, for the pass to return.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.location(), message)
    }

    /// Adds a warning to the compilation's diagnostics.
    pub fn warn(self, message: impl Into<String>) {
        self.live().error(message).emit(Severity::Warning);
    }

    /// Adds a remark, which shows if the options ask for remarks.
    pub fn remark(self, message: impl Into<String>) {
        self.live().error(message).emit(Severity::Remark);
    }

    pub(super) fn root(root: ir::Op<'p>) -> Self {
        Self { inner: root, root }
    }

    pub(super) fn other(self, inner: ir::Op<'p>) -> Self {
        Self { inner, ..self }
    }

    pub(super) fn value(self, inner: ir::Value<'p>) -> Value<'p> {
        Value { inner, root: self.root }
    }

    pub(super) fn live(self) -> ir::Op<'p> {
        assert!(!self.is_erased(), "'{}' is used after it was erased", self.inner.name());
        self.inner
    }
}

impl<'p> Value<'p> {
    /// Its type.
    pub fn ty(self) -> Type<'p> {
        Type(self.live().ty())
    }

    /// The op whose result it is; `None` for a block's argument.
    pub fn defining_op(self) -> Option<Op<'p>> {
        self.live().defining_op().map(|inner| Op { inner, root: self.root })
    }

    /// An op for each operand that it is.
    pub fn users(self) -> Vec<Op<'p>> {
        self.live().uses().map(|operand| Op { inner: operand.owner(), root: self.root }).collect()
    }

    /// Makes all its users use another value.
    pub fn replace_uses(self, with: Self) {
        if self.live() != with.live() {
            self.inner.replace_uses(with.inner);
        }
    }

    /// Whether its op has been erased.
    pub fn is_erased(self) -> bool {
        !self.root.is_ancestor_of(owner(self.inner))
    }

    pub(super) fn within(self, user: Op<'p>) -> ir::Value<'p> {
        assert!(self.root == user.root, "a value is used in another module");
        self.live()
    }

    fn live(self) -> ir::Value<'p> {
        assert!(!self.is_erased(), "a value of '{}' is used after that was erased", owner(self.inner).name());
        self.inner
    }
}

impl<'p> Block<'p> {
    /// Those of a function's first block are its parameters.
    pub fn arguments(self) -> Vec<Value<'p>> {
        self.live().arguments().into_iter().map(|inner| Value { inner, root: self.root }).collect()
    }

    /// The ops directly in it, in order.
    pub fn ops(self) -> Vec<Op<'p>> {
        self.live().ops().map(|inner| Op { inner, root: self.root }).collect()
    }

    /// The op that has it in a region, which may have been erased.
    pub fn parent(self) -> Op<'p> {
        Op { inner: self.inner.parent(), root: self.root }
    }

    pub(super) fn live(self) -> ir::Block<'p> {
        self.parent().live();
        self.inner
    }
}

fn owner(value: ir::Value) -> ir::Op {
    value.defining_op().unwrap_or_else(|| value.block().parent())
}

/// As MLIR prints it.
impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.live().fmt(f)
    }
}
