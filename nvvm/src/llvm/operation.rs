//! What an instruction or a constant expression does, as data.

use std::slice;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMIntPredicate, LLVMOpcode};

use super::{Block, Call, Type, Value};

/// An operation with its operands. Words are spelled as in LLVM's text.
pub(crate) enum Operation<'m> {
    Return(Option<Value<'m>>),
    Jump(Block<'m>),
    Branch {
        condition: Value<'m>,
        then: Block<'m>,
        otherwise: Block<'m>,
    },
    Switch {
        value: Value<'m>,
        default: Block<'m>,
        cases: Vec<(Value<'m>, Block<'m>)>,
    },
    Unreachable,
    Phi(Vec<(Value<'m>, Block<'m>)>),
    Call(Call<'m>),
    /// `flags` is some of `nuw`, `nsw` and `exact`, each followed by a space.
    Integer {
        name: &'static str,
        flags: &'static str,
        lhs: Value<'m>,
        rhs: Value<'m>,
    },
    Float(FloatOp, Value<'m>, Value<'m>),
    Negate(Value<'m>),
    CompareIntegers(&'static str, Value<'m>, Value<'m>),
    CompareFloats(&'static str, Value<'m>, Value<'m>),
    Cast(Cast, Value<'m>),
    Select {
        condition: Value<'m>,
        then: Value<'m>,
        otherwise: Value<'m>,
    },
    Freeze(Value<'m>),
    ExtractElement {
        vector: Value<'m>,
        index: Value<'m>,
    },
    InsertElement {
        vector: Value<'m>,
        element: Value<'m>,
        index: Value<'m>,
    },
    Shuffle {
        lhs: Value<'m>,
        rhs: Value<'m>,
        mask: Vec<Option<u32>>,
    },
    ExtractValue {
        aggregate: Value<'m>,
        path: &'m [u32],
    },
    InsertValue {
        aggregate: Value<'m>,
        element: Value<'m>,
        path: &'m [u32],
    },
    Alloca {
        element: Type<'m>,
        count: Value<'m>,
        alignment: u32,
    },
    ElementPointer {
        element: Type<'m>,
        base: Value<'m>,
        indices: Vec<Value<'m>>,
        in_bounds: bool,
    },
    Load(Access<'m>),
    Store(Access<'m>, Value<'m>),
    ReadModifyWrite(Access<'m>, RmwOp, Value<'m>),
    /// The access has the ordering of a success.
    CompareExchange {
        access: Access<'m>,
        expected: Value<'m>,
        desired: Value<'m>,
        failure: Ordering,
    },
    Fence(Atomicity),
    /// Any other, by what it is for.
    Other(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
}

#[derive(Clone, Copy)]
pub(crate) enum Cast {
    /// Between integers and pointers, by this instruction.
    Plain(&'static str),
    Bits,
    FloatToFloat,
    FloatToInt {
        signed: bool,
    },
    IntToFloat {
        signed: bool,
    },
}

/// How an instruction reaches memory.
#[derive(Clone, Copy)]
pub(crate) struct Access<'m> {
    pub pointer: Value<'m>,
    pub alignment: u32,
    pub volatile: bool,
    pub atomicity: Atomicity,
}

#[derive(Clone, Copy)]
pub(crate) struct Atomicity {
    pub ordering: Ordering,
    /// `None` for a scope that is not one of NVPTX's.
    pub scope: Option<Scope>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ordering {
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Thread,
    Block,
    Cluster,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RmwOp {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    Increment,
    Decrement,
    SubIfFits,
    SubSaturating,
}

impl<'m> Operation<'m> {
    /// Reads `raw`, which must be an instruction.
    pub(super) unsafe fn of_instruction(raw: LLVMValueRef) -> Self {
        use LLVMOpcode::*;
        // SAFETY: each arm reads only what a valid instruction with its opcode has.
        unsafe {
            let operand = |index| Value::new(LLVMGetOperand(raw, index));
            let successor = |index| Block::new(LLVMGetSuccessor(raw, index));
            let path = || slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize);
            let float = |op| Self::Float(op, operand(0), operand(1));
            let integer = |name, flags| Self::Integer { name, flags, lhs: operand(0), rhs: operand(1) };
            let exact = |name| integer(name, if LLVMGetExact(raw) != 0 { "exact " } else { "" });
            let wrapping = |name| match (LLVMGetNUW(raw) != 0, LLVMGetNSW(raw) != 0) {
                (true, true) => integer(name, "nuw nsw "),
                (true, false) => integer(name, "nuw "),
                (false, true) => integer(name, "nsw "),
                (false, false) => integer(name, ""),
            };
            let atomicity = |order| Atomicity { ordering: ordering(order), scope: scope(raw) };
            let access = |pointer, order| Access {
                pointer: operand(pointer),
                alignment: LLVMGetAlignment(raw),
                volatile: LLVMGetVolatile(raw) != 0,
                atomicity: atomicity(order),
            };
            match LLVMGetInstructionOpcode(raw) {
                LLVMRet => Self::Return((LLVMGetNumOperands(raw) != 0).then(|| operand(0))),
                LLVMBr if LLVMIsConditional(raw) == 0 => Self::Jump(successor(0)),
                LLVMBr => Self::Branch {
                    condition: Value::new(LLVMGetCondition(raw)),
                    then: successor(0),
                    otherwise: successor(1),
                },
                LLVMSwitch => {
                    let case = |index| (Value::new(LLVMGetSwitchCaseValue(raw, index)), successor(index));
                    let cases = (1..LLVMGetNumSuccessors(raw)).map(case).collect();
                    Self::Switch { value: operand(0), default: successor(0), cases }
                }
                LLVMUnreachable => Self::Unreachable,
                LLVMPHI => {
                    let edge = |index| (operand(index), Block::new(LLVMGetIncomingBlock(raw, index)));
                    Self::Phi((0..LLVMCountIncoming(raw)).map(edge).collect())
                }
                LLVMCall => Self::Call(Call::new(raw)),
                LLVMAdd => wrapping("add"),
                LLVMSub => wrapping("sub"),
                LLVMMul => wrapping("mul"),
                LLVMShl => wrapping("shl"),
                LLVMUDiv => exact("udiv"),
                LLVMSDiv => exact("sdiv"),
                LLVMLShr => exact("lshr"),
                LLVMAShr => exact("ashr"),
                LLVMURem => integer("urem", ""),
                LLVMSRem => integer("srem", ""),
                LLVMAnd => integer("and", ""),
                LLVMOr => integer("or", ""),
                LLVMFAdd => float(FloatOp::Add),
                LLVMFSub => float(FloatOp::Sub),
                LLVMFMul => float(FloatOp::Mul),
                LLVMFDiv => float(FloatOp::Div),
                LLVMFRem => float(FloatOp::Rem),
                LLVMFNeg => Self::Negate(operand(0)),
                LLVMICmp => {
                    let index = LLVMGetICmpPredicate(raw) as usize - LLVMIntPredicate::LLVMIntEQ as usize;
                    Self::CompareIntegers(INTEGER_PREDICATES[index], operand(0), operand(1))
                }
                LLVMFCmp => Self::CompareFloats(
                    FLOAT_PREDICATES[LLVMGetFCmpPredicate(raw) as usize],
                    operand(0),
                    operand(1),
                ),
                LLVMSelect => Self::Select { condition: operand(0), then: operand(1), otherwise: operand(2) },
                LLVMFreeze => Self::Freeze(operand(0)),
                LLVMExtractElement => Self::ExtractElement { vector: operand(0), index: operand(1) },
                LLVMInsertElement => {
                    Self::InsertElement { vector: operand(0), element: operand(1), index: operand(2) }
                }
                LLVMShuffleVector => {
                    let lane = |index| u32::try_from(LLVMGetMaskValue(raw, index)).ok();
                    let mask = (0..LLVMGetNumMaskElements(raw)).map(lane).collect();
                    Self::Shuffle { lhs: operand(0), rhs: operand(1), mask }
                }
                LLVMExtractValue => Self::ExtractValue { aggregate: operand(0), path: path() },
                LLVMInsertValue => {
                    Self::InsertValue { aggregate: operand(0), element: operand(1), path: path() }
                }
                LLVMAlloca => Self::Alloca {
                    element: Type::new(LLVMGetAllocatedType(raw)),
                    count: operand(0),
                    alignment: LLVMGetAlignment(raw),
                },
                LLVMLoad => Self::Load(access(0, LLVMGetOrdering(raw))),
                LLVMStore => Self::Store(access(1, LLVMGetOrdering(raw)), operand(0)),
                LLVMAtomicRMW => {
                    let op = rmw_op(LLVMGetAtomicRMWBinOp(raw));
                    Self::ReadModifyWrite(access(0, LLVMGetOrdering(raw)), op, operand(1))
                }
                LLVMAtomicCmpXchg => Self::CompareExchange {
                    access: access(0, LLVMGetCmpXchgSuccessOrdering(raw)),
                    expected: operand(1),
                    desired: operand(2),
                    failure: ordering(LLVMGetCmpXchgFailureOrdering(raw)),
                },
                LLVMFence => Self::Fence(atomicity(LLVMGetOrdering(raw))),
                opcode => Self::of_expression(raw, opcode),
            }
        }
    }

    /// Reads `raw`, which must be a constant expression or an instruction with this opcode.
    pub(super) unsafe fn of_expression(raw: LLVMValueRef, opcode: LLVMOpcode) -> Self {
        use LLVMOpcode::*;
        // SAFETY: each arm reads only what both instructions and expressions with its opcode have.
        unsafe {
            let operand = |index| Value::new(LLVMGetOperand(raw, index));
            let integer = |name| Self::Integer { name, flags: "", lhs: operand(0), rhs: operand(1) };
            let cast = |cast| Self::Cast(cast, operand(0));
            match opcode {
                LLVMAdd => integer("add"),
                LLVMSub => integer("sub"),
                LLVMXor => integer("xor"),
                LLVMTrunc => cast(Cast::Plain("trunc")),
                LLVMZExt => cast(Cast::Plain("zext")),
                LLVMSExt => cast(Cast::Plain("sext")),
                LLVMPtrToInt | LLVMPtrToAddr => cast(Cast::Plain("ptrtoint")),
                LLVMIntToPtr => cast(Cast::Plain("inttoptr")),
                LLVMAddrSpaceCast => cast(Cast::Plain("addrspacecast")),
                LLVMBitCast => cast(Cast::Bits),
                LLVMFPTrunc | LLVMFPExt => cast(Cast::FloatToFloat),
                LLVMFPToSI | LLVMFPToUI => cast(Cast::FloatToInt { signed: opcode == LLVMFPToSI }),
                LLVMSIToFP | LLVMUIToFP => cast(Cast::IntToFloat { signed: opcode == LLVMSIToFP }),
                LLVMGetElementPtr => Self::ElementPointer {
                    element: Type::new(LLVMGetGEPSourceElementType(raw)),
                    base: operand(0),
                    indices: (1..LLVMGetNumOperands(raw).cast_unsigned()).map(operand).collect(),
                    in_bounds: LLVMIsInBounds(raw) != 0,
                },
                LLVMInvoke | LLVMLandingPad | LLVMResume | LLVMCatchSwitch | LLVMCatchPad | LLVMCatchRet
                | LLVMCleanupPad | LLVMCleanupRet => Self::Other("unwinding"),
                LLVMIndirectBr | LLVMCallBr => Self::Other("a computed jump"),
                LLVMVAArg => Self::Other("'va_arg'"),
                _ => Self::Other("this instruction"),
            }
        }
    }
}

// Both in the order of LLVM's enumerations.
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
    "une", "true",
];

/// The scope of `raw`, which must be an instruction.
unsafe fn scope(raw: LLVMValueRef) -> Option<Scope> {
    const SCOPES: [(&str, Scope); 5] = [
        ("", Scope::System),
        ("device", Scope::Device),
        ("cluster", Scope::Cluster),
        ("block", Scope::Block),
        ("singlethread", Scope::Thread),
    ];
    // SAFETY: the scope is read only from an atomic instruction.
    unsafe {
        let id = (LLVMIsAtomic(raw) != 0).then(|| LLVMGetAtomicSyncScopeID(raw))?;
        let id_of =
            |name: &str| LLVMGetSyncScopeID(LLVMGetValueContext(raw), name.as_ptr().cast(), name.len());
        SCOPES.iter().find(|(name, _)| id_of(name) == id).map(|&(_, scope)| scope)
    }
}

fn ordering(ordering: LLVMAtomicOrdering) -> Ordering {
    use LLVMAtomicOrdering::*;
    match ordering {
        LLVMAtomicOrderingNotAtomic => Ordering::NotAtomic,
        LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic => Ordering::Relaxed,
        LLVMAtomicOrderingAcquire => Ordering::Acquire,
        LLVMAtomicOrderingRelease => Ordering::Release,
        LLVMAtomicOrderingAcquireRelease => Ordering::AcquireRelease,
        LLVMAtomicOrderingSequentiallyConsistent => Ordering::Sequential,
    }
}

fn rmw_op(op: LLVMAtomicRMWBinOp) -> RmwOp {
    use LLVMAtomicRMWBinOp::*;
    match op {
        LLVMAtomicRMWBinOpXchg => RmwOp::Exchange,
        LLVMAtomicRMWBinOpAdd => RmwOp::Add,
        LLVMAtomicRMWBinOpSub => RmwOp::Sub,
        LLVMAtomicRMWBinOpAnd => RmwOp::And,
        LLVMAtomicRMWBinOpNand => RmwOp::Nand,
        LLVMAtomicRMWBinOpOr => RmwOp::Or,
        LLVMAtomicRMWBinOpXor => RmwOp::Xor,
        LLVMAtomicRMWBinOpMax => RmwOp::Max,
        LLVMAtomicRMWBinOpMin => RmwOp::Min,
        LLVMAtomicRMWBinOpUMax => RmwOp::UMax,
        LLVMAtomicRMWBinOpUMin => RmwOp::UMin,
        LLVMAtomicRMWBinOpFAdd => RmwOp::FAdd,
        LLVMAtomicRMWBinOpFSub => RmwOp::FSub,
        LLVMAtomicRMWBinOpFMax => RmwOp::FMax,
        LLVMAtomicRMWBinOpFMin => RmwOp::FMin,
        LLVMAtomicRMWBinOpFMaximum => RmwOp::FMaximum,
        LLVMAtomicRMWBinOpFMinimum => RmwOp::FMinimum,
        LLVMAtomicRMWBinOpUIncWrap => RmwOp::Increment,
        LLVMAtomicRMWBinOpUDecWrap => RmwOp::Decrement,
        LLVMAtomicRMWBinOpUSubCond => RmwOp::SubIfFits,
        LLVMAtomicRMWBinOpUSubSat => RmwOp::SubSaturating,
    }
}
