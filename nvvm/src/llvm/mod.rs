//! LLVM modules, and borrowed views of what they hold, over LLVM's C API.
//!
//! A view is a handle that borrows its [`Module`]. A module has passed LLVM's verifier and does not change
//! while it is borrowed, so a handle stays valid and of its kind for as long as the borrow: the safety of every call rests on that.
//! Whatever is valid only for one kind of value is read where the kind is tested, and returned as an enum.

#![allow(unsafe_code)]

/// Declares a handle that borrows a module.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name<'m>(pub(super) $raw, std::marker::PhantomData<&'m super::Module>);

        impl $name<'_> {
            pub(super) fn new(raw: $raw) -> Self {
                Self(raw, std::marker::PhantomData)
            }
        }
    };
}

mod attribute;
mod debug;
mod edit;
mod global;
mod instruction;
pub(crate) mod nvptx;
mod operation;
mod types;
mod upgrade;
mod value;

use std::ffi::{CStr, CString, c_char, c_void};
use std::{fmt, iter, ptr, slice};

use kopt_dialects::{Diagnostic, SourceLocation};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::prelude::*;

pub(crate) use attribute::Attributes;
pub(crate) use debug::{DebugNode, Description, Field};
pub(crate) use global::{Function, Linkage, Variable};
pub(crate) use instruction::{Block, Call, InlineAsm, Instruction, Node};
pub(crate) use operation::{Access, Atomicity, Cast, FloatOp, Operation, Ordering, RmwOp, Scope};
pub(crate) use types::{Layout, Type, TypeKind};
pub(crate) use value::{Value, ValueKind};

/// A valid LLVM module, with a context of its own. It displays as LLVM's text.
pub struct Module {
    raw: LLVMModuleRef,
    // Dropped after the module.
    _context: Context,
}

