//! The rules of `kernel` ops that ODS cannot state. MLIR calls them after the op's ODS constraints hold.

use crate::ffi::{self, MlirOperation};
use crate::ir::{Layout, MemRef, Op, Type, Value};
use crate::ops::kernel::{self, Any, AtomicKind, Order};
use crate::rule::{Verdict, one_index_for_each_dimension, require};
use crate::{check_array_type, check_element_type, check_parameter_type, facts, format, is_half, matrix};

#[allow(unsafe_code, reason = "the shim finds the function by this name")]
#[unsafe(no_mangle)]
extern "C" fn kopt_verify_op(op: MlirOperation) -> bool {
    let op = Op::wrap(op);
    ffi::callback(op, || verify(op).map_err(|rule| op.error(format!("'{}' op {rule}", op.name()))))
}

fn verify(op: Op) -> Verdict {
    match Any::of(op) {
        Some(Any::Func(op)) => function(op).and_then(|()| facts::verify(op)),
        Some(Any::SharedArray(op)) => static_array(op.result().ty()).and(alignment(op.alignment())),
        Some(Any::LocalArray(op)) => static_array(op.result().ty()).and(alignment(op.alignment())),
        Some(Any::DynamicShared(op)) => dynamic_shared(op.result().ty()).and(alignment(op.alignment())),
        Some(Any::ConstArray(op)) => const_array(op),
        Some(Any::AddressOf(op)) => one_index_for_each_dimension(op.array(), &op.indices()),
        Some(Any::ArrayAt(op)) => single_element(op.result().ty()),
        Some(Any::Reinterpret(op)) => reinterpret(op),
        Some(Any::Shuffle(op)) => shuffle(op),
        Some(Any::MatchAny(_) | Any::MatchAll(_)) => one_of(op.operand(1), WORDS),
        Some(Any::WarpReduce(op)) => kind_takes(op.kind().into(), op.value()),
        Some(Any::BlockReduce(op)) => kind_takes(op.kind().into(), op.value()),
        Some(Any::MatrixLoad(load)) => {
            matrix::verify_access(op, load.role(), load.result(), load.array(), &load.indices())
        }
        Some(Any::MatrixStore(store)) => {
            matrix::verify_access(op, kernel::MatrixRole::C, store.value(), store.array(), &store.indices())
        }
        Some(Any::MatrixMultiply(op)) => matrix::verify_multiply(op),
        Some(Any::AsyncCopy(op)) => async_copy(op),
        Some(Any::HintedLoad(op)) => hinted_load(op),
        Some(Any::HintedStore(op)) => hinted_store(op),
        Some(Any::Atomic(op)) => {
            one_index_for_each_dimension(op.array(), &op.indices()).and(kind_takes(op.kind(), op.value()))
        }
        Some(Any::AtomicCas(op)) => word_access(op.array(), &op.indices(), op.value()),
        Some(Any::AtomicLoad(op)) => {
            word_access(op.array(), &op.indices(), op.result()).and(order(op.order(), Order::Acquire))
        }
        Some(Any::AtomicStore(op)) => {
            word_access(op.array(), &op.indices(), op.value()).and(order(op.order(), Order::Release))
        }
        Some(Any::Brev(_) | Any::Ffs(_)) => one_of(op.operand(0), &["i8", "i16", "i32", "i64"]),
        Some(Any::Printf(op)) => printf(op),
        Some(Any::Assert(op)) => assertion(op),
        // The other ops with a verifier are those of half precision.
        _ => half(op.operand(0).ty()),
    }
}

