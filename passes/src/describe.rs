//! Reads the [`Interface`] of a program that has been lowered to a `gpu.module`.

use indexmap::IndexSet;
use kopt_analysis::arrays::{Arrays, Origin};
use kopt_analysis::calls::Calls;
use kopt_analysis::large_shared::LargeShared;
use kopt_dialects::ir::{Attr, Float, Layout, MemRef, Op, Type, TypeKind, Value};
use kopt_dialects::ops::{kernel, memref};
use kopt_dialects::{Function, Result, check_parameter_type};
use kopt_program::Program;
use kopt_program::attributes::MAX_THREADS;
use kopt_program::fault::Faults;
use kopt_program::interface::{self, ArrayType, ElementType, Interface, Kernel, Parameter, ScalarType};
use kopt_program::mangle::mangle;
use kopt_program::space::Space;
use kopt_program::variable::{Contents, Variable};

pub fn describe<'c>(program: &Program<'c>) -> Result<'c, Interface> {
    let (calls, arrays) = (Calls::new(program), Arrays::new(program));
    let large = LargeShared::of(program);
    let kernel = |function: Function<'c>| {
        let ops = calls.reachable_ops(function);
        let parameters = function.entry().into_iter().flat_map(|entry| entry.arguments());
        let block_bound = function.attribute(MAX_THREADS).and_then(Attr::as_i32s);
        let parameters = parameters.map(|value| parameter(value, &arrays)).collect::<Result<_>>()?;
        let mut kernel = Kernel::new(function.symbol(), &mangle(function.symbol()), parameters);
        kernel.static_shared_bytes = static_shared_bytes(program, &ops);
        kernel.extra_shared_bytes = large.extra_bytes(function);
        kernel.max_threads =
            block_bound.map(|sizes| sizes.iter().fold(1, |all, &size| u32::saturating_mul(all, size as u32)));
        kernel.cluster = function
            .attribute("nvvm.cluster_dim")
            .and_then(Attr::as_i32s)
            .map(|sizes| std::array::from_fn(|axis| sizes.get(axis).map_or(1, |&size| size as u32)));
        kernel.cooperative = ops.iter().any(|op| op.is::<kernel::GridSyncOp>());
        Ok(kernel)
    };
    let kernels = program.functions().into_iter().filter(|function| function.is_kernel());
    Ok(Interface {
        kernels: kernels.map(kernel).collect::<Result<_>>()?,
        faults: Faults::of(program),
        variables: variables(program),
        ..Interface::default()
    })
}

pub fn variables(program: &Program) -> Vec<interface::Variable> {
    program.op.children().into_iter().filter_map(variable).collect()
}

fn variable(op: Op) -> Option<interface::Variable> {
    let global = op.cast::<memref::GlobalOp>()?;
    let (variable, ty) = (Variable::of(global).ok()?, global.r#type().as_memref()?);
    (variable.is_public && !matches!(variable.contents, Contents::Elsewhere)).then_some(interface::Variable {
        name: global.sym_name().into(),
        symbol: mangle(global.sym_name()).into(),
        element: element_type(ty.element),
        shape: ty.static_shape()?.into_iter().map(|size| size as usize).collect(),
        constant: variable.is_constant,
    })
}

fn parameter<'c>(value: Value<'c>, arrays: &Arrays<'c>) -> Result<'c, Parameter> {
    check_parameter(value)?;
    Ok(as_parameter(value.ty(), arrays.effects(Origin::Parameter(value)).may_write()))
}

pub(crate) fn check_parameter(value: Value) -> Result {
    let refuse = |reason| value.location().error(format!("a kernel cannot take this parameter: {reason}"));
    check_parameter_type(value.ty()).map_err(refuse)
}

/// The host's view of a type that a parameter may have. `written` is for an array.
pub(crate) fn as_parameter(ty: Type, written: bool) -> Parameter {
    if ty.is_pointer() {
        return Parameter::pointer(true);
    }
    if let Some(layout) = ty.aggregate_layout() {
        return Parameter::bytes(layout.size() as u64, layout.align() as u64);
    }
    match ty.as_memref() {
        Some(array) => Parameter::Array(as_array(array, written)),
        None => element_type(ty).into(),
    }
}

pub(crate) fn as_array(array: MemRef, written: bool) -> ArrayType {
    let strides = match array.layout {
        Layout::Strided { strides, .. } => Some(strides),
        _ => None,
    };
    let mut ty = ArrayType::new(element_type(array.element), array.shape, strides);
    ty.written = written;
    ty
}

/// The host's view of an element type, or of a pointer.
pub fn element_type(ty: Type) -> ElementType {
    let scalar = match ty.scalar().kind() {
        TypeKind::Integer(1) => ScalarType::I1,
        TypeKind::Integer(8) => ScalarType::I8,
        TypeKind::Integer(16) => ScalarType::I16,
        TypeKind::Integer(32) => ScalarType::I32,
        TypeKind::Float(Float::F16) => ScalarType::F16,
        TypeKind::Float(Float::BF16) => ScalarType::BF16,
        TypeKind::Float(Float::F32) => ScalarType::F32,
        TypeKind::Float(Float::F64) => ScalarType::F64,
        TypeKind::Complex(part) if part.as_float() == Some(Float::F32) => ScalarType::Complex64,
        TypeKind::Complex(_) => ScalarType::Complex128,
        _ => ScalarType::I64,
    };
    let lanes = match ty.kind() {
        TypeKind::Vector(shape, _) => Some(shape[0] as u8),
        _ => None,
    };
    ElementType { scalar, lanes }
}

fn static_shared_bytes<'c>(program: &Program<'c>, ops: &[Op<'c>]) -> u64 {
    let used = ops
        .iter()
        .filter_map(|op| program.lookup::<memref::GlobalOp>(op.cast::<memref::GetGlobalOp>()?.name()));
    let types = IndexSet::<_>::from_iter(used).into_iter().filter_map(|global| global.r#type().as_memref());
    let sizes = types.filter(|ty| Space::of(ty) == Some(Space::Shared)).filter_map(|ty| ty.size_in_memory());
    sizes.fold(0, u64::saturating_add)
}
