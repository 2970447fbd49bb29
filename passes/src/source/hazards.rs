//! Short pieces of text on which MLIR's or LLVM's parser crashes, or asks for all of the memory.

use super::tokens::running_tokens;

const MAX_RANK: usize = 64;
const MAX_LANES: u64 = 1 << 16;
const MAX_RESULTS: u64 = 1 << 20;
/// The parsers count in 32 bits, and LLVM's keeps the greatest such numbers for itself.
const MAX_NUMBER: u64 = 1 << 31;

/// `rest` is the text from `token` on.
pub fn check_mlir(token: &[u8], next: &[u8], rest: &[u8]) -> Result<(), String> {
    match (token, next) {
        (b"memref" | b"vector", b"<") => check_shape(rest),
        (b"array", b"<") => check_dense_array(rest),
        (b"workgroup_attributions" | b"\"workgroup_attributions\"", b"=" | b"\n") => check_count(rest),
        ([b'%', ..], [b'#', result @ ..]) => at_most("a result's number", number(result), MAX_RESULTS),
        (
            b"llvm.extractvalue" | b"llvm.insertvalue" | b"\"llvm.extractvalue\"" | b"\"llvm.insertvalue\"",
            _,
        ) => {
            let position = rest.iter().take(1 << 12).take_while(|byte| !b"]}\n".contains(byte));
            let position = Vec::from_iter(position.copied());
            let mut words = position.split(|byte| b" [,:>".contains(byte));
            words.try_for_each(|word| at_most("a position", number(word), MAX_NUMBER))
        }
        _ => Ok(()),
    }
}

pub fn check_llvm(token: &[u8], next: &[u8], rest: &[u8]) -> Result<(), String> {
    match (token, next) {
        (b"checksum", b":") if is_empty_string(rest) => Err("a checksum cannot be empty".into()),
        (b"<", lanes) => check_lanes(number(lanes)),
        ([b'%' | b'@' | b'!' | b'#', name @ ..], _) | (name, b":") => {
            at_most("a name's number", number(name), MAX_NUMBER)
        }
        _ => Ok(()),
    }
}

fn check_shape(text: &[u8]) -> Result<(), String> {
    let shape = inside(text).take_while(|byte| b"0123456789?x[] \t\r\n".contains(byte));
    let shape = String::from_iter(shape.map(char::from));
    let sizes = shape.split_inclusive('x').filter(|size| size.ends_with('x'));
    let rank = sizes.clone().count();
    if rank > MAX_RANK {
        return Err(format!("a type may have {MAX_RANK} dimensions at most, not {rank}"));
    }
    let numbers = sizes.filter_map(|size| size.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok());
    if text.starts_with(b"vector") { check_lanes(numbers.fold(1, u64::saturating_mul)) } else { Ok(()) }
}

fn check_lanes(lanes: u64) -> Result<(), String> {
    if lanes <= MAX_LANES {
        return Ok(());
    }
    Err(format!("a vector may have {MAX_LANES} elements at most, not {lanes}; use an array"))
}

/// An alias may stand for `index`.
fn check_dense_array(text: &[u8]) -> Result<(), String> {
    let element = Vec::from_iter(inside(text).skip_while(u8::is_ascii_whitespace).take(5));
    if element == b"index" || element.starts_with(b"!") {
        return Err("the elements of an array attribute have a type such as i64 or f32, written out".into());
    }
    Ok(())
}

/// The verifier adds an attribute's number to another in 32 bits.
fn check_count(text: &[u8]) -> Result<(), String> {
    let words = running_tokens(text, false).map(|(_, word)| word);
    let is_count = |word: &[u8]| word[0].is_ascii_digit() && number(word) <= MAX_RESULTS;
    match Vec::from_iter(words.skip(1).take(4))[..] {
        [b"=", count, b":", ty] if is_count(count) && ty == b"i64" => Ok(()),
        [b"=", count, next, ..] if is_count(count) && next != b":" => Ok(()),
        _ => Err(format!("workgroup_attributions must be a count of type i64, from 0 to {MAX_RESULTS}")),
    }
}

/// Whether the value of the field that starts `text` is `""`.
fn is_empty_string(text: &[u8]) -> bool {
    running_tokens(text, true).nth(2).is_some_and(|(_, value)| value == b"\"\"")
}

/// What follows the first `<`.
fn inside(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().skip_while(|&byte| byte != b'<').skip(1)
}

/// Any other word counts as 0.
fn number(word: &[u8]) -> u64 {
    let parse = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().map(i128::unsigned_abs).map(|wide| wide.try_into().unwrap_or(u64::MAX)),
    };
    str::from_utf8(word).ok().and_then(parse).unwrap_or(0)
}

fn at_most(what: &str, number: u64, most: u64) -> Result<(), String> {
    if number <= most { Ok(()) } else { Err(format!("{what} may be {most} at most, not {number}")) }
}
