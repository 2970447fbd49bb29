//! Chooses the element type of each allocation, which becomes a flat array.
//!
//! The element is the smallest that any access takes, so each access is one element or a vector of them. A struct of four
//! floats gives `f32`; one of an `int` and a `double` gives `i32`, and the `double` is a `vector<2xi32>` in disguise.
//!
//! A pointer becomes an offset in *units*. The unit is the element's size, unless a pointer may move by less, as a
//! `char *` does. The offset is then divided at each access, whose alignment makes that exact.

use kopt_dialects::ir::{Op, Type};
use kopt_program::edit::is_numeric;
use rustc_hash::FxHashMap;

use super::addresses::Displacement;
use super::copies::Transfer;
use super::memory::{PointerAccess, WIDEST_ELEMENT, alignment_at};
use super::pointers::{Allocation, Pointers, local_bytes};
use super::variables::Global;

#[derive(Clone, Copy)]
pub struct Element<'c> {
    pub ty: Type<'c>,
    pub unit: u64,
}

/// What is done with each allocation.
#[derive(Default)]
pub struct AllocationUses<'c>(FxHashMap<Allocation<'c>, Uses<'c>>);

#[derive(Default)]
struct Uses<'c> {
    /// The bits of every access's granule, and of every distance that a pointer moves.
    granules: u64,
    distances: u64,
    /// The types that are accessed, those of atomics first.
    types: Vec<Type<'c>>,
}

impl<'c> AllocationUses<'c> {
    pub fn count(&mut self, op: Op<'c>, pointers: &Pointers<'c>) {
        let mut note = |pointer, change: &dyn Fn(&mut Uses<'c>)| {
            pointers.get(&pointer).into_iter().for_each(|found| change(self.0.entry(*found).or_default()));
        };
        if let Some((access, granule)) = PointerAccess::of(op).and_then(|it| Some((it, it.granule()?))) {
            note(access.pointer(), &|uses| {
                uses.granules |= granule;
                match access.order() {
                    Some(_) => uses.types.insert(0, access.ty),
                    None => uses.types.push(access.ty.scalar()),
                }
            });
        } else if let Some(transfer) = Transfer::of(op) {
            transfer.pointers().for_each(|pointer| note(pointer, &|uses| uses.granules |= transfer.granule));
        } else if let Some(step) = Displacement::of(op) {
            note(op.operand(0), &|uses| uses.distances |= step.bits() as u64);
        }
    }

    pub fn is_accessed(&self, allocation: Allocation<'c>) -> bool {
        self.0.get(&allocation).is_some_and(|uses| uses.granules != 0)
    }

    /// `any` is a type of the same context.
    pub fn element(&self, allocation: Allocation<'c>, any: Type<'c>) -> Element<'c> {
        let none = Uses::default();
        let uses = self.0.get(&allocation).unwrap_or(&none);
        let (granules, types) = match allocation {
            // The host and every variant must see the same array, whatever each kernel does with it.
            Allocation::Variable(op) if Global(op).is_public() => Global(op).declared(),
            Allocation::Variable(op) => (uses.granules | Global(op).bytes(), uses.types.clone()),
            Allocation::Local(op) => (uses.granules | local_bytes(op).unwrap_or(1), uses.types.clone()),
            _ => (uses.granules, uses.types.clone()),
        };
        let bytes = alignment_at(WIDEST_ELEMENT, granules as i64);
        let fits = |ty: &Type| is_numeric(*ty) && ty.bits() == Some(8 * bytes);
        let ty = types.into_iter().find(fits).unwrap_or(any.cx().int(8 * bytes as u32));
        Element { ty, unit: alignment_at(bytes, uses.distances as i64) }
    }
}
