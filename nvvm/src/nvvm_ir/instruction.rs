//! The form of each instruction.

use super::builder::emit;
use super::function::passed_as;
use super::operand::Operand;
use super::types::{Scalar, Ty};
use super::{Printer, Result, commas, limits};
use crate::llvm::{Block, Cast, Instruction, Operation, ValueKind};

/// The most scalars that `freeze` takes apart.
const MAX_FROZEN: usize = 4096;

impl<'m> Printer<'m> {
    pub fn instruction(&mut self, instruction: Instruction<'m>) -> Result<()> {
        let ty = self.types.convert(instruction.value().ty())?;
        let result = self.expand(instruction, ty)?;
        if ty != Ty::Void {
            let name = self.local(instruction.value());
            self.b.bind(&name, &result);
        }
        Ok(())
    }

    /// Writes what computes the instruction's result, of type `ty`.
    fn expand(&mut self, instruction: Instruction<'m>, ty: Ty) -> Result<Operand> {
        // Binds each name to the operand of the value that it names.
        macro_rules! operands {
            ($($name:ident),+) => { $(let $name = self.operand($name)?;)+ };
        }
        Ok(match instruction.operation() {
            Operation::Return(None) => emit!(self.b, ty, "ret void"),
            Operation::Return(Some(value)) => {
                operands!(value);
                let signed = instruction.function().result_attributes().has("signext");
                let value = self.b.pass_as(&value, passed_as(value.ty), signed);
                emit!(self.b, ty, "ret {value}")
            }
            Operation::Jump(target) => {
                let (target, hints) = (self.target(target), self.metadata.unrolling(instruction));
                emit!(self.b, ty, "br {target}{hints}")
            }
            Operation::Branch { condition, then, otherwise } => {
                operands!(condition);
                let (then, otherwise) = (self.target(then), self.target(otherwise));
                emit!(
                    self.b,
                    ty,
                    "br {condition}, {then}, {otherwise}{}",
                    self.metadata.unrolling(instruction)
                )
            }
            Operation::Switch { value, default, cases } => {
                operands!(value);
                let default = self.target(default);
                let case = |(value, block)| Ok(format!(" {}, {}", self.operand(value)?, self.target(block)));
                let cases = cases.into_iter().map(case).collect::<Result<String>>()?;
                emit!(
                    self.b,
                    ty,
                    "switch {value}, {default} [{cases} ]{}",
                    self.metadata.unrolling(instruction)
                )
            }
            Operation::Unreachable => emit!(self.b, ty, "unreachable"),
            Operation::Phi(edges) => {
                let edge =
                    |(value, block)| Ok(format!("[ {}, %{} ]", self.operand(value)?.text, self.label(block)));
                let edges = edges.into_iter().map(edge).collect::<Result<Vec<_>>>()?;
                emit!(self.b, ty, "phi {ty} {}", commas(edges))
            }
            Operation::Call(call) => self.call(instruction, call, ty)?,
            Operation::Integer { name, flags, lhs, rhs } => {
                operands!(lhs, rhs);
                // libNVVM cannot divide bits. The only divisor is 1, or as a signed number -1 with a dividend of 0.
                match (name, lhs.width()) {
                    ("udiv" | "sdiv", 1) => lhs,
                    ("urem" | "srem", 1) => lhs.like(0),
                    _ => emit!(self.b, ty, "{name} {flags}{lhs}, {}", rhs.text),
                }
            }
            Operation::Float(op, lhs, rhs) => {
                operands!(lhs, rhs);
                self.b.arithmetic(op, &instruction.fast_math(), &lhs, &rhs)
            }
            Operation::Negate(value) => {
                operands!(value);
                self.b.negate(&instruction.fast_math(), &value)
            }
            Operation::CompareIntegers(predicate, lhs, rhs) => {
                operands!(lhs, rhs);
                self.b.icmp(predicate, &lhs, &rhs)
            }
            Operation::CompareFloats(predicate, lhs, rhs) => {
                operands!(lhs, rhs);
                self.b.fcmp(predicate, &instruction.fast_math(), &lhs, &rhs)
            }
            Operation::Cast(cast, value) => {
                // A cast to an integer has a result for every float, so nothing need hide its operand.
                let value = match (cast, value.operation()) {
                    (Cast::FloatToInt { .. }, Some(Operation::Freeze(float))) => float,
                    _ => value,
                };
                operands!(value);
                match cast {
                    Cast::Plain(name) => {
                        limits::check_spaces(value.ty, ty)?;
                        self.b.cast(name, &value, ty)
                    }
                    Cast::Bits => {
                        let source = self.b.hide_halves(&value);
                        let result = self.b.bitcast(&source, ty)?;
                        self.b.hide_halves(&result)
                    }
                    Cast::FloatToFloat => self.b.convert_float(&value, ty.scalar()),
                    Cast::FloatToInt { signed } => self.b.float_to_int(&value, ty, signed)?,
                    Cast::IntToFloat { signed } => self.b.int_to_float(&value, ty, signed)?,
                }
            }
            Operation::Select { condition, then, otherwise } => {
                operands!(condition, then, otherwise);
                self.b.select(&condition, &then, &otherwise)
            }
            Operation::Freeze(value) if matches!(value.kind(), ValueKind::Undefined) => {
                Operand::constant(ty, 0)
            }
            Operation::Freeze(value) => {
                operands!(value);
                self.freeze(&value, &mut { MAX_FROZEN })?
            }
            Operation::ExtractElement { vector, index } => {
                operands!(vector, index);
                self.b.extract_element(&vector, &index)
            }
            Operation::InsertElement { vector, element, index } => {
                operands!(vector, element, index);
                self.b.insert_element(&vector, &element, &index)
            }
            Operation::Shuffle { lhs, rhs, mask } => {
                operands!(lhs, rhs);
                let lane = |lane: &Option<u32>| lane.map_or("i32 undef".into(), |lane| format!("i32 {lane}"));
                emit!(
                    self.b,
                    ty,
                    "shufflevector {lhs}, {rhs}, <{} x i32> <{}>",
                    mask.len(),
                    commas(mask.iter().map(lane))
                )
            }
            Operation::ExtractValue { aggregate, path } => {
                operands!(aggregate);
                emit!(self.b, ty, "extractvalue {aggregate}, {}", commas(path))
            }
            Operation::InsertValue { aggregate, element, path } => {
                operands!(aggregate, element);
                emit!(self.b, ty, "insertvalue {aggregate}, {element}, {}", commas(path))
            }
            Operation::Alloca { element, count, alignment } => self.alloca(ty, element, count, alignment)?,
            Operation::ElementPointer { element, base, indices, in_bounds } => {
                self.element_pointer(ty, element, base, &indices, in_bounds)?
            }
            Operation::Load(access) => self.load(instruction, access, ty)?,
            Operation::Store(access, value) => {
                operands!(value);
                self.store(access, &value)?
            }
            Operation::ReadModifyWrite(access, op, value) => {
                operands!(value);
                let cell = self.cell(access, ty)?;
                self.b.read_modify_write(&cell, op, &value)?
            }
            Operation::CompareExchange { access, expected, desired, failure } => {
                operands!(expected, desired);
                let cell = self.cell(access, expected.ty)?.failing_with(failure);
                let outcome = self.b.compare_exchange(&cell, &expected, &desired)?;
                self.b.aggregate(ty, &outcome)
            }
            Operation::Fence(atomicity) => self.b.fence(atomicity)?,
            Operation::Other(what) => return Err(format!("{what} is not supported on the GPU")),
        })
    }

