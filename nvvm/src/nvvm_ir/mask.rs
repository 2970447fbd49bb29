//! Vectors of `i1`, wherever their layout shows.
//!
//! LLVM packs the lanes into bits, but below sm_100 libNVVM loads and stores a byte for each. It also folds a
//! cast into the load beside it. So bits are packed and unpacked here, with shifts.

use super::Result;
use super::builder::Builder;
use super::operand::Operand;
use super::types::Ty;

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
