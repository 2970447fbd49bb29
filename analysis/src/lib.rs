//! Facts about a program. Nothing here changes the IR.

pub mod accesses;
pub mod arrays;
pub mod calls;
mod dataflow;
pub mod dependence;
pub mod exchanges;
pub mod integers;
pub mod large_shared;
pub mod lifetimes;
pub mod strides;
mod trial;
pub mod uniformity;
pub mod variance;
pub mod waits;
