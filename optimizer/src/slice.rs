//! Backward slices: the ops that must be copied to compute some values in another place.

use kopt_analysis::accesses::is_speculatable;
use kopt_dialects::ir::{Op, Value};

/// The ops that compute `values` from those that are available there, each after its operands.
///
/// Returns `None` if one of them is unsafe to run elsewhere, if a block argument is not available, or if the slice grows
/// too large. `has_room` decides that for each op, from its distance from `values` and the number of ops so far.
pub fn backward_slice<'c>(
    values: &[Value<'c>],
    is_available: &dyn Fn(Value<'c>) -> bool,
    has_room: fn(usize, usize) -> bool,
) -> Option<Vec<Op<'c>>> {
    let mut slice = Slice { ops: Vec::new(), is_available, has_room };
    values.iter().try_for_each(|value| slice.add(*value, 0))?;
    Some(slice.ops)
}

struct Slice<'a, 'c> {
    ops: Vec<Op<'c>>,
    is_available: &'a dyn Fn(Value<'c>) -> bool,
    has_room: fn(usize, usize) -> bool,
}

impl<'c> Slice<'_, 'c> {
    fn add(&mut self, value: Value<'c>, depth: usize) -> Option<()> {
        if (self.is_available)(value) {
            return Some(());
        }
        let op = value.defining_op()?;
        if !self.ops.contains(&op) {
            (is_speculatable(op) && (self.has_room)(depth, self.ops.len())).then_some(())?;
            op.operands().try_for_each(|operand| self.add(operand, depth + 1))?;
            self.ops.push(op);
        }
        Some(())
    }
}