fn function(op: kernel::FuncOp) -> Verdict {
    let (parameters, results) = op.function_type().as_function().expect("ODS has checked the type");
    require(results.is_empty(), || {
        format!("cannot have results, but has {}; store them in an array", results.len())
    })?;
    for (index, ty) in parameters.into_iter().enumerate() {
        check_parameter_type(ty).map_err(|reason| format!("cannot take parameter {index}: {reason}"))?;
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

fn async_copy(op: kernel::AsyncCopyOp) -> Verdict {
    one_index_for_each_dimension(op.source(), &op.source_indices())?;
    one_index_for_each_dimension(op.target(), &op.target_indices())?;
    let (source, target) = (check_array_type(op.source().ty())?, check_array_type(op.target().ty())?);
    require(source.element == target.element, || {
        format!("cannot copy {} to {}", source.element, target.element)
    })?;
    let is_contiguous = |array: &MemRef| match &array.layout {
        Layout::Strided { strides, .. } => strides.contains(&Some(1)),
        _ => array.rank() > 0,
    };
    require(op.count() == 1 || is_contiguous(&source) && is_contiguous(&target), || {
        "needs arrays that have a stride of 1, to copy several elements".into()
    })?;
    let bytes = i64::from(op.count()) * source.element.size_in_memory() as i64;
    require(matches!(bytes, 4 | 8 | 16), || format!("copies 4, 8 or 16 bytes, not {bytes}"))
}

fn plain_array(ty: Type) -> Result<MemRef, String> {
    let array = check_array_type(ty).map_err(|reason| format!("cannot make its array: {reason}"))?;
    require(array.layout == Layout::Identity && array.memory_space.is_none(), || {
        format!("makes an array with the identity layout and no memory space, not {ty}")
    })?;
    Ok(array)
}

fn static_array(ty: Type) -> Verdict {
    require(plain_array(ty)?.size_in_memory().is_some(), || {
        format!("needs a static shape of under 2^63 bytes, not {ty}")
    })
}

fn dynamic_shared(ty: Type) -> Verdict {
    require(plain_array(ty)?.shape == [None], || {
        format!("makes an array of one dynamic dimension, as in memref<?xf32>, not {ty}")
    })
}

fn const_array(op: kernel::ConstArrayOp) -> Verdict {
    static_array(op.result().ty())?;
    require(op.value().is_dense(), || "needs its table written as dense<…> of numbers, not of vectors".into())
}

fn reinterpret(op: kernel::ReinterpretOp) -> Verdict {
    check_array_type(op.array().ty()).map_err(|reason| format!("cannot use its array: {reason}"))?;
    single_element(op.result().ty())
}

fn single_element(ty: Type) -> Verdict {
    let view = check_array_type(ty).map_err(|reason| format!("cannot make its view: {reason}"))?;
    let has_offset = matches!(view.layout, Layout::Strided { offset: Some(offset), .. } if offset != 0);
    require(view.rank() == 0 && !has_offset && view.memory_space.is_none(), || {
        format!(
            "makes an array of rank 0 with no static offset and no memory space, as in memref<f32>, not {ty}"
        )
    })
}

fn hinted_load(op: kernel::HintedLoadOp) -> Verdict {
    one_index_for_each_dimension(op.array(), &op.indices())?;
    require(op.hint() != kernel::CacheHint::WriteThrough, || {
        format!("takes all, global, streaming, last_use or volatile; {} is for stores", op.hint())
    })
}

fn hinted_store(op: kernel::HintedStoreOp) -> Verdict {
    one_index_for_each_dimension(op.array(), &op.indices())?;
    require(!matches!(op.hint(), kernel::CacheHint::LastUse | kernel::CacheHint::Volatile), || {
        format!("takes all, global, streaming or write_through; {} is for loads", op.hint())
    })
}

fn alignment(alignment: Option<i32>) -> Verdict {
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

/// The types that can be exchanged and compared as bits.
const WORDS: &[&str] = &["i32", "i64", "f32", "f64"];

fn one_of(value: Value, types: &[&str]) -> Verdict {
    let (ty, (last, others)) = (value.ty().to_string(), types.split_last().expect("some type is allowed"));
    require(types.contains(&&*ty), || format!("takes {} or {last}, not {ty}", others.join(", ")))
}

fn kind_takes(kind: AtomicKind, value: Value) -> Verdict {
    use AtomicKind::*;
    let types = match kind {
        Add | Sub => &["i32", "i64", "f16", "bf16", "f32", "f64"][..],
        And | Or | Xor | Smax | Smin | Umax | Umin | Inc | Dec => &["i32", "i64"],
        Exch => WORDS,
        Max | Min | Nanmax | Nanmin => &["f32", "f64"],
    };
    one_of(value, types).map_err(|rule| format!("{kind} {rule}"))
}

fn word_access(array: Value, indices: &[Value], value: Value) -> Verdict {
    one_index_for_each_dimension(array, indices).and(one_of(value, WORDS))
}

fn order(order: Order, allowed: Order) -> Verdict {
    require(order == Order::Relaxed || order == allowed, || {
        format!("takes the order relaxed or {allowed}, not {order}")
    })
}

fn half(ty: Type) -> Verdict {
    require(is_half(ty), || format!("takes f16, bf16, or a vector of 1 to 4 or 8 of them, not {ty}"))
}

fn printf(op: kernel::PrintfOp) -> Verdict {
    let (conversions, values) = (format::conversions(op.format())?, op.values());
    require(values.len() <= format::MAX_VALUES, || {
        format!("takes at most {} operands, not {}", format::MAX_VALUES, values.len())
    })?;
    require(conversions.len() == values.len(), || {
        format!(
            "needs an operand for each of the format's {} conversions, but has {}",
            conversions.len(),
            values.len()
        )
    })?;
    for (index, (conversion, value)) in conversions.iter().zip(values).enumerate() {
        conversion.accepts(value.ty()).map_err(|wanted| {
            format!("prints {wanted} with '{}', but operand {index} is {}", conversion.text, value.ty())
        })?;
    }
    Ok(())
}

fn assertion(op: kernel::AssertOp) -> Verdict {
    let (values, places, most) =
        (op.values().len(), op.message().matches("{}").count(), kernel::AssertOp::MAX_VALUES);
    require(values <= most, || format!("takes at most {most} values, not {values}"))?;
    require(values == 0 || values == places, || {
        format!("needs a '{{}}' in its message for each of its {values} values, but has {places}")
    })
}
