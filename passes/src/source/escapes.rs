//! Refuses a use of a value before, and outside, the region that defines it, where MLIR's parser would not survive that.
//!
//! The parser links such a use to its value, and leaves the fault to the verifier. But if a syntax error follows in one
//! of a few ops, it frees that op's regions with the link in place, and later writes to the freed memory.

use std::mem::{replace, take};

use rustc_hash::FxHashMap;

use super::Refusal;
use super::tokens::running_tokens;

/// The ops whose regions are freed in that way.
const FRAGILE: [&str; 3] = ["scf.index_switch", "scf.reduce", "gpu.all_reduce"];

/// A name with its offset.
type Mention<'t> = (usize, &'t [u8]);

/// What an earlier mention of a name was.
#[derive(Clone, Copy)]
enum Seen {
    /// A use without a definition, at this offset.
    Early(usize),
    /// A definition that holds in the braces, or in the op, that start at this offset.
    DefinedIn { depth: usize, start: usize },
}

/// A pair of braces, and how far its last op has been read.
#[derive(Default)]
struct Scope<'t> {
    start: usize,
    /// The start of the innermost fragile region around here.
    fragile: usize,
    op: Mention<'t>,
    parentheses: usize,
    /// Whether the parentheses follow the name of a block.
    is_label: bool,
    /// Whether the list may be the arguments of the op: it follows a `for`, or has a `=` or a `:` in its parentheses.
    binds: bool,
    /// A list of names that the tokens after it will show to be uses or definitions.
    list: Vec<Mention<'t>>,
}

enum Role {
    Use,
    /// A result, or a block's argument.
    InRegion,
    /// An argument of the op's own region, such as a loop's counter.
    InOp,
}

pub fn check(text: &[u8]) -> Result<(), Refusal> {
    if !FRAGILE.iter().any(|op| memchr::memmem::find(text, op.as_bytes()).is_some()) {
        return Ok(());
    }
    let (mut scopes, mut seen) = (vec![Scope::default()], FxHashMap::default());
    let mut tokens = running_tokens(text, false).peekable();
    let mut last = &b""[..];
    while let Some((at, token)) = tokens.next() {
        let next = tokens.peek().map_or(&b""[..], |&(_, next)| next);
        let (depth, last) = (scopes.len() - 1, replace(&mut last, token));
        let settled = match token {
            [b'%', ..] if last == b"=" => Some((vec![(at, token)], Role::Use)),
            _ => {
                scopes[depth].read((at, token), last, next).map(|role| (take(&mut scopes[depth].list), role))
            }
        };
        if let Some((names, role)) = settled {
            for (at, name) in names {
                seen.insert(name, note(&scopes, (at, name), &role, seen.get(name).copied())?);
            }
        }
        let Scope { op, fragile, .. } = scopes[depth];
        match token {
            b"{" => {
                let is_fragile = FRAGILE.iter().any(|name| name.as_bytes() == op.1);
                scopes.push(Scope {
                    start: at,
                    fragile: if is_fragile { at } else { fragile },
                    ..Scope::default()
                });
            }
            b"}" if depth > 0 => drop(scopes.pop()),
            _ => {}
        }
    }
    Ok(())
}

/// What is known of a name after one more mention.
fn note(scopes: &[Scope], (at, name): Mention, role: &Role, seen: Option<Seen>) -> Result<Seen, Refusal> {
    let (depth, scope) = (scopes.len() - 1, &scopes[scopes.len() - 1]);
    let is_open =
        |depth: usize, start| scopes.get(depth).is_some_and(|it| [it.start, it.op.0].contains(&start));
    Ok(match (role, seen) {
        (Role::Use, Some(early @ Seen::Early(_))) => early,
        (Role::Use, Some(defined @ Seen::DefinedIn { depth, start })) if is_open(depth, start) => defined,
        (Role::Use, _) => Seen::Early(at),
        (Role::InRegion, Some(Seen::Early(used))) if used < scope.fragile => {
            let name = String::from_utf8_lossy(name);
            return Err((used, format!("'{name}' is used outside the region that defines it, further on")));
        }
        (Role::InRegion, _) => Seen::DefinedIn { depth, start: scope.start },
        (Role::InOp, _) => Seen::DefinedIn { depth, start: scope.op.0 },
    })
}

