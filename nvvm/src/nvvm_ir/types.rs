//! The types that have an NVVM IR form, and that form.
//!
//! Every pointer is an `i8*`, cast where it is used. `bfloat` is an `i16`, since libNVVM cannot parse it. So
//! is `half`, outside arithmetic: below sm_100 libNVVM silently drops a `half` that a function returns.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Result, commas};
use crate::llvm::{Type, TypeKind};

pub const GENERIC: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const SHARED: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const LOCAL: u32 = 5;
/// libNVVM has neither of these, and sees their pointers as shared ones that nothing is read through.
pub const TENSOR: u32 = 6;
pub const CLUSTER: u32 = 7;

/// Expansions write text for each lane.
const MAX_LANES: u32 = 4096;
/// Types and constants are walked by recursion.
const MAX_DEPTH: usize = 64;
/// LLVM counts a type's bits in 64, and wraps.
const MAX_SCALARS: u64 = 1 << 44;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Int(u32),
    Half,
    BFloat,
    /// A half that libNVVM sees as one, inside an expansion.
    NativeHalf,
    Float,
    Double,
    Pointer(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Void,
    Scalar(Scalar),
    Vector(u32, Scalar),
    /// An array or a struct, by its number in [`Types`].
    Aggregate(usize),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Half | Self::BFloat | Self::NativeHalf => 16,
            Self::Float => 32,
            Self::Double | Self::Pointer(_) => 64,
        }
    }

    /// The same as libNVVM sees it, if it is a pointer.
    fn in_known_space(self) -> Self {
        if matches!(self, Self::Pointer(TENSOR | CLUSTER)) { Self::Pointer(SHARED) } else { self }
    }

    /// Whether this is a float that is carried as `i16`.
    pub fn is_narrow_float(self) -> bool {
        matches!(self, Self::Half | Self::BFloat)
    }

    /// The name in overloaded intrinsics and, for a float, in PTX.
    pub fn suffix(self) -> String {
        match self {
            Self::Int(bits) => format!("i{bits}"),
            Self::BFloat => "bf16".into(),
            Self::Pointer(space) => format!("p{space}i8"),
            float => format!("f{}", float.bits()),
        }
    }
}

impl Ty {
    pub const BOOL: Self = Self::int(1);
    pub const FLOAT: Self = Self::Scalar(Scalar::Float);

    pub const fn int(bits: u32) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    pub fn pointer(space: u32) -> Self {
        Self::Scalar(Scalar::Pointer(space))
    }

    /// The type of a scalar, or of a vector's lanes. Other types have no bits of their own: `i0`.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) | Self::Vector(_, scalar) => scalar,
            Self::Void | Self::Aggregate(_) => Scalar::Int(0),
        }
    }

    pub fn lanes(self) -> Option<u32> {
        match self {
            Self::Vector(lanes, _) => Some(lanes),
            _ => None,
        }
    }

    /// The bits in all lanes.
    pub fn bits(self) -> u32 {
        self.lanes().unwrap_or(1) * self.scalar().bits()
    }

    /// The same shape with other lanes.
    pub fn with(self, scalar: Scalar) -> Self {
        self.lanes().map_or(Self::Scalar(scalar), |lanes| Self::Vector(lanes, scalar))
    }

    /// The same shape with integer lanes of the same width.
    pub fn as_integer(self) -> Self {
        self.with(Scalar::Int(self.scalar().bits()))
    }

    /// The type as libNVVM sees it.
    pub fn carrier(self) -> Self {
        if self.scalar().is_narrow_float() {
            self.as_integer()
        } else if self.space() > LOCAL {
            self.with(self.scalar().in_known_space())
        } else {
            self
        }
    }

    pub fn is_mask(self) -> bool {
        matches!(self, Self::Vector(_, Scalar::Int(1)))
    }

    /// The address space of a pointer, or of a vector of them.
    pub fn space(self) -> u32 {
        match self.scalar() {
            Scalar::Pointer(space) => space,
            _ => GENERIC,
        }
    }

    /// This pointer, or vector of them, as a typed pointer to `pointee`.
    pub fn pointing_to(self, pointee: impl fmt::Display) -> String {
        let pointer = match self.carrier().space() {
            GENERIC => format!("{pointee}*"),
            space => format!("{pointee} addrspace({space})*"),
        };
        match self.lanes() {
            Some(lanes) => format!("<{lanes} x {pointer}>"),
            None => pointer,
        }
    }

    /// The name in overloaded intrinsics.
    pub fn suffix(self) -> String {
        let scalar = self.scalar().suffix();
        self.lanes().map(|lanes| format!("v{lanes}")).unwrap_or_default() + &scalar
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.in_known_space() {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Half | Self::BFloat => f.write_str("i16"),
            Self::NativeHalf => f.write_str("half"),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Pointer(GENERIC) => f.write_str("i8*"),
            Self::Pointer(space) => write!(f, "i8 addrspace({space})*"),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Vector(lanes, scalar) => write!(f, "<{lanes} x {scalar}>"),
            Self::Aggregate(number) => write!(f, "%T{number}"),
        }
    }
}

