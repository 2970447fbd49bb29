//! `vector.print` and the functions of MLIR's runner, as `kernel.printf`s that print the same text.

use kopt_dialects::ir::{Attr, Builder, Float, Op, TypeKind, Value};
use kopt_dialects::ops::arith::CmpIPredicate;
use kopt_dialects::ops::vector::{self, PrintPunctuation};
use kopt_dialects::ops::{complex, kernel, memref};
use kopt_dialects::{Function, Result, check_array_type};
use kopt_program::Program;
use kopt_program::edit::lanes;

use super::called_import;
use super::request::{Request, Requests};
use crate::transforms::{metadata, size};

/// Returns whether `op` was such an op. What kernels have printed comes out first, and their faults end the program.
pub fn lower<'c>(program: &Program<'c>, op: Op<'c>, requests: &mut Requests) -> Result<'c, bool> {
    let b = Builder::before(op);
    let import = called_import(program, op).map_or("", Function::symbol);
    let (operands, results) = (Vec::from_iter(op.operands()), Vec::from_iter(op.results().map(Value::ty)));
    if import == "rtclock" && operands.is_empty() && results == [b.float(Float::F64)] {
        requests.wait(b);
        op.replace(&[requests.make(b, Request::Clock, &[], &results).result()]);
        return Ok(true);
    }
    if !op.is::<vector::PrintOp>() && (!import.starts_with("print") || !results.is_empty()) {
        return Ok(false);
    }
    requests.wait(b);
    match (op.cast(), import, &operands[..]) {
        (Some(op), ..) => vector_print(b, op)?,
        (_, "printOpen", []) => text(b, "( "),
        (_, "printClose", []) => text(b, " )"),
        (_, "printComma", []) => text(b, ", "),
        (_, "printNewline", []) => text(b, "\n"),
        (_, "printI64" | "printF16" | "printBF16" | "printF32" | "printF64", &[value]) => number(b, value)?,
        (_, "printU64", &[value]) if value.ty() == b.int(64) => printf(b, "%llu", &[value]),
        (_, _, &[array]) if import.starts_with("printMemref") && array.ty().is_memref() => {
            print_array(b, array, !import.starts_with("printMemrefShape"))?;
        }
        _ => return Ok(false),
    }
    op.erase();
    Ok(true)
}

fn vector_print<'c>(b: Builder<'c>, op: vector::PrintOp<'c>) -> Result<'c> {
    if let Some(literal) = op.string_literal().and_then(Attr::as_string) {
        text(b, literal);
        return Ok(());
    }
    if let Some(value) = op.source() {
        let shape = match value.ty().kind() {
            TypeKind::Vector(shape, _) if shape.is_empty() => vec![1],
            TypeKind::Vector(shape, _) => shape,
            _ => Vec::new(),
        };
        nested(b, &shape, &lanes::split(b, value))?;
    }
    text(
        b,
        match op.punctuation() {
            PrintPunctuation::NoPunctuation => "",
            PrintPunctuation::NewLine => "\n",
            PrintPunctuation::Comma => ", ",
            PrintPunctuation::Open => "( ",
            PrintPunctuation::Close => " )",
        },
    );
    Ok(())
}

/// `( ( 1, 2 ), ( 3, 4 ) )`
fn nested<'c>(b: Builder<'c>, shape: &[i64], lanes: &[Value<'c>]) -> Result<'c> {
    let Some((&count, inner)) = shape.split_first() else { return number(b, lanes[0]) };
    for (position, part) in lanes.chunks(lanes.len() / count as usize).enumerate() {
        text(b, if position == 0 { "( " } else { ", " });
        nested(b, inner, part)?;
    }
    text(b, " )");
    Ok(())
}

fn number<'c>(b: Builder<'c>, value: Value<'c>) -> Result<'c> {
    match value.ty().kind() {
        TypeKind::Integer(1) | TypeKind::Index => printf(b, "%llu", &[b.resize(value, b.int(64))]),
        TypeKind::Integer(..=64) => printf(b, "%lld", &[b.resize_signed(value, b.int(64))]),
        TypeKind::Float(_) => printf(b, "%g", &[value]),
        TypeKind::Complex(_) => printf(b, "(%g,%g)", &[complex::re(b, value), complex::im(b, value)]),
        _ => return Err(b.location.error(format!("kopt cannot print {}", value.ty()))),
    }
    Ok(())
}

fn print_array<'c>(b: Builder<'c>, given: Value<'c>, with_elements: bool) -> Result<'c> {
    let is_unranked = given.ty().as_memref().is_none();
    let array =
        given.defined_by::<memref::CastOp>().filter(|_| is_unranked).map_or(given, memref::CastOp::source);
    let refuse = |why| b.location.error(format!("{why}; cast the array right where it is printed"));
    let ty = check_array_type(array.ty()).map_err(refuse)?;
    let (numbers, rank) = (metadata(b, array), ty.rank());

    // No one address stands for the array, and this one is the same on every run.
    let kind = if is_unranked { "Unranked Memref" } else { "Memref" };
    printf(b, &format!("{kind} base@ = 0x0 rank = {rank} offset = %lld"), &numbers[..1]);
    let list = vec!["%lld"; rank].join(", ");
    printf(b, &format!(" sizes = [{list}]"), &numbers[1..=rank]);
    printf(b, &format!(" strides = [{list}]"), &numbers[1 + rank..]);
    if with_elements {
        text(b, " data = \n");
        text(b, if rank == 0 { "[" } else { "" });
        elements(b, array, rank, &[])?;
        text(b, if rank == 0 { "]" } else { "" });
    }
    text(b, "\n");
    Ok(())
}

/// Prints those whose indices start with `outer`.
fn elements<'c>(b: Builder<'c>, array: Value<'c>, rank: usize, outer: &[Value<'c>]) -> Result<'c> {
    if outer.len() == rank {
        let element = memref::load(b, array, outer);
        // The runner gives the element to a C++ stream, which takes 8 bits for a character.
        if element.ty() == b.int(8) {
            printf(b, "%c", &[element]);
            return Ok(());
        }
        return number(b, element);
    }
    let end_of_row = if outer.len() + 1 < rank { "\n" } else { "" };
    let (separator, mut outcome) = (format!(", {end_of_row}{}", " ".repeat(outer.len() + 1)), Ok(()));
    text(b, "[");
    b.for_each(size(b, array, outer.len()), |b, index| {
        b.if_then(b.compare(index, CmpIPredicate::Ne, 0), |b| text(b, &separator));
        outcome = elements(b, array, rank, &[outer, &[index]].concat());
    });
    text(b, "]");
    outcome
}

fn text(b: Builder, text: &str) {
    // As a C string, it ends at a NUL.
    if let Some(text) = text.split('\0').next().filter(|text| !text.is_empty()) {
        printf(b, &text.replace('%', "%%"), &[]);
    }
}

fn printf<'c>(b: Builder<'c>, format: &str, values: &[Value<'c>]) {
    kernel::PrintfOp::build(b, format, values);
}
