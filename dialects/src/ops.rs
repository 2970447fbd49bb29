//! Typed views and builders of ops, one module for each dialect, generated from ODS by `build/views.rs`.
//!
//! For an op such as `kernel.shuffle` there is:
//! - `kernel::ShuffleOp`, a view with a method for each operand, attribute and region. [`Op::cast`] makes one.
//! - `kernel::Any::Shuffle`, to match on all of the dialect's ops.
//! - `kernel::ShuffleOp::build`, which takes the result types that cannot be inferred, then the operands and the
//!   required attributes in the order of the record. `kernel::shuffle` does the same and returns the result.

#![allow(unused_variables, unused_parens, clippy::all, reason = "the code is generated")]

use std::fmt;
use std::ops::Deref;

use crate::ir::{Attr, Block, Builder, Cx, Op, OpState, Region, Type, Value, View};

/// How a case of an enum is kept in the IR.
enum Storage {
    /// The width and the value of an integer attribute.
    Integer(u32, i64),
    Text(&'static str),
}

impl Storage {
    fn to_attr(self, cx: Cx) -> Attr {
        match self {
            Self::Integer(bits, value) => Attr::integer(cx.int(bits), value),
            Self::Text(text) => Attr::parse(cx, text),
        }
    }
}

macro_rules! views {
    ($(#[$doc:meta] $variant:ident($view:ident) = $name:literal,)*) => {
        /// Any of the dialect's ops that has a view.
        #[derive(Clone, Copy)]
        pub enum Any<'c> {
            $(#[$doc] $variant($view<'c>),)*
        }

        impl<'c> Any<'c> {
            /// The view of `op`, if it is of this dialect.
            pub fn of(op: Op<'c>) -> Option<Self> {
                match op.name() {
                    $($name => Some(Self::$variant($view(op))),)*
                    _ => None,
                }
            }
        }

        $(
            #[$doc]
            #[derive(Clone, Copy, PartialEq, Eq, Hash)]
            pub struct $view<'c>(Op<'c>);

            impl<'c> View<'c> for $view<'c> {
                fn of(op: Op<'c>) -> Option<Self> {
                    (op.name_bytes() == $name.as_bytes()).then_some(Self(op))
                }
            }

            impl<'c> Deref for $view<'c> {
                type Target = Op<'c>;

                fn deref(&self) -> &Op<'c> {
                    &self.0
                }
            }
        )*
    };
}

macro_rules! enumeration {
    ($name:ident: $($variant:ident = ($keyword:literal, $storage:expr),)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn to_attr(self, cx: Cx) -> Attr {
                match self {
                    $(Self::$variant => $storage,)*
                }
                .to_attr(cx)
            }

            pub fn from_attr(attr: Attr) -> Option<Self> {
                Self::ALL.iter().copied().find(|case| case.to_attr(attr.cx()) == attr)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $keyword,)*
                })
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

impl kernel::AssertOp<'_> {
    /// The most values that a message may show.
    pub const MAX_VALUES: usize = 64;
}

/// A reduction follows the rule of the atomic kind of its name.
impl From<kernel::ReduceKind> for kernel::AtomicKind {
    fn from(kind: kernel::ReduceKind) -> Self {
        *Self::ALL
            .iter()
            .find(|atomic| atomic.to_string() == kind.to_string())
            .expect("an atomic kind has the name")
    }
}

impl llvm::GEPOp<'_> {
    /// Promises that the address lies in the same object as its base.
    pub fn set_in_bounds(self) {
        const INBOUNDS_AND_NUSW: i32 = 3;
        self.set_property("noWrapFlags", Attr::i32(self.cx(), INBOUNDS_AND_NUSW));
    }
}
