//! What the verifiers of ops and of attributes share.

use crate::check_array_type;
use crate::ir::Value;

/// A broken rule, in words that follow "'kernel.x' op".
pub(crate) type Verdict = Result<(), String>;

pub(crate) fn require(holds: bool, rule: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(rule()) }
}

pub(crate) fn one_index_for_each_dimension(array: Value, indices: &[Value]) -> Verdict {
    let rank =
        check_array_type(array.ty()).map_err(|reason| format!("cannot use its array: {reason}"))?.rank();
    require(indices.len() == rank, || {
        format!("needs {rank} indices for {}, not {}", array.ty(), indices.len())
    })
}
