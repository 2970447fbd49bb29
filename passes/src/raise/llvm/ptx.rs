//! Inline PTX that is one instruction with an equal among kopt's ops, as in CUDA's headers for half precision.
//!
//! ```text
//! asm("{ cvt.f32.f16 $0, $1; }")    →    arith.extf
//! ```

use kopt_dialects::ir::{Builder, Float, Type, Value};
use kopt_dialects::ops::{arith, kernel, llvm, vector};
use kopt_program::edit::reinterpret;

use super::gpu::special_register;

pub fn raise<'c>(b: Builder<'c>, op: llvm::InlineAsmOp<'c>) -> Option<Vec<Value<'c>>> {
    let result = op.results().next()?;
    if !result.is_used() && !op.has_side_effects() && !op.constraints().contains("memory") {
        return Some(vec![result]);
    }
    let text = op.asm_string().trim();
    let text = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text).trim();
    let (opcode, registers) = text.strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (registers, operands) = (registers.replace(char::is_whitespace, ""), Vec::from_iter(op.operands()));
    let value = match (opcode, registers.strip_prefix("$0")?, &operands[..]) {
        ("activemask.b32", "", []) => kernel::active_mask(b),
        ("mov.u32" | "mov.s32" | "mov.b32", register, []) => {
            let words = Vec::from_iter(register.strip_prefix(",%")?.split(['.', '_']));
            b.resize(special_register(b, &words)?, b.int(32))
        }
        ("mov.b16" | "mov.b32" | "mov.b64", ",$1", &[value]) => value,
        // Before sm_90, this is how CUDA's headers extend a bf16.
        ("mov.b32", ",{0,$1}", &[high])
            if result.ty().as_float() == Some(Float::F32) && high.ty().bits() == Some(16) =>
        {
            arith::extf(b, result.ty(), reinterpret(b, high, b.float(Float::BF16)))
        }
        ("mov.b32" | "mov.b64", ",{$1,$2}", &[low, high]) if low.ty() == high.ty() => {
            vector::from_elements(b, low.ty().vector(&[2]), &[low, high])
        }
        (_, ",$1", [_]) | (_, ",$1,$2", [_, _]) | (_, ",$1,$2,$3", [_, _, _]) => {
            arithmetic(b, opcode, &operands)?
        }
        _ => return None,
    };
    (value.ty().bits() == result.ty().bits()).then(|| vec![reinterpret(b, value, result.ty())])
}

fn arithmetic<'c>(b: Builder<'c>, opcode: &str, operands: &[Value<'c>]) -> Option<Value<'c>> {
    let (operation, source) = opcode.rsplit_once('.')?;
    let ty =
        float_type(b, source).filter(|ty| operands.iter().all(|value| value.ty().bits() == ty.bits()))?;
    let x = Vec::from_iter(operands.iter().map(|value| reinterpret(b, *value, ty)));
    let is_half = ty.scalar().bits() == Some(16);
    Some(match (operation, &x[..]) {
        ("cvt.f32", &[x]) if ty.bits() == Some(16) => arith::extf(b, b.float(Float::F32), x),
        ("cvt.rn.f16" | "cvt.rn.bf16", &[x]) if !is_half => {
            arith::truncf(b, float_type(b, &operation[7..])?, x)
        }
        ("rcp.approx.ftz", _) if source == "f32" => {
            llvm::CallIntrinsicOp::build(b, Some(ty), "llvm.nvvm.rcp.approx.ftz.f", &x, &[], &[]).result()
        }
        _ if !is_half => return None,
        ("add" | "add.rn", &[x, y]) => kernel::hadd(b, x, y),
        ("sub" | "sub.rn", &[x, y]) => kernel::hsub(b, x, y),
        ("mul" | "mul.rn", &[x, y]) => kernel::hmul(b, x, y),
        ("min", &[x, y]) => kernel::hmin(b, x, y),
        ("max", &[x, y]) => kernel::hmax(b, x, y),
        ("fma.rn", &[x, y, z]) => kernel::hfma(b, x, y, z),
        ("neg", &[x]) => kernel::hneg(b, x),
        ("abs", &[x]) => kernel::habs(b, x),
        _ => return None,
    })
}

fn float_type<'c>(b: Builder<'c>, name: &str) -> Option<Type<'c>> {
    Some(match name {
        "f16" => b.float(Float::F16),
        "bf16" => b.float(Float::BF16),
        "f16x2" | "bf16x2" => float_type(b, name.strip_suffix("x2")?)?.vector(&[2]),
        "f32" => b.float(Float::F32),
        "f64" => b.float(Float::F64),
        _ => return None,
    })
}
