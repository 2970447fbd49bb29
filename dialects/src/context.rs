//! The one way to make an MLIR context, and the modules that live in it.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::OnceLock;

use melior::dialect::DialectRegistry;
use melior::pass::PassManager;

use crate::ffi::{self, MlirDiagnostic, MlirDiagnosticHandlerID, MlirLogicalResult, lend, mlir};
use crate::ir::{Location, Op};
use crate::{Diagnostic, Severity};

/// An MLIR context that knows the dialects that kopt lowers, and keeps its diagnostics as data.
///
/// It runs on the calling thread alone. Compilations run in parallel by having a context each.
pub struct Context {
    context: melior::Context,
    handler: MlirDiagnosticHandlerID,
    diagnostics: Rc<RefCell<Vec<Diagnostic>>>,
    /// How many more bytes of source it may read before it is worn out.
    allowance: Cell<usize>,
}

/// A context never frees a type, an attribute or a location, so it grows with the source that it has read.
const ALLOWANCE: usize = 1 << 20;
/// What even the shortest source counts for.
const LEAST_WEAR: usize = ALLOWANCE / 256;

/// Set by [`Context::read_every_dialect`].
static EVERY_DIALECT: OnceLock<fn(&DialectRegistry)> = OnceLock::new();

/// A `builtin.module` that its holder owns.
pub struct Module<'c> {
    module: melior::ir::Module<'c>,
    context: &'c Context,
}

impl Context {
    /// A context with the dialects that kopt lowers loaded, since a type made before its dialect crashes.
    pub fn new() -> Self {
        let registry = DialectRegistry::new();
        mlir!(koptRegisterDialects(registry.to_raw()));
        mlir!(koptRegisterLowerings(registry.to_raw()));
        let context = melior::Context::new_with_registry(&registry, false);
        context.load_all_available_dialects();
        let host = DialectRegistry::new();
        mlir!(koptRegisterHostDialects(host.to_raw()));
        context.append_dialect_registry(&host);

        let diagnostics = Rc::new(RefCell::new(Vec::new()));
        let sink = Rc::as_ptr(&diagnostics).cast_mut().cast();
        let handler = mlir!(mlirContextAttachDiagnosticHandler(context.to_raw(), Some(keep), sink, None));
        Self { context, handler, diagnostics, allowance: Cell::new(ALLOWANCE) }
    }

    /// Lets the host code of any source in this process have every upstream dialect. The caller then links them all.
    pub fn read_every_dialect() {
        EVERY_DIALECT.get_or_init(|| melior::utility::register_all_dialects);
    }

    /// Reads and verifies text or bytecode. Locations that the source does not give point into `name`.
    pub fn parse(&self, name: &str, bytes: &[u8]) -> Option<Module<'_>> {
        let mut wear = if may_define_names(bytes) { ALLOWANCE } else { bytes.len().max(LEAST_WEAR) };
        // Registering takes longer than a small compilation does, and only a source with the gpu dialect has host code.
        if let Some(register) = EVERY_DIALECT.get().filter(|_| may_hold(bytes, "gpu.")) {
            let registry = DialectRegistry::new();
            register(&registry);
            self.context.append_dialect_registry(&registry);
            wear = ALLOWANCE;
        }
        self.allowance.update(|allowance| allowance.saturating_sub(wear));
        let raw = mlir!(koptParse(self.context.to_raw(), lend(name), lend(bytes)));
        // SAFETY: the parser gave the module up, and it belongs to this context.
        let module = unsafe { melior::ir::Module::from_option_raw(raw) }?;
        Some(Module { module, context: self })
    }

    /// Runs upstream's importer on LLVM IR, and verifies the result.
    ///
    /// # Safety
    /// `module` must be a valid `LLVMModuleRef`, which this call takes over.
    pub unsafe fn import_llvm(&self, module: *mut c_void) -> Option<Module<'_>> {
        // It is not known how much the importer adds.
        self.allowance.update(|allowance| allowance.saturating_sub(ALLOWANCE / 8));
        let earlier = self.diagnostics.take();
        let raw = mlir!(koptImportLlvm(self.context.to_raw(), module));
        // It warns of each hint and flag that it drops, none of which changes what the code does.
        let errors =
            self.diagnostics.replace(earlier).into_iter().filter(|it| it.severity == Severity::Error);
        self.diagnostics.borrow_mut().extend(errors);
        // SAFETY: the importer gave the module up, and it belongs to this context.
        let module = Module { module: unsafe { melior::ir::Module::from_option_raw(raw) }?, context: self };
        module.op().verify().then_some(module)
    }

    /// Whether another compilation may use it, and get the same result as in a new one.
    pub fn is_reusable(&self) -> bool {
        self.allowance.get() > 0
    }

    /// Adds a diagnostic from outside MLIR to the context's.
    pub fn report(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    /// What has been reported since the last call. Copies of one op may each get the same remark, which counts once.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        let (mut all, mut seen) = (self.diagnostics.take(), HashSet::new());
        all.retain(|diagnostic| diagnostic.severity != Severity::Remark || seen.insert(diagnostic.clone()));
        all
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        mlir!(mlirContextDetachDiagnosticHandler(self.context.to_raw(), self.handler));
    }
}

