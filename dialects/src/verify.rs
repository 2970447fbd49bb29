//! The rules of `kernel` ops that ODS cannot state. MLIR calls them after the op's ODS constraints hold.

use crate::ffi::{self, MlirOperation};
use crate::ir::{Float, Layout, Op, Type, TypeKind, Value};
use crate::ops::kernel::{self, Any};
use crate::{check_array_type, check_element_type};

/// A broken rule, in words that follow "'kernel.x' op".
type Verdict = Result<(), String>;

#[allow(unsafe_code, reason = "the shim finds the function by this name")]
#[unsafe(no_mangle)]
extern "C" fn kopt_verify_op(op: MlirOperation) -> bool {
    let op = Op::wrap(op);
    ffi::callback(op, || verify(op).map_err(|rule| op.error(format!("'{}' op {rule}", op.name()))))
}

fn verify(op: Op) -> Verdict {
    match Any::of(op) {
        Some(Any::Func(op)) => function(op),
        Some(Any::SharedArray(op)) => static_array(op.result().ty(), op.alignment()),
        Some(Any::Shuffle(op)) => shuffle(op),
        Some(Any::Atomic(op)) => atomic(op),
        _ => Ok(()),
    }
}

fn require(holds: bool, rule: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(rule()) }
}

fn function(op: kernel::FuncOp) -> Verdict {
    let (parameters, results) = op.function_type().as_function().expect("ODS has checked the type");
    require(results.is_empty(), || {
        format!("cannot have results, but has {}; store them in an array", results.len())
    })?;
    for (index, ty) in parameters.into_iter().enumerate() {
        let checked = match ty.kind() {
            TypeKind::Pointer(_) => Ok(()),
            _ if ty.is_memref() => check_array_type(ty).map(drop),
            _ => check_element_type(ty),
        };
        checked.map_err(|reason| format!("cannot take parameter {index}: {reason}"))?;
    }
    let bounds = [
        ("max_threads", op.max_threads(), 1024),
        ("min_blocks", op.min_blocks(), 32),
        ("max_registers", op.max_registers(), 255),
    ];
    for (name, bound, most) in bounds {
        let bound = bound.unwrap_or(1);
        require((1..=most).contains(&bound), || format!("needs a {name} from 1 to {most}, not {bound}"))?;
    }
    require(op.min_blocks().is_none() || op.max_threads().is_some(), || {
        "needs max_threads beside min_blocks, to know how large those blocks are".into()
    })
}

fn static_array(ty: Type, alignment: Option<i32>) -> Verdict {
    let array = check_array_type(ty).map_err(|reason| format!("cannot make its array: {reason}"))?;
    require(array.layout == Layout::Identity && array.memory_space.is_none(), || {
        format!("makes an array with the identity layout and no memory space, not {ty}")
    })?;
    require(array.size_in_memory().is_some(), || {
        format!("needs a static shape of under 2^63 bytes, not {ty}")
    })?;
    let alignment = alignment.unwrap_or(1);
    require(alignment.count_ones() == 1 && (1..=1024).contains(&alignment), || {
        format!("needs an alignment that is a power of two up to 1024, not {alignment}")
    })
}

fn shuffle(op: kernel::ShuffleOp) -> Verdict {
    check_element_type(op.value().ty()).map_err(|reason| format!("cannot shuffle its value: {reason}"))?;
    require([1, 2, 4, 8, 16, 32].contains(&op.width()), || {
        format!("needs a width that is a power of two up to 32, not {}", op.width())
    })
}

fn atomic(op: kernel::AtomicOp) -> Verdict {
    one_index_for_each_dimension(op.array(), &op.indices())?;
    let ty = op.value().ty();
    require(
        matches!(ty.kind(), TypeKind::Integer(32 | 64) | TypeKind::Float(Float::F32 | Float::F64)),
        || format!("{} takes i32, i64, f32 or f64, not {ty}", op.kind()),
    )
}

fn one_index_for_each_dimension(array: Value, indices: &[Value]) -> Verdict {
    let rank =
        check_array_type(array.ty()).map_err(|reason| format!("cannot use its array: {reason}"))?.rank();
    require(indices.len() == rank, || {
        format!("needs {rank} indices for {}, not {}", array.ty(), indices.len())
    })
}
