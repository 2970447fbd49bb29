//! What LLVM allows and the NVVM IR specification or PTX does not.
//!
//! libNVVM checks little of it. It crashes on some, and for the rest writes PTX that is wrong or does not assemble.

use std::iter::successors;

use kopt_dialects::{Diagnostic, SourceLocation};
use kopt_program::space::MAX_LOCAL_BYTES;
use rustc_hash::FxHashSet;

use super::operand::Operand;
use super::types::{CLUSTER, CONSTANT, GENERIC, LOCAL, SHARED, Ty};
use super::{Printer, Result};
use crate::llvm::{
    Call, Cast, DATA_LAYOUT, Function, Layout, Module, Node, Operation, Type, TypeKind, Value, ValueKind,
};

const MAX_ALIGNMENT: u32 = 1 << 23;
pub const MAX_PASSED_ALIGNMENT: u64 = 128;
const MAX_PARAMETER_BYTES: u64 = 32764;
/// The function whose calls libNVVM replaces by one of its own settings, such as `__CUDA_ARCH`.
const REFLECT: &[u8] = b"__nvvm_reflect";

/// Refuses a module that was made for another machine, since it has that machine's sizes and offsets built in.
pub fn check_target(module: &Module, file: &str) -> Result<(), Diagnostic> {
    let triple = module.triple();
    let message = if !triple.is_empty() && triple.split('-').next() != Some("nvptx64") {
        format!("the module is for '{triple}'; compile it for nvptx64-nvidia-cuda")
    } else if let Some(difference) = Layout::new(DATA_LAYOUT).difference_from(module) {
        format!("the module's data layout is not nvptx64's: {difference}")
    } else if let Some(ty) = stored_short_pointer(module) {
        format!(
            "the module keeps '{ty}' in memory, and its layout gives a pointer there 32 bits; use 64-bit pointers"
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(Some(SourceLocation { file: file.to_owned(), line: 0, column: 0 }), message))
}

/// Every pointer is printed with 64 bits, which only memory and a kernel's parameters could tell from 32.
fn stored_short_pointer<'m>(module: &'m Module) -> Option<Type<'m>> {
    fn holds_one<'m>(module: &Module, ty: Type<'m>, seen: &mut FxHashSet<Type<'m>>) -> bool {
        seen.insert(ty)
            && match ty.kind() {
                TypeKind::Pointer(space) => module.has_short_pointers(space),
                TypeKind::Array(_, member) | TypeKind::Vector(_, member) => holds_one(module, member, seen),
                TypeKind::Struct { fields, .. } => {
                    fields.into_iter().any(|field| holds_one(module, field, seen))
                }
                _ => false,
            }
    }
    [SHARED, CONSTANT, LOCAL].into_iter().find(|space| module.has_short_pointers(*space))?;
    let instructions = module.functions().flat_map(Function::blocks).flat_map(|block| block.instructions());
    let accessed = instructions.filter_map(|instruction| match instruction.operation() {
        Operation::Load(_) => Some(instruction.value().ty()),
        Operation::Store(_, value) => Some(value.ty()),
        Operation::ElementPointer { element, .. } => Some(element),
        _ => None,
    });
    let parameters =
        module.functions().filter(|function| function.is_kernel()).flat_map(Function::parameters);
    let passed = parameters.map(|(value, attributes)| attributes.by_value().unwrap_or(value.ty()));
    let mut seen = FxHashSet::default();
    let mut types = accessed.chain(passed).chain(module.variables().map(|variable| variable.content_type()));
    types.find(|ty| holds_one(module, *ty, &mut seen))
}

/// LLVM's C API gives its largest alignment as 0.
pub fn check_alignment(bytes: u32) -> Result<()> {
    if (1..=MAX_ALIGNMENT).contains(&bytes) {
        return Ok(());
    }
    Err(format!("memory can be aligned to {MAX_ALIGNMENT} bytes at most"))
}

/// That of a pointer is only a promise, so one that is too large to state is weakened.
pub fn promised_alignment(bytes: u64) -> u64 {
    if bytes == 0 { MAX_ALIGNMENT.into() } else { bytes.min(MAX_ALIGNMENT.into()) }
}

pub fn check_passed_alignment(bytes: u64) -> Result<()> {
    if bytes <= MAX_PASSED_ALIGNMENT {
        return Ok(());
    }
    Err(format!("PTX aligns a parameter or a result to {MAX_PASSED_ALIGNMENT} bytes at most, not {bytes}"))
}

/// libNVVM keeps the low 32 bits of a frame's size.
pub fn check_local(bytes: u128) -> Result<()> {
    if bytes <= MAX_LOCAL_BYTES.into() {
        return Ok(());
    }
    Err(format!("a thread has {MAX_LOCAL_BYTES} bytes of local memory at most, not {bytes}"))
}

/// Of a cast. Anything but a pointer counts as generic.
pub fn check_spaces(from: Ty, to: Ty) -> Result<()> {
    match (from.space(), to.space()) {
        (GENERIC, _) | (_, GENERIC) | (SHARED, CLUSTER) | (CLUSTER, SHARED) => Ok(()),
        (from, to) => {
            Err(format!("a pointer into address space {from} cannot be cast to address space {to}"))
        }
    }
}

