//! The GPU's address spaces.

use kopt_dialects::ir::{Attr, Cx, MemRef, Type};

/// The most local memory that the hardware gives a thread.
pub const MAX_LOCAL_BYTES: u64 = 512 * 1024;

/// Where a device variable lives, by NVVM's numbers. Only `memref.global`s have one: every array is reached
/// through a generic pointer, and libNVVM infers the space of each access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global = 1,
    Shared = 3,
    Constant = 4,
}

impl Space {
    /// The space of a `memref.global` of this type, unless it is one that no variable can have.
    pub fn of(ty: &MemRef) -> Option<Self> {
        let Some(space) = ty.memory_space else { return Some(Self::Global) };
        match (space.as_i64(), &*space.to_string()) {
            (Some(0 | 1), _) | (_, "#gpu.address_space<global>") => Some(Self::Global),
            (Some(3), _) | (_, "#gpu.address_space<workgroup>") => Some(Self::Shared),
            (Some(4), _) => Some(Self::Constant),
            _ => None,
        }
    }

    pub fn to_attr(self, cx: Cx) -> Attr {
        Attr::i64(cx, self as i64)
    }
}

/// Whether this is a memref in the workgroup's memory or a thread's own, of which a launch has many instances.
pub fn is_on_chip(ty: Type) -> bool {
    let space = ty.as_memref().and_then(|ty| ty.memory_space);
    space.is_some_and(|space| {
        matches!(space.as_i64(), Some(3 | 5))
            || matches!(&*space.to_string(), "#gpu.address_space<workgroup>" | "#gpu.address_space<private>")
    })
}

/// The bytes of shared arrays that a kernel may have in a cubin.
pub const MAX_STATIC_SHARED_BYTES: u64 = 48 * 1024;
/// More than any GPU has of shared or constant memory. The assembler knows the exact limits, but counts in 32 bits.
pub const MAX_ON_CHIP: u64 = 256 << 10;
