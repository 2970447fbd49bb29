//! `kopt::build` for C.

mod builder;

mod symbols;

mod control;

mod ops;
