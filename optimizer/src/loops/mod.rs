//! Turns each `scf.while` that counts up to a fixed bound into an `scf.for`, and writes its other counters in terms of
//! that one. The loop may be [tested first](tested_first), as frontends write it, or [rotated], as LLVM leaves it.

mod inductions;
mod rotated;
mod test;
mod tested_first;

use indexmap::IndexMap;
use kopt_dialects::ir::Op;
use kopt_dialects::pass::Pass;

use super::{Kernel, pass, remark};

pub static PASS: Pass =
    pass!("kernel-count-loops", "Turn counted while loops into for loops", |_, kernel| count_loops(kernel));

/// The loops that have a counter and a fixed bound but must stay, each with the reason.
type Refusals<'c> = IndexMap<Op<'c>, &'static str>;

const MAY_NOT_RISE: &str = "its step is not known to be positive";
const MAY_BE_NEGATIVE: &str = "its test is unsigned, and the counter or the bound may have its top bit set";
const MAY_WRAP: &str = "its counter may overflow";
const MAY_MISS_BOUND: &str = "its counter may step over the bound";

fn count_loops(kernel: &Kernel) {
    // A rewrite copies the loop's body, of which the analysis then knows nothing. So each round goes one level deeper.
    let refusals = loop {
        let mut refusals = Refusals::new();
        let has_changed = tested_first::rewrite_outermost(kernel, &mut refusals)
            | rotated::rewrite_outermost(kernel, &mut refusals)
            | inductions::rewrite(kernel);
        if !has_changed {
            break refusals;
        }
    };
    for (op, why) in refusals {
        remark(op, format!("this stays a while loop: {why}"));
    }
}

fn remark_counted(op: Op) {
    remark(op, "found that this loop counts to a fixed bound");
}
