//! Operands: local values, addresses and constants.

use std::rc::Rc;

use super::operand::Operand;
use super::types::Ty;
use super::{Printer, Result, commas, limits};
use crate::llvm::{Cast, Operation, TypeKind, Value, ValueKind};

impl<'m> Printer<'m> {
    /// The text of a value. This writes no instruction, so it serves phis and initializers too.
    pub fn operand(&mut self, value: Value<'m>) -> Result<Operand> {
        let ty = self.types.convert(value.ty())?;
        Ok(match value.kind() {
            ValueKind::Local => Operand::new(ty, self.local(value)),
            ValueKind::Variable(_) => self.addresses[&value].clone(),
            ValueKind::Function(function) => {
                let (symbol, signature) = self.reference(function)?;
                Operand::new(ty, format!("bitcast ({}* @{symbol} to {ty})", signature.function_type()))
            }
            ValueKind::Undefined => Operand::undefined(ty),
            ValueKind::Zero => Operand::constant(ty, 0),
            ValueKind::Bits(bits) => Operand::constant(ty, bits),
            ValueKind::Elements => {
                let (open, close) = match value.ty().kind() {
                    TypeKind::Struct { packed: true, .. } => ("<{", "}>"),
                    TypeKind::Struct { .. } => ("{", "}"),
                    TypeKind::Array(..) => ("[", "]"),
                    _ => ("<", ">"),
                };
                Operand::new(ty, format!("{open}{}{close}", commas(self.operands(value.elements())?)))
            }
            ValueKind::Expression(operation) => {
                Operand::new(ty, self.expression(operation, ty)?.ok_or_else(|| unsupported(value))?)
            }
            ValueKind::Other => return Err(unsupported(value)),
        })
    }

    pub fn operands(&mut self, values: impl IntoIterator<Item = Value<'m>>) -> Result<Vec<Operand>> {
        values.into_iter().map(|value| self.operand(value)).collect()
    }

    /// The name of a parameter or a result.
    pub fn local(&mut self, value: Value<'m>) -> Rc<str> {
        let next = self.locals.len();
        self.locals.entry(value).or_insert_with(|| format!("%v{next}").into()).clone()
    }

    fn expression(&mut self, operation: Operation<'m>, ty: Ty) -> Result<Option<String>> {
        Ok(Some(match operation {
            Operation::Integer { name, lhs, rhs, .. } => {
                format!("{name} ({}, {})", self.operand(lhs)?, self.operand(rhs)?)
            }
            Operation::Cast(Cast::Plain(name), value) => {
                let value = self.operand(value)?;
                limits::check_spaces(value.ty, ty)?;
                let name = if value.ty.carrier() == ty.carrier() { "bitcast" } else { name };
                format!("{name} ({value} to {ty})")
            }
            Operation::Cast(Cast::Bits, value) => format!("bitcast ({} to {ty})", self.operand(value)?),
            Operation::ElementPointer { element, base, indices, in_bounds } => {
                let pointee = self.pointee(element, &indices)?;
                let (element, base) = (self.types.convert(element)?, self.operand(base)?);
                let typed = base.ty.pointing_to(element);
                let indices: String =
                    self.operands(indices)?.iter().map(|index| format!(", {index}")).collect();
                format!(
                    "bitcast ({} getelementptr {}({element}, \
                     {typed} bitcast ({base} to {typed}){indices}) to {ty})",
                    ty.pointing_to(pointee),
                    if in_bounds { "inbounds " } else { "" },
                )
            }
            _ => return Ok(None),
        }))
    }
}

fn unsupported(constant: Value) -> String {
    format!("the constant '{constant}' is not supported")
}
