//! Analyses and lowerings from the `kernel` dialect to NVVM IR.
//!
//! [`pipeline`] lists the stages, and [`lower`] runs them. Nothing here needs NVIDIA's libraries.

pub mod analysis;
pub mod conversion;
pub mod debug;
pub mod extension;
pub mod facts;
pub mod fault;
pub mod host;
pub mod interface;
pub mod launch;
pub mod libdevice;
pub mod llvm;
mod lower;
pub mod machine;
pub mod mangle;
mod marks;
pub mod nvvm_ir;
pub mod optimizer;
pub mod pipeline;
pub mod program;
mod raised;
mod rounding;
mod source;
pub mod space;
mod stage;
mod target;
pub mod transforms;
pub mod variable;
pub mod variant;

pub use lower::{
    Level, Lowered, Options, Route, definition, first_use, in_context, inspect, lower, lower_to_gpu,
    transform,
};
pub use pipeline::{passes, register_passes};
pub use raised::Raising;
pub use rounding::{round_to_odd, saturated_width};
pub use source::Source;
pub use target::{Arch, ParseArchError};
