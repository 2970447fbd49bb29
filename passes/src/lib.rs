//! The lowering from the `kernel` dialect to NVVM IR, and the raising of other inputs to that dialect.
//!
//! [`pipeline`] lists the stages, and [`lower()`] runs them. Nothing here needs NVIDIA's libraries.

mod context;
pub mod conversion;
mod debug;
mod describe;
pub mod extension;
pub mod host;
mod inspect;
mod locate;
mod lower;
mod marks;
mod options;
pub mod pipeline;
pub mod raise;
mod raised;
mod source;
mod stage;
mod to_llvm;
pub mod transforms;
pub mod variant;

pub use context::in_context;
pub use inspect::inspect;
pub use locate::{definition, first_use};
pub use lower::{Level, Lowered, lower, lower_to_gpu, transform};
pub use options::{Options, Raising, Route};
pub use pipeline::{passes, register_passes};
pub use source::Source;
