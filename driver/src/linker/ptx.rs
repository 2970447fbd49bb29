//! What a PTX file offers to other files, and what it needs of them.

use std::fmt;

/// A function or a variable that the linker sees.
#[derive(Debug, PartialEq)]
pub(super) struct Symbol {
    pub name: String,
    pub role: Role,
    /// `None` for a variable.
    pub prototype: Option<Prototype>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Declared,
    Defined,
    /// Defined, unless another file does so too.
    Weak,
}

/// The size of each result and parameter, in bytes. PTX does not tell an integer from a float.
#[derive(Debug, PartialEq)]
pub(super) struct Prototype {
    results: Vec<usize>,
    parameters: Vec<usize>,
}

/// Reads the directives that open a line, as every compiler writes them.
pub(super) fn symbols(ptx: &str) -> Vec<Symbol> {
    let mut lines = ptx.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
    let mut symbols = Vec::new();
    while let Some(line) = lines.next() {
        let (role, rest) = match line.split_once(char::is_whitespace) {
            Some((".extern", rest)) => (Role::Declared, rest),
            Some((".visible", rest)) => (Role::Defined, rest),
            Some((".weak", rest)) => (Role::Weak, rest),
            _ => continue,
        };
        let (mut header, mut end) = (String::new(), "");
        for line in [rest].into_iter().chain(&mut lines) {
            let (text, rest) = line.split_at(line.find(['{', ';', '=']).unwrap_or(line.len()));
            header.extend([text, " "]);
            end = rest;
            if !end.is_empty() {
                break;
            }
        }
        symbols.extend(symbol(role, header.trim(), end.starts_with('{')));
    }
    symbols
}

/// The kernels that ask for a number of blocks, and do not say how large those are.
pub(super) fn with_unbounded_blocks(ptx: &str) -> impl Iterator<Item = &str> {
    let headers = ptx.split(".entry").skip(1).filter_map(|rest| rest.split(['{', ';']).next());
    let is_unbounded = |header: &&str| {
        header.contains(".minnctapersm") && !header.contains(".maxntid") && !header.contains(".reqntid")
    };
    headers.filter(is_unbounded).filter_map(|header| header.split('(').next()?.split_whitespace().next())
}

fn symbol(role: Role, header: &str, has_body: bool) -> Option<Symbol> {
    let Some(function) = header.strip_prefix(".func").or(header.strip_prefix(".entry")) else {
        let name = header.split('[').next()?.split_whitespace().next_back()?;
        return Some(Symbol { name: name.to_owned(), role, prototype: None });
    };
    let (results, rest) = sizes(function)?;
    let rest = rest.trim_start();
    let (name, rest) = rest.split_at(rest.find(['(', ' ', '\t']).unwrap_or(rest.len()));
    let prototype = Some(Prototype { results, parameters: sizes(rest)?.0 });
    let role = if has_body { role } else { Role::Declared };
    (!name.starts_with('.')).then(|| Symbol { name: name.to_owned(), role, prototype })
}

/// The sizes in the list that `text` opens with, if it does, and what follows.
fn sizes(text: &str) -> Option<(Vec<usize>, &str)> {
    let Some(open) = text.trim_start().strip_prefix('(') else { return Some((Vec::new(), text)) };
    let (list, rest) = open.split_once(')')?;
    let sizes = list.split(',').filter(|parameter| !parameter.trim().is_empty()).map(size);
    Some((sizes.collect::<Option<_>>()?, rest))
}

/// Of `.param .b32 x`, or of `.param .align 4 .b8 x[12]`.
fn size(parameter: &str) -> Option<usize> {
    let bits = |word: &str| word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse::<usize>().ok();
    let count = match parameter.split(['[', ']']).nth(1) {
        Some(count) => count.trim().parse().ok()?,
        None => 1,
    };
    (parameter.split_whitespace().find_map(bits)? / 8).checked_mul(count)
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "takes {:?} bytes and returns {}", self.parameters, self.results.iter().sum::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
        // .visible .func comment()
        .extern .func  (.param .align 4 .b8 func_retval0[12]) q
        (
            .param .align 4 .b8 q_param_0[12],
            .param .b64 q_param_1
        )
        ;
        .visible .global .align 4 .b8 table[4] = {1, 2, 3, 4};
        .visible .func later();
        .func hidden() { ret; }
        .weak .func w(.param .b32 w_param_0) { ret; }
        .visible .entry k(
            .param .f32 k_param_0
        )
        .maxntid 32, 1, 1
        {
        }";

    #[test]
    fn reads_names_roles_and_sizes() {
        let describe = |Symbol { name, role, prototype }| {
            format!("{name} {role:?} {}", prototype.as_ref().map(Prototype::to_string).unwrap_or_default())
        };
        let expected = [
            "q Declared takes [12, 8] bytes and returns 12",
            "table Defined ",
            "later Declared takes [] bytes and returns 0",
            "w Weak takes [4] bytes and returns 0",
            "k Defined takes [4] bytes and returns 0",
        ];
        assert_eq!(Vec::from_iter(symbols(PTX).into_iter().map(describe)), expected);
    }
}
