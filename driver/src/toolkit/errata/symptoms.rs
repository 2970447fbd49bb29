//! Finds in PTX the signs of two faults in libNVVM's optimiser. No edit undoes them, so the module is compiled again from
//! [cautious](kopt_nvvm::nvvm_ir::Options::cautious) text. A false alarm costs only that.
//!
//! | libNVVM 12.8 to 13.5 makes | of | which is wrong if |
//! |---|---|---|
//! | `min x, +0` | `x < 0 ? x : 0`, and `max x, -0` of its mirror image | `x` is the other zero |
//! | one `ld.global.nc [c ? p : q]` | `c ? *p : *q`, if just one of the two is `noalias` and only read | the kernel writes the other |

use std::collections::{HashMap, HashSet};

use super::body::{Body, Statement, bodies, variables};
use super::links::Links;

/// Whether `ptx` may not do what the NVVM IR that it was compiled from says.
pub fn may_be_miscompiled(ir: &str, ptx: &str) -> bool {
    let restricted = Vec::from_iter(restricted_parameters(ir));
    let mut arrays = HashSet::from_iter(restricted.iter().map(String::as_str));
    let trusts_pointers = !arrays.is_empty();
    arrays.extend(trusts_pointers.then(|| variables(ptx)).into_iter().flatten());
    bodies(ptx).any(|body| {
        body.statements.iter().any(may_confuse_zeros) || trusts_pointers && may_read_stale(&body, &arrays)
    })
}

/// The names that PTX gives the `noalias` parameters. The printer calls parameter N `%vN`.
fn restricted_parameters(ir: &str) -> impl Iterator<Item = String> {
    let headers =
        ir.lines().filter_map(|line| line.strip_prefix("define ")?.split_once('@')?.1.split_once('('));
    headers.flat_map(|(function, parameters)| {
        parameters.split(" noalias ").skip(1).filter_map(move |rest| {
            let position = rest.split_once("%v")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
            Some(format!("{function}_param_{position}"))
        })
    })
}

fn may_confuse_zeros(statement: &Statement) -> bool {
    let zeros = match statement.name() {
        "min" => ["0f00000000", "0d0000000000000000"],
        "max" => ["0f80000000", "0d8000000000000000"],
        _ => return false,
    };
    statement.operands.iter().any(|(_, word)| zeros.contains(word))
}

/// Whether some `ld.nc` is not surely of one of the `arrays`, or is of one that is written.
fn may_read_stale<'a>(body: &Body<'a>, arrays: &HashSet<&str>) -> bool {
    let addresses = |accesses: fn(&Statement) -> bool| {
        let found = body.statements.iter().filter(|it| accesses(it)).filter_map(Statement::address);
        HashSet::<_>::from_iter(found.map(|(_, name)| name))
    };
    let mut doubtful = addresses(|it| it.name() == "ld" && it.has_modifier(&["nc"]));
    if doubtful.is_empty() {
        return false;
    }
    let (written, flow) = (addresses(|it| matches!(it.name(), "st" | "atom" | "red")), Flow::new(body));
    let named = body.statements.iter().flat_map(Statement::names).filter(|name| arrays.contains(name));
    for array in HashSet::<_>::from_iter(named) {
        let pointers = flow.users.reached([array]);
        if pointers.is_disjoint(&written) {
            let mixed =
                flow.users.reached(pointers.iter().copied().filter(|name| flow.may_leave(name, &pointers)));
            for address in pointers.difference(&mixed) {
                doubtful.remove(address);
            }
        }
    }
    !doubtful.is_empty()
}

/// How registers are computed from each other, in whatever order that happens.
#[derive(Default)]
struct Flow<'b, 'a> {
    users: Links<'a>,
    definitions: HashMap<&'a str, Vec<&'b Statement<'a>>>,
}

impl<'b, 'a> Flow<'b, 'a> {
    fn new(body: &'b Body<'a>) -> Self {
        let mut flow = Self::default();
        for statement in body.statements.iter().filter(|it| !it.opcode.starts_with('.')) {
            for result in statement.results() {
                flow.definitions.entry(result).or_default().push(statement);
                sources(statement).for_each(|source| flow.users.add(source, result));
            }
        }
        flow
    }

    /// Whether one of the `pointers` may also get a value that comes from none of them.
    fn may_leave(&self, name: &str, pointers: &HashSet<&str>) -> bool {
        self.definitions.get(name).into_iter().flatten().any(|statement| {
            let needed = if statement.name() == "selp" { 2 } else { 1 };
            sources(statement).filter(|source| pointers.contains(source)).count() < needed
        })
    }
}

/// The operands whose pointer a statement's result may be.
fn sources<'a>(statement: &Statement<'a>) -> impl Iterator<Item = &'a str> {
    let passes = match statement.name() {
        "ld" => statement.has_modifier(&["param"]),
        name => matches!(name, "mov" | "cvta" | "add" | "sub" | "mad" | "and" | "or" | "selp"),
    };
    statement.sources().filter(move |_| passes).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    fn is_suspect(body: &str) -> bool {
        let ir = "define void @k(i8* %v0, i8* noalias %v1, i8* noalias align 4 %v2) {";
        let start =
            "ld.param.u64 %a, [k_param_0]; ld.param.u64 %b, [k_param_1]; ld.param.u64 %c, [k_param_2];";
        let ptx = format!(".global .b8 table[8]; .entry k() {{ {start} {body} }}");
        super::may_be_miscompiled(ir, &ptx)
    }

    #[test]
    fn a_read_only_load_must_keep_to_one_array_that_is_not_written() {
        for (body, expected) in [
            ("cvta.to.global.u64 %q, %b; add.s64 %p, %q, %i; st.global.u32 [%a], %v;", false),
            ("mov.u64 %p, %c; L: add.s64 %p, %p, 4; @%t bra L;", false),
            ("add.s64 %q, %b, 4; selp.b64 %p, %b, %q, %t;", false),
            ("mov.u64 %p, table;", false),
            ("selp.b64 %q, %a, %b, %t; add.s64 %p, %q, 4;", true),
            ("mov.u64 %p, %b; @%t mov.u64 %p, %c;", true),
            ("mov.u64 %p, %b; @%t ld.global.u64 %p, [%b];", true),
            ("mov.u64 %p, %a;", true),
            ("mov.u64 %p, %c; atom.global.add.u32 %v, [%c+4], 1;", true),
        ] {
            assert_eq!(is_suspect(&format!("{body} ld.global.nc.u32 %v, [%p+8];")), expected, "{body}");
            assert!(!is_suspect(&format!("{body} ld.global.u32 %v, [%p+8];")));
        }
    }

    #[test]
    fn an_extremum_must_not_prefer_the_other_zero() {
        for (body, expected) in [
            ("min.f32 %y, %x, 0f00000000;", true),
            ("max.f64 %y, %x, 0d8000000000000000;", true),
            ("max.f32 %y, %x, 0f00000000; min.f32 %y, %x, 0f3F800000; min.f16 %y, %x, %z;", false),
        ] {
            assert_eq!(is_suspect(body), expected, "{body}");
        }
    }
}
