//! Reads the kernels of an LLVM module, whose parameters say less than arrays do.

use indexmap::IndexSet;
use kopt_dialects::Diagnostic;

use crate::interface::{ElementType, Kernel, Parameter, ScalarType};
use crate::llvm::{Attributes, Function, Layout, Module, Type, TypeKind, ValueKind};
use crate::mangle::mangle;
use crate::marks;
use crate::nvvm_ir::DATA_LAYOUT;
use crate::space::Space;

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
        let extra = attributes.strings().find(|(key, _)| key == marks::EXTRA_SHARED);
        let extra_shared_bytes = extra.map_or(Ok(0), |(_, bytes)| bytes.parse()).map_err(|why| {
            let message = format!("the attribute '{}' is damaged: {why}", marks::EXTRA_SHARED);
            Diagnostic::error(function.location(), message)
        })?;
        Ok(Kernel {
            static_shared_bytes: static_shared_bytes(function, &layout).saturating_add(extra_shared_bytes),
            extra_shared_bytes,
            max_threads: max_threads(&attributes),
            cluster: attributes.strings().find(|(key, _)| key == "nvvm.cluster_dim").map(|(_, text)| {
                std::array::from_fn(|axis| {
                    text.split(',').nth(axis).and_then(|size| size.trim().parse().ok()).unwrap_or(1)
                })
            }),
            cooperative: attributes.has_string(marks::COOPERATIVE),
            ..Kernel::new(&name, &mangle(&name), parameters.collect())
        })
    };
    module
        .functions()
        .filter(|function| function.is_kernel() && !function.is_declaration())
        .map(kernel)
        .collect()
}

fn parameter(ty: Type, attributes: &Attributes, layout: &Layout) -> Parameter {
    let bytes = |ty, stated: Option<u64>| Parameter::Bytes {
        size: layout.size(ty),
        alignment: stated.unwrap_or(1).max(layout.alignment(ty).into()),
    };
    match (attributes.by_value(), ty.kind()) {
        (Some(pointee), _) => bytes(pointee, attributes.number("align")),
        (None, TypeKind::Pointer(_)) => {
            Parameter::Pointer { written: !attributes.has("readonly") && !attributes.has("readnone") }
        }
        _ => element_type(ty).map_or_else(|| bytes(ty, None), |element| Parameter::Scalar { element }),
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

/// The most threads that a kernel with these attributes lets a block have.
pub(crate) fn max_threads(attributes: &Attributes) -> Option<u32> {
    let bounds = attributes.strings().filter(|(key, _)| matches!(&**key, "nvvm.maxntid" | "nvvm.reqntid"));
    let product =
        |sizes: &str| sizes.split(',').try_fold(1u32, |all, size| all.checked_mul(size.trim().parse().ok()?));
    bounds.filter_map(|(_, sizes)| product(&sizes)).min()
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
