//! What only a GPU can run.

use kopt_dialects::ir::{Op, Type};
use kopt_dialects::ops::{func, gpu, llvm, vector};
use kopt_dialects::{Function, Result, check_parameter_type};
use kopt_passes::libdevice;
use kopt_passes::program::Program;

use crate::libdevice::host_function;

pub fn check<'c>(program: &Program<'c>) -> Result<'c> {
    let ops = program.op.descendants();
    // An `llvm.func` or a global is at fault only where it is used, if it is.
    let is_inner = |op: &&Op| op.parent() != Some(program.op);
    for op in ops.iter().filter(is_inner).chain(ops.iter().filter(|op| !is_inner(op))) {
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
        return (is_import && host_function(name).is_none()).then(|| format!("'{name}', which {cause}"));
    }
    // A thread's stack is cut to fit its values.
    if let Some(value) = op.definitions().find(|value| holds_large_array(value.ty())) {
        return Some(format!("code with a value of the type {}", value.ty()));
    }
    let runs = match (op.dialect(), G::of(op), L::of(op)) {
        (.., Some(L::InlineAsm(_))) => return Some("inline PTX".into()),
        (_, Some(G::GPUFunc(_) | G::Return(_) | G::Barrier(_) | G::LaneId(_) | G::GlobalId(_)), _)
        | (_, Some(G::ThreadId(_) | G::BlockId(_) | G::BlockDim(_) | G::GridDim(_)), _)
        | (.., Some(L::Alloca(_) | L::Load(_) | L::Store(_) | L::GEP(_) | L::PtrToInt(_) | L::IntToPtr(_)))
        | (.., Some(L::Constant(_) | L::Zero(_) | L::Undef(_) | L::Poison(_) | L::Freeze(_)))
        | (.., Some(L::InsertValue(_) | L::ExtractValue(_))) => true,
        ("gpu" | "llvm" | "nvvm", ..) => false,
        _ if op.is::<func::ConstantOp>() || op.is::<func::CallIndirectOp>() => {
            return Some("a call through a function pointer".into());
        }
        _ => !op.is::<vector::PrintOp>() && !op.is::<vector::VectorScaleOp>(),
    };
    (!runs).then(|| format!("'{}'", op.name()))
}

fn holds_large_array(ty: Type) -> bool {
    let holds_array = ty.bits().is_none() && !ty.is_memref() && ty.to_string().contains("array<");
    holds_array && check_parameter_type(ty).is_err()
}
