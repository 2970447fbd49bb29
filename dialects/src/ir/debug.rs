//! The `llvm` dialect's attributes for debug information.

use super::{Attr, Builder, Cx, Location, Op, OpState, Value};
use crate::SourceLocation;
use crate::ffi::{self, MlirAttribute, lend, mlir};

const ABSENT: MlirAttribute = MlirAttribute { ptr: std::ptr::null() };

/// How a debugger reads a number's bits. The values are DWARF's.
#[derive(Clone, Copy)]
pub enum Encoding {
    Boolean = 2,
    Complex = 3,
    Float = 4,
    Signed = 5,
    Unsigned = 7,
}

/// Types, as a debugger sees them.
impl<'c> Attr<'c> {
    pub fn debug_number(cx: Cx<'c>, name: &str, bits: u64, encoding: Encoding) -> Self {
        const DW_TAG_BASE_TYPE: u32 = 0x24;
        let name = Self::string(cx, name).raw;
        Self::wrap(mlir!(mlirLLVMDIBasicTypeAttrGet(cx.raw, DW_TAG_BASE_TYPE, name, bits, encoding as u32)))
    }

    /// Without a pointee, it is `void *`.
    pub fn debug_pointer(cx: Cx<'c>, pointee: Option<Self>) -> Self {
        const DW_TAG_POINTER_TYPE: u32 = 0x0F;
        let (tag, pointee) = (DW_TAG_POINTER_TYPE, pointee.map_or(ABSENT, |pointee| pointee.raw));
        let no_address_space = -1;
        Self::wrap(mlir!(mlirLLVMDIDerivedTypeAttrGet(
            cx.raw,
            tag,
            ABSENT,
            pointee,
            64,
            0,
            0,
            no_address_space,
            ABSENT
        )))
    }
}

/// A compile unit, a function, or the part of a function that is in another file.
#[derive(Clone, Copy)]
pub struct DebugScope<'c> {
    scope: Attr<'c>,
    file: Attr<'c>,
}

impl<'c> DebugScope<'c> {
    pub fn unit(cx: Cx<'c>, path: &str, has_variables: bool) -> Self {
        const DW_LANG_C_PLUS_PLUS: u32 = 4;
        let kind = match has_variables {
            true => ffi::MlirLLVMDIEmissionKind_MlirLLVMDIEmissionKindFull,
            false => ffi::MlirLLVMDIEmissionKind_MlirLLVMDIEmissionKindLineTablesOnly,
        };
        let file = file(cx, path);
        let scope = mlir!(mlirLLVMDICompileUnitAttrGet(
            cx.raw,
            identity(cx),
            DW_LANG_C_PLUS_PLUS,
            file.raw,
            Attr::string(cx, "kopt").raw,
            !has_variables,
            kind,
            ffi::MlirLLVMDINameTableKind_MlirLLVMDINameTableKindDefault,
            ABSENT
        ));
        Self { scope: Attr::wrap(scope), file }
    }

    /// A function that this unit defines.
    pub fn function(self, name: &str, start: &SourceLocation) -> Self {
        const DEFINITION: u64 = 8;
        let cx = self.scope.cx();
        let (file, name, none) = (file(cx, &start.file), Attr::string(cx, name).raw, [].as_ptr());
        let ty = mlir!(mlirLLVMDISubroutineTypeAttrGet(cx.raw, 0, 0, none));
        let scope = mlir!(mlirLLVMDISubprogramAttrGet(
            cx.raw,
            ABSENT,
            false,
            identity(cx),
            self.scope.raw,
            file.raw,
            name,
            name,
            file.raw,
            start.line,
            start.line,
            DEFINITION,
            ty,
            0,
            none,
            0,
            none
        ));
        Self { scope: Attr::wrap(scope), file }
    }

    /// A place in this function, in whichever file.
    pub fn at(self, place: &SourceLocation) -> Location<'c> {
        let cx = self.scope.cx();
        let scope = match file(cx, &place.file) {
            file if file == self.file => self.scope.raw,
            file => mlir!(mlirLLVMDILexicalBlockFileAttrGet(cx.raw, self.scope.raw, file.raw, 0)),
        };
        let position = mlir!(mlirLocationFileLineColGet(cx.raw, lend(&place.file), place.line, place.column));
        Location::wrap(mlir!(mlirLocationFusedGet(cx.raw, 1, &position, scope)))
    }

    /// Declares that a variable of this function lives in `slot`. Parameters count from 1; 0 is a local variable.
    pub fn declare(self, b: Builder<'c>, slot: Value<'c>, name: &str, parameter: u32, ty: Attr<'c>) {
        let (cx, name) = (*b, Attr::string(*b, name).raw);
        let (file, line) = b.location.source().map_or((self.file, 0), |at| (file(cx, &at.file), at.line));
        let variable = mlir!(mlirLLVMDILocalVariableAttrGet(
            cx.raw,
            self.scope.raw,
            name,
            file.raw,
            line,
            parameter,
            0,
            ty.raw,
            0
        ));
        b.create(OpState {
            name: "llvm.intr.dbg.declare",
            results: Some(&[]),
            operands: &[&[slot]],
            segmented: false,
            attributes: &[("varInfo", Attr::wrap(variable))],
            regions: 0,
            successors: &[],
        });
    }

    /// Whether a function came with debug information of its own.
    pub fn is_on(function: Op) -> bool {
        let location = function.location().raw;
        mlir!(mlirLocationIsAFused(location)) && {
            let metadata = mlir!(mlirLocationFusedGetMetadata(location));
            // The C API has no test for this attribute.
            !metadata.ptr.is_null() && Attr::wrap(metadata).to_string().starts_with("#llvm.di_subprogram")
        }
    }
}

impl Op<'_> {
    /// Whether the op only tells a debugger about a variable or a label.
    pub fn is_debug_record(self) -> bool {
        self.name().starts_with("llvm.intr.dbg.")
    }
}

/// The path stays whole, as the frontend wrote it.
fn file<'c>(cx: Cx<'c>, path: &str) -> Attr<'c> {
    Attr::wrap(mlir!(mlirLLVMDIFileAttrGet(cx.raw, Attr::string(cx, path).raw, Attr::string(cx, "").raw)))
}

fn identity(cx: Cx) -> MlirAttribute {
    mlir!(mlirDisctinctAttrCreate(Attr::unit(cx).raw))
}
