//! The PTX of the tensor cores' intrinsics, and of the copies that feed them.
//!
//! Each function takes the words of the name after its own, and gives the first architecture and a template.

use std::ops::Range;

use super::commas;
use super::operand::Operand;

/// `mma.sync`. The operands are the registers of A, B and C in turn.
pub fn multiply(words: &[&str], results: usize, operands: usize) -> Option<(u32, String)> {
    let (operation, words) = match words {
        [op @ ("xor" | "and"), "popc", rest @ ..] => (format!(".{op}.popc"), rest),
        _ => (String::new(), words),
    };
    let [shape, a_layout, b_layout, types @ ..] = words else { return None };
    let sizes: Vec<usize> =
        shape.split(['m', 'n', 'k']).skip(1).map(|size| size.parse().ok()).collect::<Option<_>>()?;
    let [m, n, k] = sizes[..] else { return None };
    let (saturation, types) =
        types.strip_prefix(&["satfinite"]).map_or(("", types), |rest| (".satfinite", rest));
    // The name gives the types of D and C for f16, and otherwise those of A and B.
    let (oldest, bits, [d, a, b, c]) = match *types {
        [d @ ("f16" | "f32"), c @ ("f16" | "f32")] => {
            (if k == 16 { 80 } else { 75 }, 16, [d, "f16", "f16", c])
        }
        ["bf16"] => (80, 16, ["f32", "bf16", "bf16", "f32"]),
        ["tf32"] => (80, 32, ["f32", "tf32", "tf32", "f32"]),
        // Its registers are twice as wide.
        ["f64"] => (if m == 8 { 80 } else { 90 }, 32, ["f64"; 4]),
        [a @ ("s8" | "u8" | "s4" | "u4" | "b1"), ref b @ ..] if b.len() <= 1 => {
            let oldest = if m == 8 && operation != ".and.popc" { 75 } else { 80 };
            (oldest, a[1..].parse().ok()?, ["s32", a, b.first().unwrap_or(&a), "s32"])
        }
        [d, a @ ("e4m3" | "e5m2"), b @ ("e4m3" | "e5m2"), c] => (89, 8, [d, a, b, c]),
        _ => return None,
    };
    // A warp does four of the smallest f16 products at once.
    let lanes = if (m, k, a) == (8, 4, "f16") { 8 } else { 32 };
    let b_start = results + m * k * bits / (32 * lanes);
    let c_start = b_start + n * k * bits / (32 * lanes);
    let matrices =
        [0..results, results..b_start, b_start..c_start, c_start..results + operands].map(registers);
    let opcode =
        format!("mma.sync.aligned.{shape}.{a_layout}.{b_layout}{saturation}.{d}.{a}.{b}.{c}{operation}");
    Some((oldest, format!("{opcode} {};", commas(matrices))))
}

/// `ldmatrix` or `stmatrix`, whose first operand is the address of a row.
pub fn transfer(name: &str, words: &[&str], results: usize, operands: &[&Operand]) -> Option<(u32, String)> {
    let ["sync", "aligned", "m8n8", .., "b16"] = words else { return None };
    let space = if operands.first()?.ty.space() == super::types::SHARED { ".shared" } else { "" };
    let opcode = format!("{name}.{}{space}.b16", words[..words.len() - 1].join("."));
    Some(match results {
        0 => (90, format!("{opcode} [$0], {};", registers(1..operands.len()))),
        _ => (75, format!("{opcode} {}, [${results}];", registers(0..results))),
    })
}

/// `cp.async`, and the ops that wait for it.
pub fn copy(words: &[&str], operands: &[&Operand]) -> Option<(u32, String)> {
    let rest = match *words {
        [cache @ ("ca" | "cg"), "shared", "global", bytes] => {
            format!("{cache}.shared.global [$0], [$1], {bytes}")
        }
        [cache @ ("ca" | "cg"), "shared", "global", bytes, "s"] => {
            format!("{cache}.shared.global [$0], [$1], {bytes}, $2")
        }
        ["commit", "group"] => "commit_group".into(),
        ["wait", "all"] => "wait_all".into(),
        // LLVM's verifier has seen that the count is a constant.
        ["wait", "group"] => format!("wait_group {}", operands.first()?.text),
        _ => return None,
    };
    Some((80, format!("cp.async.{rest};")))
}

fn registers(numbers: Range<usize>) -> String {
    format!("{{{}}}", commas(numbers.map(|number| format!("${number}"))))
}
