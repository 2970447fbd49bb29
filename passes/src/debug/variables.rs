//! Keeps parameters and named values in stack slots, where a debugger finds them at any line.
//!
//! It expects arrays to be memrefs still. It adds only slots, and stores to them, which nothing reads. Values of one
//! name and type share a slot, as the assignments to one variable of the frontend do.

use kopt_dialects::Function;
use kopt_dialects::ir::{
    Attr, Block, Builder, DebugScope, Encoding, Float, Layout, Location, MemRef, Op, Type, TypeKind, Value,
};
use kopt_dialects::ops::{kernel, llvm, memref};
use rustc_hash::FxHashMap;

use crate::Source;
use crate::conversion::arrays::to_memory;

/// Names come from locations, or else from the text of `source`.
pub fn keep_variables(root: Op, source: &Source) {
    let text = Text { file: source.name(), lines: source.bytes().split(|&byte| byte == b'\n').collect() };
    let is_function = |op: &Op| op.is::<Function>() || op.is::<llvm::LLVMFuncOp>();
    for function in root.descendants().into_iter().filter(is_function) {
        if let Some(entry) = function.region(0).entry().filter(|_| !DebugScope::is_on(function)) {
            Slots { entry, text: &text, slots: FxHashMap::default(), parameters: 0 }.fill(function);
        }
    }
}

/// What a slot holds. It waits in an attribute of the slot until the function has a scope.
pub struct Variable<'c> {
    pub name: &'c str,
    /// From 1; 0 for a local variable.
    pub parameter: u32,
    pub ty: Attr<'c>,
}

impl<'c> Variable<'c> {
    const ATTRIBUTE: &'static str = "kernel.variable";

    pub fn take(slot: Op<'c>) -> Option<Self> {
        let parts = slot.cast::<llvm::AllocaOp>()?.attribute(Self::ATTRIBUTE)?.as_array()?;
        slot.remove_attribute(Self::ATTRIBUTE);
        let [name, parameter, ty] = parts[..] else { return None };
        Some(Self { name: name.as_string()?, parameter: parameter.as_i32()?.cast_unsigned(), ty })
    }
}

struct Slots<'a, 'c> {
    entry: Block<'c>,
    text: &'a Text<'a>,
    /// For each name, a slot for each type that it has had.
    slots: FxHashMap<String, Vec<(Attr<'c>, Value<'c>)>>,
    parameters: i32,
}

impl<'c> Slots<'_, 'c> {
    fn fill(mut self, function: Op<'c>) {
        let ops = function.descendants();
        let blocks = [function]
            .into_iter()
            .chain(ops.clone())
            .flat_map(Op::regions)
            .flat_map(|region| region.blocks());
        let blocks = Vec::from_iter(blocks);
        // Of the ops that one op of the source has become, the last has its value.
        let is_last = |op: &Op<'c>| op.next().is_some_and(|next| next.location() != op.location());
        let results = Vec::from_iter(ops.into_iter().filter(|op| op.results().count() == 1).filter(is_last));

        for block in blocks {
            let is_entry = block == self.entry;
            let b = Builder::at_start(block, block.parent().location());
            for (index, argument) in block.arguments().into_iter().enumerate() {
                let location = argument.location();
                let name = location.name().or_else(|| self.text.argument(location));
                if let Some(name) = name.or_else(|| is_entry.then(|| format!("arg{index}"))) {
                    self.keep(b, &name, argument, is_entry);
                }
            }
        }
        for op in results {
            if let Some(name) = op.location().name().or_else(|| self.text.result(op.location())) {
                self.keep(Builder::after(op), &name, op.result(), false);
            }
        }
    }

    fn keep(&mut self, b: Builder<'c>, name: &str, value: Value<'c>, is_parameter: bool) {
        if let Some(array) = value.ty().as_memref() {
            self.keep_array(b, name, value, &array, is_parameter);
        } else if let Some(ty) = describe(value.ty()) {
            self.store(b, name, value, ty, is_parameter);
        }
    }

    /// An array `a` shows as the pointer `a`, with `a_size0` and so on, and `a_stride0` if it has a layout.
    fn keep_array(
        &mut self,
        b: Builder<'c>,
        name: &str,
        array: Value<'c>,
        ty: &MemRef<'c>,
        is_parameter: bool,
    ) {
        let first = kernel::address_of(b, array, &vec![b.constant(b.index(), 0); ty.rank()]);
        self.store(b, name, first, Attr::debug_pointer(*b, describe(ty.element)), is_parameter);

        let (base, indices) =
            (ty.element.memref(&[], ty.memory_space.unwrap_or(Attr::i64(*b, 0))), vec![b.index(); ty.rank()]);
        let parts = memref::ExtractStridedMetadataOp::build(b, base, b.index(), &indices, &indices, array);
        let kinds: &[_] = if matches!(ty.layout, Layout::Identity) { &["size"] } else { &["size", "stride"] };
        let names =
            kinds.iter().flat_map(|kind| (0..ty.rank()).map(move |axis| format!("{name}_{kind}{axis}")));
        for (name, number) in names.zip(parts.results().skip(2)) {
            self.keep(b, &name, number, is_parameter);
        }
    }

    fn store(&mut self, b: Builder<'c>, name: &str, value: Value<'c>, ty: Attr<'c>, is_parameter: bool) {
        let stored = to_memory(b, value);
        let known = self.slots.entry(name.to_owned()).or_default();
        let shared = known.iter().find(|(other, _)| *other == ty && !is_parameter).map(|&(_, slot)| slot);
        let slot = shared.unwrap_or_else(|| {
            // A debugger would show only one of two variables of a name.
            let name = if known.is_empty() { name.to_owned() } else { format!("{name}_{}", known.len()) };
            self.parameters += i32::from(is_parameter);
            let parameter = Attr::i32(*b, if is_parameter { self.parameters } else { 0 });
            let start = Builder::at_start(self.entry, self.entry.parent().location());
            let slot = llvm::AllocaOp::build(start, b.pointer(), start.i32(1), stored.ty());
            slot.set_attribute(
                Variable::ATTRIBUTE,
                Attr::array(*b, &[Attr::string(*b, &name), parameter, ty]),
            );
            known.push((ty, slot.result()));
            slot.result()
        });
        llvm::StoreOp::build(b, stored, slot);
    }
}

