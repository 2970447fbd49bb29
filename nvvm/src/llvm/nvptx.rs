//! LLVM's own code generator for PTX, which is asked only what single intrinsics become.

use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;
use std::sync::Once;
use std::{panic, ptr, slice, thread};

use kopt_program::Arch;
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use super::Module;

const THREAD: &str = "kopt-nvptx";

// LLVM reports an intrinsic that the target lacks as a fatal error, out of which the handler unwinds.
unsafe extern "C-unwind" {
    fn LLVMInstallFatalErrorHandler(handler: extern "C-unwind" fn(*const c_char));
    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        kind: LLVMCodeGenFileType,
        message: *mut *mut c_char,
        buffer: *mut LLVMMemoryBufferRef,
    ) -> LLVMBool;
}

/// The PTX of a module's text, unless the target lacks something in it.
///
/// LLVM cleans nothing up after a fatal error, so each attempt has a context and a thread of its own, and one that fails
/// leaks the context.
pub(crate) fn compile(text: &str, arch: Arch) -> Option<String> {
    static ONCE: Once = Once::new();
    // SAFETY: these only register things, and run once.
    ONCE.call_once(|| unsafe {
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        LLVMInstallFatalErrorHandler(give_up);
    });
    let attempt = || emit(ManuallyDrop::new(Module::parse("intrinsic", text.as_bytes()).ok()?), arch);
    thread::scope(|scope| {
        thread::Builder::new().name(THREAD.into()).spawn_scoped(scope, attempt).ok()?.join().ok()?
    })
}

/// On any other thread LLVM goes on to end the process, as it would without a handler.
extern "C-unwind" fn give_up(reason: *const c_char) {
    if thread::current().name() == Some(THREAD) {
        panic::resume_unwind(Box::new(()));
    }
    // SAFETY: LLVM passes a C string.
    eprintln!("LLVM ERROR: {}", unsafe { std::ffi::CStr::from_ptr(reason) }.to_string_lossy());
}

fn emit(module: ManuallyDrop<Module>, arch: Arch) -> Option<String> {
    /// Without a handler of its own, a context ends the process at an error.
    extern "C" fn note(diagnostic: LLVMDiagnosticInfoRef, has_failed: *mut std::ffi::c_void) {
        // SAFETY: LLVM lends the diagnostic, and the flag outlives the code generator.
        unsafe {
            *has_failed.cast::<bool>() |=
                LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError
        };
    }
    let (triple, cpu) = (c"nvptx64-nvidia-cuda".as_ptr(), CString::new(arch.to_string()).ok()?);
    let (mut target, mut message, mut buffer, mut has_failed) =
        (ptr::null_mut(), ptr::null_mut(), ptr::null_mut(), false);
    // SAFETY: the target has been registered, the module is ours, and all that is made here is disposed of once.
    unsafe {
        LLVMGetTargetFromTriple(triple, &mut target, &mut message);
        let (level, relocation) =
            (LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault, LLVMRelocMode::LLVMRelocDefault);
        let model = LLVMCodeModel::LLVMCodeModelDefault;
        let machine = LLVMCreateTargetMachine(
            target,
            triple,
            cpu.as_ptr(),
            c"+ptx90".as_ptr(),
            level,
            relocation,
            model,
        );
        LLVMSetTarget(module.raw, triple);
        LLVMContextSetDiagnosticHandler(
            LLVMGetModuleContext(module.raw),
            Some(note),
            (&raw mut has_failed).cast(),
        );
        let kind = LLVMCodeGenFileType::LLVMAssemblyFile;
        let is_emitted =
            LLVMTargetMachineEmitToMemoryBuffer(machine, module.raw, kind, &mut message, &mut buffer) == 0;
        LLVMDisposeTargetMachine(machine);
        drop(ManuallyDrop::into_inner(module));
        is_emitted.then_some(())?;
        let bytes = slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer));
        let ptx = String::from_utf8_lossy(bytes).into_owned();
        LLVMDisposeMemoryBuffer(buffer);
        (!has_failed).then_some(ptx)
    }
}