/// PTX leaves an atomic access to local or constant memory undefined. This finds those that a few steps show.
pub fn check_atomic_target(pointer: Value) -> Result<()> {
    const MAX_STEPS: usize = 32;
    let steps = successors(Some(pointer), |pointer| match pointer.operation()? {
        Operation::Cast(Cast::Plain("addrspacecast") | Cast::Bits, base)
        | Operation::ElementPointer { base, .. } => Some(base),
        _ => None,
    });
    steps.take(MAX_STEPS).try_for_each(|pointer| {
        let memory = match (pointer.operation(), pointer.ty().kind()) {
            (Some(Operation::Alloca { .. }), _) | (_, TypeKind::Pointer(LOCAL)) => "local",
            (_, TypeKind::Pointer(CONSTANT)) => "constant",
            _ => return Ok(()),
        };
        Err(format!("atomics work on global and shared memory, not on {memory} memory"))
    })
}

/// Checks those operands of a block's barrier that are constant. The assembler does not, as they come in registers.
pub fn check_barrier(number: &Operand, threads: Option<&Operand>) -> Result<()> {
    match (number.integer(), threads.and_then(Operand::integer)) {
        (Some(number @ (..0 | 16..)), _) => Err(format!("a block has the barriers 0 to 15, not {number}")),
        (_, Some(threads)) if threads % 32 != 0 => {
            Err(format!("a barrier counts whole warps of 32 threads, not {threads} threads"))
        }
        _ => Ok(()),
    }
}

/// NVIDIA's attributes of variables, which would otherwise be dropped.
pub fn check_annotations(module: &Module) -> Result<(), Diagnostic> {
    let words = module.annotations().into_iter().flat_map(Node::operands).map(Node::string);
    match words
        .map(String::from_utf8_lossy)
        .find(|word| ["managed", "sampler", "surface", "texture"].contains(&&**word))
    {
        Some(word) => Err(Diagnostic::error(None, format!("the annotation '{word}' is not supported"))),
        None => Ok(()),
    }
}

/// Of a definition. A device function may be one of libdevice's, which clang links in.
pub fn check_name(function: Function) -> Result<()> {
    let name = function.value().name();
    let is_nvidias = [&b"__nv_"[..], b"__nvvm_", b"__cuda_"].iter().any(|prefix| name.starts_with(prefix));
    if name == REFLECT || is_nvidias && function.is_kernel() {
        return Err("NVIDIA's tools reserve this name; choose another".into());
    }
    Ok(())
}

pub fn check_reflection(call: Call) -> Result<()> {
    fn is_string(mut value: Value) -> bool {
        while let ValueKind::Expression(Operation::Cast(_, inner)) = value.kind() {
            value = inner;
        }
        let ValueKind::Variable(variable) = value.kind() else { return false };
        variable.initializer().and_then(Value::data).is_some_and(|text| text.ends_with(&[0]))
    }
    let reflects = call.function().is_some_and(|function| function.value().name() == REFLECT);
    if reflects && !matches!(Vec::from_iter(call.arguments())[..], [only] if is_string(only)) {
        return Err("__nvvm_reflect takes one constant string".into());
    }
    Ok(())
}

impl<'m> Printer<'m> {
    /// Of a `getelementptr`. The assembler may never finish with a constant address past a `byval` parameter.
    pub(super) fn check_within_copy(
        &self,
        element: Type<'m>,
        base: Value<'m>,
        indices: &[Value<'m>],
    ) -> Result<()> {
        let offset = || Some(indices.first()?.bits()?.saturating_mul(self.layout.size(element).into()));
        match self.copies.get(&base) {
            Some(&bytes) if offset() > Some(bytes.into()) => Err(format!(
                "this address is outside the {bytes} bytes of a parameter that is passed by value"
            )),
            _ => Ok(()),
        }
    }

    /// The host passes each parameter as it lies in memory.
    pub(super) fn check_kernel_parameters(&mut self, kernel: Function<'m>) -> Result<()> {
        let mut bytes = 0u64;
        for (value, attributes) in kernel.parameters() {
            let printed = self.types.convert(value.ty())?;
            if self.types.holds_mask(printed) {
                return Err(format!(
                    "a kernel cannot take '{}'; pass a vector of i8 for one of i1",
                    value.ty()
                ));
            }
            let ty = attributes.by_value().unwrap_or(value.ty());
            let stated = attributes.by_value().and(attributes.number("align"));
            stated.map(|bytes| check_alignment(bytes as u32)).transpose()?;
            let alignment = stated.unwrap_or(1).max(self.layout.alignment(ty).into());
            bytes = bytes.next_multiple_of(alignment).saturating_add(self.layout.size(ty));
            if bytes > MAX_PARAMETER_BYTES {
                return Err(format!("a kernel's parameters may total {MAX_PARAMETER_BYTES} bytes at most"));
            }
        }
        Ok(())
    }
}
