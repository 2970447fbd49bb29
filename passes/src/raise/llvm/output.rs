//! CUDA's `vprintf` and `__assertfail` as `kernel.printf` and `kernel.assert`.

use std::iter::successors;

use kopt_dialects::format::{self, Class};
use kopt_dialects::ir::{Attr, Builder, Op, Value};
use kopt_dialects::ops::{kernel, llvm};
use kopt_program::{Program, fault};

use super::addresses::base_of;

pub const VPRINTF: &str = "vprintf";

pub fn raise<'c>(program: &Program<'c>, call: llvm::CallOp<'c>, name: &str) -> Option<Vec<Value<'c>>> {
    let b = Builder::before(*call);
    match (name, &call.callee_operands()[..], Vec::from_iter(call.results().map(Value::ty)).as_slice()) {
        ("__assertfail", &[condition, ..], []) => {
            kernel::AssertOp::build(b, b.bool(false), string(program, condition).unwrap_or("?"), &[]);
            Some(Vec::new())
        }
        (VPRINTF, &[format, buffer], &[count]) if count == b.int(32) => {
            let (format, values, operands) = print(program, *call, string(program, format)?, buffer)?;
            kernel::PrintfOp::build(b, &format, &values);
            Some(vec![b.i32(operands)])
        }
        _ => None,
    }
}

/// Ends the thread with a message that is no assertion of the user's.
pub fn fail(b: Builder, message: &str) {
    kernel::AssertOp::build(b, b.bool(false), message, &[]).set_attribute(fault::CHECK, Attr::unit(*b));
}

/// The format with each constant string written in, the other operands, and how many there were in all.
fn print<'c>(
    program: &Program<'c>,
    call: Op<'c>,
    mut rest: &str,
    buffer: Value<'c>,
) -> Option<(String, Vec<Value<'c>>, i32)> {
    let (mut format, mut values, mut count, mut end) = (String::new(), Vec::new(), 0, 0u64);
    let mut next = |bytes: u64| {
        (count, end) = (count + 1, end.next_multiple_of(bytes) + bytes);
        stored_before(call, buffer, (end - bytes) as i64).filter(|value| value.ty().bits() == Some(8 * bytes))
    };
    while let Some(start) = rest.find('%') {
        let (text, from_here) = rest.split_at(start);
        format += text;
        let (written, length) = match from_here.get(..2)? {
            "%%" => ("%%".to_owned(), 2),
            "%s" => (string(program, next(8)?)?.replace('%', "%%"), 2),
            _ => {
                let conversion = format::conversion(from_here).ok()?;
                let value =
                    next(if matches!(conversion.class, Class::Integer { bits: 32, .. }) { 4 } else { 8 })?;
                values.push(conversion.accepts(value.ty()).ok().map(|()| value)?);
                (conversion.text.to_owned(), conversion.text.len())
            }
        };
        format += &written;
        rest = &from_here[length..];
    }
    (values.len() <= format::MAX_VALUES).then(|| (format + rest, values, count))
}

/// What the stores that lead up to a call have put so many bytes into its buffer.
fn stored_before<'c>(call: Op<'c>, buffer: Value<'c>, offset: i64) -> Option<Value<'c>> {
    let (base, start) = base_of(buffer);
    for op in successors(call.previous(), |op| op.previous()) {
        let Some(store) = op.cast::<llvm::StoreOp>() else {
            (op.is_memory_effect_free() || op.is::<llvm::LoadOp>()).then_some(())?;
            continue;
        };
        let ((own, at), bytes) = (base_of(store.addr()), store.value().ty().bits()?.div_ceil(8) as i64);
        (own == base).then_some(())?;
        match at.wrapping_sub(start).wrapping_sub(offset) {
            0 => return Some(store.value()),
            before @ ..0 if before + bytes > 0 => return None,
            _ => {}
        }
    }
    None
}

/// The constant C string at a pointer.
fn string<'c>(program: &Program<'c>, pointer: Value<'c>) -> Option<&'c str> {
    let (base, offset) = base_of(pointer);
    let global = program.lookup::<llvm::GlobalOp>(base.defined_by::<llvm::AddressOfOp>()?.global_name())?;
    let is_fixed = global.constant() && !global.externally_initialized();
    let bytes = global.value().filter(|_| is_fixed)?.as_bytes()?.get(usize::try_from(offset).ok()?..)?;
    std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()
}
