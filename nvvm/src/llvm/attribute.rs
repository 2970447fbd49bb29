//! The attributes of a function, a call, or one of their parameters or results.

use std::borrow::Cow;
use std::ptr;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeIndex, LLVMAttributeReturnIndex};

use super::{Call, Function, Type, Value, bytes};

/// The attributes at one position.
#[derive(Clone)]
pub(crate) struct Attributes<'m> {
    owner: Value<'m>,
    list: Vec<LLVMAttributeRef>,
}

impl<'m> Attributes<'m> {
    pub(super) fn of_function(function: Function<'m>, index: LLVMAttributeIndex) -> Self {
        // SAFETY: the function is live, and the list has room for the count that LLVM gave.
        unsafe {
            let mut list = vec![ptr::null_mut(); LLVMGetAttributeCountAtIndex(function.0, index) as usize];
            LLVMGetAttributesAtIndex(function.0, index, list.as_mut_ptr());
            Self { owner: function.value(), list }
        }
    }

    /// Those of the call, then those of the function that it names.
    pub(super) fn of_call(call: Call<'m>, index: LLVMAttributeIndex) -> Self {
        // SAFETY: the call is live, and the list has room for the count that LLVM gave.
        let mut list = unsafe {
            let mut list = vec![ptr::null_mut(); LLVMGetCallSiteAttributeCount(call.0, index) as usize];
            LLVMGetCallSiteAttributes(call.0, index, list.as_mut_ptr());
            list
        };
        list.extend(call.function().into_iter().flat_map(|callee| Self::of_function(callee, index).list));
        Self { owner: Value::new(call.0), list }
    }

    /// Whether there is an attribute such as `noalias`.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Whether there is one of the form `"key"` or `"key"="value"`.
    pub fn has_string(&self, key: &str) -> bool {
        self.strings().any(|(other, _)| other == key)
    }

    /// The number in an attribute such as `align 16`.
    pub fn number(&self, name: &str) -> Option<u64> {
        // SAFETY: the attribute is live, and is read only if it is of the kind that holds a number or
        // nothing.
        self.find(name).and_then(|raw| unsafe {
            (LLVMIsEnumAttribute(raw) != 0).then(|| LLVMGetEnumAttributeValue(raw))
        })
    }

    /// The type in `byval(T)`.
    pub fn by_value(&self) -> Option<Type<'m>> {
        // SAFETY: `byval` is a type attribute.
        self.find("byval").map(|raw| Type::new(unsafe { LLVMGetTypeAttributeValue(raw) }))
    }

    /// The bounds in `range(T low, high)`.
    pub fn range(&self) -> Option<(i128, i128)> {
        let range = self.find("range")?;
        // The C API has no reader for ranges, and printing a call walks its whole module.
        // So the attribute is printed on a declaration, in a module that holds nothing else.
        // SAFETY: all that is made here is of the attribute's context, and is gone before the block ends.
        let text = unsafe {
            let context = LLVMGetValueContext(self.owner.0);
            let module = LLVMModuleCreateWithNameInContext(c"".as_ptr(), context);
            let ty = LLVMFunctionType(LLVMVoidTypeInContext(context), ptr::null_mut(), 0, 0);
            let function = LLVMAddFunction(module, c"f".as_ptr(), ty);
            LLVMAddAttributeAtIndex(function, LLVMAttributeReturnIndex, range);
            let text = Value::new(function).to_string();
            LLVMDisposeModule(module);
            text
        };
        let (_ty, bounds) = text.split_once("range(")?.1.split_once(')')?.0.split_once(' ')?;
        let (low, high) = bounds.split_once(", ")?;
        Some((low.parse().ok()?, high.parse().ok()?))
    }

    /// The attributes of the form `"key"="value"`.
    pub fn strings(&self) -> impl Iterator<Item = (Cow<'m, str>, Cow<'m, str>)> {
        // SAFETY: only string attributes are read, and their context keeps their text.
        self.list.iter().filter_map(|&raw| unsafe {
            (LLVMIsStringAttribute(raw) != 0).then(|| {
                let key = bytes(|length| LLVMGetStringAttributeKind(raw, length));
                let value = bytes(|length| LLVMGetStringAttributeValue(raw, length));
                (String::from_utf8_lossy(key), String::from_utf8_lossy(value))
            })
        })
    }

    fn find(&self, name: &str) -> Option<LLVMAttributeRef> {
        // SAFETY: the attributes are live, and all but strings have a kind.
        self.list.iter().copied().find(|&raw| unsafe {
            LLVMIsStringAttribute(raw) == 0
                && LLVMGetEnumAttributeKind(raw)
                    == LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len())
        })
    }
}
