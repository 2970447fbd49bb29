//! Passes that leave a program at the level where they found it.

pub mod check_program;
pub mod hoist_arrays;
pub mod pin_convergent;
