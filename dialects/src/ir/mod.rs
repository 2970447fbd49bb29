//! Handles to MLIR's IR, and a builder.
//!
//! A handle is a pointer that is `Copy`, hashes by identity, and cannot outlive its context. One to an op that has been
//! [erased](Op::erase) is stale but harmless. That is not so where MLIR itself frees IR, which these methods make it do:
//! [`Block::erase_argument`], [`Region::take_body`], and those of [`Op`] that apply upstream's rewrites. Users' passes get
//! [a layer without them](crate::extension).

mod attribute;
mod block;
mod builder;
mod debug;
pub(crate) mod erased;
mod location;
mod op;
mod types;
mod value;

pub use attribute::Attr;
pub use block::{Block, Region};
pub(crate) use builder::OpState;
pub use builder::{Builder, Mapping};
pub use debug::{DebugScope, Encoding};
pub use location::{Frame, Location};
pub use op::{Op, View};
pub use types::{Cx, DYNAMIC, Float, Layout, MemRef, Type, TypeKind};
pub use value::{Use, Value};

/// Declares a handle over one of the C API's structs. It has the struct's layout, so slices pass as they are.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ident) $(, printed by $print:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<'c> {
            pub(crate) raw: $crate::ffi::$raw,
            context: std::marker::PhantomData<&'c ()>,
        }

        impl $name<'_> {
            pub(crate) fn wrap(raw: $crate::ffi::$raw) -> Self {
                Self { raw, context: std::marker::PhantomData }
            }
        }

        impl $crate::ir::Nullable for $name<'_> {
            fn non_null(self) -> Option<Self> {
                (!self.raw.ptr.is_null()).then_some(self)
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw.ptr == other.raw.ptr
            }
        }

        impl Eq for $name<'_> {}

        impl std::hash::Hash for $name<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.raw.ptr.hash(state);
            }
        }

        $(impl std::fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let text = $crate::ffi::collect(|write, data| $crate::ffi::mlir!($print(self.raw, write, data)));
                f.write_str(&String::from_utf8_lossy(&text))
            }
        })?
    };
}
use handle;

/// The C API says "none" with a null handle.
trait Nullable: Sized {
    fn non_null(self) -> Option<Self>;
}
