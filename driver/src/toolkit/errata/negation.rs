//! Works around 16-bit negations that do not wrap.
//!
//! PTX lets 16-bit arithmetic keep more bits, and before CUDA 13.3 the assembler does so in a negation. So −(−32768) is
//! +32768 to whatever widens or compares it. That goes for `abs` too, and for a subtraction from what it finds to be
//! zero. Products wrap, so they take those instructions' place. The edit is to PTX, because libNVVM makes negations out
//! of many kinds of IR.

use std::borrow::Cow;

/// PTX with equivalent instructions in place of those that may not wrap.
pub fn avoid_negation(ptx: &[u8]) -> Vec<u8> {
    let mend =
        |statement| replacement(statement).map_or(Cow::Borrowed(statement), |text| text.into_bytes().into());
    ptx.split_inclusive(|byte| b";{}\n".contains(byte)).map(mend).collect::<Vec<_>>().concat()
}

/// Inline and handwritten PTX may have any spacing, and a label or a predicate before the instruction.
fn replacement(statement: &[u8]) -> Option<String> {
    let (head, operands) = str::from_utf8(statement).ok()?.strip_suffix(';')?.split_once(".s16")?;
    let (before, opcode) = head.split_at(head.trim_end_matches(|c: char| c.is_ascii_lowercase()).len());
    if before.ends_with(|c: char| !c.is_whitespace() && c != ':')
        || !operands.starts_with(char::is_whitespace)
    {
        return None;
    }
    Some(match (opcode, &Vec::from_iter(operands.split(',').map(str::trim))[..]) {
        ("neg", [result, value]) => format!("{before}mul.lo.s16 \t{result}, {value}, -1;"),
        ("sub", [result, from, value]) => format!("{before}mad.lo.s16 \t{result}, {value}, -1, {from};"),
        ("abs", [result, value]) => {
            let (label, predicate) = before.split_at(before.find('@').unwrap_or(before.len()));
            format!(
                "{label}{{ .reg .s16 %negated; mul.lo.s16 %negated, {value}, -1; \
                 {predicate}max.s16 {result}, {value}, %negated; }}"
            )
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    fn mend(ptx: &str) -> String {
        String::from_utf8(super::avoid_negation(ptx.as_bytes())).unwrap()
    }

    #[test]
    fn mends_handwritten_instructions() {
        assert_eq!(
            mend("{neg.s16 a,b;@p sub.s16 a,0,b;}"),
            "{mul.lo.s16 \ta, b, -1;@p mad.lo.s16 \ta, b, -1, 0;}"
        );
        assert_eq!(
            mend("L: @!p abs.s16 a, b;"),
            "L: { .reg .s16 %negated; mul.lo.s16 %negated, b, -1; @!p max.s16 a, b, %negated; }"
        );
    }

    #[test]
    fn leaves_the_rest() {
        let ptx = "sub.s16x2 a, b, c; add.s16 a, b, c;\n.reg .s16 neg; neg.s32 a, b; cvt.s32.s16 a, b;";
        assert_eq!(mend(ptx), ptx);
    }
}
