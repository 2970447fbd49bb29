//! Turns each `scf.while` that counts up to a fixed bound into an `scf.for`, and writes its other counters in terms of
//! that one. The loop may be [tested first](tested_first), as frontends write it, or [rotated], as LLVM leaves it.

mod inductions;
mod rotated;
mod test;
mod tested_first;

use kopt_dialects::ir::Op;
use kopt_dialects::pass::Pass;

use super::{pass, remark};

pub static PASS: Pass =
    pass!("kernel-count-loops", "Turn while loops that count into for loops", |_, kernel| {
        // A rewrite copies the loop's body, of which the analysis then knows nothing. So each round goes one level deeper.
        while tested_first::rewrite_outermost(kernel)
            | rotated::rewrite_outermost(kernel)
            | inductions::rewrite(kernel)
        {}
    });

fn remark_counted(op: Op) {
    remark(op, "found that this loop counts to a fixed bound");
}
