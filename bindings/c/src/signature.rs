//! Kernels' names and parameters.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use kopt::{ArrayType, Parameter, Signature};
use num_enum::TryFromPrimitive;

use crate::boundary::{Result, answer, at, c_string, choice, guard, invalid, need};
use crate::error::kopt_error;
use crate::types::encode;

/// A kernel's name and parameters.
pub struct kopt_signature {
    name: CString,
    symbol: CString,
    inner: Signature,
}

/// A size or a stride that the argument chooses.
pub const KOPT_DYNAMIC: i64 = -0x7fff_ffff_ffff_ffff;

/// What `kopt_signature_query` can tell.
#[derive(TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_signature_fact {
    /// The number of parameters.
    Parameters,
    /// The bytes of the shared arrays that the kernel and its callees declare.
    StaticSharedBytes,
    /// The most threads that a block may have, or 0 if the kernel does not bound them.
    MaxThreads,
    /// 1 if it may wait for the whole grid, all of whose blocks must then be resident at once.
    Cooperative,
}

/// What a parameter takes. Later versions may add more.
#[repr(u32)]
pub enum kopt_parameter_kind {
    /// A value, from `kopt_launch_set_scalar`.
    Scalar,
    /// An array, from `kopt_launch_set_array`.
    Array,
    /// A bare pointer: a contiguous array of any type, or an address as a `KOPT_TYPE_I64`.
    Pointer,
    /// A struct, from `kopt_launch_set_bytes`.
    Bytes,
}

/// What `kopt_signature_parameter` can tell. It is an error to ask for what that kind of parameter lacks.
#[derive(Clone, Copy, Debug, TryFromPrimitive)]
#[repr(u32)]
pub enum kopt_parameter_fact {
    /// Its `kopt_parameter_kind`.
    Kind,
    /// The `kopt_type` of a scalar, or of an array's elements.
    Type,
    /// The bytes of a scalar or a struct.
    Size,
    /// The number of an array's dimensions.
    Rank,
    /// 1 if an array must be contiguous in row-major order.
    Contiguous,
    /// 1 if the kernel may write to an array that is passed here.
    Written,
}

/// The kernel's name in the source.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_signature_name(
    signature: Option<&kopt_signature>,
    result: Option<&mut *const c_char>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(signature, "signature")?.name.as_ptr()))
}

/// The kernel's name in the PTX and the cubin.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_signature_symbol(
    signature: Option<&kopt_signature>,
    result: Option<&mut *const c_char>,
) -> Option<Box<kopt_error>> {
    answer(result, || Ok(need(signature, "signature")?.symbol.as_ptr()))
}

/// A fact about the kernel.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_signature_query(
    signature: Option<&kopt_signature>,
    fact: MaybeUninit<kopt_signature_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    answer(result, || {
        let signature = &need(signature, "signature")?.inner;
        Ok(match choice(fact)? {
            kopt_signature_fact::Parameters => signature.parameters.len(),
            kopt_signature_fact::StaticSharedBytes => signature.static_shared_bytes as usize,
            kopt_signature_fact::MaxThreads => signature.max_threads.unwrap_or(0) as usize,
            kopt_signature_fact::Cooperative => signature.cooperative.into(),
        })
    })
}

/// A fact about the parameter at `index`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_signature_parameter(
    signature: Option<&kopt_signature>,
    index: usize,
    fact: MaybeUninit<kopt_parameter_fact>,
    result: Option<&mut usize>,
) -> Option<Box<kopt_error>> {
    use kopt_parameter_fact as Fact;
    answer(result, || {
        Ok(match (choice(fact)?, parameter(signature, index)?) {
            (Fact::Kind, Parameter::Scalar { .. }) => kopt_parameter_kind::Scalar as usize,
            (Fact::Kind, Parameter::Array(_)) => kopt_parameter_kind::Array as usize,
            (Fact::Kind, Parameter::Pointer { .. }) => kopt_parameter_kind::Pointer as usize,
            (Fact::Kind, Parameter::Bytes { .. }) => kopt_parameter_kind::Bytes as usize,
            (Fact::Type, Parameter::Scalar { element, .. } | Parameter::Array(ArrayType { element, .. })) => {
                encode(*element) as usize
            }
            (Fact::Size, Parameter::Scalar { element, .. }) => element.size(),
            (Fact::Size, Parameter::Bytes { size, .. }) => *size as usize,
            (Fact::Rank, Parameter::Array(array)) => array.shape.len(),
            (Fact::Contiguous, Parameter::Array(array)) => array.strides.is_none().into(),
            (Fact::Written, parameter) => parameter.is_written().into(),
            (fact, _) => {
                return Err(invalid(format!("the fact {fact:?} does not apply to parameter {index}")));
            }
        })
    })
}

/// The size and the stride that an array parameter requires along `axis`. Either may be `KOPT_DYNAMIC`,
/// as the strides of a contiguous parameter are.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kopt_signature_axis(
    signature: Option<&kopt_signature>,
    index: usize,
    axis: usize,
    size: Option<&mut i64>,
    stride: Option<&mut i64>,
) -> Option<Box<kopt_error>> {
    guard(|| {
        let Parameter::Array(array) = parameter(signature, index)? else {
            return Err(invalid(format!("parameter {index} is not an array")));
        };
        let (size, stride) = (need(size, "size")?, need(stride, "stride")?);
        *size = at(&array.shape, axis, "axis")?.unwrap_or(KOPT_DYNAMIC);
        *stride = array.strides.as_ref().and_then(|strides| strides[axis]).unwrap_or(KOPT_DYNAMIC);
        Ok(())
    })
}

fn parameter(signature: Option<&kopt_signature>, index: usize) -> Result<&Parameter> {
    at(&need(signature, "signature")?.inner.parameters, index, "parameter")
}

impl kopt_signature {
    pub(crate) fn new(signature: &Signature) -> Self {
        Self {
            name: c_string(&signature.name),
            symbol: c_string(&signature.symbol),
            inner: signature.clone(),
        }
    }
}
