//! The one piece of old LLVM text that LLVM 22 no longer reads: `byval` without a type, as in NVVM IR.

/// The text with the pointee's type after each bare `byval`, if there is one. Lines keep their numbers.
pub fn type_byval(text: &str) -> Option<String> {
    let (mut upgraded, mut copied) = (String::new(), 0);
    for (start, word) in text.match_indices(" byval") {
        let end = start + word.len();
        let line = text[..start].rsplit('\n').next().unwrap_or_default();
        let is_code = line.matches('"').count().is_multiple_of(2) && !line.contains(';');
        if is_code
            && text[end..].starts_with([' ', ',', ')'])
            && let Some(pointee) = pointee(line)
        {
            upgraded.extend([&text[copied..end], "(", pointee, ")"]);
            copied = end;
        }
    }
    (copied > 0).then(|| upgraded + &text[copied..])
}

/// What the last parameter on the line points to.
fn pointee(line: &str) -> Option<&str> {
    let ty = &line[..line.rfind('*')?];
    let (mut depth, mut quoted) = (0, false);
    let start = ty.rfind(|next| {
        match next {
            '"' => quoted = !quoted,
            _ if quoted => {}
            ')' | ']' | '}' | '>' => depth += 1,
            '(' | '[' | '{' | '<' => depth -= 1,
            _ => {}
        }
        depth < 0 || depth == 0 && next == ',' && !quoted
    });
    Some(ty[start.map_or(0, |start| start + 1)..].trim())
}
