//! The dialects in a context that belongs to a frontend.

use melior::dialect::DialectRegistry;

use crate::ffi::mlir;

/// Registers and loads every dialect that a program may use.
pub fn register_dialects(context: &melior::Context) {
    let registry = DialectRegistry::new();
    mlir!(koptRegisterDialects(registry.to_raw()));
    context.append_dialect_registry(&registry);
    context.load_all_available_dialects();
}
