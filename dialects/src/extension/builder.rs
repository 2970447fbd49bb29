//! Making ops by name.

use super::{Attribute, Block, Op, Result, Type, Value};
use crate::ir::{self, Attr, OpState, TypeKind};
use crate::table::Entry;

/// A place to insert ops. They come out in the order in which they are built.
#[derive(Clone, Copy)]
pub struct Builder<'p> {
    /// New ops get its location.
    origin: Op<'p>,
    place: Place<'p>,
}

#[derive(Clone, Copy)]
enum Place<'p> {
    Before(Op<'p>),
    End(Block<'p>),
}

impl<'p> Builder<'p> {
    /// Before an op, with its location. The op must stay for as long as the builder is used.
    pub fn before(op: Op<'p>) -> Self {
        Self { origin: op, place: Place::Before(op) }
    }

    /// At the end of a block, with the location of the op around it.
    pub fn at_end(block: Block<'p>) -> Self {
        Self { origin: block.parent(), place: Place::End(block) }
    }

    /// Reads a type, such as `f32` or `memref<?xi64>`.
    pub fn ty(self, text: &str) -> Result<Type<'p>> {
        let read = ir::Type::read(self.origin.live().cx(), text);
        read.map(Type).ok_or_else(|| self.origin.error(format!("'{text}' is not a type")))
    }

    /// Reads an attribute, such as `4 : i32` or `"name"`.
    pub fn attribute(self, text: &str) -> Result<Attribute<'p>> {
        let read = Attr::read(self.origin.live().cx(), text);
        read.map(Attribute).ok_or_else(|| self.origin.error(format!("'{text}' is not an attribute")))
    }

    /// An `arith.constant` of an integer type, cut to its width.
    pub fn integer(self, ty: Type<'p>, value: i64) -> Result<Value<'p>> {
        match ty.0.kind() {
            TypeKind::Integer(1..=64) | TypeKind::Index => {
                Ok(self.origin.value(self.inner()?.constant(ty.0, value)))
            }
            _ => Err(self.origin.error(format!("{ty} is not an integer type"))),
        }
    }

    /// An `arith.constant` of a float type, rounded to nearest.
    pub fn float(self, ty: Type<'p>, value: f64) -> Result<Value<'p>> {
        ty.0.as_float().ok_or_else(|| self.origin.error(format!("{ty} is not a float type")))?;
        Ok(self.origin.value(self.inner()?.float_constant(ty.0, value)))
    }

    /// [`build`](Self::build) for an op with one result, whose type follows from the operands.
    pub fn op(self, op: &str, operands: &[Value<'p>]) -> Result<Value<'p>> {
        let built = self.build(op, operands, &[], &[])?;
        match built.results()[..] {
            [only] => Ok(only),
            _ => built.erase().and(Err(self.origin.error(format!("'{op}' does not have one result")))),
        }
    }

    /// Builds any op of a dialect that is loaded. Its regions are empty.
    ///
    /// `op` is MLIR's name and then the op's keywords, as for a frontend's builder: `arith.cmpi slt`. `results` are needed
    /// where the types do not follow from the operands. An op of a user's dialect has no keywords, and needs its `results`.
    pub fn build(
        self,
        op: &str,
        operands: &[Value<'p>],
        results: &[Type<'p>],
        attributes: &[(&str, Attribute<'p>)],
    ) -> Result<Op<'p>> {
        let (b, mut words) = (self.inner()?, op.split_whitespace());
        let (name, words) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        let refusal = |rule: String| self.origin.error(format!("'{name}' {rule}"));
        if !b.has_op(name) || attributes.iter().any(|(name, _)| name.is_empty()) {
            return Err(refusal(
                "is no op of a dialect that is loaded, or has an attribute without a name".into(),
            ));
        }
        let mut all = Vec::from_iter(attributes.iter().map(|(name, value)| (*name, value.0)));
        let (results, regions) = match (Entry::of(name), words.first()) {
            (Some(entry), _) => {
                let is_given = |name: &str| attributes.iter().any(|(given, _)| *given == name);
                let types = Vec::from_iter(operands.iter().map(|operand| operand.ty()));
                let mut spelled = entry.attributes(&words, is_given).map_err(refusal)?;
                let results = entry.infer(&*b, &types, results, &mut spelled).map_err(refusal)?;
                for (name, text) in spelled.into_iter().filter(|(name, _)| !is_given(name)) {
                    all.push((name, self.attribute(&text)?.0));
                }
                (results, entry.regions)
            }
            (None, Some(word)) => return Err(refusal(format!("has no use for '{word}'"))),
            (None, None) => (results.to_vec(), 0),
        };
        Ok(self.origin.other(b.create(OpState {
            name,
            results: Some(&[&Type::unwrap(&results)]),
            operands: &[&Vec::from_iter(operands.iter().map(|operand| operand.within(self.origin)))],
            segmented: false,
            attributes: &all,
            regions,
            successors: &[],
        })))
    }

    /// Moves an op here, with all that is in it.
    pub fn take(self, op: Op<'p>) -> Result {
        let b = self.inner()?;
        if op == self.origin || op.live().is_ancestor_of(b.parent()) {
            return Err(op.error(format!("'{}' cannot be moved into itself, or before itself", op.name())));
        }
        b.take(op.live());
        Ok(())
    }

    fn inner(self) -> Result<ir::Builder<'p>> {
        match self.place {
            Place::Before(op) if op.parent().is_none() => {
                Err(op.error("a pass cannot build outside its module"))
            }
            Place::Before(op) => Ok(ir::Builder::before(op.live())),
            Place::End(block) => Ok(ir::Builder::at_end(block.live(), self.origin.live().location())),
        }
    }

    /// Whether the op that marks its place has been erased.
    pub fn is_erased(self) -> bool {
        self.origin.is_erased()
    }
}
