//! Rust functions as MLIR passes.

use std::fmt::Display;
use std::str::FromStr;

use crate::ffi::{self, MlirOperation, MlirPass, lend, mlir};
use crate::ir::{Op, erased};
use crate::{Error, Result, lift_arrays};

/// A pass over a `builtin.module` or a `gpu.module`.
pub struct Pass {
    /// Its flag, and its name in a pipeline.
    pub name: &'static str,
    /// One line for `--help`.
    pub summary: &'static str,
    /// The name and the help of each option.
    pub options: &'static [(&'static str, &'static str)],
    /// The body. An error or a panic becomes a diagnostic and fails the pass.
    pub run: for<'c> fn(&Run<'c>) -> Result<'c>,
}

/// One run of a pass.
pub struct Run<'c> {
    /// The module that the pass runs on.
    pub root: Op<'c>,
    pass: &'static Pass,
    raw: MlirPass,
}

impl Pass {
    /// Makes the pass known by name to the whole process. Call it once, before any pipeline is parsed.
    pub fn register(&'static self) {
        extern "C" fn run(pass: &'static Pass, raw: MlirPass, root: MlirOperation) -> bool {
            let root = Op::wrap(root);
            erased::scope(|| ffi::callback(root, || (pass.run)(&Run { root, pass, raw })))
        }
        let options =
            self.options.iter().map(|(name, help)| ffi::PassOption { name: lend(name), help: lend(help) });
        let options = Vec::from_iter(options).leak();
        mlir!(koptRegisterPass(ffi::PassInfo {
            name: lend(self.name),
            summary: lend(self.summary),
            options: options.as_ptr(),
            option_count: options.len(),
            definition: self,
            run,
        }));
    }
}

impl<'c> Run<'c> {
    /// The pass's name.
    pub fn name(&self) -> &'static str {
        self.pass.name
    }

    /// The value of an option, if it was given.
    pub fn option<T: FromStr<Err: Display>>(&self, name: &str) -> Result<'c, Option<T>> {
        let invalid = |error| self.root.error(format!("option '{name}' of {}: {error}", self.pass.name));
        self.text(name).map(|text| text.parse().map_err(invalid)).transpose()
    }

    /// Whether a boolean option is on: given bare, or as `true`.
    pub fn flag(&self, name: &str) -> Result<'c, bool> {
        Ok(self.text(name).as_deref() == Some("") || self.option(name)? == Some(true))
    }

    /// Runs other registered passes on the root, as a part of this one.
    pub fn nested(&self, pipeline: &str) -> Result<'c> {
        mlir!(koptPassRunNested(self.raw, lend(pipeline))).then_some(()).ok_or_else(Error::already_reported)
    }

    /// An option as it was written, if it was given.
    pub fn text(&self, name: &str) -> Option<String> {
        let index = self.pass.options.iter().position(|option| option.0 == name)?;
        let text = mlir!(koptPassOption(self.raw, index));
        (!text.data.is_null()).then(|| String::from_utf8_lossy(ffi::bytes(text)).into_owned())
    }
}

/// Runs before each of upstream's passes in a user's pipeline, since they copy any op that they like.
pub(crate) extern "C" fn prepare_for_upstream(root: MlirOperation) {
    lift_arrays(Op::wrap(root));
}
