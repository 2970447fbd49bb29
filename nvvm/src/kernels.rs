//! Reads the kernels of an LLVM module, whose parameters say less than arrays do.

use indexmap::IndexSet;
use kopt_dialects::Diagnostic;
use kopt_program::attributes::{COOPERATIVE, EXTRA_SHARED, FAULTS};
use kopt_program::fault::{Faults, record};
use kopt_program::interface::{ElementType, Kernel, Parameter, ScalarType};
use kopt_program::mangle::mangle;
use kopt_program::space::Space;

use crate::llvm::{Attributes, DATA_LAYOUT, Function, Layout, Module, Type, TypeKind, ValueKind};

/// The kernels that the module defines. LLVM's reader has turned `!nvvm.annotations` into calling conventions.
pub fn describe(module: &Module) -> Result<Vec<Kernel>, Diagnostic> {
    let layout = Layout::new(DATA_LAYOUT);
    let kernel = |function: Function| {
        let name = String::from_utf8_lossy(function.value().name());
        if name.is_empty() {
            return Err(Diagnostic::error(function.location(), "a kernel needs a name"));
        }
        let parameters =
            function.parameters().map(|(value, attributes)| parameter(value.ty(), &attributes, &layout));
        let attributes = function.attributes();
        let extra = attributes.strings().find(|(key, _)| key == EXTRA_SHARED);
        let extra_shared_bytes = extra.map_or(Ok(0), |(_, bytes)| bytes.parse()).map_err(|why| {
            let message = format!("the attribute '{EXTRA_SHARED}' is damaged: {why}");
            Diagnostic::error(function.location(), message)
        })?;
        let mut kernel = Kernel::new(&name, &mangle(&name), parameters.collect());
        kernel.static_shared_bytes =
            static_shared_bytes(function, &layout).saturating_add(extra_shared_bytes);
        kernel.extra_shared_bytes = extra_shared_bytes;
        kernel.max_threads = max_threads(&attributes);
        kernel.cluster = attributes.strings().find(|(key, _)| key == "nvvm.cluster_dim").map(|(_, text)| {
            std::array::from_fn(|axis| {
                text.split(',').nth(axis).and_then(|size| size.trim().parse().ok()).unwrap_or(1)
            })
        });
        kernel.cooperative = attributes.has_string(COOPERATIVE);
        Ok(kernel)
    };
    module
        .functions()
        .filter(|function| function.is_kernel() && !function.is_declaration())
        .map(kernel)
        .collect()
}

fn parameter(ty: Type, attributes: &Attributes, layout: &Layout) -> Parameter {
    let bytes = |ty, stated: Option<u64>| {
        Parameter::bytes(layout.size(ty), stated.unwrap_or(1).max(layout.alignment(ty).into()))
    };
    match (attributes.by_value(), ty.kind()) {
        (Some(pointee), _) => bytes(pointee, attributes.number("align")),
        (None, TypeKind::Pointer(_)) => {
            Parameter::pointer(!attributes.has("readonly") && !attributes.has("readnone"))
        }
        _ => element_type(ty).map_or_else(|| bytes(ty, None), Parameter::from),
    }
}

fn element_type(ty: Type) -> Option<ElementType> {
    Some(ElementType::from(match ty.kind() {
        TypeKind::Int(1) => ScalarType::I1,
        TypeKind::Int(8) => ScalarType::I8,
        TypeKind::Int(16) => ScalarType::I16,
        TypeKind::Int(32) => ScalarType::I32,
        TypeKind::Int(64) => ScalarType::I64,
        TypeKind::Half => ScalarType::F16,
        TypeKind::BFloat => ScalarType::BF16,
        TypeKind::Float => ScalarType::F32,
        TypeKind::Double => ScalarType::F64,
        TypeKind::Vector(lanes, lane) => {
            let scalar = element_type(lane)?.scalar;
            let most = if matches!(scalar, ScalarType::F16 | ScalarType::BF16) && lanes == 8 { 8 } else { 4 };
            // LLVM packs a vector of i1 into bits.
            return (lanes <= most && scalar != ScalarType::I1)
                .then_some(ElementType { scalar, lanes: Some(lanes as u8) });
        }
        _ => return None,
    }))
}

/// The shared variables that the kernel names, itself or through the functions and constants that it names.
fn static_shared_bytes(kernel: Function, layout: &Layout) -> u64 {
    let (mut found, mut next, mut bytes) = (IndexSet::from([kernel.value()]), 0, 0u64);
    while let Some(&value) = found.get_index(next) {
        next += 1;
        match value.kind() {
            ValueKind::Function(function) => {
                let instructions = function.blocks().flat_map(|block| block.instructions());
                found.extend(instructions.flat_map(|instruction| instruction.value().constant_operands()));
            }
            ValueKind::Variable(variable) if variable.initializer().is_some() => {
                if matches!(value.ty().kind(), TypeKind::Pointer(space) if space == Space::Shared as u32) {
                    bytes = bytes.saturating_add(layout.size(variable.content_type()));
                }
                found.extend(variable.initializer());
            }
            _ => found.extend(value.constant_operands()),
        }
    }
    bytes
}

/// The most threads that a kernel with these attributes lets a block have.
pub(crate) fn max_threads(attributes: &Attributes) -> Option<u32> {
    let bounds = attributes.strings().filter(|(key, _)| matches!(&**key, "nvvm.maxntid" | "nvvm.reqntid"));
    let product =
        |sizes: &str| sizes.split(',').try_fold(1u32, |all, size| all.checked_mul(size.trim().parse().ok()?));
    bounds.filter_map(|(_, sizes)| product(&sizes)).min()
}

/// The assertions of a module that is marked as having any.
pub fn read_faults(module: &Module) -> Result<Option<Faults>, Diagnostic> {
    let mut marks = module.functions().filter_map(|function| {
        let attributes = function.attributes();
        let (_, json) = attributes.strings().find(|(key, _)| key == FAULTS)?;
        Some((function, json))
    });
    let Some((function, json)) = marks.next() else { return Ok(None) };
    let refuse = |why| Diagnostic::error(function.location(), format!("the attribute '{FAULTS}' {why}"));
    if marks.any(|(_, other)| other != json) {
        return Err(refuse("differs between two functions, and a module has one fault record".into()));
    }
    let faults: Faults = serde_json::from_str(&json).map_err(|why| refuse(format!("is damaged: {why}")))?;
    let record =
        module.variables().find(|it| mangle(&String::from_utf8_lossy(it.value().name())) == faults.symbol);
    let words =
        record.map(|record| Layout::new(DATA_LAYOUT).size(record.content_type()) as usize / size_of::<i64>());
    match words.and_then(|words| words.checked_sub(record::VALUES)) {
        Some(room) if faults.sites.iter().all(|site| site.values <= room) => Ok(Some(faults)),
        _ => Err(refuse(format!("needs the variable '{}', with room for each site's values", faults.symbol))),
    }
}
