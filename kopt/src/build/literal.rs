//! Numbers as MLIR's literals, without loss.

use super::text::list;
use super::{Step, Type};
use crate::{ElementType, Scalar, ScalarType};

/// The name and the properties of the op that makes `value`.
pub fn constant(value: Scalar) -> (&'static str, String) {
    let (element, bytes) = (value.element(), value.bytes());
    let part = match element.scalar {
        ScalarType::Complex64 => ScalarType::F32,
        ScalarType::Complex128 => ScalarType::F64,
        scalar => scalar,
    };
    let numbers = bytes.chunks(part.size()).map(|bytes| number(part, bytes));
    match element.lanes {
        Some(lanes) => {
            ("arith.constant", format!("value = dense<[{}]> : {element}", list(numbers.take(lanes.into()))))
        }
        None if part != element.scalar => (
            "complex.constant",
            format!("value = [{}]", list(numbers.map(|number| format!("{number} : {part}")))),
        ),
        None => ("arith.constant", format!("value = {} : {part}", number(part, bytes))),
    }
}

/// The same for the value that a variable has before it is set.
pub fn initial(ty: &Type) -> (&'static str, String) {
    match ty {
        Type::Element(element) => constant(zero(*element)),
        Type::Index => ("arith.constant", "value = 0 : index".into()),
        Type::Pointer => ("llvm.mlir.zero", String::new()),
        Type::Array { .. } => ("ub.poison", String::new()),
    }
}

fn zero(element: ElementType) -> Scalar {
    Scalar::from_bytes(element, &vec![0; element.size()]).expect("the type has been checked")
}

/// The `dense<…>` that fills an array of type `ty` with `bytes`, or with zeros.
pub fn dense(ty: &Type, bytes: Option<&[u8]>) -> Step<String> {
    ty.check()?;
    let refusal = || format!("only a whole array of numbers with a static shape can have contents, not {ty}");
    let Type::Array { element: element @ ElementType { lanes: None, scalar }, shape, strides: None } = ty
    else {
        return Err(refusal());
    };
    let shape: Vec<_> =
        shape.iter().map(|&size| Some(size? as usize)).collect::<Option<_>>().ok_or_else(refusal)?;
    let size = shape.iter().try_fold(element.size(), |size, &length| size.checked_mul(length));
    let size = size.ok_or_else(|| format!("{ty} is too large"))?;
    let hex = |bytes: &[u8]| {
        format!("\"0x{}\"", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
    };
    let contents = match bytes {
        Some(bytes) if bytes.len() != size => {
            return Err(format!("{ty} has {size} bytes, but {} were given", bytes.len()));
        }
        _ if size == 0 => String::new(),
        // MLIR's raw form packs booleans as bits.
        Some(bytes) if *scalar == ScalarType::I1 => booleans(&shape, bytes),
        Some(bytes) => hex(bytes),
        None => hex(zero(*element).bytes()),
    };
    Ok(format!("dense<{contents}>"))
}

fn booleans(shape: &[usize], bytes: &[u8]) -> String {
    let Some((length, inner)) = shape.split_first() else { return number(ScalarType::I1, bytes) };
    format!("[{}]", list(bytes.chunks(bytes.len() / length).map(|row| booleans(inner, row))))
}

/// A float goes as its bits, which keeps the payload of a NaN.
fn number(ty: ScalarType, bytes: &[u8]) -> String {
    match ty {
        ScalarType::I1 => u8::from(bytes[0] != 0).to_string(),
        ScalarType::I8 | ScalarType::I16 | ScalarType::I32 | ScalarType::I64 => signed(bytes).to_string(),
        _ => format!("0x{}", bytes.iter().rev().map(|byte| format!("{byte:02X}")).collect::<String>()),
    }
}

pub fn signed(bytes: &[u8]) -> i64 {
    let sign = i64::from(bytes[bytes.len() - 1].cast_signed() >> 7);
    bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i64::from(byte))
}