impl Module {
    /// Reads text or bitcode. `name` is the file that errors point into.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let upgraded = str::from_utf8(bytes).ok().and_then(upgrade::type_byval);
        let bytes = upgraded.as_ref().map_or(bytes, String::as_bytes);
        // The reader aborts on an invalid module that has debug information, so first it gets one that seems to have none.
        if let Ok(text) = str::from_utf8(bytes)
            && text.contains("Debug Info Version")
        {
            Self::read(name, text.replace("Debug Info Version", "debug info version").as_bytes())?;
        }
        Self::read(name, bytes)
    }

    fn read(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let context = Context::new();
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        let buffer_name = CString::new(name).unwrap_or_default();
        // SAFETY: the buffer is a copy, which the parser borrows. It sets the module or else the message.
        unsafe {
            let start = bytes.as_ptr().cast();
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), buffer_name.as_ptr());
            let failed = LLVMParseIRInContext2(context.0, buffer, &mut raw, &mut message) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            if failed {
                return Err(parse_error(name, &take_message(message)));
            }
        }
        let mut module = Self { raw, _context: context };
        module.verify().map_err(|faults| {
            let file = SourceLocation { file: name.to_owned(), line: 0, column: 0 };
            Diagnostic::error(Some(file), format!("invalid LLVM IR: {}", faults.trim_end()))
        })?;
        module.resolve_aliases();
        Ok(module)
    }

    /// Translates a verified module of the `llvm` and `nvvm` dialects. On failure MLIR has emitted a
    /// diagnostic.
    pub fn translate(module: kopt_dialects::ir::Op) -> Option<Self> {
        let context = Context::new();
        // SAFETY: the op is live, and every context has the translations. They verify their result, and hand
        // it over.
        let raw = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(module.to_raw(), context.0.cast()) };
        (!raw.is_null()).then(|| Self { raw: raw.cast(), _context: context })
    }

    /// The C API's handle, through which the module may be changed as long as it stays valid.
    pub fn as_raw(&mut self) -> LLVMModuleRef {
        self.raw
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        // SAFETY: the module is live, and so are the members of its list.
        unsafe { list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction) }.map(Function::new)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        // SAFETY: the module is live, and so are the members of its list.
        let variables = unsafe { list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal) }.map(Variable::new);
        // These two only list what LLVM's own optimiser had to keep.
        variables.filter(|variable| !matches!(variable.value().name(), b"llvm.used" | b"llvm.compiler.used"))
    }

    /// The nodes of `!nvvm.annotations` that LLVM's reader has not turned into attributes.
    pub(crate) fn annotations(&self) -> Vec<Node<'_>> {
        let name = c"nvvm.annotations".as_ptr();
        // SAFETY: the module is live, and the list has room for the count that LLVM gave.
        unsafe {
            let mut nodes = vec![ptr::null_mut(); LLVMGetNamedMetadataNumOperands(self.raw, name) as usize];
            LLVMGetNamedMetadataOperands(self.raw, name, nodes.as_mut_ptr());
            nodes.into_iter().map(Node::new).collect()
        }
    }

    /// The target's name; empty if there is none.
    pub(crate) fn triple(&self) -> String {
        // SAFETY: the module is live, and keeps the string.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    /// Whether there are indirect functions, or assembly outside any function.
    pub(crate) fn has_other_members(&self) -> bool {
        // SAFETY: the module is live.
        unsafe {
            !LLVMGetFirstGlobalIFunc(self.raw).is_null()
                || !bytes(|length| LLVMGetModuleInlineAsm(self.raw, length)).is_empty()
        }
    }

    fn verify(&self) -> Result<(), String> {
        let (action, mut message) = (LLVMVerifierFailureAction::LLVMReturnStatusAction, ptr::null_mut());
        // SAFETY: the module is live, and the verifier always sets the message.
        let (status, faults) =
            unsafe { (LLVMVerifyModule(self.raw, action, &mut message), take_message(message)) };
        if status == 0 { Ok(()) } else { Err(faults) }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the module is live, and the message is ours.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and no view outlives it.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

struct Context(LLVMContextRef);

impl Context {
    fn new() -> Self {
        // Without a handler LLVM prints its warnings. Errors also come back as results.
        extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
        // SAFETY: the handler reads neither argument.
        unsafe {
            let raw = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(raw, Some(ignore), ptr::null_mut());
            Self(raw)
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and its module is gone.
        unsafe { LLVMContextDispose(self.0) }
    }
}

/// Reads the parser's `name:line:column: error: message`, where bitcode has no line and column.
fn parse_error(name: &str, text: &str) -> Diagnostic {
    let first_line = text.strip_prefix(name).unwrap_or(text).lines().next().unwrap_or_default();
    let (place, message) = first_line.split_once("error: ").unwrap_or(("", first_line));
    let mut numbers = place.split(':').filter_map(|number| number.parse().ok());
    let (line, column) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    Diagnostic::error(Some(SourceLocation { file: name.to_owned(), line, column }), message)
}

/// Copies and frees a string. It must be one that LLVM allocated for the caller.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: such a string ends in a zero, and is freed once, here.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// The bytes that `get` points to and counts. They must live for `'m`.
unsafe fn bytes<'m, N: Default + TryInto<usize>>(get: impl FnOnce(&mut N) -> *const c_char) -> &'m [u8] {
    let mut length = N::default();
    let start = get(&mut length);
    match length.try_into() {
        // SAFETY: the caller vouches for the bytes; the pointer may be null only when there are none.
        Ok(length @ 1..) => unsafe { slice::from_raw_parts(start.cast(), length) },
        _ => &[],
    }
}

/// Walks one of LLVM's linked lists. It must outlive the iterator.
unsafe fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |raw: *mut T| (!raw.is_null()).then_some(raw);
    // SAFETY: `raw` is a member of the list, which the caller keeps alive.
    iter::successors(present(first), move |&raw| present(unsafe { next(raw) }))
}

/// The layout of all printed modules. A module without a layout gets weaker alignments from LLVM's default,
/// such as 4 for a load of `i64`, so whoever makes a module should give it this one.
pub const DATA_LAYOUT: &CStr = c"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-\
    f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";
