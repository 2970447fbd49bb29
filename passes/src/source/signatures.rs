//! Refuses the wrong types on which MLIR crashes in two ops, where it should report them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Refusal;
use super::tokens::running_tokens;

const ATOMIC: &str = "llvm.atomicrmw";
const PRODUCT: &str = "nvvm.mma.sync";
/// More than either op has, so that damaged text costs little.
const MAX_TOKENS: usize = 512;

pub fn check(text: &[u8]) -> Result<(), Refusal> {
    if ![ATOMIC, PRODUCT].iter().any(|op| memchr::memmem::find(text, op.as_bytes()).is_some()) {
        return Ok(());
    }
    let (mut later, mut aliases) = (running_tokens(text, false).map(|(_, word)| word), FxHashMap::default());
    // The spare room lets the window slide a long way before it must be moved.
    let mut window = VecDeque::with_capacity(4 * MAX_TOKENS);
    for (at, _) in running_tokens(text, false) {
        window.pop_front();
        window.extend(later.by_ref().take(MAX_TOKENS - window.len()));
        let words = &*window.make_contiguous();
        if let [name @ [b'!', ..], b"=", ty @ ..] = words {
            aliases.insert(*name, outline(ty, &aliases));
        }
        let outcome = match (words, str::from_utf8(words[0]).unwrap_or_default().trim_matches('"')) {
            // An attribute's name, or a string that is no op.
            ([_, b"=" | b"," | b"}", ..], _) => Ok(()),
            ([[b'"', ..], next, ..], _) if next != b"(" => Ok(()),
            (_, ATOMIC) => check_atomic(words, &aliases),
            (_, PRODUCT) => check_product(words, &aliases),
            _ => Ok(()),
        };
        outcome.map_err(|why| (at, why))?;
    }
    Ok(())
}

/// The [outline] of each type that has a name.
type Aliases<'t> = FxHashMap<&'t [u8], String>;

fn check_atomic(op: &[&[u8]], aliases: &Aliases) -> Result<(), String> {
    let is_number = |ty: &str| ty.strip_prefix(['i', 'f']).is_some_and(|bits| bits.parse::<u32>().is_ok());
    let fits =
        |ty: &str| is_number(ty) || ty == "bf16" || ty.starts_with("vector") || ty.starts_with("!llvm.p");
    match types(op, aliases).concat().into_iter().find(|ty| !fits(ty)) {
        Some(ty) => Err(format!("'{ATOMIC}' takes an integer, a float, a pointer or a vector, not '{ty}'")),
        None => Ok(()),
    }
}

fn check_product(op: &[&[u8]], aliases: &Aliases) -> Result<(), String> {
    let registers = ["i32", "f32", "f64", "vector<2xf16>"];
    let [operands, results] = types(op, aliases);
    if let Some(ty) = operands.iter().find(|ty| !registers.contains(&ty.as_str())) {
        return Err(format!("'{PRODUCT}' takes {}, not '{ty}'", registers.join(", ")));
    }
    // The custom form infers these.
    let properties = op.split(|word| word == b"->").next().unwrap_or_default();
    let states = |name: &[u8]| properties.contains(&name);
    let is_empty =
        properties.windows(3).any(|words| matches!(words, [b",", b"0", b">"] | [b"C", b"[", b"]"]));
    if is_empty
        || op[0].starts_with(b"\"") && !(states(b"multiplicandAPtxType") && states(b"multiplicandBPtxType"))
    {
        return Err(format!("'{PRODUCT}' needs accumulators, and the PTX types of both multiplicands"));
    }
    let holds = |ty: &str, register| ty.starts_with(&format!("!llvm.struct<({register}"));
    if !results.iter().all(|ty| registers.iter().any(|register| holds(ty, register))) {
        return Err(format!("'{PRODUCT}' gives an !llvm.struct of its accumulators"));
    }
    Ok(())
}

