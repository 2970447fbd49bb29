//! Refuses what is valid MLIR but no program that kopt can compile. It changes nothing.
//!
//! The rules here span several ops, or concern upstream's; those of one `kernel` op are in its verifier.

use kopt_analysis::arrays::{Arrays, Origin};
use kopt_analysis::calls::Calls;
use kopt_dialects::ir::{Attr, Layout, Op, Value};
use kopt_dialects::ops::{builtin, cf, func, gpu, kernel, llvm, memref, vector};
use kopt_dialects::pass::Pass;
use kopt_dialects::{Function, Result, check_array_type};
use kopt_program::Program;
use kopt_program::attributes::request_number;
use kopt_program::space::{MAX_LOCAL_BYTES, Space};
use rustc_hash::FxHashSet;

pub static PASS: Pass = Pass {
    name: "kernel-check-program",
    summary: "Refuse what is valid MLIR but cannot run on a device",
    options: &[],
    run: |run| check_program(&Program::of(run.root)?),
};

/// What a module may hold besides symbols.
const DECLARATIONS: &[&str] = &[
    "llvm.linker_options",
    "llvm.mlir.global_ctors",
    "llvm.mlir.global_dtors",
    "llvm.module_flags",
    "llvm.named_metadata",
];

const DIALECTS: &[&str] = &[
    "kernel", "affine", "arith", "builtin", "cf", "complex", "func", "gpu", "index", "llvm", "math",
    "memref", "nvvm", "scf", "ub", "vector",
];

fn check_program<'c>(program: &Program<'c>) -> Result<'c> {
    let ops = program.op.descendants();
    ops.iter().copied().try_for_each(check)?;
    ops.iter().try_for_each(|&op| super::check_constants::check(op, program))?;
    let (arrays, calls) = (Arrays::new(program), Calls::new(program));
    ops.into_iter().try_for_each(|op| check_array_uses(op, &arrays))?;
    let has_no_kernel = !program.functions().into_iter().any(Function::is_kernel);
    program.functions().into_iter().try_for_each(|function| {
        check_local_bytes(function)?;
        check_c_signature(function).map_err(|error| match has_no_kernel && function.is_export() {
            true => error.with_note(
                function.location(),
                "a file has host code only if it has a gpu.launch or a gpu.module",
            ),
            false => error,
        })?;
        check_exported_assertions(function, &calls)
    })
}

fn check(op: Op) -> Result {
    if !DIALECTS.contains(&op.dialect()) {
        return Err(op.error(format!(
            "kopt cannot lower '{}'; it takes the dialects {}",
            op.name(),
            DIALECTS.join(", ")
        )));
    }
    if op.is::<builtin::ModuleOp>() {
        return Err(
            op.error("a program is one module, so this nested one cannot be compiled; move its contents out")
        );
    }
    if op.is::<memref::ReallocOp>() {
        return Err(
            op.error("kopt has no lowering for 'memref.realloc'; allocate a new array, and copy to it")
        );
    }
    op.cast().map_or(Ok(()), check_allocation)?;
    check_rounding(op)?;
    if op.dialect() == "gpu" {
        check_gpu_op(op)?;
    }
    if op.is::<vector::PrintOp>() {
        return Err(op.error("'vector.print' needs MLIR's host runtime; use kernel.printf"));
    }
    if is_assertion(op) || op.is::<kernel::PrintfOp>() || op.is::<gpu::PrintfOp>() {
        let text = ["message", "msg", "format"].into_iter().find_map(|name| op.attribute(name)?.as_bytes());
        if text.is_some_and(|text| str::from_utf8(text).is_err()) {
            return Err(op.error(format!("the text of '{}' must be UTF-8", op.name())));
        }
    }
    if op.dialect() == "kernel" && !op.is::<kernel::FuncOp>() && op.enclosing::<Function>().is_none() {
        return Err(op.error(format!("'{}' must be in a kernel.func or a func.func", op.name())));
    }
    let parent = op.parent().expect("the op is in a module");
    let is_misplaced = match parent.is::<builtin::ModuleOp>() || parent.is::<gpu::GPUModuleOp>() {
        true => op.attribute("sym_name").is_none() && !DECLARATIONS.contains(&op.name()),
        false => parent.is::<llvm::GlobalOp>() && op.dialect() != "llvm",
    };
    if is_misplaced {
        return Err(op.error(format!("'{}' must be in a function", op.name())));
    }
    if op
        .attribute("sym_name")
        .and_then(Attr::as_bytes)
        .is_some_and(|name| name.is_empty() || str::from_utf8(name).is_err())
    {
        return Err(op.error("a symbol's name must be UTF-8, and not empty"));
    }
    if op.is::<func::FuncOp>() && op.attribute(Function::GPU_KERNEL).is_some() {
        return Err(op.error("a func.func cannot be a kernel; use kernel.func or gpu.func"));
    }
    if op.is::<memref::AllocaOp>() {
        super::place_buffers::views_of(op)?;
    }
    op.cast().map_or(Ok(()), check_cases)?;
    op.cast().map_or(Ok(()), kopt_program::libdevice::check_import)?;
    op.definitions().try_for_each(check_type)
}

