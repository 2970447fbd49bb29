//! What a launch passes to a kernel.

use crate::{Array, Element, Scalar};

/// What a launch passes for one parameter. Make one with `into`, from a number or a reference to an array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A value.
    Scalar(Scalar),
    /// An array on the kernel's device.
    Array(&'a Array),
    /// A struct as it lies in memory, for a [`Parameter::Bytes`](kopt_program::interface::Parameter::Bytes).
    Bytes(&'a [u8]),
}

impl<'a> Argument<'a> {
    pub(crate) fn array(&self) -> Option<&'a Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

impl From<Scalar> for Argument<'_> {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl<'a> From<&'a Array> for Argument<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array)
    }
}

/// An [`Argument`] that holds what it passes. A [host function](crate::HostFunction)'s results are such.
#[derive(Clone, Debug)]
pub enum OwnedArgument {
    /// A value.
    Scalar(Scalar),
    /// An array.
    Array(Array),
    /// A struct as it lies in memory.
    Bytes(Vec<u8>),
}

impl OwnedArgument {
    /// A copy of a value, or another handle to an array.
    pub fn new(argument: &Argument) -> Self {
        match *argument {
            Argument::Scalar(scalar) => Self::Scalar(scalar),
            Argument::Array(array) => Self::Array(array.clone()),
            Argument::Bytes(bytes) => Self::Bytes(bytes.into()),
        }
    }

    /// For a launch or a call.
    pub fn lend(&self) -> Argument<'_> {
        match self {
            Self::Scalar(scalar) => Argument::Scalar(*scalar),
            Self::Array(array) => Argument::Array(array),
            Self::Bytes(bytes) => Argument::Bytes(bytes),
        }
    }
}