impl<'c> Module<'c> {
    /// The `builtin.module` op.
    pub fn op(&self) -> Op<'_> {
        Op::wrap(mlir!(mlirModuleGetOperation(self.module.to_raw())))
    }

    /// Runs registered passes, written as for `--pass-pipeline` but without the outer `builtin.module(…)`.
    /// The IR is not verified between them.
    #[must_use]
    pub fn run(&mut self, passes: &str) -> Option<()> {
        let manager = PassManager::new(&self.context.context);
        manager.enable_verifier(false);
        let pipeline = format!("builtin.module({passes})");
        if let Err(error) =
            melior::utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &pipeline)
        {
            self.op().location().error(error.to_string()).emit(Severity::Error);
            return None;
        }
        manager.run(&mut self.module).ok()
    }
}

/// Named LLVM structs and resources outlive their module, and would clash with another's of the same name.
fn may_define_names(source: &[u8]) -> bool {
    may_hold(source, "struct") || may_hold(source, "resource")
}

/// Bytecode may hold anything.
fn may_hold(source: &[u8], word: &str) -> bool {
    str::from_utf8(source).map_or(true, |text| text.contains(word))
}

/// MLIR's handler of diagnostics. `sink` is the context's list of them.
extern "C" fn keep(diagnostic: MlirDiagnostic, sink: *mut c_void) -> MlirLogicalResult {
    // SAFETY: the context holds the list until it has detached this handler.
    unsafe { &*sink.cast::<RefCell<Vec<Diagnostic>>>() }.borrow_mut().push(to_data(diagnostic));
    MlirLogicalResult { value: 1 }
}

/// The message may quote any bytes of the source.
fn to_data(diagnostic: MlirDiagnostic) -> Diagnostic {
    let severity = match mlir!(mlirDiagnosticGetSeverity(diagnostic)) {
        ffi::MlirDiagnosticSeverity_MlirDiagnosticWarning => Severity::Warning,
        ffi::MlirDiagnosticSeverity_MlirDiagnosticNote => Severity::Note,
        ffi::MlirDiagnosticSeverity_MlirDiagnosticRemark => Severity::Remark,
        _ => Severity::Error,
    };
    let message = ffi::collect(|write, data| mlir!(mlirDiagnosticPrint(diagnostic, write, data)));
    let mut frames = Location::wrap(mlir!(mlirDiagnosticGetLocation(diagnostic))).frames().into_iter();
    let mut data = Diagnostic::new(severity, frames.next(), String::from_utf8_lossy(&message));
    data.notes.extend(frames.map(|caller| Diagnostic::new(Severity::Note, Some(caller), "called from here")));
    let notes = 0..mlir!(mlirDiagnosticGetNumNotes(diagnostic));
    data.notes.extend(notes.map(|index| to_data(mlir!(mlirDiagnosticGetNote(diagnostic, index)))));
    data
}
