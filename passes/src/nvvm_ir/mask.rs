//! Vectors of `i1`, wherever their layout shows.
//!
//! LLVM packs the lanes into bits, but below sm_100 libNVVM loads and stores a byte for each. It also folds a cast
//! into the load beside it, and indexes a vector through memory. So bits are packed and unpacked here, with shifts.

use super::Result;
use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::{Scalar, Ty};

impl Builder {
    /// The `bitcast` instruction.
    pub fn bitcast(&mut self, value: &Operand, ty: Ty) -> Result<Operand> {
        if !value.ty.is_mask() && !ty.is_mask() {
            return Ok(self.cast("bitcast", value, ty));
        }
        let integer = packed_type(ty)?;
        let bits =
            if value.ty.is_mask() { self.pack(value, integer) } else { self.reinterpret(value, integer) };
        Ok(if ty.is_mask() { self.unpack(&bits, ty) } else { self.reinterpret(&bits, ty) })
    }

    /// The lanes of `mask` as the low bits of an integer.
    pub fn pack(&mut self, mask: &Operand, integer: Ty) -> Operand {
        self.lanes(mask).iter().zip(0u32..).fold(Operand::constant(integer, 0), |bits, (lane, index)| {
            let bit = self.select(lane, &bits.like(1 << index), &bits.like(0));
            self.binary("or", &bits, &bit)
        })
    }

    /// The low bits of an integer as the lanes of a mask.
    pub fn unpack(&mut self, bits: &Operand, mask: Ty) -> Operand {
        self.vector(mask, |b, index| {
            let bit = b.binary_with("and", bits, 1u128 << index);
            b.icmp("ne", &bit, &bit.like(0))
        })
    }

    pub fn extract_element(&mut self, vector: &Operand, index: &Operand) -> Operand {
        let index = &self.index(index);
        let indexable = self.indexable(vector, index);
        let element = emit!(self, Ty::Scalar(indexable.ty.scalar()), "extractelement {indexable}, {index}");
        self.cast("trunc", &element, Ty::Scalar(vector.ty.scalar()))
    }

    pub fn insert_element(&mut self, vector: &Operand, element: &Operand, index: &Operand) -> Operand {
        let index = &self.index(index);
        let (indexable, element) = (self.indexable(vector, index), self.indexable(element, index));
        let result = emit!(self, indexable.ty, "insertelement {indexable}, {element}, {index}");
        self.cast("trunc", &result, vector.ty)
    }

    /// An index too narrow to name every lane crashes libNVVM.
    fn index(&mut self, index: &Operand) -> Operand {
        self.resize(index, index.width().max(32), false)
    }

    /// Widens lanes of `i1` to bytes if `index` is known only at run time.
    fn indexable(&mut self, value: &Operand, index: &Operand) -> Operand {
        let widen = value.ty.scalar() == Scalar::Int(1) && index.text.starts_with('%');
        if widen { self.resize(value, 8, false) } else { value.clone() }
    }
}

/// The integer with as many bits as `ty`, one side of a cast or an access that involves a mask.
pub fn packed_type(ty: Ty) -> Result<Ty> {
    match ty.bits() {
        bits @ ..=128 => Ok(Ty::int(bits)),
        bits => {
            Err(format!("a vector of i1 may have 128 lanes at most in memory or in a bitcast, not {bits}"))
        }
    }
}
