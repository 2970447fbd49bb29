//! Calls: of functions, of inline PTX, and of the intrinsics that need more than their operands.

use super::builder::emit;
use super::function::{Signature, call_attributes, variadic, words};
use super::memory::check_writable;
use super::metadata::Metadata;
use super::operand::Operand;
use super::types::{GENERIC, Ty};
use super::{Printer, Result, commas, gpu, limits, quoted_name};
use crate::llvm::{Access, Atomicity, Call, InlineAsm, Instruction, Ordering, RmwOp, Scope, Value};

/// The intrinsics that only advise LLVM.
const HINTS: &[&str] = &[
    "llvm.donothing",
    "llvm.experimental.noalias.scope.decl",
    "llvm.fake.use",
    "llvm.invariant.end",
    "llvm.invariant.start",
    "llvm.prefetch",
    "llvm.sideeffect",
];

impl<'m> Printer<'m> {
    pub fn call(&mut self, instruction: Instruction<'m>, call: Call<'m>, ty: Ty) -> Result<Operand> {
        let intrinsic = call.function().and_then(|function| function.intrinsic());
        if intrinsic.as_deref() == Some("llvm.assume") {
            return self.assume(call);
        }
        if let Some((tag, _)) = call.bundles().first() {
            return Err(format!("the operand bundle '{tag}' is not supported"));
        }
        match (intrinsic, call.inline_asm()) {
            (Some(name), _) => self.intrinsic(instruction, call, &name, ty),
            (None, Some(asm)) => self.inline_asm(call, &asm, ty),
            (None, None) if call.callee().name().starts_with(b"llvm.") => self.older_intrinsic(call, ty),
            (None, None) => {
                self.function_call(instruction, call).map(|result| self.b.pass_as(&result, ty, false))
            }
        }
    }

