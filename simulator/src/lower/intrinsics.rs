//! NVVM's arithmetic intrinsics as calls of libdevice, which the host has. The approximate ones become exact.

use kopt_dialects::Result;
use kopt_dialects::ir::{Builder, Float, Op, Value};
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_program::Program;
use kopt_program::intrinsics::{intrinsic_name, is_pure_intrinsic};
use kopt_program::libdevice::{self, PREFIX};

pub fn lower<'c>(program: &mut Program<'c>) -> Result<'c> {
    for op in program.op.descendants().into_iter().filter(|op| is_pure_intrinsic(*op)) {
        let name = intrinsic_name(op).unwrap_or_default();
        let Some(function) = name.strip_prefix("llvm.nvvm.").and_then(function_for) else { continue };
        let mut operands = Vec::from_iter(op.operands());
        if function == "hiloint2double" {
            operands.reverse();
        }
        let function = format!("{PREFIX}{function}");
        if has_type(op, &function) {
            let (b, has) = (Builder::before(op), |modifier| name.split('.').any(|word| word == modifier));
            let flush = |value| if has("ftz") { flushed(b, value) } else { value };
            let operands = Vec::from_iter(operands.into_iter().map(flush));
            let mut result =
                flush(program.call_import(b, &function, &operands, &[op.result().ty()])?.result());
            if has("sat") {
                result = program
                    .call_import(b, &format!("{PREFIX}saturatef"), &[result], &[result.ty()])?
                    .result();
            }
            op.replace(&[result]);
        }
    }
    Ok(())
}

/// A subnormal f32 becomes the zero of its sign.
fn flushed<'c>(b: Builder<'c>, value: Value<'c>) -> Value<'c> {
    if value.ty().as_float() != Some(Float::F32) {
        return value;
    }
    let bits = b.bitcast(value, b.int(32));
    let is_subnormal = b.compare(arith::andi(b, bits, b.i32(0x7f80_0000)), CmpIPredicate::Eq, 0);
    b.bitcast(arith::select(b, is_subnormal, arith::andi(b, bits, b.i32(i32::MIN)), bits), value.ty())
}

fn has_type(op: Op, function: &str) -> bool {
    libdevice::signature(function).is_some_and(|signature| {
        let types = signature.parameters.iter().chain(&signature.result).map(|kind| kind.ty(op.cx()));
        op.operands().chain(op.results()).map(Value::ty).eq(types)
    })
}

/// Both names are without their prefixes.
fn function_for(intrinsic: &str) -> Option<String> {
    let words = Vec::from_iter(intrinsic.split('.').filter(|word| !matches!(*word, "ftz" | "sat")));
    let (letter, suffix) = if matches!(*words.last()?, "d" | "f64") { ("d", "") } else { ("f", "f") };
    let mode = match words.get(1) {
        Some(&"rz") => "rz",
        Some(&"rm") => "rd",
        Some(&"rp") => "ru",
        _ => "rn",
    };
    Some(match words[..] {
        ["lohi", "i2d"] => "hiloint2double".into(),
        ["d2i", half @ ("lo" | "hi")] => format!("double2{half}int"),
        ["mulhi", "ll"] => "mul64hi".into(),
        ["mulhi", "ull"] => "umul64hi".into(),
        [name @ ("mulhi" | "mul24" | "sad"), sign @ ("i" | "ui")] => {
            format!("{}{name}", sign.trim_end_matches('i'))
        }
        [name @ ("add" | "mul" | "div" | "rcp" | "sqrt"), ..] => format!("{letter}{name}_{mode}"),
        ["fma", "rn" | "rz" | "rm" | "rp", _] => format!("fma{suffix}_{mode}"),
        ["ex2", ..] => format!("exp2{suffix}"),
        ["lg2", ..] => format!("log2{suffix}"),
        ["round", _] => format!("rint{suffix}"),
        [name @ ("sin" | "cos" | "rsqrt"), ..]
        | [name @ ("ceil" | "fabs" | "floor" | "fmax" | "fmin" | "saturate" | "trunc"), _] => {
            format!("{name}{suffix}")
        }
        [conversion, _] => {
            let (from, to) = conversion.split_once('2')?;
            format!("{}2{}_{mode}", type_name(from), type_name(to))
        }
        _ => return None,
    })
}

fn type_name(short: &str) -> &str {
    match short {
        "f" => "float",
        "d" => "double",
        "h" => "half",
        "i" => "int",
        "ui" => "uint",
        long => long,
    }
}
