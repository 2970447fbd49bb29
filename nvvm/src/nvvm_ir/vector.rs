//! Vectors, taken apart into lanes and put together again.
//!
//! A lane chosen at run time is found by comparisons. libNVVM would go through memory, which is slower, and
//! on sm_100 it crashes when the index comes from an `i1`.

use super::builder::{Builder, emit};
use super::operand::Operand;
use super::types::Ty;

impl Builder {
    pub fn extract_element(&mut self, vector: &Operand, index: &Operand) -> Operand {
        if index.is_constant() {
            return emit!(self, Ty::Scalar(vector.ty.scalar()), "extractelement {vector}, {index}");
        }
        let first = self.lane(vector, 0);
        (1..vector.ty.lanes().unwrap_or(1)).fold(first, |found, position| {
            let (chosen, lane) = (self.chooses(index, position), self.lane(vector, position));
            self.select(&chosen, &lane, &found)
        })
    }

    pub fn insert_element(&mut self, vector: &Operand, element: &Operand, index: &Operand) -> Operand {
        if index.is_constant() {
            return emit!(self, vector.ty, "insertelement {vector}, {element}, {index}");
        }
        self.vector(vector.ty, |b, position| {
            let (chosen, lane) = (b.chooses(index, position), b.lane(vector, position));
            b.select(&chosen, element, &lane)
        })
    }

    /// One lane of a vector. A scalar stands for all lanes.
    pub fn lane(&mut self, value: &Operand, index: u32) -> Operand {
        match value.ty {
            Ty::Vector(_, scalar) => emit!(self, Ty::Scalar(scalar), "extractelement {value}, i32 {index}"),
            _ => value.clone(),
        }
    }

    /// The lanes of a vector, or a scalar alone.
    pub fn lanes(&mut self, value: &Operand) -> Vec<Operand> {
        (0..value.ty.lanes().unwrap_or(1)).map(|index| self.lane(value, index)).collect()
    }

    /// The vector of type `ty` whose lanes `lane` gives; for a scalar type, lane 0.
    pub fn vector(&mut self, ty: Ty, mut lane: impl FnMut(&mut Self, u32) -> Operand) -> Operand {
        let Some(lanes) = ty.lanes() else { return lane(self, 0) };
        (0..lanes).fold(Operand::undefined(ty), |vector, index| {
            let element = lane(self, index);
            emit!(self, ty, "insertelement {vector}, {element}, i32 {index}")
        })
    }

    /// Applies a scalar expansion to each lane of `operands`, for a result of type `ty`.
    pub fn lanewise<const N: usize>(
        &mut self,
        ty: Ty,
        operands: [&Operand; N],
        mut expand: impl FnMut(&mut Self, [&Operand; N]) -> Operand,
    ) -> Operand {
        self.vector(ty, |b, index| {
            let scalars = operands.map(|operand| b.lane(operand, index));
            expand(b, scalars.each_ref())
        })
    }

    fn chooses(&mut self, index: &Operand, position: u32) -> Operand {
        let index = self.resize(index, index.width().max(32), false);
        self.icmp("eq", &index, &index.like(position.into()))
    }
}
