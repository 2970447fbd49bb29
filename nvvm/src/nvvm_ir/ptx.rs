//! Inline PTX: the printer's own, for what libNVVM lacks, and the module's.

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::{SHARED, Scalar, Ty};
use super::{Literal, Result, commas};
use crate::llvm::InlineAsm;

/// What the optimiser must respect of a PTX instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// Its results depend on its operands alone.
    None,
    /// It runs exactly where it is written, with the same threads.
    Volatile,
    /// It also reads, writes or orders memory.
    Memory,
    /// It also waits for all threads at this very instruction. libNVVM would unroll a loop around a merely convergent
    /// one, and threads whose loops differ in length would then wait at different copies for ever.
    Barrier,
}

impl Builder {
    /// A pure instruction with one result, then `operands`.
    pub fn ptx(&mut self, opcode: &str, result: Ty, operands: &[&Operand]) -> Operand {
        let template = format!("{opcode} {};", commas((0..=operands.len()).map(|index| format!("${index}"))));
        self.ptx_template(&template, Effect::None, result, operands)
    }

    /// PTX with one result, `$0`, or with none.
    pub fn ptx_template(
        &mut self,
        template: &str,
        effect: Effect,
        result: Ty,
        operands: &[&Operand],
    ) -> Operand {
        let results = if result == Ty::Void { &[][..] } else { &[result] };
        self.ptx_results(template, effect, results, operands)
            .pop()
            .unwrap_or_else(|| Operand::undefined(result))
    }

    /// PTX in which the results are numbered first, then the operands. Each must fit one register.
    pub fn ptx_results(
        &mut self,
        template: &str,
        effect: Effect,
        results: &[Ty],
        operands: &[&Operand],
    ) -> Vec<Operand> {
        let outputs = results.iter().map(|&ty| format!("={}", register_class(ty)));
        let inputs = operands.iter().map(|operand| register_class(operand.ty).to_string());
        let clobber = matches!(effect, Effect::Memory | Effect::Barrier).then(|| "~{memory}".to_owned());
        let asm = InlineAsm {
            template: template.as_bytes(),
            constraints: outputs.chain(inputs).chain(clobber).collect::<Vec<_>>().join(",").into(),
            has_side_effects: effect != Effect::None,
        };
        let attributes = match effect {
            Effect::None => "readnone",
            Effect::Volatile | Effect::Memory => "convergent",
            Effect::Barrier => "convergent noduplicate",
        };
        self.asm(&asm, attributes, results, operands)
    }

    /// The module's own inline PTX, which may hold anything, so it is always convergent.
    pub fn foreign_ptx(
        &mut self,
        asm: &InlineAsm,
        pure: bool,
        results: &[Ty],
        operands: &[&Operand],
    ) -> Result<Vec<Operand>> {
        check_placeholders(&String::from_utf8_lossy(asm.template), results.len() + operands.len())?;
        let constraints = asm.constraints.split(',').filter(|constraint| !constraint.starts_with('~'));
        // An address in shared, constant or local memory fits 32 bits, and Triton passes it so.
        let register = |(ty, constraint): (Ty, &str)| match ty {
            Ty::Scalar(Scalar::Pointer(SHARED..)) if constraint.ends_with('r') => Ty::int(32),
            _ => ty,
        };
        let given = results.iter().copied().chain(operands.iter().map(|operand| operand.ty));
        let types = Vec::from_iter(given.zip(constraints.clone().chain(std::iter::repeat(""))).map(register));
        let (outputs, inputs) = types.split_at(results.len());
        for (constraint, &ty) in constraints.zip(&types) {
            let class = constraint.trim_start_matches(['=', '&']);
            let fits = match class {
                _ if matches!(ty, Ty::Vector(_, Scalar::Pointer(_))) => false,
                "b" => ty == Ty::BOOL,
                "c" | "h" => matches!(ty.bits(), 8 | 16),
                "r" | "f" => ty.bits() == 32,
                "l" | "d" => ty.bits() == 64,
                "q" => ty.bits() == 128,
                "n" | "i" => matches!(ty, Ty::Scalar(Scalar::Int(_))),
                tied => tied.parse().is_ok_and(|index: usize| outputs.get(index) == Some(&ty)),
            };
            if !fits {
                return Err(format!(
                    "the constraint '{constraint}' does not suit an operand of {} bits; \
                     use b, h, r, l, q, f, d or n as in CUDA",
                    ty.bits()
                ));
            }
        }
        let inputs = Vec::from_iter(
            operands.iter().zip(inputs).map(|(operand, ty)| self.cast("ptrtoint", operand, *ty)),
        );
        let attributes = if pure { "convergent readnone" } else { "convergent" };
        let outputs = self.asm(asm, attributes, outputs, &Vec::from_iter(&inputs));
        Ok(outputs.iter().zip(results).map(|(output, ty)| self.cast("inttoptr", output, *ty)).collect())
    }

    fn asm(
        &mut self,
        asm: &InlineAsm,
        attributes: &str,
        results: &[Ty],
        operands: &[&Operand],
    ) -> Vec<Operand> {
        let operands =
            commas(operands.iter().map(|operand| self.reinterpret(operand, register_type(operand.ty))));
        let registers = commas(results.iter().map(|&ty| register_type(ty)));
        let (first, returned) = match results {
            [] => (Ty::Void, "void".into()),
            &[only] => (register_type(only), registers),
            &[first, ..] => (first, format!("{{ {registers} }}")),
        };
        let keyword = if asm.has_side_effects { "asm sideeffect" } else { "asm" };
        let (template, constraints) = (Literal(asm.template), Literal(asm.constraints.as_bytes()));
        let call = emit!(
            self,
            first,
            "call {returned} {keyword} {template}, {constraints}({operands}) {attributes} nounwind"
        );
        let result = |(index, &ty)| {
            let register = match results {
                [_] => call.clone(),
                _ => emit!(self, register_type(ty), "extractvalue {returned} {}, {index}", call.text),
            };
            self.reinterpret(&register, ty)
        };
        results.iter().enumerate().map(result).collect()
    }
}

/// A short vector lives in an integer register.
fn register_type(ty: Ty) -> Ty {
    if ty.lanes().is_some() { Ty::int(ty.bits()) } else { ty }
}

fn register_class(ty: Ty) -> char {
    match (ty, ty.bits()) {
        (Ty::Scalar(Scalar::Float), _) => 'f',
        (Ty::Scalar(Scalar::Double), _) => 'd',
        (_, 1) => 'b',
        (_, 16) => 'h',
        (_, 32) => 'r',
        _ => 'l',
    }
}

/// In inline PTX `$$` is a dollar, and `$N` or `${N}` is one of `count` operands.
fn check_placeholders(text: &str, count: usize) -> Result<()> {
    let is_operand = |rest: &str| {
        let number = rest.strip_prefix('{').unwrap_or(rest).split(|c: char| !c.is_ascii_digit()).next();
        number.and_then(|number| number.parse().ok()).is_some_and(|number: usize| number < count)
            || rest.starts_with("{:")
    };
    match text.split("$$").flat_map(|part| part.split('$').skip(1)).find(|rest| !is_operand(rest)) {
        Some(rest) => Err(format!(
            "'${rest:.8}' in inline PTX names none of its {count} operands; write '$$' for a dollar"
        )),
        None => Ok(()),
    }
}
