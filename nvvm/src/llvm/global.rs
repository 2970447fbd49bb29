//! Functions and global variables.

use std::ptr;

use kopt_dialects::SourceLocation;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMCallConv};

pub(crate) use llvm_sys::LLVMLinkage as Linkage;

use super::{Attributes, Block, Type, Value, bytes, list, take_message};

handle! {
    /// A function, defined or declared.
    Function(LLVMValueRef)
}

impl<'m> Function<'m> {
    pub fn value(self) -> Value<'m> {
        Value::new(self.0)
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: the function is live.
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: the function is live.
        unsafe { LLVMIsDeclaration(self.0) != 0 }
    }

    pub fn is_kernel(self) -> bool {
        // SAFETY: the function is live.
        unsafe { LLVMGetFunctionCallConv(self.0) == LLVMCallConv::LLVMPTXKernelCallConv as u32 }
    }

    pub fn is_variadic(self) -> bool {
        // SAFETY: a function's value type is a function type.
        unsafe { LLVMIsFunctionVarArg(LLVMGlobalGetValueType(self.0)) != 0 }
    }

    pub fn result_type(self) -> Type<'m> {
        // SAFETY: a function's value type is a function type.
        Type::new(unsafe { LLVMGetReturnType(LLVMGlobalGetValueType(self.0)) })
    }

    /// The name of an intrinsic without the suffixes for its types, if LLVM knows it.
    pub fn intrinsic(self) -> Option<String> {
        // SAFETY: the function is live. With no types the name is the base name, in a copy that is ours.
        unsafe {
            let id = Some(LLVMGetIntrinsicID(self.0)).filter(|&id| id != 0)?;
            let module = LLVMGetGlobalParent(self.0);
            Some(take_message(LLVMIntrinsicCopyOverloadedName2(module, id, ptr::null_mut(), 0, &mut 0)))
        }
    }

    pub fn parameters(self) -> impl Iterator<Item = (Value<'m>, Attributes<'m>)> {
        // SAFETY: the function is live, and so are its parameters.
        let values = unsafe { list(LLVMGetFirstParam(self.0), LLVMGetNextParam) };
        values.zip(1..).map(move |(raw, index)| (Value::new(raw), Attributes::of_function(self, index)))
    }

    pub fn attributes(self) -> Attributes<'m> {
        Attributes::of_function(self, LLVMAttributeFunctionIndex)
    }

    pub fn result_attributes(self) -> Attributes<'m> {
        Attributes::of_function(self, LLVMAttributeReturnIndex)
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        // SAFETY: the function is live, and so are its blocks.
        unsafe { list(LLVMGetFirstBasicBlock(self.0), LLVMGetNextBasicBlock) }.map(Block::new)
    }

    pub fn location(self) -> Option<SourceLocation> {
        // SAFETY: the value is a function.
        unsafe { location(self.0, 1) }
    }
}

handle! {
    /// A global variable, defined or declared.
    Variable(LLVMValueRef)
}

impl<'m> Variable<'m> {
    /// Its address.
    pub fn value(self) -> Value<'m> {
        Value::new(self.0)
    }

    pub fn linkage(self) -> Linkage {
        // SAFETY: the variable is live.
        unsafe { LLVMGetLinkage(self.0) }
    }

    pub fn content_type(self) -> Type<'m> {
        // SAFETY: the variable is live.
        Type::new(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn initializer(self) -> Option<Value<'m>> {
        // SAFETY: the variable is live.
        Some(unsafe { LLVMGetInitializer(self.0) }).filter(|raw| !raw.is_null()).map(Value::new)
    }

    /// The alignment in bytes, if one is stated.
    pub fn alignment(self) -> Option<u32> {
        // SAFETY: the variable is live.
        Some(unsafe { LLVMGetAlignment(self.0) }).filter(|&bytes| bytes != 0)
    }

    pub fn is_constant(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    pub fn is_externally_initialized(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsExternallyInitialized(self.0) != 0 }
    }

    pub fn is_thread_local(self) -> bool {
        // SAFETY: the variable is live.
        unsafe { LLVMIsThreadLocal(self.0) != 0 }
    }

    pub fn location(self) -> Option<SourceLocation> {
        // SAFETY: the value is a variable.
        unsafe { location(self.0, 1) }
    }
}

/// The debug location of `raw`, which must be an instruction, a function or a variable.
pub(super) unsafe fn location(raw: LLVMValueRef, column: u32) -> Option<SourceLocation> {
    // SAFETY: these three kinds have a file and a line, which are empty without debug information.
    let (file, line) =
        unsafe { (bytes(|length| LLVMGetDebugLocFilename(raw, length)), LLVMGetDebugLocLine(raw)) };
    (line != 0).then(|| SourceLocation { file: String::from_utf8_lossy(file).into_owned(), line, column })
}
