//! Builds ops and constants.

use std::ffi::{c_char, c_void};

use kopt::Scalar;
use kopt::build::{Builder, Value};

use super::builder::{gather, kopt_builder, kopt_value, parse_type, parse_types, scatter, step};
use crate::boundary::{Result, bytes, text};
use crate::types::{decode, kopt_type};

/// Builds any op by its name in MLIR, its keyword and its options, as in "kernel.atomic add scope=block", and gives
/// its first result. Operands are in MLIR's order, an array followed by its indices. `result_type` is that of a
/// result that they do not determine, as of a conversion or a new array, and else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_op(
    builder: Option<&kopt_builder>,
    op: *const c_char,
    operands: *const kopt_value,
    count: usize,
    result_type: *const c_char,
) -> kopt_value {
    step(builder, |b| {
        Ok(apply(b, op, operands, count, result_type)?.first().copied().unwrap_or_default().into())
    })
}

/// As `kopt_build_op`, but gives every result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_apply(
    builder: Option<&kopt_builder>,
    op: *const c_char,
    operands: *const kopt_value,
    count: usize,
    result_type: *const c_char,
    results: *mut kopt_value,
    result_count: usize,
) {
    step(builder, |b| scatter(results, result_count, || apply(b, op, operands, count, result_type)))
}

/// A constant of an integer type or "index", which must hold `value` as a signed or an unsigned number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_integer(
    builder: Option<&kopt_builder>,
    value_type: *const c_char,
    value: i64,
) -> kopt_value {
    step(builder, |b| Ok(b.integer(parse_type(value_type)?, value).into()))
}

/// A constant of a float type: `value`, rounded to nearest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_float(
    builder: Option<&kopt_builder>,
    value_type: *const c_char,
    value: f64,
) -> kopt_value {
    step(builder, |b| Ok(b.float(parse_type(value_type)?, value).into()))
}

/// The constant that has these bytes in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_constant(
    builder: Option<&kopt_builder>,
    element: kopt_type,
    data: *const c_void,
    size: usize,
) -> kopt_value {
    step(builder, |b| Ok(b.constant(Scalar::from_bytes(decode(element)?, bytes(data, size)?)?).into()))
}

/// A table in constant memory: an array with a static shape, whose elements are `data` in row-major order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_table(
    builder: Option<&kopt_builder>,
    array_type: *const c_char,
    data: *const c_void,
    size: usize,
) -> kopt_value {
    step(builder, |b| Ok(b.table(parse_type(array_type)?, bytes(data, size)?).into()))
}

/// Prints on the host's standard output, as `printf` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_printf(
    builder: Option<&kopt_builder>,
    format: *const c_char,
    values: *const kopt_value,
    count: usize,
) {
    step(builder, |b| {
        b.printf(text(format, "format")?, &gather(values, count, "values")?);
        Ok(())
    })
}

/// Ends the thread, and reports `message` to the host, unless `condition` holds.
/// If there are `values`, which are indices, each takes the place of a `{}`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_assert(
    builder: Option<&kopt_builder>,
    condition: kopt_value,
    message: *const c_char,
    values: *const kopt_value,
    count: usize,
) {
    step(builder, |b| {
        b.assert(condition.into(), text(message, "message")?, &gather(values, count, "values")?);
        Ok(())
    })
}

/// Inline PTX, which only a GPU runs. `$0`, `$1` and so on are the results and then the operands, and
/// `constraints` are LLVM's, as in "=r,r". Unless it has `side_effects`, it may be moved, merged or dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kopt_build_asm(
    builder: Option<&kopt_builder>,
    ptx: *const c_char,
    constraints: *const c_char,
    operands: *const kopt_value,
    count: usize,
    result_types: *const *const c_char,
    results: *mut kopt_value,
    result_count: usize,
    side_effects: bool,
) {
    step(builder, |b| {
        scatter(results, result_count, || {
            let (operands, types) =
                (gather(operands, count, "operands")?, parse_types(result_types, result_count)?);
            Ok(b.asm(text(ptx, "ptx")?, text(constraints, "constraints")?, &operands, &types, side_effects))
        })
    })
}

unsafe fn apply(
    builder: &mut Builder,
    op: *const c_char,
    operands: *const kopt_value,
    count: usize,
    result_type: *const c_char,
) -> Result<Vec<Value>> {
    let result = (!result_type.is_null()).then(|| parse_type(result_type)).transpose()?;
    Ok(builder.apply(text(op, "op")?, &gather(operands, count, "operands")?, result))
}
