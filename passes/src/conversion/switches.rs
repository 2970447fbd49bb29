//! Makes each `scf.index_switch` one that 32 bits decide.
//!
//! Upstream's lowering cuts both the selector and the cases down to an i32, so that 2³² would choose case 0.

use kopt_dialects::ir::Builder;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;
use rustc_hash::FxHashSet;

pub static PASS: Pass = Pass {
    name: "kernel-narrow-switches",
    summary: "Bring the selector and cases of each scf.index_switch into 32 bits",
    options: &[],
    run: |run| {
        run.root.all().into_iter().for_each(narrow);
        Ok(())
    },
};

fn narrow(switch: scf::IndexSwitchOp) {
    let (b, wide, mut cases) = (Builder::before(*switch), switch.arg(), switch.cases());
    let taken = FxHashSet::from_iter(cases.clone());
    let mut unused = (0..).filter(|number| !taken.contains(number));

    let low = arith::index_cast(b, wide.ty(), arith::index_cast(b, b.int(32), wide));
    let no_case = b.constant(wide.ty(), unused.next().expect("numbers do not end"));
    let mut selector = arith::select(b, arith::cmpi(b, CmpIPredicate::Eq, low, wide), wide, no_case);
    for (case, number) in cases.iter_mut().filter(|case| i32::try_from(**case).is_err()).zip(unused) {
        let matches = b.compare(wide, CmpIPredicate::Eq, std::mem::replace(case, number));
        selector = arith::select(b, matches, b.constant(wide.ty(), number), selector);
    }
    switch.set_cases(&cases).set_operand(0, selector);
}
