//! libNVVM: NVVM IR to PTX. Each compilation has its own program, so threads compile side by side.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use kopt_program::Arch;

use super::library::{Library, Output, with_c_strings};
use crate::Result;

type Handle = *mut c_void;
type AddModule = unsafe extern "C" fn(Handle, *const u8, usize, *const c_char) -> i32;
type IrVersion = unsafe extern "C" fn(*mut i32, *mut i32, *mut i32, *mut i32) -> i32;

const INVALID_OPTION: i32 = 7;

pub(crate) struct Nvvm {
    ir_version: [i32; 4],
    /// The answers that probes have given.
    supported: Mutex<BTreeMap<Arch, bool>>,
    create: unsafe extern "C" fn(*mut Handle) -> i32,
    destroy: unsafe extern "C" fn(*mut Handle) -> i32,
    add: AddModule,
    add_lazily: AddModule,
    compile: unsafe extern "C" fn(Handle, i32, *const *const c_char) -> i32,
    result: Output<Handle>,
    log: Output<Handle>,
}

impl Nvvm {
    pub fn open(path: &Path) -> Result<Self> {
        let library = Library::open(path)?;
        // SAFETY: the types are those of `nvvm.h`, and `nvvmIRVersion` gets four places to write to.
        unsafe {
            let mut ir_version = [0; 4];
            let [major, minor, debug_major, debug_minor] = &mut ir_version;
            library.function::<IrVersion>(&["nvvmIRVersion"])?(major, minor, debug_major, debug_minor);
            Ok(Self {
                ir_version,
                supported: Mutex::default(),
                create: library.function(&["nvvmCreateProgram"])?,
                destroy: library.function(&["nvvmDestroyProgram"])?,
                add: library.function(&["nvvmAddModuleToProgram"])?,
                add_lazily: library.function(&["nvvmLazyAddModuleToProgram"])?,
                compile: library.function(&["nvvmCompileProgram"])?,
                result: Output {
                    size: library.function(&["nvvmGetCompiledResultSize"])?,
                    contents: library.function(&["nvvmGetCompiledResult"])?,
                },
                log: Output {
                    size: library.function(&["nvvmGetProgramLogSize"])?,
                    contents: library.function(&["nvvmGetProgramLog"])?,
                },
            })
        }
    }

    /// The versions of the IR and of its debug information, each as major and minor.
    pub fn ir_version(&self) -> [i32; 4] {
        self.ir_version
    }

    /// The PTX or LTO-IR and the log, or the log of a failure. Only what `ir` calls is taken from `libdevice`.
    pub fn compile(
        &self,
        ir: &str,
        libdevice: Option<&[u8]>,
        switches: &[String],
    ) -> Result<(Vec<u8>, String), String> {
        let _span = tracing::info_span!("libnvvm", ?switches).entered();
        let mut program = Program { nvvm: self, handle: std::ptr::null_mut() };
        let status = program.build(ir, libdevice, switches);
        // SAFETY: the handle is the program's own; for a null one, libNVVM returns an error.
        let (ptx, log) = unsafe { (self.result.bytes(program.handle), self.log.text(program.handle)) };
        let log = log.unwrap_or_default().trim().to_owned();
        match (status, ptx) {
            (Ok(()), Some(ptx)) => Ok((ptx, log)),
            (Err(code), _) if log.is_empty() => Err(format!("error {code}")),
            _ => Err(log),
        }
    }

    /// libNVVM reads its switches before the IR, so text that does not parse makes a quick probe.
    pub fn supports(&self, arch: Arch) -> bool {
        *self.supported.lock().unwrap_or_else(PoisonError::into_inner).entry(arch).or_insert_with(|| {
            let mut program = Program { nvvm: self, handle: std::ptr::null_mut() };
            program.build("?", None, &[format!("-arch={}", arch.virtual_name())]) != Err(INVALID_OPTION)
        })
    }
}

struct Program<'a> {
    nvvm: &'a Nvvm,
    handle: Handle,
}

impl Program<'_> {
    fn build(&mut self, ir: &str, libdevice: Option<&[u8]>, switches: &[String]) -> Result<(), i32> {
        let check = |status| if status == 0 { Ok(()) } else { Err(status) };
        // SAFETY: the pointer is to a place for the handle.
        check(unsafe { (self.nvvm.create)(&mut self.handle) })?;
        let add = |add: AddModule, bytes: &[u8], name: &CStr| {
            // SAFETY: the handle is live, and libNVVM copies the bytes and the name.
            check(unsafe { add(self.handle, bytes.as_ptr(), bytes.len(), name.as_ptr()) })
        };
        add(self.nvvm.add, ir.as_bytes(), c"nvvm-ir")?;
        if let Some(libdevice) = libdevice {
            add(self.nvvm.add_lazily, libdevice, c"libdevice")?;
        }
        with_c_strings(switches, |switches| {
            // SAFETY: the handle is live, and the array holds that many strings.
            check(unsafe { (self.nvvm.compile)(self.handle, switches.len() as i32, switches.as_ptr()) })
        })
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and this is its last use.
            unsafe { (self.nvvm.destroy)(&mut self.handle) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, Options, Stage, Toolkit};

    /// `nvvmVerifyProgram` holds a module to the NVVM IR specification, which compiling does not.
    #[test]
    fn the_printed_ir_passes_the_verifier() {
        let path = &Toolkit::find().unwrap().files().nvvm;
        // SAFETY: it has the type of `nvvmCompileProgram`.
        let compile = unsafe { Library::open(path).unwrap().function(&["nvvmVerifyProgram"]) }.unwrap();
        let verifier = Nvvm { compile, ..Nvvm::open(path).unwrap() };
        let samples = ["alignments", "atomics", "functions", "instructions", "memory", "tensor", "variables"];
        let samples = samples.map(|name| format!("../lit/nvvm_ir/{name}.ll"));
        for file in samples.into_iter().chain(["../examples/sum.mlir".into()]) {
            let module = Module::parse(&file, std::fs::read(&file).unwrap()).unwrap();
            for arch in [Arch::new(9, 0), Arch::new(10, 0)] {
                let options = Options { arch: Some(arch), ..Options::default() };
                let ir = module.compile(Stage::NvvmIr, &options).unwrap();
                let mut program = Program { nvvm: &verifier, handle: std::ptr::null_mut() };
                let status =
                    program.build(ir.text().unwrap(), None, &[format!("-arch={}", arch.virtual_name())]);
                // SAFETY: the handle is the program's own.
                assert_eq!(status, Ok(()), "{file}: {:?}", unsafe { verifier.log.text(program.handle) });
            }
        }
    }
}
