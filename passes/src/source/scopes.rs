//! Refuses a debug scope or location in LLVM's text that lies within itself. The verifier would follow it for ever.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Refusal;
use super::tokens::running_tokens;

pub fn check(text: &[u8]) -> Result<(), Refusal> {
    if memchr::memmem::find(text, b"!DI").is_none() {
        return Ok(());
    }
    let links = outward_links(text);
    // Each node is passed once, by the first walk that reaches it.
    let mut walks = FxHashMap::default();
    for &start in links.keys() {
        let mut node = start;
        while let Some(&(at, outer)) = links.get(&node) {
            match walks.insert(node, start) {
                None => node = outer,
                Some(walk) if walk == start => return Err((at, format!("!{node} lies within itself"))),
                Some(_) => break,
            }
        }
    }
    Ok(())
}

/// For each numbered block its scope, and for each location the call that it was inlined at, with the offset of that.
fn outward_links(text: &[u8]) -> IndexMap<u64, (usize, u64)> {
    let number = |token: &[u8]| str::from_utf8(token.strip_prefix(b"!")?).ok()?.parse().ok();
    let (mut links, mut node, mut key, mut last) = (IndexMap::new(), None, None, [&b""[..]; 2]);
    for (at, token) in running_tokens(text, true).filter(|(_, token)| token != b"distinct") {
        match (last, token) {
            ([name, b"="], _) => {
                node = number(name);
                key = match token {
                    b"!DILexicalBlock" | b"!DILexicalBlockFile" => Some(&b"scope"[..]),
                    b"!DILocation" => Some(b"inlinedAt"),
                    _ => None,
                };
            }
            ([field, b":"], _) if Some(field) == key => {
                links.extend(node.zip(number(token).map(|outer| (at, outer))))
            }
            _ => {}
        }
        last = [last[1], token];
    }
    links
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Option<String> {
        check(text.as_bytes()).err().map(|(_, why)| why)
    }

    #[test]
    fn a_circle_is_refused() {
        let blocks = "!1 = !DILexicalBlock(scope: !2) !2 = distinct !DILexicalBlock(line: 1, scope: !3)
                      !3 = !DILexicalBlockFile(scope: !2)";
        assert_eq!(refusal(blocks).unwrap(), "!2 lies within itself");
        let call = "!7 = distinct !DILocation(scope: !1, inlinedAt: !7)";
        assert_eq!(refusal(call).unwrap(), "!7 lies within itself");
    }

    #[test]
    fn chains_may_join_and_other_nodes_may_refer_to_themselves() {
        let text =
            "!1 = !DILexicalBlock(scope: !3) !2 = !DILexicalBlock(scope: !3) !3 = !DILexicalBlock(scope: !4)
                    !4 = distinct !DISubprogram(retainedNodes: !{!DILocalVariable(scope: !4)})";
        assert_eq!(refusal(text), None);
    }
}
