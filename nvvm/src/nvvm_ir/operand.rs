//! Typed values in the printed text.

use std::fmt;
use std::rc::Rc;

use super::commas;
use super::types::{Scalar, Ty};

/// A name or a constant. Displays with its type in front.
#[derive(Clone)]
pub struct Operand {
    pub ty: Ty,
    pub text: Rc<str>,
}

impl Operand {
    pub fn new(ty: Ty, text: impl Into<Rc<str>>) -> Self {
        Self { ty, text: text.into() }
    }

    pub fn undefined(ty: Ty) -> Self {
        Self::new(ty, "undef")
    }

    /// The constant that has the low bits of `bits` in every lane.
    pub fn constant(ty: Ty, bits: u128) -> Self {
        let text = match ty {
            Ty::Scalar(scalar) => literal(scalar, bits),
            Ty::Vector(lanes, scalar) if bits != 0 => {
                format!("<{}>", commas((0..lanes).map(|_| Self::constant(Ty::Scalar(scalar), bits))))
            }
            _ => "zeroinitializer".into(),
        };
        Self::new(ty, text)
    }

    /// A constant of this operand's type.
    pub fn like(&self, bits: u128) -> Self {
        Self::constant(self.ty, bits)
    }

    /// The width of a lane.
    pub fn width(&self) -> u32 {
        self.ty.scalar().bits()
    }

    /// The highest bit of a lane.
    pub fn sign_bit(&self) -> u128 {
        1 << (self.width() - 1)
    }

    pub fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }

    /// The value of an integer constant, as signed.
    pub fn integer(&self) -> Option<i128> {
        self.text.parse().ok()
    }

    /// Whether this is the integer constant zero.
    pub fn is_zero(&self) -> bool {
        self.integer() == Some(0)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

fn literal(scalar: Scalar, bits: u128) -> String {
    match scalar {
        Scalar::Int(1) => (bits & 1 != 0).to_string(),
        Scalar::Int(width) => (bits.cast_signed() << (128 - width) >> (128 - width)).to_string(),
        Scalar::Half | Scalar::BFloat => (bits as i16).to_string(),
        Scalar::NativeHalf => format!("0xH{:04X}", bits as u16),
        // A float is written as the double of the same value, which for a NaN need not keep its bits.
        Scalar::Float => match f32::from_bits(bits as u32) {
            nan if nan.is_nan() => format!("bitcast (i32 {} to float)", bits as i32),
            number => format!("0x{:016X}", f64::from(number).to_bits()),
        },
        Scalar::Double => format!("0x{:016X}", bits as u64),
        Scalar::Pointer(_) if bits == 0 => "null".into(),
        Scalar::Pointer(_) => format!("inttoptr (i64 {} to {scalar})", bits as i64),
    }
}