/// The type in C's words. Integers have no sign in MLIR, and show as signed; half-precision floats show their bits.
fn describe(ty: Type) -> Option<Attr> {
    let (name, encoding) = match ty.kind() {
        TypeKind::Pointer(0) => return Some(Attr::debug_pointer(ty.cx(), None)),
        TypeKind::Integer(1) => ("bool", Encoding::Boolean),
        TypeKind::Integer(8) => ("int8_t", Encoding::Signed),
        TypeKind::Integer(16) => ("short", Encoding::Signed),
        TypeKind::Integer(32) => ("int", Encoding::Signed),
        TypeKind::Integer(64) | TypeKind::Index => ("long", Encoding::Signed),
        TypeKind::Float(Float::F16) => ("f16_bits", Encoding::Unsigned),
        TypeKind::Float(Float::BF16) => ("bf16_bits", Encoding::Unsigned),
        TypeKind::Float(Float::F32) => ("float", Encoding::Float),
        TypeKind::Float(Float::F64) => ("double", Encoding::Float),
        TypeKind::Complex(part) if part.as_float() == Some(Float::F32) => {
            ("complex float", Encoding::Complex)
        }
        TypeKind::Complex(part) if part.as_float() == Some(Float::F64) => {
            ("complex double", Encoding::Complex)
        }
        _ => return None,
    };
    Some(Attr::debug_number(ty.cx(), name, ty.bits()?.max(8), encoding))
}

/// MLIR's parser forgets the names of values, but the locations that it makes point at them.
struct Text<'a> {
    file: &'a str,
    lines: Vec<&'a [u8]>,
}

impl Text<'_> {
    /// An argument's location is that of its `%`.
    fn argument(&self, location: Location) -> Option<String> {
        ssa_name(self.around(location)?.1)
    }

    /// An op's location is that of its name, which follows `%result =`.
    fn result(&self, location: Location) -> Option<String> {
        let before = self.around(location)?.0.trim_end().strip_suffix('=')?.trim_end();
        let (others, result) = before.split_at(before.rfind('%')?);
        ssa_name(result).filter(|name| name.len() + 1 == result.len() && !others.trim_end().ends_with(','))
    }

    fn around(&self, location: Location) -> Option<(&str, &str)> {
        let [place] = &location.frames()[..] else { return None };
        let line =
            self.lines.get((place.line as usize).checked_sub(1)?).filter(|_| place.file == self.file)?;
        str::from_utf8(line).ok()?.split_at_checked((place.column as usize).checked_sub(1)?)
    }
}

/// The name that starts `text`, as a C identifier. A number is no name.
fn ssa_name(text: &str) -> Option<String> {
    let name =
        text.strip_prefix('%')?.split(|c: char| !c.is_ascii_alphanumeric() && !"_$.-".contains(c)).next()?;
    name.starts_with(|first: char| !first.is_ascii_digit()).then(|| name.replace(['$', '.', '-'], "_"))
}
