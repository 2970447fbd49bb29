//! Facts about a program. Nothing here changes the IR.

pub mod arrays;
pub mod calls;
pub mod interface;