    fn function_call(&mut self, instruction: Instruction<'m>, call: Call<'m>) -> Result<Operand> {
        if call.is_variadic() {
            return Err(variadic());
        }
        limits::check_reflection(call)?;
        let result = self.slot(instruction.value().ty(), &call.result_attributes())?;
        let slot =
            |(index, argument): (_, Value<'m>)| self.slot(argument.ty(), &call.argument_attributes(index));
        let signature =
            Signature { result, parameters: call.arguments().enumerate().map(slot).collect::<Result<_>>()? };
        let direct = match call.function() {
            Some(kernel) if kernel.is_kernel() => {
                return Err(format!(
                    "the kernel {} can be launched but not called",
                    quoted_name(kernel.value())
                ));
            }
            Some(function) => Some(self.reference(function)?),
            None => None,
        };
        let function_type = signature.function_type();
        let (callee, convergence) = match direct {
            Some((symbol, declared)) if declared.function_type() == function_type => {
                (format!("@{symbol}"), call_attributes(&symbol))
            }
            _ => {
                let pointer = self.operand(call.callee())?;
                let pointer = self.b.cast("addrspacecast", &pointer, Ty::pointer(GENERIC));
                (
                    emit!(self.b, pointer.ty, "bitcast {pointer} to {function_type}*").text.to_string(),
                    call_attributes(""),
                )
            }
        };
        let mut arguments = Vec::new();
        for (mut argument, slot) in self.operands(call.arguments())?.into_iter().zip(&signature.parameters) {
            if slot.by_value.is_some() {
                argument = emit!(self.b, slot.ty, "bitcast {argument} to {}", slot.printed_type());
            } else {
                argument = self.b.pass_as(&argument, slot.ty, slot.attributes.contains("signext"));
            }
            arguments.push(slot.with_name(&argument.text));
        }
        let alignments = self.metadata.call_alignments(instruction, signature.alignments());
        let (ty, attributes) = (signature.result.ty, &signature.result.attributes);
        let (inlining, range) = (words(&call.attributes(), &["noinline"]), self.range(instruction, call, ty));
        let range = if self.types.convert(instruction.value().ty())? == ty { range } else { String::new() };
        Ok(emit!(
            self.b,
            ty,
            "call {attributes}{ty} {callee}({}) {inlining}{convergence}{range}{alignments}",
            commas(arguments)
        ))
    }

    fn inline_asm(&mut self, call: Call<'m>, asm: &InlineAsm, ty: Ty) -> Result<Operand> {
        let operands = self.operands(call.arguments())?;
        // `memory(none)` is the attribute with no effect set.
        let pure = !asm.has_side_effects && call.attributes().number("memory") == Some(0);
        let results = self.results(ty);
        let results = self.b.foreign_ptx(asm, pure, &results, &operands.iter().collect::<Vec<_>>())?;
        Ok(self.join(ty, results))
    }

    fn intrinsic(
        &mut self,
        instruction: Instruction<'m>,
        call: Call<'m>,
        name: &str,
        ty: Ty,
    ) -> Result<Operand> {
        if HINTS.contains(&name) {
            return Ok(Operand::undefined(ty));
        }
        let (operands, results) = (self.operands(call.arguments())?, self.results(ty));
        let operands: Vec<_> = operands.iter().collect();
        let results = match (name, &operands[..]) {
            ("llvm.memcpy" | "llvm.memcpy.inline", &[to, from, size, volatile]) => {
                vec![self.transfer(call, "memcpy", [to, from, size, volatile])?]
            }
            ("llvm.memmove", &[to, from, size, volatile]) if to.ty == from.ty => {
                vec![self.transfer(call, "memmove", [to, from, size, volatile])?]
            }
            ("llvm.memmove", &[to, from, size, volatile]) => {
                // The direction comes from comparing the addresses, which takes one address space.
                check_writable(to)?;
                let [to, from] =
                    [to, from].map(|pointer| self.b.cast("addrspacecast", pointer, Ty::pointer(GENERIC)));
                vec![self.transfer(call, "memmove", [&to, &from, size, volatile])?]
            }
            ("llvm.memset" | "llvm.memset.inline", &[to, byte, size, volatile]) => {
                vec![self.transfer(call, "memset", [to, byte, size, volatile])?]
            }
            (_, [_, values @ ..]) if name.starts_with("llvm.nvvm.atomic.") && name.contains(".gen.") => {
                vec![self.scoped_atomic(call, name, values)?]
            }
            _ => match gpu::Intrinsic::find(name, &results, &operands) {
                Some(intrinsic) => {
                    let range = self.range(instruction, call, ty);
                    self.b.gpu_intrinsic(name, intrinsic, &range, &results, &operands)?
                }
                None if name.starts_with("llvm.nvvm.") => {
                    self.by_backend(call, instruction.value().ty(), &results)?
                }
                None => self.b.intrinsic(name, &instruction.fast_math(), &results, &operands)?,
            },
        };
        Ok(self.join(ty, results))
    }

    /// One that NVVM IR has, and LLVM does not know.
    fn older_intrinsic(&mut self, call: Call<'m>, ty: Ty) -> Result<Operand> {
        let name = String::from_utf8_lossy(call.callee().name());
        let (operands, results) = (self.operands(call.arguments())?, self.results(ty));
        let operands = Vec::from_iter(&operands);
        let intrinsic = gpu::Intrinsic::find_in_specification(&name, &results, &operands)
            .ok_or_else(|| format!("'{name}' is not supported, at least with these operands"))?;
        let results = self.b.gpu_intrinsic(&name, intrinsic, "", &results, &operands)?;
        Ok(self.join(ty, results))
    }

    /// `llvm.nvvm.atomic.{op}.gen`, which is relaxed, and has the scope that ends its name.
    fn scoped_atomic(&mut self, call: Call<'m>, name: &str, values: &[&Operand]) -> Result<Operand> {
        let (ty, pointer) = (values[0].ty, call.arguments().next().expect("it takes a pointer"));
        let scope = Some(if name.ends_with(".cta") { Scope::Block } else { Scope::System });
        let atomicity = Atomicity { ordering: Ordering::Relaxed, scope };
        let cell = self.cell(Access { pointer, alignment: ty.bits() / 8, volatile: false, atomicity }, ty)?;
        let op = match (name.split('.').nth(3).unwrap_or_default(), values) {
            ("cas", [expected, desired]) => {
                return self.b.compare_exchange(&cell, expected, desired).map(|[seen, _]| seen);
            }
            ("add", _) if ty != ty.as_integer() => RmwOp::FAdd,
            ("add", _) => RmwOp::Add,
            ("exch", _) => RmwOp::Exchange,
            ("max", _) => RmwOp::Max,
            ("min", _) => RmwOp::Min,
            ("inc", _) => RmwOp::Increment,
            ("dec", _) => RmwOp::Decrement,
            ("and", _) => RmwOp::And,
            ("or", _) => RmwOp::Or,
            ("xor", _) => RmwOp::Xor,
            _ => return Err(format!("the intrinsic '{name}' is not supported")),
        };
        self.b.read_modify_write(&cell, op, values[0])
    }

    /// `memcpy`, `memmove` or `memset`, with the alignment of its pointers.
    fn transfer(&mut self, call: Call<'m>, name: &str, operands: [&Operand; 4]) -> Result<Operand> {
        let [to, source, size, _] = operands;
        check_writable(to)?;
        let overloads = if name == "memset" { vec![to, size] } else { vec![to, source, size] };
        let suffixes: Vec<_> = overloads.iter().map(|operand| operand.ty.suffix()).collect();
        let symbol = format!("llvm.{name}.{}", suffixes.join("."));
        self.b.declare(&symbol, || {
            format!("declare void @{symbol}({})\n", commas(operands.map(|operand| operand.ty)))
        });
        let aligned = |(index, operand): (_, &Operand)| match call.argument_attributes(index).number("align")
        {
            Some(bytes) => {
                format!("{} align {} {}", operand.ty, limits::promised_alignment(bytes), operand.text)
            }
            None => operand.to_string(),
        };
        Ok(emit!(
            self.b,
            Ty::Void,
            "call void @{symbol}({})",
            commas(operands.into_iter().enumerate().map(aligned))
        ))
    }

    /// LLVM 7 has no bundles on `llvm.assume`, and reads an alignment from a test of the low bits.
    fn assume(&mut self, call: Call<'m>) -> Result<Operand> {
        let mut facts = self.operands(call.arguments())?;
        for (tag, operands) in call.bundles() {
            if let ("align", &[pointer, alignment]) = (&*tag, &operands[..])
                && let Some(alignment) = alignment.bits().filter(|bytes| bytes.is_power_of_two())
            {
                let pointer = self.operand(pointer)?;
                let address = self.b.bits(&pointer);
                let low = self.b.binary_with("and", &address, alignment - 1);
                facts.push(self.b.icmp("eq", &low, &low.like(0)));
            }
        }
        for fact in &facts {
            self.b.call("llvm.assume", "", Ty::Void, &[fact]);
        }
        Ok(Operand::undefined(Ty::Void))
    }

    /// The `!range` of a call's result, from its attribute or its metadata.
    fn range(&mut self, instruction: Instruction<'m>, call: Call<'m>, ty: Ty) -> String {
        match call.result_attributes().range() {
            Some((low, high)) => self.metadata.range(ty, &[low.cast_unsigned(), high.cast_unsigned()]),
            None => self.metadata.range(ty, &Metadata::bounds(instruction)),
        }
    }

    /// The separate results that make up a call's type.
    fn results(&self, ty: Ty) -> Vec<Ty> {
        match ty {
            Ty::Void => Vec::new(),
            Ty::Aggregate(_) => self.types.members(ty).collect(),
            _ => vec![ty],
        }
    }

    /// The inverse of [`Self::results`].
    fn join(&mut self, ty: Ty, mut results: Vec<Operand>) -> Operand {
        match ty {
            Ty::Aggregate(_) => self.b.aggregate(ty, &results),
            _ => results.pop().unwrap_or_else(|| Operand::undefined(ty)),
        }
    }
}
