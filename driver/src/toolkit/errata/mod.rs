//! Faults in NVIDIA's tools: edits to PTX that keep it clear of the assembler's, and a test and a switch for libNVVM's.

mod addresses;
mod body;
mod edit;
mod extrema;
mod halves;
mod links;
mod negation;
mod polling;
mod symptoms;

pub(crate) use addresses::{forwarded_switches, generator_switches};
pub(crate) use symptoms::may_be_miscompiled;

/// PTX with the same meaning. Mending it again changes nothing.
pub(crate) fn mend(ptx: &[u8]) -> Vec<u8> {
    let ptx = negation::avoid_negation(ptx);
    str::from_utf8(&ptx).map(mend_bodies).map_or(ptx, String::into_bytes)
}

fn mend_bodies(ptx: &str) -> String {
    let bodies = Vec::from_iter(body::bodies(ptx));
    let hazards = polling::Hazards::new(ptx, &bodies);
    let edits = bodies.iter().filter(|body| !edit::is_edited(body)).flat_map(|body| {
        [
            polling::avoid_uniform_registers(body, &hazards),
            extrema::hide_negations(body),
            halves::select_copies(body),
        ]
    });
    edit::apply(ptx, edits.flatten().collect())
}
