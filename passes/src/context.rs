//! The calling thread's MLIR context, and how errors reach it.

use std::cell::Cell;

use kopt_dialects::{Context, Diagnostic, Module, Severity, internal};
use tracing::info_span;

use crate::register_passes;

/// Runs `work` in a context that nothing else is using. It fails by returning `None`, once it has reported why to the
/// context.
pub fn in_context<T>(
    work: impl FnOnce(&Context) -> Option<T>,
) -> Result<(T, Vec<Diagnostic>), Vec<Diagnostic>> {
    thread_local! {
        /// Making a context takes longer than lowering a small kernel.
        static IDLE: Cell<Option<Context>> = const { Cell::new(None) };
    }
    register_passes();
    let idle = IDLE.try_with(Cell::take).ok().flatten();
    let context = idle.unwrap_or_else(|| info_span!("context").in_scope(Context::new));
    let result = work(&context);
    let diagnostics = context.take_diagnostics();
    let has_error = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
    match result {
        Some(result) if !has_error => {
            // A thread that is ending keeps nothing.
            let _ = IDLE.try_with(|idle| idle.set(context.recycled()));
            Ok((result, diagnostics))
        }
        // LLVM's verifier, for one, tells only standard error.
        None if !has_error => Err(vec![Diagnostic::error(None, "MLIR cannot lower this program")]),
        _ => Err(diagnostics),
    }
}

pub(crate) fn reported<T>(result: kopt_dialects::Result<T>) -> Option<T> {
    result.map_err(|error| error.emit(Severity::Error)).ok()
}

pub(crate) fn verify(context: &Context, module: &Module) -> Option<()> {
    let is_valid = info_span!("verify").in_scope(|| module.op().verify());
    if !is_valid {
        context.report(Diagnostic::error(None, internal::message("the lowering has left invalid IR")));
    }
    is_valid.then_some(())
}
