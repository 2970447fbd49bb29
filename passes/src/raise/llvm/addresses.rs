//! What a `getelementptr` adds to a pointer.
//!
//! ```text
//! getelementptr {i32, [8 x float]}, %p, %i, 1, %j     adds 36 · %i + 4 · %j + 4 bytes
//! ```

use kopt_dialects::ir::{Op, Value};
use kopt_dialects::ops::llvm;

use super::memory::PointerAccess;

/// `Σ bytes · index + constant`, in bytes.
pub struct Displacement<'c> {
    pub terms: Vec<(Value<'c>, i64)>,
    pub constant: i64,
}

impl<'c> Displacement<'c> {
    /// Of an op whose result is its first operand, a pointer, moved or cast.
    pub fn of(op: Op<'c>) -> Option<Self> {
        const GIVEN_AS_OPERAND: i32 = i32::MIN;
        let mut sum = Self { terms: Vec::new(), constant: 0 };
        op.results().next().filter(|result| result.ty().is_pointer())?;
        if op.is::<llvm::AddrSpaceCastOp>() {
            return Some(sum);
        }
        let op = op.cast::<llvm::GEPOp>()?;
        let (mut ty, mut operands) = (op.elem_type(), op.dynamic_indices().into_iter());
        for (depth, raw) in op.raw_constant_indices().into_iter().enumerate() {
            let operand = (raw == GIVEN_AS_OPERAND).then(|| operands.next()).flatten();
            let number = operand.map_or(Some(raw.into()), Value::as_constant);
            let index = number.unwrap_or(1);
            let bytes;
            (bytes, ty) = match depth {
                0 => (index.wrapping_mul(ty.llvm_layout()?.size() as i64), ty),
                _ => ty.member(index)?,
            };
            match number {
                Some(_) => sum.constant = sum.constant.wrapping_add(bytes),
                None => sum.terms.push((operand?, bytes)),
            }
        }
        Some(sum)
    }

    /// The bits of every amount in it, so that the lowest one set divides them all.
    pub fn bits(&self) -> i64 {
        self.terms.iter().fold(self.constant, |bits, (_, bytes)| bits | bytes)
    }
}

/// What a pointer is a constant number of bytes past, and that number.
pub fn base_of(mut pointer: Value<'_>) -> (Value<'_>, i64) {
    let mut offset = 0i64;
    while let Some(op) = pointer.defining_op()
        && let Some(Displacement { constant, .. }) = Displacement::of(op).filter(|step| step.terms.is_empty())
    {
        (pointer, offset) = (op.operand(0), offset.wrapping_add(constant));
    }
    (pointer, offset)
}

/// The accesses through a pointer and those made from it, if they are all that is done with it.
pub fn only_accesses(pointer: Value<'_>) -> Option<Vec<PointerAccess<'_>>> {
    let (mut pending, mut accesses) = (vec![pointer], Vec::new());
    while let Some(pointer) = pending.pop() {
        for operand in pointer.uses() {
            match PointerAccess::of(operand.owner()) {
                Some(access) if access.operand == operand.index() && !access.is_volatile => {
                    accesses.push(access)
                }
                Some(_) => return None,
                None => pending.push(Displacement::of(operand.owner()).map(|_| operand.owner().result())?),
            }
        }
    }
    Some(accesses)
}

/// Erases the stores to a variable that nothing reads, such as the operands of a `printf` that has been raised.
pub fn erase_if_never_read(alloca: llvm::AllocaOp) {
    let accesses = only_accesses(alloca.result()).unwrap_or_default();
    let is_harmless = |access: &PointerAccess| {
        access.op.is::<llvm::StoreOp>() && base_of(access.pointer()).0 == alloca.result()
    };
    if accesses.iter().all(is_harmless) {
        accesses.into_iter().for_each(|access| access.op.erase());
    }
}
