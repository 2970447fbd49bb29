//! Structured control flow to branches, in time that is linear in a block's length.
//!
//! Lowering an `scf` op moves the rest of its block to a new one, so `convert-scf-to-cf`, which starts at the top,
//! takes quadratic time and memory. This applies the same patterns from the bottom, where their order changes nothing
//! else. It leaves `scf.parallel` and `scf.forall`, with all that is in them, to upstream's pass.

use kopt_dialects::pass::Pass;

pub static PASS: Pass = Pass {
    name: "kernel-flatten-scf",
    summary: "Lower sequential scf ops to cf, from the end of each block",
    options: &[],
    run: |run| {
        run.root.flatten_scf();
        Ok(())
    },
};
