//! Functions: their signatures, attributes and blocks.

use kopt_dialects::Diagnostic;
use kopt_program::attributes;

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::{Scalar, Ty};
use super::{Printer, Result, commas, limits, linkage, quoted_name};
use crate::llvm::{Attributes, Block, Function, Instruction, Module, Type, TypeKind};

/// The types and attributes of a function, or of a call.
pub struct Signature {
    pub result: Slot,
    pub parameters: Vec<Slot>,
}

/// A parameter or a result.
pub struct Slot {
    pub ty: Ty,
    /// What a `byval` pointer points to. LLVM 7 reads that from the pointer's type.
    pub by_value: Option<Ty>,
    /// The alignment of an aggregate or a vector in the calling convention, if one is stated.
    pub alignment: Option<u64>,
    /// Each followed by a space.
    pub attributes: String,
}

impl Signature {
    pub fn function_type(&self) -> String {
        format!("{} ({})", self.result.ty, commas(self.parameters.iter().map(Slot::printed_type)))
    }

    /// The stated alignments as libNVVM reads them: each below 16 bits, under its position. The result's is 0.
    pub fn alignments(&self) -> impl Iterator<Item = u32> {
        let slots = [&self.result].into_iter().chain(&self.parameters).zip(0..);
        slots.filter_map(|(slot, position)| Some(position << 16 | slot.alignment? as u32))
    }
}

impl Slot {
    pub fn printed_type(&self) -> String {
        self.by_value.map_or_else(|| self.ty.to_string(), |pointee| self.ty.pointing_to(pointee))
    }

    /// The parameter or argument with this name.
    pub fn with_name(&self, name: &str) -> String {
        format!("{} {}{name}", self.printed_type(), self.attributes)
    }
}

impl<'m> Printer<'m> {
    /// The text of all definitions. Declarations are printed when something refers to them.
    pub fn functions(&mut self, module: &'m Module) -> Result<String, Diagnostic> {
        let definitions = module.functions().filter(|function| !function.is_declaration());
        definitions.map(|function| self.definition(function)).collect()
    }

    /// Keeps a call or an initializer from declaring a function that is defined further on.
    pub fn reserve_definitions(&mut self, module: &'m Module) -> Result<(), Diagnostic> {
        for function in module.functions().filter(|function| !function.is_declaration()) {
            let symbol = self.symbol(function.value()).map_err(|refusal| at_function(function, refusal))?;
            self.b.declare(&symbol, String::new);
            limits::check_name(function).map_err(|refusal| at_function(function, refusal))?;
        }
        Ok(())
    }

    /// The symbol and signature of a function, which is declared if need be.
    pub fn reference(&mut self, function: Function<'m>) -> Result<(String, Signature)> {
        let (symbol, signature) = (self.symbol(function.value())?, self.signature(function)?);
        linkage(function.linkage())?;
        // A kernel's parameters lie where its interface says.
        if !function.is_kernel() {
            let copies = function.parameters().filter(|(_, attributes)| attributes.by_value().is_some());
            copies
                .filter_map(|(_, attributes)| attributes.number("align"))
                .try_for_each(limits::check_passed_alignment)?;
            let pointer = || format!("{}* @{symbol}", signature.function_type());
            signature.alignments().for_each(|code| self.metadata.annotate_alignment(pointer(), code));
        }
        let Signature { result, parameters } = &signature;
        self.b.declare(&symbol, || {
            let parameters = commas(parameters.iter().map(|slot| slot.with_name("").trim_end().to_owned()));
            format!(
                "declare {}{} @{symbol}({parameters}) {}\n",
                result.attributes,
                result.ty,
                if is_libdevice(&symbol) { "nounwind" } else { "convergent nounwind" }
            )
        });
        Ok((symbol, signature))
    }

