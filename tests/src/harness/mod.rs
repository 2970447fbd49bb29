//! What cases are written with, and what runs them.

mod array;
mod case;
mod element;
mod elementwise;
mod menu;
mod module;
mod run;
mod trials;

pub use array::self_tests;
pub use case::Case;
pub use element::{Element, Float, random, tabulate};
pub use elementwise::{Operands, Outcome, Reference};
pub use menu::{Choice, Menu};
pub use module::Module;
pub use trials::trials;