    fn target(&mut self, block: Block<'m>) -> String {
        format!("label %{}", self.label(block))
    }

    /// LLVM 7 has no `freeze`. A move that the optimiser cannot see through stops poison as well, and ptxas
    /// removes it.
    fn freeze(&mut self, value: &Operand, budget: &mut usize) -> Result<Operand> {
        *budget =
            budget.checked_sub(1).ok_or_else(|| format!("freeze takes {MAX_FROZEN} members at most"))?;
        if let Ty::Aggregate(_) = value.ty {
            let members: Vec<_> = self.types.members(value.ty).take(MAX_FROZEN).collect();
            let freeze = |(index, ty)| {
                let member = emit!(self.b, ty, "extractvalue {value}, {index}");
                self.freeze(&member, budget)
            };
            let members = members.into_iter().enumerate().map(freeze).collect::<Result<Vec<_>>>()?;
            return Ok(self.b.aggregate(value.ty, &members));
        }
        Ok(self.b.lanewise(value.ty, [value], |b, [lane]| {
            let bits = b.bits(lane);
            let wide = b.resize(&bits, lane.width().next_power_of_two().max(16), false);
            let words = if wide.width() > 64 {
                b.reinterpret(&wide, Ty::Vector(2, Scalar::Int(64)))
            } else {
                wide.clone()
            };
            let moved = b.lanewise(words.ty, [&words], |b, [word]| {
                b.ptx(&format!("mov.b{}", word.width()), word.ty, &[word])
            });
            let moved = b.reinterpret(&moved, wide.ty);
            let moved = b.resize(&moved, lane.width(), false);
            b.reinterpret(&moved, lane.ty)
        }))
    }
}
