//! Writes the entries of `src/table.rs`.

use crate::ods::{Attribute, AttributeKind, Count, Group, Op, Presence, Storage, Tie};

/// The types that upstream works out in C++: an op, and how its last result follows from its first operand.
const INFERRED_IN_CPP: [(&str, &str); 4] = [
    ("arith.addui_extended", "Booleans"),
    ("complex.create", "Complex"),
    ("vector.extract", "Element"),
    ("vector.from_elements", "Vector"),
];

pub fn write(mut ops: Vec<&Op>) -> String {
    ops.sort_by_key(|op| &op.name);
    format!("&[\n{}]", String::from_iter(ops.into_iter().map(entry)))
}

fn entry(op: &Op) -> String {
    let operands = Vec::from_iter(op.operands());
    let in_cpp = INFERRED_IN_CPP.into_iter().find(|(name, _)| *name == op.name);
    let operand = |own: &&Group| group(own, rule(op, &operands, own));
    let result =
        |own: &Group| match in_cpp.filter(|_| op.results.last().is_some_and(|last| last.name == own.name)) {
            Some((_, relation)) => group(own, format!("Like(0, Relation::{relation})")),
            None => group(own, rule(op, &operands, own)),
        };
    format!(
        "Entry {{ name: {:?}, keywords: &[{}], operands: &[{}], results: &[{}], regions: {}, is_terminator: {}, \
         has_segments: {} }},\n",
        op.name,
        String::from_iter(op.attributes().map(keyword)),
        String::from_iter(operands.iter().map(operand)),
        String::from_iter(op.results.iter().map(result)),
        op.regions.len(),
        op.is_terminator,
        op.has_segment_sizes,
    )
}

fn group(group: &Group, rule: String) -> String {
    let count = match group.count {
        Count::One => "One",
        Count::Optional => "Optional",
        Count::Many if group.name.ends_with("indices") && group.fixed.as_deref() == Some("index") => {
            "Indices"
        }
        Count::Many => "Many",
    };
    format!("Group {{ name: {:?}, count: Count::{count}, ty: Rule::{rule} }},", group.name)
}

/// The first operand with the type of a group stands for them all.
fn rule(op: &Op, operands: &[&Group], own: &Group) -> String {
    let is_same = |one: &str, other: &str| {
        one == other
            || op.same_types.iter().any(|all| [one, other].iter().all(|name| all.iter().any(|it| it == name)))
    };
    let first_like = |name: &str| operands.iter().position(|operand| is_same(&operand.name, name));
    let tied = |Tie { from, to, relation }: &Tie| {
        let from = first_like(from).filter(|_| is_same(to, &own.name))?;
        Some(format!("Like({from}, Relation::{relation})"))
    };
    let same = || {
        let is_alone = |first: &usize| operands[*first].name == own.name;
        first_like(&own.name)
            .filter(|first| !is_alone(first))
            .map(|first| format!("Like({first}, Relation::Same)"))
    };
    let fixed = own.fixed.as_ref().map(|ty| format!("Fixed({ty:?})"));
    fixed.or_else(|| op.ties.iter().find_map(tied)).or_else(same).unwrap_or("Free".into())
}

fn keyword(Attribute { name, kind, presence }: &Attribute) -> String {
    let form = match kind {
        AttributeKind::Unit => "Switch".into(),
        AttributeKind::Boolean => "Boolean".into(),
        AttributeKind::Plain(_, ty @ ("i32" | "i64")) => format!("Integer({ty:?})"),
        AttributeKind::Plain(_, ty @ ("i32s" | "i64s")) => format!("Integers({:?})", &ty[..3]),
        AttributeKind::Plain(_, "string") => "Name(\"\")".into(),
        AttributeKind::Plain(_, "symbol") => "Name(\"@\")".into(),
        AttributeKind::Flags(around, flags) => format!("Flags({around:?}, &{flags:?})"),
        AttributeKind::Enum(enumeration) => {
            let cases = enumeration.cases.iter().map(|case| match &case.storage {
                Storage::Integer { bits, value } => (&case.keyword, format!("{value} : i{bits}")),
                Storage::Text(text) => (&case.keyword, text.clone()),
            });
            format!("Cases(&{:?})", Vec::from_iter(cases))
        }
        AttributeKind::Plain(..) | AttributeKind::Other => "Attribute".into(),
    };
    let is_required = *presence == Presence::Required;
    let word = name.trim_end_matches("Flags");
    format!(
        "Keyword {{ word: {word:?}, attribute: {name:?}, is_required: {is_required}, form: Form::{form} }},"
    )
}
