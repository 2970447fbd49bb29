//! Types, and their layout in memory.

use std::ffi::CStr;
use std::fmt;
use std::mem::ManuallyDrop;

use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;

use super::{Module, take_message};

handle! {
    /// A type. It displays as LLVM's text.
    Type(LLVMTypeRef)
}

pub(crate) enum TypeKind<'m> {
    Void,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    /// A pointer into this address space.
    Pointer(u32),
    Vector(u32, Type<'m>),
    Array(u64, Type<'m>),
    Struct {
        fields: Vec<Type<'m>>,
        packed: bool,
    },
    Other,
}

impl<'m> Type<'m> {
    pub fn kind(self) -> TypeKind<'m> {
        let raw = self.0;
        // SAFETY: the type is live, and each arm asks only what its kind has.
        unsafe {
            let element = || Type::new(LLVMGetElementType(raw));
            match LLVMGetTypeKind(raw) {
                LLVMVoidTypeKind => TypeKind::Void,
                LLVMIntegerTypeKind => TypeKind::Int(LLVMGetIntTypeWidth(raw)),
                LLVMHalfTypeKind => TypeKind::Half,
                LLVMBFloatTypeKind => TypeKind::BFloat,
                LLVMFloatTypeKind => TypeKind::Float,
                LLVMDoubleTypeKind => TypeKind::Double,
                LLVMPointerTypeKind => TypeKind::Pointer(LLVMGetPointerAddressSpace(raw)),
                LLVMVectorTypeKind => TypeKind::Vector(LLVMGetVectorSize(raw), element()),
                LLVMArrayTypeKind => TypeKind::Array(LLVMGetArrayLength2(raw), element()),
                LLVMStructTypeKind if LLVMIsOpaqueStruct(raw) == 0 => TypeKind::Struct {
                    fields: (0..LLVMCountStructElementTypes(raw))
                        .map(|index| Type::new(LLVMStructGetTypeAtIndex(raw, index)))
                        .collect(),
                    packed: LLVMIsPackedStruct(raw) != 0,
                },
                _ => TypeKind::Other,
            }
        }
    }

    fn is_sized(self) -> bool {
        // SAFETY: the type is live.
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the type is live, and the message is ours.
        f.write_str(&unsafe { take_message(LLVMPrintTypeToString(self.0)) })
    }
}

/// Sizes and offsets in bytes. A type without a size takes no room.
pub(crate) struct Layout(LLVMTargetDataRef);

impl Layout {
    /// The layout of a description, which must be well formed: LLVM aborts otherwise.
    pub fn new(description: &'static CStr) -> Self {
        // SAFETY: the string ends in a zero.
        Self(unsafe { LLVMCreateTargetData(description.as_ptr()) })
    }

    /// The first way in which the layout that a module states differs from this one, if it states one. Pointers into
    /// shared, constant and local memory may have 32 bits.
    pub fn difference_from(&self, module: &Module) -> Option<String> {
        // SAFETY: the module is live, and keeps its layout, which is only borrowed here. The types are its context's.
        let (theirs, types) = unsafe {
            if CStr::from_ptr(LLVMGetDataLayoutStr(module.raw)).is_empty() {
                return None;
            }
            let theirs = ManuallyDrop::new(Self(LLVMGetModuleDataLayout(module.raw)));
            if LLVMByteOrder(theirs.0) != LLVMByteOrder(self.0) {
                return Some("it is big-endian".into());
            }
            let context = LLVMGetModuleContext(module.raw);
            let int = |bits| LLVMIntTypeInContext(context, bits);
            let long =
                [0, 1, 3, 4, 5].into_iter().filter(|space| *space < 3 || !module.has_short_pointers(*space));
            let mut types = Vec::from_iter(long.map(|space| LLVMPointerTypeInContext(context, space)));
            types.extend([1, 8, 16, 32, 64, 128].map(int));
            types.extend(
                [LLVMHalfTypeInContext, LLVMFloatTypeInContext, LLVMDoubleTypeInContext]
                    .map(|of| of(context)),
            );
            types.extend([2, 4, 8, 16, 32, 64].map(|lanes| LLVMVectorType(int(8), lanes)));
            types.push(LLVMStructTypeInContext(context, &mut int(8), 1, 0));
            (theirs, types)
        };
        types.into_iter().map(Type::new).find_map(|ty| {
            let [given, own] = [&*theirs, self].map(|layout| (layout.size(ty), layout.alignment(ty)));
            (given != own).then(|| format!("the size and alignment of {ty} are {given:?}, not {own:?}"))
        })
    }

    /// The distance between neighbours in an array.
    pub fn size(&self, ty: Type) -> u64 {
        // SAFETY: the type is live and has a size.
        if ty.is_sized() { unsafe { LLVMABISizeOfType(self.0, ty.0) } } else { 0 }
    }

    pub fn alignment(&self, ty: Type) -> u32 {
        // SAFETY: the type is live and has a size.
        if ty.is_sized() { unsafe { LLVMABIAlignmentOfType(self.0, ty.0) } } else { 1 }
    }

    /// Where each field of a struct starts; nothing for other types.
    pub fn field_offsets(&self, ty: Type) -> Vec<u64> {
        let count = match ty.kind() {
            TypeKind::Struct { fields, .. } if ty.is_sized() => fields.len() as u32,
            _ => 0,
        };
        // SAFETY: the type is a struct with a size, and has this field.
        (0..count).map(|index| unsafe { LLVMOffsetOfElement(self.0, ty.0, index) }).collect()
    }
}

impl Module {
    /// Whether its layout gives the pointers into an address space 32 bits.
    pub(crate) fn has_short_pointers(&self, space: u32) -> bool {
        // SAFETY: the module is live, and keeps its layout.
        unsafe { LLVMPointerSizeForAS(LLVMGetModuleDataLayout(self.raw), space) == 4 }
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: the layout is ours.
        unsafe { LLVMDisposeTargetData(self.0) }
    }
}
