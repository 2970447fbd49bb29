//! The types of values.

use std::fmt;
use std::str::FromStr;

use super::Step;
use super::text::list;
use crate::{Diagnostic, ElementType, Error, ScalarType};

/// The type of a [`Value`](super::Value). It displays, and parses, as MLIR spells it.
///
/// ```
/// use kopt::{ScalarType, build::Type};
///
/// let rows = Type::strided(ScalarType::F32, &[None, Some(3)], &[None, Some(1)]);
/// assert_eq!(rows.to_string(), "memref<?x3xf32, strided<[?, 1], offset: ?>>");
/// assert_eq!("memref<?x3xf32, strided<[?, 1]>>".parse::<Type>()?, rows);
/// # Ok::<(), kopt::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A number, or a short vector of numbers.
    Element(ElementType),
    /// The 64-bit integer of indices, sizes and thread positions.
    Index,
    /// A generic address, for functions with the C ABI.
    Pointer,
    /// An array in any kind of memory. `None` stands for a number that is known only at run time.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: ElementType,
        /// The size of each dimension.
        shape: Vec<Option<i64>>,
        /// The stride of each dimension, in elements; absent for a whole array in row-major order.
        strides: Option<Vec<Option<i64>>>,
    },
}

macro_rules! scalars {
    ($($name:ident = $scalar:ident)*) => {
        const SCALARS: &[ScalarType] = &[$(ScalarType::$scalar),*];

        impl Type {$(
            #[doc = concat!("[`ScalarType::", stringify!($scalar), "`].")]
            pub const $name: Self = Self::Element(ElementType { scalar: ScalarType::$scalar, lanes: None });
        )*}
    };
}

scalars! {
    I1 = I1 I8 = I8 I16 = I16 I32 = I32 I64 = I64 F16 = F16 BF16 = BF16 F32 = F32 F64 = F64
    COMPLEX64 = Complex64 COMPLEX128 = Complex128
}

impl Type {
    /// A whole array in row-major order.
    pub fn array(element: impl Into<ElementType>, shape: &[Option<i64>]) -> Self {
        Self::Array { element: element.into(), shape: shape.to_vec(), strides: None }
    }

    /// An array that may be a view of another.
    pub fn strided(element: impl Into<ElementType>, shape: &[Option<i64>], strides: &[Option<i64>]) -> Self {
        Self::Array { element: element.into(), shape: shape.to_vec(), strides: Some(strides.to_vec()) }
    }

    /// Refuses what MLIR could not even read.
    pub(super) fn check(&self) -> Step {
        let (Self::Element(element) | Self::Array { element, .. }) = self else { return Ok(()) };
        let has_lanes = match (element.lanes, element.scalar) {
            (None, _) | (Some(8), ScalarType::F16 | ScalarType::BF16) => true,
            (Some(_), ScalarType::Complex64 | ScalarType::Complex128) => false,
            // A fragment of a matrix is a longer vector.
            (Some(lanes @ 5..=128), _) => lanes % 2 == 0 && matches!(self, Self::Element(_)),
            (Some(lanes), _) => (1..=4).contains(&lanes),
        };
        match self {
            _ if !has_lanes => {
                Err(format!("a vector has 1 to 4 integers or floats, or 8 halves, unlike {element}"))
            }
            Self::Array { shape, .. } if shape.iter().flatten().any(|&size| size < 0) => {
                Err(format!("an array's sizes cannot be negative, as in {self}"))
            }
            Self::Array { shape, strides: Some(strides), .. }
                if strides.len() != shape.len() || strides.contains(&Some(i64::MIN)) =>
            {
                Err(format!("an array needs one stride above -2^63 for each dimension, unlike {self}"))
            }
            _ => Ok(()),
        }
    }

    /// The width, if this is an integer.
    pub(super) fn integer_bits(&self) -> Option<u32> {
        [(Self::I1, 1), (Self::I8, 8), (Self::I16, 16), (Self::I32, 32), (Self::I64, 64), (Self::Index, 64)]
            .into_iter()
            .find_map(|(ty, bits)| (ty == *self).then_some(bits))
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let Some(array) = text.strip_prefix("memref<") else {
            return match text {
                "index" => Some(Self::Index),
                "!llvm.ptr" => Some(Self::Pointer),
                _ => parse_element(text).map(Self::Element),
            };
        };
        let array = array.strip_suffix('>')?;
        let (mut rest, strides) = match array.split_once(",strided<[") {
            None => (array, None),
            Some((rest, layout)) => {
                let strides = layout.strip_suffix("]>").or_else(|| layout.strip_suffix("],offset:?>"))?;
                (rest, Some(strides.split_terminator(',').map(parse_number).collect::<Option<_>>()?))
            }
        };
        let mut shape = Vec::new();
        while let Some((size, after)) =
            rest.split_once('x').and_then(|(size, after)| Some((parse_number(size)?, after)))
        {
            shape.push(size);
            rest = after;
        }
        Some(Self::Array { element: parse_element(rest)?, shape, strides })
    }
}

fn parse_number(text: &str) -> Option<Option<i64>> {
    if text == "?" { Some(None) } else { text.parse().ok().map(Some) }
}

fn parse_element(text: &str) -> Option<ElementType> {
    let (lanes, scalar) = match text.strip_prefix("vector<") {
        None => (None, text),
        Some(vector) => {
            let (lanes, scalar) = vector.strip_suffix('>')?.split_once('x')?;
            (Some(lanes.parse().ok()?), scalar)
        }
    };
    Some(ElementType { scalar: *SCALARS.iter().find(|known| known.to_string() == scalar)?, lanes })
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let ty = Self::parse(&text.replace(' ', "")).ok_or_else(|| {
            format!(
                "'{text}' is not a type; write one as f32, index, complex<f64>, vector<4xi8>, !llvm.ptr, \
                 memref<?x3xf32> or memref<?xf32, strided<[?]>>"
            )
        });
        ty.and_then(|ty| ty.check().map(|()| ty)).map_err(|message| Diagnostic::error(None, message).into())
    }
}

impl From<ElementType> for Type {
    fn from(element: ElementType) -> Self {
        Self::Element(element)
    }
}

impl From<ScalarType> for Type {
    fn from(scalar: ScalarType) -> Self {
        Self::Element(scalar.into())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let number = |number: &Option<i64>| number.map_or("?".into(), |number| number.to_string());
        match self {
            Self::Element(element) => element.fmt(f),
            Self::Index => f.write_str("index"),
            Self::Pointer => f.write_str("!llvm.ptr"),
            Self::Array { element, shape, strides } => {
                let shape: String = shape.iter().map(|size| number(size) + "x").collect();
                write!(f, "memref<{shape}{element}")?;
                if let Some(strides) = strides {
                    write!(f, ", strided<[{}], offset: ?>", list(strides.iter().map(number)))?;
                }
                f.write_str(">")
            }
        }
    }
}