pub(super) fn check_rounding(op: Op) -> Result {
    const TO_NEAREST_EVEN: i64 = 0;
    match op.attribute("roundingmode").filter(|_| op.dialect() == "arith").and_then(Attr::as_i64) {
        None | Some(TO_NEAREST_EVEN) => Ok(()),
        Some(_) => Err(op.error(format!(
            "kopt rounds '{}' only to_nearest_even; for another mode, call libdevice, as in __nv_double2float_rz",
            op.name()
        ))),
    }
}

/// For one that is left for the heap.
fn check_allocation(op: memref::AllocOp) -> Result {
    let ty = check_array_type(op.result().ty()).map_err(|reason| op.error(reason))?;
    Err(op.error(match Space::of(&ty) {
        _ if ty.layout != Layout::Identity => {
            "an array that a kernel allocates must have the identity layout"
        }
        Some(Space::Shared) => {
            "a shared array needs a static shape; kernel.dynamic_shared takes its size from the launch"
        }
        Some(Space::Constant) => "a kernel cannot allocate constant memory; use kernel.const_array",
        _ if op.alignment().is_some_and(|bytes| bytes.count_ones() != 1 || bytes > 1 << 30) => {
            "an array's alignment must be a power of two up to 2^30"
        }
        _ => return Ok(()),
    }))
}

fn check_gpu_op(op: Op) -> Result {
    use gpu::Any::*;
    let name = op.name();
    Err(op.error(match gpu::Any::of(op) {
        Some(
            Alloc(_) | Dealloc(_) | HostRegister(_) | HostUnregister(_) | Memcpy(_) | Memset(_) | Wait(_),
        ) => {
            format!("'{name}' is for host code, and cannot be in a kernel or a device function")
        }
        Some(_) => return Ok(()),
        None if name.starts_with("gpu.cluster_") => return Ok(()),
        None => format!("kopt has no lowering for '{name}'"),
    }))
}

fn check_type(value: Value) -> Result {
    let (ty, refuse) = (value.ty(), |reason| value.location().error(reason));
    if ty.is_abstract() {
        return Err(refuse(format!("a device cannot hold {ty}; use a memref, or a vector of a fixed size")));
    }
    if ty.is_memref() { check_array_type(ty).map(drop).map_err(refuse) } else { Ok(()) }
}

/// Upstream's verifier lets a case repeat, and LLVM's does not.
fn check_cases(switch: cf::SwitchOp) -> Result {
    let values = switch.attribute("case_values").and_then(Attr::as_dense_bytes).unwrap_or_default();
    let size = switch.flag().ty().bits().unwrap_or(64).div_ceil(8).max(1) as usize;
    let distinct = FxHashSet::from_iter(values.chunks(size)).len();
    match values.is_empty() || distinct + 1 == switch.successors().count() {
        true => Ok(()),
        false => Err(switch.error("the cases of 'cf.switch' must differ")),
    }
}

