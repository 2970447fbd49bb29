//! Values, and what constants hold.

use std::ffi::c_char;
use std::fmt;

use llvm_sys::LLVMValueKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Function, Operation, Type, TypeKind, Variable, bytes, take_message};

unsafe extern "C" {
    // llvm-sys declares the size as a value, where LLVM writes through a pointer.
    fn LLVMGetRawDataValues(constant: LLVMValueRef, size: *mut usize) -> *const c_char;
}

handle! {
    /// Any operand. It displays as LLVM's text, which for an instruction takes a walk of its module.
    Value(LLVMValueRef)
}

pub(crate) enum ValueKind<'m> {
    /// A parameter, or the result of an instruction.
    Local,
    Function(Function<'m>),
    Variable(Variable<'m>),
    /// `undef` or `poison`.
    Undefined,
    /// A null pointer, or an aggregate of zeros.
    Zero,
    /// An integer or a float of up to 128 bits, extended with zeros.
    Bits(u128),
    /// A vector, array or struct of constants: see [`Value::elements`].
    Elements,
    Expression(Operation<'m>),
    Other,
}

impl<'m> Value<'m> {
    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        Type::new(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn kind(self) -> ValueKind<'m> {
        // SAFETY: the value is live, and each arm treats it as the kind that it is.
        unsafe {
            match LLVMGetValueKind(self.0) {
                LLVMArgumentValueKind | LLVMInstructionValueKind => ValueKind::Local,
                LLVMFunctionValueKind => ValueKind::Function(Function::new(self.0)),
                LLVMGlobalVariableValueKind => ValueKind::Variable(Variable::new(self.0)),
                LLVMUndefValueValueKind | LLVMPoisonValueKind => ValueKind::Undefined,
                LLVMConstantAggregateZeroValueKind | LLVMConstantPointerNullValueKind => ValueKind::Zero,
                LLVMConstantIntValueKind | LLVMConstantFPValueKind => self.number(),
                LLVMConstantArrayValueKind
                | LLVMConstantStructValueKind
                | LLVMConstantVectorValueKind
                | LLVMConstantDataArrayValueKind
                | LLVMConstantDataVectorValueKind => ValueKind::Elements,
                LLVMConstantExprValueKind => {
                    ValueKind::Expression(Operation::of_expression(self.0, LLVMGetConstOpcode(self.0)))
                }
                _ => ValueKind::Other,
            }
        }
    }

    /// What computes it, if an instruction or a constant expression does.
    pub fn operation(self) -> Option<Operation<'m>> {
        match self.kind() {
            ValueKind::Expression(operation) => Some(operation),
            // SAFETY: the value is live, and is read as an instruction only if it is one.
            _ => unsafe {
                (!LLVMIsAInstruction(self.0).is_null()).then(|| Operation::of_instruction(self.0))
            },
        }
    }

    /// The bits of a constant number.
    pub fn bits(self) -> Option<u128> {
        match self.kind() {
            ValueKind::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// The members of a constant vector, array or struct; nothing for other values.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let count = if matches!(self.kind(), ValueKind::Elements) { u32::MAX } else { 0 };
        // SAFETY: the value is a live constant, and an index past its end gives null.
        let elements = (0..count).map(move |index| unsafe { LLVMGetAggregateElement(self.0, index) });
        elements.take_while(|raw| !raw.is_null()).map(Self::new)
    }

    /// The constants, functions and variables that an instruction or a constant is made of.
    pub fn constant_operands(self) -> impl Iterator<Item = Self> {
        // SAFETY: the value is live, and only a user is asked for operands, each of which is live or null.
        let count = unsafe { if LLVMIsAUser(self.0).is_null() { 0 } else { LLVMGetNumOperands(self.0) } };
        // SAFETY: as above.
        let constants =
            (0..count as u32).map(move |index| unsafe { LLVMIsAConstant(LLVMGetOperand(self.0, index)) });
        constants.filter(|raw| !raw.is_null()).map(Self::new)
    }

    /// The memory image of a constant array of plain numbers, in the host's byte order.
    pub fn data(self) -> Option<&'m [u8]> {
        // SAFETY: the value is such an array, whose bytes its context keeps.
        unsafe {
            let is_data = LLVMGetValueKind(self.0) == LLVMConstantDataArrayValueKind;
            is_data.then(|| bytes(|size| LLVMGetRawDataValues(self.0, size)))
        }
    }

    /// The symbol of a function or variable; empty if it has none.
    pub fn name(self) -> &'m [u8] {
        // SAFETY: the value is live, and keeps its name.
        unsafe { bytes(|length| LLVMGetValueName2(self.0, length)) }
    }

    /// Reads the value, which must be a `ConstantInt` or a `ConstantFP`.
    unsafe fn number(self) -> ValueKind<'m> {
        let width = match self.ty().kind() {
            TypeKind::Int(width @ ..=64) => width,
            TypeKind::Int(width @ ..=128) => {
                // The C API reads 64 bits at most.
                let signed = self.to_string().rsplit(' ').next().and_then(|text| text.parse::<i128>().ok());
                let bits = signed.map(|signed| signed.cast_unsigned() & (u128::MAX >> (128 - width)));
                return bits.map_or(ValueKind::Other, ValueKind::Bits);
            }
            TypeKind::Half | TypeKind::BFloat => 16,
            TypeKind::Float => 32,
            TypeKind::Double => 64,
            TypeKind::Vector(..) => return ValueKind::Elements,
            _ => return ValueKind::Other,
        };
        // SAFETY: a number's cast to the integer of its width folds to a `ConstantInt`, here of 64 bits at
        // most.
        unsafe {
            let integer = LLVMIntTypeInContext(LLVMGetValueContext(self.0), width);
            ValueKind::Bits(LLVMConstIntGetZExtValue(LLVMConstBitCast(self.0, integer)).into())
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the value is live, and the message is ours.
        f.write_str(unsafe { take_message(LLVMPrintValueToString(self.0)) }.trim())
    }
}
