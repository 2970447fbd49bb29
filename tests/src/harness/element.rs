//! The Rust types that stand for a kernel's, and values of them worth testing.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use half::{bf16, f16};
use kopt::{Scalar, ScalarType};

pub fn tabulate<T>(length: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..length).map(element).collect()
}

/// Values of all magnitudes, the same in every run. A longer list starts with a shorter one.
pub fn random<T: Element>(length: usize) -> Vec<T> {
    let mut rng = Rng::with_seed(1);
    tabulate(length, |_| T::random(&mut rng))
}

pub trait Element: Copy + Debug + Into<Scalar> + Send + Sync + 'static {
    const MLIR: &str;
    const TYPE: Type;

    /// The bits in memory, extended with zeros.
    fn bits(self) -> u64;
    /// Ignores the bits that do not fit.
    fn with_bits(bits: u64) -> Self;
    /// The nearest value, or for an integer the low bits.
    fn whole(number: i64) -> Self;
    /// The values where lowerings go wrong.
    fn edges() -> Vec<Self>;
    fn random(rng: &mut Rng) -> Self;
}

pub trait Float: Element + Into<f64> + PartialOrd {
    /// Rounds once, to nearest even.
    fn nearest(value: f64) -> Self;

    fn wide(self) -> f64 {
        self.into()
    }
}

/// An [`Element`] type as a value, which handles elements as their bits.
#[derive(Clone, Copy)]
pub struct Type {
    pub scalar: ScalarType,
    pub size: usize,
    /// For floats alone.
    pub float_value: Option<fn(u64) -> f64>,
    pub show: fn(u64) -> String,
}

impl Type {
    const fn of<T: Element>(scalar: ScalarType) -> Self {
        let show = |bits| format!("{:?} ({bits:#x})", T::with_bits(bits));
        Self { scalar, size: size_of::<T>(), float_value: None, show }
    }

    pub fn encode(self, elements: &[u64]) -> Vec<u8> {
        elements.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.size)).collect()
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<u64> {
        let bits = |element: &[u8]| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks_exact(self.size).map(bits).collect()
    }
}

impl Element for bool {
    const MLIR: &str = "i1";
    const TYPE: Type = Type::of::<Self>(ScalarType::I1);

    fn bits(self) -> u64 {
        self.into()
    }

    fn with_bits(bits: u64) -> Self {
        bits & 1 == 1
    }

    fn whole(number: i64) -> Self {
        Self::with_bits(number as u64)
    }

    fn edges() -> Vec<Self> {
        vec![false, true]
    }

    fn random(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

macro_rules! integers {
    ($($T:ty: $mlir:literal, $scalar:ident;)*) => {$(
        impl Element for $T {
            const MLIR: &str = $mlir;
            const TYPE: Type = Type::of::<Self>(ScalarType::$scalar);

            fn bits(self) -> u64 {
                self as u64 & u64::MAX >> (64 - Self::BITS)
            }

            fn with_bits(bits: u64) -> Self {
                bits as Self
            }

            fn whole(number: i64) -> Self {
                number as Self
            }

            fn edges() -> Vec<Self> {
                let width = u64::from(Self::BITS);
                let (sign, root) = (1 << (width - 1), 1 << (width / 2));
                let magnitudes = [0, 1, 2, 3, 7, 100, width - 1, width, root - 1, root, sign - 1, sign];
                magnitudes.into_iter().flat_map(|n: u64| [n, n.wrapping_neg()]).map(Self::with_bits).collect()
            }

            fn random(rng: &mut Rng) -> Self {
                let shift = if rng.bool() { 0 } else { rng.u32(..Self::BITS) };
                Self::with_bits(rng.u64(..)) >> shift
            }
        }
    )*};
}

integers! {
    i8: "i8", I8;
    u8: "i8", I8;
    i16: "i16", I16;
    u16: "i16", I16;
    i32: "i32", I32;
    u32: "i32", I32;
    i64: "i64", I64;
    u64: "i64", I64;
}

macro_rules! floats {
    ($($T:ident: $scalar:ident, $round:expr;)*) => {$(
        impl Float for $T {
            fn nearest(value: f64) -> Self {
                $round(value)
            }
        }
        impl Element for $T {
            const MLIR: &str = stringify!($T);
            const TYPE: Type = Type {
                float_value: Some(|bits| Self::with_bits(bits).into()),
                ..Type::of::<Self>(ScalarType::$scalar)
            };

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn whole(number: i64) -> Self {
                $round(number as f64)
            }

            fn edges() -> Vec<Self> {
                let plain = [0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 3.0, 1000.0].map($round);
                let below = |value: Self| Self::with_bits(value.bits() - 1);
                let least = Self::with_bits(1);
                let extreme = [least, below(Self::MIN_POSITIVE), Self::MIN_POSITIVE, below($round(0.5)), Self::MAX];
                let magnitudes = plain.into_iter().chain(extreme).chain([Self::INFINITY, Self::NAN]);
                magnitudes.flat_map(|value| [value, -value]).collect()
            }

            /// Most patterns of bits are huge or tiny, so half the values come from an everyday range.
            fn random(rng: &mut Rng) -> Self {
                if rng.bool() { Self::with_bits(rng.u64(..)) } else { $round(rng.f64() * 20.0 - 10.0) }
            }
        }
    )*};
}

floats! {
    f16: F16, |value| f16::from_f32(to_odd(value));
    bf16: BF16, |value| bf16::from_f32(to_odd(value));
    f32: F32, to_f32;
    f64: F64, std::convert::identity;
}

/// Takes the odd neighbour of an inexact value, so that rounding it again to 16 bits is as rounding once.
fn to_odd(value: f64) -> f32 {
    let rounded = value as f32;
    match value.partial_cmp(&rounded.into()) {
        Some(Ordering::Less) if rounded.to_bits() & 1 == 0 => rounded.next_down(),
        Some(Ordering::Greater) if rounded.to_bits() & 1 == 0 => rounded.next_up(),
        _ => rounded,
    }
}

fn to_f32(value: f64) -> f32 {
    value as f32
}
