//! Keeps the assembler from losing a negation inside a minimum or a maximum.
//!
//! For sm_90 and sm_100 it fuses `min(min(a, -b), c)` on signed 32-bit integers into one instruction, which cannot negate.
//! Before CUDA 13.4 that computes `min(min(a, b), c)`.
//!
//! So each operand that may be a negation is widened, and cut back. The assembler sees through that only after it has fused,
//! and leaves no instruction for it. The other operands stay as they are, since the edit also prevents a fusion with their sum.
//!
//! ```text
//!                           cvt.s64.s32 %wide, %b; cvt.u32.u64 %narrow, %wide;
//! min.s32 %m, 5, %b;        min.s32 %m, 5, %narrow;
//! ```

use std::collections::HashSet;

use super::body::{Body, Statement};
use super::edit::{Edit, insert_before, replace, with_registers};
use super::links::Links;

const REGISTERS: &str = ".reg .b64 %kopt_wide; .reg .b32 %kopt_narrow<2>;";

pub fn hide_negations(body: &Body) -> Vec<Edit> {
    if !body.statements.iter().any(is_extremum) {
        return Vec::new();
    }
    let at_risk = possible_negations(body);
    let mut edits = Vec::new();
    for statement in body.statements.iter().filter(|it| is_extremum(it)) {
        for (position, (start, name)) in statement.sources().enumerate() {
            if at_risk.contains(name) {
                let narrow = format!("%kopt_narrow{position}");
                let copy = format!("cvt.s64.s32 %kopt_wide, {name}; cvt.u32.u64 {narrow}, %kopt_wide;\n\t");
                edits.extend([insert_before(statement, copy), replace((start, name), narrow)]);
            }
        }
    }
    with_registers(body, REGISTERS, edits)
}

fn is_extremum(statement: &Statement) -> bool {
    matches!(statement.name(), "min" | "max") && statement.has_modifier(&["s32"])
}

/// The assembler finds negations of its own, as in `a - (a + b)` or in a product with a factor that it can work out.
/// So this is every register that is not made from known values by sums, shifts, selections and positive factors.
fn possible_negations<'a>(body: &Body<'a>) -> HashSet<&'a str> {
    // The assembler may inline a call, and so see what its parameters hold.
    let has_plain_parameters = body.is_kernel && body.statements.iter().all(|it| it.name() != "call");
    let (mut users, mut negations) = (Links::default(), Vec::new());
    for statement in body.statements.iter().filter(|it| !is_extremum(it) && !it.opcode.starts_with('.')) {
        let keeps_signs = match statement.name() {
            "mul" | "mad" => has_positive_factor(statement),
            "ld" => has_plain_parameters && statement.has_modifier(&["param"]),
            name => {
                matches!(name, "mov" | "cvt" | "add" | "shl" | "shr" | "and" | "or" | "selp" | "setp" | "st")
            }
        };
        for result in statement.results() {
            statement.sources().for_each(|(_, source)| users.add(source, result));
            negations.extend((!keeps_signs).then_some(result));
        }
    }
    users.reached(negations)
}

/// A minus sign is a word of its own.
fn has_positive_factor(product: &Statement) -> bool {
    let second_factor = product.operands.split(|(_, mark)| *mark == ",").nth(2);
    matches!(second_factor, Some([(_, number)]) if number.parse::<i32>().is_ok())
}

#[cfg(test)]
mod tests {
    fn mend(instructions: &str) -> String {
        super::super::edit::mended("", "neg.s32 a, x; mul.lo.s32 b, x, y;", instructions)
    }

    fn copy(from: &str, position: usize) -> String {
        format!("cvt.s64.s32 wide, {from}; cvt.u32.u64 narrow{position}, wide;")
    }

    #[test]
    fn copies_each_negation_in_a_signed_extremum() {
        assert_eq!(
            mend("min.s32 m, a, b;"),
            format!("{} {} min.s32 m, narrow0, narrow1;", copy("a", 0), copy("b", 1))
        );
        assert_eq!(
            mend("L: @!p max.relu.s32 a, WARP_SZ, a;"),
            format!("L: {} @!p max.relu.s32 a, WARP_SZ, narrow1;", copy("a", 1))
        );
    }

    #[test]
    fn leaves_the_result_of_another() {
        assert_eq!(
            mend("min.s32 m, a, 5; min.s32 n, m, b;"),
            format!("{} min.s32 m, narrow0, 5; {} min.s32 n, m, narrow1;", copy("a", 0), copy("b", 1))
        );
    }

    #[test]
    fn follows_what_the_assembler_may_find_to_be_a_negation() {
        for (definition, is_at_risk) in [
            ("add.s32 c, a, x;", true),
            ("sub.s32 c, x, y;", true),
            ("mul.lo.s32 c, x, -1;", true),
            ("mad.lo.s32 c, x, 4294967295, y;", true),
            ("mov.u32 c, 0; @p mov.u32 c, d; mov.u32 d, b;", true),
            ("ld.param.u32 c, [result]; call f;", true),
            ("ld.param.u32 c, [n];", false),
            ("mov.u32 t, %tid.x; mad.lo.s32 d, t, 16, x; add.s32 c, d, -1;", false),
        ] {
            let mended = mend(&format!("{definition} max.s32 m, c, 0;"));
            assert_eq!(mended.contains(&copy("c", 0)), is_at_risk, "{definition}");
        }
    }

    #[test]
    fn leaves_the_other_types() {
        let others = "min.u32 m, a, b; max.s16x2 m, a, b; max.f32 m, a, b; redux.sync.min.s32 m, a, b;";
        assert_eq!(mend(others), others);
    }
}
