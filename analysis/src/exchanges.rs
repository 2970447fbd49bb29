//! Finds where the lanes of a warp pass values through shared memory, with no wait between them.
//!
//! ```text
//! s[t] += s[t + 2]; s[t] += s[t + 1]     // lane 0 loads the cell that lane 1 stores to
//! ```
//!
//! A few lanes each get a [trial run](super::trial), and a finding is one cell that two of them touch in one phase. A
//! tree with a barrier after each level has none, since within a level no lane loads what another stores.
//!
//! A kernel that carries launch facts is tried on that launch, and any other on a block that has room for every lane.

use kopt_dialects::Function;
use kopt_dialects::ir::Op;
use kopt_program::Program;
use kopt_program::facts::Facts;
use rustc_hash::{FxHashMap, FxHashSet};

use super::accesses::Access;
use super::trial::{self, Touch, Trace};

/// The lanes that the first meets in a tree or a butterfly.
const LANES: [i64; 8] = [1, 2, 3, 4, 8, 15, 16, 30];

/// The loads and stores, in a kernel and in what it calls, that count on its warps running in lockstep.
pub fn unsynchronised<'c>(program: &Program<'c>, kernel: Function<'c>) -> FxHashSet<Op<'c>> {
    let (mut found, mut seen) = (FxHashSet::default(), FxHashSet::default());
    let facts = kernel.cast().and_then(Facts::of);
    for guess in [true, false] {
        let first = trial::run(program, kernel, facts.as_ref(), [0; 3], guess);
        let mut has_guessed = first.has_guessed;
        for axis in (0..2).filter(|&axis| first.axes[axis]) {
            let run = |lane: i64| {
                let id = std::array::from_fn(|each| if each == axis { lane } else { 0 });
                trial::run(program, kernel, facts.as_ref(), id, guess)
            };
            let last = last_lane(facts.as_ref(), axis);
            if last == 0 {
                continue;
            }
            let mut others = vec![run(last)];
            if mixes_loads_and_stores([&first, &others[0]]) {
                others.extend(LANES.into_iter().filter(|&lane| lane < last).map(run));
            }
            let traces = Vec::from_iter([&first].into_iter().chain(&others));
            has_guessed |= traces.iter().any(|trace| trace.has_guessed);
            seen.extend(traces.iter().flat_map(|trace| &trace.touches).map(|touch| touch.op));
            found.extend(racing(&traces));
        }
        if !has_guessed {
            break;
        }
    }
    // What no trial has come to, such as a step for larger blocks, is taken to be like its neighbours.
    let arrays = FxHashSet::from_iter(found.iter().filter_map(|op| Some(Access::of(*op)?.array)));
    let users = arrays.iter().flat_map(|array| array.uses()).map(|operand| operand.owner());
    found.extend(users.filter(|op| !seen.contains(op) && Access::of(*op).is_some()));
    found
}

/// The highest id along x or y in the first warp.
fn last_lane(facts: Option<&Facts>, axis: usize) -> i64 {
    let Some(Facts { block, .. }) = facts else { return 31 };
    (block[axis] - 1).min(31 / block[..axis].iter().product::<u32>()).into()
}

/// Whether some array is both loaded and stored within a phase. In most kernels none is, and two trials show it.
fn mixes_loads_and_stores(traces: [&Trace; 2]) -> bool {
    let touches = traces.into_iter().flat_map(|trace| &trace.touches);
    let kinds = FxHashSet::from_iter(touches.map(|touch| (touch.phase, touch.cell.home, touch.writes)));
    kinds.iter().any(|&(phase, home, writes)| kinds.contains(&(phase, home, !writes)))
}

/// All that touches an array in a phase in which one lane loads a cell of it that another stores to.
fn racing<'c>(traces: &[&Trace<'c>]) -> Vec<Op<'c>> {
    let touches = || {
        traces
            .iter()
            .enumerate()
            .flat_map(|(lane, trace)| trace.touches.iter().map(move |touch| (lane, touch)))
    };
    // For each cell, the lanes that store to it as a mask.
    let mut writers = FxHashMap::<_, u32>::default();
    for (lane, touch) in touches().filter(|(_, touch)| touch.writes) {
        *writers.entry((touch.phase, touch.cell)).or_default() |= 1 << lane;
    }
    let (mut stored, mut races) = (FxHashSet::default(), FxHashSet::default());
    for (lane, &Touch { phase, cell, writes, .. }) in touches() {
        let has_other_writer = writers.get(&(phase, cell)).is_some_and(|lanes| lanes & !(1 << lane) != 0);
        if writes {
            stored.insert((lane, phase, cell));
        } else if has_other_writer && !stored.contains(&(lane, phase, cell)) {
            // Lanes that all store one value, and then load it, do not race.
            races.insert((phase, cell.home));
        }
    }
    touches()
        .filter(|(_, touch)| races.contains(&(touch.phase, touch.cell.home)))
        .map(|(_, touch)| touch.op)
        .collect()
}
