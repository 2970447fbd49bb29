//! Tells libNVVM which arrays overlap no other, and takes the facts off the kernel. It is the last pass.
//!
//! `noalias` on an array that is only read makes its loads `ld.global.nc`. On one that is written it also lets a value
//! stay in a register across a barrier, so such an array is marked only if nothing in the kernel orders memory.

use kopt_dialects::Result;
use kopt_dialects::ir::Attr;
use kopt_dialects::ops::scf;
use kopt_dialects::pass::Pass;

use super::{COLD, Kernel, kernels, remark};
use crate::analysis::accesses::{Effect, Memory, Root, effect};
use crate::facts::{Fact, Facts};
use crate::program::Program;
use crate::transforms::define_results::NO_WRAP;

pub static PASS: Pass = Pass {
    name: "kernel-mark-arrays",
    summary: "Mark the arrays that overlap no other, and remove the launch facts",
    options: &[],
    run: |run| mark_all(&Program::of(run.root)?),
};

fn mark_all<'c>(program: &Program<'c>) -> Result<'c> {
    for kernel in kernels(program) {
        let dictionaries = marks(program, &kernel);
        mark_loops(&kernel);
        Facts::detach(kernel.op);
        kernel.op.set_arg_attrs(Attr::array(kernel.cx(), &dictionaries));
        kernel.descendants().into_iter().for_each(|op| op.remove_attribute(COLD));
    }
    Ok(())
}

/// Spares the loops that the facts keep from wrapping the lowering's own guard against it.
fn mark_loops(kernel: &Kernel) {
    let mut loops = kernel.all::<scf::ForOp>();
    loops.retain(|op| op.step().as_constant() != Some(1));
    if !loops.is_empty() && kernel.unstructured().is_none() {
        let integers = kernel.integers();
        loops.retain(|op| integers.is_counted(*op));
        loops.into_iter().for_each(|op| op.set_attribute(NO_WRAP, Attr::unit(op.cx())));
    }
}

fn marks<'c>(program: &Program<'c>, kernel: &Kernel<'c>) -> Vec<Attr<'c>> {
    let (cx, memory) = (kernel.cx(), Memory::new(program, kernel.op, &kernel.facts));
    let effects =
        Vec::from_iter(kernel.descendants().into_iter().filter(|op| op.dialect() != "cf").map(effect));
    let communicates = effects.iter().any(|effect| matches!(effect, Effect::Orders | Effect::Opaque));
    let strays = effects
        .iter()
        .any(|effect| matches!(effect, Effect::Access(access) if memory.root(access.array) == Root::Unknown));
    let mark = |(position, fact): (usize, &Fact)| {
        let root = Root::Parameter(position);
        if matches!(fact, Fact::Array(facts) if !facts.exclusive) {
            remark(
                **kernel,
                format!("argument {position} may overlap another, so its accesses keep their order"),
            );
        }
        let is_alone = !strays && (memory.is_read_only(root) || memory.is_exclusive(root) && !communicates);
        if is_alone && memory.is_read_only(root) {
            remark(**kernel, format!("marked argument {position} as read-only"));
        }
        Attr::dictionary(cx, is_alone.then(|| ("llvm.noalias", Attr::unit(cx))).as_slice())
    };
    kernel.facts.parameters.iter().enumerate().map(mark).collect()
}
