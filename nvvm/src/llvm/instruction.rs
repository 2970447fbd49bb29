//! Blocks and instructions, with what calls and metadata hold.

use std::borrow::Cow;
use std::ptr;

use kopt_dialects::SourceLocation;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::*;

use super::{Attributes, Function, Operation, Value, bytes, global, list};

handle! {
    /// A basic block.
    Block(LLVMBasicBlockRef)
}

impl<'m> Block<'m> {
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: the block is live, and so are its instructions.
        unsafe { list(LLVMGetFirstInstruction(self.0), LLVMGetNextInstruction) }.map(Instruction::new)
    }
}

handle! {
    /// An instruction.
    Instruction(LLVMValueRef)
}

impl<'m> Instruction<'m> {
    /// Its result.
    pub fn value(self) -> Value<'m> {
        Value::new(self.0)
    }

    /// The function that it is in.
    pub fn function(self) -> Function<'m> {
        // SAFETY: an instruction of a module is in a block, which is in a function.
        Function::new(unsafe { LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.0)) })
    }

    pub fn operation(self) -> Operation<'m> {
        // SAFETY: the value is an instruction.
        unsafe { Operation::of_instruction(self.0) }
    }

    /// The fast-math flags that are set, as LLVM spells them, each followed by a space.
    pub fn fast_math(self) -> String {
        const FLAGS: [(LLVMFastMathFlags, &str); 7] = [
            (LLVMFastMathAllowReassoc, "reassoc "),
            (LLVMFastMathNoNaNs, "nnan "),
            (LLVMFastMathNoInfs, "ninf "),
            (LLVMFastMathNoSignedZeros, "nsz "),
            (LLVMFastMathAllowReciprocal, "arcp "),
            (LLVMFastMathAllowContract, "contract "),
            (LLVMFastMathApproxFunc, "afn "),
        ];
        // SAFETY: the flags are read only from an instruction that can have them.
        let set = unsafe {
            if LLVMCanValueUseFastMathFlags(self.0) != 0 { LLVMGetFastMathFlags(self.0) } else { 0 }
        };
        FLAGS.iter().filter(|(flag, _)| set & flag != 0).map(|&(_, word)| word).collect()
    }

    /// The node attached as `!kind`.
    pub fn metadata(self, kind: &str) -> Option<Node<'m>> {
        // SAFETY: the value is an instruction.
        let raw = unsafe {
            let id = LLVMGetMDKindIDInContext(
                LLVMGetValueContext(self.0),
                kind.as_ptr().cast(),
                kind.len() as u32,
            );
            LLVMGetMetadata(self.0, id)
        };
        (!raw.is_null()).then(|| Node::new(raw))
    }

    pub fn location(self) -> Option<SourceLocation> {
        // SAFETY: the value is an instruction.
        unsafe { global::location(self.0, LLVMGetDebugLocColumn(self.0)) }
    }
}

handle! {
    /// A call instruction.
    Call(LLVMValueRef)
}

/// Inline assembly, as the target of a call.
pub(crate) struct InlineAsm<'m> {
    pub template: &'m [u8],
    pub constraints: Cow<'m, str>,
    pub has_side_effects: bool,
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Value<'m> {
        // SAFETY: the value is a call.
        Value::new(unsafe { LLVMGetCalledValue(self.0) })
    }

    /// The callee, if it is a function of the type that the call expects.
    pub fn function(self) -> Option<Function<'m>> {
        // SAFETY: the value is a call, and the callee's type is read only if it is a function.
        unsafe {
            let raw = LLVMIsAFunction(self.callee().0);
            (!raw.is_null() && LLVMGlobalGetValueType(raw) == LLVMGetCalledFunctionType(self.0))
                .then(|| Function::new(raw))
        }
    }

    pub fn inline_asm(self) -> Option<InlineAsm<'m>> {
        // SAFETY: the callee is read only if it is inline assembly, whose text its context keeps.
        unsafe {
            let raw = LLVMIsAInlineAsm(self.callee().0);
            (!raw.is_null()).then(|| InlineAsm {
                template: bytes(|length| LLVMGetInlineAsmAsmString(raw, length)),
                constraints: String::from_utf8_lossy(bytes(|length| {
                    LLVMGetInlineAsmConstraintString(raw, length)
                })),
                has_side_effects: LLVMGetInlineAsmHasSideEffects(raw) != 0,
            })
        }
    }

    pub fn is_variadic(self) -> bool {
        // SAFETY: the value is a call.
        unsafe { LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(self.0)) != 0 }
    }

    pub fn arguments(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the value is a call, whose first operands are its arguments.
        unsafe {
            (0..LLVMGetNumArgOperands(self.0)).map(move |index| Value::new(LLVMGetOperand(self.0, index)))
        }
    }

    pub fn attributes(self) -> Attributes<'m> {
        Attributes::of_call(self, LLVMAttributeFunctionIndex)
    }

    pub fn result_attributes(self) -> Attributes<'m> {
        Attributes::of_call(self, LLVMAttributeReturnIndex)
    }

    pub fn argument_attributes(self, position: usize) -> Attributes<'m> {
        Attributes::of_call(self, position as u32 + 1)
    }

    /// The tag and the operands of each operand bundle.
    pub fn bundles(self) -> Vec<(String, Vec<Value<'m>>)> {
        // SAFETY: the value is a call, and the indices are in range. A bundle is a copy, freed once it is
        // read.
        unsafe {
            let read = |index| {
                let bundle = LLVMGetOperandBundleAtIndex(self.0, index);
                let tag = String::from_utf8_lossy(bytes(|length| LLVMGetOperandBundleTag(bundle, length)))
                    .into_owned();
                let operand = |index| Value::new(LLVMGetOperandBundleArgAtIndex(bundle, index));
                let operands = (0..LLVMGetNumOperandBundleArgs(bundle)).map(operand).collect();
                LLVMDisposeOperandBundle(bundle);
                (tag, operands)
            };
            (0..LLVMGetNumOperandBundles(self.0)).map(read).collect()
        }
    }
}

handle! {
    /// A metadata node, or one of a node's operands.
    Node(LLVMValueRef)
}

impl<'m> Node<'m> {
    /// The operands of a node that are present; nothing for a string or a constant.
    pub fn operands(self) -> Vec<Self> {
        // SAFETY: only a node is read, and the list has room for the count that LLVM gave.
        unsafe {
            if LLVMIsAMDNode(self.0).is_null() {
                return Vec::new();
            }
            let mut operands = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(self.0) as usize];
            LLVMGetMDNodeOperands(self.0, operands.as_mut_ptr());
            operands.into_iter().filter(|raw| !raw.is_null()).map(Self::new).collect()
        }
    }

    /// The text of a string; empty for anything else.
    pub fn string(self) -> &'m [u8] {
        // SAFETY: LLVM tests the kind, and the context keeps the text.
        unsafe { bytes(|length| LLVMGetMDString(self.0, length)) }
    }

    /// The bits of a constant number.
    pub fn bits(self) -> Option<u128> {
        Value::new(self.0).bits()
    }
}
