//! A device program as every stage sees it: its symbols, its interface, the GPU that it is for, and what is known of a launch.
//!
//! [`edit`], [`fragment`] and [`intrinsics`] build the IR that both the optimiser and the lowering need. No pass is here.

mod arch;
pub mod attributes;
pub mod edit;
pub mod facts;
pub mod fault;
pub mod fragment;
pub mod interface;
pub mod intrinsics;
mod known;
pub mod launch;
pub mod libdevice;
pub mod machine;
pub mod mangle;
mod merge;
pub mod rounding;
pub mod space;
mod symbols;
pub mod variable;

pub use arch::{Arch, ParseArchError};
pub use merge::Merge;
pub use symbols::{Program, symbol};
