//! Splits MLIR's or LLVM's text, closely enough for the checks that come before their parsers.

/// The [`tokens`] without the line ends.
pub fn running_tokens(text: &[u8], is_llvm: bool) -> impl Iterator<Item = (usize, &[u8])> {
    tokens(text, is_llvm).filter(|(_, token)| token != b"\n")
}

/// Words, strings, line ends and single marks, with their offsets.
pub fn tokens(text: &[u8], is_llvm: bool) -> impl Iterator<Item = (usize, &[u8])> {
    let until = |rest: &[u8], ends: &mut dyn FnMut(u8) -> bool| {
        rest[1..].iter().position(|&byte| ends(byte)).map_or(rest.len(), |length| length + 1)
    };
    let string = move |rest: &[u8]| {
        let mut is_escaped = false;
        let ends = &mut |byte| {
            let ends = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped && !is_llvm;
            ends
        };
        rest.len().min(until(rest, ends) + 1)
    };
    let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
    let comment: &[u8] = if is_llvm { b";" } else { b"//" };
    let mut end = 0;
    let next = move || {
        let (start, rest) = (end, &text[end..]);
        end += match rest {
            [] => return None,
            _ if rest.starts_with(comment) => until(rest, &mut |byte| byte == b'\n' || byte == b'\r'),
            [b'"', ..] => string(rest),
            [b'%', b'"', ..] => 1 + string(&rest[1..]),
            [b'-', b'>', ..] => 2,
            [b'%' | b'@' | b'!' | b'#' | b'^', ..] => {
                until(rest, &mut |byte| !is_in_word(byte) && byte != b'-')
            }
            [first, ..] if is_in_word(*first) => until(rest, &mut |byte| !is_in_word(byte)),
            _ => 1,
        };
        Some((start, &text[start..end]))
    };
    std::iter::from_fn(next)
        .filter(move |(_, token)| !b" \t\r".contains(&token[0]) && !token.starts_with(comment))
}
