//! Warns of an op that waits for a group of threads, under a condition that differs within the group.
//!
//! It changes nothing. It expects the control flow as the frontend wrote it, since lifting to `scf` makes an early
//! return look like any other branch. It goes by evidence: a kernel that it passes may still hang.

use kopt_analysis::uniformity::{Divergence, Split, Uniformities, Uniformity, Wait};
use kopt_dialects::ir::{Op, TypeKind};
use kopt_dialects::ops::kernel;
use kopt_dialects::pass::Pass;
use kopt_dialects::{Error, Result, Severity};
use kopt_program::Program;
use rustc_hash::{FxHashMap, FxHashSet};

pub static PASS: Pass = Pass {
    name: "kernel-warn-divergence",
    summary: "Warn of a barrier or a full-mask warp op that only some of its threads reach",
    options: &[],
    run: |run| warn(run.root),
};

pub static TEST_PASS: Pass = Pass {
    name: "test-kernel-uniformity",
    summary: "For tests: remark on the uniformity of each kernel.printf and of its operands",
    options: &[],
    run: |run| remark(run.root),
};

fn warn<'c>(root: Op<'c>) -> Result<'c> {
    let program = Program::of(root)?;
    let waits = program.op.all::<Wait>();
    if waits.is_empty() {
        return Ok(());
    }
    let divergence = Divergence::new(&program);
    let suspect = |wait: Wait<'c>| {
        Some((wait, divergence.before(wait.op).filter(|split| split.together > wait.group)?))
    };
    let suspects = Vec::from_iter(waits.into_iter().filter_map(suspect));

    // Lanes may meet at different `sync_warp`s, one in each arm of a branch.
    let is_sync_warp = |wait: &Wait| wait.op.is::<kernel::SyncWarpOp>();
    let mut arms = FxHashMap::<Op, FxHashSet<_>>::default();
    for (wait, split) in suspects.iter().filter(|(wait, _)| is_sync_warp(wait)) {
        arms.entry(split.branch).or_default().insert(wait.op.block());
    }
    for (wait, split) in &suspects {
        if !(is_sync_warp(wait) && arms[&split.branch].len() > 1) {
            warning(*wait, split).emit(Severity::Warning);
        }
    }
    Ok(())
}

fn warning<'c>(wait: Wait<'c>, split: &Split<'c>) -> Error<'c> {
    let (group, remedy) = match wait.group {
        Uniformity::Grid => ("thread of the grid", ""),
        Uniformity::Block => ("thread of the block", ""),
        _ => ("lane of the warp", ", or take its mask from a ballot of the condition"),
    };
    let warning = wait.op.error(format!(
        "'{}' waits for every {group}, but only some may reach it; move it out of the condition{remedy}",
        wait.op.name()
    ));
    let warning = split
        .calls
        .iter()
        .fold(warning, |warning, call| warning.with_note(call.location(), "called from here"));
    let parts = match split.together {
        Uniformity::Block => "blocks",
        Uniformity::Warp => "warps",
        _ => "threads",
    };
    match split.condition.ty().kind() {
        TypeKind::Integer(1) => {
            warning.with_note(split.condition.location(), format!("this condition differs between {parts}"))
        }
        _ => warning.with_note(
            split.branch.location(),
            format!("what steers this '{}' differs between {parts}", split.branch.name()),
        ),
    }
}

fn remark(root: Op) -> Result {
    let program = Program::of(root)?;
    let uniformities = Uniformities::new(&program);
    for op in program.op.all::<kernel::PrintfOp>() {
        let values = Vec::from_iter(op.operands().map(|value| uniformities.of(value).to_string())).join(" ");
        op.error(format!("({values}) under {}", uniformities.of_control(*op))).emit(Severity::Remark);
    }
    Ok(())
}