/// A call counts as all that its callee does to the argument.
fn check_array_uses<'c>(op: Op<'c>, arrays: &Arrays<'c>) -> Result<'c> {
    let may_be_allocated = |origin: &Origin| match origin {
        Origin::Parameter(_) => !op.enclosing().is_some_and(Function::is_kernel),
        _ => matches!(origin, Origin::Unknown | Origin::Local),
    };
    if op.is::<memref::DeallocOp>() && !arrays.origins(op.operand(0)).iter().any(may_be_allocated) {
        return Err(op.error("a kernel can free only an array that it has allocated"));
    }
    for operand in op.operand_uses() {
        for origin in arrays.origins(operand.value()) {
            let effects = arrays.effects_of(operand);
            let (deed, rule) = if effects.atomics && (*origin == Origin::Local || origin.is_constant()) {
                let kind = if origin.is_constant() { "constant" } else { "local" };
                (format!("uses a {kind} array atomically"), "atomics work on global and shared arrays")
            } else if effects.stores && origin.is_constant() {
                ("stores to a constant array".into(), "copy it to a kernel.local_array first")
            } else {
                continue;
            };
            let culprit = match op.cast::<func::CallOp>() {
                Some(_) if request_number(op).is_some() => "this op".into(),
                Some(call) => format!("this call of '{}'", call.callee()),
                None => format!("'{}'", op.name()),
            };
            return Err(op.error(format!("{culprit} {deed}; {rule}")));
        }
    }
    Ok(())
}

fn check_local_bytes(function: Function) -> Result {
    let mut total = 0u64;
    for op in function.descendants() {
        if op.is::<kernel::LocalArrayOp>() || op.is::<memref::AllocaOp>() {
            let bytes = op.result().ty().as_memref().and_then(|ty| ty.size_in_memory());
            total = total.saturating_add(bytes.unwrap_or(0));
            if total > MAX_LOCAL_BYTES {
                return Err(op.error(format!(
                    "the local arrays of a function may total {MAX_LOCAL_BYTES} bytes, and with this one those of '{}' \
                     have {total}; pass a global array",
                    function.symbol()
                )));
            }
        }
    }
    Ok(())
}

fn check_c_signature(function: Function) -> Result {
    let (role, remedy) = match function.entry() {
        None => ("import", ""),
        Some(_) if function.is_export() => ("export", ", or make the function private"),
        Some(_) => return Ok(()),
    };
    let (parameters, results) = function.signature();
    let (cannot, instead) = if let Some(array) = parameters.iter().chain(&results).find(|ty| ty.is_memref()) {
        (format!("pass {array}"), "pass an !llvm.ptr, which kernel.address_of gives")
    } else if results.len() > 1 && function.entry().is_none() {
        (format!("have {} results", results.len()), "write the others through an !llvm.ptr")
    } else {
        return Ok(());
    };
    let name = function.symbol();
    Err(function
        .error(format!("the {role} '{name}' has the C ABI, which cannot {cannot}; {instead}{remedy}")))
}

fn check_exported_assertions<'c>(function: Function<'c>, calls: &Calls<'c>) -> Result<'c> {
    let reached = function.is_export().then(|| calls.reachable_ops(function));
    let may_fail = |op: &Op| is_assertion(*op) || op.is::<memref::AllocOp>();
    let Some(op) = reached.into_iter().flatten().find(may_fail) else { return Ok(()) };
    let (what, remedy) = match is_assertion(op) {
        true => ("an assertion", "return a status"),
        false => ("an allocation on the heap, which may fail,", "use a local array"),
    };
    let error = op.error(format!(
        "{what} cannot be reached from the export '{}', whose caller reads no fault record; \
         {remedy}, or make the function private",
        function.symbol()
    ));
    Err(error.with_note(function.location(), "it is exported here"))
}

fn is_assertion(op: Op) -> bool {
    op.is::<kernel::AssertOp>() || op.is::<cf::AssertOp>()
}