/// The outlines of the types that end an op: those before the arrow, and those after it.
fn types(op: &[&[u8]], aliases: &Aliases) -> [Vec<String>; 2] {
    let (mut found, mut side, mut brackets, mut has_begun) = ([Vec::new(), Vec::new()], 0, 0, false);
    for (index, pair) in op.windows(2).enumerate() {
        match (pair[0], has_begun) {
            (b"<" | b"[" | b"{", _) | (b"(", false) => brackets += 1,
            (b">" | b"]" | b"}", _) | (b")", false) => brackets -= 1,
            _ if brackets != 0 => {}
            (b":", false) | (b"," | b"(" | b"->", true) => {
                (has_begun, side) = (true, side | usize::from(pair[0] == b"->"));
                if !matches!(pair, [b":" | b"->", b"("]) {
                    found[side].push(outline(&op[index + 1..], aliases));
                }
            }
            _ => {}
        }
        let goes_on = matches!(pair, [b":" | b"," | b"(" | b"->", _] | [_, b"<" | b"," | b")" | b"->"]);
        if has_begun && brackets == 0 && !goes_on {
            break;
        }
    }
    found
}

/// The first word of a type; or of a vector or a struct, all up to the first `>`.
fn outline(ty: &[&[u8]], aliases: &Aliases) -> String {
    let length = match ty {
        [name, ..] if aliases.contains_key(name) => return aliases[name].clone(),
        [b"vector" | b"!llvm.struct", ..] => ty.iter().position(|word| word == b">").map_or(1, |end| end + 1),
        _ => ty.len().min(1),
    };
    let word =
        |word: &&[u8]| aliases.get(word).cloned().unwrap_or_else(|| String::from_utf8_lossy(word).into());
    ty[..length].iter().map(word).collect::<String>().chars().take(64).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALIASES: &str = "!half = f16 !pair = vector<2 x !half> !same = !pair !size = index";
    const TYPES: &str = "multiplicandAPtxType = #a<f16>, multiplicandBPtxType = #a<f16>";

    fn refusal(op: &str) -> String {
        check(format!("{ALIASES} {op} %y = a.b %x : index, none").as_bytes()).err().unwrap_or_default().1
    }

    #[test]
    fn right_types_pass() {
        for op in [
            "llvm.atomicrmw add %p, %v syncscope(\"device\") monotonic {alignment = 4 : i64} : !llvm.ptr<1>, i32",
            "\"llvm.atomicrmw\"(%p, %v) <{bin_op = 11 : i64}> : (!llvm.ptr, !same) -> (!same) loc(\"a\":1:1)",
            "nvvm.mma.sync A[%a, %a] B[%b] C[%c] {shape = #a<m = 8>} : (!same, !pair, f32) -> !llvm.struct<(f32)>",
            &format!("\"nvvm.mma.sync\"(%a, %c) <{{{TYPES}}}> : (i32, f64) -> !llvm.struct<(f64, f64)>"),
            "kernel.printf \"llvm.atomicrmw\" kernel.return",
            "kernel.printf \"nvvm.mma.sync\" %i = kernel.thread_id x",
        ] {
            assert_eq!(refusal(op), "", "{op}");
        }
    }

    #[test]
    fn an_op_far_into_the_text_is_found_where_it_is() {
        let before = "%a = arith.addi %b, %c : i32\n".repeat(10 * MAX_TOKENS);
        let text = format!("{before}llvm.atomicrmw add %p, %v monotonic : !llvm.ptr, index\n{before}");
        assert_eq!(check(text.as_bytes()).unwrap_err().0, before.len());
    }

    #[test]
    fn wrong_types_are_named() {
        for (op, end) in [
            ("llvm.atomicrmw add %p, %v monotonic : !llvm.ptr, !size", "not 'index'"),
            ("llvm.atomicrmw add %p, %v monotonic : !llvm.ptr, (i32) -> i32", "not '('"),
            ("\"llvm.atomicrmw\"(%p, %v) : (!llvm.ptr, f32) -> tensor<4xf32>", "not 'tensor'"),
            ("nvvm.mma.sync A[%a] B[%b] C[%c] : (i32, i32, vector<4xf16>) -> i32", "not 'vector<4xf16>'"),
            ("\"nvvm.mma.sync\"(%a) : (i32) -> i32", "both multiplicands"),
            ("nvvm.mma.sync A[%a] B[%b] C[%c] : (i32, i32, i32) -> !llvm.struct<()>", "its accumulators"),
            (
                &format!("\"nvvm.mma.sync\"(%a) <{{{TYPES}, sizes = array<i32: 1, 0, 0>}}> : (i32) -> i32"),
                "multiplicands",
            ),
        ] {
            assert!(refusal(op).ends_with(end), "{op}: {}", refusal(op));
        }
    }
}
