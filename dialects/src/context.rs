//! The one way to make an MLIR context, and the modules that live in it.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::c_void;
use std::rc::Rc;

use melior::dialect::DialectRegistry;

use crate::ffi::{self, MlirDiagnostic, MlirDiagnosticHandlerID, MlirLogicalResult, lend, mlir};
use crate::ir::{Attr, Cx, Location, Op, erased};
use crate::pass::prepare_for_upstream;
use crate::{Diagnostic, Severity, extension, upstream};

/// An MLIR context that knows the dialects that kopt lowers, and keeps its diagnostics as data.
///
/// It runs on the calling thread alone. Compilations run in parallel by having a context each.
pub struct Context {
    context: melior::Context,
    handler: MlirDiagnosticHandlerID,
    diagnostics: Rc<RefCell<Vec<Diagnostic>>>,
    /// How many more bytes of source it may read before it is worn out.
    allowance: Cell<usize>,
    /// The sources of IRDL that it has loaded.
    definitions: RefCell<HashSet<Vec<u8>>>,
}

/// A context never frees a type, an attribute or a location, so it grows with the source that it has read.
const ALLOWANCE: usize = 1 << 20;
/// What even the shortest source counts for.
const MIN_WEAR: usize = ALLOWANCE / 256;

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
        Self {
            context,
            handler,
            diagnostics,
            allowance: Cell::new(ALLOWANCE),
            definitions: RefCell::default(),
        }
    }

    /// Loads the dialects that a source of IRDL defines, unless it has done so before.
    pub fn define_dialects(&self, name: &str, bytes: &[u8]) -> Option<()> {
        if !self.definitions.borrow_mut().insert(bytes.to_vec()) {
            return Some(());
        }
        self.allowance.set(0);
        let definitions = self.parse(name, bytes)?;
        for op in definitions.op().children() {
            let name =
                op.attribute("sym_name").and_then(Attr::as_string).filter(|_| op.name() == "irdl.dialect");
            let refusal = match name {
                None => format!("a file of dialects holds only irdl.dialect ops, not '{}'", op.name()),
                Some(name) if name.is_empty() || name.contains('.') => {
                    format!("'{name}' is no name for a dialect")
                }
                Some(name) if mlir!(mlirContextGetOrLoadDialect(op.cx().raw, lend(name))).ptr.is_null() => {
                    continue;
                }
                Some(name) => format!("there is a dialect named '{name}' already"),
            };
            op.error(refusal).emit(Severity::Error);
            return None;
        }
        (mlir!(mlirLoadIRDLDialects(definitions.module.to_raw())).value != 0).then_some(())
    }

    /// Gives it all that the process has of upstream, which a later compilation must not find there.
    pub fn widen(&self) {
        self.context.append_dialect_registry(&upstream::registry());
        self.allowance.set(0);
    }

    /// Reads and verifies text or bytecode. Locations that the source does not give point into `name`.
    pub fn parse(&self, name: &str, bytes: &[u8]) -> Option<Module<'_>> {
        let wear = if may_define_names(bytes) { ALLOWANCE } else { bytes.len().max(MIN_WEAR) };
        // Only a source with the gpu dialect has host code.
        if upstream::has_everything() && may_hold(bytes, "gpu.") {
            self.widen();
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

    /// Itself, if another compilation may use it, and get the same result as in a new one.
    pub fn recycled(self) -> Option<Self> {
        erased::free(Cx::wrap(self.context.to_raw()));
        (self.allowance.get() > 0).then_some(self)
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
        erased::free(Cx::wrap(self.context.to_raw()));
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
        mlir!(koptRunPipeline(self.op().raw, lend(passes), None)).then_some(())
    }

    /// Runs a user's pass, and verifies what it leaves.
    #[must_use]
    pub fn run_extension(&mut self, pass: &extension::Pass) -> Option<()> {
        // It may leave any number of types, attributes and dialects behind.
        self.context.allowance.set(0);
        if let Some(text) = pass.as_pipeline() {
            self.context.widen();
            return mlir!(koptRunPipeline(self.op().raw, lend(text), Some(prepare_for_upstream)))
                .then_some(());
        }
        erased::scope(|| ffi::callback(self.op(), || pass.call(self.op()))).then_some(())?;
        if self.op().verify() {
            return Some(());
        }
        let note =
            Diagnostic::new(Severity::Note, None, format!("the pass '{}' has left it so", pass.name()));
        self.context.diagnostics.borrow_mut().last_mut()?.notes.push(note);
        None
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
