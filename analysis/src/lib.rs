//! Facts about a program. Nothing here changes the IR.

pub mod accesses;
pub mod arrays;
pub mod calls;
pub mod dependence;
pub mod exchanges;
mod flood;
pub mod integers;
pub mod large_shared;
pub mod lifetimes;
pub mod steps;
mod trial;
pub mod uniformity;
pub mod variance;
pub mod waits;