/// The aggregates met so far. Displays as their definitions.
#[derive(Default)]
pub struct Types<'m> {
    numbers: FxHashMap<Type<'m>, usize>,
    aggregates: Vec<Aggregate>,
}

struct Aggregate {
    definition: String,
    /// The fields of a struct, or the one element type of an array.
    members: Vec<Ty>,
    length: u64,
    holds_mask: bool,
    holds_odd_integer: bool,
    /// The scalars in it, at any depth.
    scalars: u64,
}

impl<'m> Types<'m> {
    pub fn convert(&mut self, ty: Type<'m>) -> Result<Ty> {
        self.convert_nested(ty, 0)
    }

    /// The members of an aggregate, in order; nothing for other types.
    pub fn members(&self, ty: Ty) -> impl Iterator<Item = Ty> {
        let aggregate = self.aggregate(ty).into_iter();
        aggregate
            .flat_map(|aggregate| aggregate.members.iter().copied().cycle().take(aggregate.length as usize))
    }

    /// Whether `ty` is or holds a vector of `i1`.
    pub fn holds_mask(&self, ty: Ty) -> bool {
        self.aggregate(ty).map_or(ty.is_mask(), |aggregate| aggregate.holds_mask)
    }

    /// Whether `ty` is or holds an integer of a width that no register has.
    pub fn holds_odd_integer(&self, ty: Ty) -> bool {
        let is_odd =
            matches!(ty, Ty::Scalar(Scalar::Int(bits)) if !matches!(bits, 1 | 8 | 16 | 32 | 64 | 128));
        self.aggregate(ty).map_or(is_odd, |aggregate| aggregate.holds_odd_integer)
    }

    fn aggregate(&self, ty: Ty) -> Option<&Aggregate> {
        match ty {
            Ty::Aggregate(number) => Some(&self.aggregates[number]),
            _ => None,
        }
    }

    fn convert_nested(&mut self, ty: Type<'m>, depth: usize) -> Result<Ty> {
        if let Some(&number) = self.numbers.get(&ty) {
            return Ok(Ty::Aggregate(number));
        }
        if depth > MAX_DEPTH {
            return Err(format!("types may nest {MAX_DEPTH} deep at most"));
        }
        let (definition, length, members) = match ty.kind() {
            TypeKind::Void => return Ok(Ty::Void),
            TypeKind::Vector(lanes, element) => return vector(lanes, scalar(element)?),
            TypeKind::Array(length, element) => {
                let element = self.convert_nested(element, depth + 1)?;
                (format!("[{length} x {element}]"), length, vec![element])
            }
            TypeKind::Struct { fields, packed } => {
                let fields = fields.into_iter().map(|field| self.convert_nested(field, depth + 1));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
                (format!("{open} {} {close}", commas(&fields)), fields.len() as u64, fields)
            }
            _ => return scalar(ty).map(Ty::Scalar),
        };
        let holds_mask = members.iter().any(|&member| self.holds_mask(member));
        let holds_odd_integer = members.iter().any(|&member| self.holds_odd_integer(member));
        let count =
            |&member| self.aggregate(member).map_or(member.lanes().unwrap_or(1).into(), |it| it.scalars);
        let copies = length / members.len().max(1) as u64;
        let scalars = members.iter().map(count).fold(0, u64::saturating_add).saturating_mul(copies);
        if scalars > MAX_SCALARS {
            return Err(format!("a type may hold {MAX_SCALARS} numbers at most"));
        }
        let number = self.aggregates.len();
        self.aggregates.push(Aggregate {
            definition,
            members,
            length,
            holds_mask,
            holds_odd_integer,
            scalars,
        });
        self.numbers.insert(ty, number);
        Ok(Ty::Aggregate(number))
    }
}

impl fmt::Display for Types<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut aggregates = self.aggregates.iter().enumerate();
        aggregates
            .try_for_each(|(number, aggregate)| writeln!(f, "%T{number} = type {}", aggregate.definition))
    }
}

fn scalar(ty: Type) -> Result<Scalar> {
    Ok(match ty.kind() {
        TypeKind::Int(bits @ ..=128) => Scalar::Int(bits),
        TypeKind::Int(bits) => return Err(format!("integers may have 128 bits at most, not {bits}")),
        TypeKind::Half => Scalar::Half,
        TypeKind::BFloat => Scalar::BFloat,
        TypeKind::Float => Scalar::Float,
        TypeKind::Double => Scalar::Double,
        TypeKind::Pointer(space @ (GENERIC | GLOBAL | SHARED..=CLUSTER)) => Scalar::Pointer(space),
        TypeKind::Pointer(space) => {
            return Err(format!("address space {space} is not supported; use 0, 1, or 3 to 7"));
        }
        _ => return Err(format!("the type '{ty}' is not supported")),
    })
}

fn vector(lanes: u32, scalar: Scalar) -> Result<Ty> {
    match scalar.bits() {
        _ if lanes > MAX_LANES => Err(format!("vectors may have {MAX_LANES} lanes at most, not {lanes}")),
        1 | 8 | 16 | 32 | 64 => Ok(Ty::Vector(lanes, scalar)),
        bits => Err(format!("a vector's lanes must have 1, 8, 16, 32 or 64 bits, not {bits}")),
    }
}
