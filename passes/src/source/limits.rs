//! Refuses text that would exhaust the stack or the memory of MLIR's or LLVM's parser, neither of which has limits.
//!
//! It reads only tokens and brackets. An alias, or a named LLVM type, counts as if it were written out.

use rustc_hash::FxHashMap;

use super::tokens::tokens;
use super::{Refusal, hazards};

const MAX_DEPTH: usize = 1024;
/// How many tokens longer than the source an alias may be when it is written out.
const MAX_GROWTH: usize = 1 << 20;

/// A piece of text: an alias's definition, or all that is outside those.
#[derive(Default)]
struct Piece<'t> {
    extent: Extent,
    /// The offset, the name and the depth of each use of an alias.
    uses: Vec<(usize, &'t [u8], usize)>,
    /// Debug information shares its nodes freely, and is never written out.
    is_shared: bool,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    tokens: usize,
}

pub fn check(text: &[u8], is_llvm: bool) -> Result<(), Refusal> {
    let (aliases, rest) = read(text, is_llvm)?;
    let mut expander =
        Expander { aliases: &aliases, known: FxHashMap::default(), most: text.len() + MAX_GROWTH };
    // A parser also reads the definitions that nothing uses.
    rest.uses.iter().try_for_each(|&(at, name, depth)| expander.expand(at, name, depth).map(drop))
}

fn read(text: &[u8], is_llvm: bool) -> Result<(FxHashMap<&[u8], Piece<'_>>, Piece<'_>), Refusal> {
    let (mut aliases, mut rest) = (FxHashMap::<&[u8], Piece>::default(), Piece::default());
    let is_alias = |token: &[u8]| if is_llvm { token[0] == b'%' } else { b"#!".contains(&token[0]) };
    // Each operator of an affine expression is one more level.
    let (mut open, mut operators, mut defining) = (Vec::new(), 0, None);
    let mut tokens = tokens(text, is_llvm).peekable();
    while let Some((at, token)) = tokens.next() {
        let next = tokens.peek().map_or(&b""[..], |&(_, next)| next);
        let check_hazards = if is_llvm { hazards::check_llvm } else { hazards::check_mlir };
        check_hazards(token, next, &text[at..]).map_err(|why| (at, why))?;
        match token {
            b"(" | b"[" | b"{" | b"<" => open.push(token[0]),
            b">" => drop(open.pop_if(|last| *last == b'<')),
            // An integer set has `<=`, which nothing closes.
            b")" | b"]" | b"}" => open.truncate(open.iter().rposition(|&it| it != b'<').unwrap_or(0)),
            b"," | b"=" | b":" => operators = 0,
            b"+" | b"-" | b"*" | b"floordiv" | b"ceildiv" | b"mod" if !is_llvm => operators += 1,
            b"\n" if open.is_empty() => defining = None,
            _ => {}
        }
        let depth = open.len() + operators;
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        if is_alias(token) && next == b"=" && open.is_empty() {
            rest.uses.push((at, token, 0));
            defining = Some(token);
            continue;
        }
        let piece = defining.map_or(&mut rest, |name| aliases.entry(name).or_default());
        piece.extent = Extent { depth: piece.extent.depth.max(depth), tokens: piece.extent.tokens + 1 };
        piece.is_shared |= token.starts_with(b"#llvm.");
        // Outside a definition `%` starts a value too, and a pointer does not hold its pointee.
        if is_alias(token) && next != b"*" && (defining.is_some() || !is_llvm) {
            piece.uses.push((at, token, depth));
        }
    }
    Ok((aliases, rest))
}

struct Expander<'a, 't> {
    aliases: &'a FxHashMap<&'t [u8], Piece<'t>>,
    known: FxHashMap<&'t [u8], Extent>,
    most: usize,
}

impl<'t> Expander<'_, 't> {
    /// The extent of the alias that is used at an offset, `within` so many levels. Each alias is a level itself.
    fn expand(&mut self, at: usize, name: &'t [u8], within: usize) -> Result<Extent, Refusal> {
        let Some(alias) = self.aliases.get(name) else { return Ok(Extent::default()) };
        if within <= MAX_DEPTH && !self.known.contains_key(name) {
            // A cycle ends here, and is the parser's to report.
            self.known.insert(name, Extent::default());
            let mut whole = alias.extent;
            for &(_, inner, depth) in &alias.uses {
                let part = self.expand(at, inner, within + depth.max(1))?;
                whole.depth = whole.depth.max(depth.max(1) + part.depth);
                whole.tokens += if alias.is_shared { 0 } else { part.tokens };
            }
            if whole.tokens > self.most {
                let rule =
                    format!("an alias may stand for {MAX_GROWTH} tokens more than the source has bytes");
                return Err((at, format!("{rule}, and this one stands for more")));
            }
            self.known.insert(name, whole);
        }
        self.known
            .get(name)
            .copied()
            .filter(|whole| within + whole.depth <= MAX_DEPTH)
            .ok_or_else(|| too_deep(at))
    }
}

