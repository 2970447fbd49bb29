//! Imports and exports, with their values passed as CUDA C++ passes them.
//!
//! PTX passes a struct as bytes with an alignment, and the caller and the callee must agree on both. CUDA's vectors,
//! complex numbers and 16-bit floats are structs, so each travels as the LLVM type of that size and alignment.

use kopt_dialects::ir::{Attr, Builder, Float, Op, Type, TypeKind, Value};
use kopt_dialects::ops::{complex, func};
use kopt_dialects::{Function, Result, check_element_type};
use kopt_program::Program;
use kopt_program::edit::lanes;

const EXTENSIONS: [&str; 2] = ["llvm.signext", "llvm.zeroext"];

pub fn adapt<'c>(program: &Program<'c>) -> Result<'c> {
    let has_c_abi = |function: &Function| function.is_export() || function.entry().is_none();
    let callee = |name| program.lookup::<Function>(name).filter(has_c_abi);
    for op in program.op.descendants() {
        match func::Any::of(op) {
            Some(func::Any::Call(call)) if callee(call.callee()).is_some() => {
                send_operands(op);
                op.results().for_each(|result| receive(Builder::after(op), result));
            }
            Some(func::Any::Constant(address)) => {
                let signature = callee(address.value()).map(Function::signature).unwrap_or_default();
                if let Some(ty) = signature.0.into_iter().chain(signature.1).find(|&ty| carrier(ty) != ty) {
                    return Err(op.error(format!(
                        "'{}' passes {ty} as a C struct, so its address cannot be taken; wrap it in a private function",
                        address.value()
                    )));
                }
            }
            _ => {}
        }
    }
    program.functions().into_iter().filter(has_c_abi).try_for_each(adapt_function)
}

fn adapt_function(function: Function) -> Result {
    let (parameters, results) = function.signature();
    for &ty in parameters.iter().chain(&results).filter(|ty| matches!(ty.kind(), TypeKind::Vector(..))) {
        if check_element_type(ty).is_err() || ty.scalar().bits() == Some(1) {
            return Err(function.error(format!(
                "'{}' has the C ABI, and CUDA C++ has no type for {ty}; pass it through an !llvm.ptr",
                function.symbol()
            )));
        }
    }
    match function.entry() {
        Some(entry) => {
            let b = Builder::at_start(entry, function.location());
            entry.arguments().into_iter().for_each(|argument| receive(b, argument));
            function.returns().into_iter().for_each(send_operands);
            extend(function, "res_attrs", &results);
        }
        None => extend(function, "arg_attrs", &parameters),
    }
    let [parameters, results] =
        [parameters, results].map(|types| Vec::from_iter(types.into_iter().map(carrier)));
    function.set_signature(&parameters, &results);
    Ok(())
}

/// C widens a narrow integer to 32 bits. One that goes out is a `bool` or is signed, unless it says otherwise.
fn extend<'c>(function: Function<'c>, attribute: &str, types: &[Type<'c>]) {
    let cx = function.cx();
    let stated = function.attribute(attribute).and_then(Attr::as_array).unwrap_or_default();
    let dictionary = |(position, ty): (usize, &Type)| {
        let stated = stated.get(position).copied().unwrap_or_else(|| Attr::dictionary(cx, &[]));
        match ty.kind() {
            TypeKind::Integer(bits @ ..32) if EXTENSIONS.iter().all(|name| stated.entry(name).is_none()) => {
                Attr::dictionary(cx, &[(EXTENSIONS[usize::from(bits == 1)], Attr::unit(cx))])
            }
            _ => stated,
        }
    };
    if types.iter().any(|ty| matches!(ty.kind(), TypeKind::Integer(..32))) {
        function.set_attribute(
            attribute,
            Attr::array(cx, &Vec::from_iter(types.iter().enumerate().map(dictionary))),
        );
    }
}

/// The type that PTX passes as it does CUDA's counterpart of `ty`.
fn carrier(ty: Type) -> Type {
    let cx = ty.cx();
    match ty.kind() {
        TypeKind::Float(Float::F16 | Float::BF16) => cx.structure(&[ty]),
        TypeKind::Complex(part) => part.vector(&[2]),
        TypeKind::Vector(shape, lane) => {
            let lane = if lane.kind() == TypeKind::Index { cx.int(64) } else { lane };
            match shape[..] {
                [count @ (1 | 3)] => cx.structure(&vec![lane; count as usize]),
                // `double4` is aligned to 16 bytes.
                [4] if lane.bits() == Some(64) => cx.structure(&[lane.vector(&[2]); 2]),
                _ => ty,
            }
        }
        _ => ty,
    }
}

fn send_operands(op: Op) {
    let b = Builder::before(op);
    for (position, value) in op.operands().enumerate().filter(|(_, value)| carrier(value.ty()) != value.ty())
    {
        let carrier = carrier(value.ty());
        let sent = if let TypeKind::Complex(_) = value.ty().kind() {
            lanes::join(b, carrier, &[complex::re(b, value), complex::im(b, value)])
        } else {
            let field = carrier.field(0);
            let parts =
                Vec::from_iter(lanes::split(b, value).into_iter().map(|lane| b.resize(lane, field.scalar())));
            let fields = parts.chunks(if field == field.scalar() { 1 } else { 2 });
            b.pack(&Vec::from_iter(fields.map(|lanes| lanes::join(b, field, lanes))))
        };
        op.set_operand(position, sent);
    }
}

/// Gives `value` its carrier's type, and its users what it carries.
fn receive<'c>(b: Builder<'c>, value: Value<'c>) {
    let (ty, users) =
        (value.ty(), Vec::from_iter(value.uses().map(|operand| (operand.owner(), operand.index()))));
    if carrier(ty) == ty {
        return;
    }
    value.set_type(carrier(ty));
    let received = if let TypeKind::Complex(_) = ty.kind() {
        let parts = lanes::split(b, value);
        complex::create(b, ty, parts[0], parts[1])
    } else {
        let fields = ty.size_in_memory() / value.ty().field(0).size_in_memory();
        let parts = (0..fields as usize).flat_map(|index| lanes::split(b, b.field(value, index)));
        lanes::join(b, ty, &Vec::from_iter(parts.map(|lane| b.resize(lane, ty.scalar()))))
    };
    users.into_iter().for_each(|(user, position)| user.set_operand(position, received));
}
