//! From LLVM IR to machine code in this process.
//!
//! MLIR's `ExecutionEngine` would do it too, but it registers LLVM's profiler listeners, which leave files in the
//! user's home folder, and it lets the code generator use instructions that flush bf16 subnormals.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::Once;

use kopt_nvvm::llvm::Module;
use llvm_sys::core::{LLVMDisposeMessage, LLVMSetTarget};
use llvm_sys::error::*;
use llvm_sys::orc2::lljit::*;
use llvm_sys::orc2::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

/// Loaded machine code, which is unloaded on drop.
pub struct Code(LLVMOrcLLJITRef);

// SAFETY: ORC's sessions may be used from any thread, and from several at once.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// `imports` gives the address of each function that the module may call, beyond the C library's.
    pub fn compile<'a>(
        mut module: Module,
        optimize: bool,
        imports: impl IntoIterator<Item = (&'a str, *const ())>,
    ) -> Result<Self, String> {
        extern "C" fn ignore(_: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: the reporter owns the error. The call that caused it fails too.
            unsafe { LLVMConsumeError(error) }
        }
        let machine = Machine::host(optimize)?;
        // SAFETY: the module is ours to change, the machine is live, and the JIT takes over what it is given.
        unsafe {
            let mut jit = null_mut();
            check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            let (code, library) = (Self(jit), LLVMOrcLLJITGetMainJITDylib(jit));
            LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), ignore, null_mut());
            let mut symbols =
                Vec::from_iter(imports.into_iter().map(|(name, address)| code.symbol(name, address)));
            check(LLVMOrcJITDylibDefine(
                library,
                LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len()),
            ))?;

            let (raw, layout) = (module.as_raw(), LLVMCreateTargetDataLayout(machine.0));
            LLVMSetTarget(raw, LLVMOrcLLJITGetTripleString(jit));
            LLVMSetModuleDataLayout(raw, layout);
            LLVMDisposeTargetData(layout);
            if optimize {
                let options = LLVMCreatePassBuilderOptions();
                let outcome = LLVMRunPasses(raw, c"default<O1>".as_ptr(), machine.0, options);
                LLVMDisposePassBuilderOptions(options);
                check(outcome)?;
            }
            let (kind, mut message, mut object) =
                (LLVMCodeGenFileType::LLVMObjectFile, null_mut(), null_mut());
            if LLVMTargetMachineEmitToMemoryBuffer(machine.0, raw, kind, &mut message, &mut object) != 0 {
                return Err(take(message).to_string_lossy().into());
            }
            check(LLVMOrcLLJITAddObjectFile(jit, library, object))?;
            Ok(code)
        }
    }

    /// The address of one of the module's functions.
    pub fn lookup(&self, name: &str) -> Result<usize, String> {
        let (name, mut address) = (CString::new(name).unwrap_or_default(), 0);
        // SAFETY: the JIT is live.
        unsafe { check(LLVMOrcLLJITLookup(self.0, &mut address, name.as_ptr())) }?;
        Ok(address as usize)
    }

    fn symbol(&self, name: &str, address: *const ()) -> LLVMOrcCSymbolMapPair {
        let name = CString::new(name).unwrap_or_default();
        let exported = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        let flags = LLVMJITSymbolFlags { GenericFlags: exported, TargetFlags: 0 };
        LLVMOrcCSymbolMapPair {
            // SAFETY: the JIT is live.
            Name: unsafe { LLVMOrcLLJITMangleAndIntern(self.0, name.as_ptr()) },
            Sym: LLVMJITEvaluatedSymbol { Address: address as u64, Flags: flags },
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the JIT is ours, and whoever ran its code borrowed it.
        let _ = unsafe { check(LLVMOrcDisposeLLJIT(self.0)) };
    }
}

struct Machine(LLVMTargetMachineRef);

impl Machine {
    fn host(optimize: bool) -> Result<Self, String> {
        static ONCE: Once = Once::new();
        // SAFETY: each only registers a part of the host's back end.
        ONCE.call_once(|| BACK_END.iter().for_each(|initialize| unsafe { initialize() }));
        let level = match optimize {
            true => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            false => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
        };
        // SAFETY: the strings are live and end in NUL, and the lookup sets the target or else the message.
        unsafe {
            let (triple, cpu) = (take(LLVMGetDefaultTargetTriple()), take(LLVMGetHostCPUName()));
            let features = [take(LLVMGetHostCPUFeatures()).to_bytes(), WITHOUT_BF16.as_bytes()].concat();
            let features = CString::new(features).unwrap_or_default();
            let (mut target, mut message) = (null_mut(), null_mut());
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message) != 0 {
                return Err(take(message).to_string_lossy().into());
            }
            let (relocation, model) = (LLVMRelocMode::LLVMRelocPIC, LLVMCodeModel::LLVMCodeModelSmall);
            Ok(Self(LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                relocation,
                model,
            )))
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}

#[cfg(target_arch = "x86_64")]
const BACK_END: [unsafe extern "C" fn(); 4] = [
    LLVMInitializeX86TargetInfo,
    LLVMInitializeX86Target,
    LLVMInitializeX86TargetMC,
    LLVMInitializeX86AsmPrinter,
];

#[cfg(target_arch = "aarch64")]
const BACK_END: [unsafe extern "C" fn(); 4] = [
    LLVMInitializeAArch64TargetInfo,
    LLVMInitializeAArch64Target,
    LLVMInitializeAArch64TargetMC,
    LLVMInitializeAArch64AsmPrinter,
];

const WITHOUT_BF16: &str = if cfg!(target_arch = "x86_64") { ",-avx512bf16,-avxneconvert" } else { "" };

/// Consumes an error that the caller owns, or null.
unsafe fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: getting the message consumes the error, and the message is freed once.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}

/// Copies and frees a string that LLVM allocated for the caller.
unsafe fn take(message: *mut std::ffi::c_char) -> CString {
    // SAFETY: such a string ends in NUL, and is freed once, here.
    unsafe {
        let text = CStr::from_ptr(message).to_owned();
        LLVMDisposeMessage(message);
        text
    }
}