    pub fn slot(&mut self, ty: Type<'m>, attributes: &Attributes<'m>) -> Result<Slot> {
        let (passed, kind) = (attributes.by_value().unwrap_or(ty), ty.kind());
        let ty = passed_as(self.types.convert(ty)?);
        if ty != Ty::Void && self.layout.size(passed) == 0 {
            return Err(format!("PTX cannot pass or return '{passed}', which has no bytes; leave it out"));
        }
        let is_compound =
            matches!(kind, TypeKind::Array(..) | TypeKind::Struct { .. } | TypeKind::Vector(..));
        // A long vector is aligned to its size, which is more than PTX can pass.
        let most = limits::MAX_PASSED_ALIGNMENT;
        let capped = || (u64::from(self.layout.alignment(passed)) > most).then_some(most);
        let alignment = is_compound.then(|| attributes.number("alignstack").or_else(capped)).flatten();
        alignment.map(limits::check_passed_alignment).transpose()?;
        let by_value = attributes.by_value().map(|pointee| self.types.convert(pointee)).transpose()?;
        if self.types.holds_odd_integer(by_value.unwrap_or(ty)) {
            return Err(format!(
                "PTX cannot pass or return '{passed}'; widen its integers to 8, 16, 32 or 64 bits"
            ));
        }
        let mut text = words(attributes, &["signext", "zeroext"]);
        // From sm_100 on a newer parser reads the text. It takes typed pointers, but ignores their types.
        text.extend(
            by_value
                .map(|pointee| if self.b.has(100) { format!("byval({pointee}) ") } else { "byval ".into() }),
        );
        if matches!(ty, Ty::Scalar(Scalar::Pointer(_))) {
            text.extend((attributes.has("noalias") && !self.b.options.cautious).then_some("noalias "));
            text += &words(attributes, &["nonnull", "readonly", "readnone"]);
            // `captures(none)` is the attribute with no component set.
            text.extend((attributes.number("captures") == Some(0)).then_some("nocapture "));
            text.extend(
                attributes.number("dereferenceable").map(|bytes| format!("dereferenceable({bytes}) ")),
            );
            let natural = attributes.by_value().map(|pointee| self.layout.alignment(pointee).into());
            let stated = attributes.number("align").or(natural);
            text.extend(stated.map(|bytes| format!("align {} ", limits::promised_alignment(bytes))));
        }
        Ok(Slot { ty, by_value, alignment, attributes: text })
    }

    pub fn label(&mut self, block: Block<'m>) -> String {
        let next = self.labels.len();
        format!("b{}", self.labels.entry(block).or_insert(next))
    }

    fn definition(&mut self, function: Function<'m>) -> Result<String, Diagnostic> {
        // Fresh maps, since clearing one costs as much as the largest function so far.
        (self.locals, self.labels) = Default::default();
        let size = |(value, attributes): (_, Attributes<'m>)| {
            Some((value, self.layout.size(attributes.by_value()?)))
        };
        self.copies = function.parameters().filter_map(size).collect();
        let header = self.header(function).map_err(|refusal| at_function(function, refusal))?;
        let scope = self.enter_scope(function);
        for (index, block) in function.blocks().enumerate() {
            if index > 0 {
                let label = self.label(block);
                self.b.label(label);
            }
            for instruction in block.instructions() {
                self.locate(instruction)
                    .and_then(|()| self.instruction(instruction))
                    .map_err(|refusal| at_instruction(function, instruction, refusal))?;
            }
        }
        Ok(format!("\n{header}{scope} {{\n{}}}\n", self.b.take_body()))
    }

