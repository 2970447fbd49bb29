//! Keeps a selection from overwriting a 16-bit float that is still to be used.
//!
//! The assembler turns `y = p ? load : x` into a predicated load over `x`, if that is the last use of `x`. Later it pairs
//! instructions on f16 and bf16, and may move the earlier of a pair down past that load. CUDA 12.8 to 13.5 do so on every target.
//!
//! ```text
//! u = x + 1; y = p ? load : x; v = y + 1      →      @p x = load; (u, v) = (x, x) + 1
//! ```
//!
//! So the selection gets a copy of `x`, which two inversions hide from the assembler. It makes one instruction of them, and
//! that usually does the selecting too. A predicated instruction, which is a selection of its old result, is treated alike.

use std::collections::HashSet;

use super::body::{Body, Statement, Token};
use super::edit::{Edit, bit_type, insert_before, replace, with_registers};
use super::links::Links;

const REGISTERS: &str =
    ".reg .b16 %kopt_copy_b16_<2>; .reg .b32 %kopt_copy_b32_<2>; .reg .b64 %kopt_copy_b64_<2>;";

pub fn select_copies(body: &Body) -> Vec<Edit> {
    if !body.statements.iter().any(computes_halves) {
        return Vec::new();
    }
    let computed = computed_halves(&body.statements);
    let mut edits = Vec::new();
    for (at, statement) in body.statements.iter().enumerate() {
        // Any 16-bit register counts, since the assembler may find that it equals one of the halves.
        let type_at_risk = |name| {
            let ty = bit_type(body.register_type(name, at)?)?;
            (ty == "b16" || ty != "pred" && computed.contains(name)).then_some(ty)
        };
        for name in statement.results().filter(|_| statement.guard.is_some()) {
            let Some(ty) = type_at_risk(name) else { continue };
            edits.push(insert_before(statement, hidden_copy(ty, name, name)));
        }
        for (position, (start, name)) in alternatives(statement).into_iter().flatten().enumerate() {
            let Some(ty) = type_at_risk(name) else { continue };
            let copy = format!("%kopt_copy_{ty}_{position}");
            edits.push(insert_before(statement, hidden_copy(ty, &copy, name)));
            edits.push(replace((start, name), copy));
        }
    }
    with_registers(body, REGISTERS, edits)
}

fn hidden_copy(ty: &str, to: &str, from: &str) -> String {
    format!("not.{ty} {to}, {from}; not.{ty} {to}, {to};\n\t")
}

/// The two registers that a statement selects between. With a number in place of one, there is no load to predicate.
fn alternatives<'a>(statement: &Statement<'a>) -> Option<[Token<'a>; 2]> {
    match Vec::from_iter(statement.sources())[..] {
        [first, second, _] if matches!(statement.name(), "selp" | "slct") => Some([first, second]),
        _ => None,
    }
}

/// The operands of arithmetic on 16-bit floats, and the registers that hold the same bits.
fn computed_halves<'a>(statements: &[Statement<'a>]) -> HashSet<&'a str> {
    let mut copies = Links::default();
    for statement in statements.iter().filter(|it| moves_bits(it)) {
        for (one, other) in statement.names().zip(statement.names().skip(1)) {
            copies.add(one, other);
            copies.add(other, one);
        }
    }
    let operands = statements.iter().filter(|it| computes_halves(it)).flat_map(Statement::sources);
    copies.reached(operands.map(|(_, name)| name))
}

fn computes_halves(statement: &Statement) -> bool {
    matches!(statement.name(), "add" | "sub" | "mul" | "fma" | "neg" | "abs" | "min" | "max" | "set" | "setp")
        && statement.has_modifier(&["f16", "bf16", "f16x2", "bf16x2"])
}

fn moves_bits(statement: &Statement) -> bool {
    match statement.name() {
        "cvt" => !statement.opcode.contains('f'),
        name => name == "mov",
    }
}

#[cfg(test)]
mod tests {
    fn mend(instructions: &str) -> String {
        let declarations = ".reg .b16 x, y, z; .reg .b32 a, b, c; .reg .pred p;";
        super::super::edit::mended(".target sm_90", declarations, instructions)
    }

    #[test]
    fn a_selection_gets_copies_of_halves() {
        assert_eq!(
            mend("add.rn.f16 z, x, x; selp.b16 y, y, x, p;"),
            "add.rn.f16 z, x, x; not.b16 copy_b16_0, y; not.b16 copy_b16_0, copy_b16_0; \
             not.b16 copy_b16_1, x; not.b16 copy_b16_1, copy_b16_1; selp.b16 y, copy_b16_0, copy_b16_1, p;"
        );
    }

    #[test]
    fn a_wider_register_counts_if_it_holds_one() {
        for unpack in ["mov.b32 {x, y}, b;", "cvt.u16.u32 x, b;"] {
            assert_eq!(
                mend(&format!("{unpack} mul.bf16 z, x, x; selp.b32 c, a, b, p;")),
                format!(
                    "{unpack} mul.bf16 z, x, x; not.b32 copy_b32_1, b; not.b32 copy_b32_1, copy_b32_1; \
                     selp.b32 c, a, copy_b32_1, p;"
                )
            );
        }
    }

    #[test]
    fn a_predicated_instruction_overwrites_a_copy() {
        assert_eq!(
            mend("add.f16 z, x, x; @p ld.u16 x, [a];"),
            "add.f16 z, x, x; not.b16 x, x; not.b16 x, x; @p ld.u16 x, [a];"
        );
    }

    #[test]
    fn leaves_what_is_not_at_risk() {
        for instructions in [
            "cvt.f32.f16 a, x; selp.b16 z, x, y, p;",
            "add.f16 z, x, x; selp.b16 y, x, 0, p;",
            "cvt.rn.f16.f32 x, a; add.f16 z, x, x; selp.f32 c, a, b, p; @p bra L; L:",
        ] {
            assert_eq!(mend(instructions), instructions);
        }
    }
}
