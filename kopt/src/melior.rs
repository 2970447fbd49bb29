//! For a frontend that has an MLIR context of its own, through [melior](https://docs.rs/melior).
//!
//! The frontend builds its module, runs whichever passes it likes, and hands over what is left.
//!
//! ```
//! use melior::pass::{PassManager, transform};
//!
//! # kopt::cache::set_folder(None);
//! let context = melior::Context::new();
//! kopt::melior::register(&context);
//! let text = "kernel.func @k() { %unused = kernel.lane_id  kernel.return }";
//! let mut module = melior::ir::Module::parse(&context, text).ok_or("bad syntax")?;
//!
//! let passes = PassManager::new(&context);
//! passes.add_pass(transform::create_canonicalizer());
//! passes.run(&mut module)?;
//!
//! let module = kopt::melior::module("k.mlir", &module)?;
//! assert_eq!(module.signatures()[0].name, "k");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To run passes further down, [compile](Module::compile) to [`Stage::Gpu`](crate::Stage::Gpu) or
//! [`Stage::Nvvm`](crate::Stage::Nvvm), parse that text in the context, and hand it over again afterwards.

use ::melior::ir::operation::{OperationLike, OperationPrintingFlags};

use crate::{Diagnostic, Module, Result};

/// Loads the `kernel` dialect into `context`, with the upstream dialects that a program may use.
pub fn register(context: &::melior::Context) {
    kopt_dialects::register_dialects(context);
}

/// Copies and verifies `module`, with its locations. The result does not depend on the module or its context.
///
/// `name` is as for [`Module::parse`].
pub fn module(name: impl Into<String>, module: &::melior::ir::Module) -> Result<Module> {
    // The generic form is the one that an invalid op can be printed in.
    let flags = OperationPrintingFlags::new().print_generic_operation_form().enable_debug_info(true, false);
    let text = module.as_operation().to_string_with_flags(flags);
    Module::parse(
        name,
        text.map_err(|error| Diagnostic::error(None, format!("cannot read the module: {error}")))?,
    )
}
