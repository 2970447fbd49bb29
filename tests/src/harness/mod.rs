//! What cases are written with, and what runs them.

mod array;
mod case;
mod element;
mod elementwise;
mod module;
mod run;
mod trials;

pub use array::self_tests;
pub use element::{Element, random, tabulate};
pub use module::Module;
pub use trials::trials;
