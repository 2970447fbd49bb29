//! The optimiser: rewrites of a kernel that rest on [facts](crate::facts) about its launch.

use kopt_dialects::ops::kernel;
use kopt_dialects::pass::Pass;

use crate::facts::Facts;

pub static PIPELINE: Pass = Pass {
    name: "kernel-optimize",
    summary: "Pipeline: optimise each kernel that has launch facts",
    options: &[("merge", "whether one thread may do the work of several (default true)")],
    run: |run| {
        run.root.all::<kernel::FuncOp>().into_iter().for_each(Facts::detach);
        Ok(())
    },
};
