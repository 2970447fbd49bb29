//! Python's numbers as a parameter's type. A float is rounded, and any other change of value is refused.

use half::{bf16, f16};
use kopt::{ElementType, Scalar, ScalarType};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};

use crate::data::{Raise, a_type, invalid};
use crate::dtype::DType;
use crate::sequence::items;

/// `dtype` is the object's own, if it is known to be a number. A vector takes a sequence of its lanes.
pub(crate) fn convert(object: &Bound<PyAny>, dtype: Option<DType>, element: ElementType) -> PyResult<Scalar> {
    let Some(count) = element.lanes else { return number(object, dtype, element.scalar) };
    let lanes = items::<Py<PyAny>>(object).ok().filter(|lanes| lanes.len() == usize::from(count));
    let lanes = lanes.ok_or_else(|| invalid(format!("{element} needs a sequence of {count} numbers")))?;
    let mut bytes = Vec::new();
    for lane in lanes {
        bytes.extend(number(lane.bind(object.py()), None, element.scalar)?.bytes());
    }
    bytes.resize(element.size(), 0);
    Scalar::from_bytes(element, &bytes).raise(object.py())
}

/// The other way. Integers read as signed, and a vector is a tuple.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Scalar) -> PyResult<Bound<'py, PyAny>> {
    use ScalarType::*;
    let ElementType { scalar, lanes } = value.element();
    let lane = |bytes: &[u8]| match scalar {
        I1 => (bytes[0] != 0).into_bound_py_any(py),
        I8 => (bytes[0] as i8).into_bound_py_any(py),
        I16 => i16::from_ne_bytes(first(bytes)).into_bound_py_any(py),
        I32 => i32::from_ne_bytes(first(bytes)).into_bound_py_any(py),
        F16 => f16::from_ne_bytes(first(bytes)).to_f64().into_bound_py_any(py),
        BF16 => bf16::from_ne_bytes(first(bytes)).to_f64().into_bound_py_any(py),
        F32 | F64 => real(bytes).into_bound_py_any(py),
        Complex64 | Complex128 => {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            PyComplex::from_doubles(py, real(re), real(im)).into_bound_py_any(py)
        }
        _ => i64::from_ne_bytes(first(bytes)).into_bound_py_any(py),
    };
    let Some(count) = lanes else { return lane(value.bytes()) };
    let lanes = value.bytes().chunks(scalar.size()).take(count.into()).map(lane);
    PyTuple::new(py, lanes.collect::<PyResult<Vec<_>>>()?)?.into_bound_py_any(py)
}

fn real(bytes: &[u8]) -> f64 {
    if bytes.len() == 4 { f32::from_ne_bytes(first(bytes)).into() } else { f64::from_ne_bytes(first(bytes)) }
}

fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes[index])
}

fn number(object: &Bound<PyAny>, dtype: Option<DType>, wanted: ScalarType) -> PyResult<Scalar> {
    use ScalarType::*;
    let mismatch = || invalid(format!("the parameter is {wanted}, and cannot take {}", a_type(object)));
    let overflow = || invalid(format!("{object} is out of the range of {wanted}"));
    let narrow =
        |wide: f64, is_infinite: bool| if is_infinite && wide.is_finite() { Err(overflow()) } else { Ok(()) };
    let single = |wide: f64| narrow(wide, (wide as f32).is_infinite()).map(|()| wide as f32);
    let real = || match dtype.map(DType::scalar) {
        // NumPy would drop the imaginary part.
        Some(Complex64 | Complex128) => Err(mismatch()),
        _ => object.extract::<f64>().map_err(|_| mismatch()),
    };
    let parts = || {
        let part = |name| object.getattr(name).and_then(|part| part.extract::<f64>()).map_err(|_| mismatch());
        PyResult::Ok([part("real")?, part("imag")?])
    };
    let bytes = |bytes: &[u8]| Scalar::from_bytes(wanted, bytes).raise(object.py());
    match wanted {
        F64 => real().map(Scalar::from),
        F32 => single(real()?).map(Scalar::from),
        F16 => {
            let (wide, half) = real().map(|wide| (wide, f16::from_f64(sticky(wide))))?;
            narrow(wide, half.is_infinite()).map(|()| half.into())
        }
        BF16 => {
            let (wide, half) = real().map(|wide| (wide, bf16::from_f64(sticky(wide))))?;
            narrow(wide, half.is_infinite()).map(|()| half.into())
        }
        Complex128 => bytes(Scalar::from(parts()?).bytes()),
        Complex64 => parts().and_then(|[re, im]| bytes(Scalar::from([single(re)?, single(im)?]).bytes())),
        _ => {
            let value = match dtype {
                Some(DType::BOOL) => object.is_truthy()?.into(),
                Some(DType::INT64) => object.extract::<i64>()?.into(),
                Some(dtype) if dtype.is_float8() && wanted == I8 => {
                    object.call_method1("view", ("uint8",))?.extract::<u8>()?.into()
                }
                _ => object.extract::<i128>().map_err(|_| mismatch())?,
            };
            // A kernel's integers are signless, so either reading of the bits will do.
            let bits = wanted.size() * 8;
            let range = if wanted == I1 { 0..2 } else { -1 << (bits - 1)..1 << bits };
            if range.contains(&value) {
                bytes(&value.to_le_bytes()[..wanted.size()])
            } else {
                Err(overflow())
            }
        }
    }
}

/// `half` looks only at a double's upper 32 bits, or rounds it twice. Folding the rest into them breaks ties rightly.
fn sticky(wide: f64) -> f64 {
    let bits = wide.to_bits();
    f64::from_bits((bits >> 32 | u64::from(bits as u32 != 0)) << 32)
}
