//! What the host must know of a kernel, and cannot read from its ops once they are lowered.
//!
//! The marks are LLVM's string attributes, which every level from `nvvm` down can print and read:
//!
//! ```text
//! llvm.func @k() attributes {passthrough = ["kopt-cooperative", ["kopt-faults", "{…}"]]}
//! ```

use kopt_analysis::calls::Calls;
use kopt_analysis::large_shared::LargeShared;
use kopt_dialects::Result;
use kopt_dialects::ir::{Attr, Op};
use kopt_dialects::ops::kernel;
use kopt_program::Program;
use kopt_program::attributes::{COOPERATIVE, EXTRA_SHARED, FAULTS, FOR_HOST};
use kopt_program::fault::{Faults, assertions};

const PASSTHROUGH: &str = "passthrough";

/// Marks the kernels of a program whose assertions, `grid_sync`s and arrays are about to be lowered.
pub fn write<'c>(program: &Program<'c>, large: &LargeShared<'c>) -> Result<'c> {
    let cx = program.op.cx();
    let kernels = Vec::from_iter(program.functions().into_iter().filter(|function| function.is_kernel()));
    for &function in kernels.iter().filter(|function| large.extra_bytes(**function) > 0) {
        pass_pair(*function, EXTRA_SHARED, &large.extra_bytes(function).to_string());
    }
    if !program.op.all::<kernel::GridSyncOp>().is_empty() {
        let calls = Calls::new(program);
        for &function in &kernels {
            if calls.reachable_ops(function).into_iter().any(Op::is::<kernel::GridSyncOp>) {
                pass_through(*function, Attr::string(cx, COOPERATIVE));
            }
        }
    }
    let (Some(faults), Some(first)) = (Faults::of(program), kernels.first()) else { return Ok(()) };
    if program.op.children().into_iter().any(|op| has(op, FAULTS)) {
        return Err(assertions(program)[0].error(
            "this module also has assertions that are already lowered, and it can report only one set; \
             compile the two parts as separate modules",
        ));
    }
    let json = serde_json::to_string(&faults).expect("faults have only string keys");
    pass_pair(**first, FAULTS, &json);
    Ok(())
}

fn pass_pair(function: Op, key: &str, value: &str) {
    let cx = function.cx();
    pass_through(function, Attr::array(cx, &[Attr::string(cx, key), Attr::string(cx, value)]));
}

/// Adds to the attributes that LLVM will give a function.
pub fn pass_through<'c>(function: Op<'c>, attribute: Attr<'c>) {
    let all = Vec::from_iter(passed_through(function).chain([attribute]));
    function.set_attribute(PASSTHROUGH, Attr::array(function.cx(), &all));
}

/// Whether a function has any mark.
pub fn is_marked(function: Op) -> bool {
    FOR_HOST.iter().any(|mark| has(function, mark))
}

/// The value of one of the attributes that LLVM gives a function.
pub fn passed_value<'c>(function: Op<'c>, key: &str) -> Option<&'c str> {
    let mut pairs = passed_through(function).filter_map(Attr::as_array);
    pairs.find(|pair| pair.first().and_then(|own| own.as_string()) == Some(key))?.get(1)?.as_string()
}

fn has(function: Op, mark: &str) -> bool {
    let keys = passed_through(function)
        .filter_map(|it| it.as_array().map_or(Some(it), |pair| pair.first().copied()));
    keys.filter_map(Attr::as_string).any(|key| key == mark)
}

fn passed_through(function: Op) -> impl Iterator<Item = Attr> {
    function.attribute(PASSTHROUGH).and_then(Attr::as_array).into_iter().flatten()
}
