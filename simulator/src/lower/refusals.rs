//! What only a GPU can run.

use kopt_dialects::ir::{Op, Type, Value};
use kopt_dialects::ops::{func, gpu, llvm, vector};
use kopt_dialects::{Function, Result, check_parameter_type};
use kopt_passes::raise::llvm::{PointerAccess, VPRINTF};
use kopt_program::intrinsics::{intrinsic_name, is_pure_intrinsic};
use kopt_program::{Program, attributes, libdevice};

use crate::libdevice::host_function;
use crate::site::HeapOp;

pub fn check<'c>(program: &Program<'c>) -> Result<'c> {
    let ops = program.op.descendants();
    // A variable is at fault only where it is used, if it is.
    for op in ops.iter().filter(|op| !op.is::<llvm::GlobalOp>()).chain(&ops) {
        if let Some(what) = refusal(program, *op) {
            return Err(op.error(format!("the simulator cannot run {what}; use a GPU")));
        }
    }
    Ok(())
}

fn refusal<'c>(program: &Program<'c>, op: Op<'c>) -> Option<String> {
    use {gpu::Any as G, llvm::Any as L};
    if let Some(call) = op.cast::<func::CallOp>() {
        let name = call.callee();
        let is_import = program.lookup::<Function>(name)?.entry().is_none();
        let cause = if name.starts_with(libdevice::PREFIX) {
            "has no version for the host"
        } else {
            "is linked CUDA code"
        };
        let is_print =
            name == VPRINTF && call.results().map(Value::ty).eq([op.cx().int(32)]) && op.operand_count() == 2;
        return (is_import && !is_print && heap_op(call).is_none() && host_function(name).is_none())
            .then(|| format!("'{name}', which {cause}"));
    }
    // A thread's stack is cut to fit its values.
    if let Some(value) = op.definitions().find(|value| holds_large_array(value.ty())) {
        return Some(format!("code with a value of the type {}", value.ty()));
    }
    if let Some(name) = intrinsic_name(op).filter(|_| op.dialect() == "llvm") {
        let is_portable = is_pure_intrinsic(op) && !name.starts_with("llvm.nvvm.");
        let runs = is_portable || name.starts_with("llvm.stacksave") || name.starts_with("llvm.stackrestore");
        return (!runs).then(|| format!("'{name}'"));
    }
    if let Some(access) = PointerAccess::of(op) {
        return (access.order().is_some() && access.bytes() > 8)
            .then(|| "an atomic op of more than 64 bits".into());
    }
    let runs = match (op.dialect(), G::of(op), L::of(op)) {
        (.., Some(L::InlineAsm(op))) => {
            let words = op.asm_string().split(|c: char| c.is_whitespace() || "{};".contains(c));
            let opcode =
                words.into_iter().find(|word| word.contains('.') && word.starts_with(char::is_alphabetic));
            return Some(opcode.map_or("inline PTX".into(), |opcode| format!("inline PTX ('{opcode}')")));
        }
        (.., Some(L::LLVMFunc(_))) => {
            return Some("code whose assertions, grid_sync or shared arrays are already lowered".into());
        }
        (_, Some(G::GPUFunc(_) | G::Return(_) | G::Barrier(_) | G::LaneId(_) | G::GlobalId(_)), _)
        | (_, Some(G::ThreadId(_) | G::BlockId(_) | G::BlockDim(_) | G::GridDim(_)), _)
        | (.., Some(L::Alloca(_) | L::AddrSpaceCast(_) | L::GEP(_) | L::PtrToInt(_) | L::IntToPtr(_)))
        | (.., Some(L::Constant(_) | L::Zero(_) | L::Undef(_) | L::Poison(_) | L::Freeze(_)))
        | (.., Some(L::InsertValue(_) | L::ExtractValue(_))) => true,
        ("gpu" | "llvm" | "nvvm", ..) => op.name() == "llvm.icmp",
        _ if op.is::<func::ConstantOp>() || op.is::<func::CallIndirectOp>() => {
            return Some("a call through a function pointer".into());
        }
        _ => !op.is::<vector::PrintOp>() && !op.is::<vector::VectorScaleOp>(),
    };
    (!runs).then(|| format!("'{}'", op.name()))
}

/// What a call does, if it is the lowering's own of `malloc` or `free`. A program's may keep memory for a later launch.
pub fn heap_op(call: func::CallOp) -> Option<HeapOp> {
    attributes::manages_heap(*call).then_some(())?;
    let cx = call.cx();
    let signature =
        (Vec::from_iter(Op::operands(*call).map(Value::ty)), Vec::from_iter(call.results().map(Value::ty)));
    match call.callee() {
        "malloc" if signature == (vec![cx.int(64)], vec![cx.pointer()]) => Some(HeapOp::Allocate),
        "free" if signature == (vec![cx.pointer()], vec![]) => Some(HeapOp::Free),
        _ => None,
    }
}

fn holds_large_array(ty: Type) -> bool {
    let holds_array = ty.bits().is_none() && !ty.is_memref() && ty.to_string().contains("array<");
    holds_array && check_parameter_type(ty).is_err()
}
