//! The C++ shim's functions, and the conventions of MLIR's C API.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use mlir_sys::*;

use crate::ir::Op;
use crate::{OptFiles, Result, Severity};

/// Calls into MLIR with handles of this crate.
macro_rules! mlir {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unsafe_code, unused_unsafe)]
        // SAFETY: a handle is valid while its context lives, which its lifetime ensures, but for the few rewrites
        // that `ir` names. Callers check the kind of a type or an attribute before they query it.
        let result = unsafe { $crate::ffi::$function($($argument),*) };
        result
    }};
}
pub(crate) use mlir;

#[repr(C)]
pub struct Message {
    pub location: MlirLocation,
    pub text: MlirStringRef,
}

#[repr(C)]
pub struct PassOption {
    pub name: MlirStringRef,
    pub help: MlirStringRef,
}

#[repr(C)]
pub struct PassInfo {
    pub name: MlirStringRef,
    pub summary: MlirStringRef,
    pub options: *const PassOption,
    pub option_count: usize,
    pub definition: &'static crate::pass::Pass,
    pub run: extern "C" fn(&'static crate::pass::Pass, MlirPass, MlirOperation) -> bool,
}

#[allow(improper_ctypes, reason = "the shim only hands a pass's definition, or the files, back")]
unsafe extern "C" {
    pub fn koptEmit(severity: MlirDiagnosticSeverity, messages: *const Message, count: usize);
    pub fn koptEraseUnreachableBlocks(op: MlirOperation);
    pub fn koptFlattenScf(root: MlirOperation);
    pub fn koptForwardedOperands(
        op: MlirOperation,
        visit: extern "C" fn(MlirOpOperand, MlirValue, *mut c_void),
        data: *mut c_void,
    );
    pub fn koptImportLlvm(context: MlirContext, module: *mut c_void) -> MlirModule;
    pub fn koptIsConvergent(op: MlirOperation) -> bool;
    pub fn koptIsMemoryEffectFree(op: MlirOperation) -> bool;
    pub fn koptLlvmArrayLength(ty: MlirType) -> i64;
    pub fn koptLowerVectorReductions(ops: *const MlirOperation, count: usize);
    pub fn koptOperandUse(op: MlirOperation, index: usize) -> MlirOpOperand;
    pub fn koptOptMain(
        argc: c_int,
        argv: *const *const c_char,
        registry: MlirDialectRegistry,
        files: &mut &mut dyn OptFiles,
        read: extern "C" fn(&mut &mut dyn OptFiles, MlirStringRef, MlirStringRef) -> MlirStringRef,
        dialects: extern "C" fn(&mut &mut dyn OptFiles, MlirStringRef) -> MlirStringRef,
        write: extern "C" fn(&mut &mut dyn OptFiles, MlirStringRef, MlirStringRef, bool) -> bool,
        prepare: extern "C" fn(MlirOperation),
    ) -> bool;
    pub fn koptParse(context: MlirContext, name: MlirStringRef, bytes: MlirStringRef) -> MlirModule;
    pub fn koptPassOption(pass: MlirPass, index: usize) -> MlirStringRef;
    pub fn koptPassRunNested(pass: MlirPass, pipeline: MlirStringRef) -> bool;
    pub fn koptPreviousOp(op: MlirOperation) -> MlirOperation;
    pub fn koptProperties(op: MlirOperation) -> MlirAttribute;
    pub fn koptReadAttribute(context: MlirContext, text: MlirStringRef) -> MlirAttribute;
    pub fn koptRegisterDialects(registry: MlirDialectRegistry);
    pub fn koptRegisterGeneralInterfaces(registry: MlirDialectRegistry);
    pub fn koptRegisterGeneralPasses();
    pub fn koptRegisterGpuPipeline();
    pub fn koptRegisterGpuTranslations(registry: MlirDialectRegistry);
    pub fn koptRegisterHostDialects(registry: MlirDialectRegistry);
    pub fn koptRegisterLowerings(registry: MlirDialectRegistry);
    pub fn koptRegisterPass(info: PassInfo);
    pub fn koptRunPipeline(
        op: MlirOperation,
        text: MlirStringRef,
        prepare: Option<extern "C" fn(MlirOperation)>,
    ) -> bool;
    pub fn koptSetProperty(op: MlirOperation, name: MlirStringRef, value: MlirAttribute) -> bool;
    pub fn koptUnlink(op: MlirOperation);
}

/// Lends bytes to MLIR for the length of a call.
pub fn lend(bytes: &(impl AsRef<[u8]> + ?Sized)) -> MlirStringRef {
    MlirStringRef { data: bytes.as_ref().as_ptr().cast(), length: bytes.as_ref().len() }
}

/// The bytes of a string that MLIR owns for `'a`.
pub fn bytes<'a>(string: MlirStringRef) -> &'a [u8] {
    match string.length {
        0 => &[],
        // SAFETY: MLIR hands out only strings that it owns, and the caller picks the lifetime of their owner.
        length => unsafe { std::slice::from_raw_parts(string.data.cast(), length) },
    }
}

/// Gathers what one of MLIR's print functions writes.
pub fn collect(print: impl FnOnce(MlirStringCallback, *mut c_void)) -> Vec<u8> {
    extern "C" fn append(string: MlirStringRef, data: *mut c_void) {
        // SAFETY: `data` is the vector below, which nothing else touches during the call.
        unsafe { &mut *data.cast::<Vec<u8>>() }.extend(bytes(string));
    }
    let mut written = Vec::new();
    print(Some(append), (&raw mut written).cast());
    written
}

/// Runs Rust code that MLIR called about `op`. An error or a panic becomes a diagnostic, and the result `false`.
pub fn callback<'c>(op: Op<'c>, body: impl FnOnce() -> Result<'c>) -> bool {
    let location = op.location();
    let result = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|panic| Err(location.error(crate::internal::of_panic(panic))));
    result.map_err(|error| error.emit(Severity::Error)).is_ok()
}
