//! How much of upstream a process has: its general and GPU passes, or in the `kopt` binary all of it.

use std::sync::{Once, OnceLock};

use melior::dialect::DialectRegistry;

use crate::ffi::mlir;

/// Functions, so that only a program that calls [`use_everything`] links all that they register.
static EVERYTHING: OnceLock<Everything> = OnceLock::new();

struct Everything {
    dialects: fn(&DialectRegistry),
    passes: fn(),
}

/// Gives pipelines, and any source's host code, every upstream dialect and pass. It is for a command of one thread.
pub fn use_everything() {
    let dialects = |registry: &DialectRegistry| {
        melior::utility::register_all_dialects(registry);
        mlir!(koptRegisterGpuTranslations(registry.to_raw()));
    };
    EVERYTHING.get_or_init(|| Everything { dialects, passes: melior::utility::register_all_passes });
}

/// Makes the general and GPU passes known by name. Call it once, before any pipeline is parsed.
pub fn register_passes() {
    mlir!(koptRegisterGeneralPasses());
    mlir!(mlirRegisterLLVMDIScopeForLLVMFuncOpPass());
    // Unlike a pass, a pipeline may be registered only once.
    if !has_everything() {
        mlir!(koptRegisterGpuPipeline());
    }
}

pub(crate) fn has_everything() -> bool {
    EVERYTHING.get().is_some()
}

/// The dialects and interfaces for a user's pipeline. Registering them takes longer than a small compilation does.
pub(crate) fn registry() -> DialectRegistry {
    static PASSES: Once = Once::new();
    let registry = DialectRegistry::new();
    mlir!(koptRegisterDialects(registry.to_raw()));
    mlir!(koptRegisterHostDialects(registry.to_raw()));
    if let Some(Everything { dialects, passes }) = EVERYTHING.get() {
        dialects(&registry);
        PASSES.call_once(passes);
    } else {
        mlir!(koptRegisterLowerings(registry.to_raw()));
        mlir!(koptRegisterGeneralInterfaces(registry.to_raw()));
    }
    registry
}
