//! Changes to the text of PTX.

use std::ops::Range;

use super::body::{Body, Statement};

/// A part of the text, and what takes its place.
pub type Edit = (Range<usize>, String);

/// The start of the name of each register that an edit adds.
const OWN: &str = "%kopt_";

/// The edits must not overlap. Those at one place keep their order.
pub fn apply(ptx: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(part, _)| part.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (part, text) in edits {
        edited.extend([&ptx[done..part.start], &text]);
        done = part.end;
    }
    edited + &ptx[done..]
}

pub fn is_edited(body: &Body) -> bool {
    body.statements.iter().flat_map(Statement::names).any(|name| name.starts_with(OWN))
}

pub fn insert_before(statement: &Statement, text: String) -> Edit {
    (statement.start..statement.start, text)
}

pub fn replace((start, word): (usize, &str), text: String) -> Edit {
    (start..start + word.len(), text)
}

/// A body's edits and, if there are any, the declarations of the registers that they add.
pub fn with_registers(body: &Body, declarations: &str, mut edits: Vec<Edit>) -> Vec<Edit> {
    if !edits.is_empty() {
        let top = body.statements[0].start + "{".len();
        edits.insert(0, (top..top, format!("\n\t{declarations}")));
    }
    edits
}

/// The type that `not` takes a register of this type as.
pub fn bit_type(ty: &str) -> Option<&'static str> {
    match ty.trim_start_matches(['b', 'u', 's', 'f']) {
        "pred" => Some("pred"),
        "16" => Some("b16"),
        "32" | "16x2" => Some("b32"),
        "64" => Some("b64"),
        _ => None,
    }
}

/// What becomes of the instructions that follow a kernel's `start`, on one line and without the prefix of the added registers.
#[cfg(test)]
pub fn mended(head: &str, start: &str, instructions: &str) -> String {
    let ptx = format!("{head} .entry k() .maxntid 32 {{ {start} {instructions} }}");
    let mended = super::mend(ptx.as_bytes());
    assert_eq!(super::mend(&mended), mended);
    let body = str::from_utf8(&mended).unwrap().split_once(start).unwrap().1;
    Vec::from_iter(body.strip_suffix('}').unwrap().replace(OWN, "").split_whitespace()).join(" ")
}