fn too_deep(at: usize) -> Refusal {
    (
        at,
        format!(
            "brackets, aliases and operators may nest {MAX_DEPTH} deep at most, and here they nest deeper"
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str, is_llvm: bool) -> String {
        check(text.as_bytes(), is_llvm).err().map(|(_, why)| why).unwrap_or_default()
    }

    fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
        (0..count).map(|number| line(number, number + 1) + "\n").collect()
    }

    #[test]
    fn depth_is_counted_through_brackets_operators_and_aliases() {
        assert_eq!(refusal(&"[".repeat(MAX_DEPTH), false), "");
        for (text, is_llvm) in [
            ("[".repeat(MAX_DEPTH + 1), false),
            ("tuple<() -> ".repeat(2000), false),
            (format!("affine_map<(d0) -> (d0{})>", " floordiv 3".repeat(2000)), false),
            (lines(2000, |old, new| format!("#l{new} = loc(\"f\"(#l{old}))")), false),
            (lines(2000, |outer, inner| format!("%\"t {outer}\" = type {{ %\"t {inner}\" }}")), true),
        ] {
            assert!(refusal(&text, is_llvm).contains("nest 1024 deep"), "{text:.60}");
        }
    }

    #[test]
    fn what_only_looks_deep_is_accepted() {
        for line in ["// (", "\"\\\"(\"", "affine_set<(d0) : (d0 <= 0, d0 >= -1)>", "%a = f -1 : (i1) -> i1"]
        {
            assert_eq!(refusal(&lines(2000, |_, _| line.into()), false), "", "{line}");
        }
        for line in ["; (", "c\"(\\\"", "%list = type { %list* }", "!1 = !{!1}"] {
            assert_eq!(refusal(&lines(2000, |_, _| line.into()), true), "", "{line}");
        }
    }

    #[test]
    fn an_alias_may_not_double_for_ever() {
        let doubling = |line: &str| {
            lines(60, |old, new| line.replace('A', &old.to_string()).replace('B', &new.to_string()))
        };
        assert!(refusal(&doubling("!tB = tuple<!tA, !tA>"), false).contains("stands for more"));
        assert!(refusal(&doubling("%tA = type { %tB, %tB }"), true).contains("stands for more"));
        assert_eq!(refusal(&doubling("#dB = #llvm.di_subroutine_type<types = #dA, #dA>"), false), "");
    }

    #[test]
    fn a_checksum_has_digits() {
        assert!(refusal("!DIFile(checksumkind: CSK_MD5, checksum: \"\")", true).ends_with("cannot be empty"));
        assert_eq!(refusal("!DIFile(checksum: \"0f\", source: \"\") checksum: ret void", true), "");
    }

    #[test]
    fn shapes_and_numbers_are_bounded() {
        let array = |rank| format!("memref<{}index>", "?x".repeat(rank));
        assert_eq!(refusal(&(array(64) + " memref<99999999xvector<256x256xi8>>"), false), "");
        assert!(refusal(&array(65), false).ends_with("64 dimensions at most, not 65"));
        assert!(refusal("vector <256 x [257] x i8>", false).contains("at most, not 65792"));
        assert!(refusal("< 4294967295 x i8> splat (i8 3)", true).contains("at most, not 4294967295"));
        assert!(refusal("f %a#2147483648", false).ends_with("not 2147483648"));
        assert!(refusal("llvm.extractvalue %7[1099511627776] :", false).ends_with("not 1099511627776"));
        assert!(refusal("array< index: 1>", false).ends_with("written out"));
        assert_eq!(
            refusal("%a#1 array<i64: 1> array<4 x i32> llvm.insertvalue %1, %2[0] 9999999999", false),
            ""
        );
        for count in ["-1", "4294967295 : i64", "255 : i8", "#alias", "true"] {
            let text = format!("{{workgroup_attributions = {count}}}");
            assert!(refusal(&text, false).contains("must be a count"), "{count}");
        }
        assert_eq!(refusal("{workgroup_attributions = 2 : i64} {workgroup_attributions = 0, a}", false), "");
        assert!(refusal("br label %4294967295", true).ends_with("not 4294967295"));
    }
}
