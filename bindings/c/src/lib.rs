//! libkopt: the `kopt` crate for C. `include/kopt.h` is generated from these sources, comments included.
//!
//! A handle comes in as an `Option<&T>`, so only strings, lists and foreign memory make a function `unsafe`. The
//! reason is then always the same: the caller keeps the rules at the top of the header (see `cbindgen.toml`).
//! An enum comes in as a `MaybeUninit`, which the header spells as the enum, since C may pass any number.
//! Its numbers are part of the ABI, so new variants go last.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, non_camel_case_types)]

// The header has the modules in this order.
mod boundary;

mod error;

mod types;

mod module;

mod signature;

mod options;

mod device;

mod arguments;
mod array;

mod program;

mod launch;

mod call;

mod variant;

mod stream;

mod build;
