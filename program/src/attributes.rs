//! The attributes by which one stage tells another what its ops do not say.

use kopt_dialects::ir::{Attr, Op, Use};
use kopt_dialects::ops::kernel::Scope;
use kopt_dialects::ops::{builtin, func};

/// The attributes that hold a `gpu.func`'s launch bounds.
pub const MAX_THREADS: &str = "nvvm.maxntid";
pub const MIN_BLOCKS: &str = "nvvm.minctasm";
pub const MAX_REGISTERS: &str = "nvvm.maxnreg";

/// On an `scf.for` of which the optimiser has proved that its counter does not wrap.
pub const NO_WRAP: &str = "kernel.no_wrap";

/// Upstream's lowering moves this attribute to the branch that closes the loop.
pub const LOOP_HINTS: &str = "loop_annotation";

/// On each kernel that needs a cooperative launch.
pub const COOPERATIVE: &str = "kopt-cooperative";
/// On the first kernel: the whole module's [`Faults`](crate::fault::Faults), as JSON.
pub const FAULTS: &str = "kopt-faults";
/// On each kernel whose launch must add dynamic shared bytes: how many.
pub const EXTRA_SHARED: &str = "kopt-extra-shared";
/// Those three are string attributes of LLVM, so that the host can read them at any level.
pub const FOR_HOST: [&str; 3] = [COOPERATIVE, FAULTS, EXTRA_SHARED];

/// On the ops that `kernel-manage-heap` has added to work on pointers.
pub const HEAP: &str = "kernel.heap";

/// What host code calls to make a request of the driver. No program can define it.
pub const REQUEST_CALLEE: &str = "";
/// On that call: which request it makes, and the operands that it may write to.
pub const REQUEST: &str = "kopt.request";
pub const WRITTEN: &str = "kopt.written";

pub fn manages_heap(op: Op) -> bool {
    op.attribute(HEAP).is_some()
}

/// One kind of these casts gives an array's base as a pointer. The other makes an array of a pointer, its bytes and its
/// dynamic sizes.
pub fn is_heap_cast(op: Op) -> bool {
    op.is::<builtin::UnrealizedConversionCastOp>() && manages_heap(op)
}

/// Which request `op` makes, if it is one.
pub fn request_number(op: Op) -> Option<usize> {
    op.cast::<func::CallOp>()
        .filter(|call| call.callee() == REQUEST_CALLEE)?
        .attribute(REQUEST)?
        .as_i64()?
        .try_into()
        .ok()
}

/// Whether a request may write to this array.
pub fn is_written(operand: Use) -> bool {
    let written = operand.owner().attribute(WRITTEN).and_then(Attr::as_i32s);
    written.is_some_and(|written| written.contains(&(operand.index() as i32)))
}

/// Gives an LLVM atomic op or fence its scope, by NVPTX's names. The system's is LLVM's default.
pub fn set_scope(op: Op, scope: Scope) {
    if scope != Scope::System {
        op.set_attribute("syncscope", Attr::string(op.cx(), &scope.to_string()));
    }
}
