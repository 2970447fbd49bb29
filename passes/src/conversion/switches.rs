//! Makes each `scf.index_switch` one that 32 bits decide.
//!
//! Upstream's lowering cuts both the selector and the cases down to an i32, so that 2³² would choose case 0.

use kopt_dialects::ir::Builder;
use kopt_dialects::ops::arith::{self, CmpIPredicate};
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;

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
    let (b, wide, cases) = (Builder::before(*switch), switch.arg(), switch.cases());
    let number = |number: i64| b.constant(b.index(), number);
    let selector = if cases.iter().all(|case| (0..i32::MAX.into()).contains(case)) {
        arith::minui(b, wide, number(i32::MAX.into()))
    } else {
        // The cases become their positions.
        switch.set_cases(&Vec::from_iter(0..cases.len() as i64));
        cases.iter().zip(0..).fold(number(-1), |other, (case, position)| {
            arith::select(b, b.compare(wide, CmpIPredicate::Eq, *case), number(position), other)
        })
    };
    switch.set_operand(0, selector);
}
