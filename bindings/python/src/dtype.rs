//! The element types, as NumPy, DLPack and kernels each name them.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code};
use kopt::ScalarType;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyType};

use crate::data::invalid;

/// A kernel's scalar type, with the signedness that a kernel's integers lack. A float of 8 bits is a byte there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct DType(u8);

/// The name, the array interfaces' type string less its byte order, and DLPack's code.
const TABLE: [(&str, &str, Code, ScalarType); 17] = [
    ("bool", "b1", Code::BOOL, ScalarType::I1),
    ("int64", "i8", Code::INT, ScalarType::I64),
    ("uint64", "u8", Code::UINT, ScalarType::I64),
    ("float64", "f8", Code::FLOAT, ScalarType::F64),
    ("complex128", "c16", Code::COMPLEX, ScalarType::Complex128),
    ("bfloat16", "V2", Code::BFLOAT, ScalarType::BF16),
    ("float32", "f4", Code::FLOAT, ScalarType::F32),
    ("float16", "f2", Code::FLOAT, ScalarType::F16),
    ("complex64", "c8", Code::COMPLEX, ScalarType::Complex64),
    ("int32", "i4", Code::INT, ScalarType::I32),
    ("uint32", "u4", Code::UINT, ScalarType::I32),
    ("int16", "i2", Code::INT, ScalarType::I16),
    ("uint16", "u2", Code::UINT, ScalarType::I16),
    ("int8", "i1", Code::INT, ScalarType::I8),
    ("uint8", "u1", Code::UINT, ScalarType::I8),
    ("float8_e4m3fn", "V1", Code::FLOAT8_E4M3FN, ScalarType::I8),
    ("float8_e5m2", "V1", Code::FLOAT8_E5M2, ScalarType::I8),
];

impl DType {
    pub const BOOL: Self = Self(0);
    pub const INT64: Self = Self(1);
    pub const UINT64: Self = Self(2);
    pub const FLOAT64: Self = Self(3);
    pub const COMPLEX128: Self = Self(4);

    /// From anything that `numpy.dtype` takes. A plain name needs no NumPy.
    pub fn of(object: &Bound<PyAny>) -> PyResult<Self> {
        /// NumPy takes microseconds to name a type, so each class and each `dtype` is named once.
        static KNOWN: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let py = object.py();
        let known = KNOWN.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
        if let Ok(Some(position)) = known.get_item(object) {
            return position.extract().map(Self);
        }
        if let Some(dtype) = object.extract().ok().and_then(Self::named) {
            return Ok(dtype);
        }
        // That of a swapped or structured type is not its bare name.
        let numpy = py.import("numpy")?.call_method1("dtype", (object,))?;
        let name = numpy.str()?;
        let dtype = Self::named(name.to_str()?).ok_or_else(|| unsupported(name))?;
        if numpy.is(object) || object.is_instance_of::<PyType>() {
            known.set_item(object, dtype.0)?;
        }
        Ok(dtype)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::find(|row| row.0 == name)
    }

    /// `None` for raw bytes too, which is all that a type string can say of the floats that NumPy lacks.
    pub fn of_type_string(text: &str) -> Option<Self> {
        let text = text
            .strip_prefix(['<', '|', '='])
            .or(text.strip_prefix('>').filter(|rest| rest.get(1..) == Some("1")))?;
        Self::find(|row| row.1 == text).filter(|dtype| dtype.is_numpys())
    }

    /// From a buffer's format, in the `struct` module's letters.
    pub fn of_format(format: &str, size: usize) -> PyResult<Self> {
        let letters = format.trim_start_matches(['@', '=', '<', '>', '!']);
        let order = if format.starts_with(['>', '!']) { '>' } else { '<' };
        let kind = match letters {
            "?" => "b",
            "b" | "h" | "i" | "l" | "q" | "n" => "i",
            "c" | "B" | "H" | "I" | "L" | "Q" | "N" => "u",
            "e" | "f" | "d" => "f",
            "F" | "D" | "Zf" | "Zd" => "c",
            _ => "",
        };
        Self::of_type_string(&format!("{order}{kind}{size}"))
            .ok_or_else(|| unsupported(format_args!("the buffer's format '{format}'")))
    }

    pub fn of_dlpack(given: DLDataType) -> PyResult<Self> {
        let DLDataType { code, bits, lanes } = given;
        Self::find(|row| row.2 == code && row.3.size() * 8 == usize::from(bits) && lanes == 1)
            .ok_or_else(|| unsupported(format_args!("DLPack's type {} of {lanes} × {bits} bits", code.0)))
    }

    /// Integers count as signed.
    pub fn of_scalar(scalar: ScalarType) -> PyResult<Self> {
        Self::find(|row| row.3 == scalar).ok_or_else(|| unsupported(scalar))
    }

    fn find(matches: impl Fn(&(&str, &str, Code, ScalarType)) -> bool) -> Option<Self> {
        TABLE.iter().position(matches).map(|position| Self(position as u8))
    }

    pub fn name(self) -> &'static str {
        TABLE[usize::from(self.0)].0
    }

    pub fn scalar(self) -> ScalarType {
        TABLE[usize::from(self.0)].3
    }

    /// The others come from the package `ml_dtypes`.
    pub fn is_numpys(self) -> bool {
        !TABLE[usize::from(self.0)].1.starts_with('V')
    }

    pub fn is_float8(self) -> bool {
        self.size() == 1 && !self.is_numpys()
    }

    pub fn size(self) -> usize {
        self.scalar().size()
    }

    pub fn type_string(self) -> String {
        format!("{}{}", if self.size() == 1 { '|' } else { '<' }, TABLE[usize::from(self.0)].1)
    }

    pub fn dlpack(self) -> DLDataType {
        DLDataType { code: TABLE[usize::from(self.0)].2, bits: self.size() as u8 * 8, lanes: 1 }
    }

    pub fn numpy(self, py: Python) -> PyResult<Bound<PyAny>> {
        static DTYPES: [PyOnceLock<Py<PyAny>>; TABLE.len()] = [const { PyOnceLock::new() }; TABLE.len()];
        let find = || {
            if !self.is_numpys() {
                // It registers the name with NumPy.
                py.import("ml_dtypes")?;
            }
            py.import("numpy")?.call_method1("dtype", (self.name(),)).map(Bound::unbind)
        };
        Ok(DTYPES[usize::from(self.0)].get_or_try_init(py, find)?.bind(py).clone())
    }
}

pub(crate) fn unsupported(dtype: impl std::fmt::Display) -> PyErr {
    let names = TABLE.map(|row| row.0).join(", ");
    invalid(format!("{dtype} is not an element type of kernels, which are {names}"))
}