impl<'t> Scope<'t> {
    /// Takes a token, and gives the role of the names in the list if it has settled that.
    fn read(&mut self, (at, token): Mention<'t>, last: &[u8], next: &[u8]) -> Option<Role> {
        match (token, self.parentheses) {
            ([b'%', ..], _) => {
                self.binds |= self.list.is_empty() && (last.ends_with(b".for") || last == b"unsigned");
                self.list.push((at, token));
                // Only a comma, or a count of results, comes between the names of a list.
                let goes_on = self.parentheses > 0 || [&b","[..], b":", b"="].contains(&next);
                (!goes_on).then_some(Role::Use)
            }
            (b"(", 0) => {
                (self.parentheses, self.is_label, self.binds) = (1, last.starts_with(b"^"), false);
                None
            }
            (b")", 1) => {
                self.parentheses = 0;
                Some(match (self.is_label, take(&mut self.binds)) {
                    (true, _) if next == b":" => Role::InRegion,
                    (false, binds) if binds || next == b"=" || next == b"in" => Role::InOp,
                    _ => Role::Use,
                })
            }
            (_, 1..) => {
                self.parentheses = self.parentheses + usize::from(token == b"(") - usize::from(token == b")");
                self.binds |= token == b"=" || token == b":";
                None
            }
            (b"=", _) => Some(if take(&mut self.binds) { Role::InOp } else { Role::InRegion }),
            (b"," | [b'0'..=b'9', ..], _) => None,
            (b":", _) if next.first().is_some_and(u8::is_ascii_digit) => None,
            _ => {
                if token.contains(&b'.')
                    && (token[0].is_ascii_alphabetic() || next == b"(" && token[0] == b'"')
                {
                    self.op = (at, token);
                }
                Some(Role::Use)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a text is refused when an arm that defines `%x` follows it.
    fn is_refused(before: &str) -> bool {
        check(format!("func.func @f() {{ {before} scf.index_switch %i case 0 {{ %x = a.b }} }}").as_bytes())
            .is_err()
    }

    #[test]
    fn an_early_use_is_refused_however_it_is_written() {
        for before in [
            "a.b %x",
            "a.b %x, %y : i32 %z = a.b",
            "a.b %y[%x] {unit}",
            "\"a.b\"(%x) : (i32) -> ()",
            "\"a.b\"() ({ a.b %x }) : () -> ()",
            "cf.br ^next(%x : i32)",
            "scf.if %x { }",
            "scf.for %i = %x to %n step %s { }",
            "scf.for %x = %a to %n step %s { } a.b %x",
            "scf.while (%a = %x) : (i32) -> () { } do { }",
            "scf.if %c { %x = a.b } a.b %x",
            "} func.func @g(%x: i32) { } func.func @h() { a.b %x",
        ] {
            assert!(is_refused(before), "{before}");
        }
        assert!(check(b"scf.index_switch %i case 0 { a.b %x } case 1 { %y:2, %x = a.b }").is_err());
        assert!(check(b"scf.index_switch %i case 0 { a.b %x } case 1 { ^next(%x: i32): }").is_err());
    }

    #[test]
    fn a_name_may_be_defined_again() {
        for before in [
            "scf.if %c { %x:2, %y = a.b a.b %x#1 }",
            "scf.if %c { a.b %x ^next: %x = a.b }",
            "scf.if %c { cf.br ^next(%y : i32) ^next(%x: i32): a.b %x }",
            "scf.for %x = %a to %n step %s { a.b %x }",
            "scf.for unsigned %x = %a to %n step %s { a.b %x }",
            "scf.for %i = %a to %n step %s iter_args(%y = %a, %x = %a) -> (i32, i32) { a.b %x }",
            "scf.parallel (%y, %x) = (%a, %a) to (%n, %n) step (%s, %s) { a.b %x }",
            "scf.forall (%x) in (4) { a.b %x }",
            "} func.func @g(%x: memref<f32> {a.b}) attributes {c.d} { a.b %x } func.func @h() {",
            "} func.func private @g(%x: i32) func.func @h() {",
        ] {
            assert!(!is_refused(before), "{before}");
        }
    }
}
