//! Ops that have been erased, and that handles may still point to.
//!
//! Such an op is in no block and uses no value, but keeps its memory until the pass or the compilation ends. A stale handle
//! therefore panics or reads a dead op, and never freed memory.

use std::cell::RefCell;

use super::{Cx, Op};
use crate::ffi::{MlirOperation, mlir};

thread_local! {
    static ERASED: RefCell<Vec<MlirOperation>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn keep(op: Op) {
    mlir!(koptUnlink(op.raw));
    ERASED.with_borrow_mut(|erased| erased.push(op.raw));
}

/// Frees what `work` erases. No handle to those may outlast it.
pub(crate) fn scope<T>(work: impl FnOnce() -> T) -> T {
    let earlier = ERASED.with_borrow(Vec::len);
    let result = work();
    ERASED.with_borrow_mut(|erased| erased.drain(earlier..).for_each(|op| mlir!(mlirOperationDestroy(op))));
    result
}

/// Frees those of a context, to which no handle is left.
pub(crate) fn free(context: Cx) {
    // A thread that is ending has freed them before its context became idle.
    let _ = ERASED.try_with(|erased| {
        let mut erased = erased.borrow_mut();
        erased
            .extract_if(.., |op| Op::wrap(*op).cx() == context)
            .for_each(|op| mlir!(mlirOperationDestroy(op)));
    });
}