    /// The `define` line. Also opens the entry block, and annotates a kernel.
    fn header(&mut self, function: Function<'m>) -> Result<String> {
        let (symbol, signature) = self.reference(function)?;
        if function.is_kernel() {
            self.check_kernel_parameters(function)?;
            let kernel = format!("{}* @{symbol}", signature.function_type());
            self.metadata.annotate_kernel(&kernel, &function.attributes(), &self.b)?;
            self.metadata.annotate_grid_constants(&kernel, function);
        } else if signature.alignments().next().is_some() {
            // libNVVM loses the alignments of a function whose parameters it is free to change.
            self.metadata.keep("bitcast", format_args!("{}* @{symbol}", signature.function_type()));
        }
        for entry in function.blocks().take(1) {
            let label = self.label(entry);
            self.b.label(label);
        }
        let mut parameters = Vec::new();
        for ((value, _), slot) in function.parameters().zip(&signature.parameters) {
            let mut name = self.local(value).to_string();
            if slot.by_value.is_some() {
                let untyped =
                    emit!(self.b, slot.ty, "bitcast {} {name}.byval to {}", slot.printed_type(), slot.ty);
                self.b.bind(&name, &untyped);
                name += ".byval";
            } else if let ty = self.types.convert(value.ty())?
                && ty != slot.ty
            {
                let narrow = self.b.pass_as(&Operand::new(slot.ty, format!("{name}.wide")), ty, false);
                self.b.bind(&name, &narrow);
                name += ".wide";
            }
            parameters.push(slot.with_name(&name));
        }
        // Nothing calls a kernel, and libNVVM warns of the `noinline` that clang gives each.
        let inlining: &[_] = if function.is_kernel() {
            &[]
        } else {
            &["noinline", "alwaysinline", "inlinehint", "noduplicate"]
        };
        // libNVVM removes `convergent` where the body shows that it can.
        Ok(format!(
            "define {}{}{} @{symbol}({}) {}convergent nounwind{}",
            linkage(function.linkage())?,
            signature.result.attributes,
            signature.result.ty,
            commas(parameters),
            words(&function.attributes(), inlining),
            kept_marks(&function.attributes()),
        ))
    }

    fn signature(&mut self, function: Function<'m>) -> Result<Signature> {
        if function.is_variadic() {
            return Err(variadic());
        }
        let result = self.slot(function.result_type(), &function.result_attributes())?;
        let parameters = function.parameters().map(|(value, attributes)| self.slot(value.ty(), &attributes));
        Ok(Signature { result, parameters: parameters.collect::<Result<_>>()? })
    }
}

impl Builder {
    /// Converts to or from the type that [`passed_as`] gives.
    pub fn pass_as(&mut self, value: &Operand, ty: Ty, signed: bool) -> Operand {
        if value.ty == ty { value.clone() } else { self.resize(value, ty.bits(), signed) }
    }
}

/// PTX has no parameter of 24 bits, which is how rustc passes three bytes.
pub fn passed_as(ty: Ty) -> Ty {
    match ty {
        Ty::Scalar(Scalar::Int(bits @ 2..)) => Ty::int(bits.next_power_of_two().max(8)),
        _ => ty,
    }
}

/// Any function may hold a barrier, except those of libdevice. `nobuiltin` keeps libNVVM from taking one that is
/// named `sqrtf` for C's.
pub fn call_attributes(symbol: &str) -> &'static str {
    if is_libdevice(symbol) { "nounwind" } else { "convergent nobuiltin nounwind" }
}

fn is_libdevice(symbol: &str) -> bool {
    symbol.starts_with(kopt_program::libdevice::PREFIX)
}

pub fn variadic() -> String {
    "variadic functions are not supported; pass the arguments in memory, as vprintf takes them".into()
}

/// Those of `names` that are set, each followed by a space.
pub fn words(attributes: &Attributes, names: &[&str]) -> String {
    names.iter().filter(|name| attributes.has(name)).flat_map(|name| [name, " "]).collect()
}

fn at_function(function: Function, refusal: String) -> Diagnostic {
    Diagnostic::error(
        function.location(),
        format!("in function {}: {refusal}", quoted_name(function.value())),
    )
}

fn at_instruction(function: Function, instruction: Instruction, refusal: String) -> Diagnostic {
    match instruction.location() {
        Some(location) => Diagnostic::error(Some(location), refusal),
        None => at_function(function, refusal)
            .with_note(None, format!("the instruction is '{}'", instruction.value())),
    }
}

/// kopt's own attributes. libNVVM ignores them, and kopt needs them if it is given this text.
fn kept_marks(attributes: &Attributes) -> String {
    let own = attributes.strings().filter(|(key, _)| attributes::FOR_HOST.contains(&&**key));
    own.map(|(key, value)| format!(" \"{key}\"={}", super::Literal(value.as_bytes()))).collect()
}
